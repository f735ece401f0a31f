import { isCritical, isLow, type LowDiskFacts } from '../../core/advice';
import { errorCode, isDiskFull } from '../../core/errors';
import type { Volume } from '../../system/disk';
import { statOf } from '../../system/files';
import { answer, autoPruneOf, describeSchedule } from '../auto-prune/approval';
import { fallbackPolicyOf, openContext, policyOf, scheduleOf, type Context } from '../context';
import { cachedEstimate, estimateFrom, type SizedEstimate } from './estimate';
import { storesOnVolume } from '../records/known-stores';
import { readOnlyCause } from '../locking';
import { claimShowing, forgetShown, note, notedAt, wasShown, type NoticeKind } from './notices';
import { strictSurvey, survey } from '../survey';

// The advisor never deletes. Its caller measures the disk, which is the cheap half of the gate.

export interface Notice extends LowDiskFacts {
  disk: Volume;
  /** Whether it asks about auto-prune, or only warns. */
  asks: boolean;
  /** The estimate is over a day old, and worth refreshing after the notice is shown. */
  stale: boolean;
}

const ANSWERS = ['off', 'later'] as const;
type NoticeAnswer = (typeof ANSWERS)[number];

/** What there is to say, whether or not it has been said. Does not open the store. */
function applicable(context: Context, disk: Volume): NoticeKind[] {
  const { undecided, snoozedUntil } = autoPruneOf(context);
  const kinds: NoticeKind[] = isCritical(disk) ? ['critical'] : [];
  const isAnswered = ANSWERS.some((given) => wasShown(context, disk.id, given));
  return isLow(disk) && undecided && snoozedUntil === null && !isAnswered ? [...kinds, 'question'] : kinds;
}

/** The notice that this store calls for, if none has been shown for its volume. */
export async function dueNotice(
  context: Context,
  { disk, storeBytes }: { disk: Volume; storeBytes?: number },
): Promise<Notice | null> {
  if (!isCritical(disk)) forgetShown(context, disk.id, 'critical');
  await saveWaitingAnswers(context, disk.id);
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

/** On a full disk the answer is noted in a file's name, which needs no room, and is saved properly later. */
export async function answerNotice(
  context: Context,
  { volume, given }: { volume: string; given: NoticeAnswer },
): Promise<void> {
  try {
    await answerForVolume(context, volume, given);
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    note(context, volume, given);
  }
}

async function saveWaitingAnswers(context: Context, volume: string): Promise<void> {
  for (const given of ANSWERS) {
    const now = notedAt(context, volume, given);
    if (now === undefined) continue;
    // This may not be the store that the notice named, so no owner's own settings are changed.
    await answerForVolume({ ...context, now }, volume, given, { privately: true }).then(
      () => forgetShown(context, volume, given),
      () => undefined,
    );
  }
}

/** One notice speaks for a volume, so its answer holds for each undecided store there. */
async function answerForVolume(
  context: Context,
  volume: string,
  given: NoticeAnswer,
  { privately = false } = {},
): Promise<void> {
  const others = (await storesOnVolume(context, { volume })).filter(
    ({ store }) => store.root !== context.store.ref.root && statOf(store.root),
  );
  for (const each of [context, ...others.map((target) => openContext({ ...target, now: context.now }, context.job))]) {
    // An owner's own settings are changed only by an answer to a notice that named its store.
    const isUnnamed = given === 'off' && each !== context;
    if (autoPruneOf(each).undecided) await answer(each, { given, privately: privately || isUnnamed });
  }
}
