import assert from 'node:assert/strict';
import fc from 'fast-check';
import { buildShim, LONG, Runner, SEED, type FaultKind } from './support/runner';
import { SCENARIOS } from './support/scenarios';
import { Trials } from './support/trial';

const KINDS = (process.env.FAULTS_KINDS?.split(',') ?? ['SIGKILL', 'ENOSPC', 'EACCES', 'EIO']) as FaultKind[];
const SHORT_RUN = { SIGKILL: 2, ENOSPC: 1, EACCES: 1, EIO: 1 };

/** A kill before the first write would not be in mid-operation. */
function momentsFor(kind: FaultKind, writes: number, salt: number): number[] {
  const all = Array.from({ length: writes }, (_, n) => n + 1).slice(kind === 'SIGKILL' ? 1 : 0);
  if (LONG) return all;
  const size = { minLength: all.length, maxLength: all.length };
  return fc.sample(fc.noBias(fc.shuffledSubarray(all, size)), { seed: SEED * 1000 + salt, numRuns: 1 })[0];
}

describe(`a kill or a failed write (seed ${SEED})`, function () {
  if (LONG) this.timeout(3_600_000);
  let runner: Runner;
  let salt = 0;
  const landed: Record<string, Record<string, number>> = {};
  before(function () {
    runner = new Runner(buildShim(this));
  });
  after(() => {
    runner?.stop();
    if (LONG) console.table(landed);
  });

  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    const salts = KINDS.map(() => salt++);
    it(`loses nothing in ${name}, and the next run finishes it`, async () => {
      const trials = new Trials(runner);
      await trials.prepare(scenario);
      const counts: Record<string, number> = (landed[name] = { writes: trials.writes });
      const failures: string[] = [];
      for (const [n, kind] of KINDS.entries()) {
        counts[kind] = 0;
        for (const at of momentsFor(kind, trials.writes, salts[n])) {
          // The last writes of a run, which save caches, may not happen at all.
          if (!LONG && (counts[kind] === SHORT_RUN[kind] || failures.length > 0)) break;
          try {
            if (await trials.attempt(kind, at)) counts[kind]++;
          } catch (error) {
            failures.push(error.message);
          }
        }
      }
      if (failures.length > 0) assert.fail(failures.join('\n'));
      assert.ok(
        KINDS.every((kind) => counts[kind] > 0),
        'A kind of fault never landed',
      );
    });
  }
});
