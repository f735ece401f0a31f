import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MIB } from '../../../src/core/sizes';
import { backfill } from '../../../src/keeper/backfill';
import { autoPruneOf, managedProblem } from '../../../src/keeper/changes/approval';
import { readJsonObject } from '../../../src/stores/agent-zero/environment';
import { parseConfig } from '../../../src/stores/hermes/config';
import { readTurnIndex } from '../../../src/stores/vtcode/turn-index';
import { parseJson } from '../../../src/system/files';
import { MAX_LINE_BYTES } from '../../../src/system/lines';
import { readSettingsText } from '../../../src/system/settings-files';
import { cli, runCli } from '../../support/cli';
import { contextOf, pruneNow, sessionOf } from '../../support/keeper';
import { readJson, scratchFolder, writeFile } from '../../support/scratch';
import { DAY, eventLine, ownerTime, TestStore } from '../../support/vtcode-store';

const TIME = /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)/g;
const atOffset = (minutes: number, offset: string) => (text: string) =>
  text.replace(TIME, (time) => new Date(Date.parse(time) + minutes * 60_000).toISOString().replace('Z', offset));
const eachObject = (change: (entries: [string, unknown][]) => [string, unknown][]) => (text: string) =>
  text.replace(/.+/g, (line) =>
    JSON.stringify(
      JSON.parse(line, (_, value) =>
        value?.constructor === Object ? Object.fromEntries(change(Object.entries(value))) : value,
      ),
    ),
  );

/** Each says the same as the text that it is given. */
const SPELLINGS: Record<string, (text: string) => string | Buffer> = {
  'a byte order mark': (text) => `\ufeff${text}`,
  'CRLF and blank lines': (text) => `${text}\n\n`.replaceAll('\n', '\r\n'),
  'no last line break': (text) => text.trimEnd(),
  'keys in another order': eachObject((entries) => entries.reverse()),
  'unknown keys': eachObject((entries) => [['x-note', [1, 'é']], ...entries]),
  'spaces and escapes, as Python writes': (text) => text.replaceAll('":', '": ').replaceAll('é', '\\u00e9'),
  'a half-hour offset': atOffset(330, '+05:30'),
  'an offset without a colon': atOffset(-480, '-0800'),
  'a space in times': (text) => text.replace(TIME, (time) => time.replace('T', ' ')),
  'mail times': (text) => text.replace(TIME, (time) => new Date(time).toUTCString()),
};
const WHOLE_FILE_SPELLINGS = {
  ...SPELLINGS,
  'indented UTF-16, as PowerShell writes': (text: string) =>
    Buffer.from(`\ufeff${JSON.stringify(JSON.parse(text), null, 4)}`, 'utf16le'),
};

