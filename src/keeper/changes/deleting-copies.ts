import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { newerFormat, Refusal, unlessDiskFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { countKinds, indexById } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import {
  allCopies,
  distrustListing,
  isEarlierCopy,
  listCopies,
  pickCopy,
  spentAmong,
  type Copy,
} from '../archive/copies';
import { copySession } from '../archive/copying';
import { Inventory } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import { removeCopies } from '../archive/removing';
import { TAR_FILES } from '../archive/version-1';
import { ArchiveWriter } from '../archive/writer';
import { changeStore, journaled, type Intent } from '../library/intent';
import { Library } from '../library/library';
import { survey } from '../library/survey';
import type { Context } from '../records/context';
import { StoreRecords } from '../records/store-records';
import { purgeFromIndex } from '../search/database';
import { chooseCopies, type ArchiveChoice } from './restoring';
import type { Purge } from './trash';

export type Doomed = ArchiveChoice['items'][number] & { seen?: { archivedAt: number | null; inStore: boolean } };

/** Pruning and sweeping never call this, so they never delete an archived copy. */
export function deleteArchived(context: Context, { items }: { items: Doomed[] }): Promise<Purge> {
  return changeStore(context, async () => {
    const { records } = context;
    distrustListing(records);
    const copies = chooseCopies(context, { items, latest: items.every(({ generation }) => generation === undefined) });
    const pins = context.records.pins();
    const shown = new Map(items.map(({ id, generation, seen }) => [`${generation ?? ''}@${id}`, seen]));
    // A copy that has been refreshed, or has become the only one, is not what the user agreed to lose.
    const hasChanged = ({ id, generation, label }: Copy): boolean => {
      const seen = shown.get(`${generation}@${id}`);
      if (!seen) return false;
      return (
        seen.archivedAt !== (label && Date.parse(label.archivedAt)) ||
        (seen.inStore && !context.store.has({ id, kind: 'session' }))
      );
    };
    const library = new Library(context);
    const isHeldByPin = (copy: Copy): boolean =>
      pins.has(copy.id) && copy.problem === null && !isEarlierCopy(copy, library.copies.get(copy.id) ?? []);
    const doomed = new Set(copies.flatMap((copy) => (isHeldByPin(copy) || hasChanged(copy) ? [] : copy.path)));
    const losesAllCopies = (id: string): boolean =>
      library.copies.get(id)?.every(({ path }) => doomed.has(path)) ?? true;
    // An earlier copy may end before the place that a fork points to.
    const losesFullest = (id: string): boolean => doomed.has(pickCopy(library.copies.get(id))?.path ?? '');
    const going = new Set(copies.map(({ id }) => id).filter(losesAllCopies));
    // A fork in the trash needs no copy of a session that is still in the store.
    const isAbsent = (id: string): boolean => !context.store.has({ id, kind: 'session' });
    const wantedByTrash = [...library.idsIn('trash')].flatMap((id) => library.needsOf(id, ['trash']).filter(isAbsent));
    const archived = library.family(['archive']);
    const needed = withNeeded([...wantedByTrash, ...archived.neededWithout(going)], archived.needsOf);
    const recorded = ({ id, bytes, label }: Copy): Intent['items'][number] => ({
      id,
      kind: 'session',
      bytes,
      reasons: ['chosen'],
      title: label?.title,
    });
    const intent: Intent = { operation: 'delete-archive', to: 'nowhere', items: copies.map(recorded) };
    const { moved, ...report } = await journaled(context, intent, async () => {
      const allowed: Copy[] = [];
      const checked = await changeEach(copies, context.job, (copy) => {
        if (isHeldByPin(copy)) throw refusal('pinned');
        if (needed.has(copy.id) && losesFullest(copy.id) && copy.problem === null) throw refusal('depended-on');
        if (hasChanged(copy)) throw refusal('changed');
        if (copy.isNewer) throw newerFormat(copy.path);
        allowed.push(copy);
      });
      // A kill can have left a copy that one of these replaced, which must not come back in its place.
      const spent = spentAmong(allCopies(records, new Set(checked.done)));
      // An earlier copy may be deleted for a key that only it holds, so its words leave the index at once.
      const purged = indexById(allowed.filter((copy) => isEarlierCopy(copy, library.copies.get(copy.id) ?? [])));
      if (purged.size > 0) purgeFromIndex(context.dataFolder, records.id, (id) => purged.has(id));
      return { ...checked, freedBytes: removeCopies(records, [...spent, ...allowed]) };
    });
    dropTitlesOfDeleted(records);
    return { ...report, counts: countKinds(moved) };
  });
}

function dropTitlesOfDeleted(records: StoreRecords): void {
  records.catalog.table(TAR_FILES).keepOnly((name) => statOf(path.join(archiveFolder(records), name)) !== undefined);
  unlessDiskFails(() => Inventory.of(records).rewrite());
}

/**
 * For someone who has blanked a key by hand: copies each session as it is now, then deletes all its other copies and
 * takes their words out of the search index. Without `apply`, it only lists them.
 */
export async function forgetEarlierCopies(
  context: Context,
  { ids, apply }: { ids: string[]; apply?: boolean },
): Promise<Purge & { copies: Doomed[] }> {
  const { records } = context;
  const earlierCopies = (): Doomed[] =>
    [...listCopies(records, new Set(ids)).values()].flatMap((own) =>
      own.filter((copy) => isEarlierCopy(copy, own)).map(({ id, generation }) => ({ id, generation })),
    );
  const { library } = await survey(context, { firstHand: true });
  const missing = emptyReport();
  for (const id of ids)
    if (!library.copies.has(id)) noteSetback(missing, id, new Refusal('missing', t`It is not in the archive.`));
  const inStore = ids.flatMap((id) => (library.copies.has(id) && library.session(id)) || []);
  if (!apply) {
    const behind = inStore
      .filter(({ copy }) => copy !== 'current')
      .flatMap(({ id }) => library.copies.get(id)?.slice(0, 1) ?? []);
    const copies = [...behind.map(({ id, generation }) => ({ id, generation })), ...earlierCopies()];
    return { ...missing, unrecorded: null, counts: countKinds([]), freedBytes: 0, copies };
  }
  return changeStore(context, async () => {
    const writer = new ArchiveWriter(records);
    const copied = await changeEach(inStore, context.job, (session) =>
      copySession(context, writer, session, listCopies(records, new Set([session.id])).get(session.id) ?? [], {
        whole: true,
      }),
    );
    writer.finish();
    const uncopied = new Set(inStore.map(({ id }) => id).filter((id) => !copied.done.includes(id)));
    const copies = earlierCopies().filter(({ id }) => !uncopied.has(id));
    const purge = await deleteArchived(context, { items: copies });
    removeCopies(records, [], { sweeps: true });
    purgeFromIndex(context.dataFolder, records.id, (id) => ids.includes(id));
    return { ...purge, ...mergeReports(purge, { ...copied, done: [] }, missing), copies };
  });
}
