import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { isGreeting } from '../../../../src/core/titles';
import { describeLoss } from '../../../../src/core/wording/losses';
import { previewForgetting } from '../../../../src/keeper/changes/forget';
import { applyPreview, openPreview, previewLoss, previewRows } from '../../../../src/keeper/changes/previews';
import { sidebarRows, trashRows } from '../../../../src/keeper/views/browse';
import { overview } from '../../../../src/keeper/views/overview';
import { cli, CLI, runCli } from '../../../support/cli';
import { HermesHome } from '../../../support/hermes-store';
import { contextOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';
import { TinyStore } from '../../../support/tinyagents-store';
import { eventLine, TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('what the sidebar and the previews are given', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const add = (prompt: string, daysOld: number, parent?: string) => store.add({ daysOld, parent, turns: [{ prompt }] });
  const PRUNE = { of: 'policy', sessions: true, leftovers: false } as const;

  /** Each group with its rows, a row's children in brackets. */
  async function sidebar(): Promise<Record<string, string[]>> {
    const context = contextOf(store);
    const list = async (source): Promise<string[]> => {
      const labels: string[] = [];
      for (const row of (await sidebarRows(context, { source, order: 'age', limit: 99 })).rows) {
        const { id, title, kept, due } = row.session ?? row.copy;
        const marks = [row.copy && (row.isEarlier ? 'earlier' : 'archived'), kept && 'kept', due && 'due'];
        labels.push([title, ...marks, row.children && `[${await list({ parent: id })}]`].filter(Boolean).join(' '));
      }
      return labels;
    };
    const { groups } = await overview(context, {});
    return Object.fromEntries(await Promise.all(groups.map(async ({ id }) => [id, await list({ groups: [id] })])));
  }

  it('lists each session once, with those that only the archive has in their place', async () => {
    const [shelved, , pinned, deleted] = [add('Shelved', 3), add('Recent', 4), add('Dear', 5), add('Deleted', 50)];
    add('Helper', 3, shelved);
    add('Old', 40);
    cli(store, 'pin', pinned);
    cli(store, 'archive', shelved);
    const week = ['Shelved archived [Helper archived]', 'Recent', 'Dear kept'];
    assert.deepEqual(await sidebar(), { week, older: ['Old due', 'Deleted due'] });

    cli(store, 'keep-everything', 'on');
    assert.deepEqual((await sidebar()).older, ['Old kept due', 'Deleted kept due']);
    const { due } = await overview(contextOf(store), {});
    assert.deepEqual([due.counts, due.kept], [(await openPreview(contextOf(store), PRUNE)).counts, 2]);

    cli(store, 'prune', '--apply', '--max-age-days', '45');
    assert.deepEqual([store.has(deleted), (await sidebar()).older], [false, ['Old kept due']]);
    cli(store, 'trash', '--empty');
    assert.deepEqual((await sidebar()).older, ['Old kept due', 'Deleted archived']);
  });

  it('nests an earlier copy under the session that has its id now', async () => {
    const id = add('First life', 3);
    cli(store, 'archive', id);
    store.add({ id, daysOld: 3, turns: [{ prompt: 'Second life' }] });
    cli(store, 'keep-everything', 'on');
    assert.deepEqual(await sidebar(), { week: ['Second life kept [First life earlier]'] });
  });

  it('keeps the subagents of an unticked session, and never ends a page inside a family', async () => {
    const parent = add('Parent', 42);
    const [child, other] = [add('Child', 40, parent), add('Other', 41)];
    const context = contextOf(store);
    const { token } = await openPreview(context, PRUNE);
    const { rows } = await previewRows(context, { token, offset: 0, limit: 1 });
    assert.deepEqual(
      rows.map(({ title, parentTitle }) => [title, parentTitle]),
      [
        ['Parent', null],
        ['Child', 'Parent'],
      ],
    );
    const ticks = { listed: 2, unticked: [parent], rest: true };
    const { done } = await applyPreview(context, { token, ticks, operation: 'prune', permanent: false });
    assert.deepEqual([done, store.ids()], [[other], [parent, child]]);
  });

  const DUE = { of: 'policy', sessions: true, leftovers: false };
  const lossOf = async (subject) => previewLoss(contextOf(store), await openPreview(contextOf(store), subject));

  it('names what each kind of permanent deletion takes, and the work that has no other copy', async () => {
    const [parent, copied] = [add('Parent', 40), add('Copied', 41)];
    add('Child', 40, parent);
    store.add({ daysOld: 42, turns: [] });
    for (const command of ['pin', 'unpin']) cli(store, command, copied);
    const say = async (deletion) =>
      describeLoss(await lossOf(deletion))
        .filter((line) => !line.includes('Untitled'))
        .sort();
    const all = ['2 sessions have no other copy.', '• Copied', '• Parent', '…and 1 subagent'];
    const { offers } = cli(store, 'free', '--also', 'sessions');
    assert.match(offers.find(({ kind }) => kind === 'sessions').loses, /No other copy exists of 2 sessions/);
    assert.deepEqual(await say(DUE), all);
    assert.deepEqual(await say({ of: 'archive', items: [{ id: copied }] }), ['• Copied']);
    cli(store, 'prune', '--apply');
    assert.deepEqual(await say({ of: 'trash' }), all);
    assert.deepEqual(await say({ of: 'archive', items: [{ id: copied }] }), [
      '1 session has no other copy.',
      '• Copied',
    ]);
    const { loss } = await previewForgetting(contextOf(store), { ids: [parent] });
    assert.deepEqual(describeLoss(loss), ['• Parent', '…and 1 subagent']);
  });

  it('does not count on a copy that is behind', async () => {
    const [current, behind] = [add('Current', 40), add('Behind', 41)];
    for (const command of ['pin', 'unpin']) cli(store, command, current, behind);
    fs.writeFileSync(store.file(behind, 'derived/memory.json'), '{}');
    const withoutCopy = async (deletion) => (await lossOf(deletion)).withoutCopy;
    assert.equal(await withoutCopy(DUE), 1);
    cli(store, 'prune', '--apply');
    const { rows } = await trashRows(contextOf(store), { offset: 0, limit: 9 });
    assert.deepEqual(
      [rows.filter(({ kept }) => kept).map(({ id }) => id), await withoutCopy({ of: 'trash' })],
      [[current], 1],
    );
  });

  it('gives a selected session that lies beyond the page, and any session by its id', async () => {
    const [first, , last] = [add('First', 3), add('Second', 4), add('Last', 5)];
    const ids = async (request) =>
      (await sidebarRows(contextOf(store), { order: 'age', limit: 1, ...request })).rows.map(
        ({ session }) => session.id,
      );
    assert.deepEqual(await ids({ source: { groups: ['week'] }, selected: [last] }), [first, last]);
    assert.deepEqual(await ids({ source: { ids: [last] } }), [last]);
  });

  it('refuses what could delete more than was meant, on the command line', () => {
    const id = add('Only one', 3);
    assert.deepEqual([cli(store, 'forget', 'latest', '--apply').exit, store.ids()], [2, [id]]);
    assert.match(cli(new TinyStore(), 'prune', '--before', '6m').error.message, /minutes or months/);
    const inner = path.dirname(writeFile(path.join(store.workspace, 'other/.git'), ''));
    assert.match(
      spawnSync(process.execPath, [CLI, 'list'], { cwd: inner, encoding: 'utf8' }).stderr,
      /No store was found/,
    );
  });

  it('says why there is nothing to undo', () => {
    const undo = () => runCli(['undo', '--dir', store.workspace]).stdout;
    assert.match(undo(), /has removed nothing from this store/);
    for (const [commands, cause] of [
      [[['prune', '--apply', '--permanent']], /the last removal was permanent/],
      [
        [
          ['prune', '--apply'],
          ['trash', '--empty'],
        ],
        /the trash was emptied/,
      ],
      [[['prune', '--apply'], ['undo']], /already been restored/],
    ] as const) {
      add('Old', 40);
      for (const command of commands) cli(store, ...command);
      assert.match(undo(), cause);
    }
  });

  it('tells a repair from an update', () => {
    const [, behind, torn] = [store.add({ old: true }), store.add({ closed: false }), store.add()];
    fs.appendFileSync(store.file(behind, 'events.jsonl'), eventLine({ type: 'error', message: 'Late' }));
    fs.truncateSync(store.file(torn, 'manifest.json'), 20);
    assert.match(
      runCli(['reindex', '--dir', store.workspace]).stdout,
      /^Repaired 1 session\. Brought 2 sessions up to date\./,
    );
    const old = store.add({ old: true });
    const { repaired, updated } = cli(store, 'reindex');
    assert.deepEqual([repaired, updated], [[], [old]]);
  });

  it('takes no greeting for a title, in any store, and leaves a long title whole', () => {
    const long = `Hi, ${'rework the cart and '.repeat(8)}the till`;
    const titles = (of) => cli(of, 'list').sessions.map(({ title }) => title);
    const help = "Hello! I'm VT Code. How can I help you today?";
    store.add({ daysOld: 1, turns: [{ prompt: 'hello' }, { prompt: long }] });
    store.add({
      daysOld: 2,
      old: true,
      turns: [
        { prompt: '', reply: help },
        { prompt: '', reply: 'The cart is fixed.' },
      ],
    });
    writeResumeFile(store.add({ daysOld: 3, old: true }), [
      ['Hey there!', help],
      ['Add coupons', 'Done.'],
    ]);
    store.add({ id: 'session-shop-20260102T030405Z', daysOld: 4, turns: [{ prompt: 'Hi', reply: help }] });
    assert.deepEqual(titles(store), [long, 'The cart is fixed.', 'Add coupons', 'Untitled, 2026-01-02']);
    for (const database of [new TinyStore(), new HermesHome()]) {
      database.add({ messages: ['Good morning 👋', help, long] });
      assert.deepEqual(titles(database), [long]);
    }
    assert.deepEqual(['History of the cart', 'Hello world in Rust', 'hi.ts fails', '你好！'].map(isGreeting), [
      false,
      false,
      false,
      true,
    ]);
  });
});
