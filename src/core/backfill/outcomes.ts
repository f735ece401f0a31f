import { t } from '@vscode/l10n';
import { sentences } from '../text';
import { dayCount, formatCount, lineCount, listOf, sessionCount } from '../wording/words';
import { isFileSource } from './links';

export const OUTCOMES = ['captured', 'nothing', 'untrusted', 'unreadable', 'pending'] as const;
/** `pending` has lines that are not stored yet: outside the range, or after the last batch. */
export type Outcome = (typeof OUTCOMES)[number];
export type OutcomeCounts = Record<Outcome, number>;

/** Why a source is not trusted to be the user's own words. */
export type Distrust = 'subagent' | 'scheduled' | 'shared' | 'unvouched' | 'unmarked' | 'no-owner';

export function describeDistrust(why: Distrust): string {
  return {
    subagent: t`A subagent's prompts are an agent's words, not yours.`,
    scheduled: t`A schedule started it, not you.`,
    shared: t`It came through a channel where others may write, and nothing marks your own words.`,
    unvouched: t`Anyone could have written this file, so it is skipped unless you vouch for it.`,
    unmarked: t`It does not mark which messages are yours, so none counts unless you say that all are.`,
    'no-owner': t`It has no message known to be yours, and no reply to you that is free of outside content.`,
  }[why];
}

/** Whether to list this source by itself. Skipped subagents are only counted. */
export const needsExplaining = ({ id, outcome }: { id: string; outcome: Outcome }): boolean =>
  outcome === 'unreadable' || (outcome === 'untrusted' && isFileSource(id));

export const countUnmarked = (sources: readonly { why: string | null }[]): number =>
  sources.filter(({ why }) => why === describeDistrust('unmarked')).length;

export function describeOutcomes(counts: OutcomeCounts): string {
  const phrases: Record<Outcome, (sessions: string) => string> = {
    captured: (sessions) => t`Backfill has the lines of ${sessions}.`,
    nothing: (sessions) => t`Nothing in ${sessions} is worth keeping.`,
    untrusted: (sessions) => t`Backfill left out ${sessions} whose words may not be yours.`,
    unreadable: (sessions) => t`${sessions} could not be read.`,
    pending: (sessions) => t`Lines of ${sessions} are still to be kept.`,
  };
  const parts = OUTCOMES.map((outcome) => counts[outcome] > 0 && phrases[outcome](sessionCount(counts[outcome])));
  return sentences(...parts) || t`There was nothing to read.`;
}

export function describeBackfill(result: {
  mode: 'preview' | 'digest' | 'apply';
  candidateCount: number;
  days: readonly unknown[];
  writtenDiaryEntries: number;
  outcomes: OutcomeCounts;
  hasMore: boolean;
}): string {
  const lines = lineCount(result.candidateCount);
  const days = dayCount(result.days.length);
  const done = {
    preview: t`Found ${lines} to keep, from ${days}.`,
    digest: t`The diary has a digest of ${days}.`,
    apply: t`Kept ${lines} from ${days}.`,
  }[result.mode];
  return sentences(
    result.candidateCount === 0 ? t`There is no new line to keep.` : done,
    describeOutcomes(result.outcomes),
    result.hasMore && t`More lines remain to be backfilled.`,
  );
}

export function describeRollback(rolled: {
  removedCorpusLines: number;
  removedDiaryEntries: number;
  removedStagedEntries: number;
}): string {
  const { removedCorpusLines: lines, removedDiaryEntries: entries, removedStagedEntries: staged } = rolled;
  const removed = listOf([
    lines === 1 ? t`1 backfilled line` : t`${formatCount(lines)} backfilled lines`,
    entries === 1 ? t`1 diary entry` : t`${formatCount(entries)} diary entries`,
    staged === 1 ? t`1 suggested memory` : t`${formatCount(staged)} suggested memories`,
  ]);
  return t`Removed ${removed}.`;
}

export const describeMissingSources = (count: number): string =>
  t`The lines of ${sessionCount(count)} cannot be backfilled again, since neither the store nor the archive has them now.`;