describe('odd files', () => {
  const now = Math.floor(Date.now() / 1000) * 1000;
  const newStore = (name = 'shop') => new TestStore(path.join(scratchFolder(), name), now);
  const managedFile = () => path.join(process.env.SESSION_KEEPER_MANAGED_DIR!, 'config.json');
  const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

  describe('in another spelling', () => {
    async function resultOf(spell: (text: string) => string | Buffer, names: string[], project?: string) {
      const store = newStore(project);
      const id = store.add({ turns: [{ prompt: 'Tabs in the café', command: 'ls' }, { prompt: 'Fix the cart' }] });
      const context = contextOf(store);
      const message = { role: 'user', content: 'The café is Nova', __openclaw: { senderIsOwner: true } };
      const made = (file: string, content: object) => writeFile(file, `${JSON.stringify(content)}\n`);
      store.pinAsBlocker(id);
      const files = {
        manifest: store.file(id, 'manifest.json'),
        log: store.file(id, 'events.jsonl'),
        index: store.file(id, 'index/turns.json'),
        marker: store.file(id, 'retention-pin.json'),
        pins: made(context.records.pathOf('pins.json'), {
          version: 1,
          pins: [{ id, reason: 'café', pinnedAt: '2026-03-01T10:00:00.000Z' }],
        }),
        managed: made(managedFile(), { autoPrune: true }),
        openclaw: made(`${store.workspace}/chat.jsonl`, {
          type: 'message',
          timestamp: '2026-03-01T23:00:00Z',
          message,
        }),
      };
      for (const name of names) {
        writeFile(files[name], spell(fs.readFileSync(files[name], 'utf8')), now - DAY);
        if (name === 'log') store.editManifest(id, { persisted_file_len: fs.statSync(files.log).size });
      }
      const { state, turns, updatedAt, pin, problem } = await sessionOf(store, id);
      const request = { mode: 'preview' as const, timezone: 'UTC', files: [files.openclaw], vouched: true };
      const { days, outcomes } = await backfill(context, request);
      return {
        session: { state, turns, updatedAt, pin, problem, title: context.store.titleOf(id) },
        index: readTurnIndex(store.file(id), Infinity).entries?.map(({ end_offset }) => end_offset),
        pins: [...context.records.pins().values()].map((pin) => ({ ...pin, id: pin.id.replace(id, 'the session') })),
        autoPrune: autoPruneOf(context).on,
        days,
        outcomes,
      };
    }
    const clean = async () => {
      const result = await resultOf(String, []);
      const { session, index, autoPrune, outcomes } = result;
      assert.deepEqual([session.state, index?.length, autoPrune, outcomes.pending], ['completed', 2, true, 2]);
      return result;
    };

    for (const [name, spell] of Object.entries(WHOLE_FILE_SPELLINGS))
      it(`give the same result with ${name}`, async () => {
        const logs = name in SPELLINGS ? ['log', 'openclaw'] : [];
        const names = [...logs, 'manifest', 'index', 'marker', 'pins', 'managed'];
        assert.deepEqual(await resultOf(spell, names), await clean());
      });

    it('give the same result under a path with spaces and other scripts', async () => {
      assert.deepEqual(await resultOf(String, [], "мой 店 (1) #2 100% it's"), await clean());
    });
  });

  it('are pruned and brought back under such a path', () => {
    const store = newStore("мой 店 (1) #2 100% it's");
    const id = store.add({ daysOld: 400 });
    assert.deepEqual([cli(store, 'prune', '--apply', '--backfill').removed, store.ids()], [[id], []]);
    assert.deepEqual([cli(store, 'undo').exit, store.ids()], [0, [id]]);
  });

  it('have an unknown size, and keep their session, if their name is not valid text', function () {
    if (process.platform !== 'linux') this.skip();
    const store = newStore();
    const [withFile, withFolder, plain] = [1, 2, 3].map(() => store.add({ daysOld: 90 }));
    const latin1 = (id: string) => Buffer.concat([Buffer.from(store.file(id, 'caf')), Buffer.from([0xe9])]);
    fs.writeFileSync(latin1(withFile), 'work');
    fs.mkdirSync(latin1(withFolder));
    writeFile(store.file(plain, '\ufffd'), 'valid, however it looks');
    assert.match(cli(store, 'status').unmeasured, /not valid text/);
    assert.deepEqual(cli(store, 'prune', '--apply').removed, [plain]);
    for (const id of [withFile, withFolder]) execFileSync('rm', ['-r', store.file(id)]);
  });

  it('are ordered by the instant, not by its spelling', async () => {
    const store = newStore();
    const [older, newer] = [store.add({ daysOld: 1.1 }), store.add({ daysOld: 1 })];
    store.editManifest(older, { updated_at: atOffset(840, '+14:00')(ownerTime(now - 1.1 * DAY)) });
    await pruneNow(store, { limits: { maxSessions: 1 } });
    assert.deepEqual(store.ids(), [newer]);
  });

  it('evict no newer work by a time in the future, in the manifest or on the log, even after a reindex', async () => {
    const store = newStore();
    const [stated, touched] = [store.add({ daysOld: 9 }), store.add({ daysOld: 8, old: true })];
    store.add({ daysOld: 2 });
    const newest = store.add({ daysOld: 1 });
    store.editManifest(stated, { updated_at: '9999-12-31T23:59:59+00:00' });
    fs.rmSync(store.file(touched, 'manifest.json'));
    fs.utimesSync(store.file(touched, 'events.jsonl'), new Date(now + 900 * DAY), new Date(now + 900 * DAY));
    await pruneNow(store, { limits: { maxSessions: 1 } });
    cli(store, 'reindex');
    await pruneNow(store, { limits: { maxSessions: 1 } });
    assert.deepEqual(store.ids(), [stated, touched, newest]);
  });

  it('name what is wrong in a pins.json that cannot be read', () => {
    const { records } = contextOf(newStore());
    const causes: [string, RegExp][] = [
      ['{"version":1,"pins":[{"id":"a","reason":null,"pinnedAt":"01/02/2026"}]}', /"pins\.0\.pinnedAt"/],
      ['{"version":"1","pins":[]}', /"version"/],
      ['{"version":1,"pins":[],}', /cannot be read as JSON/],
    ];
    for (const [text, cause] of causes) {
      writeFile(records.pathOf('pins.json'), text);
      assert.throws(() => records.pins(), cause);
    }
  });

  describe('past a limit', () => {
    it('are read to the last level that is allowed', () => {
      assert.deepEqual([Array.isArray(parseJson(nested(500))), parseJson(nested(501))], [true, undefined]);
      assert.ok(parseConfig(`a: ${nested(99)}`, 'config.yaml').data);
    });

    it('keep the session, and name the cause, if the manifest is too large or too deep', async () => {
      const store = newStore();
      const causes: [string, RegExp][] = [
        [`"${'x'.repeat(2 * MIB)}"`, /Too large to read \(2 MB, over 1 MB\)/],
        [nested(100_000), /nested over 500 levels/],
      ];
      for (const [value, cause] of causes) {
        const id = store.add({ daysOld: 400 });
        const file = store.file(id, 'manifest.json');
        writeFile(file, JSON.stringify(readJson(file)).replace('{', `{"more":${value},`));
        assert.match((await sessionOf(store, id)).problem ?? '', cause);
      }
      await pruneNow(store);
      assert.equal(store.ids().length, 2);
    });

    it('keep the session if its pin file is too large or too deep', async () => {
      const store = newStore();
      for (const text of [' '.repeat(MIB), nested(10_000)])
        writeFile(store.file(store.add({ daysOld: 400 }), 'retention-pin.json'), text);
      await pruneNow(store);
      assert.equal(store.ids().length, 2);
    });

    it('pass over a log line that is too deep, show the rest, and keep the session from a backfilled prune', () => {
      for (const depth of [50_000, MAX_LINE_BYTES / 2]) {
        const store = newStore();
        const id = store.add({ daysOld: 400, turns: [{ prompt: 'Still shown' }] });
        const item = { id: 'deep', type: 'tool_invocation', arguments: '%' };
        const log = store.file(id, 'events.jsonl');
        const text = eventLine({ type: 'item.completed', item }).replace('"%"', nested(depth)) + fs.readFileSync(log);
        writeFile(log, text, now - 400 * DAY);
        assert.match(runCli(['--dir', store.workspace, 'show', id]).stdout, /Still shown/);
        const { failed } = cli(store, 'prune', '--apply', '--backfill');
        assert.deepEqual([failed[0].reason, store.ids()], ['backfill-failed', [id]]);
      }
    });

    it('refuse settings that are too large or too deep, by name', () => {
      const file = writeFile(managedFile(), `{"autoPrune":true,"more":${nested(100_000)}}`);
      assert.match(managedProblem() ?? '', /config\.json is nested over 500 levels/);
      assert.equal(autoPruneOf(contextOf(newStore())).on, false);
      assert.throws(() => readJsonObject(file), /config\.json is nested over 500 levels/);
      assert.throws(() => readSettingsText(writeFile(file, ' '.repeat(5 * MIB))), /5 MB, over 4 MB/);
      for (const text of [`a: ${nested(MIB)}`, `a:\n${'- '.repeat(MIB)}x`])
        assert.throws(() => parseConfig(text, 'config.yaml'), /config\.yaml is nested over 100 levels/);
    });

    it('refuse YAML whose aliases multiply', () => {
      const rows = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
      assert.throws(() => parseConfig(['a0: &a0 [x]', ...rows].join('\n'), 'config.yaml'), /cannot be read.*alias/i);
    });
  });
});
