import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf, runCli } from '../../../support/cli';
import { HermesHome, secondsAgo } from '../../../support/hermes-store';
import { ask } from '../../../support/keeper';
import { copiesIn, judgementsIn, transcriptOf } from '../../../support/kept-rows';
import { OpenClawAgent, ran, replied, said, transcriptOf as fileOf, zstdOf } from '../../../support/openclaw-store';
import { deleteNow } from '../../../support/routes';
import { snapshot } from '../../../support/scratch';
import { execIn } from '../../../support/sqlite';
import { TinyStore } from '../../../support/tinyagents-store';
import { TestStore } from '../../../support/vtcode-store';

const RULE = 'Always water the beans in the morning.';

/** Each has the user's own session, then others that read or are judged in some other way. */
const stores = {
  Hermes() {
    const store = new HermesHome();
    const carried = { role: 'user', content: 'Said before the compression', timestamp: secondsAgo(3) };
    const own = store.add({ messages: [RULE, 'Noted.', carried], end_reason: 'compression', input_tokens: 12 });
    store.add({ parent_session_id: own, messages: [carried, 'Carried on.', { content: 'Undone', active: 0 }] });
    store.add({ parent_session_id: own, model_config: `{"_branched_from":"${own}"}`, messages: [carried] });
    store.add({ parent_session_id: own, model_config: `{"_delegate_from":"${own}"}` });
    store.add({ source: 'cron' });
    store.add({ source: 'telegram', messages: ['\0json:[{"type":"text","text":"In parts"},{"type":"image"}]'] });
    return { store, own, empty: () => store.exec('DELETE FROM messages; DELETE FROM sessions') };
  },
  tinyagents() {
    const store = new TinyStore();
    const own = store.add({ messages: [RULE, 'Noted.'], calls: 2, output: 'long '.repeat(20_000) });
    store.add({ parent: own });
    store.exec(`UPDATE sessions SET source_channel = 'slack' WHERE id = '${store.add()}'`);
    return { store, own, empty: () => store.exec('DELETE FROM sessions; DELETE FROM sessions_fts') };
  },
  OpenClaw() {
    const store = new OpenClawAgent();
    const own = store.add([said(RULE), ...ran('ls', 'long '.repeat(20_000)), replied('Noted.')]);
    store.add([said('Run the nightly job')], { key: 'agent:main:cron:nightly' });
    store.add([said('Look into the logs')], { node: { spawned_by: `agent:main:${own}` } });
    store.add([said('I want everything in capitals', {})], { window: { chat_type: 'group' } });
    store.freeze(store.add([]), [said('This one went cold')], 'file');
    store.archive('deleted', [said('This one was deleted')]);
    store.addFile('older.jsonl', `${fileOf('older', [said('I want metric units', {})])}not json\n`);
    store.addFile(
      'cut.jsonl.reset.1.zst',
      zstdOf(fileOf('cut', [said('Before the cut'), ...ran('ls')])).subarray(0, -9),
    );
    store.insert('transcript_events', {
      session_id: store.add([said('Half readable')]),
      seq: 7,
      event_zstd: Buffer.from('junk'),
    });
    const tables = [
      'transcript_events',
      'session_windows',
      'session_nodes',
      'session_transcript_archives',
      'session_transcript_cold_archives',
    ];
    function empty() {
      execIn(store.file, tables.map((table) => `DELETE FROM ${table};`).join(''));
      fs.rmSync(`${store.root}/sessions`, { recursive: true });
    }
    return { store, own, empty };
  },
};

const TEXTS = {
  Hermes: ['messages', 'content'],
  tinyagents: ['session_messages', 'content'],
  OpenClaw: ['transcript_events', 'event_json'],
};

