import { adviceFor, isLow, type Advice } from '../core/advice';
import { errorSentence } from '../core/errors';
import { totalBytes, type Plan } from '../core/items';
import type { Policy } from '../core/policy';
import { volumeOf, type Volume } from '../system/disk';
import { readOnlyCause, type Context } from './context';
import { isWorkAtRisk } from './pins';
import type { Survey } from './survey';
import type { TrashItem } from './trash';

export interface Tally {
  count: number;
  bytes: number;
}

export const tally = (things: readonly { bytes: number | null }[]): Tally => ({
  count: things.length,
  bytes: totalBytes(things),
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
  trash: Tally & { batches: string[] };
  abandoned: number;
  workAtRisk: number;
  ownerMayDelete: boolean;
  advice: Advice;
  sizeOutOfReach: Plan['sizeOutOfReach'];
}

export async function statusOf(context: Context, survey: Survey, trash: readonly TrashItem[]): Promise<Status> {
  const { store, records } = context;
  const { sessions, plan, policy } = survey;
  const disk = await volumeOf(store.ref.root);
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
    trash: { ...tally(trash), batches: [...new Set(trash.map(({ batch }) => batch))] },
    abandoned: sessions.filter(({ state }) => state === 'abandoned').length,
    workAtRisk: sessions.filter(isWorkAtRisk).length,
    ownerMayDelete: records.answers.peek()?.ownerMayDelete ?? false,
    advice: adviceFor(plan, disk),
    sizeOutOfReach: plan.sizeOutOfReach,
  };
}
