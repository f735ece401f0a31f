import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { firstBytes } from '../../core/text';
import { bounded, MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Cursor, Entry, Passage } from '../../core/transcript/model';
import type { Reader } from '../abilities';
import { PASSAGE_ENTRIES } from '../record-reader';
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
    read: (from = { offset: 0, state: [] }) => passagesOf(transcript, from, job),
    raw(at) {
      const [record] = source.records(at);
      if (record?.text === undefined) throw new KeeperError('missing', t`The session has no record ${at}.`);
      return Promise.resolve(firstBytes(record.text, MAX_RAW_BYTES));
    },
  };
}

/** Each prompt opens a turn. A cursor's state is the turn before it, and the cost so far. */
async function* passagesOf(transcript: Transcript, from: Cursor, job: Job): AsyncGenerator<Passage> {
  const shared = isShared(liveCopyOf(transcript).listing);
  let [turn = 0, costUsd = 0] = from.state;
  let passage: Passage | undefined;
  const waiting = new Map<string | undefined, Entry>();
  for (const { position, text = '?' } of transcript.source.records(from.offset)) {
    await job.pause();
    if (text.trim() === '') continue;
    const record = parseRecord(text, shared);
    const { at = null, entries = [], usage } = record ?? {};
    if (record && entries.length === 0 && !usage) continue;

    const [first] = entries;
    const call = record?.role === 'toolResult' ? waiting.get(first?.callId) : undefined;
    if (call && first) {
      Object.assign(call, bounded({ ...call, output: first.output, failed: first.failed }, position));
      waiting.delete(first.callId);
      continue;
    }
    const opensTurn = first?.kind === 'prompt';
    // An unreadable line starts a passage, so that it casts no doubt on the replies before it.
    if (!passage || opensTurn || !record || passage.entries.length >= PASSAGE_ENTRIES) {
      if (passage) yield passage;
      const cursor = { offset: position, state: [turn, costUsd] };
      turn += Number(opensTurn);
      passage = { cursor, turn, opensTurn, startedAt: at, entries: [], badLines: Number(!record) };
      waiting.clear();
    }
    for (const { callId, ...whole } of entries) {
      const entry = bounded(whole, position);
      passage.entries.push(entry);
      if (callId !== undefined && entry.output === undefined) waiting.set(callId, entry);
    }
    if (!usage) continue;
    const { inputTokens = 0, outputTokens = 0 } = passage.usage ?? {};
    passage.usage = { inputTokens: inputTokens + usage.inputTokens, outputTokens: outputTokens + usage.outputTokens };
    costUsd += usage.costUsd;
  }
  if (passage) yield { ...passage, total: { costUsd } };
}
