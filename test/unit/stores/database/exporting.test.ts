import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as z from 'zod';
import { holdsAllOf } from '../../../../src/stores/database/export-format';
import { ExportedRows } from '../../../../src/stores/database/exported-rows';
import { cli } from '../../../support/cli';
import { HermesHome } from '../../../support/hermes-store';
import { copiesIn, exportOf } from '../../../support/kept-rows';
import { OpenClawAgent, said } from '../../../support/openclaw-store';
import { TinyStore } from '../../../support/tinyagents-store';

describe("an export of a session's rows", () => {
  it('keeps every kind of value exactly, in reading and in a restore', () => {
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
    const rows = new ExportedRows(exportOf(store, id));
    assert.deepEqual(
      rows.read((connection) => connection.column(z.string(), sql)),
      before,
    );
    rows.close();
    assert.deepEqual([cli(store, 'archive', id).archived, cli(store, 'restore', id).restored], [[id], [id]]);
    assert.deepEqual(store.column(sql), before);
  });

  it('is plain to read, states its version, and is refused if that is newer', () => {
    const home = new HermesHome();
    const text = exportOf(home, home.add({ messages: ['Sow the beans'] })).toString();
    assert.match(text, /^\{"version":1,"session":"chat-1"\}\n/);
    assert.match(text, /\n\{"row":\{"id":1,"session_id":"chat-1","role":"user","content":"Sow the beans",/);
    const newer = Buffer.from(text.replace('"version":1', '"version":2'));
    assert.throws(() => new ExportedRows(newer).read(() => 0), { code: 'newer-format' });
    assert.throws(() => new ExportedRows(Buffer.from(text.slice(0, -9))).read(() => 0), { code: 'damaged' });
    assert.equal(holdsAllOf(newer, Buffer.from(text)), false);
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

  it('is refused above its limit, and the other sessions are kept', () => {
    const home = new HermesHome();
    const [huge, small] = [home.add({ title: 'Huge' }), home.add()];
    home.exec(
      `ALTER TABLE messages ADD picture; UPDATE messages SET picture = zeroblob(65 << 20) WHERE session_id = '${huge}'`,
    );
    const { copied, failed, exit } = cli(home, 'keep-everything', 'on');
    assert.deepEqual([copied, exit, copiesIn(home)], [[small], 1, [small]]);
    assert.deepEqual(failed, [
      { id: huge, reason: 'too-large', message: 'It cannot be copied, since its rows take more than 128 MB.' },
    ]);
    fs.rmSync(home.file);
  });
});
