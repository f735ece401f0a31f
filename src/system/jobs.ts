import { setImmediate } from 'node:timers/promises';
import { cancellation } from '../core/errors';
import type { Job } from '../core/job';

const SLICE_MS = 20;
const PROGRESS_EVERY_MS = 100;

/** Our file work is synchronous, which is twice as fast; a job cuts it into slices. */
export function createJob(
  signal: AbortSignal = new AbortController().signal,
  onProgress?: (done: number, total: number) => void,
): Job {
  let sliceEnds = performance.now() + SLICE_MS;
  let nextProgress = 0;
  return {
    signal,
    async pause() {
      if (performance.now() >= sliceEnds) {
        await setImmediate();
        sliceEnds = performance.now() + SLICE_MS;
      }
      if (signal.aborted) throw cancellation();
    },
    progress(done, total) {
      if (!onProgress || performance.now() < nextProgress) return;
      nextProgress = performance.now() + PROGRESS_EVERY_MS;
      onProgress(done, total);
    },
  };
}
