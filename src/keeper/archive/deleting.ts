import * as fs from 'node:fs';
import { newerFormat } from '../../core/errors';
import { countKinds } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback } from '../../core/job';
import { refusal } from '../../core/refusals';
import { forgetInBackfill } from '../backfill';
import { openContext, type Context } from '../context';
import { journaled, type Intent } from '../intent';
import { forgetTitles } from '../journal';
import { changeStore } from '../locking';
import { includingTracked, proposeDelete } from '../proposals';
import { applyProposal } from '../removal';
import { dropFromIndex } from '../search/shard-file';
import { emptyTrash, listTrash, type Purge } from '../trash';
import { filesOf, readCatalog, sizeOfCopy, type Copy } from './catalog';
import { lostStores, type ArchivedRow } from './listing';
import { chooseCopies, type ArchiveChoice } from './restoring';

export type Doomed = ArchiveChoice['items'][number] & { seen?: Pick<ArchivedRow, 'archivedAt' | 'inStore'> };

/** The only way out of the archive: no prune or sweep comes here. */
export function deleteArchived(context: Context, { items }: { items: Doomed[] }): Promise<Purge> {
  return changeStore(context, async () => {
    const copies = chooseCopies(context, { items });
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
    const deleted: Copy[] = [];
    const recorded = (copy: Copy): Intent['items'][number] => ({
      id: copy.id,
      kind: 'session',
      bytes: sizeOfCopy(copy),
      reasons: ['chosen'],
      title: copy.label?.title,
    });
    const intent: Intent = { operation: 'delete-archive', to: 'nowhere', items: copies.map(recorded) };
    const { moved, ...report } = await journaled(context, intent, () =>
      changeEach(copies, context.job, (copy) => {
        if (pins.has(copy.id)) throw refusal('pinned');
        if (hasChanged(copy)) throw refusal('changed');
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
  awaitsCompacting: boolean;
  /** The owner's resume files that still hold these conversations. They are not ours to delete. */
  resumeFiles: string[];
  /** Other files that may hold parts of them: the owner's, and archives from where the project was before. */
  otherFiles: string[];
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
    const [trash, catalog] = [await listTrash(context), readCatalog(records)];
    for (const id of [...catalog.keys(), ...trash.map((item) => item.id)]) {
      const isSubagent = store.archiving?.parentsOf(id).some((parent) => going.has(parent));
      if (isSubagent && !store.has({ id, kind: 'session' })) going.add(id);
    }
    const trashed = trash.filter(({ id, holder }) => going.has(holder ?? id));
    const purged = await emptyTrash(context, { items: trashed });
    const unarchived = await deleteArchived(context, { items: [...going].flatMap((id) => catalog.get(id) ?? []) });
    dropFromIndex(records, going);
    forgetTitles(records, going);
    await forgetInBackfill(context, going);

    const report = mergeReports(removal, purged, unarchived, held);
    const troubled = new Set([...report.failed, ...report.skipped].map(({ id }) => id));
    const done = [...new Set(report.done)].filter((id) => going.has(id) && !troubled.has(id));
    for (const id of going) {
      if (!report.done.includes(id) && !troubled.has(id)) noteSetback(report, id, refusal('missing'));
    }
    return {
      ...report,
      done,
      unrecorded: removal.unrecorded,
      counts: { ...countKinds([]), session: done.length },
      awaitsCompacting: removal.awaitsCompacting && done.length > 0,
      freedBytes: removal.freedBytes + purged.freedBytes + unarchived.freedBytes,
      resumeFiles: [...going].flatMap((id) => store.archiving?.findCompanion(id) ?? []),
      otherFiles: [
        ...new Set([...going].flatMap((id) => store.archiving?.tracesOf(id) ?? [])),
        ...copiesInLostStores(context, going),
      ],
    };
  });
}

function copiesInLostStores(context: Context, ids: ReadonlySet<string>): string[] {
  return lostStores(context).flatMap((target) => {
    const catalog = readCatalog(openContext(target, context.job).records);
    return [...ids].flatMap((id) => catalog.get(id) ?? []).map(({ path }) => path);
  });
}
