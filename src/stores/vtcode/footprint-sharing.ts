import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import * as path from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import type { Footprint } from './footprint';

export interface Errand {
  root: string;
  ids: readonly string[];
  port: MessagePort;
}

export type Measured = [id: string, footprint: Footprint];

/** Fewer are done before a thread has started. */
const WORTH_A_THREAD = 600;

/**
 * Gives each id once, in no set order, with its footprint where a second thread has measured that already.
 * We never wait for the thread, so if it is slow, fails or cannot start, only time is lost.
 */
export function* withFootprints(root: string, ids: readonly string[]): Generator<[string, Footprint?]> {
  const { port1: results, port2: port } = new MessageChannel();
  const thread = startThread({ root, ids, port });
  const waiting = new Set(ids);
  try {
    for (const id of waiting) {
      waiting.delete(id);
      yield [id];
      for (let received; thread && (received = receiveMessageOnPort(results));) {
        for (const measured of JSON.parse(received.message as string) as Measured[])
          if (waiting.delete(measured[0])) yield measured;
      }
    }
  } finally {
    results.close();
    void thread?.terminate();
  }
}

function startThread(errand: Errand): Worker | undefined {
  // Beside the bundles. Run from source, there is none.
  const script = path.join(__dirname, 'footprint-thread.js');
  if (errand.ids.length < WORTH_A_THREAD || availableParallelism() < 2 || !existsSync(script)) return undefined;
  try {
    const thread = new Worker(script, { workerData: errand, transferList: [errand.port], execArgv: [] });
    return thread.on('error', () => undefined);
  } catch {
    return undefined;
  }
}
