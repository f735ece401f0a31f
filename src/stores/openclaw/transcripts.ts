import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { firstBytes } from '../../core/text';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Reader } from '../abilities';
import { passagesOfRecords, type PlacedRecord } from '../files/passages';
import { liveCopyOf, type Transcript } from './census';
import { parseRecord } from './records';
import { isShared } from './sources';

export function readerOf(transcript: Transcript, job: Job): Reader {
  const { source, summary } = transcript;
  const { startedAt, updatedAt, model = null } = summary;
  return {
    end: source.end?.() ?? summary.end,
    bytes: summary.bytes,
    facts: () => Promise.resolve({ startedAt, updatedAt, model }),
    read: (from = { offset: 0, state: [] }) => passagesOfRecords(recordsOf(transcript, from.offset), from, job),
    raw(at) {
      const [record] = source.records(at);
      if (record?.text === undefined) throw new KeeperError('missing', t`The session has no record ${at}.`);
      return Promise.resolve(firstBytes(record.text, MAX_RAW_BYTES));
    },
  };
}

function* recordsOf(transcript: Transcript, from: number): Generator<PlacedRecord> {
  const shared = isShared(liveCopyOf(transcript).listing);
  for (const { position, text = '?' } of transcript.source.records(from))
    if (text.trim() !== '') yield { position, record: parseRecord(text, shared) };
}
