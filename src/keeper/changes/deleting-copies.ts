import * as path from 'node:path';
import { newerFormat, unlessDiskFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { countKinds, indexById } from '../../core/items';
import { changeEach } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import { allCopies, distrustListing, isEarlierCopy, pickCopy, spentAmong } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { Inventory } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import { removeCopies } from '../archive/removing';
import { TAR_FILES } from '../archive/version-1';
import { changeStore, journaled, type Intent } from '../library/intent';
import { Library } from '../library/library';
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
    const losesFullest = (id: string): boolean => {
      const sound = library.copies.get(id)?.filter(({ problem }) => problem === null) ?? [];
      const longest = sound.toSorted((a, b) => (b.label?.logBytes ?? 0) - (a.label?.logBytes ?? 0))[0];
      return [pickCopy(sound), longest].some((copy) => copy && doomed.has(copy.path));
    };
    const going = new Set(copies.map(({ id }) => id).filter(losesAllCopies));
    // A fork in the trash needs no copy of a session that is still in the store.
    const isAbsent = (id: string): boolean => !context.store.has({ id, kind: 'session' });
    const wantedByTrash = [...library.idsIn('trash')].flatMap((id) => library.needsOf(id, ['trash']).filter(isAbsent));
    const archived = library.family(['archive']);
    const needed = withNeeded([...wantedByTrash, ...archived.neededWithout(going)], archived.needsOf);
    const recorded = ({ id, file, bytes, label }: Copy): Intent['items'][number] => ({
      id,
      copy: file,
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
