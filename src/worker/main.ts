import { config } from '@vscode/l10n';
import { errorCode, errorSentence } from '../core/errors';
import { perform, saveCatalogs } from '../keeper/operations';
import { createJob } from '../system/jobs';
import type { FromWorker, ToWorker } from './protocol';

// The argument is the editor's translation file, if there is one.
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
    const result = await perform(operation, target, request as never, { job });
    send({ type: 'result', id, result });
  } catch (error) {
    const stack = error instanceof Error ? error.stack : undefined;
    send({ type: 'error', id, code: errorCode(error), message: errorSentence(error), stack });
  } finally {
    running.delete(id);
    saveCatalogs({ isLastChance: false });
  }
}

process.on('message', (message: ToWorker) => {
  if (message.type === 'call') void serve(message);
  else running.get(message.id)?.abort();
});

// When the editor disconnects, cancel all work. It stops at a safe point, and the process then exits.
process.on('disconnect', () => {
  for (const cancel of running.values()) cancel.abort();
});
process.once('beforeExit', () => saveCatalogs({ isLastChance: true }));
