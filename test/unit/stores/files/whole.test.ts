import assert from 'node:assert/strict';
import fs from 'node:fs';
import * as path from 'node:path';
import { mock } from 'node:test';
import { listCopies } from '../../../../src/keeper/archive/copies';
import { createJob } from '../../../../src/system/jobs';
import { ClaudeHome, padding, replied, turn, typed } from '../../../support/claude-code-store';
import { cli } from '../../../support/cli';
import * as codex from '../../../support/codex-store';
import { ask, contextOf, reasonsOf, sessionOf } from '../../../support/keeper';
import { removeNow } from '../../../support/routes';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { eventLine, TestStore } from '../../../support/vtcode-store';

type AnyStore = ClaudeHome | codex.CodexHome | TestStore;

const keep = (store: AnyStore) => ask(store, 'setKeepEverything', { on: true });
const restore = (store: AnyStore, id: string) => ask(store, 'restoreArchived', { items: [{ id }] });
const copiesIn = (store: AnyStore) => [...listCopies(contextOf(store).records).values()].flat();
const textsOf = (files: string[]) => files.map((file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8'));
const lose = (...files: string[]) => files.forEach((file) => fs.rmSync(file, { recursive: true }));

const planning = (slug: string) => [typed('Plan the harvest', { slug }), { ...replied('See the plan.'), slug }];
const spooled = (spool_path: string) =>
  eventLine({ type: 'item.completed', item: { id: 'o', type: 'tool_output', call_id: 'c', output: '…', spool_path } });
const PASTE = 'attachments/0b1c2d3e-0000-4000-8000-000000000001/pasted-text.txt';

/** A session with one file in a folder that all sessions share, and a file there that is another's. */
const AGENTS: Record<string, () => { store: AnyStore; id: string; own: string; shared: string; foreign: string }> = {
  'Claude Code'() {
    const store = new ClaudeHome();
    const id = store.add(planning('calm-pear'));
    const [shared, foreign] = [store.file('plans/calm-pear.md', 'first'), store.file('plans/calm-pear-tree.md')];
    return { store, id, own: store.logOf(id), shared, foreign };
  },
  'the prompt history'() {
    const store = new ClaudeHome();
    const id = store.add();
    const prompt = (sessionId: string, contentHash: string) =>
      `${JSON.stringify({ display: '[Pasted text #1]', pastedContents: { 1: { contentHash } }, sessionId })}\n`;
    store.file('history.jsonl', prompt(id, 'aa') + prompt('another', 'bb'));
    const [shared, foreign] = [store.file('paste-cache/aa.txt', 'first'), store.file('paste-cache/bb.txt')];
    return { store, id, own: store.logOf(id), shared, foreign };
  },
  Codex() {
    const store = new codex.CodexHome();
    const prompt = `# Files mentioned by the user:\n${path.win32.join('C:\\Users\\ann\\.codex', PASTE)}`;
    const own = store.add(1, { records: [...codex.turn('Start'), ...codex.turn(prompt)], packed: true });
    const [shared, foreign] = [store.write(PASTE, 'first'), store.write(PASTE.replace('1/', '2/'), 'other')];
    return { store, id: codex.idOf(1), own, shared, foreign };
  },
  'VT Code'() {
    const store = new TestStore();
    const id = store.add();
    fs.appendFileSync(store.file(id, 'events.jsonl'), spooled('.vtcode/context/tool_outputs/grep_1.txt'));
    const spool = (name: string) => writeFile(path.join(store.root, 'context/tool_outputs', name), 'first');
    return { store, id, own: store.file(id), shared: spool('grep_1.txt'), foreign: spool('grep_2.txt') };
  },
};

describe('a copy holds every file that is lost with the session', () => {
  afterEach(() => mock.restoreAll());

  it("holds a plan from the project's plansDirectory, and never writes there", async () => {
    const home = new ClaudeHome();
    const id = home.add(planning('calm-pear'));
    const inProject = (name: string, text: string) => writeFile(path.join(home.project, name), text);
    inProject('.claude/settings.json', '{"plansDirectory": "docs/plans"}');
    const [plan, usual] = [inProject('docs/plans/calm-pear.md', 'first'), path.join(home.root, 'plans/calm-pear.md')];
    await keep(home);
    fs.writeFileSync(plan, 'first and second');
    await keep(home);
    assert.deepEqual(reasonsOf((await restore(home, id)).skipped), { [id]: 'exists' });
    lose(plan);
    assert.deepEqual([(await restore(home, id)).done, textsOf([plan, usual])], [[id], [false, 'first and second']]);
  });

  it('holds nothing from a plansDirectory outside the project', async () => {
    const home = new ClaudeHome();
    const id = home.add(planning('calm-pear'));
    writeFile(path.join(home.project, '.claude/settings.json'), '{"plansDirectory": "../private"}');
    const outside = writeFile(path.join(home.workspace, 'private/calm-pear.md'), 'text');
    await keep(home);
    lose(outside);
    assert.deepEqual(reasonsOf((await restore(home, id)).skipped), { [id]: 'exists' });
  });

  for (const [agent, make] of Object.entries(AGENTS))
    describe(`a shared file of ${agent}`, () => {
      it('comes back with its session, and no other does', async () => {
        const { store, id, own, shared, foreign } = make();
        await ask(store, 'pin', { ids: [id] });
        lose(own, shared, foreign);
        assert.deepEqual((await restore(store, id)).done, [id]);
        assert.deepEqual(textsOf([shared, foreign]), ['first', false]);
        assert.ok(Date.now() - fs.statSync(shared).mtimeMs < 60_000);
        assert.deepEqual(
          fs.readdirSync(store.root, { recursive: true }).filter((name) => name.includes('.keeper-')),
          [],
        );
      });

      it('makes the copy due when it changes, as another process sees too', async () => {
        const { store, id, own, shared, foreign } = make();
        const run = (...args: string[]) => cli({ workspace: store.root }, ...args);
        run('keep-everything', 'on');
        fs.writeFileSync(foreign, 'changed');
        assert.equal(run('list').sessions[0].kept, true);
        fs.writeFileSync(shared, 'the second');
        assert.equal(run('list').sessions[0].kept, false);
        assert.deepEqual([run('keep-everything', 'on').copied, run('keep-everything', 'on').copied], [[id], []]);
        lose(own, shared);
        run('restore', id);
        assert.deepEqual(textsOf([shared]), ['the second']);
      });

      it('stays in the copy once the agent has deleted it, and returns to a session that is still there', async () => {
        const { store, id, shared } = make();
        await keep(store);
        lose(shared);
        await keep(store);
        const copies = copiesIn(store).filter((copy) => copy.id === id);
        assert.deepEqual([copies.length, (await sessionOf(store, id)).copy], [1, 'current']);
        assert.deepEqual([(await restore(store, id)).done, textsOf([shared])], [[id], ['first']]);
        assert.deepEqual(reasonsOf((await restore(store, id)).skipped), { [id]: 'exists' });
      });

      it('is left by a removal, and is never overwritten', async () => {
        const { store, id, shared } = make();
        assert.deepEqual([(await removeNow(store, [id], 'archive')).done, textsOf([shared])], [[id], ['first']]);
        fs.writeFileSync(shared, 'newer');
        assert.deepEqual([(await restore(store, id)).done, textsOf([shared])], [[id], ['newer']]);
        lose(shared);
        await restore(store, id);
        assert.deepEqual(textsOf([shared]), ['first']);
      });

      for (const linked of ['file', 'folder'])
        it(`is neither read nor written through a linked ${linked}`, async () => {
          const { store, id, own, shared } = make();
          const [link, outside] = [linked === 'file' ? shared : path.dirname(shared), path.join(scratchFolder(), 'x')];
          fs.renameSync(link, outside);
          fs.symlinkSync(outside, link);
          assert.deepEqual((await keep(store)).done, [id]);
          lose(own, link);
          assert.deepEqual([(await restore(store, id)).done, textsOf([shared])], [[id], [false]]);

          writeFile(shared, 'first');
          await keep(store);
          lose(own, link, outside);
          if (linked === 'folder') fs.mkdirSync(outside);
          fs.symlinkSync(outside, link);
          assert.deepEqual([(await restore(store, id)).done, textsOf([shared])], [[id], [false]]);
        });
    });

  it('takes no path from a log', async () => {
    const store = new TestStore();
    const id = store.add();
    const files = ['vtcode.toml', 'context/notes_1.txt', 'context/tool_outputs/INDEX.md', '../secret_1.txt'].map(
      (name) => writeFile(path.join(store.root, name), 'not history'),
    );
    fs.appendFileSync(store.file(id, 'events.jsonl'), files.map(spooled).join(''));
    await keep(store);
    lose(store.file(id), ...files);
    assert.deepEqual([(await restore(store, id)).done, textsOf(files)], [[id], [false, false, false, false]]);
  });

  it('refuses a copy whose shared file belongs elsewhere', async () => {
    const home = new ClaudeHome();
    const id = home.add();
    const { store } = contextOf(home);
    const unpack = async (_: string, folder: string) => void writeFile(`${folder}/.keeper-shared/settings.json`, '{}');
    const moment = { job: createJob() } as Parameters<NonNullable<typeof store.archiving>['receive']>[3];
    const { skipped } = await store.archiving!.receive([id], unpack, '', moment);
    assert.deepEqual(reasonsOf(skipped), { [id]: 'unsafe-archive' });
    assert.deepEqual(textsOf([path.join(home.root, 'settings.json')]), [false]);
  });

  it('finds a name in the middle of a long log, and later reads only what is new', async () => {
    const home = new ClaudeHome();
    const id = home.add([...turn('Start'), ...padding(15e6), ...planning('early'), ...padding(15e6)]);
    const plans = ['early', 'early-agent-a1b2', 'late'].map((name) => home.file(`plans/${name}.md`, name));
    const reading = mock.method(fs, 'readSync');
    const bytesReadBy = async (work: () => Promise<unknown>): Promise<number> => {
      reading.mock.resetCalls();
      await work();
      return reading.mock.calls.reduce((sum, { result = 0 }) => sum + result, 0);
    };
    assert.ok((await bytesReadBy(() => sessionOf(home, id))) < 2e6);
    assert.ok((await bytesReadBy(() => keep(home))) > 30e6);
    fs.appendFileSync(home.logOf(id), home.textOf(id, planning('late'), { daysOld: 0 }));
    const again = await bytesReadBy(() => keep(home));
    assert.ok(again < 15e6, `${again} bytes were read`);
    lose(home.logOf(id), ...plans);
    await restore(home, id);
    assert.deepEqual(textsOf(plans), ['early', 'early-agent-a1b2', 'late']);
  });

  it('searches a log anew once its front is cut', async () => {
    const store = new TestStore();
    const id = store.add();
    const [log, spool] = [store.file(id, 'events.jsonl'), writeFile(`${store.root}/tool-output/cat-1.log`, 'whole')];
    await keep(store);
    fs.writeFileSync(log, spooled(spool) + eventLine({ type: 'error', message: 'x'.repeat(20_000) }));
    await keep(store);
    lose(spool);
    await ask(store, 'restoreArchived', { items: [{ id }], latest: true });
    assert.deepEqual(textsOf([spool]), ['whole']);
  });

  it("tells VT Code's history files apart where sessions share the beginning of their ids", async () => {
    const store = new TestStore();
    const prefix = 'session-a-project-with-a-long-na';
    const [id, other] = [store.add({ id: `${prefix}me-1` }), store.add({ id: `${prefix}me-2` })];
    const saved = (end: string, session_id?: string) =>
      writeFile(path.join(store.root, 'history', prefix + end), JSON.stringify({ session_id }, null, 2));
    const own = [
      saved('.memory.json', id),
      saved('_0005_20270101T022227Z.memory.json', id),
      saved('_0005_20270101T022227Z.jsonl'),
      saved('_0009_20270101T032227Z.jsonl'),
    ];
    const foreign = [saved('_0002_20270102T022227Z.memory.json', other), saved('_0002_20270102T022227Z.jsonl')];
    const boundary = eventLine({ type: 'thread.compact_boundary', history_artifact_path: own[3] });
    fs.appendFileSync(store.file(id, 'events.jsonl'), boundary);
    await keep(store);
    lose(store.file(id), ...own, ...foreign);
    await restore(store, id);
    assert.deepEqual([own.every(fs.existsSync), foreign.some(fs.existsSync)], [true, false]);
  });

  for (const operation of ['archive', 'delete'] as const) {
    const leavesAndReturns = async (store: AnyStore, id: string, files: string[]) => {
      const before = textsOf(files);
      await removeNow(store, [id], operation);
      assert.deepEqual(files.filter(fs.existsSync), []);
      await ask(store, 'undo');
      assert.deepEqual(textsOf(files), before);
    };

    it(`takes Claude Code's set-aside logs, uploads, mods and pictures along on ${operation}`, async () => {
      const home = new ClaudeHome();
      const id = home.add();
      const names = [
        `${home.folderOf()}/${id}.orphaned-1798281223617-a1b2.jsonl`,
        `${home.folderOf()}/${id}.jsonl.superseded-1798281223617`,
        ...['uploads', 'dev-mods', 'image-cache'].map((folder) => `${folder}/${id}/1.png`),
      ];
      await leavesAndReturns(
        home,
        id,
        names.map((name) => home.file(name, name)),
      );
    });

    it(`takes Codex's pictures and visualizations along on ${operation}`, async () => {
      const [home, id] = [new codex.CodexHome(), codex.idOf(1)];
      home.add(1);
      const names = [`generated_images/${id}/ig_1.png`, `visualizations/2026/03/02/${id}/chart.html`];
      await leavesAndReturns(
        home,
        id,
        names.map((name) => home.write(name, name, Date.now() - 1e9)),
      );
    });
  }

  it("offers neither a session's pictures nor a set-aside log for cleaning", async () => {
    const home = new ClaudeHome();
    const [id, gone] = [home.add(), home.add()];
    fs.renameSync(home.logOf(gone), `${home.logOf(gone)}.superseded-1`);
    for (const each of [id, gone]) home.file(`image-cache/${each}/1.png`);
    home.file('image-cache/loose.png');
    const { token } = await ask(home, 'openPreview', { of: 'policy', sessions: false, leftovers: true });
    const { remove } = await ask(home, 'previewPlan', { token });
    assert.deepEqual(
      remove.map((item) => item.id),
      ['image-cache/loose.png'],
    );
  });

  it('does not take a session for empty if its work is in another file than its log', async () => {
    const home = new ClaudeHome();
    const ids = [home.add([]), home.add([]), home.add([])];
    home.file(`${home.folderOf()}/${ids[0]}.jsonl.superseded-1`);
    home.beside(ids[1]!, 'subagents/agent-a1.jsonl');
    home.file(`debug/${ids[2]}.txt`);
    assert.deepEqual((await keep(home)).done.sort(), ids.slice(0, 2).sort());
    assert.equal((await sessionOf(home, ids[2]!)).state, 'empty');
  });

  it('leaves one copy, however often the agents rewrite their bookkeeping', async () => {
    const [home, store] = [new ClaudeHome(), new TestStore()];
    const [id, name] = [home.add(), store.add()];
    for (const round of ['a first and long state', 'a second', 'third']) {
      for (const file of [`tasks/${id}/1.json`, `todos/${id}-agent-${id}.json`, `session-env/${id}/hook-1.sh`])
        home.file(file, round);
      for (const file of ['custom-title.json', 'subagents/agent-a1.meta.json', 'workflows/wf_1.json'])
        home.beside(id, file, round);
      for (const file of ['memory', 'progress', 'atif-trajectory', 'workspace_snapshot', 'audit-pack'])
        writeFile(store.file(name, 'derived', `${file}.json`), JSON.stringify({ round }));
      const envelope = JSON.stringify({ session_id: name, summary: round });
      writeFile(path.join(store.root, 'history', `${name.slice(0, 32)}.memory.json`), envelope);
      assert.deepEqual([(await keep(home)).done, (await keep(store)).done], [[id], [name]]);
    }
    assert.deepEqual([copiesIn(home).length, copiesIn(store).length], [1, 1]);
  });
});
