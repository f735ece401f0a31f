import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { applyProposal } from '../../../../src/keeper/changes/apply';
import { undo } from '../../../../src/keeper/changes/undo';
import { compact } from '../../../../src/keeper/maintenance/compaction';
import { reindex } from '../../../../src/keeper/maintenance/repairs';
import { readJournal } from '../../../../src/keeper/records/journal';
import { cli } from '../../../support/cli';
import { contextOf, jobCancelledAfter, proposePrune } from '../../../support/keeper';
import { PAGE_BYTES, TinyStore } from '../../../support/tinyagents-store';

describe('a damaged tinyagents database', () => {
  let store: TinyStore;
  beforeEach(() => {
    store = new TinyStore();
    const words = (n: number) => Array.from({ length: 200 }, (_, word) => `w${n}x${word}`).join(' ');
    store.addMany(30, (n) => ({ daysOld: n < 10 ? 100 + 10 * n : 1, messages: [`common ${words(n)}`, words(n + 30)] }));
    store.addRun('run', 'completed', ['2020-01-01T00:00:00+00:00']);
  });
  const written = () => ['', '-wal'].map((suffix) => fs.readFileSync(store.file + suffix, { flag: 'a+' }));
  const notes = () => cli(store, 'status').notes.map(({ text, remedy }) => [text, remedy]);
  const editSchema = (sql: string) => store.exec(`PRAGMA writable_schema = ON; ${sql}`);

  /** Puts a page that holds messages on the free list. */
  function freeAPageInUse(): void {
    store.exec('CREATE TABLE filler AS SELECT zeroblob(20000); DROP TABLE filler; PRAGMA wal_checkpoint(TRUNCATE)');
    const [page] = store.column("SELECT max(pageno) FROM dbstat('db') WHERE name = 'session_messages'") as number[];
    const bytes = fs.readFileSync(store.file);
    bytes.writeUInt32BE(page, (bytes.readUInt32BE(32) - 1) * PAGE_BYTES + 8);
    fs.writeFileSync(store.file, bytes);
  }

  /** Damages the store between a preview and its use, then tries each operation that writes. */
  async function assertAllRefuse(spoil: () => void, refusal: object, alsoReindex: boolean): Promise<void> {
    cli(store, 'prune', '--apply', '--max-age-days', '175');
    const proposal = await proposePrune(contextOf(store));
    spoil();
    const before = written();
    for (const permanent of [false, true])
      await assert.rejects(applyProposal(contextOf(store), proposal, { operation: 'prune', permanent }), refusal);
    await assert.rejects(undo(contextOf(store)), refusal);
    await assert.rejects(compact(contextOf(store)), refusal);
    if (alsoReindex) await assert.rejects(reindex(contextOf(store), {}), refusal);
    assert.deepEqual(written(), before);
    assert.equal(readJournal(contextOf(store).records).entries.length, 1);
  }

  const beyondReindex: Record<string, [RegExp, () => void]> = {
    'a page of messages': [/its table session_messages/, () => store.spoilPage('session_messages')],
    'an index that no scan reads': [/its table sessions/, () => store.spoilPage('by_4')],
    'an index that disagrees with its table': [
      /its table session_tool_calls/,
      () => editSchema("UPDATE sqlite_master SET sql = replace(sql, 'tool_name', 'status') WHERE name = 'by_9'"),
    ],
    'a page that is both free and in use': [/its structure/, freeAPageInUse],
    'a table and the search index together': [
      /its table run_events/,
      () => ['sessions_fts_data', 'by_10'].forEach((tree) => store.spoilPage(tree)),
    ],
    'the free list, behind a damaged search index': [
      /its structure|search index/,
      () => (freeAPageInUse(), store.spoilPage('sessions_fts_data')),
    ],
  };
  for (const [name, [message, spoil]] of Object.entries(beyondReindex))
    it(`gets no write, and says where the damage is: ${name}`, () => assertAllRefuse(spoil, { message }, true));

  const ofTheIndex: Record<string, () => void> = {
    ...Object.fromEntries(
      ['data', 'idx', 'content', 'docsize', 'config'].map((part) => [
        `a page of its ${part}`,
        () => store.spoilPage(`sessions_fts_${part}`),
      ]),
    ),
    'words that are all zeros': () =>
      store.exec('UPDATE sessions_fts_data SET block = zeroblob(length(block)) WHERE id > 10'),
    'no words, and no error': () =>
      store.exec(`CREATE TABLE text AS SELECT * FROM sessions_fts_content; DELETE FROM sessions_fts;
        INSERT INTO sessions_fts_content SELECT * FROM text; DROP TABLE text`),
    'a missing part': () => store.exec('DROP TABLE sessions_fts_content'),
  };
  for (const [name, spoil] of Object.entries(ofTheIndex)) {
    it(`still lists, writes nothing until Reindex mends the search index, and loses no row: ${name}`, async () => {
      const before = store.dump();
      await assertAllRefuse(spoil, { code: 'damaged-index', message: /Run Reindex/ }, false);
      assert.deepEqual(notes(), [['Index is damaged', 'reindex']]);
      assert.equal(cli(store, 'reindex').indexedRows, 28 * 4);
      assert.deepEqual([notes(), cli(store, 'undo').exit, store.hits('common').length], [[], 0, 30]);
      assert.deepEqual(store.dump(), before);
      store.assertSound();
    });
  }

  it('is refused by every command that writes, with exit code 1', () => {
    store.add({ daysOld: 100, messages: ['word '.repeat(300_000)] });
    cli(store, 'trim', 'session-30', '--keep-last', '1', '--apply');
    cli(store, 'auto', 'on');
    store.spoilPage('by_4');
    const before = written();
    for (const command of [
      ['prune', '--apply'],
      ['sweep', '--apply'],
      ['trim', 'session-20', '--keep-last', '1', '--apply'],
      ['forget', 'session-20', '--apply'],
      ['undo'],
      ['reindex', 'session-20'],
      ['compact', '--apply'],
      ['free', '--apply', '--also', 'sessions'],
    ]) {
      const result = cli(store, ...command);
      assert.equal(result.exit, 1, command[0]);
      assert.match(JSON.stringify(result), /damaged in its table sessions,/, command[0]);
    }
    assert.deepEqual(written(), before);
  });

  it('keeps the old index when mending is cancelled', async () => {
    store.spoilPage('sessions_fts_data');
    const before = store.dump();
    // The scan before it counts the 30 sessions, so only the rows of the index reach this number.
    await assert.rejects(reindex(contextOf(store, {}, jobCancelledAfter(31)), {}), { code: 'cancelled' });
    assert.deepEqual([store.dump(), notes()], [before, [['Index is damaged', 'reindex']]]);
  });

  it('takes pages that belong to nothing, as a killed Reindex leaves them, for no damage', () => {
    editSchema("CREATE TABLE lost AS SELECT zeroblob(900000); DELETE FROM sqlite_master WHERE name = 'lost'");
    assert.ok(cli(store, 'compact', '--apply').freedBytes > 900_000);
    store.assertSound();
  });
});
