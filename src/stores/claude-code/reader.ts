import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import { sliceChunks } from '../../system/chunks';
import { lineRuns, type Line } from '../../system/lines';
import type { Reader } from '../abilities';
import type { SessionSource } from '../files/layout';
import { firstLineOf, firstModelOf, readerOfRecords } from '../reader';
import { Attribution, type Placed } from './attribution';
import { parseRecord } from './records';
import { SideFiles } from './side-files';

export function readerOf(source: SessionSource, job: Job): Reader {
  const { logBytes, startedAt, updatedAt } = source;
  const sideFiles = new SideFiles(source);
  const linesAt = (from: number, maxBytes: number) => lineRuns(sliceChunks(source.log(from), 0, maxBytes), from);
  return readerOfRecords(job, {
    end: logBytes,
    bytes: logBytes,
    facts: async () => ({ startedAt, updatedAt, model: await firstModelOf(linesAt(0, MIB), modelIn) }),
    async *from(first) {
      for await (const { position, record } of recordsOf(source, first))
        yield { position, record: record && (await sideFiles.complete(record)) };
    },
    raw: (position) => firstLineOf(linesAt(position, MAX_RAW_BYTES)),
  });
}

const modelIn = (line: Line) => (line.bytes.includes('"assistant"') ? parseRecord(line)?.model : undefined);

async function* recordsOf(source: SessionSource, from: number): AsyncGenerator<Placed> {
  const attribution = new Attribution();
  for await (const lines of lineRuns(source.log(from), from))
    for (const line of lines) yield* attribution.push({ position: line.start, record: parseRecord(line) });
  yield* attribution.finish();
}
