import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import type { Job } from '../core/job';
import { MIB } from '../core/sizes';
import { MAX_RAW_BYTES, PASSAGE_CHARACTERS, sizeOf } from '../core/transcript/bounds';
import type { Cursor, Entry, Facts, Passage, Usage } from '../core/transcript/model';
import type { Line } from '../system/lines';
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
  /** Its type is one that we do not know. It is counted, and otherwise passed over. */
  isUnknown?: boolean;
  /** A prompt in it opens no turn, as when a fork took it over from its parent. */
  isInherited?: boolean;
}

/** `record` is absent for a line that cannot be read. Reading can resume at a `position`. */
export interface PlacedRecord<T = LogRecord> {
  position: number;
  record: T | undefined;
  /** What the store needs besides the position to resume here. */
  state?: readonly number[];
}

/** One session, as its store gives it. */
export interface Records extends Pick<Reader, 'end' | 'bytes'> {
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
  facts: async () => records.facts(),
  read: (from = { offset: 0, state: [] }) => passagesOf(records, from, job),
  async raw(at) {
    const text = await records.raw(at);
    if (text === undefined) throw new KeeperError('missing', t`The session has no record ${at}.`);
    return text;
  },
});

export async function firstLineOf(runs: AsyncIterable<Iterable<Line>>): Promise<string | undefined> {
  for await (const lines of runs) for (const { bytes } of lines) return bytes.toString('utf8', 0, MAX_RAW_BYTES);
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
  for await (const { position, record, state = [] } of records.from(from.offset, from.state.slice(1))) {
    await job.pause();
    const { at = null, entries = [], usage, isUnknown = false } = record ?? {};
    const isBlank = record && entries.length === 0 && !usage && !isUnknown;
    // A total needs a passage to carry it, even if no record says anything.
    if (isBlank && (passage || !total)) continue;

    const opensTurn = !record?.isInherited && entries.some(({ kind }) => kind === 'prompt');
    // A call stays with its result, and the lines of one reply with each other.
    const belongsHere = waiting.has(entries[0]?.callId) || spent.has(usage?.key);
    const fill = Math.max((passage?.entries.length ?? 0) / PASSAGE_ENTRIES, characters / PASSAGE_CHARACTERS);
    const isFull = fill >= (belongsHere ? 4 : 1);
    // An unreadable line starts a passage, so that it casts no doubt on the replies before it.
    if (!passage || opensTurn || isFull || (!record && passage.entries.length > 0)) {
      if (passage) yield withUsage(passage, spent);
      const cursor = { offset: position, state: [turn, ...state] };
      turn += Number(opensTurn);
      passage = { cursor, turn, opensTurn, startedAt: at, entries: [], badLines: 0 };
      characters = 0;
      waiting.clear();
      spent.clear();
    }
    passage.badLines += Number(!record);
    if (isUnknown) (passage.unknownTypes ??= []).push('');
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
