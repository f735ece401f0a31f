import { t } from '@vscode/l10n';
import { sentences } from '../text';
import type { FoundHome } from '../verdict';
import type { Lines } from './layout';
import { sessionCount } from './words';

/** What Set Up will do, once the user says yes. */
export interface SetupPlan {
  /** The agents' homes that will be read for the first time. */
  homes: FoundHome[];
  /** The stores that we know already. */
  known: string[];
  /** The folders that will be searched for projects. */
  folders: string[];
  dataFolder: string;
  /** A second place that is to be named. */
  mirror?: string;
  /** `null` if the timer is left as it is. */
  timer: { entry: string; schedulerProblem: string | null; caveat: string | null; minutes: number } | null;
}

const KNOWN_SHOWN = 3;

export const describeContainerRisk = (): string =>
  t`Rebuilding this container deletes the data folder. To keep its copies, set SESSION_KEEPER_HOME to a folder on a volume, or name a second place.`;

/** One paragraph for each thing that the yes allows. `isInContainer`: the data folder goes when that is rebuilt. */
export function describeSetup(plan: SetupPlan, isInContainer: boolean): Lines[] {
  const { homes, known, folders, dataFolder, mirror, timer } = plan;
  const more = known.length - KNOWN_SHOWN;
  const read = [
    ...homes.map(({ owner, root }) => `${root} (${owner})`),
    ...known.slice(0, KNOWN_SHOWN),
    ...(more > 0 ? [t`and ${more} more that are known already`] : []),
  ];
  const list = (heading: string, lines: string[]): Lines =>
    lines.length > 0 && [heading, lines.map((line) => `  ${line}`)];
  return [
    list(t`The history in these folders is read:`, read),
    list(t`Projects are looked for in:`, folders),
    list(t`A compressed copy of every session goes to:`, [dataFolder]),
    list(t`The copies also go, unencrypted, to:`, mirror === undefined ? [] : [mirror]),
    isInContainer && mirror === undefined && describeContainerRisk(),
    timer?.schedulerProblem === null
      ? list(t`The timer copies every ${timer.minutes} minutes, through this entry in your schedule:`, [timer.entry])
      : timer && sentences(t`The timer cannot be turned on.`, timer.schedulerProblem),
    timer?.caveat,
    t`Settings and credentials are never copied. This approves no removal.`,
  ];
}

export const describeSetupDone = (copied: number, timerProblem: string | null): string =>
  sentences(
    t`Keep Everything is on for this machine.`,
    copied > 0 && t`Copied ${sessionCount(copied)}.`,
    timerProblem !== null && t`The timer is off. ${timerProblem}`,
  );
