import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { propose } from '../../../../src/keeper/changes/proposals';
import { survey } from '../../../../src/keeper/library/survey';
import { layoutOf } from '../../../../src/stores/claude-code';
import { findStores, findUsualFolders } from '../../../../src/stores/agents';
import { bringBack, contentsOf, takeAway } from '../../../support/claude-code-checks';
import { ClaudeHome, DAY, replied, turn, typed } from '../../../support/claude-code-store';
import { idsOf } from '../../../support/cli';
import { ask, contextOf, pruneNow, reasonsOf, sessionOf } from '../../../support/keeper';
import { onMachine } from '../../../support/machine';
import { forgetNow } from '../../../support/routes';
import { bytesUnder, scratchFolder, snapshot, writeFile } from '../../../support/scratch';

describe('a Claude Code store', () => {
  let home: ClaudeHome;
  beforeEach(() => (home = new ClaudeHome()));
  const look = () => survey(contextOf(home));
  const stateOf = async (id: string) => (await sessionOf(home, id)).state;
  const onLinux = process.platform === 'linux' ? it : it.skip;

  /** A session with a file in each place where it can have one. */
  function addWithSideFiles(daysOld = 2) {
    const id = home.add(turn('Fix the cart'), { daysOld });
    const subagent = home.textOf(id, [replied('Warm', { isSidechain: true })]);
    const names = [`file-history/${id}/a@v1`, `tasks/${id}/1.json`, `todos/${id}-agent-${id}.json`, `debug/${id}.txt`];
    const files = [
      ...['tool-results/b1.txt', 'subagents/agent-a1.jsonl'].map((name) => home.beside(id, name, 'x', daysOld)),
      ...[...names, `session-env/${id}/hook.sh`].map((name) => home.file(name, 'x', daysOld)),
      home.file(`${home.folderOf()}/agent-${id.slice(0, 8)}.jsonl`, subagent, daysOld),
    ];
    return { id, files: [home.logOf(id), ...files] };
  }

  describe('is found', () => {
    const rootsIn = async (folder: string, named = true) =>
      (await findStores(folder, { named })).map(({ root }) => root);

    it('only where the user names it, or the home that holds it', async () => {
      home.add();
      assert.deepEqual([await rootsIn(home.root), await rootsIn(home.workspace)], [[home.root], [home.root]]);
      assert.deepEqual([await rootsIn(home.root, false), await rootsIn(home.workspace, false)], [[], []]);
      assert.deepEqual(onMachine('stores', '--scan', home.workspace).stores, []);
      assert.deepEqual(await findUsualFolders(), []);
      process.env.CLAUDE_CONFIG_DIR = home.root;
      assert.deepEqual((await findUsualFolders())[0].folder, home.root);
    });

    it('not in a project’s own settings, nor in a folder of projects', async () => {
      home.limit(5, home.project);
      for (const name of ['projects/site/a.txt', '.claude/projects/notes/a.md', '.claude.json'])
        writeFile(path.join(home.project, name), '{}');
      assert.deepEqual(await rootsIn(home.project), []);
    });
  });

  it('accounts for every byte, and gives a session all of its files', async () => {
    const { id, files } = addWithSideFiles();
    const others = [
      'history.jsonl',
      'paste-cache/p.txt',
      'plugins/a.js',
      '.credentials.json',
      'projects/-gone/memory/M.md',
    ];
    for (const name of [...others, `${home.folderOf()}/memory/M.md`, `debug/${randomUUID()}.txt`]) home.file(name);
    const { bytes, categories } = await look();
    assert.equal(bytes, bytesUnder(home.root));
    assert.equal(idsOf(categories).join(), 'caches,memory,orphans,other,plugins,projects,prompt-history,sessions');
    assert.equal(
      (await sessionOf(home, id)).bytes,
      files.map(bytesUnder).reduce((sum, each) => sum + each),
    );
  });

  it("takes no credentials, settings, memory or unknown files for a session's", async () => {
    const { id, files } = addWithSideFiles(90);
    const names = [
      '.claude.json',
      '.credentials.json',
      'backups/b',
      'sessions/1.a.key',
      'agent-memory/m',
      'plans/p.md',
    ];
    const inProject = ['memory/MEMORY.md', 'notes.jsonl', `${id}.jsonl.gz`].map((name) => `${home.folderOf()}/${name}`);
    const own = [...names, ...inProject, 'history.jsonl'].map((name) => home.file(name, 'private', 90));
    const before = own.map((file) => snapshot(file));
    const members = [...contextOf(home).store.archiving!.membersOf(id)];
    const copied = members.flatMap((member) => (member.type === 'file' && 'path' in member ? member.path : []));
    assert.deepEqual(copied.sort(), files.toSorted());

    assert.deepEqual((await pruneNow(home)).done, [], 'no limit is set at first');
    assert.deepEqual((await pruneNow(home, { limits: { maxAgeDays: 1 }, permanent: true })).done, [id]);
    assert.deepEqual(files.filter(fs.existsSync), []);
    assert.deepEqual((await propose(contextOf(home), { sessions: false, leftovers: true })).plan.remove, []);
    assert.deepEqual(
      own.map((file) => snapshot(file)),
      before,
    );
  });

  it('takes two logs of one id for one session, and reads the later', async () => {
    const id = home.add(turn('Before the move'), { daysOld: 9 });
    home.add([...turn('Before the move'), ...turn('After it')], { id, project: '/moved' });
    const before = contentsOf(home.root);
    assert.deepEqual(
      (await look()).sessions.map(({ turns }) => turns),
      [2],
    );
    await takeAway(home, 'archive', id);
    await bringBack(home, id);
    assert.deepEqual(contentsOf(home.root), before);
  });

  it('keeps a log that it cannot read, and changes nothing behind a link', async () => {
    const [good, alien, torn] = [home.add(), home.add([{ type: 'turn-v9' }]), home.add()];
    home.file(path.relative(home.root, home.logOf(torn)), '{"type":"us');
    const empty = home.add([{ type: 'mode' }, typed('<command-name>/clear</command-name>')]);
    const states = await Promise.all([good, alien, torn, empty].map(stateOf));
    assert.deepEqual(states, ['completed', 'unreadable', 'unreadable', 'empty']);

    const [projects, elsewhere] = [path.join(home.root, 'projects'), path.join(scratchFolder(), 'projects')];
    fs.renameSync(projects, elsewhere);
    fs.symlinkSync(elsewhere, projects);
    assert.match(contextOf(home).store.readOnlyCause()!, /is a link/);
    assert.deepEqual((await look()).sessions, []);
  });

  it('restores only to places that a session can have', () => {
    const [layout, id] = [layoutOf(home.root), randomUUID()];
    const foreign = ['settings.json', 'projects/p/memory/M.md', `projects/p/${randomUUID()}.jsonl`];
    for (const name of [...foreign, `projects/../${id}.jsonl`, `tasks/${id}/../../settings.json`])
      assert.equal(layout.owns(id, name), false, name);
    for (const name of [...foreign, 'statsig/../settings.json'])
      assert.equal(layout.isLeftoverPlace(name), false, name);
  });

  describe('counts a session as in use', () => {
    it('while its process runs, and not after a kill', async () => {
      const [open, killed] = [home.add(), home.add()];
      home.open(open);
      home.open(killed, { pid: spawnSync('true').pid });
      assert.deepEqual([await stateOf(open), await stateOf(killed)], ['live', 'completed']);
      assert.deepEqual((await pruneNow(home, { limits: { maxAgeDays: 1 } })).done, [killed]);
    });

    onLinux('unless another process has taken that process’s id', async () => {
      const id = home.add();
      home.open(id, { procStart: execFileSync('awk', ['{ printf $22 }', `/proc/${process.pid}/stat`]).toString() });
      assert.equal(await stateOf(id), 'live');
      home.open(id, { procStart: '1' });
      assert.equal(await stateOf(id), 'completed');
    });

    it('if its process is on another machine, and names the file', async () => {
      const id = home.add();
      const file = home.open(id, { pid: spawnSync('true').pid, pidDomain: 'linux:other:pid:[1]' });
      assert.equal(await stateOf(id), 'live');
      assert.ok((await look()).notes?.[0].detail.includes(file));
    });

    it('if it, or a subagent of it, was just written', async () => {
      const [written, parent] = [home.add(turn('Now'), { daysOld: 0 }), home.add()];
      home.beside(parent, 'subagents/agent-a1.jsonl', '{}', 0);
      assert.deepEqual([await stateOf(written), await stateOf(parent)], ['live', 'live']);
    });

    it('if it is opened after the preview, or during the removal', async () => {
      const id = home.add();
      const { token } = await ask(home, 'openPreview', { of: 'delete', ids: [id] });
      home.open(id);
      const { skipped } = await ask(home, 'applyPreview', { token, operation: 'delete', permanent: true });
      assert.deepEqual(reasonsOf(skipped), { [id]: 'live' });
      assert.throws(() => layoutOf(home.root).whileIdle(id, undefined, assert.fail), { code: 'live' });
    });

    it('and removes nothing while a running process’s file cannot be read', async () => {
      const id = home.add();
      home.file(`sessions/${process.pid}.json`, '{"pid":');
      await assert.rejects(takeAway(home, 'delete', id), /unknown which sessions are in use/);
    });
  });

  describe('foresees its cleanup', () => {
    const daysGiven = async (id: string) => {
      const { deletesAt } = await sessionOf(home, id);
      return deletesAt == null ? null : (deletesAt - fs.statSync(home.logOf(id)).mtimeMs) / DAY;
    };

    it('by the log’s modification time alone, with a week’s warning', async () => {
      const [early, late, touched] = [22, 24, 90].map((daysOld) => home.add(turn('Fix it'), { daysOld }));
      home.file(path.relative(home.root, home.logOf(touched)), fs.readFileSync(home.logOf(touched)), 1);
      home.beside(late, 'tool-results/new.txt', 'x', 1);
      assert.deepEqual(await Promise.all([early, late, touched].map(daysGiven)), [30, 30, 30]);
      assert.deepEqual(idsOf((await look()).sessions.filter(({ risk }) => risk)), [late]);
    });

    it('by the lowest limit of any project, which it names', async () => {
      const blog = path.join(home.workspace, 'blog');
      const id = home.add();
      home.add(turn('Write a post'), { project: blog });
      home.limit(3650);
      home.limit(9000, home.project);
      assert.equal(await daysGiven(id), 3650);
      home.limit(5, blog);
      assert.equal(await daysGiven(id), 5);
      assert.ok((await sessionOf(home, id)).risk?.includes(blog));
      assert.equal((await look()).notes?.[0].text, 'The project blog limits all sessions to 5 days');
      home.limit(60, blog, 'settings.local.json');
      assert.equal(await daysGiven(id), 60);
      writeFile(
        path.join(process.env.SESSION_KEEPER_CLAUDE_MANAGED_DIR!, 'managed-settings.json'),
        '\ufeff{"cleanupPeriodDays": 90}\r\n',
      );
      assert.equal(await daysGiven(id), 90);
    });

    it('not where a setting is invalid, and never suggests 0', async () => {
      const id = home.add();
      for (const text of ['{"cleanupPeriodDays": 0}', '{"cleanupPeriodDays": "5"}', '{"cleanupPeriodDays": 5']) {
        const file = home.file('settings.json', text);
        assert.equal(await daysGiven(id), null, text);
        assert.ok((await look()).notes?.[0].detail.includes(file));
      }
      home.limit(40);
      home.limit(0, home.project);
      assert.equal(await daysGiven(id), 40);
      assert.equal(contextOf(home).store.retentionHint?.line, '"cleanupPeriodDays": 36500');
    });

    it('but not for the desktop app’s logs, nor while a session is open', async () => {
      const desktop = home.add([typed('Fix it', { entrypoint: 'claude-desktop' })], { daysOld: 90 });
      const open = home.add(turn('Fix it'), { daysOld: 90 });
      home.open(open);
      assert.deepEqual([await daysGiven(desktop), (await sessionOf(home, open)).risk], [null, null]);
    });
  });

  describe('brings a session back', () => {
    for (const route of ['delete', 'archive'] as const) {
      it(`after ${route} with the present time on every file, which is no sign of use`, async () => {
        const { id, files } = addWithSideFiles(90);
        const [before, started] = [contentsOf(home.root), Date.now() - 2000];
        await takeAway(home, route, id);
        assert.deepEqual(
          Object.keys(contentsOf(home.root)).filter((name) => name.includes(id)),
          [],
        );
        await (route === 'delete' ? ask(home, 'undo') : bringBack(home, id));
        assert.deepEqual(contentsOf(home.root), before);
        for (const file of files.flatMap((each) =>
          path.dirname(each).includes(id) ? [each, path.dirname(each)] : each,
        ))
          assert.ok(fs.statSync(file).mtimeMs > started, file);
        const { state, risk } = await sessionOf(home, id);
        assert.deepEqual([state, risk], ['completed', null]);
      });
    }

    it('never over a log that Claude Code has begun again', async () => {
      const id = home.add();
      await takeAway(home, 'delete', id);
      home.add(turn('Begun again'), { id });
      assert.deepEqual(reasonsOf((await ask(home, 'undo')).skipped), { [id]: 'exists' });
      assert.match(fs.readFileSync(home.logOf(id), 'utf8'), /Begun again/);
    });

    it('with an output that expired before its log', async () => {
      const id = home.add(turn('Fix it'), { daysOld: 20 });
      const output = home.beside(id, 'tool-results/b1.txt', 'the only whole copy', 20);
      await ask(home, 'setKeepEverything', { on: true });
      fs.rmSync(output);
      fs.appendFileSync(home.logOf(id), home.textOf(id, turn('And more')));
      fs.utimesSync(home.logOf(id), new Date(Date.now() - DAY), new Date(Date.now() - DAY));
      await ask(home, 'upkeep', { prunes: 'never' });
      fs.rmSync(home.logOf(id));
      await bringBack(home, id);
      assert.deepEqual(
        [fs.readFileSync(output, 'utf8'), (await sessionOf(home, id)).turns],
        ['the only whole copy', 2],
      );
    });
  });

  it('cleans only old caches and the files of sessions that are gone, and no cache while one is open', async () => {
    const offered = async () =>
      idsOf((await propose(contextOf(home), { sessions: false, leftovers: true })).plan.remove);
    const [gone, kept, starting, zipped] = [randomUUID(), home.add(), randomUUID(), randomUUID()];
    await takeAway(home, 'archive', kept);
    const orphans = [`debug/${gone}.txt`, `${home.folderOf()}/${gone}/tool-results/b1.txt`];
    const caches = ['image-cache/a/1.png', 'shell-snapshots/old.sh'];
    const staying = [
      `debug/${kept}.txt`,
      `debug/${zipped}.txt`,
      `${home.folderOf()}/${zipped}.jsonl.gz`,
      'tasks/team/1.json',
    ];
    for (const name of [...orphans, ...caches, ...staying]) home.file(name);
    for (const name of [`debug/${starting}.txt`, 'shell-snapshots/new.sh']) home.file(name, 'x', 0);
    fs.symlinkSync(path.dirname(writeFile(path.join(scratchFolder(), 'a'), 'x', 0)), path.join(home.root, 'statsig'));
    assert.deepEqual(await offered(), [...orphans, ...caches].sort());
    home.open(randomUUID());
    assert.deepEqual(await offered(), orphans);
    // The log may lie behind this link.
    fs.symlinkSync(scratchFolder(), path.join(home.root, 'projects/-linked'));
    assert.deepEqual(await offered(), []);
  });

  it('names the prompt history as a trace that Forget leaves', async () => {
    const [id, file] = [home.add(), home.file('history.jsonl')];
    assert.ok(JSON.stringify(await forgetNow(home, [id])).includes(file));
  });

  it('resumes in the session’s project, whatever its name holds', async () => {
    const project = path.join(home.workspace, "it's $(a) shop");
    fs.mkdirSync(project);
    const id = home.add(turn('Fix it'), { project });
    const fake = writeFile(path.join(scratchFolder(), 'claude'), '#!/bin/sh\necho "$PWD|$CLAUDE_CONFIG_DIR|$*"');
    fs.chmodSync(fake, 0o755);
    const env = { PATH: `${path.dirname(fake)}:/usr/bin:/bin` };
    const run = async () =>
      execFileSync('sh', ['-c', (await ask(home, 'prepareResume', { id })).commandInFolder], { env }).toString();
    assert.equal(await run(), `${project}|${home.root}|--resume ${id}\n`);
    process.env.HOME = home.workspace;
    assert.equal(await run(), `${project}||--resume ${id}\n`);
  });
});
