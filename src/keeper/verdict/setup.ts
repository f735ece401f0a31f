import { homedir } from 'node:os';
import * as path from 'node:path';
import { errorSentence, throwIfCancelled } from '../../core/errors';
import { keyOf } from '../../core/verdict';
import type { SetupPlan } from '../../core/wording/setup';
import { findHistory } from '../../stores/agents';
import { realPathOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { TIMER_MINUTES } from '../../system/scheduler/scheduler';
import { noteArrival } from '../identity/locate';
import { openContext } from '../identity/opening';
import { existingFolders, findProjects } from '../machine/finding';
import { listStores, type MachineScope } from '../machine/listing';
import { setMirror } from '../mirror/place';
import type { HomeContext } from '../records/context';
import { readMachine } from '../records/machine-record';
import { timerStatus } from '../timer/status';
import { previewTimer, setTimer } from '../timer/switching';
import { answerForMachine, copyAllStores } from '../upkeep/machine';
import { unreadHomes } from './machine-state';

/** Projects tend to lie side by side. The folder above the home folder, or a disk's top, is not the user's to search. */
function neighbourhoodOf(project: string): string {
  const parent = path.dirname(project);
  return parent === path.dirname(parent) || isWithin(realPathOf(homedir()), project) ? project : parent;
}

interface SetupWishes extends MachineScope {
  /** The folders to search. Without them, those around `projects` are suggested. */
  scan?: string[];
  projects: string[];
  withTimer: boolean;
  mirror?: string;
}

/** It reads nothing in an agent's home. */
export async function previewSetup(home: HomeContext, wishes: SetupWishes): Promise<SetupPlan> {
  const { scan, projects, withTimer } = wishes;
  const known = (await listStores(home, wishes)).flatMap(({ target, available }) => (available ? target : []));
  const { folders: remembered, accepted = [] } = readMachine(home.dataFolder);
  const suggested = projects
    .map(realPathOf)
    .filter((project) => !remembered.some((folder) => isWithin(project, folder)))
    .map(neighbourhoodOf);
  const { installed, troubleKind } = await timerStatus(home);
  const needsTimer = withTimer && !(installed && troubleKind === null);
  return {
    homes: (await unreadHomes(home, known)).homes.filter(
      ({ root }) => !accepted.includes(keyOf({ code: 'home-not-kept', place: root })),
    ),
    known: known.map(({ store }) => store.root),
    folders: [...new Set(existingFolders(scan ?? suggested))],
    dataFolder: home.dataFolder,
    mirror: wishes.mirror && existingFolders([wishes.mirror])[0],
    timer: needsTimer ? { ...(await previewTimer(home)), minutes: TIMER_MINUTES } : null,
  };
}

/** Does what the plan said, and no more. The copying comes last, so that after a Cancel the timer finishes it. */
export async function setUp(
  home: HomeContext,
  { plan }: { plan: SetupPlan },
): Promise<{ copied: number; timerProblem: string | null }> {
  if (plan.mirror !== undefined) await setMirror(home, { folder: plan.mirror });
  await answerForMachine(home, { on: true });
  for (const ref of await findHistory()) {
    if (!plan.homes.some(({ root }) => root === ref.root)) continue;
    const { records } = openContext({ ...home.caller, store: ref, limits: {}, trusted: true }, home.job);
    noteArrival(records, ref);
  }
  let timerProblem = plan.timer?.schedulerProblem ?? null;
  if (plan.timer)
    await setTimer(home, { on: true }).catch((error: unknown) => {
      throwIfCancelled(error);
      timerProblem = errorSentence(error);
    });
  await findProjects(home, { folders: plan.folders });
  return { copied: await copyAllStores(home, {}), timerProblem };
}
