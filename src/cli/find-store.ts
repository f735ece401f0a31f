import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { KeeperError } from '../core/errors';
import { oneLine } from '../core/text';
import type { Target } from '../keeper/records/context';
import { findStores, findUsualFolders, isSharedHome } from '../stores/agents';
import type { StoreRef } from '../stores/store';
import { realPathOf } from '../system/files';
import { withHome } from '../system/probes';
import { callerFor, callHome, type Run } from './calling';
import { cutoffOf } from './durations';
import type { StoreFlags } from './flags';
import { usageError } from './output';

const isDirectlyIn = (folder: string, { root }: StoreRef): boolean => root === folder || path.dirname(root) === folder;

/** An agent's home folder lies above many projects, and is read only where the user points at it. */
const agentHomes = async (): Promise<Set<string>> =>
  new Set((await findUsualFolders()).flatMap(({ stores }) => stores.map(({ root }) => root)));

export const isOfKind = (flags: StoreFlags, { kind }: { kind: string }): boolean => (flags.kind ?? kind) === kind;

/** A folder that the user has typed. */
export const folderAt = (typed: string): string => realPathOf(path.resolve(withHome(typed)));

export const startOf = ({ dir = '.' }: StoreFlags): string => realPathOf(path.resolve(dir));

/** Finds the stores in `--dir`, including lost ones that left an archive. Without `--dir`, searches upwards. */
export async function storesFor(run: Run): Promise<StoreRef[]> {
  const { flags } = run;
  const start = startOf(flags);
  const ofKind = (stores: StoreRef[]): StoreRef[] => stores.filter((store) => isOfKind(flags, store));
  // Uncertain matches count only if there is no certain one.
  const sureIn = async (folder: string): Promise<StoreRef[]> =>
    ofKind(await findStores(folder)).filter(({ unsure }) => !unsure);
  const sure = await sureIn(start);
  if (sure.length > 0) return sure;
  // Only `--dir` is a yes to reading a home that all projects share.
  const isAllowed = (store: StoreRef): boolean => flags.dir !== undefined || !isSharedHome(store);
  const named = ofKind(await findStores(start, { named: true })).filter(isAllowed);
  if (named.length > 0) return named;

  const lost = ofKind((await callHome(run, 'lostStores', { folders: [start] })).map(({ store }) => store));
  const lostFrom = (folder: string): StoreRef[] => lost.filter(({ root }) => path.dirname(root) === folder);
  let found = lostFrom(start);
  if (found.length > 0) return found;
  if (flags.dir !== undefined) {
    // A new home that was relinked has nothing of the agent's yet by which to know it.
    const added = await callHome(run, 'storesOfProject', { folders: [] });
    return ofKind(added.flatMap(({ store }) => (store.root === start && store.recordsId === undefined ? store : [])));
  }

  const homes = await agentHomes();
  // Stop at a repository's root, since anything above it is another project.
  const isTop = (folder: string): boolean => folder === path.dirname(folder) || existsSync(path.join(folder, '.git'));
  for (let folder = start; found.length === 0 && !isTop(folder);) {
    folder = path.dirname(folder);
    // Stores in sibling folders belong to other projects, except in `usr`, where Agent Zero keeps its own.
    const own = (await sureIn(folder)).filter(
      (store) => isDirectlyIn(folder, store) || isDirectlyIn(path.join(folder, 'usr'), store),
    );
    found = (own.length > 0 ? own : lostFrom(folder)).filter(({ root }) => !homes.has(root));
  }
  for (const { root } of found) process.stderr.write(`Using ${oneLine(root)}\n`);
  return found;
}

/** The stores in `--dir` or the current folder, for a command that spans the machine. An agent's home must be named. */
export async function storesAtStart(flags: StoreFlags): Promise<StoreRef[]> {
  const found = (await findStores(startOf(flags))).filter((store) => !store.unsure);
  if (flags.dir !== undefined) {
    const named = await findStores(startOf(flags), { named: true });
    return [...found, ...named.filter((store) => isSharedHome(store) && store.root === startOf(flags))];
  }
  if (found.length === 0) return found;
  const homes = await agentHomes();
  return found.filter(({ root }) => !homes.has(root));
}

/** Prefers stores directly in the folder to deeper ones, such as other profiles, and to enclosing ones. */
export async function nearestStores(run: Run): Promise<StoreRef[]> {
  const found = await storesFor(run);
  const near = found.filter((store) => isDirectlyIn(startOf(run.flags), store));
  return near.length > 0 ? near : found;
}

export async function targetFor(run: Run): Promise<Target> {
  const stores = await nearestStores(run);
  if (stores[0] && stores.length === 1) return targetOf(stores[0], run.flags);
  throw await whyNoSingleStore(run, stores);
}

export async function whyNoSingleStore(run: Run, stores: readonly StoreRef[]): Promise<KeeperError> {
  const [{ dir, kind }, folder] = [run.flags, startOf(run.flags)];
  const named = stores.map((each) => `${each.kind} in ${each.root}`);
  if (named.length > 1) return usageError(`Choose a store with --kind or --dir: ${named.join(', ')}.`);
  const moved = await callHome(run, 'movedTo', { folder });
  const where = dir ?? "this folder or above it. Name a project, or an agent's home folder, with --dir";
  return new KeeperError(
    'no-store',
    moved === null
      ? `No ${kind === undefined ? '' : `${kind} `}store was found in ${where}.`
      : `The store that was in ${folder} has moved to ${moved.root}. Give that with --dir.`,
  );
}

/** A known store, under this command's flags. No program is run in one that the user has not opened with trust. */
export const asNamed = (known: Target, flags: StoreFlags): Target => ({
  ...targetOf(known.store, flags),
  isOnlyFound: known.isOnlyFound ?? !known.trusted,
});

export function targetOf(store: StoreRef, flags: StoreFlags): Target {
  const { limits, snippetBytes } = flags;
  const before = flags.before === undefined ? undefined : cutoffOf(flags.before, flags.now);
  const schedule = flags.archive ? { archiveOnSweep: true } : {};
  const choices = { before, snippetBytes, only: flags.only?.flatMap((names) => names.split(',')) };
  return { ...callerFor(flags), store, limits, schedule, choices, trusted: true };
}
