import * as vscode from 'vscode';
import { lockedInodes } from '../../system/lock-list';
import { every } from '../ui/workbench';
import type { WorkspaceStores } from './workspace-stores';

const POLL_MS = 2000;

/** Taking a lock raises no file event. Linux lists all locks, so a store is read again only when that list changes. */
export function watchLocks(stores: WorkspaceStores): vscode.Disposable {
  let listed: string | undefined;
  return every(POLL_MS, async () => {
    const locking = stores.here.filter(({ overview }) => overview?.features.locksSessions);
    if (locking.length === 0) return;
    const [before, inodes] = [listed, await lockedInodes()];
    listed = inodes ? [...inodes].sort().join() : undefined;
    for (const store of locking)
      if (inodes ? listed !== before : store.overview?.open && vscode.window.state.focused) store.checkLocks();
  });
}
