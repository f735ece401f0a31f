import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import type { Policy, PolicyInput } from '../../core/policy';
import type { Schedule } from '../../core/schedule';
import { USUAL_SHELL, type Shell } from '../../core/shell';
import type { Choices, Moment } from '../../stores/abilities';
import { atLeast, readLimit, toggle } from '../../stores/limits';
import type { Store, StoreRef } from '../../stores/store';
import { learner } from './learning';
import type { StoreRecords } from './store-records';

export interface Caller {
  frontEnd: 'editor' | 'cli';
  dataFolder?: string;
  /** A folder that stands in for the data folder, whatever the settings and the environment say. */
  sandbox?: string;
  /** Used in place of the current time. */
  now?: number;
  /** The shell that the user would type an agent's command in. */
  shell?: Shell;
}

/** A caller and the store that it addresses. The settings hold only values that the user has set. */
export interface Target extends Caller {
  store: StoreRef;
  limits: PolicyInput;
  schedule?: PolicyInput;
  choices?: Choices;
  /** The workspace's folders. In a store that spans projects, the sidebar lists their sessions and sets the rest apart. */
  folders?: string[];
  /** Limits that the user is trying out. They override all others, and are never saved. */
  trial?: PolicyInput;
  /** False in an untrusted workspace, where nothing may be changed. */
  trusted: boolean;
  /** The user has not opened this store in a trusted workspace or named it, so no program is run in it. */
  isOnlyFound?: boolean;
}

/** For operations that span all known stores. */
export interface HomeContext {
  caller: Caller;
  dataFolder: string;
  now: number;
  job: Job;
}

export interface Context extends HomeContext {
  target: Target;
  store: Store;
  records: StoreRecords;
  holdsLock: boolean;
}

/** Where the store lies, and where it lay before. */
export const rootsOf = ({ store, records }: Context): string[] => [
  store.ref.root,
  ...(records.identity.peek()?.formerRoots ?? []),
];

export const shellOf = ({ shell }: Caller): Shell => shell ?? USUAL_SHELL;

/**
 * Flags override the approved policy. Editor settings build on it only if it was approved on the command line.
 * Otherwise it came from the settings, and a setting that was reset since must return to its default.
 */
export function policyOf(context: Context): Policy {
  const { store, target, records } = context;
  if (store.ownSettings) {
    const { problem } = store.ownSettings.read();
    if (problem !== null) throw new KeeperError('invalid-config', problem);
    return fallbackPolicyOf(context);
  }
  const approved = records.answers.read()?.approved;
  const base = approved && (target.frontEnd === 'cli' || approved.by === 'cli') ? approved.policy : {};
  return store.parsePolicy({ ...base, ...target.limits, ...target.trial });
}

/** The agent's own limits, which only flags can override, or else the defaults. Shown if the policy is invalid. */
export function fallbackPolicyOf({ store, target }: Context): Policy {
  const own = store.ownSettings?.read();
  const takesFlags = target.frontEnd === 'cli' && !own?.sweeps?.isOff;
  return store.parsePolicy(own ? { ...own.limits, ...(takesFlags && target.limits) } : {});
}

export function scheduleOf({ store, target, records }: Context): Schedule {
  const remembered = target.frontEnd === 'cli' ? records.identity.peek()?.editor?.schedule : undefined;
  const schedule = parseSchedule({ ...remembered, ...target.schedule });
  return {
    ...schedule,
    sweepIntervalHours: store.ownSettings?.read().sweeps?.intervalHours ?? schedule.sweepIntervalHours,
    archiveOnSweep: schedule.archiveOnSweep && store.archiving !== undefined,
  };
}

export const parseSchedule = (input: PolicyInput): Schedule => ({
  sweepIntervalHours: readLimit(input, 'sweepIntervalHours', atLeast(1), 6),
  trashDays: readLimit(input, 'trashDays', atLeast(1), 7),
  archiveOnSweep: readLimit(input, 'archiveOnSweep', toggle, false),
});

/**
 * What a store needs for a scan or a change. Only a mere look may rest on what other processes have learnt, and in a
 * store that only its owner changes, everything is a mere look.
 */
export const momentOf = (
  { now, job, target, records, store }: Context,
  policy: Policy,
  { isOnlyALook = false } = {},
): Moment => ({
  policy,
  now,
  job,
  learn: learner(records.catalog, job, { firstHand: !isOnlyALook && !store.handover }),
  choices: target.choices,
  mayRunPrograms: target.trusted && !target.isOnlyFound,
});
