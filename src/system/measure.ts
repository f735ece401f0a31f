import type { Job } from '../core/job';
import { childPath, entriesOf, statOf } from './files';

export interface Measurement {
  /** The sizes of the files that could be seen. Links count as themselves. */
  bytes: number;
  files: number;
  /** When the latest of them was modified. */
  mtimeMs: number;
  /** Why something could not be seen; `bytes` is then a lower bound. */
  error?: unknown;
}

export async function measure(target: string, job: Job, onFile?: (file: string) => void): Promise<Measurement> {
  const result: Measurement = { bytes: 0, files: 0, mtimeMs: 0 };
  const folders: string[] = [];
  const visit = (file: string): void => {
    const stats = statOf(file);
    if (stats?.isDirectory()) folders.push(file);
    else if (stats) {
      result.bytes += stats.size;
      result.files += 1;
      result.mtimeMs = Math.max(result.mtimeMs, stats.mtimeMs);
      onFile?.(file);
    }
  };
  const attempt = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      result.error ??= error;
    }
  };

  attempt(() => visit(target));
  for (const folder of folders) {
    await job.pause();
    attempt(() => {
      for (const entry of entriesOf(folder)) {
        if (entry.isDirectory()) folders.push(childPath(folder, entry.name));
        else visit(childPath(folder, entry.name));
      }
    });
  }
  return result;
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
