import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { holdsAllOf } from '../../../../src/stores/database/export-format';
import { ExportedRows } from '../../../../src/stores/database/exported-rows';
import { chunksOf } from '../../../../src/system/chunks';
import { cli, idsOf } from '../../../support/cli';
import { HermesHome } from '../../../support/hermes-store';
import { contextOf } from '../../../support/keeper';
import { copiesIn, exportOf } from '../../../support/kept-rows';
import { OpenClawAgent, said, transcriptOf } from '../../../support/openclaw-store';
import { TinyStore } from '../../../support/tinyagents-store';

const rowsOf = (bytes: Buffer) => new ExportedRows(() => chunksOf(bytes));

describe("an export of a session's rows", () => {
  it('keeps every kind of value exactly, in reading and in a restore', async () => {
    const values = [
      ...[
        'NULL',
        "''",
        "x''",
        "x'00ff74'",
        '\'€ "é"\' || char(10)',
        "CAST(x'61ff0062' AS TEXT)",
        "CAST(x'efbbbf0061' AS TEXT)",
      ],
      ...['1', "'1'", '1.0', '-0.0', '0.1', '1e300', '-9e999', '9007199254740993', '-9223372036854775808'],
    ];
    const store = new TinyStore();
    const id = store.add({ messages: values.map(() => 'Hello') });
    store.exec(`ALTER TABLE session_messages ADD extra;
      ${values.map((value, n) => `UPDATE session_messages SET extra = ${value} WHERE id = ${n + 1};`).join('')}`);
    // The angle tells -0 from 0, and the quoted form has all of a number's digits.
    const sql =
      'SELECT concat_ws(typeof(extra), hex(extra), hex(quote(extra)), atan2(extra, -1)) FROM session_messages';
    const before = store.column(sql);
    const rows = rowsOf(exportOf(store, id));
    await rows.hold();
    assert.deepEqual(
      rows.read((connection) => connection.column(z.string(), sql)),
      before,
    );
    rows.close();
    assert.deepEqual([cli(store, 'archive', id).archived, cli(store, 'restore', id).restored], [[id], [id]]);
    assert.deepEqual(store.column(sql), before);
  });

  it('is plain to read, states its version, and is refused if that is newer', async () => {
    const home = new HermesHome();
    const text = exportOf(home, home.add({ messages: ['Sow the beans'] })).toString();
    assert.match(text, /^\{"version":1,"session":"chat-1"\}\n/);
    assert.match(text, /\n\{"row":\{"id":1,"session_id":"chat-1","role":"user","content":"Sow the beans",/);
    const newer = Buffer.from(text.replace('"version":1', '"version":2'));
    await assert.rejects(rowsOf(newer).hold(), { code: 'newer-format' });
    for (const cut of [0, -9, -1])
      await assert.rejects(rowsOf(Buffer.from(text.slice(0, cut))).hold(), { code: 'damaged' });
    assert.equal(await holdsAllOf(chunksOf(newer), chunksOf(Buffer.from(text))), false);
  });

  it("holds no settings, no credentials and no other session's words", () => {
    const [home, store, agent] = [new HermesHome(), new TinyStore(), new OpenClawAgent()];
    home.exec('ALTER TABLE sessions ADD billing_base_url; ALTER TABLE messages ADD provider_api_key');
    const parent = home.add({ messages: ['hiddenword'], end_reason: 'compression', daysOld: 2 });
    const chat = home.add({
      parent_session_id: parent,
      system_prompt: 'hiddenword',
      billing_base_url: 'https://me:hiddenword@example.com',
      model_config: '{"api_key":"hiddenword"}',
      messages: [{ content: 'Hello', provider_api_key: 'hiddenword' }],
    });
    const session = store.add();
    store.add({ messages: ['hiddenword'] });
    store.exec("ALTER TABLE sessions ADD access_token DEFAULT 'hiddenword'");
    agent.add([said('hiddenword')]);
    for (const bytes of [exportOf(home, chat), exportOf(store, session), exportOf(agent, agent.add([said('Hello')]))]) {
      assert.match(bytes.toString(), /Hello/);
      assert.doesNotMatch(bytes.toString(), /hiddenword|credentialword/);
    }
  });

  it('is one moment of a session that its host is writing', async () => {
    const store = new TinyStore();
    const id = store.add({ status: 'running', messages: [], calls: 0 });
    store.exec(`CREATE TRIGGER count_turns AFTER INSERT ON session_messages BEGIN
      UPDATE sessions SET turn_count = turn_count + 1; END`);
    const stop = await store.startOwner(id);
    const seen = new Set<number>();
    try {
      while (seen.size < 20) {
        const text = exportOf(store, id).toString();
        const turns = Number(/"turn_count":(\d+)/.exec(text)![1]);
        assert.equal(text.split('"beat"').length - 1, turns);
        seen.add(turns);
      }
    } finally {
      assert.deepEqual((await stop()).errors, []);
    }
  });

  it('is made, replaced, read and restored in steps, for a session of over 128 MB', () => {
    const store = new TinyStore();
    const id = store.add({ messages: ['Sow the beans', 'Done'], calls: 130 });
    const sizes = "SELECT count(*) || ' ' || total(length(picture)) FROM session_tool_calls";
    store.exec(
      'ALTER TABLE session_tool_calls ADD picture; UPDATE session_tool_calls SET picture = hex(zeroblob(1 << 19))',
    );
    const before = store.column(sizes);
    assert.deepEqual(cli(store, 'keep-everything', 'on').copied, [id]);
    store.exec("UPDATE sessions SET status = 'failed'");
    assert.deepEqual([cli(store, 'archive', id).archived, copiesIn(store)], [[id], [id]]);
    assert.deepEqual(idsOf(cli(store, 'search', 'beans').hits), [id]);
    assert.deepEqual([cli(store, 'restore', id).restored, store.column(sizes)], [[id], before]);
    fs.rmSync(store.file);
  });

  it('leaves out what is added to a large session meanwhile, and is refused if rows go', async () => {
    const home = new HermesHome();
    const id = home.add({ messages: Array(12).fill('word '.repeat(200_000)) });
    const exportAcross = async (sql: string) => {
      const { store, job } = contextOf(home);
      const [member] = store.archiving!.membersOf(id);
      assert.ok('stream' in member);
      const chunks = member.stream(job) as AsyncGenerator<Buffer>;
      await chunks.next();
      home.exec(sql);
      return (await buffer(chunks)).toString();
    };
    const rest = await exportAcross(
      `INSERT INTO messages (session_id, role, content) VALUES ('${id}', 'user', 'Late')`,
    );
    assert.deepEqual([rest.includes('"id":12,'), rest.includes('Late')], [true, false]);
    await assert.rejects(exportAcross('DELETE FROM messages WHERE id = 12'), { code: 'changed' });
  });

  it("holds a record of OpenClaw's that is too long to show", () => {
    const agent = new OpenClawAgent();
    const records = [said('Look'), said('word '.repeat(3_500_000) + 'ending')];
    const ids = [agent.add(records), 'older'].sort();
    agent.addFile('older.jsonl', transcriptOf('older', records));
    assert.deepEqual(cli(agent, 'keep-everything', 'on').copied.sort(), ids);
    fs.rmSync(agent.root, { recursive: true });
    fs.mkdirSync(`${agent.root}/sessions`, { recursive: true });
    assert.ok(cli(agent, 'show', ids[0], '--raw', '2').raw.includes('word ending'));
  });

  it('is refused for a row that no line can hold, and the other sessions are kept', () => {
    const home = new HermesHome();
    const [huge, small] = [home.add({ title: 'Huge', messages: ['Hello'] }), home.add()];
    home.exec(
      `ALTER TABLE messages ADD picture; UPDATE messages SET picture = zeroblob(257 << 20) WHERE session_id = '${huge}'`,
    );
    const { copied, failed, exit } = cli(home, 'keep-everything', 'on');
    assert.deepEqual([copied, exit, copiesIn(home)], [[small], 1, [small]]);
    assert.deepEqual(failed, [
      {
        id: huge,
        reason: 'too-large',
        message: 'It cannot be copied, since one of its records takes more than 256 MB.',
      },
    ]);
    fs.rmSync(home.file);
  });
});