for (const [owner, make] of Object.entries(stores))
  describe(`the copies of ${owner}'s sessions`, () => {
    it('read and are judged as they were in the store, once the owner has deleted them', () => {
      const { store, own, empty } = make();
      const ids = idsOf(cli(store, 'list').sessions);
      const read = () => ({
        transcripts: ids.map((id) => transcriptOf(store, id).transcript),
        raw: cli(store, 'show', own, '--raw', '1').raw,
        judgements: judgementsIn(store, '--all-mine'),
        candidates: cli(store, 'backfill').candidateCount,
        hits: idsOf(cli(store, 'search', 'water the beans').hits),
      });
      const before = read();
      assert.deepEqual([before.hits, before.judgements[own][0]], [[own], 'pending']);
      assert.ok(ids.filter((id) => before.judgements[id][0] === 'untrusted').length >= 2);
      assert.deepEqual(cli(store, 'keep-everything', 'on').copied.sort(), ids);
      assert.deepEqual(read(), before);
      empty();
      assert.deepEqual([cli(store, 'list').sessions, copiesIn(store)], [[], ids]);
      assert.deepEqual(read(), before);
      assert.deepEqual(
        [cli(store, 'verify').exit, cli(store, 'sweep', '--apply').exit, cli(store, 'status').keepEverything],
        [0, 0, true],
      );
    });

    it('can be read and searched when the database itself is ruined or gone', async () => {
      const { store, own } = make();
      const before = transcriptOf(store, own).transcript;
      cli(store, 'keep-everything', 'on');
      for (const suffix of ['-wal', '-shm']) fs.rmSync(store.file + suffix, { force: true });
      fs.writeFileSync(store.file, 'ruined '.repeat(999));
      assert.deepEqual(transcriptOf(store, own).transcript, before);
      const { hits, problems } = cli(store, 'search', 'water the beans');
      assert.deepEqual(idsOf(hits), [own]);
      if (owner !== 'OpenClaw') assert.match(problems.join(), /is not a SQLite database/);
      assert.ok(copiesIn(store).includes(own));
      assert.equal((await ask(store, 'transcriptState', { id: own })).place, 'archive');

      fs.rmSync(store.file);
      const elsewhere = new TestStore();
      assert.deepEqual(idsOf(cli(elsewhere, 'search', 'water the beans').hits), [own]);
      assert.match((await ask(store, 'brief', { id: own })).text, /water the beans/);
      fs.rmSync(store.root, { recursive: true });
      assert.deepEqual(transcriptOf({ workspace: path.dirname(store.root) }, own).transcript, before);
    });

    it('follow an edit in place that keeps the length, as search does', () => {
      const { store, own } = make();
      cli(store, 'keep-everything', 'on');
      const hits = (word: string) => idsOf(cli(store, 'search', word).hits);
      assert.deepEqual([hits('beans'), hits('leeks')], [[own], []]);
      const [table, column] = TEXTS[owner];
      execIn(
        store.file,
        `UPDATE ${table} SET ${column} = replace(${column}, 'beans', 'leeks') WHERE session_id = '${own}'`,
      );
      assert.deepEqual([hits('leeks'), cli(store, 'sweep', '--apply').copied], [[own], [own]]);
      assert.deepEqual([copiesIn(store).filter((id) => id === own).length, hits('beans')], [2, [own]]);
    });

    it('are made without a change in the store, and only once', () => {
      const { store } = make();
      fs.utimesSync(store.file, 1e9, 1e9);
      // A store that we may prune gets our id.
      const files = () => snapshot(store.root, /\.keeper/);
      const before = files();
      assert.ok(cli(store, 'keep-everything', 'on').copied.length > 0);
      assert.deepEqual([cli(store, 'sweep', '--apply').copied, files()], [[], before]);
    });
  });

