import { t } from '@vscode/l10n';
import { isCancelled } from '../../core/errors';
import { emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import type { Repaired, ShieldedReport } from '../../stores/abilities';
import { distrustListing } from '../archive/copies';
import { TAR_FILES } from '../archive/version-1';
import { coverSubagents, recordShieldingPins } from '../keeping/markers';
import { select } from '../library/ids';
import { changeStore, countingSpace } from '../library/intent';
import { strictSurvey, survey } from '../library/survey';
import { momentOf, type Context } from '../records/context';
import { unsupported } from '../records/features';
import { tryUnderLock } from '../records/locking';
import { SEEN } from '../records/seen';
import { rebuildIndex } from '../search/preparing';

export interface Reindexing extends Repaired {
  indexedRows: number;
  indexSaved: boolean;
  /** The agent's own files were neither checked nor repaired. */
  isOurIndexOnly?: boolean;
}

/** Repairs the agent's metadata, then rebuilds our search index. Without `ids`, covers every session. */
export async function reindex(
  context: Context,
  { ids, metadataOnly }: { ids?: string[]; metadataOnly?: boolean },
): Promise<Reindexing> {
  if (!ids) {
    distrustListing(context.records);
    // When each session was first seen, and each copy last verified, cannot be read again.
    await tryUnderLock(context, () => context.records.catalog.clear(SEEN, TAR_FILES));
  }
  const { sessions, policy } = await survey(context, { firstHand: true });
  const { chosen, report } = select(sessions, ids ?? sessions.map(({ id }) => id));
  const reason = t`${context.store.owner} would have deleted it after a reindex`;
  const chosenIds = chosen.flatMap(({ id, isResumeOnly }) => (isResumeOnly ? [] : id));
  const reindexed = async (): Promise<Repaired | undefined> =>
    context.store.repairs?.reindex(chosenIds, ids !== undefined, reason, momentOf(context, policy));
  const repaired = await repair(context, reason, report, reindexed);
  if (metadataOnly) return { ...repaired, indexedRows: 0, indexSaved: true };
  try {
    const { rows, saved } = await rebuildIndex(context, ids);
    return { ...repaired, indexedRows: rows, indexSaved: saved, isOurIndexOnly: !context.store.repairs };
  } catch (error) {
    if (!isCancelled(error)) throw error;
    return { ...repaired, cancelled: true, indexedRows: 0, indexSaved: true };
  }
}

export async function markCompleted(context: Context, { ids }: { ids?: string[] }): Promise<ShieldedReport> {
  const { repairs } = context.store;
  const complete = repairs?.complete?.bind(repairs);
  if (!complete) throw unsupported(context.store, t`marked as completed`);
  const { sessions, policy } = await strictSurvey(context);
  const { chosen, report } = select(
    sessions,
    ids ?? sessions.filter(({ state }) => state === 'abandoned').map(({ id }) => id),
  );
  const abandoned = chosen.filter(({ id, state }) => {
    if (state !== 'abandoned') noteSetback(report, id, refusal(state === 'live' ? 'live' : 'not-abandoned'));
    return state === 'abandoned';
  });
  const reason = t`${context.store.owner} would have deleted it once it was marked as completed`;
  return repair(context, reason, report, () => complete(abandoned, reason, momentOf(context, policy)));
}

async function repair(
  context: Context,
  pinReason: string,
  earlier: Report,
  run: () => Promise<Repaired | undefined>,
): Promise<Repaired> {
  const report = await changeStore(context, async () => {
    const repaired = (await countingSpace(context, run)) ?? { ...emptyReport(), pinned: [] };
    recordShieldingPins(context, repaired.pinned, pinReason);
    return repaired;
  });
  await coverSubagents(context, report.pinned);
  return { ...report, ...mergeReports(report, earlier) };
}
