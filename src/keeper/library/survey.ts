import { isDeepStrictEqual } from 'node:util';
import { asError, errorSentence } from '../../core/errors';
import { sessionItem, type Item, type Plan, type Session } from '../../core/items';
import { spare } from '../../core/plan';
import type { Policy } from '../../core/policy';
import type { Schedule } from '../../core/schedule';
import type { Scan } from '../../stores/store';
import { statOf } from '../../system/files';
import { trackedUnder } from '../../system/git';
import type { CopiesById } from '../archive/copies';
import { noteArrival } from '../identity/locate';
import { missingRecordsOf } from '../identity/missing';
import { fallbackPolicyOf, momentOf, parseSchedule, policyOf, scheduleOf, type Context } from '../records/context';
import { tryUnderLock } from '../records/locking';
import { machineFile } from '../records/machine-record';
import { hasOpenIntent, settleIntent } from './intent';
import { Library } from './library';
import { openLibrary, type ScanOptions } from './opening';
import { noteParents } from './parents';
import { noteSessions } from './vanished';

/** A plan, with the items that git tracks set aside. Those are removed only if the user ticks them. */
export interface SortedPlan {
  plan: Plan;
  tracked: Item[];
  /** Set if git could not be asked. Everything then counts as tracked. */
  gitProblem: string | null;
}

/** A store as it is now: its sessions with all pins applied, and the plan for them. */
export interface Survey extends Omit<Scan, 'blocker'>, SortedPlan {
  /** The sessions in the store's folder, with only the store's own pins and not those from our records. */
  asScanned: Session[];
  policy: Policy;
  schedule: Schedule;
  library: Library;
  /** The plan by id, once a row has needed it. */
  verdicts?: Record<'kept' | 'going', ReadonlyMap<string, Item>>;
  copiesById: CopiesById;
  /** An error that blocks all removal, such as an invalid limit. Defaults are then used, for display only. */
  blocker: Error | null;
}

/** It changes nothing in the store, except to finish what a killed run began. */
export async function survey(context: Context, options: ScanOptions = {}): Promise<Survey> {
  const { store, records } = context;
  let blocker: Error | null = null;
  const orBlock = <T>(read: () => T, fallback: T): T => {
    try {
      return read();
    } catch (error) {
      blocker ??= asError(error);
      return fallback;
    }
  };
  const policy = orBlock(() => policyOf(context), fallbackPolicyOf(context));
  const schedule = orBlock(() => scheduleOf(context), parseSchedule({}));
  orBlock(() => machineFile(context.dataFolder).read(), undefined);

  // A killed change is completed first. A half-moved session would be in no list, and a half-deleted one would keep its space.
  const wasKilled = store.isInterrupted?.() === true || (!context.holdsLock && hasOpenIntent(context));
  if (wasKilled)
    await tryUnderLock(context, () => {
      if (context.target.trusted) store.recover?.();
      settleIntent(context);
    });
  const [startedAt, isChanging] = [Date.now(), hasOpenIntent(context)];
  const { scan, library, unreadable } = await openLibrary(context, options, policy);
  blocker = scan.blocker ?? blocker ?? missingRecordsOf(context) ?? unreadable.pins ?? unreadable.archive ?? null;
  register(context);
  if (!isChanging && !unreadable.archive) noteParents(records, library);
  await noteSessions(context, library, isChanging ? null : startedAt);
  // Resume files lie outside the store, so they count towards none of its limits.
  const plan = store.plan({ ...scan, sessions: library.inFolder }, momentOf(context, policy));
  const [sessions, pins] = [[...library.sessions], records.pinsForDisplay()];
  const resumeOnly = sessions.filter(({ isResumeOnly }) => isResumeOnly);
  // A pin outlives its session, and protects the rows that are left of it.
  const pinnedRows = plan.remove.filter(({ kind, holder = '' }) => kind === 'rows' && pins.has(holder));
  const sorted = await setTrackedAside(context, spare(plan, new Set(pinnedRows.map(({ id }) => id)), 'pinned'));
  sorted.plan.keep.push(...resumeOnly.map((session) => sessionItem(session, ['resume-only'])));
  return {
    ...scan,
    ...sorted,
    sessions,
    asScanned: scan.sessions,
    policy,
    schedule,
    library,
    copiesById: library.copies,
    blocker,
  };
}

/** Throws the survey's blocker, for operations that must act neither on default limits nor on another process's word. */
export async function strictSurvey(context: Context): Promise<Survey> {
  const result = await survey(context, { firstHand: true });
  if (result.blocker) throw result.blocker;
  return result;
}

export async function setTrackedAside({ store, target }: Context, plan: Plan): Promise<SortedPlan> {
  // Do not run git in an untrusted workspace.
  if (plan.remove.length === 0 || !target.trusted || !store.remove) return { plan, tracked: [], gitProblem: null };
  let tracked = plan.remove;
  let gitProblem: string | null = null;
  try {
    const paths = await trackedUnder(store.ref.root, { mayRunGit: !target.isOnlyFound });
    tracked = paths.size === 0 ? [] : plan.remove.filter((item) => paths.has(store.pathOf(item)));
  } catch (error) {
    gitProblem = errorSentence(error);
  }
  return { plan: spare(plan, new Set(tracked.map(({ id }) => id)), 'tracked'), tracked, gitProblem };
}

function register({ records, target }: Context): void {
  try {
    const { store, limits, schedule = {}, trusted, isOnlyFound } = target;
    // A store that is gone is opened from other workspaces, whose settings must not be saved as its own.
    if (!statOf(store.root) || isOnlyFound) return;
    if (!records.identity.read()) noteArrival(records, store);
    records.noteExpected();
    const known = records.identity.read();
    const editor = target.frontEnd === 'editor' ? { limits, schedule, trusted } : known?.editor;
    if (known && (known.left || known.found || known.dropped || !isDeepStrictEqual(known.editor, editor)))
      records.identity.write({ ...known, left: undefined, found: undefined, dropped: undefined, editor });
  } catch {
    // Browsing must work on a full disk. The next survey tries again.
  }
}
