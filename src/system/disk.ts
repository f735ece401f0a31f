import { spawnSync } from 'node:child_process';
import { statfsSync, type StatsFs } from 'node:fs';
import { stat, statfs } from 'node:fs/promises';
import { isLow } from '../core/advice';
import { KIB, type DiskSpace } from '../core/sizes';
import { MINUTE } from '../core/times';
import { runProgram } from './programs';

export interface Volume extends DiskSpace {
  /** The same for all folders on one volume. */
  id: string;
}

/**
 * Linux counts a volume's blocks in `frsize`, but Node gives only `bsize`, the best size for a transfer. Where that is
 * large it can be a multiple, 256 on virtiofs, so there we ask `df`.
 */
const needsDf = ({ bsize }: StatsFs): boolean => process.platform === 'linux' && bsize > 4 * KIB;

const fromBlocks = ({ bavail, blocks, bsize }: StatsFs): DiskSpace => ({
  freeBytes: bavail * bsize,
  totalBytes: blocks * bsize,
});

/** Searching PATH ourselves would block the editor, so `env` does. It must start in `/`, and not in a project. */
const dfOf = (folder: string): [string, string[]] => ['/usr/bin/env', ['df', '-Pk', folder]];

function fromDf(output: Buffer): DiskSpace {
  const [, total, free] = / (\d+) +\d+ +(-?\d+) +(?:\d+%|-) +\//.exec(output.toString()) ?? [];
  if (total === undefined) throw new Error('df gave no figures.');
  return { freeBytes: Math.max(0, Number(free)) * KIB, totalBytes: Number(total) * KIB };
}

/** Prints what Finder shows as available, which includes purgeable space. `statfs` leaves that out. */
const AVAILABLE_ON_MAC = `function run(folders) {
  const key = $.NSURLVolumeAvailableCapacityForImportantUsageKey;
  return $.NSURL.fileURLWithPath(folders[0]).resourceValuesForKeysError([key], null).objectForKey(key).js;
}`;
const purgeable = new Map<number, { at: number; bytes: Promise<number> }>();

/** 0 if macOS does not say. Many stores share a volume, so an answer serves for a minute. */
function purgeableOn(device: number, folder: string, { freeBytes }: DiskSpace): Promise<number> {
  const known = purgeable.get(device);
  if (known && performance.now() - known.at < MINUTE) return known.bytes;
  const bytes = runProgram('/usr/bin/osascript', ['-l', 'JavaScript', '-e', AVAILABLE_ON_MAC, folder]).then(
    ({ output }) => Math.max(0, (Number(output.toString()) || 0) - freeBytes),
  );
  purgeable.set(device, { at: performance.now(), bytes });
  return bytes;
}

/** `null` if it is unknown. */
export async function volumeOf(folder: string): Promise<Volume | null> {
  try {
    const [counts, { dev }] = await Promise.all([statfs(folder), stat(folder)]);
    const space = needsDf(counts) ? fromDf((await runProgram(...dfOf(folder))).output) : fromBlocks(counts);
    if (process.platform === 'darwin' && isLow(space)) space.purgeableBytes = await purgeableOn(dev, folder, space);
    return { id: String(dev), ...space };
  } catch {
    return null;
  }
}

/** For work that cannot wait. It blocks, so it is not for the extension host. */
export function spaceNow(folder: string): DiskSpace | null {
  try {
    const counts = statfsSync(folder);
    return needsDf(counts) ? fromDf(spawnSync(...dfOf(folder), { cwd: '/' }).stdout) : fromBlocks(counts);
  } catch {
    return null;
  }
}

export const freeBytesNow = (folder: string): number | null => spaceNow(folder)?.freeBytes ?? null;
