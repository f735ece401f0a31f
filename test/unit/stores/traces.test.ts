import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { momentOf } from '../../../src/keeper/records/context';
import { ClaudeHome, replied, turn as claudeTurn, typed } from '../../support/claude-code-store';
import { CodexHome, idOf, legacyTurn, turn } from '../../support/codex-store';
import { contextOf } from '../../support/keeper';
import { removeNow } from '../../support/routes';
import { scratchFolder, writeFile } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';
import { TestStore } from '../../support/vtcode-store';

type AnyStore = Parameters<typeof contextOf>[0];

function open(home: AnyStore, staying: string[] = []) {
  const context = contextOf(home);
  const { store } = context;
  const moment = momentOf(context, store.parsePolicy({}));
  return { store, search: { ...moment, staying, projects: [home.workspace] } };
}

/** Each path with its holder, or `named`. */
async function tracesOf(home: AnyStore, ids: string[], staying?: string[]) {
  const { store, search } = open(home, staying);
  const traces = await store.tracesOf!(ids, search);
  return Object.fromEntries(traces.map((trace) => [trace.path, trace.holder ?? 'named']));
}

function forksOf(home: AnyStore, ...ids: string[]) {
  const { store, search } = open(home);
  return store.forksOf!(ids, search);
}

const all = (value: string, ...files: string[]) => Object.fromEntries(files.map((file) => [file, value]));

