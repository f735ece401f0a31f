import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { compareText } from '../../core/items';
import { formatCount } from '../../core/wording/words';
import { childPath, entriesOf, statOf } from '../../system/files';
import type { Member } from '../abilities';

type OnDisk = Member & { path: string };

/** A copy is checked against a hash of each of its files, and all of those are in memory at once. */
export const MAX_MEMBERS = 100_000;

/** A file, or a folder and all that is in it, one at a time. Links are listed, never followed. */
export function* membersAt(path: string, name: string): Generator<OnDisk> {
  const stats = statOf(path);
  if (!stats) return;
  yield { name, path, type: stats.isDirectory() ? 'directory' : stats.isFile() ? 'file' : 'other' };
  if (!stats.isDirectory()) return;
  for (const entry of entriesOf(path).sort((a, b) => compareText(a.name, b.name))) {
    const [childName, child] = [name === '' ? entry.name : `${name}/${entry.name}`, childPath(path, entry.name)];
    if (entry.isDirectory()) yield* membersAt(child, childName);
    else yield { name: childName, path: child, type: entry.isFile() ? 'file' : 'other' };
  }
}

/** All members at these places of one session. It stops at the first one too many. */
export function listMembers(places: readonly [path: string, name: string][]): OnDisk[] {
  const members: OnDisk[] = [];
  for (const [path, name] of places)
    for (const member of membersAt(path, name))
      if (members.push(member) > MAX_MEMBERS)
        throw new KeeperError(
          'oversized',
          t`It has over ${formatCount(MAX_MEMBERS)} files and folders, which is too many to copy or read: ${path}`,
        );
  return members;
}
