import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorCode, Refusal } from '../core/errors';
import { childPath, entriesOf, statOf } from './files';
import { isWindows, NO_SHARING } from './windows';

// Windows tells whether a file is open: it then cannot be opened without sharing. A rename is no such test. It moves a
// file whose holder allows that, as Node and Rust do, and for a folder it fails without naming the file or the cause.

function isOpen(file: string): boolean {
  try {
    fs.closeSync(fs.openSync(file, NO_SHARING));
    return false;
  } catch (error) {
    return errorCode(error) === 'EBUSY';
  }
}

function firstOpen(target: string, entry: fs.Stats | fs.Dirent | undefined): string | undefined {
  if (!entry?.isDirectory()) return entry?.isFile() && isOpen(target) ? target : undefined;
  for (const child of entriesOf(target)) {
    const found = firstOpen(childPath(target, child.name), child);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** On Windows, a file at or under `target` that a program has open. Links are not followed. */
export const openFileAt = (target: string): string | undefined =>
  isWindows ? firstOpen(target, statOf(target)) : undefined;

export function assertNotOpen(target: string): void {
  const file = openFileAt(target);
  if (file !== undefined) throw new Refusal('live', t`It is in use, since another program has this file open: ${file}`);
}
