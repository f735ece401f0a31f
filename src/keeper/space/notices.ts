import * as fs from 'node:fs';
import * as path from 'node:path';
import { SNOOZE_MS, snoozeEndOf } from '../../core/advice';
import { removeFile } from '../../system/entries';
import { childPath, entriesOf, PRIVATE_FILE } from '../../system/files';
import { tryLockFolder } from '../../system/locks';
import { isRunning } from '../../system/processes';
import type { HomeContext } from '../records/context';
import { makePrivateFolder } from '../records/record-file';

// An empty file, `notice-1.<volume>.<kind>.<pid>.<time>`, records that a notice was shown. The data is in the name
// because a full disk has room for a name but not for content.

/**
 * A `question` counts as shown while its window is open, and a `critical` warning until the disk recovers, each for at
 * most `SNOOZE_MS`. `later` and `off` are answers that are kept here until there is room to save them.
 */
export type NoticeKind = 'question' | 'critical' | 'later' | 'off';

const PREFIX = 'notice-1';

function claimsOn(
  { dataFolder, now }: HomeContext,
  volume: string,
  kind: NoticeKind,
): { file: string; stands: boolean; at: number }[] {
  return entriesOf(dataFolder)
    .filter(({ name }) => name.startsWith(`${PREFIX}.${volume}.${kind}.`))
    .map(({ name }) => {
      const [pid = 0, at = 0] = name.split('.').slice(3).map(Number);
      return {
        file: childPath(dataFolder, name),
        stands:
          kind === 'off' || (snoozeEndOf(at + SNOOZE_MS, now) !== null && (kind !== 'question' || isRunning(pid))),
        at,
      };
    });
}

export const notedAt = (home: HomeContext, volume: string, kind: NoticeKind): number | undefined =>
  claimsOn(home, volume, kind).find(({ stands }) => stands)?.at;

export const wasShown = (home: HomeContext, volume: string, kind: NoticeKind): boolean =>
  notedAt(home, volume, kind) !== undefined;

export function note(home: HomeContext, volume: string, kind: NoticeKind, pid = 0): void {
  forgetShown(home, volume, kind);
  fs.writeFileSync(childPath(home.dataFolder, `${PREFIX}.${volume}.${kind}.${pid}.${home.now}`), '', {
    mode: PRIVATE_FILE,
  });
}

export function forgetShown(home: HomeContext, volume: string, kind: NoticeKind): void {
  for (const { file } of claimsOn(home, volume, kind)) removeFile(file);
}

/** True for the one window that may show the notice. Also true on an error: a repeat is better than silence. */
export function claimShowing(home: HomeContext, volume: string, kinds: readonly NoticeKind[], pid: number): boolean {
  let release;
  try {
    makePrivateFolder(home.dataFolder);
    release = tryLockFolder(home.dataFolder, () => path.join(home.dataFolder, 'lock'));
    const unshown = kinds.filter((kind) => !wasShown(home, volume, kind));
    if (!release || unshown.length === 0) return false;
    for (const kind of unshown) note(home, volume, kind, pid);
    return true;
  } catch {
    return true;
  } finally {
    release?.();
  }
}
