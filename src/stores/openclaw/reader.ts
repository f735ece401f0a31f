import type { Job } from '../../core/job';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Reader } from '../abilities';
import { readerOfRecords } from '../reader';
import type { Copy } from './census';
import { parseRecord } from './records';
import { isShared, type Source } from './sources';

/** A transcript in the store, or in a copy of ours. */
export interface Readable {
  source: Pick<Source, 'end' | 'records'>;
  summary: Pick<Copy['summary'], 'end' | 'bytes' | 'startedAt' | 'updatedAt' | 'model'>;
  live: Pick<Source, 'info'>;
}

export function readerOf({ source, summary, live }: Readable, job: Job): Reader {
  const { startedAt, updatedAt, model = null } = summary;
  const shared = isShared(live.info);
  return readerOfRecords(job, {
    end: source.end?.() ?? summary.end,
    bytes: summary.bytes,
    facts: () => ({ startedAt, updatedAt, model }),
    *from(first) {
      for (const { position, isTooLong, text = '?' } of source.records(first))
        if (text.trim() !== '') yield { position, isTooLong, record: parseRecord(text, shared) };
    },
    raw(position) {
      const [record] = source.records(position, MAX_RAW_BYTES);
      return record?.text;
    },
  });
}
