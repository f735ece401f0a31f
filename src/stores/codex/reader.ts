import { t } from '@vscode/l10n';
import { errorCode } from '../../core/errors';
import type { Job } from '../../core/job';
import type { Entry } from '../../core/transcript/model';
import type { Chunks } from '../../system/chunks';
import { lineRuns, type Line } from '../../system/lines';
import { unzstdChunks } from '../../system/zstd';
import type { Reader } from '../abilities';
import type { SessionSource } from '../files/layout';
import { firstLineOf, firstModelOf, readerOfRecords, type PlacedRecord } from '../reader';
import { inReadingOrder } from './logs';
import { parseRecord, type CodexRecord } from './records';

/** In a cursor, in place of the running totals, once those must not be counted. */
const NO_TOTALS = [-1, -1];

/** A position counts the bytes of all of the session's files, unpacked and in order. */
export function readerOf(source: SessionSource, job: Job): Reader {
  const { startedAt, updatedAt, logBytes, hasOthers } = source;
  return readerOfRecords(job, {
    end: hasOthers ? Infinity : logBytes,
    bytes: logBytes,
    facts: async () => ({ startedAt, updatedAt, model: await firstModelOf(runsOf(source, 0), modelIn) }),
    from: (position, totals) => recordsOf(source, position, totals),
    raw: (position) => firstLineOf(runsOf(source, position)),
  });
}

const modelIn = (line: Line) => (line.bytes.includes('"turn_context"') ? parseRecord(line)?.model : undefined);

/** The lines from a position on. A file's last line never runs into the next file's first. */
async function* runsOf(source: SessionSource, from: number): AsyncGenerator<Iterable<Line> & { isRevert?: boolean }> {
  let position = source.logBytes;
  if (from < position || !source.hasOthers) yield* lineRuns(source.log(from), from);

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
      yield Object.assign(lines, { isRevert: part !== id });
  }
}

/** The prompts of a subagent or an approval review are an agent's words. */
const isSubagents = (first: CodexRecord | undefined): boolean =>
  typeof first?.header === 'object' && first.header.isSubagent === true;

async function beginsAsSubagent(source: SessionSource): Promise<boolean> {
  for await (const lines of runsOf(source, 0)) for (const line of lines) return isSubagents(parseRecord(line));
  return false;
}

/** `totals` are the running totals of tokens as they were before the first line. */
async function* recordsOf(source: SessionSource, from: number, totals: number[]): AsyncGenerator<PlacedRecord> {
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

  let position = from;
  try {
    let isDelegated = from > 0 && (await beginsAsSubagent(source));
    for await (const lines of runsOf(source, from))
      for (const line of lines) {
        position = line.end;
        if (line.bytes.length < 3 && line.bytes.toString().trim() === '') continue;
        const [state, record] = [totals, parseRecord(line)];
        if (line.start === 0) isDelegated = isSubagents(record);
        const said = record?.entries.map((entry) =>
          isDelegated && entry.kind === 'prompt' ? { ...entry, untrusted: true } : entry,
        );
        const entries = [...(record ? notesOf(record, lines.isRevert) : []), ...(said ?? [])];
        yield { position: line.start, state, record: record && { ...record, entries, usage: usageOf(record) } };
      }
  } catch (error) {
    // What came before the damage in a compressed log is still worth reading.
    if (errorCode(error) !== 'damaged' || position === 0) throw error;
    yield { position, record: undefined };
  }
}

function notesOf({ header }: CodexRecord, isRevert = false): Entry[] {
  if (typeof header !== 'object') return [];
  if (isRevert)
    return [{ kind: 'note', text: t`The session was taken back to an earlier turn, and goes on from there.` }];
  const earlier = header.forkOf ?? header.base;
  return earlier === undefined ? [] : [{ kind: 'note', text: t`This is a fork. It continues session ${earlier}.` }];
}
