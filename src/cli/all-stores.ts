import { errorCode, errorSentence } from '../core/errors';
import { oneLine } from '../core/text';
import { describeUnavailable } from '../core/wording/summaries';
import { asNamed, storesAtStart } from './find-store';
import { linesOf, type Outcome } from './output';
import { callHome, inNamedStore, runOn, type Handler, type Run } from './running';

/** Runs a command in the store that the flags name, or with `--all` in every known store. */
export const inOneOrAll = (run: Run, handler: Handler): Promise<Outcome> =>
  run.flags.all ? inAllStores(run, handler) : inNamedStore(run, handler);

/**
 * Tries every store, and fails if any did. With `upkeep`, a store that cannot be served is no failure if nothing is
 * being kept there, so that a drive with no kept store does not fail the timer. A deleted project never fails.
 */
export async function inAllStores(
  run: Run,
  handler: Handler,
  { upkeep = false } = {},
): Promise<Outcome & { failedRoots: string[] }> {
  const { flags, job } = run;
  const all = await callHome(run, 'storesToServe', { found: await storesAtStart(flags) });
  const stores = all.filter(({ target }) => (flags.kind ?? target.store.kind) === target.store.kind);
  const results: { json: object; lines: string[]; failure?: string; root?: string }[] = [];
  for (const [position, { target: known, available, isMissed, hasArchive, isIdle }] of stores.entries()) {
    if (job.signal.aborted) break;
    job.progress(position, stores.length);
    const { name, root: place, formerRoot: root = place } = known.store;
    const heading = oneLine(`== ${name}: ${root}`);
    const absence = available
      ? []
      : [
          oneLine(
            `${isMissed ? describeUnavailable(known.store) : `${root} is gone.`} "session-keeper stores --drop" with that path takes it off the list.`,
          ),
        ];
    const fail = (code: string, message: string) =>
      results.push({
        json: { root, available, error: { code, message } },
        lines: [heading, message],
        root: place,
        failure: available ? `${name}: ${message}` : message,
      });
    if ((upkeep && isIdle) || (!available && !isMissed && !hasArchive)) {
      results.push({ json: { root, available }, lines: [heading, ...absence, 'Nothing is kept or pruned here.'] });
    } else if (isMissed && absence[0] !== undefined && (upkeep || !hasArchive)) {
      fail('no-store', absence[0]);
    } else {
      const target = asNamed(known, flags);
      try {
        const outcome = await runOn(target, { flags, job: { ...job, progress: () => undefined } }, handler);
        results.push({
          json: { ...outcome.json, root, available },
          lines: flags.json ? [] : [heading, ...absence, ...(await linesOf(outcome))],
          root: place,
          failure: outcome.troubled ? `${name}: ${outcome.complaint ?? outcome.summary ?? ''}` : undefined,
        });
      } catch (error) {
        fail(errorCode(error), oneLine(errorSentence(error)));
      }
    }
  }
  const failures = results.flatMap(({ failure }) => failure ?? []);
  const count = results.length === 1 ? '1 store' : `${results.length} stores`;
  const more = failures.length > 1 ? ` Other stores that failed: ${failures.length - 1}.` : '';
  return {
    json: { stores: results.map(({ json }) => json), cancelled: job.signal.aborted },
    lines: () => results.flatMap(({ lines }) => [...lines, '']),
    summary: failures.length > 0 ? `${count}, of which ${failures.length} failed.` : `${count}.`,
    troubled: failures.length > 0 || job.signal.aborted,
    failedRoots: results.flatMap(({ failure, root = '' }) => (failure === undefined ? [] : root)),
    complaint: failures[0] && oneLine(failures[0] + more),
  };
}
