import { t } from '@vscode/l10n';
import { unlessItFails } from '../../core/errors';
import { countKinds } from '../../core/items';
import { emptyReport, mergeReports, noteSetback } from '../../core/job';
import { DAY } from '../../core/times';
import { copiesOf } from '../archive/copies';
import { changeStore } from '../library/intent';
import { listTrash, type TrashChoice, type TrashItem } from '../library/trash';
import { parseSchedule, scheduleOf, type Context } from '../records/context';
import { readJournal } from '../records/journal';
import { restoreArchived, restoreResumeFiles } from './restoring';
import { restoreFromTrash, type Restoration } from './trash';
import { settleSessions } from './settling';

interface Undoable {
  at: number;
  restore(): Promise<Restoration>;
}

/** Restores the latest removal of which anything can come back. What cannot is reported, and blocks nothing else. */
export function undo(context: Context): Promise<Restoration> {
  return changeStore(context, async () => {
    const trash = await listTrash(context);
    const [trashed, archived] = [trashedRemovals(context, trash), archivedRemovals(context)];
    let passed = emptyReport();
    for (;;) {
      // Each list has its own order, which holds even if the clock was set back.
      const next = ((archived[0]?.at ?? 0) > (trashed[0]?.at ?? 0) ? archived : trashed).shift();
      if (!next) break;
      const result = await next.restore();
      passed = mergeReports(passed, result);
      if (result.done.length > 0 || result.cancelled) return { ...result, ...passed };
    }
    const wasTried = passed.skipped.length + passed.failed.length > 0;
    return { ...nothingRestored(), ...passed, whyNothing: wasTried ? undefined : whyNothingToUndo(context, trash) };
  });
}

const nothingRestored = (): Restoration => ({
  ...emptyReport(),
  pinned: [],
  unrecorded: null,
  stillAtRisk: 0,
  counts: countKinds([]),
});

/** The latest first. Trash that we have no record of is no removal of ours. */
function trashedRemovals(context: Context, trash: readonly TrashItem[]): Undoable[] {
  const { unreadable } = context.store.trash;
  const batches = new Set([
    ...trash.flatMap(({ batch, removedAt }) => (removedAt === null ? [] : batch)),
    ...unreadable.keys(),
  ]);
  return [...batches]
    .sort()
    .reverse()
    .flatMap((batch) => {
      const [record, error] = [context.records.removal(batch).peek(), unreadable.get(batch)];
      const restore = async (): Promise<Restoration> => {
        if (error === undefined) return restoreFromTrash(context, { batches: [batch] });
        const failure = nothingRestored();
        noteSetback(failure, batch, error);
        return failure;
      };
      return record ? { at: Date.parse(record.removedAt), restore } : [];
    });
}

/** The latest first, for as long as the trash would have kept them, and without sessions that have come back since. */
function archivedRemovals(context: Context): Undoable[] {
  const { store, records, now } = context;
  if (!store.archiving) return [];
  const copiesById = copiesOf(records);
  // An invalid setting blocks removal, but never an undo.
  const { trashDays } = unlessItFails(() => scheduleOf(context)) ?? parseSchedule({});
  const movedOn = new Set<string>();
  return readJournal(records).entries.flatMap(({ at, to, items }) => {
    const isRecent = to === 'archive' && now - Date.parse(at) < trashDays * DAY;
    const archived = (isRecent ? items : [])
      .filter((item) => !movedOn.has(item.id) && copiesById.has(item.id))
      .map(({ id }) => ({ id }));
    if (to === 'store' || to === 'archive') for (const { id } of items) movedOn.add(id);
    const restore = async () => ({
      stillAtRisk: 0,
      ...(await restoreArchived(context, { items: archived, latest: true })),
    });
    return archived.length > 0 ? { at: Date.parse(at), restore } : [];
  });
}

function whyNothingToUndo({ records }: Context, trash: readonly TrashItem[]): string {
  if (trash.length > 0)
    return t`There is nothing to undo: Session Keeper has no record of removing what is in the trash. You can restore those items one by one.`;
  const last = readJournal(records).entries.find(
    ({ operation }) => operation !== 'compact' && operation !== 'vanished',
  );
  if (!last) return t`There is nothing to undo: Session Keeper has removed nothing from this store.`;
  if (last.operation === 'expire') return t`There is nothing to undo: the last removal has expired from the trash.`;
  if (last.operation === 'empty-trash') return t`There is nothing to undo: the trash was emptied.`;
  if (last.to === 'store') return t`There is nothing to undo: the last removal has already been restored.`;
  if (last.to === 'archive')
    return t`The last removal is too old to undo. It went to the archive, and Restore brings it back from there.`;
  return last.to === 'trash' && last.items.some(({ kind }) => kind !== 'lock')
    ? t`There is nothing to undo: something else has emptied the trash.`
    : t`There is nothing to undo: the last removal was permanent.`;
}

/** Sessions that the user names get their resume files back too, where the archive has them. */
export async function restoreNamed(context: Context, choice: TrashChoice): Promise<Restoration> {
  const result = await restoreFromTrash(context, choice);
  const items = (choice.items ?? []).filter(({ id }) => result.done.includes(id));
  if (items.length === 0 || !context.store.resumeFiles) return result;
  const { done: restored, skipped, failed } = await restoreResumeFiles(context, { items });
  return {
    ...result,
    ...(restored.length > 0 && { settled: await settleSessions(context, restored) }),
    failed: [...result.failed, ...failed],
    resumeFiles: { restored, left: skipped.map(({ id }) => id) },
  };
}
