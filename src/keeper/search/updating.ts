import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import { isLow } from '../../core/advice';
import { errorSentence, KeeperError, throwIfCancelled } from '../../core/errors';
import { indexable } from '../../core/search-text';
import { KIB, MIB } from '../../core/sizes';
import type { Passage } from '../../core/transcript/model';
import { volumeOf } from '../../system/disk';
import { cacheFolderOf } from '../records/cache-folder';
import type { Context } from '../records/context';
import { openTranscript, type Transcript } from '../transcripts/transcripts';
import { packed, type Change, type DocumentFacts, type IndexDatabase, type IndexRow } from './database';
import { digestOf, growingLogOf } from './digest';
import { passagesOf, type Searchable } from './documents';
import { changedWord, textOf } from './passage-text';

/** This much text is written at a time, which bounds both memory and how long others wait for the index. */
const BATCH_CHARACTERS = 8 * MIB;
/** Batches start at this size and double, so that a search meanwhile soon has hits. */
const FIRST_BATCH_CHARACTERS = 256 * KIB;
/** A smaller document is read again whole. */
const READ_ON_FROM_BYTES = 64 * KIB;
/** The last passage can still grow, and the resume file may add one after it. */
const OPEN_PASSAGES = 2;

type Reading = NonNullable<DocumentFacts['reading']>;

export async function assertRoomToIndex(dataFolder: string): Promise<void> {
  if (isLow(await volumeOf(cacheFolderOf(dataFolder))))
    throw new KeeperError('low-disk', t`The disk is low. Indexing goes on once there is more room.`);
}

/**
 * The digest vouches for the log's bytes. This tells whether they still give the same passage, with the same number.
 * A later rewind to before the passage shows here too, since that adds its mark.
 */
const hashOf = ({ cursor, turn, entries }: Passage): string =>
  createHash('sha1')
    .update(JSON.stringify([cursor, turn, entries.map(({ text, isTakenBack }) => [text.length, isTakenBack])]))
    .digest('base64url');

/** Its text is still being compressed. */
type PendingRow = Omit<IndexRow, 'packed'> & { packing: Promise<Buffer> };
type PendingChange = Omit<Change, 'rows'> & { rows: PendingRow[] };

function rowOf(passage: Passage, position: number): PendingRow {
  const text = textOf(passage);
  const { startedAt: at, replies, others, changed } = text;
  const prompts = text.prompts.map(indexable).join(' ');
  const words = [prompts, ...[...replies, ...others].map(indexable), ...changed.map(changedWord)].join(' ');
  return { position, at, words, prompts, packing: packed(text) };
}

const whenPacked = async ({ rows, ...change }: PendingChange): Promise<Change> => ({
  ...change,
  rows: await Promise.all(rows.map(async ({ packing, ...row }) => ({ ...row, packed: await packing }))),
});

/** Prompts that come from the resume file are placed by a guess, so a reading that has any holds only for that very file. */
const basisOf = ({ resumeFile }: Searchable, hasRecalled: boolean): string =>
  resumeFile === null ? '' : hasRecalled ? `recalled ${resumeFile}` : 'beside';

/** Whether the source still has the reading's last settled passage in the same place. */
async function stillBeginsWith(
  transcript: Transcript,
  document: Searchable,
  { basis, cursor, last }: Reading,
): Promise<boolean> {
  if (![true, false].some((hasRecalled) => basisOf(document, hasRecalled) === basis)) return false;
  for await (const passage of passagesOf(transcript, cursor)) return hashOf(passage) === last;
  return false;
}

/** Brings one store's part of the index up to date. The caller holds the index's lock. */
export class StoreUpdate {
  readonly problems: string[] = [];
  rowsWritten = 0;
  private changes: PendingChange[] = [];
  private removed: number[] = [];
  private characters = 0;
  private batchCharacters = FIRST_BATCH_CHARACTERS;

  constructor(
    private readonly context: Context,
    private readonly index: IndexDatabase,
    /** As it was before the documents were listed. */
    private readonly purgeMark: string,
  ) {}

