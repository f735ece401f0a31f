import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { survey } from '../../../../src/keeper/library/survey';
import { markCompleted, reindex } from '../../../../src/keeper/maintenance/repairs';
import { readCountedEvent } from '../../../../src/stores/vtcode/events';
import { contextOf, reasonsOf, sessionOf } from '../../../support/keeper';
import { readJson, snapshot, writeFile } from '../../../support/scratch';
import { DAY, eventLine, ownerAccepts, TestStore, USAGE } from '../../../support/vtcode-store';

describe('reindex', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const turns = ['One', 'Thêm 🛒', 'Three'].map((prompt) => ({ prompt }));
  const manifestOf = (id: string) => readJson(store.file(id, 'manifest.json'));
  const entriesOf = (id: string) => readJson(store.file(id, 'index/turns.json')).entries;
  const run = (ids?: string[]) => reindex(contextOf(store), { ids });

  it('leaves healthy and migrated sessions untouched', async () => {
    store.add({ turns });
    store.add({ turns: [{ prompt: 'Open', open: true }], closed: false });
    const migrated = store.add({ turns: [] });
    fs.rmSync(store.file(migrated, 'events.jsonl'));
    writeFile(store.file(migrated, 'derived/memory.json'), '{}');
    store.editManifest(migrated, { event_count: 0 });
    const before = snapshot(store.root);
    const { done, skipped } = await run();
    assert.deepEqual([done, skipped, snapshot(store.root)], [[], [], before]);
  });

  const damage: Record<string, (id: string) => unknown> = {
    'a missing manifest and index': (id) =>
      ['manifest.json', 'index'].map((name) => fs.rmSync(store.file(id, name), { recursive: true })),
    'a torn manifest': (id) => fs.truncateSync(store.file(id, 'manifest.json'), 40),
    'a manifest with a byte order mark': (id) =>
      writeFile(store.file(id, 'manifest.json'), `\ufeff${JSON.stringify(manifestOf(id))}`),
    'a torn index': (id) => fs.truncateSync(store.file(id, 'index/turns.json'), 40),
    'a wrong count': (id) => store.editManifest(id, { event_count: 3 }),
  };
  for (const [name, spoil] of Object.entries(damage)) {
    it(`gives back what VT Code wrote after ${name}, with true times`, async () => {
      const id = store.add({ turns, daysOld: 5 });
      writeFile(store.file(id, 'derived/progress.json'), '{}');
      const [manifest, entries] = [manifestOf(id), entriesOf(id)];
      spoil(id);
      fs.utimesSync(store.file(id, 'events.jsonl'), new Date(), new Date());
      const primary = snapshot(store.file(id), /manifest|index/);

      assert.deepEqual((await run()).done, [id]);
      assert.ok(Math.abs(Date.parse(manifestOf(id).created_at) - Date.parse(manifest.created_at)) < 1000);
      assert.deepEqual([{ ...manifestOf(id), created_at: manifest.created_at }, entriesOf(id)], [manifest, entries]);
      assert.deepEqual(snapshot(store.file(id), /manifest|index/), primary);
      assert.deepEqual((await run()).done, []);
    });
  }

  it('merges a turn that never closed with the next, so that VT Code stops rescanning', async () => {
    const id = store.add({ turns: [turns[0], { ...turns[1], open: true }, turns[2]] });
    await run();
    assert.deepEqual(
      entriesOf(id).map(({ turn_number, event_count }) => [turn_number, event_count]),
      [
        [1, 4],
        [2, 7],
      ],
    );
    assert.ok(ownerAccepts(store.file(id)));
  });

  for (const withMarker of [true, false]) {
    it(`keeps turn numbers after the log's front was cut, ${withMarker ? 'by' : 'without'} VT Code's marker`, async () => {
      const id = store.add({ turns });
      const log = fs.readFileSync(store.file(id, 'events.jsonl'));
      const kept = log.subarray(entriesOf(id)[1].start_offset);
      writeFile(store.file(id, 'events.jsonl'), kept);
      const marker = { previous_file_len: log.length, new_file_len: kept.length, retained_turn_base: 7 };
      if (withMarker) writeFile(store.file(id, 'index/pending-cap-rewrite.json'), JSON.stringify(marker));
      await run();
      assert.deepEqual(
        entriesOf(id).map(({ turn_number }) => turn_number),
        withMarker ? [7, 8] : [2, 3],
      );
      assert.deepEqual([ownerAccepts(store.file(id)), fs.readdirSync(store.file(id, 'index'))], [true, ['turns.json']]);
    });
  }

  it('pins first where a repair would expose the session, or push another past the count', async () => {
    for (let n = 0; n < 49; n++) store.add({ daysOld: 10 });
    const [fits, pushes, old] = [1, 2, 60].map((daysOld) => store.add({ daysOld }));
    for (const id of [fits, pushes, old]) fs.rmSync(store.file(id, 'manifest.json'));
    assert.deepEqual((await run()).pinned, [pushes, old]);
    assert.deepEqual(
      (await survey(contextOf(store))).sessions.filter(({ risk }) => risk),
      [],
    );
    assert.ok(contextOf(store).records.pins().has(old));
  });

  it('pins a session that was at risk already, where its repair would push another past the count', async () => {
    for (let n = 0; n < 50; n++) store.add({ daysOld: 10 });
    const id = store.add();
    store.editManifest(id, { turn_count: 0 });
    assert.deepEqual((await run()).pinned, [id]);
  });

  it('keeps the time in a manifest that only lacks another field', async () => {
    const id = store.add({ old: true, daysOld: 20 });
    const { updated_at } = manifestOf(id);
    store.editManifest(id, { created_at: undefined });
    fs.utimesSync(store.file(id, 'events.jsonl'), 0, 0);
    assert.deepEqual([(await run()).done, manifestOf(id).updated_at], [[id], updated_at]);
  });

  it("keeps unknown fields, and writes to no newer VT Code's manifest", async () => {
    const [extended, newer] = [store.add({ old: true }), store.add()];
    store.editManifest(extended, { colour: 'red' });
    store.editManifest(newer, { schema_version: 2, event_count: 0 });
    const before = snapshot(store.file(newer));
    assert.deepEqual(reasonsOf((await run()).skipped), { [newer]: 'unreadable' });
    assert.deepEqual(
      [manifestOf(extended).colour, ownerAccepts(store.file(extended)), snapshot(store.file(newer))],
      ['red', true, before],
    );
  });

  it('breaks an audit pack only for a session that was named', async () => {
    const id = store.add({ old: true });
    writeFile(store.file(id, 'audit-pack.json'), '{}');
    assert.deepEqual(reasonsOf((await run()).skipped), { [id]: 'audited' });
    const { done, updated } = await run([id]);
    assert.deepEqual([done, updated], [[], [id]], 'a healthy 0.147 session is brought up to date, not repaired');
  });

  it('marks abandoned sessions as completed without changing their age, and a reindex leaves them so', async () => {
    const [plain, old, bare] = [false, true, false].map((old) => store.add({ closed: false, daysOld: 40, old }));
    const active = store.add({ closed: false });
    fs.rmSync(store.file(bare, 'manifest.json'));
    const { done, pinned } = await markCompleted(contextOf(store), {});
    assert.deepEqual([done.sort(), pinned], [[plain, old, bare], [bare]]);
    await run();
    for (const id of done) {
      const { state, updatedAt } = await sessionOf(store, id);
      assert.deepEqual([state, updatedAt], ['completed', store.now - 40 * DAY]);
    }
    assert.deepEqual(reasonsOf((await markCompleted(contextOf(store), { ids: [active] })).skipped), {
      [active]: 'not-abandoned',
    });
  });

  it('counts the lines that VT Code counts', () => {
    const counts = (text: string | Buffer) =>
      readCountedEvent({ bytes: Buffer.from(text), start: 0, end: 0, cut: false }) !== null;
    const line = (event: object) => eventLine(event).trim();
    const good = line({ type: 'turn.completed', usage: USAGE });
    const counted = [
      ...[
        good,
        `${good}\r`,
        `  ${good} `,
        line({ type: 'brand.new' }),
        line({ type: 'turn.completed', usage: { input_tokens: null } }),
      ],
      '{"event": {"item": {"type": "a", "type": "b"}, "type": "x"}, "more": [], "schema_version": ""}',
    ];
    const skipped = [
      ...[
        '',
        `\ufeff${good}`,
        good.slice(0, -1),
        good + good,
        '{"type":"turn.started"}',
        '{"schema_version":1,"event":{"type":"x"}}',
      ],
      ...[
        '{"schema_version":"1","event":{"type":"x","type":"x"}}',
        '{"schema_version":"1","event":{"type":"x","a":1},"event":{"type":"x"}}',
      ],
      ...['{"schema_version":"1","event":{"type":"\\u0078"}}', '{"schema_version":"1","event":{"type":"x",}}'],
      ...[{ type: 'turn.completed' }, { type: 'turn.failed', message: 1 }, { type: 'thread.started' }].map(line),
      line({
        type: 'turn.started',
        context: { task_id: '', turn_id: '', actor_id: '', timestamp: '', origin: 'alien' },
      }),
      Buffer.from(line({ type: 'x', text: 'é' }), 'latin1'),
    ];
    assert.deepEqual([counted.filter((text) => !counts(text)), skipped.filter(counts)], [[], []]);
  });
});
