import { isDeepStrictEqual } from 'node:util';
import { errorSentence } from '../core/errors';
import { applyPins } from '../core/family';
import type { Item, Plan, Session } from '../core/items';
import { spare } from '../core/plan';
import type { Policy } from '../core/policy';
import type { Schedule } from '../core/schedule';
import type { Scan } from '../stores/store';
import { statOf } from '../system/files';
import { trackedUnder } from '../system/git';
import { isCurrent, readCatalog, type Copy } from './archive/catalog';
import { fallbackPolicyOf, momentOf, parseSchedule, policyOf, scheduleOf, type Context } from './context';
import type { PinRecord } from './records/store-records';
import { noteVanished } from './records/vanished';

/** A plan, with the items that git tracks set aside. Those are removed only if the user ticks them. */
export interface SortedPlan {
  plan: Plan;
  tracked: Item[];
  /** Set if git could not be asked. Everything then counts as tracked. */
  gitProblem: string | null;
}

/** A store as it is now: its sessions with all pins applied, and the plan for them. */
export interface Survey extends Scan, SortedPlan {
  /** The sessions with only the store's own pins, not those from our records. */
  asScanned: Session[];
  policy: Policy;
  schedule: Schedule;
  catalog: Map<string, Copy[]>;
  /** An error that blocks all removal, such as an invalid limit. Defaults are then used, for display only. */
  blocker: Error | null;
}

/** It changes nothing in the store. `changed` lists the paths that a watcher saw change since the last survey. */
export async function survey(context: Context, changed?: readonly string[]): Promise<Survey> {
  const { store, records } = context;
  let blocker: Error | null = null;
  const orBlock = <T>(read: () => T, fallback: T): T => {
    try {
      return read();
    } catch (error) {
      blocker ??= error instanceof Error ? error : new Error(errorSentence(error));
      return fallback;
    }
  };
  const policy = orBlock(() => policyOf(context), fallbackPolicyOf(context));
  const schedule = orBlock(() => scheduleOf(context), parseSchedule({}));
  const pins = orBlock(() => records.pins(), new Map<string, PinRecord>());

  const scan = await store.scan({ ...momentOf(context, policy), changed });
  register(context);
  const catalog = orBlock(() => readCatalog(records), new Map<string, Copy[]>());
  const updateRoster = (): Promise<void> => noteVanished(context, scan.sessions, catalog);
  if (context.afterAnswer) context.afterAnswer(updateRoster);
  else await updateRoster();
  // Our pins guard against our own removals. Where we remove nothing, only the agent's pins count.
  const pinned = store.remove ? applyPins(scan.sessions, pins) : scan.sessions;
  const sessions = pinned.map((session): Session => {
    const copy = catalog.get(session.id)?.[0];
    return copy?.label ? { ...session, copy: isCurrent(copy, session) ? 'current' : 'behind' } : session;
  });
  const sorted = await setTrackedAside(context, store.plan({ ...scan, sessions }, momentOf(context, policy)));
  return { ...scan, ...sorted, sessions, asScanned: scan.sessions, policy, schedule, catalog, blocker };
}

/** Throws the survey's blocker, for operations that must not act on default limits. */
export async function strictSurvey(context: Context): Promise<Survey> {
  const result = await survey(context);
  if (result.blocker) throw result.blocker;
  return result;
}

export async function setTrackedAside({ store, target }: Context, plan: Plan): Promise<SortedPlan> {
  // Do not run git in an untrusted workspace.
  if (plan.remove.length === 0 || !target.trusted || !store.remove) return { plan, tracked: [], gitProblem: null };
  let tracked = plan.remove;
  let gitProblem: string | null = null;
  try {
    const paths = await trackedUnder(store.ref.root);
    tracked = paths.size === 0 ? [] : plan.remove.filter((item) => paths.has(store.pathOf(item)));
  } catch (error) {
    gitProblem = errorSentence(error);
  }
  return { plan: spare(plan, new Set(tracked.map(({ id }) => id)), 'tracked'), tracked, gitProblem };
}

function register({ records, target }: Context): void {
  try {
    const { store, limits, schedule = {}, trusted } = target;
    const known = records.identity.read();
    // A store that is gone is opened from other workspaces, whose settings must not be saved as its own.
    const editor = target.frontEnd === 'editor' && statOf(store.root) ? { limits, schedule, trusted } : known?.editor;
    const { kind, root, name } = store;
    if (!known || known.left || !isDeepStrictEqual(known.editor, editor))
      records.identity.write({ store: { kind, root, name }, editor });
  } catch {
    // Browsing must work on a full disk. The next survey tries again.
  }
}
