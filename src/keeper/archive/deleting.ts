import * as fs from 'node:fs';
import { countKinds, totalBytes } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback } from '../../core/job';
import { refusal } from '../../core/refusals';
import type { Context } from '../context';
import { journaled, type Intent } from '../intent';
import { forgetTitles } from '../journal';
import { changeStore } from '../locking';
import { includingTracked, proposeDelete } from '../proposals';
import { newerFormat } from '../record-file';
import { applyProposal } from '../removal';
import { dropFromIndex } from '../search/shard-file';
import { emptyTrash, listTrash, type Purge } from '../trash';
import { filesOf, readCatalog, type Copy } from './catalog';
import { chooseCopies, type ArchiveChoice } from './restoring';

export const sizeOfCopy = (copy: Copy): number => totalBytes(filesOf(copy));

/** The only way out of the archive: no prune or sweep comes here. */
export function deleteArchived(context: Context, { items }: Pick<ArchiveChoice, 'items'>): Promise<Purge> {
  return changeStore(context, async () => {
    const copies = chooseCopies(context, { items });
    const pins = context.records.pins();
    const deleted: Copy[] = [];
    const recorded = ({ id, label, ...copy }: Copy) =>
      ({
        id,
        kind: 'session',
        bytes: sizeOfCopy({ id, label, ...copy }),
        reasons: ['chosen'],
        title: label?.title,
      }) satisfies Intent['items'][number];
    const intent: Intent = { operation: 'delete-archive', to: 'nowhere', items: copies.map(recorded) };
    const { moved, ...report } = await journaled(context, intent, () =>
      changeEach(copies, context.job, (copy) => {
        if (pins.has(copy.id)) throw refusal('pinned');
        if (copy.isNewer) throw newerFormat(copy.path);
        for (const { path } of filesOf(copy)) fs.rmSync(path, { force: true });
        deleted.push(copy);
      }),
    );
    return {
      ...report,
      counts: countKinds(moved),
      freedBytes: deleted.reduce((sum, copy) => sum + sizeOfCopy(copy), 0),
    };
  });
}

export interface Forgetting extends Purge {
  /** The owner's resume files that still hold these conversations. They are not ours to delete. */
  resumeFiles: string[];
}

/** For privacy: the sessions' folders and their subagents', their trash, archives and index entries, and their titles. */
export function forget(context: Context, { ids }: { ids: string[] }): Promise<Forgetting> {
  const { store, records } = context;
  return changeStore(context, async () => {
    const held = emptyReport();
    const pins = records.pins();
    const unpinned = [...new Set(ids)].filter((id) => {
      if (pins.has(id)) noteSetback(held, id, refusal('pinned'));
      return !pins.has(id);
    });
    const inStore = unpinned.filter((id) => store.has({ id, kind: 'session' }));
    const proposal = includingTracked(await proposeDelete(context, { ids: inStore }));
    const removal = await applyProposal(context, proposal, { operation: 'forget', permanent: true });
    held.skipped.push(...proposal.refused);

    // While its folder stays, its copies stay too.
    const going = new Set([...unpinned.filter((id) => !inStore.includes(id)), ...removal.done]);
    const trashed = (await listTrash(context)).filter(({ id }) => going.has(id));
    const catalog = readCatalog(records);
    const purged = await emptyTrash(context, { items: trashed });
    const unarchived = await deleteArchived(context, { items: [...going].flatMap((id) => catalog.get(id) ?? []) });
    dropFromIndex(records, going);
    forgetTitles(records, going);

    const report = mergeReports(removal, purged, unarchived, held);
    const troubled = new Set([...report.failed, ...report.skipped].map(({ id }) => id));
    const done = [...new Set(report.done)].filter((id) => !troubled.has(id));
    for (const id of going) {
      if (!report.done.includes(id) && !troubled.has(id)) noteSetback(report, id, refusal('missing'));
    }
    return {
      ...report,
      done,
      unrecorded: removal.unrecorded,
      counts: { session: done.length, leftover: 0 },
      freedBytes: removal.freedBytes + purged.freedBytes + unarchived.freedBytes,
      resumeFiles: [...going].flatMap((id) => store.archiving?.findCompanion(id) ?? []),
    };
  });
}
