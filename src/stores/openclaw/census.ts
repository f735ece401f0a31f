import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { compareText } from '../../core/items';
import type { Job } from '../../core/job';
import { firstTitle, OPENING_PROMPTS } from '../../core/titles';
import type { Learn, Topic } from '../learning';
import { parseRecord } from './records';
import { FORMS, type Source } from './sources';

/** What takes a whole reading to learn. */
const summarySchema = z.object({
  fingerprint: z.string(),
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
type Summary = z.infer<typeof summarySchema>;

export interface Copy {
  source: Source;
  summary: Summary;
}

/** One conversation. It is read from the fullest of its copies. */
export interface Transcript extends Copy {
  id: string;
  copies: Copy[];
  /** The copy that OpenClaw's own list speaks of. */
  live: Source;
}

const addressOf = ({ file, name }: Source): string => `${file}#${name}`;

/** It yields where it may pause, so that it can run with a job or all at once. */
function* summarise(source: Source): Generator<void, Summary> {
  const summary: Summary = { fingerprint: source.stamp, bytes: 0, end: 0, turns: 0, startedAt: null, updatedAt: null };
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
    summary.fingerprint = '';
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

/** With `learn`, it reads only the sources that have changed. */
export async function takeCensus(sources: readonly Source[], job: Job, learn?: Learn): Promise<Transcript[]> {
  const things = sources.map((source, place) => ({ id: addressOf(source), source, place }));
  const topic: Topic<(typeof things)[number], Summary> = {
    name: 'summaries',
    schema: summarySchema,
    fingerprintOf: ({ source }) => source.stamp,
    async describe({ source, place }) {
      job.progress(place, sources.length);
      for (let steps = summarise(source), step = steps.next(); ; step = steps.next()) {
        if (step.done) return step.value;
        await job.pause();
      }
    },
  };
  const summaries = (await learn?.(topic, things)) ?? [];
  const copies: Copy[] = [];
  for (const thing of things)
    copies.push({
      source: thing.source,
      summary: summaries[thing.place] ?? (await topic.describe(thing, job, undefined)),
    });
  return transcriptsOf(copies);
}

/** One transcript, without a census. It reads only the sources that are named like it, as its copies are. */
export function lookUp(id: string, sources: readonly Source[]): Transcript | undefined {
  const short = id.replace(/-[\da-f]{8}$/, '');
  const copies = sources
    .filter((source) => source.id.includes(short) || id.includes(source.id))
    .map((source) => {
      for (let steps = summarise(source), step = steps.next(); ; step = steps.next())
        if (step.done) return { source, summary: step.value };
    });
  return transcriptsOf(copies).find((transcript) => transcript.id === id);
}

/** Puts the copies of each transcript together. */
function transcriptsOf(copies: Copy[]): Transcript[] {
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
    return { ...(group.toSorted(fullestFirst)[0] as Copy), id, copies: group, live: live.source };
  });
}