describe("what else holds a session's text", () => {
  describe('in VT Code', () => {
    const id = 'session-shop-20261217T075446Z_031659-59377';
    const [prefix, uuid] = [id.slice(0, 32), randomUUID()];
    let shop: TestStore;
    beforeEach(() => (shop = new TestStore()).add({ id }));

    const put = (name: string, content: unknown = 'text') =>
      writeFile(path.join(shop.root, name), typeof content === 'string' ? content : JSON.stringify(content));
    const inState = (name: string, content = 'text') =>
      writeFile(path.join(process.env.XDG_STATE_HOME!, 'vtcode', name), content);
    const resumeText = (metadata: object = {}, content = 'Hello') =>
      JSON.stringify({
        metadata: { workspace_path: shop.workspace, ...metadata },
        messages: [{ role: 'User', content }],
      });
    const resume = (name: string, metadata?: object, content?: string) =>
      writeFile(path.join(process.env.VT_SESSION_DIR!, `${name}.json`), resumeText(metadata, content));
    const fork = (name: string, parent: string, content?: string) =>
      resume(name, { parent_session_id: parent, fork_mode: 'full_copy' }, content);
    const spool = (name: string, ...sessions: string[]) => {
      for (const each of sessions)
        fs.appendFileSync(shop.file(each, 'events.jsonl'), `{"spool_path":".vtcode/context/tool_outputs/${name}"}\n`);
      return put(`context/tool_outputs/${name}`);
    };

    it('gives it its own files, and names those that are not ours to delete', async function () {
      if (process.platform !== 'linux') this.skip();
      const blocker = `tasks/blockers/${id.toLowerCase()}-20261217T080000Z-${uuid}`;
      const own = [
        put(`history/${prefix}.memory.json`, { session_id: id }),
        put(`history/${prefix}_0004_20261217T080000Z.jsonl`),
        spool('grep_1.txt', id),
        resume(id),
        writeFile(path.join(process.env.HOME!, `.vtcode/sessions/${id}.json`), resumeText()),
        inState(`sessions/debug-${id.toLowerCase()}.log`),
        put(`${blocker}.md`, `---\nsession_id: ${id}\n---\nresolved_by_session: ${id}\n`),
        path.dirname(put(`${blocker}-forensics/events.jsonl`)),
      ];
      fs.appendFileSync(shop.file(id, 'events.jsonl'), '{"plan_file":".vtcode/plans/lucky.md"}\n');
      const others = [
        put('tasks/blockers/async-1.md', `---\nsession_id: ${id}\n---\n`),
        put('tasks/current_blocked.md', `---\nsession_id: ${id}\n---\n`),
        put(`tasks/archive/current_task-${id}-20261217T080000Z-${uuid}.md`),
        put('plans/lucky.md'),
        put('plans/lucky.tasks.md'),
        put('checkpoints/turn_3.json', { metadata: { session_id: id } }),
        put(`checkpoints/turn_${Buffer.from(id).toString('hex')}_1.json`),
        put(`checkpoints/turn_recovery_${uuid}.json`, { session_id: id }),
        put('logs/trajectory.jsonl', { run_id: id }),
        inState('scheduled_tasks/runs/a/1/events.jsonl', JSON.stringify({ thread_id: id })),
        inState('scheduled_tasks/runs/a/1/last-message.txt'),
        writeFile(path.join(shop.workspace, 'vtcode-session-log-1.md'), 'text'),
        fork('fork', id),
        put(`sessions/peer/mailbox/read/${uuid}.json`, { from_session: id }),
        writeFile(path.join(shop.workspace, 'events/harness-1.jsonl'), JSON.stringify({ thread_id: id })),
        path.dirname(writeFile(path.join(process.env.XDG_CACHE_HOME!, 'vtcode/web_fetch/1.txt'), 'text')),
      ];
      put('vtcode.toml', '[agent.harness]\nevent_log_path = "events"\n');
      put('sessions/peer/mailbox/2.json', { from_session: 'other' });
      for (const name of ['logs/trajectory-1.jsonl', 'checkpoints/turn_4.json', 'plans/other.md']) put(name);
      put('history/other.memory.json', { session_id: 'other' });
      spool('grep_2.txt');
      inState('scheduled_tasks/runs/a/2/events.jsonl');
      assert.deepEqual(await tracesOf(shop, [id]), { ...all(id, ...own), ...all('named', ...others) });
    });

    it('tells sessions apart whose ids begin alike', async () => {
      const own = put(`history/${prefix}_0004_20261217T080000Z.jsonl`, { _metadata: { session_id: id } });
      const torn = put(`history/${prefix}_0005_20261217T080000Z.jsonl`, '');
      put(`history/${prefix}.memory.json`, { session_id: `${prefix}9` });
      assert.deepEqual(await tracesOf(shop, [id], [`${prefix}9`]), { [own]: id, [torn]: 'named' });
    });

    it('gives nothing to the mere beginning of an id', async () => {
      put(`history/${prefix}_0004_20261217T080000Z.jsonl`);
      put(`tasks/blockers/${id.toLowerCase()}-20261217T080000Z-${uuid}-forensics/events.jsonl`);
      assert.deepEqual(await tracesOf(shop, ['session-shop', id.slice(0, 29)]), {});
    });

    it('leaves what a fork or a session in the trash points to', async () => {
      const saved = put(`history/${prefix}_0004_20261217T080000Z.jsonl`);
      const trashed = shop.add();
      const output = spool('grep_1.txt', id, trashed);
      await removeNow(shop, [trashed]);
      const forked = fork('fork', id, `History Artifact:\n${path.relative(shop.workspace, saved)}`);
      assert.deepEqual(await tracesOf(shop, [id]), all('named', saved, output, forked));
    });

    it('gives a resume file only to a session of this project, which needs no folder', async () => {
      const [ours, foreign] = [resume('alone'), resume(id, { workspace_path: scratchFolder() })];
      assert.deepEqual(await tracesOf(shop, [id, 'alone']), { [ours]: 'alone', [foreign]: 'named' });
    });

    it('gives it nothing that a link leads to', async () => {
      const outside = scratchFolder();
      fs.symlinkSync(outside, path.join(shop.root, 'history'), 'junction');
      fs.symlinkSync(outside, process.env.VT_SESSION_DIR!, 'junction');
      put(`history/${prefix}.memory.json`, { session_id: id });
      const file = resume(id);
      assert.deepEqual(await tracesOf(shop, [id]), { [file]: 'named' });
    });

    it('finds forks at any remove, and no parent or sibling', async () => {
      for (const [name, parent] of Object.entries({ a: id, b: id, c: 'a' })) fork(name, parent);
      fork(shop.add({ parent: id }), id);
      assert.deepEqual([await forksOf(shop, id), await forksOf(shop, 'a')], [['a', 'b', 'c'], ['c']]);
    });
  });

  describe('in Claude Code', () => {
    let home: ClaudeHome;
    beforeEach(() => {
      home = new ClaudeHome();
      process.env.CLAUDE_CODE_TMPDIR = scratchFolder();
    });

    const withPlans = (...slugs: string[]) => home.add(slugs.map((slug) => typed('Plan it', { slug })));

    it('gives it the pastes that no other session has, and only names its plans', async () => {
      const [id, other, trashed] = [withPlans('own', 'both', 'binned'), withPlans('both'), withPlans('binned')];
      const pasted = (sessionId: string, contentHash: string) =>
        `${JSON.stringify({ pastedContents: { 1: { contentHash } }, sessionId })}\n`;
      const own = [home.file('paste-cache/aa.txt')];
      const shared = [
        'plans/own.md',
        'plans/own-agent-1.md',
        'plans/both.md',
        'plans/binned.md',
        'paste-cache/bb.txt',
      ].map((name) => home.file(name));
      const prompts = home.file('history.jsonl', pasted(id, 'aa') + pasted(id, 'bb') + pasted(other, 'bb'));
      for (const name of ['plans/foreign.md', 'paste-cache/cc.txt']) home.file(name);
      await removeNow(home, [trashed]);
      assert.deepEqual(await tracesOf(home, [id]), { ...all(id, ...own), ...all('named', prompts, ...shared) });
      assert.deepEqual(await tracesOf(home, [home.add()]), {});
    });

    it('gives it what has outlived its log, under either id', async () => {
      const id = randomUUID();
      const left = path.dirname(home.file(`file-history/${id}/a@v1`));
      const packed = home.file(`${home.folderOf()}/${id}.jsonl.gz`);
      const plans = path.dirname(home.file('plans/whose.md'));
      const named = all('named', packed, plans);
      assert.deepEqual(await tracesOf(home, [id]), { [left]: id, ...named });
      assert.deepEqual(await tracesOf(home, [`remains-${id}`]), { [left]: `remains-${id}`, ...named });
      assert.equal((await tracesOf(home, [`remains-${id}`], [id]))[left], 'named');
      home.open(id);
      assert.equal((await tracesOf(home, [id]))[left], 'named');
    });

    it('finds forks at any remove, also once their parent is gone', async () => {
      const first = typed('Fix the cart', { uuid: randomUUID() });
      const parent = home.add([first, replied('Done')]);
      const copied = [first, replied('Done', { requestSessionId: parent })];
      const [fork, sibling] = [home.add([...copied, ...claudeTurn('More')]), home.add(copied)];
      const next = home.add([...copied, typed('More'), replied('Done', { requestSessionId: fork })]);
      home.add();
      assert.deepEqual(await forksOf(home, fork), [next]);
      fs.rmSync(home.logOf(parent));
      assert.deepEqual(await forksOf(home, parent), [fork, sibling, next].sort());
    });

    it('finds an early fork, which has no mark', async () => {
      const lines = [typed('Fix the cart', { uuid: randomUUID() }), replied('Done')];
      const [parent, fork] = [home.add(lines), home.add(lines), home.add()];
      assert.deepEqual(await forksOf(home, parent), [fork]);
    });
  });

  describe('in Codex', () => {
    let home: CodexHome;
    beforeEach(() => (home = new CodexHome()));

    it('gives it its remains, and names its attachments, the lists and databases', async () => {
      const attach = (number: number) => path.dirname(home.write(`attachments/${idOf(number)}/paste.txt`, 'text'));
      const [own, shared] = [attach(11), attach(12)];
      home.add(1, { records: turn(`See ${own} and ${shared}`) });
      home.add(2, { records: turn(`See ${shared}`), packed: true });
      const prompts = home.write('history.jsonl', `${JSON.stringify({ session_id: idOf(1) })}\n`);
      home.write('session_index.jsonl', `${JSON.stringify({ id: idOf(2) })}\n`);
      const database = home.path('state_5.sqlite');
      assert.deepEqual(await tracesOf(home, [idOf(1)]), all('named', own, shared, prompts, database));
      const pictures = path.dirname(home.write(`generated_images/${idOf(3)}/a.png`, 'png'));
      assert.deepEqual(await tracesOf(home, [idOf(3)]), {
        [pictures]: idOf(3),
        ...all('named', home.path('attachments'), database),
      });
    });

    it('finds the forks that begin with a copy', async () => {
      const copy = { legacy: true, records: legacyTurn('Task 1') };
      home.add(1, copy);
      for (const [number, forkOf] of [
        [2, 1],
        [3, 1],
        [4, 2],
      ] as const)
        home.add(number, { ...copy, forkOf });
      home.add(5, { base: 1, forkOf: 1 });
      assert.deepEqual(await forksOf(home, idOf(1)), [2, 3, 4].map(idOf));
      assert.deepEqual(await forksOf(home, idOf(2)), [idOf(4)]);
    });
  });

  it('names a tinyagents database in which an unknown table has its rows', async () => {
    const store = new TinyStore();
    const [id, other] = [store.add(), store.add()];
    store.exec(`CREATE TABLE "branch entries" (session_id TEXT); INSERT INTO "branch entries" VALUES ('${id}')`);
    assert.deepEqual(await tracesOf(store, [id]), { [path.join(store.root, 'sessions.db')]: 'named' });
    assert.deepEqual(await tracesOf(store, [other]), {});
  });
});
