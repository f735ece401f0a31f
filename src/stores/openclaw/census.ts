import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { compareText } from '../../core/items';
import type { Job } from '../../core/job';
import { firstTitle, OPENING_PROMPTS } from '../../core/titles';
import { parseRecord } from './records';
import { FORMS, type Source } from './sources';

/** What takes a whole reading to learn. */
export const summarySchema = z.object({
  stamp: z.string(),
  bytes: z.number(),
  end: z.number(),
  turns: z.number(),
  sessionId: z.string().optional(),
  /** A hash of its first message, which all copies of a transcript share. */
  beginning: z.string().optional(),
  title: z.string().optional(),
  model: z.string().optional(),
  startedAt: z.number().nullable(),
  updatedAt: z.number().nullable(),
  problem: z.string().optional(),
});
export type Summary = z.infer<typeof summarySchema>;

export interface Copy {
  source: Source;
  summary: Summary;
}

/** One conversation. It is read from the fullest of its copies. */
export interface Transcript extends Copy {
  id: string;
  copies: Copy[];
}

export const addressOf = ({ file, name }: Source): string => `${file}#${name}`;

/** Work that yields where it may pause, so that it can run with a job or all at once. */
type Steps<T> = Generator<void, T>;

export async function finishWith<T>(job: Job, steps: Steps<T>): Promise<T> {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    await job.pause();
  }
}

export function finishNow<T>(steps: Steps<T>): T {
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

function* summarise(source: Source): Steps<Summary> {
  const summary: Summary = { stamp: source.stamp, bytes: 0, end: 0, turns: 0, startedAt: null, updatedAt: null };
  let last: string | undefined;
  try {
    summary.bytes = source.weigh();
    for (const { text = '?', next, damage } of source.records(0)) {
      yield;
      summary.end = next;
      summary.problem = damage;
      if (text.trim() === '') continue;
      last = text;
      // Parsing is the slow part, and once the model is known only prompts add anything.
      if (summary.model !== undefined && !text.includes('"user"')) continue;
      const { sessionId, role, at = null, entries = [], model } = parseRecord(text) ?? {};
      summary.sessionId ??= sessionId;
      summary.startedAt ??= at;
      summary.model ??= model;
      if (role !== undefined)
        summary.beginning ??= createHash('sha1').update([at, role, entries[0]?.text].join()).digest('hex');
      const prompt = entries.find(({ kind }) => kind === 'prompt');
      if (prompt && ++summary.turns <= OPENING_PROMPTS) summary.title ??= firstTitle(prompt.text);
    }
    if (last !== undefined && (summary.sessionId ?? summary.beginning) === undefined)
      summary.problem ??= t`It is not an OpenClaw transcript: no line is a session's header or a message.`;
  } catch (error) {
    summary.problem = errorSentence(error);
    // A busy database or a refused file may be readable next time.
    summary.stamp = '';
  }
  return { ...summary, updatedAt: parseRecord(last ?? '')?.at ?? source.changedAt };
}

const fullestFirst = (a: Copy, b: Copy): number =>
  b.summary.turns - a.summary.turns ||
  Number(a.summary.problem !== undefined) - Number(b.summary.problem !== undefined) ||
  (b.summary.updatedAt ?? 0) - (a.summary.updatedAt ?? 0) ||
  liveFirst(a, b);

const liveFirst = (a: Copy, b: Copy): number =>
  FORMS.indexOf(a.source.form) - FORMS.indexOf(b.source.form) ||
  Number(b.source.isInDatabase) - Number(a.source.isInDatabase) ||
  compareText(b.source.name, a.source.name) ||
  compareText(a.source.file, b.source.file);

/** After a reset, an archive and the live transcript can be two conversations under one id. The archive then gets this one. */
export function longIdOf({ source, summary }: Copy): string {
  const suffix = summary.beginning ?? createHash('sha1').update(addressOf(source)).digest('hex');
  return `${source.id}-${suffix.slice(0, 8)}`;
}

/** Reads the sources that `known` has no current summary of, and puts the copies of each transcript together. */
export function* takeCensus(
  sources: readonly Source[],
  known: ReadonlyMap<string, Summary>,
  progress: Job['progress'],
): Steps<Transcript[]> {
  const copies: Copy[] = [];
  for (const source of sources) {
    const summary = known.get(addressOf(source));
    if (summary?.stamp !== source.stamp) progress(copies.length, sources.length);
    copies.push({ source, summary: summary?.stamp === source.stamp ? summary : yield* summarise(source) });
  }
  const groups = new Map<string, Copy[]>();
  const groupsByName = new Map<string, Copy[]>();
  for (const copy of copies.sort(liveFirst)) {
    const { source, summary } = copy;
    const identity = [summary.sessionId ?? addressOf(source), summary.beginning].join();
    // An archive's name is unique, so it also shows whose copy a damaged one is.
    const isArchive = source.form !== 'database' && source.form !== 'file';
    const group = (isArchive ? groupsByName.get(source.name) : undefined) ?? groups.get(identity) ?? [];
    if (group.length === 0 || !groups.has(identity)) groups.set(identity, group);
    groupsByName.set(source.name, group);
    group.push(copy);
  }
  const taken = new Set<string>();
  return [...new Set(groups.values())].map((group) => {
    const [live] = group as [Copy];
    const id = taken.has(live.source.id) ? longIdOf(live) : live.source.id;
    taken.add(id);
    return { ...(group.toSorted(fullestFirst)[0] as Copy), id, copies: group };
  });
}

/** The copy that OpenClaw's own list speaks of. */
export const liveCopyOf = ({ copies }: Transcript): Source => (copies[0] as Copy).source;
