import { t } from '@vscode/l10n';
import { errorCode, isDiskFull, KeeperError } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { indexById } from '../../core/items';
import { changeEach, emptyReport, type Report } from '../../core/job';
import { formatSize, MIB } from '../../core/sizes';
import { refusal } from '../../core/wording/refusals';
import { FILES } from '../../stores/files/bundle';
import { membersAt } from '../../stores/files/members';
import { remainsId } from '../../stores/files/other-history';
import { isStrayFile } from '../../stores/files/strays';
import { hashChunks, readChunks } from '../../system/chunks';
import { realPathOf, statOf } from '../../system/files';
import { beginsWith } from '../archive/comparing';
import { archivingOf, openCopy } from '../archive/contents';
import { everyCopy, listCopies, sizeOfCopies, type CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { copySession, secureSession } from '../archive/copying';
import { archiveGrowthOf } from '../archive/estimating';
import { folderEntry, unlessDamaged } from '../archive/label';
import { ArchiveWriter } from '../archive/writer';
import { isKeptElsewhere, type TrashItem } from '../library/trash';
import type { Context } from '../records/context';
import type { Proposal } from './proposals';

// Makes sure that the archive holds work before another place gives it up. The caller holds the store's lock.

/** The originals are about to go, so on their disk the copies may take all the room. `finish` gives how much they took. */
function openWriter({ store, records }: Context, before: CopiesById) {
  const isOnOneDisk = statOf(store.ref.root)?.dev === statOf(realPathOf(records.dataFolder))?.dev;
  const [writer, bytesBefore] = [new ArchiveWriter(records, isOnOneDisk), sizeOfCopies([...before.values()].flat())];
  const finish = (): number => {
    writer.finish();
    return sizeOfCopies(everyCopy(records)) - bytesBefore;
  };
  return { writer, finish };
}

/** Copies each session, and compares the copy with it, just before it leaves the store. */
export function archiverFor(context: Context, { sessions }: Proposal) {
  const { records, job } = context;
  const [byId, copiesById] = [indexById(sessions), new Map(listCopies(records))];
  const { writer, finish } = openWriter(context, copiesById);
  const sizes = new Map<string, { bytes: number }>();
  const copiedAlong = new Set<string>();
  const secure = async (id: string): Promise<void> => {
    const session = byId.get(id);
    if (!session) throw refusal('missing');
    try {
      // Its copy is of no use to the agent without those of the sessions that it points into.
      for (const neededId of withNeeded(session.needs ?? [], (each) => byId.get(each)?.needs)) {
        const needed = byId.get(neededId);
        if (!needed || needed === session || needed.copy === 'current' || copiedAlong.has(neededId)) continue;
        const earlier = copiesById.get(neededId) ?? [];
        copiesById.set(neededId, [await copySession(context, writer, needed, earlier, { whole: true }), ...earlier]);
        copiedAlong.add(neededId);
      }
      writer.flush();
      sizes.set(id, await secureSession(context, writer, session, copiesById.get(id) ?? []));
    } catch (error) {
      if (!isDiskFull(error) && errorCode(error) !== 'low-disk') throw error;
      // What was written of it would take the room that a smaller session needs.
      writer.finish();
      const growth = await archiveGrowthOf(archivingOf(context), [session], job);
      const needed = formatSize(Math.max(MIB, growth.get(id) ?? 0));
      throw new KeeperError(errorCode(error), t`The disk is full. Its copy needs about ${needed} in ${writer.folder}.`);
    }
  };
  return { secure, sizes, finish };
}

export const canCopyFromTrash = ({ store }: Context, { kind }: Work): boolean =>
  kind === 'session' && store.archiving?.describeTrashed !== undefined;

/** Copies the sessions that the archive lacks. `grownBytes` is what that took. */
export async function copyFromTrash(
  context: Context,
  items: readonly TrashItem[],
): Promise<Report & { grownBytes: number }> {
  const { store, records, job } = context;
  const all = new Map(items.length > 0 ? listCopies(records) : []);
  const wanted = items.filter((item) => canCopyFromTrash(context, item) && !isKeptElsewhere(item, all));
  if (wanted.length === 0) return { ...emptyReport(), grownBytes: 0 };
  const { writer, finish } = openWriter(context, all);
  const report = await changeEach(wanted.toReversed(), job, async (item) => {
    const { id, batch } = item;
    const [folder, copies] = [store.trash.pathOf(item), all.get(id) ?? []];
    const trashed = await store.archiving?.describeTrashed?.(id, folder, job);
    if (!trashed || (await archiveHolds(context, item, folder, all))) return;
    const isOlder = copies.some(({ label }) => (label?.updatedAt ?? 0) > (trashed.updatedAt ?? 0));
    const archivedAt = isOlder
      ? Math.min(...copies.flatMap(({ label }) => (label ? Date.parse(label.archivedAt) : []))) - 1
      : undefined;
    const session = { ...trashed, id, state: 'completed', contentStamp: `trash ${batch}` } as const;
    const copy = await copySession(context, writer, session, copies, {
      whole: true,
      inTrash: { ...trashed, batch, folder, archivedAt },
    });
    all.set(id, isOlder ? [...copies, copy] : [copy, ...copies]);
  });
  return { ...report, done: [], grownBytes: finish() };
}

/** An item of the trash, or the remains of a session. */
export type Work = Pick<TrashItem, 'id' | 'kind' | 'holder' | 'copyStamp'>;

/** The copies that could hold it. */
export const copiesOfWork = ({ id, kind, holder = id }: Work, copies: CopiesById): Copy[] =>
  [holder, ...(kind === 'leftover' ? [remainsId(holder)] : [])].flatMap((each) => copies.get(each) ?? []);

/** Reads the archive to prove it, whatever our records say. `place` is where the work lies. */
export async function archiveHolds(context: Context, work: Work, place: string, all: CopiesById): Promise<boolean> {
  const [copies, archiving] = [copiesOfWork(work, all), archivingOf(context)];
  const holdsFiles = async (copy: Copy): Promise<boolean> => {
    const contents = openCopy(context, copy);
    for (const { name, path, type } of membersAt(place, work.kind === 'leftover' ? `${FILES}/${work.id}` : '')) {
      if (type !== 'file' || archiving.isBookkeeping(name) || isStrayFile(name)) continue;
      const copied = contents.read(`${folderEntry(copy.id)}/${name}`);
      if (!(await beginsWith(copied, readChunks(path, context.job)))) return false;
    }
    return true;
  };
  // Rows lie in the trash in another form than in a copy, so we rely on the very copy that was compared at their removal.
  const holdsRows = async (copy: Copy): Promise<boolean> => {
    if (work.copyStamp === undefined || copy.label?.contentStamp !== work.copyStamp) return false;
    for await (const { body } of openCopy(context, copy).entries()) await hashChunks(body);
    return true;
  };
  const holds = context.store.needsCompacting ? holdsRows : holdsFiles;
  for (const copy of copies) if (copy.problem === null && (await unlessDamaged(holds(copy)))) return true;
  return false;
}
