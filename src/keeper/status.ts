import { helps, isLow, type Estimate } from '../core/advice';
import { errorSentence } from '../core/errors';
import { totalBytes, type Plan } from '../core/items';
import { isWorkAtRisk } from '../core/plan';
import type { Policy } from '../core/policy';
import { describeAutoPrune, nextSweepAt } from '../core/schedule';
import type { Category } from '../stores/store';
import { volumeOf, type Volume } from '../system/disk';
import { autoPruneOf, type AutoPrune } from './answers';
import { filesOf } from './archive/catalog';
import { dueForCopy, keepsEverything } from './archive/upkeep';
import type { Context } from './context';
import { estimateFrom } from './estimate';
import { totalsFile } from './journal';
import { readOnlyCause } from './locking';
import type { Survey } from './survey';
import { standingHold, type Hold } from './sweep';
import type { TrashItem } from './trash';

export interface Tally {
  count: number;
  bytes: number;
}

export const tally = (things: readonly { bytes: number | null }[]): Tally => ({
  count: things.length,
  bytes: totalBytes(things),
});

export const tallyTrash = (trash: readonly TrashItem[]): Status['trash'] => ({
  ...tally(trash),
  batches: [...new Set(trash.map(({ batch }) => batch))],
  nextExpiry: trash.reduce<number | null>(
    (first, { expiresAt }) => (expiresAt === null ? first : Math.min(first ?? expiresAt, expiresAt)),
    null,
  ),
});

export interface Status {
  owner: string;
  storeBytes: number;
  /** Why `storeBytes` is only a lower bound, if it is. */
  unmeasured: string | null;
  disk: Volume | null;
  low: boolean;
  policy: Policy;
  policyText: string;
  readOnly: string | null;
  /** Why nothing can be removed, and `policy` is only the default. */
  blocked: string | null;
  sessions: Tally;
  trash: Tally & { batches: string[]; nextExpiry: number | null };
  categories: Category[];
  auto: AutoPrune & { hold: Hold | null; nextSweepAt: number; description: string };
  abandoned: number;
  workAtRisk: number;
  ownerMayDelete: boolean;
  gitProblem: string | null;
  archive: Tally & { supported: boolean; keepEverything: boolean; copiesDue: number };
  advice: Estimate & { helps: boolean };
  sizeOutOfReach: Plan['sizeOutOfReach'];
}

export async function statusOf(context: Context, survey: Survey, trash: readonly TrashItem[]): Promise<Status> {
  const { store, records } = context;
  const { sessions, plan, policy } = survey;
  const disk = await volumeOf(store.ref.root);
  const copies = [...survey.catalog.values()].flat();
  const estimate = await estimateFrom(context, survey);
  return {
    owner: store.owner,
    storeBytes: survey.bytes,
    unmeasured: survey.unmeasured,
    disk,
    low: isLow(disk),
    policy,
    policyText: store.describePolicy(policy),
    readOnly: readOnlyCause(context),
    blocked: survey.blocker && errorSentence(survey.blocker),
    sessions: tally(sessions),
    trash: tallyTrash(trash),
    categories: survey.categories,
    auto: {
      ...autoPruneOf(context),
      hold: standingHold(context, policy),
      nextSweepAt: nextSweepAt(totalsFile(records).peek()?.lastSweepAt, survey.schedule),
      description: describeAutoPrune(survey.schedule, store.describePolicy(policy)),
    },
    abandoned: sessions.filter(({ state }) => state === 'abandoned').length,
    workAtRisk: sessions.filter(isWorkAtRisk).length,
    ownerMayDelete: records.answers.peek()?.ownerMayDelete ?? false,
    gitProblem: survey.gitProblem,
    archive: {
      count: copies.length,
      bytes: totalBytes(copies.flatMap(filesOf)),
      supported: store.archiving !== undefined,
      keepEverything: keepsEverything(context),
      copiesDue: dueForCopy(context, sessions, survey.catalog).length,
    },
    advice: { ...estimate, helps: helps(estimate, disk) },
    sizeOutOfReach: plan.sizeOutOfReach,
  };
}
