import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import { sliceChunks } from '../../system/chunks';
import { lineRuns, type Line } from '../../system/lines';
import type { Reader } from '../abilities';
import type { SessionSource } from '../files/layout';
import { firstLineOf, firstModelOf, readerOfRecords } from '../reader';
import { Attribution, type Placed } from './attribution';
import { Queue } from './queue';
import { parseRecord } from './records';
import { Replays } from './replays';
import { rewindFinder } from './rewinds';
import { sideFilesAdder } from './side-files';
import { unplacedLines, unplacedRecords } from './unplaced';

/** The positions after the log are those of the subagents' logs that it does not name. */
export function readerOf(source: SessionSource, job: Job): Reader {
  const { logBytes, otherBytes, startedAt, updatedAt } = source;
  const withSideFiles = sideFilesAdder(source);
  const linesAt = (from: number, maxBytes = Infinity) => lineRuns(sliceChunks(source.log(from), 0, maxBytes), from);
  return readerOfRecords(job, {
    end: logBytes + otherBytes,
    bytes: logBytes,
    rewinds: { linesFrom: linesAt, newFinder: rewindFinder },
    facts: async () => ({ startedAt, updatedAt, model: await firstModelOf(linesAt(0, MIB), modelIn) }),
    async *from(first) {
      for await (const { record, ...place } of recordsOf(source, first))
        yield { ...place, record: record && (await withSideFiles(record)) };
      yield* unplacedRecords(source, first);
    },
    raw: async (at) =>
      (await firstLineOf(lineRuns(source.log(at), at, MAX_RAW_BYTES))) ??
      firstLineOf(unplacedLines(source, at, MAX_RAW_BYTES)),
  });
}

const modelIn = (line: Line) => (line.bytes.includes('"assistant"') ? parseRecord(line)?.model : undefined);

async function* recordsOf(source: SessionSource, from: number): AsyncGenerator<Placed> {
  const [replays, queue, attribution] = [new Replays(), new Queue(), new Attribution()];
  for await (const lines of lineRuns(source.log(from), from))
    for (const line of lines) {
      const record = parseRecord(line, source.id);
      if (record && replays.beginAt(record)) await replays.learn(source, line.start);
      if (record && replays.repeats(record)) continue;
      for (const placed of queue.push({ position: line.start, record, isTooLong: line.cut }))
        yield* attribution.push(placed);
    }
  for (const placed of queue.finish()) yield* attribution.push(placed);
  yield* attribution.finish();
}
