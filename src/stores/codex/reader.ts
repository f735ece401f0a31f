import { t } from '@vscode/l10n';
import { errorCode } from '../../core/errors';
import type { Job } from '../../core/job';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Entry } from '../../core/transcript/model';
import type { Chunks } from '../../system/chunks';
import { lineRuns, type Line } from '../../system/lines';
import { unzstdChunks } from '../../system/zstd';
import type { Reader, RewindFinder } from '../abilities';
import type { SessionSource } from '../files/layout';
import { isPacked } from '../files/mentions';
import {
  asInherited,
  firstLineOf,
  firstModelOf,
  isOpening,
  linesOfFiles,
  notTheUsers,
  readerOfRecords,
  type FileLines,
  type LogRecord,
  type PlacedRecord,
} from '../reader';
import { answersIn, QUESTION } from './entries';
import { inReadingOrder } from './logs';
import {
  isParentsLine,
  isParentsTurn,
  parseRecord,
  START_BYTES,
  startOf,
  type CodexRecord,
  type Header,
} from './records';

/** In a cursor, in place of the running totals, once those must not be counted. */
const NO_TOTALS = [-1, -1];

/** A position counts the bytes of all of the session's files, unpacked and in order. */
export function readerOf(source: SessionSource, job: Job): Reader {
  const { startedAt, updatedAt, logBytes, hasOthers } = source;
  return readerOfRecords(job, {
    end: hasOthers ? Infinity : logBytes,
    bytes: logBytes,
    facts: async () => ({ startedAt, updatedAt, model: await firstModelOf(runsOf(source, 0), modelIn) }),
    rewinds: { linesFrom: (position) => runsOf(source, position), newFinder: rewindFinder },
    from: (position, state) => recordsOf(source, position, state),
    raw: (position) => firstLineOf(runsOf(source, position, MAX_RAW_BYTES)),
  });
}

const modelIn = (line: Line) => (line.bytes.includes('"turn_context"') ? parseRecord(line)?.model : undefined);

/** The lines from a position on. */
async function* runsOf(
  source: SessionSource,
  from: number,
  maxBytes?: number,
): AsyncGenerator<Iterable<Line> & Partial<FileLines>> {
  if (from < source.logBytes || !source.hasOthers) yield* lineRuns(source.log(from), from, maxBytes);
  const names = inReadingOrder(await source.others()).flatMap(({ name, id, part }) =>
    part === id && source.logBytes > 0 ? [] : name,
  );
  const read = (name: string): Chunks => (isPacked(name) ? unzstdChunks(source.read(name)) : source.read(name));
  yield* linesOfFiles(names, read, source.logBytes, from, maxBytes);
}

const headerIn = (record: CodexRecord | undefined): Header | undefined =>
  typeof record?.header === 'object' ? record.header : undefined;

async function firstHeaderOf(source: SessionSource): Promise<Header | undefined> {
  for await (const lines of runsOf(source, 0)) for (const line of lines) return headerIn(parseRecord(line));
  return undefined;
}

const MAY_REWIND = /"(?:UserMessage|user_message|thread_rolled_back|session_meta)"/;

/** A rollback names a number of turns. A revert begins a new file, which names the last line that stands. */
function rewindFinder(): RewindFinder {
  const turns: { start: number; ordinal: number }[] = [];
  return (line) => {
    const record = MAY_REWIND.test(startOf(line)) ? parseRecord(line) : undefined;
    if (!record) return undefined;
    if (isOpening(record)) turns.push({ start: line.start, ordinal: record.ordinal ?? -1 });
    const { baseEndsAt = Infinity } = headerIn(record) ?? {};
    const kept = turns.findLastIndex(({ ordinal }) => ordinal < baseEndsAt) + 1 - (record.rollsBack ?? 0);
    return turns.splice(Math.max(0, kept))[0]?.start;
  };
}

/** A state is the running totals of tokens before a line, and then 1 if the line is in a turn of the session's parent. */
async function* recordsOf(source: SessionSource, from: number, first: number[]): AsyncGenerator<PlacedRecord> {
  let [totals, isParents] = [first.slice(0, 2), first[2] === 1];
  const questions = new Set<string | undefined>();
  function withAnswers({ entries, repeated = [] }: CodexRecord): LogRecord['entries'] {
    const [entry] = [...entries, ...repeated];
    if (entry?.label === QUESTION) questions.add(entry.callId);
    return entry?.output !== undefined && questions.delete(entry.callId)
      ? [entry, ...answersIn(entry.output)]
      : entries;
  }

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
    let header = from > 0 ? await firstHeaderOf(source) : undefined;
    for await (const lines of runsOf(source, from))
      for (const line of lines) {
        position = line.end;
        if (line.bytes.length < START_BYTES && line.bytes.toString().trim() === '') continue;
        const [state, record] = [isParents ? [totals[0] ?? 0, totals[1] ?? 0, 1] : totals, parseRecord(line)];
        if (!record) {
          yield { position: line.start, state, record, isTooLong: line.cut };
          continue;
        }
        // The header can recur, and a copy of a parent has the parent's.
        const opening = line.start === (lines.start ?? 0) ? headerIn(record) : undefined;
        if (line.start === 0) header = opening;
        if (record.turnId !== undefined) isParents = isParentsTurn(record.turnId, source.id, header);
        const isInherited = !opening && (isParents || isParentsLine(record, header));
        const usage = usageOf({ ...record, header: opening });
        const entries = [...notesOf(opening, line.start > 0), ...attributed(withAnswers(record), header, isInherited)];
        yield {
          position: line.start,
          state,
          record: { ...record, entries, isInherited, usage: isInherited ? undefined : usage },
        };
      }
  } catch (error) {
    // What came before the damage in a compressed log is still worth reading.
    if (errorCode(error) !== 'damaged' || position === 0) throw error;
    yield { position, record: undefined };
  }
}

/** The prompts of a subagent or an approval review are an agent's words, and its copy of its parent is not shown. */
function attributed(entries: Entry[], header: Header | undefined, isInherited: boolean): Entry[] {
  if (!header?.isSubagent) return isInherited ? entries.map(asInherited) : entries;
  return isInherited ? [] : entries.map(notTheUsers);
}

function notesOf(header: Header | undefined, isRevert: boolean): Entry[] {
  if (!header) return [];
  if (isRevert)
    return [{ kind: 'note', text: t`The session was taken back to an earlier turn, and goes on from there.` }];
  const earlier = header.forkOf ?? header.base;
  return earlier === undefined ? [] : [{ kind: 'note', text: t`This is a fork. It continues session ${earlier}.` }];
}
