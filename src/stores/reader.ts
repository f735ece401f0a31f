import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import type { Job } from '../core/job';
import { formatSize, MIB } from '../core/sizes';
import { PASSAGE_CHARACTERS, sizeOf } from '../core/transcript/bounds';
import type { Cursor, Entry, Facts, Passage, Usage } from '../core/transcript/model';
import type { Chunks } from '../system/chunks';
import { lineRuns, MAX_LINE_BYTES, type Line } from '../system/lines';
import type { Reader } from './abilities';

/** The same for all stores, so that pages and search treat them alike. */
export const PASSAGE_ENTRIES = 60;

/** What one line of a log, or one row of a database, says. */
export interface LogRecord {
  at: number | null;
  /** A tool's call and its result share a `callId`, and are shown as one. A result has an `output`. */
  entries: (Entry & { callId?: string })[];
  /** Of the lines that share a `key`, only the one with the most output counts. */
  usage?: Usage & { costUsd?: number; key?: string };
  /** Its type, or that of a part of it, if we do not know that. It is counted. */
  unknownType?: string;
  /** A prompt in it opens no turn, as when a fork took it over from its parent. */
  isInherited?: boolean;
}

/** Whether it begins a turn of its session. */
export const isOpening = ({ entries, isInherited }: LogRecord): boolean =>
  !isInherited && entries.some(({ kind, isAside, isAutomatic }) => (kind === 'prompt' ? !isAside : isAutomatic));

/** `/status` is for the agent and `!ls` for the shell, so neither is a request to the model. */
export const isCommand = (line: string): boolean => /^\s*(?:!|\/[\w:-]+(?:\s|$))/.test(line);

/** An agent's set phrase for a plan that the user has accepted. The plan is the model's, though it comes in the user's role. */
export const acceptedPlan = (phrase: string, plan: string): Entry[] => [
  { kind: 'note', label: t`Plan accepted`, text: phrase, isAutomatic: true },
  ...(plan.trim() === '' ? [] : [{ kind: 'reply', label: t`plan`, text: plan.trim(), untrusted: true } as const]),
];