  /** `distrust` selects the sessions to read again whole, even if the index looks current. */
  async run(documents: readonly Searchable[], storeStamp: string, distrust: (id: string) => boolean): Promise<void> {
    const { job, records } = this.context;
    const indexed = this.index.documents(records.id);
    const known = new Map(indexed.map(({ key, facts }) => [key, distrust(facts.id) ? undefined : facts]));
    const keys = new Set(documents.map(({ key }) => key));
    this.removed = indexed.flatMap(({ key, number }) => (keys.has(key) ? [] : number));
    const due = documents
      .filter(({ key, stamp }) => known.get(key)?.stamp !== stamp)
      .sort((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
    for (const [position, document] of due.entries()) {
      job.progress(position, due.length);
      await job.pause();
      await this.add(document, known.get(document.key)?.reading);
    }
    const stamp = this.problems.length === 0 ? storeStamp : '';
    if (this.changes.length + this.removed.length > 0 || stamp !== this.index.stampOf(records.id))
      await this.flush(stamp);
  }

  private async add(document: Searchable, before: Reading | undefined): Promise<void> {
    const { key, id, generation, updatedAt, project } = document;
    const facts: DocumentFacts = { id, generation, updatedAt, project, stamp: '' };
    let change: PendingChange = { key, facts, from: 0, rows: [] };
    this.changes.push(change);
    const passages = this.read(document, before);
    for (;;) {
      // A fault of the source spoils only this document, whereas one of the index ends the update.
      const next = await passages.next().catch((error: unknown) => {
        throwIfCancelled(error);
        this.problems.push(errorSentence(error));
      });
      if (next?.done) facts.stamp = document.stamp;
      if (!next || next.done) return;
      const { row, reading, from } = next.value;
      facts.reading = reading;
      change.from = Math.max(change.from, from);
      if (!row || row.words.trim() === '') continue;
      change.rows.push(row);
      this.characters += row.words.length;
      if (this.characters < this.batchCharacters) continue;
      this.batchCharacters = Math.min(BATCH_CHARACTERS, 2 * this.batchCharacters);
      await this.flush('');
      this.changes.push((change = { key, facts, from: row.position + 1, rows: [] }));
    }
  }

  /** Yields the rows from position `from` on, each with the reading that is settled by then. */
  private async *read(
    document: Searchable,
    before: Reading | undefined,
  ): AsyncGenerator<{ row?: PendingRow; reading?: Reading; from: number }> {
    const transcript = await openTranscript(this.context, document);
    const source = transcript.bytes >= READ_ON_FROM_BYTES ? growingLogOf(this.context, document) : undefined;
    // This comes before the reading, so that an edit meanwhile is noticed next time.
    const { digest, hasOnlyGrown } = (source && (await digestOf(source, before?.digest))) ?? {};
    const goesOn = before && digest && hasOnlyGrown && (await stillBeginsWith(transcript, document, before));
    let reading = goesOn ? { ...before, digest } : undefined;
    const from = reading ? reading.position + 1 : 0;
    let [position, hasRecalled] = [reading?.position ?? 0, reading?.basis.startsWith('recalled') ?? false];
    const open: Passage[] = [];
    yield { reading, from };
    for await (const passage of passagesOf(transcript, reading?.cursor)) {
      if (position++ < from) continue;
      const settled = open.push(passage) > OPEN_PASSAGES ? open.shift() : undefined;
      hasRecalled ||= settled?.entries.some(({ isRecalled }) => isRecalled) ?? false;
      // A passage that is already taken back would not show a second rewind that goes further.
      if (settled && digest && settled.entries.length > 0 && !settled.entries.some(({ isTakenBack }) => isTakenBack)) {
        const last = hashOf(settled);
        const basis = basisOf(document, hasRecalled);
        reading = {
          basis,
          digest,
          last,
          cursor: settled.cursor,
          position: position - 1 - OPEN_PASSAGES,
        };
      }
      yield { row: rowOf(passage, position - 1), reading, from };
    }
  }

  private async flush(stamp: string): Promise<void> {
    const { removed, purgeMark, context } = this;
    const changes = await Promise.all(this.changes.map(whenPacked));
    await assertRoomToIndex(context.dataFolder);
    this.index.write(context.records.id, { changes, removed, stamp, purgeMark });
    this.rowsWritten += changes.reduce((sum, { rows }) => sum + rows.length, 0);
    Object.assign(this, { changes: [], removed: [], characters: 0 });
  }
}
