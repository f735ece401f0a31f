import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import { sliceChunks } from '../../system/chunks';
import { lineRuns } from '../../system/lines';
import type { Reader } from '../abilities';
import type { SessionSource } from '../files/layout';
import { passagesOfRecords } from '../files/passages';
import { Attribution, type Placed } from './attribution';
import { parseRecord } from './records';
import { SideFiles } from './side-files';

export function readerOf(source: SessionSource, job: Job): Reader {
  const { logBytes, startedAt, updatedAt } = source;
  const sideFiles = new SideFiles(source);
  async function* completed(from: number): AsyncGenerator<Placed> {
    for await (const { position, record } of recordsOf(source, from))
      yield { position, record: record && (await sideFiles.complete(record)) };
  }
  return {
    end: logBytes,
    bytes: logBytes,
    facts: async () => ({ startedAt, updatedAt, model: await firstModelOf(source) }),
    read: (from = { offset: 0, state: [] }) => passagesOfRecords(completed(from.offset), from, job),
    async raw(at) {
      for await (const lines of lineRuns(sliceChunks(source.log(at), 0, MAX_RAW_BYTES), at))
        for (const { bytes } of lines) return bytes.toString();
      throw new KeeperError('missing', t`The session has no record ${at}.`);
    },
  };
}

async function* recordsOf(source: SessionSource, from: number): AsyncGenerator<Placed> {
  const attribution = new Attribution();
  for await (const lines of lineRuns(source.log(from), from))
    for (const line of lines) yield* attribution.push({ position: line.start, record: parseRecord(line) });
  yield* attribution.finish();
}

async function firstModelOf(source: SessionSource): Promise<string | null> {
  for await (const lines of lineRuns(sliceChunks(source.log(0), 0, MIB), 0)) {
    for (const line of lines) {
      const model = line.bytes.includes('"assistant"') && parseRecord(line)?.model;
      if (model) return model;
    }
  }
  return null;
}
