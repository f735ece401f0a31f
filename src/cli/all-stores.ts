import { errorCode, errorSentence, KeeperError } from '../core/errors';
import { oneLine, sentences } from '../core/text';
import type { Lines } from '../core/wording/layout';
import { describeUnavailable } from '../core/wording/summaries';
import type { ResultOf } from '../keeper/operations';
import { callHome, type Run } from './calling';
import { asNamed, isOfKind, storesAtStart } from './find-store';
import { bodyOf, linesOf, type Outcome } from './output';
import { inNamedStore, runOn, type Handler } from './running';
import { quietly } from '../core/job';

/** Runs a command in the store that the flags name, or with `--all` in every known store. */
export const inOneOrAll = (run: Run, handler: Handler): Promise<Outcome> =>
  run.flags.all ? inAllStores(run, handler) : inNamedStore(run, handler);

/**
 * Tries every store, and fails if any did. With `upkeep`, a store that cannot be served is no failure if nothing is
 * being kept there, so that a drive with no kept store does not fail the timer. A deleted project never fails.
 */
export async function inAllStores(run: Run, handler: Handler, { upkeep = false } = {}) {
  const { flags, job } = run;
  const all = await callHome(run, 'storesToServe', { found: await storesAtStart(flags) });
  const stores = all.filter(({ target }) => isOfKind(flags, target.store));
  const results: { json: object; lines: Lines }[] = [];
  const failures: { root: string; message: string }[] = [];
  for (const [position, served] of stores.entries()) {
    if (job.signal.aborted) break;
    job.progress(position, stores.length);
    const { available, target } = served;
    const { name, root: place, formerRoot: root = place } = target.store;
    const worded = async (outcome: Outcome) => ({ outcome, own: !flags.json && (await linesOf(outcome)) });
    const { outcome, own } = await serve({ flags, job: quietly(job) }, served, handler, upkeep)
      .then(worded)
      .catch((error: unknown) => worded(failure(error)));
    const lines = own && [`== ${name}: ${root}`, own, ''];
    results.push({ json: { ...outcome.json, root, available }, lines });
    const why = outcome.complaint ?? outcome.summary ?? '';
    if (outcome.troubled) failures.push({ root: place, message: available ? `${name}: ${why}` : why });
  }
  const count = results.length === 1 ? '1 store' : `${results.length} stores`;
  const more = failures.length > 1 && `Other stores that failed: ${failures.length - 1}.`;
  return {
    json: { stores: results.map(({ json }) => json), cancelled: job.signal.aborted },
    lines: results.map(({ lines }) => lines),
    summary: failures.length > 0 ? `${count}, of which ${failures.length} failed.` : `${count}.`,
    troubled: failures.length > 0 || job.signal.aborted,
    failedRoots: failures.map(({ root }) => root),
    complaint: failures[0] && sentences(failures[0].message, more),
  };
}

/** An error that must not end the command. */
export function failure(error: unknown): Outcome {
  const message = oneLine(errorSentence(error));
  return { json: { error: { code: errorCode(error), message } }, summary: message, complaint: message, troubled: true };
}

async function serve(
  run: Run,
  served: ResultOf<'storesToServe'>[number],
  handler: Handler,
  upkeep: boolean,
): Promise<Outcome> {
  const { target, available, isMissed, hasArchive, isIdle } = served;
  const { root, formerRoot = root } = target.store;
  const state = isMissed ? describeUnavailable(target.store) : `${formerRoot} is gone.`;
  const absence = !available && `${state} "session-keeper stores --drop" with that path takes it off the list.`;
  if ((upkeep && isIdle) || (!available && !isMissed && !hasArchive))
    return { json: {}, lines: [absence, 'Nothing is kept or pruned here.'] };
  if (isMissed && absence && (upkeep || !hasArchive)) throw new KeeperError('no-store', absence);
  const outcome = await runOn(asNamed(target, run.flags), run, handler);
  return { ...outcome, lines: async () => [absence, await bodyOf(outcome)] };
}
