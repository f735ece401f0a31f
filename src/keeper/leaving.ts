import * as fs from 'node:fs';
import { withSubagents } from '../core/family';
import { changeEach, emptyReport, mergeReports, type Report } from '../core/job';
import type { Leaving } from '../core/summaries';
import { removeTrashFolder } from '../stores/folder-trash';
import { entriesOf } from '../system/files';
import { archiveFolder } from './archive/catalog';
import { listArchive } from './archive/listing';
import { restoreArchived } from './archive/restoring';
import { BackfillFiles } from './backfill/files';
import type { Context } from './context';
import { changeStore } from './locking';
import { indexBytes } from './search/shard-file';
import { tally, tallyTrash } from './status';
import { survey } from './survey';
import { emptyTrash, listTrash } from './trash';

export async function previewLeaving(context: Context): Promise<Leaving> {
  const { sessions, catalog } = await survey(context);
  const archived = listArchive(context, sessions, catalog);
  const present = new Set(sessions.map(({ id }) => id));
  return {
    trash: tallyTrash(await listTrash(context)),
    indexBytes: indexBytes(context.records),
    pins: context.records.pins().size,
    archive: { ...tally(archived), folder: archiveFolder(context.records) },
    restorable: [...catalog.keys()].filter((id) => !present.has(id)),
  };
}

/**
 * Takes our traces out of a store, and our records of it out of the data folder. Archives and backfill stay: they may be
 * the only copy. If anything fails, so do the records, and it can be run again.
 */
export function leave(
  context: Context,
  { batches, restore }: { batches: string[]; restore: string[] },
): Promise<Report & { pinned: string[] }> {
  const { store, records, job } = context;
  return changeStore(context, async () => {
    const { sessions } = await survey(context);
    const ours = withSubagents(sessions, new Set(records.pins().keys())).filter(({ id, pin }) =>
      records.pins().has(id) ? pin?.by !== 'owner' : pin?.by === 'parent',
    );
    const restored =
      restore.length > 0
        ? await restoreArchived(context, { items: restore.map((id) => ({ id })) })
        : { ...emptyReport(), pinned: [] };
    const isSound = ({ failed, skipped, cancelled }: Report): boolean =>
      !cancelled && failed.length + skipped.length === 0;
    if (!isSound(restored)) return restored;

    const unpinned = await changeEach(ours, job, ({ id }) => store.pinMarkers?.lift(id, false));
    const report = {
      ...mergeReports(restored, unpinned, await emptyTrash(context, { batches })),
      done: restored.done,
      pinned: restored.pinned,
    };
    if (!isSound(report)) return report;
    if (!store.handover) removeTrashFolder(store.ref.root);
    const kept = [archiveFolder(records), new BackfillFiles(records).folder].filter(
      (folder) => entriesOf(folder).length > 0,
    );
    for (const { name } of entriesOf(records.folder))
      if (!kept.includes(records.pathOf(name))) fs.rmSync(records.pathOf(name), { recursive: true, force: true });
    // So that the archive can still be found if the project goes.
    if (kept.length > 0)
      records.identity.write({
        store: { kind: store.ref.kind, root: store.ref.root, name: store.ref.name },
        left: true,
      });
    else fs.rmSync(records.folder, { recursive: true, force: true });
    return report;
  });
}
