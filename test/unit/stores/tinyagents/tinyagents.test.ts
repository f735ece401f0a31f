import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { applyProposal } from '../../../../src/keeper/changes/apply';
import { pin } from '../../../../src/keeper/keeping/pins';
import { overview } from '../../../../src/keeper/views/overview';
import { findUsualFolders } from '../../../../src/stores/agents';
import { cli, idsOf, runCli } from '../../../support/cli';
import { contextOf, proposePrune, reasonsOf } from '../../../support/keeper';
import { bytesUnder, snapshot, writeFile } from '../../../support/scratch';
import { execIn } from '../../../support/sqlite';
import { daysAgo, spelled, TinyStore } from '../../../support/tinyagents-store';

describe('a tinyagents store', () => {
  let store: TinyStore;
  beforeEach(() => (store = new TinyStore()));
  const inASecond = () => spelled(Date.now() + 1000);
  const pruneBefore = (cutoff: string, ...only: string[]) =>
    cli(store, 'prune', '--apply', '--before', cutoff, ...(only.length > 0 ? ['--only', ...only] : []));

  describe('the plan', () => {
    it('is age alone, 90 days, and keeps whatever is running, unended or unknown', () => {
      store.addMany(60, () => ({ daysOld: 89 }));
      store.add({ daysOld: 1, messages: [], calls: 0 });
      const old = ['completed', 'failed', 'interrupted'].map((status) => store.add({ daysOld: 91, status }));
      store.add({ id: 'running', daysOld: 400, status: 'running', endedAt: daysAgo(400) });
      store.add({ id: 'unended', daysOld: 400, endedAt: null });
      store.add({ id: 'odd-status', daysOld: 400, status: 'paused' });
      store.add({ id: 'odd-date', daysOld: 400, endedAt: '01/02/2020' });
      const { remove, keep } = cli(store, 'prune');
      assert.deepEqual(idsOf(remove), old.sort());
      assert.deepEqual(
        Object.fromEntries(
          keep.filter(({ id }) => !id.startsWith('session')).map(({ id, reasons }) => [id, reasons[0]]),
        ),
        { running: 'live', unended: 'no-end', 'odd-status': 'unreadable', 'odd-date': 'unreadable' },
      );
      assert.equal(cli(store, 'prune', '--max-sessions', '10').remove.length, 54);
    });

    it('compares instants, whatever their spelling', () => {
      const before = [
        '2026-07-02T23:59:59.999999999+00:00',
        '2026-07-03T01:00:00+02:00',
        '2026-07-02 23:00:00Z',
        '2026-07-02',
      ];
      const notBefore = [
        '2026-07-03T00:00:00+00:00',
        '2026-07-03T00:00:00.000000001+00:00',
        '2026-07-02T22:00:00-05:00',
        '2026-00-10T00:00:00+00:00',
        '',
      ];
      for (const endedAt of [...before, ...notBefore])
        store.add({ id: `at ${endedAt}`, endedAt, messages: [], calls: 0 });
      store.addRun('run', 'completed', [...before, ...notBefore]);
      pruneBefore('2026-07-03T00:00:00Z');
      assert.deepEqual(store.column('SELECT ended_at FROM sessions ORDER BY rowid'), notBefore);
      assert.deepEqual(store.column('SELECT timestamp FROM run_events ORDER BY sequence'), notBefore);
    });

    it('goes by the last message or tool call of a session that got some after its end', () => {
      const late = { endedAt: daysAgo(100), daysOld: 3 };
      const resumed = [store.add({ ...late, calls: 0 }), store.add({ ...late, messages: [] })];
      const old = store.add({ ...late, daysOld: 95 });
      const [lastAt] = store.column('SELECT created_at FROM session_messages') as string[];
      const listed = cli(store, 'list').sessions.find(({ id }) => id === resumed[0]);
      assert.equal(Date.parse(listed.updatedAt), Date.parse(lastAt));
      assert.deepEqual(cli(store, 'prune', '--apply').removed, [old]);
      assert.deepEqual(pruneBefore(daysAgo(4)).removed, []);
      assert.deepEqual(pruneBefore(daysAgo(2)).removed.sort(), resumed);
    });

    it('takes the events of finished workflows and closed teams, unless unfinished work has the same id', () => {
      store.exec(`CREATE TABLE workflow_runs (id TEXT PRIMARY KEY, status TEXT);
        CREATE TABLE agent_teams (id TEXT PRIMARY KEY, status TEXT);
        INSERT INTO workflow_runs VALUES ('flow', 'completed'), ('open-flow', 'running'), ('both', 'pending');
        INSERT INTO agent_teams VALUES ('team', 'closed'), ('open-team', 'active')`);
      for (const id of ['flow', 'open-flow', 'team', 'open-team', 'both'])
        store.addRun(id, id === 'both' ? 'completed' : null, [daysAgo(100)]);
      assert.deepEqual(cli(store, 'prune', '--apply').removedRows, { run_events: 2, run_telemetry: 2 });
      assert.deepEqual(store.column('SELECT run_id FROM run_events ORDER BY 1'), ['both', 'open-flow', 'open-team']);
    });

    it('changes nothing by looking, and accounts for every byte', () => {
      store.add({ daysOld: 100 });
      const before = snapshot(store.root, /-(wal|shm)$/);
      for (const command of ['list', 'prune', 'sweep', 'compact', 'history']) assert.equal(cli(store, command).exit, 0);
      cli(store, 'trim', 'session-1', '--keep-last', '0');
      assert.deepEqual(snapshot(store.root, /-(wal|shm)$/), before);
      cli(store, 'prune', '--apply');
      assert.equal(cli(store, 'status').storeBytes, bytesUnder(store.root));
    });
  });

  describe("the owner's scenarios", () => {
    it('trims to 2, then to 0', () => {
      const id = store.add({ messages: ['one', 'two', 'three'] });
      assert.equal(cli(store, 'trim', id, '--keep-last', '2', '--apply').removedMessages, 1);
      assert.deepEqual(store.column('SELECT content FROM session_messages'), ['two', 'three']);
      assert.deepEqual([store.hits('one'), store.hits('two'), store.hits('shell')], [[], [id], [id]]);
      assert.equal(cli(store, 'trim', id, '--keep-last', '0', '--apply').removedMessages, 2);
      assert.deepEqual(store.column('SELECT content FROM session_messages'), []);
      assert.equal(cli(store, 'trim', 'unknown', '--keep-last', '0', '--apply').removedMessages, 0);
      store.assertSound();
    });

    for (const [part, table] of [
      ['tool-calls', 'session_tool_calls'],
      ['run-events', 'run_events'],
      ['telemetry', 'run_telemetry'],
    ]) {
      it(`prunes ${part} alone: none a day ago, one a second ahead, and none of unfinished work`, () => {
        store.add();
        store.add({ status: 'running' });
        store.addRun('done', 'completed', [daysAgo(0)]);
        for (const status of ['running', 'paused', null]) store.addRun(`${status}`, status, [daysAgo(400)]);
        const before = store.counts();
        assert.deepEqual(pruneBefore(daysAgo(1), part).removedRows, {});
        const removed = { [table]: 1, ...(part === 'tool-calls' && { sessions_fts: 1 }) };
        assert.deepEqual(pruneBefore(inASecond(), part).removedRows, removed);
        assert.deepEqual(
          store.counts(),
          Object.fromEntries(Object.entries(before).map(([name, n]) => [name, n - (removed[name] ?? 0)])),
        );
      });
    }

    it('prunes a just-completed session with its messages, and never a running one', () => {
      const [running, done] = [store.add({ status: 'running', messages: [], calls: 0 }), store.add()];
      assert.deepEqual(pruneBefore(daysAgo(1)).removed, []);
      assert.deepEqual(pruneBefore(inASecond()).removed, [done]);
      assert.deepEqual(pruneBefore(daysAgo(-365)).removed, []);
      assert.deepEqual([store.column('SELECT id FROM sessions'), store.counts().session_messages], [[running], 0]);
    });

    it('follows the host marking a crashed session as interrupted, from that moment', () => {
      store.add({ status: 'running', daysOld: 200 });
      store.exec(`UPDATE sessions SET status = 'interrupted', ended_at = '${daysAgo(0)}' WHERE status = 'running'`);
      assert.deepEqual([cli(store, 'list').sessions[0].state, cli(store, 'prune').remove], ['completed', []]);
    });

    it('reports the rows of each table, in the preview and after, and through the journal', () => {
      store.add({ daysOld: 100, messages: ['a', 'b'], calls: 3 });
      for (let n = 0; n < 5; n++)
        store.addRun(`run-${n}`, 'failed', n === 0 ? [daysAgo(100), daysAgo(100)] : [daysAgo(100)]);
      const rows = {
        sessions: 1,
        session_messages: 2,
        session_tool_calls: 3,
        sessions_fts: 6,
        run_events: 6,
        run_telemetry: 5,
      };
      assert.deepEqual(cli(store, 'prune').rows, rows);
      assert.match(
        runCli(['--dir', store.workspace, 'prune']).stdout,
        /6 rows of run_events, .*1 session and 11 records/,
      );
      assert.deepEqual(cli(store, 'prune', '--apply').removedRows, rows);
      assert.deepEqual(Object.assign({}, ...cli(store, 'history').entries[0].items.map((item) => item.rows)), rows);
    });

    it('shows an emptied index, and rebuilds it', () => {
      const id = store.add({ messages: ['zeppelin'], calls: 0 });
      assert.deepEqual([store.hits('zeppelin'), cli(store, 'status').notes], [[id], []]);
      store.exec('DELETE FROM sessions_fts');
      assert.match(cli(store, 'status').notes[0].detail, /lacks 2 rows/);
      assert.equal(cli(store, 'reindex').indexedRows, 2);
      assert.deepEqual([store.hits('zeppelin'), cli(store, 'status').notes], [[id], []]);
    });

    it('cuts snippets at 2,000 bytes, or as set, between characters', () => {
      store.add({ messages: ['a'.repeat(5000), '€'.repeat(1500), `a${'🦀'.repeat(600)}`], calls: 0 });
      const lengths = () =>
        store.column("SELECT octet_length(content) FROM sessions_fts WHERE content != '' ORDER BY rowid");
      cli(store, 'reindex');
      assert.deepEqual(lengths(), [2000, 1998, 1997]);
      cli(store, 'reindex', '--snippet-bytes', '10');
      assert.deepEqual(lengths(), [10, 9, 9]);
      assert.match(cli(store, 'reindex', '--snippet-bytes', '0').error.message, /snippetBytes is 0/);
    });

    it('searches for plain text, all words together', () => {
      const id = store.add({ messages: ['alpha in C++ and foo-bar, NOT file.rs or a"b', 'beta'] });
      store.add({ messages: ['alpha'], calls: 0 });
      for (const query of ['C++', 'foo-bar', 'file.rs', 'a"b', 'NOT', 'alpha beta'])
        assert.deepEqual(idsOf(cli(store, 'search', query).hits), [id], query);
      assert.equal(cli(store, 'search', '*').exit, 0);
    });
  });

  describe('the trash', () => {
    it('gives back every row with its id, links and index rows, later columns too', () => {
      store.exec('ALTER TABLE session_messages ADD reasoning_content TEXT; UPDATE schema_version SET version = 4');
      const parent = store.add({ id: '---', daysOld: 100 });
      store.add({ id: 'it\'s "odd"', daysOld: 100, parent });
      const child = store.add({ parent });
      store.addRun('run', 'cancelled', [daysAgo(100), daysAgo(1)]);
      store.exec(`UPDATE session_messages SET reasoning_content = CAST(x'610062ff' AS TEXT), cost_usd = 0.1, input_tokens = 9007199254740993;
        UPDATE session_tool_calls SET message_id = 1 WHERE session_id = '${child}'`);
      const before = store.dump();
      const { trashedBytes, freedBytes } = cli(store, 'prune', '--apply');
      assert.ok(trashedBytes > 0 && freedBytes === 0);
      assert.deepEqual(
        store.column('SELECT parent_session_id FROM sessions UNION SELECT message_id FROM session_tool_calls'),
        [null],
      );
      store.assertSound();
      assert.equal(cli(store, 'undo').restored.length, 3);
      assert.deepEqual(store.dump(), before);
      assert.deepEqual(fs.readdirSync(path.join(store.root, '.keeper/trash')), []);
    });

    for (const order of [
      [0, 1, 2, 3],
      [3, 2, 1, 0],
      [1, 0, 3, 2],
    ]) {
      it(`gives back links from several removals in the order ${order}`, () => {
        const parent = store.add({ daysOld: 300 });
        store.add({ daysOld: 200, parent });
        const long = store.add({ messages: ['one', 'two', 'three'], calls: 3, callsAt: daysAgo(5) });
        const before = store.dump();
        const removed = [
          cli(store, 'prune', '--apply', '--max-age-days', '250').removed[0],
          cli(store, 'prune', '--apply').removed[0],
          (cli(store, 'trim', long, '--keep-last', '1', '--apply'), cli(store, 'trash').items[0].id),
          pruneBefore(daysAgo(1), 'tool-calls').removed[0],
        ];
        for (const n of order) {
          assert.deepEqual(cli(store, 'trash', '--restore', removed[n]).restored, [removed[n]]);
          store.assertSound();
        }
        assert.deepEqual(store.dump(), before);
      });
    }

    for (const cap of [0, 5, 8000]) {
      it(`leaves the index rows of a host that indexes ${cap} bytes as they were, through a trim and its undo`, () => {
        const long = `${'compost '.repeat(400)}salsify`;
        const id = store.add({ messages: ['radish', 'same', '', 'same', 'same again', '', long] });
        store.exec(`DELETE FROM sessions_fts WHERE agent_definition_name = '' AND tool_name = '';
          INSERT INTO sessions_fts SELECT session_id, '', substr(content, 1, ${cap}), '' FROM session_messages`);
        const before = store.dump();
        assert.equal(cli(store, 'trim', id, '--keep-last', '4', '--apply').removedMessages, 3);
        assert.deepEqual(
          store.column('SELECT content FROM sessions_fts ORDER BY 1'),
          ['', '', '', long, 'same', 'same again'].map((text) => text.slice(0, cap)).sort(),
        );
        cli(store, 'undo');
        assert.deepEqual(store.dump(), before);
      });
    }

    it('indexes the messages of a trim that saved no index rows', () => {
      const id = store.add({ messages: ['one', 'two', 'three'] });
      const before = store.dump();
      cli(store, 'trim', id, '--keep-last', '1', '--apply');
      const trash = path.join(store.root, '.keeper/trash');
      execIn(path.join(trash, fs.readdirSync(trash)[0]), 'DROP TABLE kept_sessions_fts');
      cli(store, 'undo');
      assert.deepEqual(store.dump(), before);
    });

    it('never overwrites, and keeps what it could not restore', () => {
      const [taken, free] = store.addMany(2, () => ({ daysOld: 100 }));
      cli(store, 'prune', '--apply');
      store.add({ id: taken, messages: ['new'] });
      const { restored, skipped } = cli(store, 'undo');
      assert.deepEqual([restored, reasonsOf(skipped)], [[free], { [taken]: 'exists' }]);
      assert.deepEqual(idsOf(cli(store, 'trash').items), [taken]);
      assert.deepEqual(store.hits('Hello'), [free]);
    });

    it('restores the other runs of a set when one has resumed and reused its numbers', () => {
      for (const run of ['resumed', 'quiet']) store.addRun(run, 'completed', [daysAgo(101), daysAgo(100)]);
      cli(store, 'prune', '--apply', '--only', 'run-events');
      store.exec(`INSERT INTO run_events (run_id, sequence, timestamp) VALUES ('resumed', 1, '${daysAgo(0)}')`);
      assert.match(
        runCli(['--dir', store.workspace, 'undo']).stdout,
        /stay in the trash.*: resumed\.\nRestored 2 records/,
      );
      assert.deepEqual(store.column('SELECT run_id FROM run_events ORDER BY 1'), ['quiet', 'quiet', 'resumed']);
      assert.ok(cli(store, 'trash').items[0].expiresAt);
      store.exec("DELETE FROM run_events WHERE run_id = 'resumed'");
      assert.deepEqual([cli(store, 'undo').exit, store.counts().run_events], [0, 4]);
    });

    it('names a batch that cannot be read for now, and still has its record afterwards', () => {
      const id = store.add({ daysOld: 100 });
      cli(store, 'prune', '--apply');
      const file = cli(store, 'trash').items[0].path;
      const whole = fs.readFileSync(file);
      writeFile(file, Buffer.from(whole).fill(0, 0, 16));
      const { exit, failed } = cli(store, 'undo');
      assert.equal(exit, 1);
      assert.match(failed[0].message, /not a SQLite database/);
      cli(store, 'sweep', '--apply');
      writeFile(file, whole);
      assert.deepEqual(cli(store, 'undo').restored, [id]);
    });

    it('counts what comes back as it counted what went', () => {
      store.addRun('run', 'completed', [daysAgo(200), daysAgo(199), daysAgo(198)]);
      cli(store, 'prune', '--apply');
      cli(store, 'undo');
      const { removedRows, restored } = cli(store, 'history').totals;
      assert.deepEqual([removedRows, restored], [4, 4]);
    });

    it('counts as freed only what left the disk', () => {
      store.addMany(40, (n) => ({ daysOld: 100 + n, messages: ['word '.repeat(4000)] }));
      const atFirst = fs.statSync(store.file).size;
      cli(store, 'prune', '--apply', '--max-age-days', '120');
      const trashBytes = bytesUnder(path.join(store.root, '.keeper/trash'));
      assert.equal(cli(store, 'trash', '--empty').freedBytes, trashBytes);
      assert.equal(cli(store, 'prune', '--apply', '--permanent').freedBytes, 0);
      const before = fs.statSync(store.file).size;
      const { freedBytes } = cli(store, 'compact', '--apply');
      assert.equal(freedBytes, before - fs.statSync(store.file).size);
      assert.ok(freedBytes > 800_000);
      assert.equal(cli(store, 'history').totals.freedBytes, atFirst - fs.statSync(store.file).size);
    });

    it('forgets a session with what was trimmed from it, and its search entries', () => {
      const id = store.add({ messages: ['swordfish', 'marlin'] });
      assert.equal(cli(store, 'search', 'swordfish').hits.length, 1);
      cli(store, 'trim', id, '--keep-last', '1', '--apply');
      assert.deepEqual(cli(store, 'search', 'swordfish').hits, []);
      assert.deepEqual(cli(store, 'forget', id, '--apply').forgotten, [id]);
      cli(store, 'compact', '--apply');
      for (const folder of [store.root, process.env.SESSION_KEEPER_HOME!])
        for (const entry of fs
          .readdirSync(folder, { recursive: true, withFileTypes: true })
          .filter((each) => each.isFile()))
          assert.doesNotMatch(
            fs.readFileSync(path.join(entry.parentPath, entry.name), 'latin1'),
            /swordfish|marlin/,
            entry.name,
          );
    });
  });

  describe('protection', () => {
    it('keeps a pinned session, its subagents and its tool calls, and trims neither it nor a running one', () => {
      const pinned = store.add({ daysOld: 100 });
      store.add({ daysOld: 100, parent: pinned });
      const running = store.add({ status: 'running' });
      cli(store, 'pin', pinned);
      const before = store.dump();
      assert.deepEqual(pruneBefore(inASecond(), 'sessions', 'tool-calls').removed, []);
      for (const [id, reason] of [
        [pinned, 'pinned'],
        [running, 'live'],
      ]) {
        const { exit, skipped } = cli(store, 'trim', id, '--keep-last', '0', '--apply');
        assert.deepEqual([exit, skipped[0].reason], [1, reason]);
      }
      assert.deepEqual(store.dump(), before);
    });

    it('keeps the tool calls of a session that is named with --keep, and a finished one that still gets rows', () => {
      const [kept, written] = store.addMany(2, () => ({ daysOld: 100 }));
      store.exec(
        `INSERT INTO session_messages (session_id, role, content, created_at) VALUES ('${written}', 'user', 'late', '${daysAgo(0)}')`,
      );
      assert.deepEqual(cli(store, 'prune', '--only', 'sessions,tool-calls', '--keep', kept).remove, []);
      assert.deepEqual(cli(store, 'prune', '--only', 'tool-calls', '--keep', kept).remove, []);
    });

    it('skips what changed after the preview', async () => {
      const [resumed, appended, pinned, plain] = store.addMany(4, () => ({ daysOld: 100 }));
      store.addRun('run', 'completed', [daysAgo(100)]);
      const proposal = await proposePrune(contextOf(store));
      store.exec(`UPDATE sessions SET status = 'running' WHERE id = '${resumed}'; UPDATE agent_runs SET status = 'running';
        INSERT INTO session_messages (session_id, role, content) VALUES ('${appended}', 'user', 'more')`);
      await pin(contextOf(store), { ids: [pinned] });
      const { done, skipped } = await applyProposal(contextOf(store), proposal, {
        operation: 'prune',
        permanent: true,
      });
      assert.deepEqual(done, [plain]);
      assert.deepEqual(Object.values(reasonsOf(skipped)).sort(), [
        'changed',
        'changed',
        'changed',
        'changed',
        'pinned',
      ]);
    });

    const refusals: Record<string, [RegExp, () => void]> = {
      'a newer schema': [/version 8, is newer/, () => store.exec('UPDATE schema_version SET version = 8')],
      'an unknown table that refers to sessions': [
        /notes, refers/,
        () => store.exec('CREATE TABLE notes (s REFERENCES sessions)'),
      ],
      "another program's database": [/not a tinyagents/, () => store.exec('DROP TABLE session_tool_calls')],
      'a file that is no database': [/not a SQLite/, () => writeFile(store.file, 'text '.repeat(200))],
      'an empty file': [/not a tinyagents/, () => writeFile(store.file, '')],
      'a damaged file': [/is damaged/, () => writeFile(store.file, fs.readFileSync(store.file).fill(7, 8192))],
    };
    for (const [name, [message, spoil]] of Object.entries(refusals)) {
      it(`names ${name}, and writes nothing`, () => {
        store.add({ daysOld: 100 });
        spoil();
        const before = fs.readFileSync(store.file);
        for (const command of [
          ['prune', '--apply'],
          ['reindex'],
          ['compact', '--apply'],
          ['trim', 'session-1', '--keep-last', '0', '--apply'],
        ]) {
          const { exit, error } = cli(store, ...command);
          assert.equal(exit, 1);
          assert.match(error.message, message);
        }
        assert.deepEqual(fs.readFileSync(store.file), before);
      });
    }

    it('lists a newer schema, and serves the oldest without migrating it', () => {
      const id = store.add({ daysOld: 100 });
      store.exec('UPDATE schema_version SET version = 8');
      assert.deepEqual(idsOf(cli(store, 'list').sessions), [id]);
      store.exec(
        ['schema_version', 'sessions_fts', 'run_events', 'run_telemetry', 'agent_runs']
          .map((name) => `DROP TABLE ${name};`)
          .join(''),
      );
      const tables = store.column('SELECT sql FROM db.sqlite_master');
      assert.deepEqual([cli(store, 'prune', '--apply').removed, cli(store, 'undo').restored], [[id], [id]]);
      assert.deepEqual(store.column('SELECT sql FROM db.sqlite_master'), tables);
    });

    it('never creates the file', async () => {
      store.add({ daysOld: 100 });
      const proposal = await proposePrune(contextOf(store));
      fs.rmSync(store.file);
      await assert.rejects(applyProposal(contextOf(store), proposal, { operation: 'prune', permanent: true }));
      await assert.rejects(overview(contextOf(store), {}), { code: 'unavailable' });
      assert.ok(!fs.existsSync(store.file));
    });
  });

  it('serves a large run ledger without sessions: advice, sweep and undo', () => {
    store.addRun('old', 'completed', Array(12_000).fill(daysAgo(100)), JSON.stringify({ text: 'x'.repeat(200) }));
    store.addRun('new', 'completed', Array(4000).fill(daysAgo(1)), JSON.stringify({ text: 'x'.repeat(200) }));
    const { advice, categories } = cli(store, 'status');
    assert.ok(Math.abs(advice.reclaimBytes / fs.statSync(store.file).size - 0.73) < 0.02);
    assert.ok(categories.find(({ id }) => id === 'run-events').bytes > 3_000_000);
    assert.match(runCli(['--dir', store.workspace, 'status']).stdout, /Only old records.*close the agent and compact/);
    assert.deepEqual(cli(store, 'sweep', '--apply').removed, []);
    cli(store, 'auto', 'on');
    cli(store, 'sweep', '--apply');
    assert.equal(store.counts().run_events, 4000);
    cli(store, 'undo');
    assert.deepEqual([cli(store, 'sweep', '--apply').removed, store.counts().run_events], [[], 16_000]);
  });

  it('reads a session with each tool call after its message', () => {
    const id = store.add({ messages: ['Question', 'Answer', 'Again', 'x'.repeat(300_000)], calls: 2 });
    const { turns, title } = cli(store, 'show', id);
    assert.equal(title, 'Question');
    assert.deepEqual(
      turns.map(({ entries }) => entries.map(({ kind }) => kind)),
      [
        ['prompt', 'tool', 'reply', 'tool'],
        ['prompt', 'reply'],
      ],
    );
    assert.deepEqual([turns[0].entries[1].text, turns[0].entries[1].output], ['ls', 'notes.txt']);
    assert.equal(turns[1].entries[1].text.length, 300_000);
    assert.equal(JSON.parse(cli(store, 'show', id, '--raw', '5').raw).content.length, 300_000);
  });

  it('marks the gap in a message that is too long to read whole', () => {
    store.add({ messages: ['Say it', 'word '.repeat(7_000_000)] });
    const folder = path.join(store.workspace, 'out');
    assert.equal(cli(store, 'export', folder).exit, 0);
    const text = fs.readFileSync(path.join(folder, fs.readdirSync(folder)[0]), 'utf8');
    assert.ok(text.includes(`… ${35_000_000 - 32 * 1024 * 1024} B …`));
  });

  it("is suggested in each of OpenHuman's places", async () => {
    const home = path.join(process.env.HOME!, '.openhuman');
    writeFile(path.join(home, 'active_workspace.toml'), '\ufeff# chosen\r\nconfig_dir = "else where"\r\n');
    process.env.OPENHUMAN_WORKSPACE = path.join(process.env.HOME!, 'given');
    const places = [
      'given',
      '.openhuman',
      '.openhuman/users/local',
      '.openhuman/else where',
      '.openhuman-staging/users/7',
    ];
    const roots = places.map((place) => new TinyStore(path.join(process.env.HOME!, place, 'workspace')).root);
    assert.deepEqual(
      (await findUsualFolders()).flatMap(({ stores }) => stores.map(({ root }) => root)),
      roots,
    );
  });

  it("is found from OpenHuman's home folder once the user names that, and follows no other folder's pointer", () => {
    const home = path.join(process.env.HOME!, '.openhuman');
    const local = new TinyStore(path.join(home, 'users/local/workspace'));
    const id = local.add();
    const scanned = (folder: string) => runCli(['stores', '--scan', folder, '--json']).stdout.includes(local.root);
    assert.deepEqual([scanned(process.env.HOME!), scanned(home)], [false, true]);
    assert.deepEqual(idsOf(cli({ workspace: home }, 'list').sessions), [id]);
    const other = new TinyStore(path.join(home, 'users/7/workspace'));
    const { message } = cli({ workspace: home }, 'list').error;
    assert.ok(message.includes(local.root) && message.includes(other.root), message);

    const clone = path.join(process.env.HOME!, 'clone');
    writeFile(path.join(clone, 'active_workspace.toml'), "config_dir = '../.openhuman/users/7'");
    assert.equal(cli({ workspace: clone }, 'list').error.code, 'no-store');
  });
});
