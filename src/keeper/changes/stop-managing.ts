import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorSentence, isCancelled, KeeperError, unlessDiskFails } from '../../core/errors';
import { withSubagents } from '../../core/family';
import type { Session } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback, uncancellable, type Report } from '../../core/job';
import { isWhole, type Leaving, type Left } from '../../core/wording/stop-managing';
import { isStrayFile } from '../../stores/files/strays';
import { removeFile, removeTree } from '../../system/entries';
import { entriesOf } from '../../system/files';
import { archivedIds, sizeOfCopies } from '../archive/copies';
import { COPIES, PARTS } from '../archive/copy-file';
import { deletionsOf } from '../archive/deletions';
import { inventoryPath } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import { README_FILE } from '../archive/readme';
import { isKeptCopied, keepsEverything } from '../archive/wanted';
import { assertRecordsAtHand } from '../identity/missing';
import { removeMark } from '../identity/signs';
import { surveyAndRestorePins } from '../keeping/markers';
import { refreshCopies } from '../keeping/refreshing';
import { absentAmongCopies, listArchive } from '../library/archived';
import { changeStore } from '../library/intent';
import { survey } from '../library/survey';
import { listTrash, tallyTrash } from '../library/trash';
import { leaveAlone } from '../machine/listing';
import { progressOf } from '../mirror/status';
import { BackfillFiles } from '../records/backfill-files';
import { momentOf, type Context } from '../records/context';
import { LOCK_FILE } from '../records/locking';
import { remotesOf } from '../records/remotes';
import type { PinRecord } from '../records/store-records';
import { purgeFromIndex, shareOfIndex } from '../search/database';
import { applyProposal } from './apply';
import { keyInTrash, settled } from './objections';
import { holdProposal, proposalFor } from './previews';
import { proposeEmptying, type Proposal } from './proposals';
import { restoreArchived } from './restoring';

const withOurMarkers = ({ records }: Context, sessions: readonly Session[]): Session[] => {
  const pins = records.pins();
  return withSubagents(sessions, new Set(pins.keys())).filter(
    ({ id, pin, isResumeOnly }) => !isResumeOnly && (pins.has(id) ? pin?.by !== 'owner' : pin?.by === 'parent'),
  );
};

const obstacleIn = ({ refused: [first] }: Proposal): KeeperError | undefined =>
  first &&
  new KeeperError(
    first.reason,
    t`The trash cannot be emptied, so this store cannot be left yet. ${first.id}: ${first.message}`,
  );

export async function previewLeaving(context: Context): Promise<Leaving & { token: string }> {
  const { store, records } = context;
  const { sessions, library, policy } = await survey(context);
  const archived = listArchive(context, library);
  const marked = new Set(withOurMarkers(context, sessions).map(({ id }) => id));
  const doomed = await store.pinMarkers?.atRiskWithout(marked, momentOf(context, policy));
  const exposed = sessions.filter(({ id, holdsWork }) => holdsWork && doomed?.has(id));
  const willBeCopied = isKeptCopied(context);
  const pins = [...records.pins().keys()];
  const emptying = await settled(context, await proposeEmptying(context, {}));
  return {
    token: holdProposal({ ...emptying, unpins: pins }),
    obstacle: obstacleIn(emptying)?.message ?? null,
    trash: tallyTrash(await listTrash(context)),
    indexBytes: shareOfIndex(context.dataFolder, records.id),
    pins,
    atRisk: {
      count: exposed.length,
      copied: exposed.filter((session) => session.copy === 'current' || willBeCopied(session)).length,
    },
    keepsEverything: keepsEverything(context),
    ownSettings: store.ownSettings?.file ?? null,
    archive: {
      count: archived.length,
      bytes: sizeOfCopies([...library.copies.values()].flat()),
      folder: archiveFolder(records),
    },
    restorable: store.archiving?.receive ? absentAmongCopies(context, library) : [],
  };
}

/** Leaving takes all of the trash and every pin, so it does nothing unless the preview's proposal still covers those. */
function assertCovered(context: Context, proposal: Proposal): void {
  const [{ plan, unpins }, obstacle] = [proposal, obstacleIn(proposal)];
  if (obstacle) throw obstacle;
  const covered = new Set([...plan.remove.map(keyInTrash), ...(unpins ?? [])]);
  const present = [...context.store.trash.list().map(keyInTrash), ...context.records.pins().keys()];
  if (present.some((key) => !covered.has(key)))
    throw new KeeperError('changed', t`The pins or the trash have changed since the preview. Nothing was done.`);
  for (const [batch, cause] of context.store.trash.unreadable)
    throw new KeeperError('unreadable', t`The trash batch ${batch} cannot be emptied: ${errorSentence(cause)}`);
}

