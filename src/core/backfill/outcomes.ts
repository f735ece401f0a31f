import { t } from '@vscode/l10n';
import { sentences } from '../text';
import { dayCount, formatCount, lineCount } from '../wording/words';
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
  const labels: Record<Outcome, string> = {
    captured: t`captured`,
    nothing: t`with nothing to capture`,
    untrusted: t`untrusted`,
    unreadable: t`unreadable`,
    pending: t`not captured yet`,
  };
  const parts = OUTCOMES.flatMap((outcome) =>
    counts[outcome] > 0 ? `${formatCount(counts[outcome])} ${labels[outcome]}` : [],
  );
  return parts.length === 0 ? t`There was nothing to read.` : t`Sources: ${parts.join(', ')}.`;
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
  const lines = formatCount(rolled.removedCorpusLines);
  const entries = formatCount(rolled.removedDiaryEntries);
  const staged = formatCount(rolled.removedStagedEntries);
  return t`Removed backfilled lines: ${lines}; diary entries: ${entries}; suggested memories: ${staged}.`;
}

export const describeMissingSources = (count: number): string =>
  t`Sources in neither the store nor the archive: ${formatCount(count)}. Their lines can be backfilled again only if they are restored.`;
