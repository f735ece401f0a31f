import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder } from './scratch';

const mounted: string[] = [];

/** A real, small filesystem. Mounting needs root, so elsewhere the test is skipped, unless CI requires it. */
export function mountSmallDisk(test: Mocha.Context, size: string): string {
  const folder = scratchFolder();
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', folder]).status === 0) {
    mounted.push(folder);
    return folder;
  }
  if (process.env.REQUIRE_MOUNT === '1') throw new Error('A small filesystem could not be mounted.');
  return test.skip();
}

export function unmountSmallDisks(): void {
  for (const folder of mounted.splice(0)) spawnSync('umount', ['--lazy', folder]);
}

export const freeBytes = (folder: string): number => fs.statfsSync(folder).bavail * fs.statfsSync(folder).bsize;

/** What `du` says. */
export const blocksUnder = (target: string): number =>
  parseInt(execFileSync('du', ['-sk', target], { encoding: 'utf8' }), 10) * 1024;

export function fillDisk(folder: string): void {
  try {
    fs.appendFileSync(path.join(folder, 'filler'), Buffer.alloc(freeBytes(folder) + 65_536));
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  }
  if (freeBytes(folder) !== 0) throw new Error('The disk is not full.');
}