describe('a kept session that changes', () => {
  it('keeps one copy while it goes on or is renumbered, and two once it has lost a message', () => {
    const home = new HermesHome();
    const id = home.add({ open: true, messages: ['First', 'Again', 'Again'] });
    cli(home, 'keep-everything', 'on');
    const copiesAfter = (sql: string) => {
      home.exec(sql);
      assert.deepEqual(cli(home, 'sweep', '--apply').copied, [id], sql);
      return copiesIn(home).length;
    };
    assert.equal(copiesAfter(`INSERT INTO messages (session_id, role, content) VALUES ('${id}', 'user', 'Last')`), 1);
    assert.equal(copiesAfter("UPDATE sessions SET title = 'Renamed', pinned = 1, input_tokens = 5"), 1);
    assert.equal(copiesAfter('UPDATE sessions SET ended_at = started_at'), 1);
    assert.equal(copiesAfter('UPDATE messages SET id = id + 10, compacted = 1, active = 0'), 1);
    assert.equal(copiesAfter('DELETE FROM messages WHERE id = 13'), 2);
    assert.equal(copiesAfter("DELETE FROM messages WHERE content = 'First'"), 3);
    assert.deepEqual(idsOf(cli(home, 'search', 'First').hits), [id]);
  });

  it('is noticed in a large database once the period of the edit has ended, and a new message at once', async () => {
    const home = new HermesHome();
    const [edited, longer] = [home.add({ messages: [RULE] }), home.add()];
    home.exec('CREATE TABLE padding AS SELECT zeroblob(33 << 20)');
    const passAfterWrite = async (sql: string, at: number) => {
      home.exec(sql);
      fs.utimesSync(home.file, at, at);
      return (await ask(home, 'upkeep', { prunes: 'never', skipsQuiet: true })).copied.done;
    };
    // A period of this database lasts 32 seconds, and one begins at this time.
    const start = 1e9;
    fs.utimesSync(home.file, start, start);
    cli(home, 'keep-everything', 'on');
    const sql = `UPDATE messages SET content = replace(content, 'beans', 'leeks');
      INSERT INTO messages (session_id, role, content) VALUES ('${longer}', 'user', 'More')`;
    assert.deepEqual(await passAfterWrite(sql, start + 31), [longer]);
    assert.deepEqual(await passAfterWrite('', start + 32), [edited]);
    fs.rmSync(home.file);
  });

  it('keeps one copy when OpenClaw moves it to cold storage or deletes it', () => {
    const agent = new OpenClawAgent();
    const records = [said(RULE), replied('Noted. '.repeat(200))];
    const id = agent.add(records);
    cli(agent, 'keep-everything', 'on');
    agent.freeze(id, records, 'sqlite');
    assert.deepEqual([cli(agent, 'sweep', '--apply').copied, copiesIn(agent)], [[id], [id]]);
    agent.dropRows(id, ['session_windows', 'session_transcript_cold_archives']);
    agent.archive(id, records);
    assert.deepEqual([cli(agent, 'sweep', '--apply').copied, copiesIn(agent)], [[id], [id]]);
  });

  it('is noticed by the pass over all stores, which also copies what is pinned in the agent', async () => {
    const agent = new OpenClawAgent();
    const pinned = agent.add([said(RULE)], { node: { pinned_at: 1 } });
    const file = agent.addFile('older.jsonl', fileOf('older', [said('First')]));
    fs.utimesSync(agent.file, 1e9, 1e9);
    const pass = async () => (await ask(agent, 'upkeep', { prunes: 'never', skipsQuiet: true })).copied.done;
    assert.deepEqual(await pass(), [pinned]);
    cli(agent, 'keep-everything', 'on');
    assert.deepEqual(await pass(), []);
    fs.appendFileSync(file, `${JSON.stringify(said('Second'))}\n`);
    assert.deepEqual(await pass(), ['older']);
  });
});

for (const owner of ['Hermes', 'OpenClaw'] as const)
  describe(`a copy from ${owner}`, () => {
    it('is for reading, says so, and can be deleted', async () => {
      const { store, own, empty } = stores[owner]();
      const sentence = `The copies are for reading, and cannot be put back into ${owner}.`;
      const printed = (...args: string[]) => {
        const { stdout, stderr } = runCli(['--dir', store.workspace, ...args]);
        return (stdout + stderr).replace(/\s+/g, ' ');
      };
      assert.ok(printed('keep-everything', 'on').includes(sentence));
      assert.equal(cli(store, 'archive', own).error.code, 'handed-over');
      empty();
      for (const args of [['restore', own], ['list', '--archived'], ['status']])
        assert.ok(printed(...args).includes(sentence), printed(...args));
      assert.equal(cli(store, 'restore', own).exit, 1);
      assert.match(printed('show', own), /\(archived, for reading only\)/);
      const { place, restores, resumes } = await ask(store, 'transcriptState', { id: own });
      assert.deepEqual([place, restores, resumes], ['archive', null, false]);
      assert.deepEqual((await ask(store, 'previewLeaving', undefined)).restorable, []);
      const { done } = await deleteNow(store, { of: 'archive', items: [{ id: own, generation: 1 }] });
      assert.deepEqual([done, copiesIn(store).includes(own)], [[own], false]);
    });
  });
