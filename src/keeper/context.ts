import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import type { Job } from '../core/job';
import type { Policy, PolicyInput } from '../core/policy';
import { openStore } from '../stores/registry';
import type { Moment, Store, StoreRef } from '../stores/store';
import { resolveDataFolder } from '../system/data-folder';
import { tryLockFolder, type Release } from '../system/locks';
import { makePrivateFolder } from './record-file';
import { StoreRecords } from './records';

/** What a front end says about the store that an operation is for. */
export interface Target {
  store: StoreRef;
  /** Only the limits that the user has set. */
  limits: PolicyInput;
  /** False in an untrusted workspace, where nothing may be changed. */
  trusted: boolean;
  dataFolder?: string;
  /** Judge as of this time instead of the present. */
  now?: number;
}

export interface Context {
  target: Target;
  store: Store;
  records: StoreRecords;
  now: number;
  job: Job;
}

const LOCK_PATIENCE_MS = 15_000;
const opened = new Map<string, Pick<Context, 'store' | 'records'>>();

/** A store stays open for the life of the process, and with it what it has read. */
export function openContext(target: Target, job: Job): Context {
  const dataFolder = resolveDataFolder(target.dataFolder);
  const key = `${target.store.root}\0${dataFolder}`;
  const open = opened.get(key) ?? {
    store: openStore(target.store),
    records: new StoreRecords(dataFolder, target.store),
  };
  opened.set(key, open);
  return { ...open, target, job, now: target.now ?? Date.now() };
}

export const policyOf = ({ store, target }: Context): Policy => store.parsePolicy(target.limits);

export const momentOf = ({ now, job }: Context, policy: Policy): Moment => ({ policy, now, job });

export function readOnlyCause({ target, store }: Context): string | null {
  return target.trusted ? store.readOnlyCause() : t`Nothing can be changed until you trust this workspace.`;
}

export function assertWritable(context: Context): void {
  const cause = readOnlyCause(context);
  if (cause !== null) throw new KeeperError('read-only', cause);
  // These throw if they are a newer release's, whose rules we might break.
  context.records.identity.read();
  context.records.pins();
}

export function tryLockStore({ store, records }: Context): Release | null {
  return tryLockFolder(store.ref.root, () => {
    makePrivateFolder(records.folder);
    return records.pathOf('lock');
  });
}

/** One change at a time to a store and its records, across windows and processes. */
export async function withStoreLock<T>(context: Context, change: () => T | Promise<T>): Promise<T> {
  const giveUpAt = Date.now() + LOCK_PATIENCE_MS;
  for (;;) {
    const release = tryLockStore(context);
    if (release) {
      try {
        return await change();
      } finally {
        release();
      }
    }
    if (Date.now() > giveUpAt) {
      throw new KeeperError('busy', t`Another Session Keeper is working on ${context.store.ref.root}. Try again soon.`);
    }
    await setTimeout(50);
    await context.job.pause();
  }
}

/** The door to every change of a store: it must be writable, and what a kill left is dealt with first. */
export async function changeStore<T>(context: Context, change: () => T | Promise<T>): Promise<T> {
  assertWritable(context);
  return withStoreLock(context, () => {
    context.store.recover();
    return change();
  });
}
