import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { saveCatalogs } from '../../../../src/keeper/operations';
import { withDatabase } from '../../../../src/system/sql-js';
import { filesHolding } from '../../../support/archive';
import { ClaudeHome, turn } from '../../../support/claude-code-store';
import { cli, idsOf } from '../../../support/cli';
import { ask, contextOf } from '../../../support/keeper';
import { snapshot, writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

const KEY = `sk-ant-api03-${'aB3dE9'.repeat(15)}AA`;

describe('the catalog', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const catalogFile = () => contextOf(store).records.catalog.path;
  const tamper = (from: string, to: string) =>
    fs.writeFileSync(
      catalogFile(),
      withDatabase(fs.readFileSync(catalogFile()), (database) =>
        database.run('UPDATE facts SET json = replace(json, ?, ?)', [from, to]).export(),
      ),
    );

  it('answers a second list, which reads only what has changed and saves nothing if nothing has', () => {
    const [same, grown] = [store.add({ turns: [{ prompt: 'Tapir' }] }), store.add({ turns: [{ prompt: 'Tapir' }] })];
    const titles = () => Object.fromEntries(cli(store, 'list').sessions.map(({ id, title }) => [id, title]));
    titles();
    tamper('Tapir', 'Okapi');
    const saved = snapshot(catalogFile());
    assert.deepEqual([titles(), snapshot(catalogFile())], [{ [same]: 'Okapi', [grown]: 'Okapi' }, saved]);
    fs.appendFileSync(store.file(grown, 'events.jsonl'), '\n');
    assert.deepEqual(titles(), { [same]: 'Okapi', [grown]: 'Tapir' });
    cli(store, 'reindex', '--metadata-only');
    assert.deepEqual(titles(), { [same]: 'Tapir', [grown]: 'Tapir' });
  });

  it('is not believed by a deletion', () => {
    const id = store.add();
    cli(store, 'list');
    tamper('"holdsWork":true', '"holdsWork":false');
    assert.equal(cli(store, 'list').sessions[0].state, 'empty');
    assert.deepEqual([cli(store, 'prune', '--apply').removed, store.has(id)], [[], true]);
    assert.equal(cli(store, 'list').sessions[0].state, 'completed');
  });

  it('does not hide an edit that a fingerprint misses from the copies', () => {
    const id = store.add();
    fs.mkdirSync(store.file(id, 'derived/notes'));
    cli(store, 'keep-everything', 'on');
    for (const text of ['one', ' and two']) {
      fs.appendFileSync(store.file(id, 'derived/notes/plan.md'), text);
      assert.deepEqual(cli(store, 'sweep', '--apply').copied, [id]);
    }
  });

  it('is begun afresh if it is damaged, and replaces the files of earlier releases', () => {
    const id = store.add();
    cli(store, 'list');
    const { records } = contextOf(store);
    const gone = { id: 'gone', bytes: 5, turns: 1, empty: false, title: 'Walrus' };
    writeFile(records.pathOf('seen.json'), JSON.stringify({ version: 1, sessions: [gone] }));
    for (const name of ['memo.json', 'catalog-1.db', 'catalog-3.db']) writeFile(records.pathOf(name), 'no database');
    writeFile(catalogFile(), 'no database');
    assert.deepEqual(idsOf(cli(store, 'search', 'cart').hits), [id]);
    assert.deepEqual(
      fs.readdirSync(records.folder).filter((name) => /memo|seen|catalog/.test(name)),
      [],
    );
    const [{ operation, items }] = cli(store, 'history').entries;
    assert.deepEqual([operation, items[0].title], ['vanished', 'Walrus']);
  });

  it('names the oldest sessions of a large store when they go, by the agent or by a prune', () => {
    const home = new ClaudeHome();
    const ids = Array.from({ length: 450 }, (_, age) => home.add(turn(`Task ${age}`), { daysOld: 2 + age }));
    const store = { workspace: home.root };
    const lastGone = () => cli(store, 'history').entries[0].items.map(({ title }) => title);
    cli(store, 'status');
    fs.rmSync(home.logOf(ids[449]));
    assert.deepEqual(lastGone(), ['Task 449']);
    cli(store, 'prune', '--max-sessions', '447', '--apply', '--permanent');
    assert.deepEqual(lastGone(), ['Task 448', 'Task 447']);
  });

  it('holds no key from a title, in any kind of store', () => {
    const home = new ClaudeHome();
    store.add({ turns: [{ prompt: `Use ${KEY}` }] });
    home.add(turn(`Use ${KEY}`));
    for (const each of [store, { workspace: home.root }, store, { workspace: home.root }])
      assert.match(cli(each, 'list').sessions[0].title, /^Use .*\*\*\*/);
    assert.deepEqual(filesHolding(process.env.SESSION_KEEPER_HOME!, KEY.slice(0, 40)), []);
  });

  it('does not get a forgotten title back from a process that had not saved it yet', async () => {
    const [id] = [store.add({ turns: [{ prompt: 'Pangolin' }] }), store.add()];
    await ask(store, 'overview', {});
    assert.deepEqual(cli(store, 'forget', id, '--apply').forgotten, [id]);
    saveCatalogs({ isLastChance: true });
    assert.deepEqual(filesHolding(process.env.SESSION_KEEPER_HOME!, 'Pangolin'), []);
  });

  it('lets two processes journal a vanished session once, and our own removal never', async () => {
    const [lost, pruned] = [store.add(), store.add({ daysOld: 90 })];
    await ask(store, 'overview', {});
    saveCatalogs({ isLastChance: true });
    assert.deepEqual(cli(store, 'prune', '--apply', '--permanent').removed, [pruned]);
    fs.rmSync(store.file(lost), { recursive: true });
    cli(store, 'list');
    await ask(store, 'overview', {});
    assert.deepEqual(
      cli(store, 'history').entries.map(({ operation, items }) => [operation, idsOf(items)]),
      [
        ['vanished', [lost]],
        ['prune', [pruned]],
      ],
    );
  });
});
