import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorCode, KeeperError } from '../../core/errors';
import { refusal } from '../../core/wording/refusals';
import { childPath, entriesOf, isRealFolder, statOf } from '../../system/files';
import { tryLock } from '../../system/locks';

const LOCKS = '.locks';

/** Later Agent Zeros hold a lock of this name during a snapshot or a restore. We never make the file. */
export async function whileIdle(shadowRoot: string, id: string, change: () => void | Promise<void>): Promise<void> {
  const file = path.join(shadowRoot, LOCKS, `${id}.lock`);
  const release = isRealFolder(shadowRoot, [LOCKS]) && statOf(file) ? tryLock(file, 'exclusive') : undefined;
  if (release === null) throw refusal('live');
  try {
    await change();
  } finally {
    release?.();
  }
}

/** The container writes as root. A tree that we could move but only half delete is not touched at all. */
export function assertRemovable(target: string): void {
  const folders = statOf(target)?.isDirectory() ? [target] : [];
  for (const folder of folders)
    for (const entry of entriesOf(folder)) if (entry.isDirectory()) folders.push(childPath(folder, entry.name));
  for (const folder of [path.dirname(target), ...folders]) {
    try {
      fs.accessSync(folder, fs.constants.W_OK | fs.constants.X_OK);
    } catch (error) {
      if (errorCode(error) !== 'EACCES') throw error;
      throw new KeeperError(
        'EACCES',
        t`Permission denied: ${folder}. Agent Zero's container writes its files as root.`,
      );
    }
  }
}

/** Keeps the folder's times, since a change would make an idle history look recently used. */
export function withoutActivity(entry: string, change: () => void): void {
  const before = fs.statSync(path.dirname(entry));
  change();
  try {
    fs.utimesSync(path.dirname(entry), before.atimeMs / 1000, before.mtimeMs / 1000);
  } catch {
    // Only its owner may set a folder's times. The history is then kept longer.
  }
}
