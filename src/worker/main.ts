import { config } from '@vscode/l10n';
import { errorCode, errorSentence } from '../core/errors';
import { openContext, openHome, type HomeContext } from '../keeper/context';
import { operations } from '../keeper/operations';
import { createJob } from '../system/jobs';
import type { FromWorker, ToWorker } from './protocol';

// The editor's translation, where it has one.
if (process.argv[2]) config({ fsPath: process.argv[2] });

const running = new Map<number, AbortController>();

function send(message: FromWorker): void {
  if (process.connected) process.send?.(message, () => undefined);
}

async function serve({ id, operation, target, request }: Extract<ToWorker, { type: 'call' }>): Promise<void> {
  const cancel = new AbortController();
  running.set(id, cancel);
  try {
    const job = createJob(cancel.signal, (done, total) => send({ type: 'progress', id, done, total }));
    const run = operations[operation] as (context: HomeContext, request: unknown) => unknown;
    const context = 'store' in target ? openContext(target, job) : openHome(target, job);
    send({ type: 'result', id, result: await run(context, request) });
  } catch (error) {
    const stack = error instanceof Error ? error.stack : undefined;
    send({ type: 'error', id, code: errorCode(error), message: errorSentence(error), stack });
  } finally {
    running.delete(id);
  }
}

process.on('message', (message: ToWorker) => {
  if (message.type === 'call') void serve(message);
  else running.get(message.id)?.abort();
});

// The editor has gone or is done with us. Work stops at its next safe point, and then nothing keeps us alive.
process.on('disconnect', () => {
  for (const cancel of running.values()) cancel.abort();
});
