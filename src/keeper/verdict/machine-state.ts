import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorSentence, throwIfCancelled } from '../../core/errors';
import { quietly } from '../../core/job';
import { bareState, NO_HISTORY, type Fault, type MachineState, type StoreState } from '../../core/verdict';
import { findHistory, locatorOf } from '../../stores/agents';
import { openStore } from '../../stores/open-store';
import { volumeOf } from '../../system/disk';
import { childPath, entriesOf, stampOf, statOf } from '../../system/files';
import { archiveStampOf, distrustListing } from '../archive/copies';
import { COPIES, PARTS } from '../archive/copy-file';
import { archiveFolder } from '../archive/label';
import { keepsEverything } from '../archive/wanted';
import { openContext } from '../identity/opening';
import { otherHistoryDue } from '../keeping/other-history';
import { changeStampOfStore } from '../library/opening';
import { survey } from '../library/survey';
import { searchFaults } from '../machine/finding';
import { listStores, type MachineScope } from '../machine/listing';
import { mirrorStatus, progressOf } from '../mirror/status';
import type { Table, TableKind } from '../records/catalog';
import type { Context, HomeContext, Target } from '../records/context';
import { machineCatalog, machineFile } from '../records/machine-record';
import { missingDataFolder } from '../records/missing-data-folder';
import { allRecords } from '../records/store-records';
import { storeStateOf } from './store-state';

const soundSchema = z.object({ stamp: z.string(), kept: z.number(), checkedAt: z.number().nullable() });
type Sound = z.infer<typeof soundSchema>;
/** The stores in which all was well. Time alone cannot change that, so they are read again only once their stamp differs. */
const SOUND: TableKind<Sound> = { name: 'sound stores', schema: soundSchema };

/** Covers the sessions, our records of the store, and each file of its archive. */
async function stampOfAll(context: Context): Promise<string> {
  const { records } = context;
  const hash = createHash('sha1').update(`${await changeStampOfStore(context)}${archiveStampOf(records)}`);
  const stampEach = (folder: string, isWanted: (name: string) => boolean): void => {
    for (const { name } of entriesOf(folder))
      if (isWanted(name)) hash.update(name + stampOf(statOf(childPath(folder, name))));
  };
  stampEach(records.folder, (name) => name.endsWith('.json') && name !== path.basename(progressOf(records).path));
  for (const name of ['', COPIES, PARTS]) stampEach(path.join(archiveFolder(records), name), () => true);
  return hash.digest('hex');
}

async function stateOfStore({ job }: HomeContext, target: Target, sound: Table<Sound>): Promise<StoreState> {
  // A look at every store must run no program in any, and must not count as opening it.
  const context = openContext({ ...target, trusted: false, isOnlyFound: true }, quietly(job));
  const { store, records } = context;
  const stamp =
    target.store.recordsId === undefined && keepsEverything(context) ? await stampOfAll(context) : undefined;
  const last = sound.get(records.id);
  if (last && last.stamp === stamp)
    return { ...bareState(store.ref, store.owner), keeps: true, kept: last.kept, checkedAt: last.checkedAt };
  distrustListing(records);
  const surveyed = await survey(context);
  const state = storeStateOf(context, surveyed);
  if (
    stamp !== undefined &&
    state.waiting + state.uncopied + state.faults.length === 0 &&
    otherHistoryDue(context, surveyed.copiesById).length === 0
  )
    sound.set(records.id, { stamp, kept: state.kept, checkedAt: state.checkedAt });
  return state;
}

/** A damaged `store.json` takes its store off every list, so only this tells of it. */
function damagedRecords({ dataFolder }: HomeContext): Fault[] {
  const all = allRecords(dataFolder).filter(({ folder }) => statOf(folder)?.isDirectory());
  return [machineFile(dataFolder), ...all.map(({ identity }) => identity)].flatMap((file, position): Fault[] => {
    const fault = (message: string): Fault[] => [
      { code: 'damaged-record', message, remedy: 'reveal', place: file.path },
    ];
    const archive = position > 0 && childPath(path.dirname(file.path), 'archive');
    try {
      return !file.read() && archive && statOf(archive)
        ? fault(t`${file.path} is missing, so nothing says whose copies lie beside it. Put it back.`)
        : [];
    } catch (error) {
      return fault(errorSentence(error));
    }
  });
}

/** The agents' homes that hold history which we do not read. Those that we were told to leave alone are only counted. */
export async function unreadHomes(
  { dataFolder }: HomeContext,
  known: readonly Target[],
): Promise<Pick<MachineState, 'homes' | 'leftAlone'>> {
  const unread = (await findHistory()).filter(({ root }) => !known.some(({ store }) => store.root === root));
  const { unmanaged = [] } = machineFile(dataFolder).peek() ?? {};
  const homes = unread
    .filter(({ root }) => !unmanaged.includes(root))
    .map((ref) => ({ root: ref.root, owner: openStore(ref).owner, habit: locatorOf(ref)?.habit?.() ?? '' }));
  return { homes, leftAlone: unread.length - homes.length };
}

async function disksOf(folders: readonly string[]): Promise<MachineState['disks']> {
  const byDevice = new Map(folders.toReversed().map((folder) => [statOf(folder)?.dev, folder]));
  const disks = [...byDevice.values()].map(async (folder) => {
    const disk = await volumeOf(folder);
    return disk ? { ...disk, folder } : [];
  });
  return (await Promise.all(disks)).flat();
}

/** All that the verdict depends on, but for the timer. The caller has the state of its `first` stores already. */
export async function machineState(home: HomeContext, scope: MachineScope): Promise<MachineState> {
  const { dataFolder, job } = home;
  const missing = missingDataFolder(dataFolder);
  // Without our records, all else that we could say would be wrong.
  if (missing)
    return {
      ...NO_HISTORY,
      faults: [{ code: 'no-data-folder', message: missing.message, remedy: 'startAfresh', place: dataFolder }],
    };
  const faults = [...damagedRecords(home), ...searchFaults(home)];
  const listed = await listStores(home, scope).catch((error: unknown) => {
    throwIfCancelled(error);
    if (faults.length === 0) throw error;
    return [];
  });
  const catalog = machineCatalog(dataFolder);
  const stores: StoreState[] = [];
  for (const [position, { target }] of listed.entries()) {
    job.progress(position, listed.length);
    await job.pause();
    if (scope.first?.includes(target)) continue;
    const state = await stateOfStore(home, target, catalog.table(SOUND)).catch((error: unknown) => {
      throwIfCancelled(error);
      return bareState(target.store, target.store.kind, errorSentence(error));
    });
    stores.push(state);
  }
  if (statOf(dataFolder)) catalog.save();
  const present = listed.flatMap(({ target, available }) => (available ? target : []));
  const { keepEverything, accepted = [] } = machineFile(dataFolder).peek() ?? {};
  const disks = await disksOf([dataFolder, ...present.map(({ store }) => store.root)]);
  const homes = await unreadHomes(home, present);
  return { ...homes, stores, faults, disks, keepEverything, accepted, mirror: mirrorStatus(home) };
}
