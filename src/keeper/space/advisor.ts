import { isCritical, isLow, type LowDiskFacts } from '../../core/advice';
import { isDiskFull, throwIfCancelled } from '../../core/errors';
import type { Volume } from '../../system/disk';
import { statOf } from '../../system/files';
import { answer, autoPruneOf, describeSchedule } from '../changes/approval';
import { storesOnVolume } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { cachedEstimate, estimateFrom, type SizedEstimate } from '../library/estimate';
import { strictSurvey, survey } from '../library/survey';
import { fallbackPolicyOf, policyOf, scheduleOf, type Context } from '../records/context';
import { readOnlyCause } from '../records/locking';
import { claimShowing, forgetShown, note, notedAt, wasShown, type NoticeKind } from './notices';

// The advisor never deletes. Its caller measures the disk, which is cheap, before asking for a notice.

export interface Notice extends LowDiskFacts {
  disk: Volume;
  /** Whether it asks about auto-prune, or only warns. */
  asks: boolean;
  /** The estimate is over a day old, and worth refreshing after the notice is shown. */
  stale: boolean;
}

const ANSWERS = ['off', 'later'] as const;
type NoticeAnswer = (typeof ANSWERS)[number];

/** The notices that apply, including those already shown. Does not scan the store. */
function applicable(context: Context, disk: Volume): NoticeKind[] {
  const { undecided, snoozedUntil } = autoPruneOf(context);
  const kinds: NoticeKind[] = isCritical(disk) ? ['critical'] : [];
  const isAnswered = ANSWERS.some((given) => wasShown(context, disk.id, given));
  return isLow(disk) && undecided && snoozedUntil === null && !isAnswered ? [...kinds, 'question'] : kinds;
}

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
    // An agent that prunes by itself uses its fallback if its limits are invalid, so we do the same.
    const policy = store.ownAutoPrune ? fallbackPolicyOf(context) : policyOf(context);
    const schedule = readOnlyCause(context) === null ? scheduleOf(context) : undefined;
    try {
      known = cachedEstimate(context, policy, storeBytes) ?? (await measure(context));
    } finally {
      // This comes last, since only measuring shows which build of the agent it is, and so what its auto-prune would do.
      if (schedule) offer = describeSchedule(context, schedule, policy);
    }
  } catch (error) {
    throwIfCancelled(error);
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
    prunesByOwnRules: store.prunesByOwnRules,
  };
}

async function measure(context: Context): Promise<SizedEstimate> {
  const surveyed = await (context.store.ownAutoPrune ? survey : strictSurvey)(context);
  return { estimate: estimateFrom(context, surveyed), storeBytes: surveyed.bytes };
}

/** Called just before showing, so that a notice which reached nobody does not count. `pid` is the window's. */
export const claimNotice = (context: Context, { disk, pid }: { disk: Volume; pid: number }): boolean =>
  claimShowing(context, disk.id, applicable(context, disk), pid);

/** On a full disk the answer is kept in the name of an empty file, and is saved properly later. */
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
    // The notice may have named another store, so leave the agent's own settings alone.
    await answerForVolume({ ...context, now }, volume, given, { privately: true }).then(
      () => forgetShown(context, volume, given),
      () => undefined,
    );
  }
}

/** There is one notice per volume, so its answer applies to every undecided store on it. */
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
    // Turn off an agent's own setting only if the notice named its store.
    const isUnnamed = given === 'off' && each !== context;
    if (autoPruneOf(each).undecided) await answer(each, { given, privately: privately || isUnnamed });
  }
}
