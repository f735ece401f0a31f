import { once } from 'node:events';
import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { errorCode, errorSentence } from '../core/errors';
import { oneLine } from '../core/text';
import type { Handing } from '../keeper/maintenance/owner-commands';
import { perform, saveCatalogs, type Operation, type RequestOf, type ResultOf } from '../keeper/operations';
import type { Target } from '../keeper/records/context';
import { createJob } from '../system/jobs';
import type { Run } from './calling';
import { targetFor } from './find-store';
import { refuseFutureNow, storeFlagsOf, type StoreFlags } from './flags';
import { complain, linesOf, usageError, withOwnerCommands, type Outcome } from './output';

export interface StoreRun extends Run, ResultOf<'describeStore'> {
  target: Target;
  call: <K extends Operation>(operation: K, request: RequestOf<K>) => Promise<ResultOf<K>>;
}

export function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}

/** The action of a command that needs no store. It shows progress, takes Ctrl+C, and prints the outcome. */
export const anywhere = <A extends unknown[]>(
  handler: (run: Run, ...given: A) => Promise<Outcome | AsyncIterable<string>>,
) =>
  async function (this: CommandUnknownOpts, ...given: A): Promise<void> {
    const cancel = new AbortController();
    // The first Ctrl+C stops at a safe point and reports. A second one kills.
    process.once('SIGINT', () => cancel.abort());
    const flags = storeFlagsOf(this);
    const job = createJob(cancel.signal, (done, total) => showProgress(`${Math.floor(done)} of ${total}`));
    try {
      const outcome = await handler({ flags, job }, ...given).finally(() => showProgress(''));
      await print(outcome, flags);
    } finally {
      saveCatalogs({ isLastChance: true });
    }
  };

async function print(outcome: Outcome | AsyncIterable<string>, flags: StoreFlags): Promise<void> {
  if (Symbol.asyncIterator in outcome) {
    for await (const text of outcome) {
      showProgress('');
      if (!process.stdout.write(text)) await once(process.stdout, 'drain');
    }
    return;
  }
  const lines = flags.json ? [JSON.stringify(outcome.json)] : await linesOf(outcome);
  process.stdout.write(`${lines.join('\n')}\n`);
  if (outcome.complaint !== undefined && !flags.json && !process.stdout.isTTY) complain(oneLine(outcome.complaint));
  process.exitCode = outcome.troubled ? 1 : 0;
}

/** The action of a command that works on the store that the flags name. */
export const inStore = <A extends unknown[]>(handler: (run: StoreRun, ...given: A) => Promise<Outcome>) =>
  anywhere((run, ...given: A) => inNamedStore(run, (storeRun) => handler(storeRun, ...given)));

export type Handler = (run: StoreRun) => Promise<Outcome>;

export const inNamedStore = async (run: Run, handler: Handler): Promise<Outcome> =>
  runOn(await targetFor(run), run, handler);

export async function runOn(target: Target, { flags, job }: Run, handler: Handler): Promise<Outcome> {
  if (flags.apply) refuseFutureNow(flags);
  let handover: Handing | undefined;
  const call: StoreRun['call'] = async (operation, request) => {
    const result = await perform(operation, target, request, { job });
    handover = (Object(result) as { handover?: Handing }).handover ?? handover;
    return result;
  };
  const { owner, features } = await call('describeStore', undefined).catch((error: unknown) => {
    throw errorCode(error) === 'invalid-policy' ? usageError(errorSentence(error)) : error;
  });
  if ((flags.only ?? flags.before) !== undefined && features.parts.length === 0)
    throw usageError(`--only and --before do not apply to the stores of ${owner}.`);
  const outcome = await handler({ flags, job, target, owner, features, call });
  return handover ? withOwnerCommands(outcome, handover, flags.apply) : outcome;
}
