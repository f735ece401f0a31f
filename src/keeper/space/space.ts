import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError } from '../../core/errors';
import { totalBytes } from '../../core/items';
import { emptyReport, mergeReports, noteSetback } from '../../core/job';
import { largestFirst, tierOf, type Freed, type Held, type Offer, type Space } from '../../core/space';
import { folderOfCategory, type Category } from '../../stores/store';
import { volumeOf } from '../../system/disk';
import { applyPreview, closePreview, previewOf, type Preview, type Ticks } from '../changes/previews';
import { missingRecordsOf } from '../identity/missing';
import type { MachineScope } from '../machine/listing';
import { compact } from '../maintenance/compaction';
import type { Context, HomeContext, Target } from '../records/context';
import { deleteIndex, indexBytes } from '../records/index-files';
import { readOnlyCause } from '../records/locking';
import { offersInDataFolder, offersInStore, type StoreOffer } from './offers';
import { deduct, measureInto, recallMachine } from './sizes';

/** An offer with all that is needed to take it, exactly as it was listed. */
export interface OpenOffer extends Offer {
  target: Target;
  preview?: Preview;
  /** Only the agent may remove this, so we can but show its command. */
  isForOwner: boolean;
}

/** The previews of the last listing that could be taken. The next such listing replaces them. */
const tokens: string[] = [];

function heldIn(category: Category, { store }: Context): Omit<Held, 'root' | 'name'>[] {
  const { id, label, why, bytes, places, itemised } = category;
  if (itemised) return places.map((place) => ({ ...place, why, label: `${label} / ${path.basename(place.path)}` }));
  const reasons: Record<string, string> = {
    sessions: t`They are in use, pinned, tracked by git, or within your limits.`,
    trash: t`Our own small files in the store.`,
    indexes: t`The database needs them for what stays.`,
  };
  const reason = store.prunesByOwnRules ? why : (reasons[id] ?? why);
  return [{ label, why: reason, bytes, path: folderOfCategory(category) }];
}

/** What every known store and our data folder take on the volume of `folder`, and what can be freed there. */
export async function spaceOn(
  home: HomeContext,
  { folder, toTake = false, ...scope }: MachineScope & { folder: string; toTake?: boolean },
): Promise<Space<OpenOffer>> {
  const disk = await volumeOf(folder);
  if (!disk) throw new KeeperError('no-disk', t`${folder} is not a folder, or its disk cannot be measured.`);
  if (toTake) for (const token of tokens.splice(0)) closePreview(home, { token });
  const machine = await recallMachine(home, scope);
  // A data folder that does not exist yet counts as here, which promises the least.
  const dataIsHere = (machine.data.volume ?? disk.id) === disk.id;
  const stores = machine.stores.filter(({ volume }) => volume === disk.id || dataIsHere);
  const space: Space<OpenOffer> = { disk, holders: [], offers: [], held: [], problems: [] };
  let dataOffered = 0;

  await measureInto(home, machine, stores, async ({ name, target, volume }, context, surveyed, categories) => {
    const { root } = target.store;
    const [isHere, readOnly] = [volume === disk.id, readOnlyCause(context)];
    const isWorthIt = ({ count, bytes }: StoreOffer): boolean => count > 0 && bytes > 0;
    const mayOffer = !readOnly && !missingRecordsOf(context);
    const inStore = isHere && mayOffer ? (await offersInStore(context, surveyed, dataIsHere)).filter(isWorthIt) : [];
    const inData = dataIsHere && mayOffer ? (await offersInDataFolder(context, surveyed)).filter(isWorthIt) : [];
    dataOffered += totalBytes(inData);
    if (isHere) space.holders.push({ name, bytes: totalBytes(categories) });
    for (const { takes, proposal, ...offer } of [...inStore, ...inData]) {
      for (const place of takes) deduct(categories, place.path, place.bytes ?? 0);
      const preview = toTake && proposal ? previewOf(context, proposal) : undefined;
      if (preview) tokens.push(preview.token);
      space.offers.push({
        ...offer,
        root,
        name,
        target,
        preview,
        isForOwner: proposal?.from === 'store' && !context.store.remove,
      });
    }
    if (!isHere) return;
    space.held.push(
      ...categories
        .flatMap((category) => heldIn(category, context))
        .map((held) => ({ ...held, root, name, why: readOnly ?? held.why })),
    );
    const problem = surveyed.blocker ? errorSentence(surveyed.blocker) : (surveyed.gitProblem ?? surveyed.unmeasured);
    if (problem !== null) space.problems.push(`${name}: ${problem}`);
  });

  for (const { name, problem, volume } of stores)
    if (problem !== null && volume === disk.id) space.problems.push(`${name}: ${problem}`);
  const { folder: root, bytes } = machine.data;
  if (dataIsHere && bytes) {
    const [name, why] = ['Session Keeper', t`Copies that are pinned or kept, and our records.`];
    space.holders.push({ name: t`Session Keeper's data folder`, bytes });
    const [index, target] = [indexBytes(home.dataFolder), machine.stores[0]?.target];
    if (index > 0 && target)
      space.offers.push({ root, name, target, kind: 'index', count: 1, bytes: index, loses: null, isForOwner: false });
    space.held.push({ root, name, label: t`Data folder`, bytes: bytes - dataOffered - index, why, path: root });
  }
  space.holders.sort(largestFirst);
  space.offers.sort((a, b) => tierOf(a) - tierOf(b) || largestFirst(a, b));
  return { ...space, held: space.held.filter((held) => held.bytes > 0).sort(largestFirst) };
}

/** Deletes for good, or archives. `ticks` narrow an offer that the user has reviewed. */
export async function takeOffer(
  context: Context,
  { offer: { kind, preview }, ticks }: { offer: OpenOffer; ticks?: Ticks },
): Promise<Freed> {
  if (kind === 'compact') return { ...(await compact(context)), done: [kind] };
  const archive = tierOf({ kind }) === 1;
  const removal = await applyPreview(context, {
    token: preview?.token ?? '',
    ticks,
    operation: 'free-space',
    permanent: true,
    archive,
  });
  if (!removal.awaitsCompacting || removal.done.length === 0 || removal.cancelled) return removal;
  // The rows are gone even if the file cannot shrink now, and the user must hear of both.
  const setback = emptyReport();
  const compacted = await compact(context).catch((error: unknown) =>
    noteSetback(setback, context.store.ref.name, error),
  );
  return { ...removal, ...mergeReports(removal, compacted ?? setback), freedBytes: compacted?.freedBytes ?? 0 };
}

/** The index belongs to no store, so a store that cannot be changed does not stand in the way. */
export function takeIndex({ dataFolder }: HomeContext): Freed {
  const freedBytes = indexBytes(dataFolder);
  deleteIndex(dataFolder);
  return { ...emptyReport(), done: ['index'], freedBytes };
}
