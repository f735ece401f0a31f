import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { survey } from '../../../../src/keeper/library/survey';
import { overview } from '../../../../src/keeper/views/overview';
import { findStores } from '../../../../src/stores/agents';
import { contextOf, pruneNow, sessionOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { bytesUnder, readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { asOrdinaryUser } from '../../../support/users';
import { DAY, eventLine, ownerTime, TestStore } from '../../../support/vtcode-store';

describe('reading a .vtcode store', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const stateOf = async (id: string) => (await sessionOf(store, id)).state;

  it("trusts the watcher's list for closed sessions only, and not when their folder was replaced", async () => {
    const [named, unnamed] = [store.add(), store.add()];
    const context = contextOf(store);
    const sizes = async (changed?: string[]) =>
      Object.fromEntries((await survey(context, { changed })).sessions.map(({ id, bytes }) => [id, bytes!]));
    const before = await sizes();
    for (const id of [named, unnamed]) fs.appendFileSync(store.file(id, 'events.jsonl'), '\n');
    const added = store.add();
    const hinted = await sizes([store.file(named, 'events.jsonl')]);
    assert.deepEqual([hinted[named] - before[named], hinted[unnamed] - before[unnamed], added in hinted], [1, 0, true]);
    assert.equal((await sizes([path.join(store.root, 'sessions')]))[unnamed], before[unnamed] + 1);
  });

  it('notices a lost pin marker that the watcher did not report', async () => {
    const [id, context] = [store.add(), contextOf(store)];
    store.pinAsBlocker(id);
    await survey(context);
    fs.rmSync(store.file(id, 'retention-pin.json'));
    assert.equal((await survey(context, { changed: [] })).sessions[0].pin, null);
  });

  it('tells the states apart, counts every byte, and changes nothing', async () => {
    const specs = {
      live: {},
      completed: {},
      active: { closed: false },
      abandoned: { closed: false, daysOld: 31 },
      empty: { turns: [] },
    };
    const ids = Object.entries(specs).map(([state, spec]) => [state, store.add(spec)]);
    await holdLock(store.file(ids[0][1], 'session.lock'));
    writeFile(path.join(store.root, 'rules/mine.md'), 'x'.repeat(999));
    writeFile(store.file('.DS_Store'), 'abc');
    const before = snapshot(store.workspace);

    for (const [state, id] of ids) assert.equal(await stateOf(id), state);
    assert.equal((await sessionOf(store, ids[1][1])).bytes, bytesUnder(store.file(ids[1][1])));
    assert.equal((await overview(contextOf(store), {})).storeBytes, bytesUnder(store.root));
    assert.deepEqual(snapshot(store.workspace), before);
  });

  it('does not take zero turns for empty', async () => {
    const shell = (file: string, content: string): string => {
      const id = store.add({ turns: [] });
      fs.appendFileSync(store.file(id, file), content);
      return id;
    };
    const migrated = shell('derived/memory.json', '{"summary":"Imported notes"}');
    fs.rmSync(store.file(migrated, 'events.jsonl'));
    store.editManifest(migrated, { event_count: 0 });
    const ids = [
      store.add({ turns: [{ prompt: 'Never closed', open: true }] }),
      shell('events.jsonl', eventLine({ type: 'item.completed', item: { id: 'a', type: 'tool_invocation' } })),
      shell('events.jsonl', '{"torn'),
      shell('notes.txt', 'mine'),
      migrated,
    ];
    for (const id of ids) assert.equal(await stateOf(id), 'completed');
    assert.equal(contextOf(store).store.titleOf(migrated), 'Imported notes');
  });

  it("takes age from the manifest, and from the log's mtime only where the manifest is missing or behind", async () => {
    const [copied, behind, bare] = [1, 2, 3].map(() => store.add({ daysOld: 40 }));
    fs.appendFileSync(store.file(behind, 'events.jsonl'), '\n');
    fs.rmSync(store.file(bare, 'manifest.json'));
    for (const id of [copied, behind, bare]) fs.utimesSync(store.file(id, 'events.jsonl'), 0, (store.now - DAY) / 1000);
    const days = async (id: string) => Math.round((store.now - (await sessionOf(store, id)).updatedAt!) / DAY);
    assert.deepEqual([await days(copied), await days(behind), await days(bare)], [40, 1, 1]);
  });

  it('counts recent writes as use where VT Code 0.147 takes no lock', async () => {
    assert.equal(await stateOf(store.add({ old: true, closed: false, daysOld: 0 })), 'live');
    assert.equal(await stateOf(store.add({ old: true, closed: false, daysOld: 0.1 })), 'active');
  });

  it('finds the parent of a subagent, also in a project with "agent" in its name', async () => {
    const parent = store.add({ id: 'session-my-agent-app-20261201T000000Z_000000-00001' });
    const child = store.add({ parent });
    const grandchild = store.add({ parent: child });
    const parents = await Promise.all(
      [parent, child, grandchild].map(async (id) => (await sessionOf(store, id)).parentId),
    );
    assert.deepEqual(parents, [null, parent, child]);
  });

  it('titles a session by its prompt, the resume archive, or its first reply', () => {
    const turns = [{ prompt: 'Fix the\ncart', reply: 'The **cart** is fixed.' }];
    const ids = [store.add({ turns }), store.add({ turns, old: true }), store.add({ turns, old: true })];
    const messages = [
      { role: 'System', content: 'Rules' },
      { role: 'User', content: 'What I typed' },
    ];
    process.env.VT_SESSION_DIR = scratchFolder();
    writeFile(path.join(process.env.VT_SESSION_DIR, `${ids[1]}.json`), JSON.stringify({ messages }));
    assert.deepEqual(
      ids.map((id) => contextOf(store).store.titleOf(id)),
      ['Fix the cart', 'What I typed', 'The cart is fixed.'],
    );
  });

  it('reads a manifest in another spelling alike', async () => {
    const spellings: ((manifest: Record<string, string>) => string | Buffer)[] = [
      (manifest) => `\ufeff${JSON.stringify(manifest, null, 2).replaceAll('\n', '\r\n')}\r\n`,
      (manifest) => Buffer.from(`\ufeff${JSON.stringify(manifest)}`, 'utf16le'),
      (manifest) => JSON.stringify(Object.fromEntries([['extra', [1]], ...Object.entries(manifest).reverse()])),
      (manifest) =>
        JSON.stringify({ ...manifest, updated_at: new Date(manifest.updated_at).toISOString().replace('T', ' ') }),
    ];
    for (const spell of spellings) {
      const id = store.add({ daysOld: 3 });
      writeFile(store.file(id, 'manifest.json'), spell(readJson(store.file(id, 'manifest.json'))));
      const { state, updatedAt, turns, problem } = await sessionOf(store, id);
      assert.deepEqual([state, updatedAt, turns, problem], ['completed', store.now - 3 * DAY, 1, null]);
    }
  });

  it("does not take the home folder's .vtcode for a store", async () => {
    new TestStore(homedir());
    assert.deepEqual(await findStores(homedir()), []);
    assert.equal((await findStores(store.workspace))[0].root, store.root);
  });

  describe('with bad input, shows the cause and removes only the good session', () => {
    const manifest = (id: string) => store.file(id, 'manifest.json');
    const replaceByLink = (file: string): void => {
      const outside = path.join(scratchFolder(), 'outside');
      fs.renameSync(file, outside);
      fs.symlinkSync(outside, file);
    };
    const cases: [string, RegExp, (id: string) => unknown][] = [
      ['a torn manifest', /incomplete/, (id) => fs.truncateSync(manifest(id), 50)],
      ['an empty manifest', /is empty/, (id) => fs.truncateSync(manifest(id))],
      ['an oversized manifest', /Too large/, (id) => fs.truncateSync(manifest(id), 3_000_000)],
      [
        'a manifest that is a pipe',
        /Not a regular file/,
        (id) => (fs.rmSync(manifest(id)), execFileSync('mkfifo', [manifest(id)])),
      ],
      ['a newer version', /schema_version: 2/, (id) => store.editManifest(id, { schema_version: 2 })],
      ['an unknown status', /status: "paused"/, (id) => store.editManifest(id, { status: 'paused' })],
      ['a wrong field', /turn_count/, (id) => store.editManifest(id, { turn_count: -1 })],
      ['an ambiguous date', /01\/02\/2026/, (id) => store.editManifest(id, { updated_at: '01/02/2026' })],
      ['a missing log', /log.*is missing/, (id) => fs.rmSync(store.file(id, 'events.jsonl'))],
      ['a linked session', /link/, (id) => replaceByLink(store.file(id))],
      ['a linked log', /link/, (id) => replaceByLink(store.file(id, 'events.jsonl'))],
      ['a linked manifest', /Links/, (id) => replaceByLink(manifest(id))],
      ['a linked lock', /counts as in use/, (id) => replaceByLink(store.file(id, 'session.lock'))],
      ['a hostile name', /name/, (id) => fs.renameSync(store.file(id), store.file('$(rm -rf)\n\x1b[2J'))],
    ];
    for (const [name, cause, spoil] of cases) {
      it(name, async () => {
        const [good, bad] = [store.add({ daysOld: 90 }), store.add({ daysOld: 90 })];
        spoil(bad);
        const before = snapshot(store.file(''), new RegExp(`^${good}`));
        assert.deepEqual((await pruneNow(store, { permanent: true })).done, [good]);
        assert.match((await survey(contextOf(store))).sessions[0].problem!, cause);
        assert.deepEqual(snapshot(store.file('')), before);
      });
    }

    it('a name that is not text', async function () {
      if (process.platform !== 'linux') this.skip();
      fs.mkdirSync(Buffer.concat([Buffer.from(store.file('x')), Buffer.from([0xff])]));
      assert.match((await survey(contextOf(store))).sessions[0].problem!, /not valid text/);
    });

    it('a folder without permission, whose size is unknown and not zero', async () => {
      const id = store.add({ daysOld: 90 });
      fs.chmodSync(store.file(id), 0);
      const { sessions, plan, unmeasured } = await asOrdinaryUser([store.workspace], () => survey(contextOf(store)));
      fs.chmodSync(store.file(id), 0o700);
      assert.deepEqual([sessions[0].state, sessions[0].bytes, plan.remove], ['unreadable', null, []]);
      assert.equal(unmeasured, `Permission denied: ${store.file(id)}`);
    });
  });

  describe('at risk', () => {
    const atRisk = async () =>
      (await survey(contextOf(store))).sessions
        .filter(({ risk }) => risk)
        .map(({ id }) => id)
        .sort();

    it('is the oldest past 50, of those that VT Code counts', async () => {
      const ids = Array.from({ length: 54 }, (_, n) => store.add({ daysOld: 1 + n / 10 }));
      store.add({ closed: false });
      store.pinAsBlocker(ids[0]);
      await holdLock(store.file(ids[1], 'session.lock'));
      assert.deepEqual(await atRisk(), ids.slice(-2).sort());
    });

    it("follows VT Code's faults: times ordered as strings, zero turns taken for empty", async () => {
      for (let n = 0; n < 50; n++) store.add({ daysOld: 1 });
      const newest = store.add({ daysOld: 0.9 });
      store.editManifest(newest, {
        updated_at: ownerTime(store.now - 0.9 * DAY - DAY / 2).replace('+00:00', '-12:00'),
      });
      const unclosedTurn = store.add({ turns: [{ prompt: 'Work', open: true }] });
      assert.deepEqual(await atRisk(), [newest, unclosedTurn].sort());
    });

    it('raises no warning for an empty shell', async () => {
      const shell = store.add({ turns: [] });
      assert.deepEqual([await atRisk(), (await overview(contextOf(store), {})).workAtRisk], [[shell], 0]);
    });
  });
});
