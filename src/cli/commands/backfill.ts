import { calendarOf } from '../../core/backfill/calendar';
import {
  describeBackfill,
  describeMissingSources,
  describeRollback,
  needsExplaining,
} from '../../core/backfill/outcomes';
import { cancellation, KeeperError } from '../../core/errors';
import { matchesOf } from '../../core/id-matching';
import { oneLine } from '../../core/text';
import { parseTime } from '../../core/times';
import * as backfilling from '../../keeper/backfill';
import { remember, stagedMemories, unremembered } from '../../keeper/backfill/memories';
import type { Context } from '../../keeper/context';
import { onlyMatch } from '../../keeper/ids/resolve';
import { canAsk, confirm } from '../confirm';
import { parseDuration } from '../durations';
import { usageError, type Flags } from '../flags';
import type { Outcome } from '../output';
import { table } from '../tables';

export async function backfill(context: Context, flags: Flags): Promise<Outcome> {
  const { limitDays, timezone, file: files, trust: vouched, oneBatch, digest, apply } = flags;
  if (digest && apply) throw usageError('Give either --digest or --apply.');
  if (flags.rollback) return rollBack(context, flags);

  const [from, to] = [flags.from, flags.to].map((day) => {
    const age = parseDuration(day ?? '');
    return age === undefined ? day : calendarOf({ timezone }).dayOf(context.now - age);
  });
  const mode = apply ? 'apply' : digest ? 'digest' : 'preview';
  const result = await backfilling.backfill(context, { mode, from, to, limitDays, timezone, files, vouched, oneBatch });
  const explained = result.sources.filter(needsExplaining);
  const lines = (): string[] => [
    ...result.days.flatMap(({ day, candidateCount, topCandidates }) => [
      `${day} (${candidateCount})`,
      ...topCandidates.map((line) => `  ${line}`),
    ]),
    ...explained.map(({ id, why }) => oneLine(`${id}: ${why ?? ''}`)),
    describeBackfill(result),
    ...(result.candidateCount === 0
      ? []
      : [
          mode === 'preview'
            ? 'Add --apply to keep them, or --digest for the diary alone.'
            : `Diary: ${oneLine(result.diary)}`,
        ]),
  ];
  return {
    json: { ...result, applied: apply },
    lines,
    troubled: result.cancelled || (apply && result.outcomes.unreadable > 0),
  };
}

async function rollBack(context: Context, { json }: Flags): Promise<Outcome> {
  // Backfill's lines may be all that is left of those sessions.
  const lostCount = !json && canAsk() ? backfilling.lostSources(context).length : 0;
  if (lostCount > 0 && !(await confirm(`${describeMissingSources(lostCount)} Roll back?`))) throw cancellation();
  const rollback = await backfilling.rollBack(context);
  const { missingSources: lost } = rollback;
  return {
    json: { applied: false, days: [], candidateCount: 0, rollback },
    lines: () => [
      describeRollback(rollback),
      ...(lost.length > 0 ? [describeMissingSources(lost.length), ...lost.map((id) => `  ${oneLine(id)}`)] : []),
    ],
  };
}

export async function memories(context: Context, { accept, limit = 30 }: Flags): Promise<Outcome> {
  const staged = stagedMemories(context).map(({ hash, ...memory }) => ({ id: hash.slice(0, 10), ...memory }));
  if (accept) {
    const candidates = staged.map(({ id, day, text }) => ({ id, time: parseTime(day), title: () => text }));
    const texts = accept.map((id) => {
      const memory = onlyMatch(id, matchesOf(id, candidates));
      if (!memory) throw new KeeperError('missing', `${id} is not a staged memory, so nothing was added.`);
      return memory.title();
    });
    const { file, added } = await remember(context, { texts });
    return {
      json: { file, added },
      lines: () => [oneLine(`Added ${added} to ${file}. That file may be committed with the project.`)],
    };
  }
  const open =
    context.store.rulesFile && new Set(unremembered(context, { texts: staged.map(({ text }) => text) }).texts);
  const shown = staged.filter(({ text }) => open?.has(text) ?? true).slice(0, limit);
  const rows = shown.map(({ id, isLasting, day, text }) => [id, isLasting ? 'likely' : '', day, text]);
  const closing =
    shown.length === 0 ? 'Nothing is staged.' : 'Add --accept with ids to make them project instructions.';
  return { json: { memories: shown }, lines: () => [...table(['ID', 'LASTING', 'DAY', 'TEXT'], rows), closing] };
}
