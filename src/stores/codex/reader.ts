import { t } from '@vscode/l10n';
import { errorCode, KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Cursor, Entry, Passage } from '../../core/transcript/model';
import type { Chunks } from '../../system/chunks';
import { lineRuns, type Line } from '../../system/lines';
import { unzstdChunks } from '../../system/zstd';
import type { Reader } from '../abilities';
import type { SessionSource } from '../files/layout';
import { passagesOfRecords, type PlacedRecord } from '../files/passages';
import { inReadingOrder } from './logs';
import { parseRecord, type CodexRecord } from './records';

/** In a cursor, in place of the running totals, once those must not be counted. */
const NO_TOTALS = [-1, -1];

/** A position counts the bytes of all of the session's files, unpacked and in order. */
export function readerOf(source: SessionSource, job: Job): Reader {
  const { startedAt, updatedAt, logBytes, hasOthers } = source;
  return {
    end: hasOthers ? Infinity : logBytes,
    bytes: logBytes,
    facts: async () => ({ startedAt, updatedAt, model: await firstModel(source) }),
    read: (from = { offset: 0, state: [] }) => passagesOf(source, from, job),
    async raw(at) {
      for await (const { lines } of runsOf(source, at))
        for (const { bytes } of lines) return bytes.toString('utf8', 0, MAX_RAW_BYTES);
      throw new KeeperError('missing', t`The session has no record ${at}.`);
    },
  };
}

/** The lines from a position on. A file's last line never runs into the next file's first. */
async function* runsOf(
  source: SessionSource,
  from: number,
): AsyncGenerator<{ lines: Iterable<Line>; isRevert: boolean }> {
  let position = source.logBytes;
  if (from < position || !source.hasOthers)
    for await (const lines of lineRuns(source.log(from), from)) yield { lines, isRevert: false };

  async function* unread(chunks: Chunks): Chunks {
    for await (const chunk of chunks) {
      const skipped = Math.max(0, from - position);
      position += chunk.length;
      if (skipped < chunk.length) yield chunk.subarray(skipped);
    }
  }
  for (const { name, id, part, isPacked } of inReadingOrder(source.hasOthers ? await source.others() : [])) {
    if (part === id && source.logBytes > 0) continue;
    const chunks = isPacked ? unzstdChunks(source.read(name)) : source.read(name);
    for await (const lines of lineRuns(unread(chunks), Math.max(from, position)))
      yield { lines, isRevert: part !== id };
  }
}

async function firstModel(source: SessionSource): Promise<string | null> {
  for await (const { lines } of runsOf(source, 0))
    for (const line of lines) {
      const model = line.bytes.includes('"turn_context"') ? parseRecord(line)?.model : undefined;
      if (model !== undefined || line.end > MIB) return model ?? null;
    }
  return null;
}

/** A cursor's state is the turn, and then the running totals of tokens as they were before its line. */
async function* passagesOf(source: SessionSource, from: Cursor, job: Job): AsyncGenerator<Passage> {
  const totalsBefore = new Map<number, number[]>();
  let totals = from.state.slice(1);

  /** Where each response has a record of its usage, the running totals repeat it. In a fork they include its parent's. */
  function usageOf({ usage, runningTotal: total, header }: CodexRecord): CodexRecord['usage'] {
    if (usage || (typeof header === 'object' && header.base !== undefined)) totals = NO_TOTALS;
    const [input = 0, output = 0] = totals;
    if (!total || input < 0) return usage;
    totals = [total.inputTokens, total.outputTokens];
    // A total that falls has begun again from zero.
    if (total.inputTokens < input || total.outputTokens < output) return total;
    return { inputTokens: total.inputTokens - input, outputTokens: total.outputTokens - output };
  }

  async function* records(): AsyncGenerator<PlacedRecord> {
    let position = from.offset;
    try {
      for await (const { lines, isRevert } of runsOf(source, from.offset))
        for (const line of lines) {
          position = line.end;
          if (line.bytes.length < 3 && line.bytes.toString().trim() === '') continue;
          totalsBefore.set(line.start, totals);
          const record = parseRecord(line);
          const entries = record ? [...notesOf(record, isRevert), ...record.entries] : [];
          yield { position: line.start, record: record && { ...record, entries, usage: usageOf(record) } };
        }
    } catch (error) {
      // What came before the damage in a compressed log is still worth reading.
      if (errorCode(error) !== 'damaged' || position === 0) throw error;
      yield { position, record: undefined };
    }
  }

  for await (const passage of passagesOfRecords(records(), from, job)) {
    const { offset, state } = passage.cursor;
    for (const position of totalsBefore.keys()) {
      if (position >= offset) break;
      totalsBefore.delete(position);
    }
    yield { ...passage, cursor: { offset, state: [...state, ...(totalsBefore.get(offset) ?? [])] } };
  }
}

function notesOf({ header }: CodexRecord, isRevert: boolean): Entry[] {
  if (typeof header !== 'object') return [];
  if (isRevert)
    return [{ kind: 'note', text: t`The session was taken back to an earlier turn, and goes on from there.` }];
  const earlier = header.forkOf ?? header.base;
  return earlier === undefined ? [] : [{ kind: 'note', text: t`This is a fork. It continues session ${earlier}.` }];
}
