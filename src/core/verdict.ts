import { t } from '@vscode/l10n';
import { isLow } from './advice';
import { groupBy } from './items';
import { canBeQuoted, quoted, type Shell } from './shell';
import type { DiskSpace } from './sizes';
import { sentences } from './text';
import { earliest, HOUR } from './times';
import { describeMirror, type MirrorStatus } from './wording/mirror';
import type { TimerStatus } from './wording/timer';
import { describeAtRisk, describeKept, describeNotKept, labelOf, problemCount } from './wording/verdict';
import { describeDisk } from './wording/words';

// "Is my history safe?", as one pure function of what is known about the machine.

/** The worst first. */
export const PROBLEM_CODES = [
  'no-data-folder',
  'at-risk',
  'low-disk',
  'damaged-copy',
  'missing-records',
  'damaged-record',
  'copy-failed',
  'unavailable',
  'unreadable',
  'passed-over',
  'not-searched',
  'timer-broken',
  'overdue',
  'mirror-behind',
  'home-not-kept',
  'not-kept',
  'timer-off',
] as const;
export type ProblemCode = (typeof PROBLEM_CODES)[number];

export type Remedy =
  | 'setUp'
  | 'keep'
  | 'copyNow'
  | 'verify'
  | 'turnOnTimer'
  | 'runTimer'
  | 'startScheduler'
  | 'freeUpSpace'
  | 'startAfresh'
  | 'drop'
  | 'mirror'
  | 'reveal';

/** Something that went wrong, as opposed to something that was never turned on. */
export interface Fault {
  code: ProblemCode;
  message: string;
  remedy: Remedy;
  /** The store, folder or file that the remedy applies to. */
  place: string;
  count?: number;
  owner?: string;
  /** Differs once other things are affected, so that accepting one loss does not hide the next. */
  mark?: string;
}

/** How safe one store's sessions are. Only sessions with work in them count. */
export interface StoreState {
  root: string;
  name: string;
  owner: string;
  keeps: boolean;
  /** The user turned Keep Everything off for this store alone. */
  isOptedOut: boolean;
  /** The user lets the agent delete without a warning. */
  ownerMayDelete: boolean;
  /** Those with a good copy of all their work. */
  kept: number;
  /** Those in a kept store that have changed just now, and get their copy in the next pass. */
  waiting: number;
  /** Those that could not be copied, for a cause that is among the `faults`. */
  failed: number;
  /** All others. */
  uncopied: number;
  /** Those without a good copy that the agent is about to delete. */
  atRisk: number;
  /** When the agent deletes the first of the uncopied, if that is known. 0 if it can at any time. */
  deletesAt: number | null;
  /** Every copy has been read in full since then. */
  checkedAt: number | null;
  faults: Fault[];
}

/** An agent's home that holds history, and that we do not read. */
export interface FoundHome {
  root: string;
  owner: string;
  /** What the agent does with old conversations. */
  habit: string;
}

export interface MachineState {
  stores: StoreState[];
  homes: FoundHome[];
  /** How many more such homes the user has told us to leave alone. */
  leftAlone: number;
  faults: Fault[];
  disks: (DiskSpace & { id: string; folder: string })[];
  /** The user's answer for the machine, if there is one. */
  keepEverything: boolean | undefined;
  /** The keys of the problems that the user has accepted. */
  accepted: string[];
  mirror?: MirrorStatus;
}

export const NO_HISTORY: MachineState = {
  stores: [],
  homes: [],
  leftAlone: 0,
  faults: [],
  disks: [],
  keepEverything: undefined,
  accepted: [],
};

export interface Problem {
  code: ProblemCode;
  message: string;
  remedy: Remedy;
  /** What to run, or to do, at a terminal. */
  fix: string;
  /** One problem can stand for the same thing in several stores. */
  places: string[];
  keys: string[];
  count: number;
  owner?: string;
}

export interface Verdict {
  safe: boolean;
  /** A few words on the worst problem, or on what is kept. */
  headline: string;
  /** The same for the other kinds of problem, or what else there is to know. */
  details: string[];
  /** The whole answer in one line. */
  summary: string;
  problems: Problem[];
  accepted: Problem[];
  sessions: number;
  kept: number;
  checkedAt: number | null;
}

/** Something may be lost soon, or has gone wrong. The other problems are only protection that is off or away. */
export const isUrgent = ({ code }: Problem): boolean =>
  !['home-not-kept', 'not-kept', 'timer-off', 'mirror-behind'].includes(code);

