import { errorSentence } from '../core/errors';
import { applyPins } from '../core/family';
import type { Plan, Session } from '../core/items';
import type { Policy } from '../core/policy';
import type { Scan } from '../stores/store';
import { momentOf, policyOf, type Context } from './context';
import { restoreMarkers } from './pin-upkeep';
import type { PinRecord } from './records';

/** A store as it is now: its sessions with all pins applied, and the plan for them. */
export interface Survey extends Scan {
  policy: Policy;
  plan: Plan;
  /** What stops all removal, such as an invalid limit. `policy` is then the default, for display only. */
  blocker: Error | null;
}

export async function survey(context: Context): Promise<Survey> {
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
  const policy = orBlock(() => policyOf(context), store.parsePolicy({}));
  const pins = orBlock(() => records.pins(), new Map<string, PinRecord>());

  let scan = await store.scan(momentOf(context, policy));
  if (await restoreMarkers(context, scan.sessions)) scan = await store.scan(momentOf(context, policy));
  register(context);
  const sessions: Session[] = applyPins(scan.sessions, pins);
  return { ...scan, sessions, policy, plan: store.plan(sessions, policy, context.now), blocker };
}

/** For operations that must not act on a fallback. */
export async function strictSurvey(context: Context): Promise<Survey> {
  const result = await survey(context);
  if (result.blocker) throw result.blocker;
  return result;
}

function register({ records, store }: Context): void {
  try {
    if (!records.identity.read()) records.identity.write(store.ref);
  } catch {
    // Browsing must work on a full disk. The next survey tries again.
  }
}
