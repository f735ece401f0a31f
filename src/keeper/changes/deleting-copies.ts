import { newerFormat } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { countKinds } from '../../core/items';
import { changeEach } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { removeArchiveFile } from '../archive/archive-file';
import { distrustListing, filesOf, listCopies, pickCopy, sizeOfCopy, type Copy } from '../archive/copies';
import { changeStore, journaled, type Intent } from '../library/intent';
import { Library } from '../library/library';
import type { Context } from '../records/context';
import { chooseCopies, type ArchiveChoice } from './restoring';
import type { Purge } from './trash';

export type Doomed = ArchiveChoice['items'][number] & { seen?: { archivedAt: number | null; inStore: boolean } };

/** Pruning and sweeping never call this, so they never delete an archived copy. */
export function deleteArchived(context: Context, { items }: { items: Doomed[] }): Promise<Purge> {
  return changeStore(context, async () => {
    distrustListing(context.records);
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
    const doomed = new Set(copies.flatMap((copy) => (pins.has(copy.id) || hasChanged(copy) ? [] : copy.path)));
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
        if (pins.has(copy.id) && copy.problem === null) throw refusal('pinned');
        if (needed.has(copy.id) && losesFullest(copy.id) && copy.problem === null) throw refusal('depended-on');
        if (hasChanged(copy)) throw refusal('changed');
        if (copy.isNewer) throw newerFormat(copy.path);
        for (const { path } of filesOf(copy)) removeArchiveFile(path);
        deleted.push(copy);
      }),
    );
    // This listing drops the deleted copies' titles from the catalog.
    listCopies(context.records);
    return {
      ...report,
      counts: countKinds(moved),
      freedBytes: deleted.reduce((sum, copy) => sum + sizeOfCopy(copy), 0),
    };
  });
}
