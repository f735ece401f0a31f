import { workerData } from 'node:worker_threads';
import { cancellation } from '../../core/errors';
import { uncancellable, type Job } from '../../core/job';
import { footprintOf } from './footprint';
import type { Errand, Measured } from './footprint-sharing';
import { sessionPath } from './layout';

const PER_MESSAGE = 32;

/** From the last session backwards, until the scan meets us. */
async function measureAhead({ root, ids, port, dismissed }: Errand): Promise<void> {
  const isDismissed = (): boolean => Atomics.load(dismissed, 0) !== 0;
  const job: Job = {
    ...uncancellable,
    pause: () => (isDismissed() ? Promise.reject(cancellation()) : Promise.resolve()),
  };
  let measured: Measured[] = [];
  for (const id of ids.toReversed()) {
    if (isDismissed()) return;
    const footprint = await footprintOf(sessionPath(root, id), job).catch(() => undefined);
    // An error does not cross threads whole. The scan will meet it by itself.
    if (footprint && !footprint.error) measured.push([id, footprint]);
    if (measured.length < PER_MESSAGE) continue;
    // As text, which is several times faster to pass than objects.
    port.postMessage(JSON.stringify(measured));
    measured = [];
  }
}

void measureAhead(workerData as Errand);