const PROBLEMS_IN_TOOLTIP = 8;

export const describeVerdict = ({ summary, problems }: Verdict): string[] => [
  `${summary}.`,
  ...problems.slice(0, PROBLEMS_IN_TOOLTIP).map(({ message }) => message),
];

export const keyOf = ({ code, place, mark }: Pick<Fault, 'code' | 'place' | 'mark'>): string =>
  [code, place, mark ?? []].flat().join(' ');

const sum = (stores: readonly StoreState[], field: 'kept' | 'waiting' | 'failed' | 'uncopied' | 'atRisk'): number =>
  stores.reduce((total, store) => total + store[field], 0);

/** A store with nothing counted. With a `failure`, that is why. */
export function bareState({ root, name }: { root: string; name: string }, owner: string, failure?: string): StoreState {
  const faults: Fault[] =
    failure === undefined
      ? []
      : [{ code: 'unreadable', message: `${name}: ${failure}`, remedy: 'reveal', place: root }];
  const counts = { kept: 0, waiting: 0, failed: 0, uncopied: 0, atRisk: 0, deletesAt: null, checkedAt: null };
  return { root, name, owner, keeps: false, isOptedOut: false, ownerMayDelete: false, ...counts, faults };
}

function fixOf(remedy: Remedy, place: string, shell: Shell): string {
  const quote = (): string => (canBeQuoted(place, shell) ? quoted(place, shell) : 'FOLDER');
  const fixes: Record<Remedy, () => string> = {
    setUp: () => 'session-keeper setup',
    keep: () => `session-keeper keep-everything on --dir ${quote()}`,
    copyNow: () => 'session-keeper sweep --all --apply --if-due',
    runTimer: () => 'session-keeper sweep --all --apply --if-due',
    startScheduler: () =>
      t`Start cron or Task Scheduler. To see whether a run fails, run the command that "session-keeper timer" prints.`,
    verify: () => 'session-keeper verify --all',
    turnOnTimer: () => 'session-keeper timer on',
    freeUpSpace: () => 'session-keeper free',
    startAfresh: () => t`Put back what is missing, or run: session-keeper relink --afresh --dir ${quote()}`,
    drop: () => t`Bring it back, or run: session-keeper stores --drop ${quote()}`,
    mirror: () => t`Connect ${place} or mend the cause, and run: session-keeper mirror`,
    reveal: () => t`Mend ${place}, and check again.`,
  };
  return fixes[remedy]();
}

type Finding = Omit<Problem, 'fix'> & { isAccepted: boolean };

/** One problem for all of an agent's stores that have the same remedy, so that 200 projects are not 200 lines. */
function missingCopies(state: MachineState, code: 'at-risk' | 'overdue' | 'not-kept', now: number): Finding[] {
  const field = code === 'at-risk' ? 'atRisk' : 'uncopied';
  const keyFor = ({ root }: StoreState): string => keyOf({ code, place: root });
  const isAccepted = (store: StoreState): boolean =>
    code === 'at-risk' ? store.ownerMayDelete : state.accepted.includes(keyFor(store));
  const remedyOf = ({ keeps, isOptedOut }: StoreState): Remedy =>
    keeps ? 'copyNow' : isOptedOut && state.keepEverything ? 'keep' : 'setUp';
  const groups = groupBy(
    state.stores.filter((store) => store[field] > 0 && (code === 'at-risk' || store.keeps === (code === 'overdue'))),
    (store) => [store.owner, remedyOf(store), isAccepted(store), remedyOf(store) === 'keep' && store.root].join(),
  );
  return [...groups.values()].map((stores) => {
    const [first] = stores as [StoreState];
    const [count, deletesAt] = [sum(stores, field), earliest(stores.map(({ deletesAt }) => deletesAt))];
    return {
      code,
      message: (code === 'at-risk' ? describeAtRisk : describeNotKept)({ stores, count, deletesAt, now }),
      remedy: remedyOf(first),
      places: stores.map(({ root }) => root),
      keys: stores.map(keyFor),
      count,
      isAccepted: isAccepted(first),
    };
  });
}

function timerFaults({ stores }: MachineState, timer: TimerStatus | undefined): Fault[] {
  const remedy = !timer?.installed ? 'turnOnTimer' : timer.troubleKind === 'failed' ? 'runTimer' : 'startScheduler';
  if (timer?.trouble && !(timer.troubleKind === 'failed' && timer.isFailureExplained))
    return [{ code: 'timer-broken', message: timer.trouble, remedy, place: '', mark: timer.troubleKind ?? '' }];
  if (timer?.installed || timer?.isRunByOthers || !stores.some(({ keeps }) => keeps)) return [];
  const message = sentences(
    t`The timer is off, so nothing is copied while the editor is closed.`,
    timer?.schedulerProblem,
  );
  return [{ code: 'timer-off', message, remedy, place: '' }];
}

