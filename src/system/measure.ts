import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import { totalBytes } from '../core/items';
import type { Job } from '../core/job';
import { childPath, statOf, unlessMissing } from './files';

export interface Measurement {
  /** The sizes of the files that could be seen. Links count as themselves. */
  bytes: number;
  files: number;
  folders: number;
  /** When the latest of them was modified. */
  mtimeMs: number;
  /** Why something could not be seen; `bytes` is then a lower bound. */
  error?: unknown;
}

export async function measure(target: string, job: Job): Promise<Measurement> {
  const walk = new Walk();
  walk.visit(target);
  while (!walk.advance()) await job.pause();
  return walk.result;
}

/** Enough to measure most sessions in one step, without a pause. */
const FOLDERS_PER_STEP = 16;

/** Node lists an invalid name with U+FFFD in it, and then cannot find the file under that name. */
function assertNamable(file: string): void {
  if (file.includes('\ufffd'))
    throw new KeeperError('odd-name', t`A name is not valid text, so its size is unknown: ${file}`);
}

/** Names alone are quicker to list than entries, and take less memory. */
function namesIn(folder: string): string[] {
  const listed = unlessMissing(() => fs.readdirSync(folder));
  if (!listed) assertNamable(folder);
  return listed ?? [];
}

export class Walk {
  readonly result: Measurement = { bytes: 0, files: 0, folders: 0, mtimeMs: 0, error: undefined };
  /** When the latest file was changed in any way. Unlike `mtimeMs`, no program can set it back. */
  ctimeMs = 0;
  private readonly folders: string[] = [];

  constructor(private readonly onFile?: (file: string) => void) {}

  /** Counts a file now, or a folder's contents in later steps. */
  visit(file: string): fs.Stats | undefined {
    const { result } = this;
    try {
      const stats = statOf(file);
      if (stats?.isDirectory()) this.enter(file);
      else if (stats) {
        result.bytes += stats.size;
        result.files += 1;
        result.mtimeMs = Math.max(result.mtimeMs, stats.mtimeMs);
        this.ctimeMs = Math.max(this.ctimeMs, stats.ctimeMs);
        this.onFile?.(file);
      } else assertNamable(file);
      return stats;
    } catch (error) {
      result.error ??= error;
      return undefined;
    }
  }

  enter(folder: string): void {
    this.result.folders += 1;
    this.folders.push(folder);
  }

  /** True once every folder has been read. */
  advance(): boolean {
    for (let read = 0, folder; read < FOLDERS_PER_STEP && (folder = this.folders.pop()) !== undefined; read++) {
      try {
        for (const name of namesIn(folder)) this.visit(childPath(folder, name));
      } catch (error) {
        this.result.error ??= error;
      }
    }
    return this.folders.length === 0;
  }
}

/** A measurement is reused for this many times what it cost: small folders stay fresh, huge ones cheap. */
const REUSE_FACTOR = 100;

export class MeasurementCache {
  private readonly known = new Map<string, { measurement: Measurement; validUntil: number }>();

  async measure(target: string, job: Job): Promise<Measurement> {
    const started = performance.now();
    const known = this.known.get(target);
    if (known && started < known.validUntil) return known.measurement;
    const measurement = await measure(target, job);
    const finished = performance.now();
    if (finished - started > 20) {
      this.known.set(target, { measurement, validUntil: finished + (finished - started) * REUSE_FACTOR });
    }
    return measurement;
  }

  clear(): void {
    this.known.clear();
  }
}

/** Measures in the disk's own blocks, and counts nothing twice. A folder leaves out what was counted in it before. */
export class DiskTally {
  /** All that has been counted. */
  bytes = 0;
  private readonly counted = new Map<string, number>();
  /** The files that have hard links which were not seen yet. */
  private readonly linked = new Map<string, { unseen: number; bytes: number; seenIn: string }>();
  private readonly ties = new Map<string, Set<string>>();

  constructor(private readonly job: Job) {}

  has(target: string): boolean {
    return this.counted.has(target);
  }

  skip(target: string): void {
    this.counted.set(target, 0);
  }

  /** What removing it gives back, so a file with hard links counts at the last of them. It is the same each time. */
  async sizeOf(target: string): Promise<number> {
    return this.counted.get(target) ?? this.add(target);
  }

  /** Like `sizeOf`, but 0 if it has been counted. What cannot be read is left out, and the store's scan names it. */
  async add(target: string): Promise<number> {
    if (this.counted.has(target)) return 0;
    let bytes = 0;
    for (let waiting = [target], file; (file = waiting.pop()) !== undefined;) {
      try {
        const stats = this.counted.has(file) ? undefined : statOf(file);
        if (stats) bytes += this.blocksOf(stats, target);
        if (!stats?.isDirectory()) continue;
        for (const name of namesIn(file)) waiting.push(childPath(file, name));
      } catch {
        continue;
      }
      await this.job.pause();
    }
    this.counted.set(target, bytes);
    this.bytes += bytes;
    return bytes;
  }

  /** What the files take that also have a name somewhere else, and so were not counted yet. */
  addLinked(): number {
    const bytes = totalBytes(this.linked.values());
    this.linked.clear();
    this.bytes += bytes;
    return bytes;
  }

  /** The targets counted earlier that hold other links to its files. Those files are freed only if they go too. */
  tiesOf(target: string): string[] {
    return [...(this.ties.get(target) ?? [])];
  }

  private blocksOf(stats: fs.Stats, target: string): number {
    const bytes = stats.blocks * 512;
    if (stats.isDirectory() || stats.nlink < 2) return bytes;
    const key = `${stats.dev}:${stats.ino}`;
    const earlier = this.linked.get(key);
    if (earlier) this.ties.set(target, (this.ties.get(target) ?? new Set<string>()).add(earlier.seenIn));
    const unseen = (earlier?.unseen ?? stats.nlink) - 1;
    if (unseen > 0) this.linked.set(key, { unseen, bytes, seenIn: target });
    else this.linked.delete(key);
    return unseen > 0 ? 0 : bytes;
  }
}
