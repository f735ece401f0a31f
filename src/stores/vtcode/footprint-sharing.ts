import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import * as path from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import type { Footprint } from './footprint';

export interface Errand {
  root: string;
  ids: readonly string[];
  port: MessagePort;
  /** Shared. Not 0 once the scan needs no more. */
  dismissed: Int32Array;
}

export type Measured = [id: string, footprint: Footprint];

/** A smaller scan ends before a thread has started. */
const WORTH_A_THREAD = 1000;
const TIME_TO_STOP_MS = 2000;

/**
 * Gives each id once, in no set order, with its footprint where a second thread has measured that already.
 * We never wait for the thread, so if it is slow, fails or cannot start, only time is lost.
 */
export function* withFootprints(root: string, ids: readonly string[]): Generator<[string, Footprint?]> {
  const helper = startHelper(root, ids);
  const waiting = new Set(ids);
  try {
    for (const id of waiting) {
      waiting.delete(id);
      yield [id];
      for (let received; helper && (received = receiveMessageOnPort(helper.results));) {
        for (const measured of JSON.parse(received.message as string) as Measured[])
          if (waiting.delete(measured[0])) yield measured;
      }
    }
  } finally {
    helper?.dismiss();
  }
}

function startHelper(root: string, ids: readonly string[]): { results: MessagePort; dismiss: () => void } | undefined {
  // The script lies beside the bundles, so it is missing when running from source.
  const script = path.join(__dirname, 'footprint-thread.js');
  if (ids.length < WORTH_A_THREAD || availableParallelism() < 2 || !existsSync(script)) return undefined;
  const { port1: results, port2: port } = new MessageChannel();
  const errand = { root, ids, port, dismissed: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) };
  const thread = startThread(script, errand);
  const dismiss = (): void => {
    Atomics.store(errand.dismissed, 0, 1);
    results.close();
    // Only as a last resort, since a native call might not survive it.
    setTimeout(() => void thread?.terminate(), TIME_TO_STOP_MS).unref();
  };
  return { results, dismiss };
}

function startThread(script: string, errand: Errand): Worker | undefined {
  try {
    const thread = new Worker(script, { workerData: errand, transferList: [errand.port], execArgv: [] });
    return thread.on('error', () => undefined);
  } catch {
    return undefined;
  }
}
