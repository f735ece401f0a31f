import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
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