/** While the second place is there and works, a copy may wait an hour for the pass that sends it. */
function mirrorFaults({ mirror }: MachineState, now: number): Fault[] {
  if (!mirror?.folder) return [];
  const { folder: place, available, pending, pendingSince, pendingDeletions, failure } = mirror;
  const isBehind = available ? now - (pendingSince ?? now) > HOUR : pending > 0 || pendingDeletions;
  if (failure === null && !isBehind) return [];
  const mark = failure !== null ? 'failed' : pendingDeletions ? 'deletions' : undefined;
  return [{ code: 'mirror-behind', message: describeMirror(mirror), remedy: 'mirror', place, mark }];
}

export function judge(
  state: MachineState,
  { timer, now, shell }: { timer: TimerStatus | undefined; now: number; shell: Shell },
): Verdict {
  const { stores, homes, disks, accepted } = state;
  const findingOf = (fault: Fault, isExcused = false): Finding => {
    const { place, count = 1 } = fault;
    const key = keyOf(fault);
    return {
      ...fault,
      count,
      places: [place],
      keys: [key],
      isAccepted: isExcused || accepted.includes(key),
    };
  };
  // What we cannot read in a store is no news to someone who has chosen not to keep it.
  const isExcused = ({ root, keeps }: StoreState, { code }: Fault): boolean =>
    !keeps &&
    ['unreadable', 'passed-over'].includes(code) &&
    accepted.includes(keyOf({ code: 'not-kept', place: root }));
  const machineFaults: Fault[] = [
    ...state.faults,
    ...timerFaults(state, timer),
    ...mirrorFaults(state, now),
    ...homes.map(({ root, owner, habit }): Fault => {
      const message = sentences(habit, t`Its history in ${root} is not kept.`);
      return { code: 'home-not-kept', owner, message, remedy: 'setUp', place: root };
    }),
    ...disks.filter(isLow).map((disk): Fault => {
      const message = t`The disk that holds ${disk.folder} is low: ${describeDisk(disk)}.`;
      return { code: 'low-disk', message, remedy: 'freeUpSpace', place: disk.folder };
    }),
  ];
  const storeFaults = stores.flatMap((store) => store.faults.map((fault) => findingOf(fault, isExcused(store, fault))));
  const findings = [
    ...machineFaults.map((fault) => findingOf(fault)),
    // Several stores can pass over the same file, as VT Code's do with its resume files.
    ...Array.from(
      groupBy(storeFaults, ({ keys }) => keys.join()).values(),
      (same) => same.find(({ isAccepted }) => !isAccepted) ?? (same[0] as Finding),
    ),
    ...(['at-risk', 'overdue', 'not-kept'] as const).flatMap((code) => missingCopies(state, code, now)),
  ].sort((a, b) => PROBLEM_CODES.indexOf(a.code) - PROBLEM_CODES.indexOf(b.code) || b.count - a.count);
  const listed = (wanted: boolean): Problem[] =>
    findings.flatMap(({ isAccepted, ...problem }) =>
      isAccepted === wanted ? { ...problem, fix: fixOf(problem.remedy, problem.places[0] ?? '', shell) } : [],
    );

  const [problems, quiet] = [listed(false), listed(true)];
  const [kept, waiting] = [sum(stores, 'kept'), sum(stores, 'waiting')];
  const counts = {
    sessions: kept + waiting + sum(stores, 'failed') + sum(stores, 'uncopied'),
    kept,
    checkedAt: earliest(stores.map(({ checkedAt }) => checkedAt)),
  };
  const labels = Array.from(groupBy(problems, ({ code }) => code).values(), (alike) =>
    labelOf({ ...(alike[0] as Problem), count: alike.reduce((total, { count }) => total + count, 0) }),
  );
  const safe = problems.length === 0;
  const [headline = '', ...details] = safe
    ? describeKept({ ...counts, waiting, accepted: quiet.length, leftAlone: state.leftAlone, now })
    : labels;
  const line = [headline, ...details].join('; ');
  const summary = safe ? line : `${problemCount(problems.length)}: ${line}`;
  return { safe, headline, details, summary, problems, accepted: quiet, ...counts };
}
