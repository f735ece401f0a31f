import * as z from 'zod';
import { errorSentence, throwIfCancelled, unlessItFails } from '../../core/errors';
import { totalBytes } from '../../core/items';
import { isWorkAtRisk } from '../../core/plan';
import { withDistinctNames } from '../../core/store-names';
import type { Category } from '../../stores/store';
import { volumeOf, type Volume } from '../../system/disk';
import { realPathOf } from '../../system/files';
import { measure } from '../../system/measure';
import { isWithin } from '../../system/probes';
import { keepsEverything } from '../archive/wanted';
import { openContext } from '../identity/opening';
import { survey, type Survey } from '../library/survey';
import { listStores, type ListedStore, type MachineScope } from '../machine/listing';
import { cacheFolderOf } from '../records/cache-folder';
import { singleRow } from '../records/catalog';
import type { Context, HomeContext } from '../records/context';
import { machineCatalog, readMachine } from '../records/machine-record';
import { quietly } from '../../core/job';

const figuresSchema = z.object({
  /** Without the stores that lie inside it. */
  bytes: z.number(),
  innerBytes: z.number(),
  sessions: z.number(),
  workAtRisk: z.number(),
});
const lastSizes = singleRow(
  'sizes',
  z.object({
    dataBytes: z.number(),
    stores: z.array(figuresSchema.extend({ root: z.string() })),
  }),
);

export type Figures = z.infer<typeof figuresSchema>;

export interface SizedStore extends ListedStore {
  /** Unlike the store's own, it differs from every other store's. */
  name: string;
  owner: string;
  volume: string | null;
  keepEverything: boolean;
  /** `null` if it is out of reach, cannot be read, or has not been measured yet. */
  figures: Figures | null;
  problem: string | null;
}

export interface Machine {
  stores: SizedStore[];
  disks: Volume[];
  data: { folder: string; volume: string | null; bytes: number | null };
  keepEverything: boolean;
  folders: string[];
}

/** Takes `bytes` off the categories that hold this path. The parts of a database share a path, and give in turn. */
export function deduct(categories: Category[], path: string, bytes: number): void {
  let left = bytes;
  for (const category of categories) {
    for (const place of category.places) {
      const share = isWithin(path, place.path) ? Math.min(left, place.bytes) : 0;
      place.bytes -= share;
      category.bytes -= share;
      left -= share;
    }
  }
}

/** Every known store with its figures as they were last measured. It reads no store. */
export async function recallMachine(home: HomeContext, scope: MachineScope): Promise<Machine> {
  const { dataFolder, job } = home;
  const { keepEverything = false, folders } = readMachine(dataFolder);
  const listed = await listStores(home, scope);
  const cache = lastSizes.read(machineCatalog(dataFolder));
  const recalled = new Map(cache?.stores.map(({ root, ...figures }) => [root, figures]));
  const names = withDistinctNames(
    listed.map(({ target: { store } }) => ({ ...store, root: store.formerRoot ?? store.root })),
  );
  const [dataDisk, ...disks] = await Promise.all([
    volumeOf(dataFolder),
    ...listed.map(async ({ target, available }) => (available ? volumeOf(target.store.root) : null)),
  ]);
  const stores = listed.map((each, position): SizedStore => {
    const context = unlessItFails(() => openContext(each.target, job));
    return {
      ...each,
      name: names[position]?.name ?? '',
      owner: context?.store.owner ?? each.target.store.kind,
      volume: disks[position]?.id ?? null,
      keepEverything: context !== undefined && keepsEverything(context),
      figures: (each.available && recalled.get(each.target.store.root)) || null,
      problem: null,
    };
  });
  return {
    stores,
    keepEverything,
    folders,
    disks: [...new Map([...disks, dataDisk].flatMap((disk) => (disk ? [[disk.id, disk]] : []))).values()],
    data: { folder: realPathOf(dataFolder), volume: dataDisk?.id ?? null, bytes: cache?.dataBytes ?? null },
  };
}

/** `categories` leave out the stores that lie inside this one, and are the visitor's to change. */
type Visit = (store: SizedStore, context: Context, surveyed: Survey, categories: Category[]) => Promise<void>;

/** Measures the chosen stores and the data folder, in place. A store that cannot be read gets a `problem`. */
export async function measureInto(
  home: HomeContext,
  { data }: Machine,
  stores: readonly SizedStore[],
  visit?: Visit,
): Promise<void> {
  const { job } = home;
  data.bytes = (await measure(data.folder, job)).bytes;
  const counted = [{ path: data.folder, bytes: data.bytes }];
  // The caches count as part of the data folder, wherever they lie.
  const caches = realPathOf(cacheFolderOf(home.dataFolder));
  if (!isWithin(caches, data.folder)) data.bytes += (await measure(caches, job)).bytes;
  // The longest path first, so that a store inside another is counted before it, and taken off it.
  const innerFirst = stores.toSorted((a, b) => b.target.store.root.length - a.target.store.root.length);
  for (const [position, store] of innerFirst.entries()) {
    job.progress(position, stores.length);
    try {
      const context = openContext(store.target, quietly(job));
      const surveyed = await survey(context);
      const { root } = store.target.store;
      const categories = structuredClone(surveyed.categories);
      for (const { path, bytes } of counted) if (isWithin(path, root)) deduct(categories, path, bytes);
      const [bytes, { sessions }] = [totalBytes(categories), surveyed];
      counted.push({ path: root, bytes });
      if (store.available)
        store.figures = {
          bytes,
          innerBytes: surveyed.bytes - bytes,
          sessions: sessions.length,
          workAtRisk: sessions.filter(isWorkAtRisk).length,
        };
      await visit?.(store, context, surveyed, categories);
    } catch (error) {
      throwIfCancelled(error);
      Object.assign(store, { figures: null, problem: errorSentence(error) });
    }
  }
}

export async function measureMachine(home: HomeContext, scope: MachineScope): Promise<Machine> {
  const machine = await recallMachine(home, scope);
  await measureInto(
    home,
    machine,
    machine.stores.filter(({ available }) => available),
  );
  const stores = machine.stores.flatMap(({ target, figures }) =>
    figures ? { root: target.store.root, ...figures } : [],
  );
  const cache = { dataBytes: machine.data.bytes ?? 0, stores };
  const catalog = machineCatalog(home.dataFolder);
  lastSizes.write(catalog, cache);
  catalog.save();
  return machine;
}