/** Records progress in `left`, and stops at the first step that fails. Irreversible steps come last. */
async function withdraw(context: Context, proposal: Proposal, restore: string[], left: Left): Promise<void> {
  const { store, records, job } = context;
  const stops = (step: Report): boolean => !isWhole(Object.assign(left, mergeReports(left, { ...step, done: [] })));

  if (store.archiving && stops(await refreshCopies(context))) return;
  const marked = withOurMarkers(context, (await survey(context)).sessions);
  // Lift markers first, so that the restore sees what the agent would delete. Our record restores them after a kill.
  if (stops(await changeEach(marked, job, ({ id }) => store.pinMarkers?.lift(id, false)))) return;
  records.savePins(new Map());
  if (restore.length > 0) {
    const restored = await restoreArchived(context, { items: restore.map((id) => ({ id })) });
    Object.assign(left, { done: restored.done, pinned: restored.pinned });
    if (stops(restored)) return;
  }
  const emptied = await applyProposal(context, proposal, { operation: 'delete', permanent: true });
  left.purged = emptied.done.length;
  if (stops(emptied)) return;
  await leaveAlone(context, { roots: [store.ref.root] });
  purgeFromIndex(context.dataFolder, records.id, () => true);
  removeMark(store.ref.root);
  records.expectNothing();
  store.trash.dismantle();
  deleteRecords(context);
}

function deleteRecords({ store, records }: Context): void {
  const { folder: backfill } = new BackfillFiles(records);
  const isEmpty =
    archivedIds(records).length === 0 &&
    entriesOf(archiveFolder(records)).every(
      ({ name }) => isStrayFile(name) || [COPIES, PARTS, README_FILE].includes(name),
    );
  const kept = [...(isEmpty ? [] : [archiveFolder(records)]), ...(entriesOf(backfill).length > 0 ? [backfill] : [])];
  // A second place may hold copies that have been deleted here.
  if (progressOf(records).peek()) kept.push(progressOf(records).path);
  if (kept.length > 0) {
    // Keep the store's identity, so that the archive can still be found if the project is deleted.
    const { kind, root, name } = store.ref;
    const { signs, formerRoots, formerIds } = records.identity.read() ?? {};
    records.identity.write({ store: { kind, root, name }, signs, formerRoots, formerIds, left: true });
    kept.push(records.identity.path, inventoryPath(records), deletionsOf(records).path, remotesOf(records).path);
  }
  records.catalog.delete();
  for (const entry of entriesOf(records.folder))
    if (entry.name !== LOCK_FILE && !kept.includes(records.pathOf(entry.name))) removeTree(records.pathOf(entry.name));
}

/**
 * Removes our files from a store, and our records of it. Archives and backfill stay, since they may be the only copy.
 * If a step fails, the pins are put back and the store stays managed.
 */
export async function leave(context: Context, { token, restore }: { token: string; restore: string[] }): Promise<Left> {
  const { store, records } = context;
  const proposal = proposalFor(token);
  const result = await changeStore(context, async () => {
    assertRecordsAtHand(context);
    assertCovered(context, proposal);
    const pins = records.pins();
    const left: Left = { ...emptyReport(), pinned: [], purged: 0 };
    const noteError = (error: unknown): void => {
      if (isCancelled(error)) left.cancelled = true;
      else noteSetback(left, store.ref.name, error);
    };
    await withdraw(context, proposal, restore, left).catch(noteError);
    if (!isWhole(left)) await putPinsBack(context, pins).catch(noteError);
    return left;
  });
  if (isWhole(result))
    unlessDiskFails(() => {
      removeFile(records.pathOf(LOCK_FILE));
      if (entriesOf(records.folder).length === 0) fs.rmdirSync(records.folder);
    });
  return result;
}

async function putPinsBack(context: Context, pins: ReadonlyMap<string, PinRecord>): Promise<void> {
  const present = context.records.pins();
  if ([...pins.keys()].some((id) => !present.has(id))) context.records.savePins(new Map([...present, ...pins]));
  await surveyAndRestorePins({ ...context, job: uncancellable });
}
