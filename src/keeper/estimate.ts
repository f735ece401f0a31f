import * as z from 'zod';
import { reclaimOf, scale, type Estimate } from '../core/advice';
import { totalBytes } from '../core/items';
import { isSamePolicy, type Policy } from '../core/policy';
import { DAY, isoTime, MINUTE } from '../core/times';
import type { Context } from './context';
import { policySchema, time } from './records';
import type { Survey } from './survey';

const TOTAL_VALID_MS = 7 * DAY;
const ADVICE_FRESH_MS = DAY;

const whole = z.int().min(0);
const measured = { at: time, storeBytes: whole };
const cacheSchema = z.object({
  total: z
    .object({ ...measured, weight: whole.positive() })
    .optional()
    .catch(undefined),
  advice: z
    .object({ ...measured, policy: policySchema, prunableSessions: whole, totalSessions: whole, reclaimBytes: whole })
    .optional()
    .catch(undefined),
});

const cacheFile = ({ records }: Context) => records.file('estimate.json', cacheSchema, { disposable: true });

export interface SizedEstimate {
  estimate: Estimate;
  storeBytes: number;
}

/** Reads only. Counts are measured each time; a costly total is reused for a week, scaled to the store's size. */
export async function estimateFrom(
  context: Context,
  { plan, policy, tracked, gitProblem, bytes: storeBytes }: Survey,
): Promise<Estimate> {
  const { store, now, job } = context;
  const cache = cacheFile(context).peek();
  const at = isoTime(now);
  const isValid = (measuredAt: string, ms: number): boolean => Math.abs(now - Date.parse(measuredAt)) <= ms;

  let total = cache?.total;
  let totalWeight = storeBytes;
  if (store.totalWeight) {
    if (!total || !isValid(total.at, TOTAL_VALID_MS)) total = { at, storeBytes, weight: await store.totalWeight(job) };
    totalWeight = scale(total.weight, storeBytes, total.storeBytes);
  }
  // That git could not be asked does not make a session any less due.
  const prunable = gitProblem === null ? plan.remove : tracked;
  const estimate = {
    prunableSessions: prunable.length,
    totalSessions: plan.keep.length + plan.remove.length,
    reclaimBytes: reclaimOf(storeBytes, totalBytes(prunable), totalWeight),
  };

  const old = cache?.advice;
  const isUnchanged =
    old &&
    isSamePolicy(old.policy, policy) &&
    isValid(old.at, ADVICE_FRESH_MS / 2) &&
    total === cache.total &&
    (Object.keys(estimate) as (keyof Estimate)[]).every((name) => old[name] === estimate[name]);
  try {
    if (!isUnchanged) cacheFile(context).write({ total, advice: { ...estimate, at, storeBytes, policy } });
  } catch {
    // Only the next start is slower for it.
  }
  return estimate;
}

/** The last estimate under this policy, without reading the store. It is scaled where the present size is known. */
export function cachedEstimate(
  context: Context,
  policy: Policy,
  sizeNow?: number,
): (SizedEstimate & { stale: boolean }) | null {
  const advice = cacheFile(context).peek()?.advice;
  if (!advice || !isSamePolicy(advice.policy, policy) || Date.parse(advice.at) > context.now + MINUTE) return null;
  const { prunableSessions, totalSessions } = advice;
  const storeBytes = sizeNow ?? advice.storeBytes;
  const reclaimBytes = Math.min(storeBytes, scale(advice.reclaimBytes, storeBytes, advice.storeBytes));
  return {
    estimate: { prunableSessions, totalSessions, reclaimBytes },
    storeBytes,
    stale: context.now - Date.parse(advice.at) > ADVICE_FRESH_MS,
  };
}
