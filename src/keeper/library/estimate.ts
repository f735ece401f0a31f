import * as z from 'zod';
import { scale, type Estimate } from '../../core/advice';
import { isSession, totalBytes } from '../../core/items';
import { isSamePolicy, type Policy } from '../../core/policy';
import { DAY, isoTime, MINUTE } from '../../core/times';
import { singleRow } from '../records/catalog';
import type { Context } from '../records/context';
import { policySchema, time } from '../records/store-records';
import { survey, type Survey } from './survey';

const ADVICE_FRESH_MS = DAY;

const whole = z.int().min(0);
const lastEstimate = singleRow(
  'estimate',
  z.object({
    at: time,
    storeBytes: whole,
    policy: policySchema,
    prunableSessions: whole,
    prunableOthers: whole,
    totalSessions: whole,
    reclaimBytes: whole,
  }),
);

export interface SizedEstimate {
  estimate: Estimate;
  storeBytes: number;
}

/** What a prune frees once the trash is emptied and a database is compacted. It can be added to `slackBytes`. */
export function estimateOf(surveyed: Survey): Estimate {
  const { plan, asScanned, tracked, gitProblem, reclaimOf = totalBytes } = surveyed;
  // If git failed, all due items are listed as tracked, but they still count as prunable.
  const prunable = gitProblem === null ? plan.remove : tracked;
  const prunableSessions = prunable.filter(isSession).length;
  return {
    prunableSessions,
    prunableOthers: prunable.length - prunableSessions,
    totalSessions: asScanned.length,
    reclaimBytes: reclaimOf(prunable),
  };
}

/** Like `estimateOf`, but also caches the result for the advisor. */
export function estimateFrom(context: Context, surveyed: Survey): Estimate {
  const { policy, bytes: storeBytes } = surveyed;
  const estimate = estimateOf(surveyed);
  const old = lastEstimate.read(context.records.catalog);
  const isUnchanged =
    old &&
    isSamePolicy(old.policy, policy) &&
    // The cached figure is scaled by the store's size, which a new backup or the trash must not inflate.
    Math.abs(storeBytes - old.storeBytes) <= storeBytes / 100 &&
    Math.abs(context.now - Date.parse(old.at)) <= ADVICE_FRESH_MS / 2 &&
    (Object.keys(estimate) as (keyof Estimate)[]).every((name) => old[name] === estimate[name]);
  if (!isUnchanged)
    lastEstimate.write(context.records.catalog, { ...estimate, at: isoTime(context.now), storeBytes, policy });
  return estimate;
}

/** The later of our last estimate under this policy and the agent's own, without reading the store. */
export function cachedEstimate(
  context: Context,
  policy: Policy,
  sizeNow?: number,
): (SizedEstimate & { stale: boolean }) | null {
  const [latest] = [ourEstimate(context, policy, sizeNow), context.store.sharedEstimate?.read(policy)]
    .flatMap((saved) => (saved && saved.at <= context.now + MINUTE ? saved : []))
    .sort((a, b) => b.at - a.at);
  if (!latest) return null;
  const { estimate, storeBytes, at } = latest;
  return { estimate, storeBytes: sizeNow ?? storeBytes, stale: context.now - at > ADVICE_FRESH_MS };
}

/** It is scaled where the present size is known. */
function ourEstimate(context: Context, policy: Policy, sizeNow?: number): (SizedEstimate & { at: number }) | undefined {
  const advice = lastEstimate.read(context.records.catalog);
  if (!advice || !isSamePolicy(advice.policy, policy)) return undefined;
  const { prunableSessions, prunableOthers, totalSessions } = advice;
  const storeBytes = sizeNow ?? advice.storeBytes;
  const reclaimBytes = Math.min(storeBytes, scale(advice.reclaimBytes, storeBytes, advice.storeBytes));
  return {
    estimate: { prunableSessions, prunableOthers, totalSessions, reclaimBytes },
    storeBytes,
    at: Date.parse(advice.at),
  };
}

/** Gives the agent our figures for its own question. Looking changes nothing in a store, so this goes only with an answer. */
export async function shareEstimate(context: Context): Promise<void> {
  const { sharedEstimate } = context.store;
  if (!sharedEstimate) return;
  try {
    const surveyed = await survey(context);
    sharedEstimate.save(estimateFrom(context, surveyed), surveyed.policy, context.now);
  } catch {
    // The answer is saved, and without our figures the agent measures for itself.
  }
}
