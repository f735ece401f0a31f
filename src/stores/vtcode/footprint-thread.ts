import { workerData } from 'node:worker_threads';
import { createJob } from '../../system/jobs';
import { footprintOf } from './footprint';
import type { Errand, Measured } from './footprint-sharing';
import { sessionPath } from './layout';

const PER_MESSAGE = 32;

/** From the last session backwards, until the scan meets us and ends this thread. */
async function measureAhead({ root, ids, port }: Errand): Promise<void> {
  const job = createJob();
  let measured: Measured[] = [];
  for (const id of ids.toReversed()) {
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
