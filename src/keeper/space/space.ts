import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError } from '../../core/errors';
import { totalBytes } from '../../core/items';
import { emptyReport, mergeReports, noteSetback } from '../../core/job';
import { MIB } from '../../core/sizes';
import { largestFirst, tierOf, worthShowing, type Freed, type Offer, type Space } from '../../core/space';
import { findUsualFolders, isSharedHome } from '../../stores/agents';
import type { Category } from '../../stores/store';
import { volumeOf } from '../../system/disk';
import { realPathOf } from '../../system/files';
import { DiskTally } from '../../system/measure';
import { blocksOfCopies, listCopies, sizeOfCopies } from '../archive/copies';
import { roomForCopies } from '../archive/writer';
import { applyPreview, closePreview, previewOf, proposalFor, type Preview, type Ticks } from '../changes/previews';
import { findPiles } from '../changes/proposals';
import { missingRecordsOf } from '../identity/missing';
import type { Survey } from '../library/survey';
import type { MachineScope } from '../machine/listing';
import { compact } from '../maintenance/compaction';
import { cacheFolderOf } from '../records/cache-folder';
import type { Context, HomeContext, Target } from '../records/context';
import { deleteIndex, indexBytes } from '../records/index-files';
import { readOnlyCause } from '../records/locking';
import { readMachine } from '../records/machine-record';
import { heldIn, restOfPiles, restOfStore, type Staying } from './held';
import { Offers, type StoreOffer } from './offers';
import { deduct, measureInto, recallMachine, type Machine } from './sizes';
import { asOneUnit } from './units';

/** An offer with all that is needed to take it, exactly as it was listed. */
export interface OpenOffer extends Offer {
  target: Target;
  preview?: Preview;
  /** Only the agent may remove this, so we can but show its command. */
  isForOwner: boolean;
  /** That command and its folder, unless it is the agent's prune. `bytes` is then the most that it could free. */
  command?: { line: string; cwd: string };
}

/** The previews of the last listing that could be taken. The next such listing replaces them. */
const tokens: string[] = [];

function keptOpen(preview: Preview): Preview {
  tokens.push(preview.token);
  return preview;
}

/** The volume that is being counted. */
interface Counting {
  id: string;
  tally: DiskTally;
  dataIsHere: boolean;
}

/** What one store has on the volume. A store on another volume can have piles or its archive on this one. */
async function shareOf(context: Context, surveyed: Survey, categories: Category[], isHere: boolean, on: Counting) {
  const [{ store }, { tally, dataIsHere }] = [context, on];
  const allPiles = (await findPiles(context, surveyed)).map((pile) => ({
    ...pile,
    entries: pile.entries.filter((entry) => entry.volume === on.id && !tally.has(entry.path)),
  }));
  const piles = allPiles.filter(({ isUncertain }) => !isUncertain);
  const [maker, before] = [new Offers(context, surveyed, tally), tally.bytes];
  const made: StoreOffer[] = [];
  if (!readOnlyCause(context) && !missingRecordsOf(context)) {
    made.push(...(await maker.ofPiles(allPiles)));
    if (isHere) made.push(...(await maker.ofLeftovers()), ...(await maker.ofHistory(dataIsHere)));
    if (dataIsHere) made.push(await maker.ofArchive());
  }
  const offers = made.filter(({ count, bytes }) => count > 0 && bytes > 0);
  const takes = offers.flatMap((offer) => offer.takes);
  const share = { offers, uncertain: allPiles.filter(({ isUncertain }) => isUncertain) };
  if (!store.filesOf) {
    const [staying, bytes] = isHere ? [categories, totalBytes(categories)] : [[], 0];
    for (const place of takes) deduct(categories, place.path, place.bytes ?? 0);
    tally.skip(store.ref.root);
    return { ...share, staying, bytes };
  }
  let passedOver = tally.bytes - before;
  for (const taken of new Set(takes.map((each) => each.path))) passedOver -= await tally.sizeOf(taken);
  const staying = await restOfPiles(piles, tally);
  if (isHere) staying.push(...(await restOfStore(store.ref.root, categories, tally, passedOver)));
  return { ...share, staying, bytes: tally.bytes - before };
}

