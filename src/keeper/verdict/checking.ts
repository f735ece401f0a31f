import { judge, type MachineState, type Problem, type Verdict } from '../../core/verdict';
import { knownTargets } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { setOwnerMayDelete } from '../keeping/pins';
import type { MachineScope } from '../machine/listing';
import { shellOf, type HomeContext } from '../records/context';
import { changeMachine } from '../records/locking';
import { machineFile } from '../records/machine-record';
import { noteTimerRun, timerStatus } from '../timer/status';
import { machineState } from './machine-state';

const verdictOn = async (home: HomeContext, state: MachineState): Promise<Verdict> =>
  judge(state, { timer: await timerStatus(home), now: home.now, shell: shellOf(home.caller) });

export const check = async (home: HomeContext, scope: MachineScope): Promise<Verdict> =>
  verdictOn(home, await machineState(home, scope));

/** Notes a scheduled run, and gives the verdict after it. `failedRoots` has an empty one for a failure that is no store's. */
export async function checkAfterRun(
  home: HomeContext,
  { failedRoots, ...run }: { failure: string | null; failedRoots: string[]; isByHand: boolean },
): Promise<Verdict> {
  const state = await machineState(home, {});
  const explained = new Set(state.stores.flatMap(({ root, faults }) => (faults.length > 0 ? root : [])));
  if (state.faults.length > 0) explained.add('');
  const stopsAll = state.faults.some(({ place }) => place === machineFile(home.dataFolder).path);
  await noteTimerRun(home, { ...run, isExplained: stopsAll || failedRoots.every((root) => explained.has(root)) });
  return verdictOn(home, state);
}

/** Makes these problems quiet, or with `accepts` off lets them show again. */
export async function acceptProblems(
  home: HomeContext,
  { problems, accepts }: { problems: Pick<Problem, 'code' | 'keys' | 'places'>[]; accepts: boolean },
): Promise<void> {
  // This answer lies with the store, since it also takes the marks off the store's rows.
  const risky = new Set(problems.flatMap(({ code, places }) => (code === 'at-risk' ? places : [])));
  for (const target of risky.size > 0 ? knownTargets(home) : [])
    if (risky.has(target.store.root)) await setOwnerMayDelete(openContext(target, home.job), { accepted: accepts });
  const keys = new Set(problems.flatMap(({ code, keys }) => (code === 'at-risk' ? [] : keys)));
  if (keys.size > 0)
    await changeMachine(home, ({ accepted = [] }) => ({
      accepted: [...accepted.filter((key) => !keys.has(key)), ...(accepts ? keys : [])],
    }));
}