/** It titles a session that begins with an accepted plan. */
export const headingOfPlan = ([phrase, plan]: readonly Entry[]): string | undefined =>
  phrase?.kind === 'note' && phrase.isAutomatic ? /[^#\s].*/.exec(plan?.text ?? '')?.[0] : undefined;

/** What the user picked or typed when the agent asked. */
export const answersOf = (answers: readonly string[]): Entry[] =>
  answers.filter(Boolean).map((text) => ({ kind: 'prompt', label: t`answer`, text, isAside: true, isAutomatic: true }));

/** The words of an inherited turn count in the session where it took place. */
export const asInherited = (entry: Entry): Entry =>
  entry.kind === 'prompt' || entry.kind === 'reply' ? { ...entry, label: t`before the fork`, untrusted: true } : entry;

/** For a prompt that comes in the user's role, and that someone else wrote. */
export const notTheUsers = (entry: Entry): Entry => (entry.kind === 'prompt' ? { ...entry, untrusted: true } : entry);

/** Stands in the place of a line that is too long to be read with the others. */
export const tooLongAt = (rawAt: number): Entry => ({
  kind: 'note',
  text: t`A line of more than ${formatSize(MAX_LINE_BYTES)} is left out here.`,
  rawAt,
});

/** `record` is absent for a line that cannot be read. Reading can resume at a `position`. */
export interface PlacedRecord<T = LogRecord> {
  position: number;
  record: T | undefined;
  /** Why there is no `record`. */
  isTooLong?: boolean;
  /** What the store needs besides the position to resume here. */
  state?: readonly number[];
}

/** One session, as its store gives it. */
export interface Records extends Pick<Reader, 'end' | 'bytes' | 'rewinds'> {
  facts(): Facts | Promise<Facts>;
  /** `state` is that of the record at the position, and empty at the beginning. */
  from(position: number, state: number[]): AsyncIterable<PlacedRecord> | Iterable<PlacedRecord>;
  /** `undefined` if no record is there. */
  raw(position: number): string | undefined | Promise<string | undefined>;
  /** The agent's own total for the whole session. */
  total?: Passage['total'];
}

export const readerOfRecords = (job: Job, records: Records): Reader => ({
  end: records.end,
  bytes: records.bytes,
  rewinds: records.rewinds,
  facts: async () => records.facts(),
  read: (from = { offset: 0, state: [] }) => passagesOf(records, from, job),
  async raw(at) {
    const text = await records.raw(at);
    if (text === undefined) throw new KeeperError('missing', t`The session has no record ${at}.`);
    return text;
  },
});

/** `start` is the position at which the file begins. */
export type FileLines = Iterable<Line> & { name: string; start: number };

/** The lines from a position on, of files whose bytes are counted on from `position`. No line spans two files. */
export async function* linesOfFiles(
  names: readonly string[],
  read: (name: string) => Chunks,
  position: number,
  from: number,
  maxBytes?: number,
): AsyncGenerator<FileLines> {
  async function* unread(chunks: Chunks): Chunks {
    for await (const chunk of chunks) {
      const skipped = Math.max(0, from - position);
      position += chunk.length;
      if (skipped < chunk.length) yield chunk.subarray(skipped);
    }
  }
  for (const name of names) {
    const start = position;
    for await (const lines of lineRuns(unread(read(name)), Math.max(from, start), maxBytes))
      yield Object.assign(lines, { name, start });
  }
}

/** `runs` must have been read with `MAX_RAW_BYTES` as their limit. */
export async function firstLineOf(runs: AsyncIterable<Iterable<Line>>): Promise<string | undefined> {
  for await (const lines of runs)
    for (const { bytes, start, end, cut } of lines) {
      if (!cut) return bytes.toString();
      throw new KeeperError(
        'too-large',
        t`The line takes ${formatSize(end - start)} from byte ${start} of the log, which is more than can be shown.`,
      );
    }
  return undefined;
}

/** A model that a log does not name near its beginning is not worth the reading. */
export async function firstModelOf(
  runs: AsyncIterable<Iterable<Line>>,
  modelIn: (line: Line) => string | undefined,
): Promise<string | null> {
  for await (const lines of runs)
    for (const line of lines) {
      const model = modelIn(line);
      if (model || line.end > MIB) return model || null;
    }
  return null;
}

type Spending = NonNullable<LogRecord['usage']>;

function withUsage(passage: Passage, spent: ReadonlyMap<unknown, Spending>): Passage {
  if (spent.size === 0) return passage;
  const sum = (name: keyof Usage | 'costUsd'): number =>
    [...spent.values()].reduce((all, usage) => all + (usage[name] ?? 0), 0);
  const usage = { inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens') };
  return { ...passage, usage, total: { costUsd: sum('costUsd') } };
}

/** Each prompt opens a turn. A cursor's state is the number of the turn before it, and then its record's state. */
async function* passagesOf(records: Records, from: Cursor, job: Job): AsyncGenerator<Passage> {
  const { total } = records;
  let [turn = 0] = from.state;
  let passage: Passage | undefined;
  let characters = 0;
  const waiting = new Map<string | undefined, Entry>();
  const spent = new Map<unknown, Spending>();
  for await (const { position, record, isTooLong, state = [] } of records.from(from.offset, from.state.slice(1))) {
    await job.pause();
    const { at = null, entries = [], usage, unknownType } = record ?? {};
    const isBlank = record && entries.length === 0 && !usage && unknownType === undefined;
    // A total needs a passage to carry it, even if no record says anything.
    if (isBlank && (passage || !total)) continue;

    const opensTurn = record !== undefined && isOpening(record);
    // A call stays with its result, and the lines of one reply with each other.
    const belongsHere = waiting.has(entries[0]?.callId) || spent.has(usage?.key);
    const fill = Math.max((passage?.entries.length ?? 0) / PASSAGE_ENTRIES, characters / PASSAGE_CHARACTERS);
    const isFull = fill >= (belongsHere ? 4 : 1);
    // An unreadable line starts a passage, so that it casts no doubt on the replies before it.
    // So does a command, since a rewind can begin or end there.
    const hasCommand = entries.some((entry) => entry.isCommand) && waiting.size === 0;
    if (!passage || opensTurn || isFull || hasCommand || (!record && passage.entries.length > 0)) {
      if (passage) yield withUsage(passage, spent);
      const cursor = { offset: position, state: [turn, ...state] };
      turn += Number(opensTurn);
      passage = { cursor, turn, opensTurn, startedAt: at, entries: [], badLines: 0 };
      characters = 0;
      waiting.clear();
      spent.clear();
    }
    passage.badLines += Number(!record);
    if (!record && isTooLong) passage.entries.push(tooLongAt(position));
    if (unknownType !== undefined) (passage.unknownTypes ??= []).push(unknownType);
    for (const { callId, ...entry } of entries) {
      characters += sizeOf(entry);
      const call = entry.output === undefined ? undefined : waiting.get(callId);
      if (call) {
        const { output, failed, untrusted = call.untrusted } = entry;
        Object.assign(call, { output, failed, untrusted });
        waiting.delete(callId);
        continue;
      }
      passage.entries.push(entry);
      if (callId !== undefined && entry.output === undefined) waiting.set(callId, entry);
    }
    const key = usage?.key ?? position;
    if (usage && usage.outputTokens >= (spent.get(key)?.outputTokens ?? 0)) spent.set(key, usage);
  }
  if (passage) yield { ...withUsage(passage, spent), ...(total && { total }) };
}
