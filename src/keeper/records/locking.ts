import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import { KeeperError, throwIfCancelled, unlessDiskFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { statOf } from '../../system/files';
import { tryLockFolder, type Release } from '../../system/locks';
import { removeStaleTemporaries } from '../../system/writing';
import type { Context, HomeContext } from './context';
import { machineFile, readMachine, type MachineRecord } from './machine-record';
import { makePrivateFolder } from './record-file';
import { seenIn } from './seen';
import { openRecords, StoreRecords } from './store-records';

const LOCK_PATIENCE_MS = 15_000;
export const LOCK_POLL_MS = 50;

const untrusted = (): string => t`Nothing can be changed until you trust this workspace.`;

export function readOnlyCause({ target, store }: Context): string | null {
  return target.trusted ? store.readOnlyCause() : untrusted();
}

export function assertTrusted({ target }: Context): void {
  if (!target.trusted) throw new KeeperError('read-only', untrusted());
}

export function assertWritable(context: Context): void {
  const cause = readOnlyCause(context);
  if (cause !== null) throw new KeeperError('read-only', cause);
  // These throw if a newer release wrote the records, since we might break its rules.
  context.records.identity.read();
  context.records.pins();
}

async function waitFor(
  { job }: HomeContext,
  folder: string,
  tryLock: () => Release | null,
  patienceMs: number,
): Promise<Release> {
  const giveUpAt = Date.now() + patienceMs;
  for (;;) {
    const release = tryLock();
    if (release) return release;
    if (Date.now() >= giveUpAt)
      throw new KeeperError('busy', t`Another Session Keeper is working on ${folder}. Try again soon.`);
    await setTimeout(LOCK_POLL_MS);
    await job.pause();
  }
}

/** Locks one of our own folders. A caller that also needs the store's lock must take that one first. */
export async function withFolderLock<T>(
  context: HomeContext,
  folder: string,
  change: () => T | Promise<T>,
): Promise<T> {
  const release = await waitFor(context, folder, () => tryLockFolder(folder, () => `${folder}.lock`), LOCK_PATIENCE_MS);
  try {
    return await change();
  } finally {
    release();
  }
}

/** One change at a time to a store and its records, across windows and processes. An operation may nest these. */
export async function withStoreLock<T>(
  context: Context,
  change: () => T | Promise<T>,
  patienceMs = LOCK_PATIENCE_MS,
): Promise<T> {
  if (context.holdsLock) return change();
  const { root } = context.store.ref;
  const release = await waitFor(context, root, () => tryLockStore(root, context.records), patienceMs);
  context.holdsLock = true;
  try {
    // A killed run's temporary files can hold titles, and Forget would not find them there.
    for (const folder of [context.records.folder, path.dirname(context.records.catalog.path)])
      removeStaleTemporaries(folder);
    return await change();
  } finally {
    context.holdsLock = false;
    release();
  }
}

/** For the records that all stores share. */
export function withMachineLock(home: HomeContext, change: () => void): Promise<void> {
  makePrivateFolder(home.dataFolder);
  return withFolderLock(home, home.dataFolder, () => {
    removeStaleTemporaries(home.dataFolder);
    change();
  });
}

export const changeMachine = (
  home: HomeContext,
  change: (before: MachineRecord) => Partial<MachineRecord>,
): Promise<void> =>
  withMachineLock(home, () => {
    const before = readMachine(home.dataFolder);
    machineFile(home.dataFolder).write({ ...before, ...change(before) });
  });

/** Runs upkeep that the next survey can retry. Returns `undefined` if the store is busy or the upkeep fails. */
export async function tryUnderLock<T>(context: Context, upkeep: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await withStoreLock(context, upkeep, 0);
  } catch (error) {
    throwIfCancelled(error);
    return undefined;
  }
}

/** Stands in for the lock on Windows, where it cannot be deleted while it is held. */
export const LOCK_FILE = 'lock';

/** The lock is on the store's folder, or on our records of a store that is gone. */
export function tryLockStore(root: string | undefined, records: StoreRecords): Release | null {
  return tryLockFolder(root !== undefined && statOf(root) ? root : records.folder, () => {
    makePrivateFolder(records.folder);
    return records.pathOf(LOCK_FILE);
  });
}

/** Saving writes a whole catalog, so a process that lives on saves a large one less often: 10 MB every 90 seconds. */
const SAVED_AT_ONCE_BYTES = MIB;
const SAVED_BYTES_PER_MS = 100;

/** Saves what this process has learnt about each store. One that is busy waits for the next time. */
export function saveCatalogs({ isLastChance }: { isLastChance: boolean }): void {
  for (const records of openRecords().filter(({ catalog }) => catalog.hasUnsaved)) {
    unlessDiskFails(() => {
      const { size = 0, mtimeMs = 0 } = statOf(records.catalog.path) ?? {};
      if (!isLastChance && Math.abs(Date.now() - mtimeMs) < (size - SAVED_AT_ONCE_BYTES) / SAVED_BYTES_PER_MS) return;
      const root = records.identity.peek()?.store.root;
      const release = root !== undefined && tryLockStore(root, records);
      if (!release) return;
      try {
        // The user may have stopped managing the store just now.
        const identity = records.identity.peek();
        removeStaleTemporaries(records.folder);
        // The first save deletes the file that an earlier release had for this.
        if (statOf(records.pathOf('seen.json'))) seenIn(records);
        if (identity && !identity.left) records.catalog.save();
      } finally {
        release();
      }
    });
  }
}
