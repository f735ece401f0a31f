import { unlessDiskFails } from '../../core/errors';
import type { Job } from '../../core/job';
import { openStore } from '../../stores/open-store';
import type { Store } from '../../stores/store';
import { resolveDataFolder } from '../../system/data-folder';
import type { Caller, Context, HomeContext, Target } from '../records/context';
import { locate, type Located } from './locate';
import { folderSignOf } from './signs';

const opened = new Map<string, Located & { store: Store; sign: string | undefined }>();

export function openHome({ frontEnd, dataFolder, sandbox, now, shell }: Caller, job: Job): HomeContext {
  return {
    caller: { frontEnd, dataFolder, sandbox, now, shell },
    dataFolder: sandbox ?? resolveDataFolder(dataFolder),
    now: now ?? Date.now(),
    job,
  };
}

/** Stores stay open for the life of the process, so that their caches are reused. */
export function openContext(target: Target, job: Job): Context {
  const home = openHome(target, job);
  const { root, recordsId = '' } = target.store;
  const key = [root, recordsId, home.dataFolder].join('\0');
  const sign = folderSignOf(root);
  let open = opened.get(key);
  // Another folder may have taken the path since, or the records may have followed their store elsewhere.
  if (!open?.isSettled || open.sign !== sign || (open.records.identity.peek()?.store.root ?? root) !== root) {
    const located = locate(home.dataFolder, target.store);
    const store = open?.records === located.records ? open.store : openStore(target.store);
    open = { ...located, store, sign };
    opened.set(key, open);
  }
  unlessDiskFails(() => open.records.catalog.catchUp());
  return { ...home, store: open.store, records: open.records, target, holdsLock: false };
}
