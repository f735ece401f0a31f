import { t } from '@vscode/l10n';
import { helps, isLow, type Estimate } from '../../core/advice';
import { errorSentence } from '../../core/errors';
import { countKinds, tally, totalBytes, type KindCounts, type Plan, type Tally } from '../../core/items';
import { isWorkAtRisk } from '../../core/plan';
import type { Policy } from '../../core/policy';
import type { StoreState } from '../../core/verdict';
import type { AutoPrune } from '../../stores/abilities';
import type { Category, Note, StoreRef } from '../../stores/store';
import { volumeOf, type Volume } from '../../system/disk';
import { statOf } from '../../system/files';
import { sizeOfCopies } from '../archive/copies';
import { dueForCopy, keepsEverything } from '../archive/wanted';
import { autoPruneOf, describeSchedule } from '../changes/approval';
import { standingHold, sweepDueAt, type Hold } from '../changes/auto-prune';
import { missingRecordsOf } from '../identity/missing';
import { relinkOffer } from '../identity/relink';
import { absentAmongCopies } from '../library/archived';
import { estimateFrom } from '../library/estimate';
import type { Survey } from '../library/survey';
import { tallyTrash, type TrashItem, type TrashTally } from '../library/trash';
import { BackfillFiles } from '../records/backfill-files';
import type { Context } from '../records/context';
import { featuresOf, type Features } from '../records/features';
import { readOnlyCause } from '../records/locking';
import { proofOf, type Proof } from '../upkeep/verifying';
import { ownerMayDelete, storeStateOf } from '../verdict/store-state';
import { dataFolderWarnings } from './data-folder-warnings';

export interface Status {
  owner: string;
  features: Features;
  notes: Note[];
  /** The path of backfill's diary, once there is one. */
  diary: string | null;
  /** What Prune offers, and how many of those sessions the archive has a current copy of. */
  due: Tally & { counts: KindCounts; kept: number };
  storeBytes: number;
  /** Why `storeBytes` is only a lower bound, if it is. */
  unmeasured: string | null;
  disk: Volume | null;
  low: boolean;
  policy: Policy;
  policyText: string;
  readOnly: string | null;
  /** Why nothing can be removed. If set, `policy` holds only the defaults. */
  blocked: string | null;
  sessions: Tally;
  trash: TrashTally;
  categories: Category[];
  auto: AutoPrune & { hold: Hold | null; hasLapsed: boolean; nextSweepAt: number; description: string };
  abandoned: number;
  /** Sessions that are not closed, which an agent may be about to use. */
  open: number;
  workAtRisk: number;
  ownerMayDelete: boolean;
  /** This store's part of the verdict. */
  state: StoreState;
  gitProblem: string | null;
  /** `restorable` counts what the archive has and the store lacks. */
  archive: Tally & Proof & { restorable: number; keepEverything: boolean; copiesDue: number };
  /** A store that is gone and may be this one. */
  relinkOffer: StoreRef | null;
  /** Which of our records are missing, if some are. */
  missingRecords: string | null;
  advice: Estimate & { helps: boolean };
  sizeOutOfReach: Plan['sizeOutOfReach'];
}

export async function statusOf(context: Context, survey: Survey, trash: readonly TrashItem[]): Promise<Status> {
  const { store, records } = context;
  const { sessions, plan, policy } = survey;
  const disk = await volumeOf(store.ref.root);
  const copies = [...survey.copiesById.values()].flat();
  const estimate = estimateFrom(context, survey);
  const features = featuresOf(store);
  const auto = autoPruneOf(context);
  const state = storeStateOf(context, survey);
  const { diary } = new BackfillFiles(records);
  const due = survey.blocker ? [] : plan.remove;
  const kept = new Set(sessions.filter(({ copy }) => copy === 'current').map(({ id }) => id));
  return {
    owner: store.owner,
    features,
    diary: statOf(diary) ? diary : null,
    notes: notesOf(context, survey),
    due: { ...tally(due), counts: countKinds(due), kept: due.filter(({ id }) => kept.has(id)).length },
    storeBytes: survey.bytes,
    unmeasured: survey.unmeasured,
    disk,
    low: isLow(disk),
    policy,
    policyText: store.describePolicy(policy),
    readOnly: readOnlyCause(context),
    blocked: survey.blocker && errorSentence(survey.blocker),
    sessions: { count: sessions.length, bytes: totalBytes(survey.asScanned) },
    trash: tallyTrash(trash),
    categories: survey.categories,
    auto: {
      ...auto,
      hold: standingHold(context, policy),
      hasLapsed: records.answers.peek()?.approved?.lapsed ?? false,
      nextSweepAt: sweepDueAt(context, survey.schedule),
      description: describeSchedule(context, survey.schedule, policy),
    },
    abandoned: sessions.filter(({ state }) => state === 'abandoned').length,
    open: sessions.filter(({ state }) => state === 'live' || state === 'active').length,
    workAtRisk: sessions.filter(isWorkAtRisk).length,
    ownerMayDelete: ownerMayDelete(context),
    state,
    gitProblem: survey.gitProblem,
    archive: {
      count: copies.length,
      restorable: features.restores ? absentAmongCopies(context, survey.library).length : 0,
      bytes: sizeOfCopies(copies),
      keepEverything: keepsEverything(context),
      copiesDue:
        dueForCopy(context, sessions, survey.copiesById).length +
        Number(state.faults.some(({ code }) => code === 'overdue')),
      ...proofOf(context, sessions, survey.copiesById),
    },
    relinkOffer: relinkOffer(context),
    missingRecords: missingRecordsOf(context)?.message ?? null,
    advice: { ...estimate, helps: helps(estimate, disk) },
    sizeOutOfReach: plan.sizeOutOfReach,
  };
}

/** The trash must have been listed. */
export const notesOf = (context: Context, { notes = [] }: Survey): Note[] => [
  ...notes,
  ...dataFolderWarnings(context),
  ...[...context.store.trash.unreadable.values()]
    .slice(0, 1)
    .map((error) => ({ text: t`Some trash cannot be read`, detail: errorSentence(error) })),
];
