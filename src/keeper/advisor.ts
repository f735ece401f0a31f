import { isCritical, isLow, type LowDiskFacts } from '../core/advice';
import { errorCode } from '../core/errors';
import type { Volume } from '../system/disk';
import { statOf } from '../system/files';
import { answer, autoPruneOf, describeSchedule } from './answers';
import { fallbackPolicyOf, openContext, policyOf, scheduleOf, type Context } from './context';
import { cachedEstimate, estimateFrom, type SizedEstimate } from './estimate';
import { storesOnVolume } from './known-stores';
import { readOnlyCause } from './locking';
import { claimShowing, forgetShown, wasShown, type NoticeKind } from './notice-claims';
import { strictSurvey, survey } from './survey';

// The advisor never deletes. Its caller measures the disk, which is the cheap half of the gate.

export interface Notice extends LowDiskFacts {
  disk: Volume;
  /** Whether it asks about auto-prune, or only warns. */
  asks: boolean;
  /** The estimate is over a day old, and worth refreshing after the notice is shown. */
  stale: boolean;
}

/** What there is to say, whether or not it has been said. Does not open the store. */
function applicable(context: Context, disk: Volume): NoticeKind[] {
  const { undecided, snoozedUntil } = autoPruneOf(context);
  const kinds: NoticeKind[] = isCritical(disk) ? ['critical'] : [];
  return isLow(disk) && undecided && snoozedUntil === null ? [...kinds, 'question'] : kinds;
}

/** The notice that this store calls for, if none has been shown for its volume. */
export async function dueNotice(
  context: Context,
  { disk, storeBytes }: { disk: Volume; storeBytes?: number },
): Promise<Notice | null> {
  if (!isCritical(disk)) forgetShown(context, disk.id, 'critical');
  const isDue = (): boolean => applicable(context, disk).some((kind) => !wasShown(context, disk.id, kind));
  if (!isDue()) return null;

  const { store } = context;
  let known: (SizedEstimate & { stale?: boolean }) | null = null;
  let offer: string | null = null;
  try {
    // An owner's unusable retention has its own fallback, by which the owner would prune.
    const policy = store.ownAutoPrune ? fallbackPolicyOf(context) : policyOf(context);
    if (readOnlyCause(context) === null) offer = describeSchedule(context, scheduleOf(context), policy);
    known = cachedEstimate(context, policy, storeBytes) ?? (await measure(context));
  } catch (error) {
    if (errorCode(error) === 'cancelled') throw error;
  }
  // The question may have been answered elsewhere while we measured.
  if (!isDue()) return null;
  const asks = applicable(context, disk).includes('question');
  return {
    disk,
    asks,
    offer: asks ? offer : null,
    storeName: store.ref.name,
    storeBytes: known?.storeBytes ?? storeBytes ?? null,
    estimate: known?.estimate ?? null,
    stale: known?.stale ?? false,
    sessionKind: store.sessionKind,
    needsCompacting: store.needsCompacting ?? false,
  };
}

async function measure(context: Context): Promise<SizedEstimate> {
  const surveyed = await (context.store.ownAutoPrune ? survey : strictSurvey)(context);
  return { estimate: estimateFrom(context, surveyed), storeBytes: surveyed.bytes };
}

/** Called just before showing, so that a notice which reached nobody does not count. `pid` is the window's. */
export const claimNotice = (context: Context, { disk, pid }: { disk: Volume; pid: number }): boolean =>
  claimShowing(context, disk.id, applicable(context, disk), pid);

/** One notice speaks for a volume, so its answer holds for each undecided store there. */
export async function answerNotice(
  context: Context,
  { volume, given }: { volume: string; given: 'off' | 'later' },
): Promise<void> {
  const others = (await storesOnVolume(context, { volume })).filter(
    ({ store }) => store.root !== context.store.ref.root && statOf(store.root),
  );
  for (const each of [context, ...others.map((target) => openContext(target, context.job))]) {
    // An owner's own settings are changed only by an answer to a notice that named its store.
    const privately = given === 'off' && each !== context;
    if (autoPruneOf(each).undecided) await answer(each, { given, privately });
  }
}