async function unseenOn(home: HomeContext, { stores, folders }: Machine): Promise<Space['unseen']> {
  if (home.caller.sandbox !== undefined) return { projects: false, agents: [] };
  const settled = new Set([
    ...stores.map(({ target }) => target.store.root),
    ...readMachine(home.dataFolder).unmanaged,
  ]);
  const usual = (await findUsualFolders()).flatMap((found) => found.stores);
  const agents = usual.flatMap(({ root, name, unsure }) => (settled.has(root) || unsure ? [] : name));
  return { projects: folders.length === 0, agents: [...new Set(agents)] };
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
  const [dataIsHere, tally] = [(machine.data.volume ?? disk.id) === disk.id, new DiskTally(home.job)];
  const stores = machine.stores.filter(
    ({ volume, target }) => volume === disk.id || dataIsHere || (volume !== null && isSharedHome(target.store)),
  );
  const space: Space<OpenOffer> = {
    disk,
    holders: [],
    offers: [],
    held: [],
    problems: [],
    unseen: await unseenOn(home, machine),
  };
  // The caches count as part of the data folder, but can lie on another disk.
  const caches = realPathOf(cacheFolderOf(home.dataFolder));
  const cachesAreHere = (await volumeOf(caches))?.id === disk.id;
  const dataBytes =
    (cachesAreHere ? await tally.add(caches) : 0) + (dataIsHere ? await tally.add(machine.data.folder) : 0);
  // These wait until all stores are counted: what may not be an agent's can hold a store, and every deletion makes room.
  const [addUncertain, checkRoom]: [(() => Promise<void>)[], ((room: number) => void)[]] = [[], []];

  await measureInto(home, machine, stores, async ({ name, target, volume }, context, surveyed, categories) => {
    const [{ root }, isHere, readOnly] = [target.store, volume === disk.id, readOnlyCause(context)];
    const share = await shareOf(context, surveyed, categories, isHere, { id: disk.id, tally, dataIsHere });
    if (isHere || share.bytes > 0) space.holders.push({ name, bytes: share.bytes });
    for (const { proposal, needsRoom = 0, ...made } of share.offers) {
      const isForOwner = proposal?.from === 'store' && !context.store.remove;
      const preview = toTake && proposal ? keptOpen(previewOf(context, proposal)) : undefined;
      const isSuggested = made.isSuggested && !isForOwner;
      const offer = { ...made, takes: undefined, root, name, target, preview, isForOwner, isSuggested };
      space.offers.push(offer);
      checkRoom.push((room) => {
        if (needsRoom > Math.max(0, dataIsHere ? room : roomForCopies(context.records)))
          Object.assign(offer, { isSuggested: false, lacksRoom: needsRoom });
      });
    }
    const hold = (category: Staying): void => {
      const { label, bytes, why, command } = category;
      if (command === undefined || readOnly || bytes < MIB) {
        for (const each of heldIn(category, context))
          space.held.push({ ...each, root, name, why: readOnly ?? each.why });
        return;
      }
      const byOwner = { isForOwner: true, isSuggested: false, command: { line: command, cwd: path.dirname(root) } };
      space.offers.push({ ...whole(bytes), ...byOwner, kind: 'checkpoints', root, name, target, label, loses: why });
    };
    share.staying.forEach(hold);
    addUncertain.push(async () => (await restOfPiles(share.uncertain, tally)).forEach(hold));
    const problem = surveyed.blocker ? errorSentence(surveyed.blocker) : (surveyed.gitProblem ?? surveyed.unmeasured);
    if (isHere && problem !== null) space.problems.push(`${name}: ${problem}`);
  });

  for (const add of addUncertain) await add();
  for (const { name, problem, volume } of stores)
    if (problem !== null && volume === disk.id) space.problems.push(`${name}: ${problem}`);
  if (dataBytes > 0) addDataFolder(space, machine, dataBytes, cachesAreHere ? indexBytes(home.dataFolder) : 0);
  const deletions = space.offers.filter((offer) => offer.isSuggested && tierOf(offer) !== 1);
  for (const check of checkRoom) check(disk.freeBytes + totalBytes(deletions));
  space.holders.sort(largestFirst);
  space.offers.sort((a, b) => tierOf(a) - tierOf(b) || largestFirst(a, b));
  return {
    ...space,
    offers: home.caller.frontEnd === 'editor' ? worthShowing(space.offers) : space.offers,
    held: space.held.filter((held) => held.bytes > 0).sort(largestFirst),
  };
}

/** For an offer that is taken whole or not at all. */
const whole = (bytes: number) => ({ count: 1, bytes, units: asOneUnit(bytes) });

function addDataFolder(space: Space<OpenOffer>, { data, stores }: Machine, bytes: number, index: number): void {
  const [root, name, target] = [data.folder, 'Session Keeper', stores[0]?.target];
  const why = t`Copies that are pinned or kept, and our records.`;
  const offered = index + totalBytes(space.offers.filter(({ kind }) => kind === 'archives'));
  space.holders.push({ name: t`Session Keeper's data folder`, bytes });
  space.held.push({ root, name, label: t`Data folder`, bytes: bytes - offered, why, path: root });
  if (index > 0 && target)
    space.offers.push({
      ...whole(index),
      root,
      name,
      target,
      kind: 'index',
      loses: null,
      isForOwner: false,
      isSuggested: true,
    });
}

/** A preview of only the units that are left in the offer. */
export function previewOffer(context: Context, { offer: { preview, units } }: { offer: OpenOffer }): Preview {
  const proposal = proposalFor(preview?.token ?? '');
  const ids = new Set(units.flatMap((unit) => unit.ids));
  const remove = proposal.plan.remove.filter(({ id }) => ids.has(id));
  return keptOpen(previewOf(context, { ...proposal, plan: { ...proposal.plan, remove } }));
}

/** What the archive's files take on the disk beyond their size. */
function slackOfArchive({ records }: Context): number {
  const copies = [...listCopies(records).values()].flat();
  return blocksOfCopies(copies) - sizeOfCopies(copies);
}

/** Deletes for good, or archives. `ticks` narrow an offer that the user has reviewed. */
export async function takeOffer(
  context: Context,
  { offer, ticks }: { offer: OpenOffer; ticks?: Ticks },
): Promise<Freed> {
  const { kind } = offer;
  if (kind === 'compact') return { ...(await compact(context)), done: [kind] };
  const [archive, { token }] = [tierOf(offer) === 1, previewOffer(context, { offer })];
  const slack = (): number => (archive || kind === 'archives' ? slackOfArchive(context) : 0);
  const slackBefore = slack();
  const removal = await applyPreview(context, { token, ticks, operation: 'free-space', permanent: true, archive });
  if (!removal.awaitsCompacting || removal.done.length === 0 || removal.cancelled)
    return { ...removal, freedBytes: Math.max(0, removal.freedBytes + slackBefore - slack()) };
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
