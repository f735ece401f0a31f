import type { Job } from '../../core/job';
import { bounded } from '../../core/transcript/bounds';
import type { Cursor, Entry, Passage, Usage } from '../../core/transcript/model';
import { PASSAGE_ENTRIES } from '../record-reader';

/** What one line of a log says. */
export interface LogRecord {
  at: number | null;
  /** A tool's call and its result share a `callId`, and are shown as one. A result has an `output`. */
  entries: (Entry & { callId?: string })[];
  /** Of the lines that share a `key`, only the one with the most output counts. */
  usage?: Usage & { costUsd?: number; key?: string };
  /** Its type is one that we do not know. It is counted, and otherwise passed over. */
  isUnknown?: boolean;
  /** A fork took it over from its parent, so a prompt in it opens no turn. */
  isInherited?: boolean;
}

/** `record` is absent for a line that cannot be read. Reading can resume at a `position`. */
export interface PlacedRecord {
  position: number;
  record: LogRecord | undefined;
}

type Spending = NonNullable<LogRecord['usage']>;

function withUsage(passage: Passage, spent: ReadonlyMap<unknown, Spending>): Passage {
  if (spent.size === 0) return passage;
  const sum = (name: keyof Usage | 'costUsd'): number =>
    [...spent.values()].reduce((total, usage) => total + (usage[name] ?? 0), 0);
  const usage = { inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens') };
  return { ...passage, usage, total: { costUsd: sum('costUsd') } };
}

/** Each prompt opens a turn. A cursor's state is the number of the turn before it. */
export async function* passagesOfRecords(
  records: AsyncIterable<PlacedRecord> | Iterable<PlacedRecord>,
  from: Cursor,
  job: Job,
): AsyncGenerator<Passage> {
  let [turn = 0] = from.state;
  let passage: Passage | undefined;
  const waiting = new Map<string | undefined, Entry>();
  const spent = new Map<unknown, Spending>();
  for await (const { position, record } of records) {
    await job.pause();
    const { at = null, entries = [], usage, isUnknown = false } = record ?? {};
    if (record && entries.length === 0 && !usage && !isUnknown) continue;

    const opensTurn = !record?.isInherited && entries.some(({ kind }) => kind === 'prompt');
    // A call stays with its result, and the lines of one reply with each other.
    const belongsHere = waiting.has(entries[0]?.callId) || spent.has(usage?.key);
    const isFull = (passage?.entries.length ?? 0) >= (belongsHere ? 4 : 1) * PASSAGE_ENTRIES;
    // An unreadable line starts a passage, so that it casts no doubt on the replies before it.
    if (!passage || opensTurn || isFull || (!record && passage.entries.length > 0)) {
      if (passage) yield withUsage(passage, spent);
      const cursor = { offset: position, state: [turn] };
      turn += Number(opensTurn);
      passage = { cursor, turn, opensTurn, startedAt: at, entries: [], badLines: 0 };
      waiting.clear();
      spent.clear();
    }
    passage.badLines += Number(!record);
    if (isUnknown) passage.unknownLines = (passage.unknownLines ?? 0) + 1;
    for (const { callId, ...whole } of entries) {
      const call = whole.output === undefined ? undefined : waiting.get(callId);
      if (call) {
        const { output, failed, untrusted = call.untrusted } = whole;
        Object.assign(call, bounded({ ...call, output, failed, untrusted }, position));
        waiting.delete(callId);
        continue;
      }
      const entry = bounded(whole, position);
      passage.entries.push(entry);
      if (callId !== undefined && entry.output === undefined) waiting.set(callId, entry);
    }
    const key = usage?.key ?? position;
    if (usage && usage.outputTokens >= (spent.get(key)?.outputTokens ?? 0)) spent.set(key, usage);
  }
  if (passage) yield withUsage(passage, spent);
}
