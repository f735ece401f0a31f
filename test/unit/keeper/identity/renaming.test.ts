import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { resumeFileInCopy } from '../../../../src/keeper/archive/contents';
import { readCopies } from '../../../../src/keeper/archive/copies';
import { follower } from '../../../../src/keeper/records/moved-projects';
import { ClaudeHome, padding, turn, typed } from '../../../support/claude-code-store';
import { cli, idsOf } from '../../../support/cli';
import { CodexHome, event, idOf, turn as codexTurn } from '../../../support/codex-store';
import { ask, contextOf, sessionOf, targetOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { readJson, scratchFolder, writeFile } from '../../../support/scratch';
import { TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('a project that was renamed', () => {
  let claude: ClaudeHome;
  let [old, now] = ['', ''];
  const beside = (name: string): string => path.join(claude.workspace, name);
  const inHome = (...args: string[]) => cli({ workspace: claude.root }, ...args);
  const relink = (from: string, to: string, ...flags: string[]) =>
    cli({ workspace: to }, 'relink', from, '--with-sessions', ...flags);
  const move = (from: string, to: string) => (fs.renameSync(from, to), relink(from, to, '--apply'));
  const fileIn = (project: string, name: string): string => path.join(claude.root, claude.folderOf(project), name);
  const isFiledIn = (project: string, id: string): boolean => fs.existsSync(fileIn(project, `${id}.jsonl`));
  const listedIn = (project: string): string[] => idsOf(cli({ workspace: project }, 'list', '--project').sessions);
  /** Its lines date from this moment, but its file is old enough not to count as in use. */
  async function addNow(project: string): Promise<string> {
    await setTimeout(20);
    const id = claude.add(undefined, { project, daysOld: 0 });
    fs.utimesSync(claude.logOf(id), new Date(Date.now() - 3_600_000), new Date(Date.now() - 3_600_000));
    return id;
  }

  beforeEach(() => {
    claude = new ClaudeHome(process.env.HOME);
    [old, now] = [claude.project, beside('vineyard')];
    inHome('keep-everything', 'on');
  });

  describe('in Claude Code', () => {
    it('changes nothing in a preview, then moves logs, side files and memory, and only appends to a log', () => {
      const [id, below] = [claude.add(), claude.add(undefined, { project: path.join(old, 'api') })];
      const other = claude.add(undefined, { project: `${old}-two` });
      claude.beside(id, 'subagents/agent-a1.jsonl', 'the subagent');
      claude.file(`${claude.folderOf()}/memory/MEMORY.md`, 'the memory');
      fs.truncateSync(claude.logOf(id), fs.statSync(claude.logOf(id)).size - 1);
      fs.utimesSync(claude.logOf(id), 1_700_000_000, 1_700_000_000);
      const before = fs.readFileSync(claude.logOf(id), 'utf8');
      fs.renameSync(old, now);

      const preview = relink(old, now);
      assert.deepEqual([idsOf(preview.sessions), preview.memoryFiles, preview.moved], [[id, below].sort(), 1, []]);
      assert.deepEqual([isFiledIn(old, id), listedIn(now)], [true, []]);

      assert.deepEqual(relink(old, now, '--apply').moved.sort(), [id, below].sort());
      const log = fileIn(now, `${id}.jsonl`);
      const added = JSON.parse(fs.readFileSync(log, 'utf8').replace(`${before}\n`, ''));
      assert.deepEqual([added.type, added.relocatedCwd, fs.statSync(log).mtimeMs], ['relocated', now, 1.7e12]);
      for (const name of [`${id}/subagents/agent-a1.jsonl`, 'memory/MEMORY.md'])
        assert.deepEqual([fs.existsSync(fileIn(old, name)), fs.existsSync(fileIn(now, name))], [false, true]);
      assert.ok(isFiledIn(path.join(now, 'api'), below) && isFiledIn(`${old}-two`, other));
      assert.deepEqual(listedIn(now), [id, below].sort());
      assert.deepEqual(relink(old, now, '--apply').moved, []);
    });

    it('overwrites nothing, and undoes only what it brought', () => {
      const [id, native, twice] = [claude.add(), claude.add(undefined, { project: now }), claude.add()];
      claude.file(`${claude.folderOf(now)}/${twice}.jsonl`, 'an earlier copy', 9);
      for (const [project, name] of [
        [old, 'MEMORY.md'],
        [old, 'pears.md'],
        [now, 'MEMORY.md'],
      ])
        claude.file(`${claude.folderOf(project)}/memory/${name}`, project);
      const memories = (project: string) =>
        fs
          .readdirSync(fileIn(project, 'memory'))
          .map((name) => fs.readFileSync(fileIn(project, `memory/${name}`), 'utf8'));

      const { moved, skipped } = move(old, now);
      assert.deepEqual([moved, idsOf(skipped)], [[id], [twice, fileIn(old, 'memory/MEMORY.md')].sort()]);
      assert.deepEqual([memories(old), memories(now)], [[old], [now, old]]);
      assert.equal(fs.readFileSync(fileIn(now, `${twice}.jsonl`), 'utf8'), 'an earlier copy');

      assert.deepEqual(relink(old, now, '--undo').moved, [id]);
      assert.deepEqual(
        [memories(old), memories(now), isFiledIn(old, id), listedIn(now)],
        [[old, old], [now], true, [native]],
      );
      assert.deepEqual(relink(old, now, '--undo').moved, []);
    });

    it('skips a session in use, lists it in the new folder, and moves it at Resume', () => {
      const id = claude.add();
      const opened = claude.open(id);
      const { moved, skipped, exit } = move(old, now);
      assert.deepEqual(
        [moved, skipped[0].reason, exit, isFiledIn(old, id), listedIn(now)],
        [[], 'live', 1, true, [id]],
      );
      fs.appendFileSync(claude.logOf(id), claude.textOf(id, turn('And one more thing'), { daysOld: 0 }));
      fs.utimesSync(claude.logOf(id), 1_700_000_000, 1_700_000_000);
      fs.rmSync(opened);
      assert.deepEqual([inHome('resume', id).cwd, isFiledIn(now, id)], [now, true]);
    });

    it('finds what was archived or trashed in the new folder, and puts it back there', () => {
      const [archived, trashed] = [claude.add(turn('Weigh the pomelo')), claude.add()];
      inHome('archive', archived);
      inHome('delete', trashed);
      assert.equal(inHome('search', 'pomelo').hits.length, 1);
      move(old, now);
      assert.ok(listedIn(now).includes(archived));
      assert.deepEqual(idsOf(inHome('search', '--project', now, 'pomelo').hits), [archived]);
      assert.deepEqual(inHome('restore', archived).settled, { moved: [archived], left: [] });
      assert.equal(inHome('resume', trashed).cwd, now);
      assert.ok(isFiledIn(now, archived) && isFiledIn(now, trashed));
    });

    it('leaves alone the sessions of another project that has taken the old path, before the relink or after it', async () => {
      const id = claude.add();
      fs.renameSync(old, now);
      fs.mkdirSync(old);
      const first = await addNow(old);
      assert.deepEqual(relink(old, now, '--apply').moved, [id]);
      const second = await addNow(old);
      assert.deepEqual([listedIn(old), listedIn(now)], [[first, second].sort(), [id]]);
    });

    it('resumes each of two projects that had the same path in its own folder', async () => {
      const first = claude.add();
      inHome('archive', first);
      move(old, now);
      fs.mkdirSync(old);
      const second = await addNow(old);
      inHome('archive', second);
      move(old, beside('meadow'));
      assert.deepEqual(
        [first, second].map((id) => inHome('resume', id).cwd),
        [now, beside('meadow')],
      );
    });

    it('does not send a session after the project whose path it has taken', () => {
      fs.mkdirSync(now);
      const [retired, successor] = [claude.add(undefined, { project: now }), claude.add()];
      move(now, beside('retired'));
      move(old, now);
      inHome('archive', successor);
      assert.deepEqual([listedIn(beside('retired')), listedIn(now)], [[retired], [successor]]);
    });

    it('recognises a session that was moved by hand or by the agent, but not one that was only resumed elsewhere', async () => {
      const later = typed('Water it', { cwd: path.join(now, 'api') });
      const [byHand, resumed] = [1, 2].map(() => claude.add([...turn('Graft it'), ...padding(400_000), later]));
      const byAgent = claude.add([...turn('Stake it'), { type: 'relocated', relocatedCwd: now }]);
      fs.mkdirSync(fileIn(now, ''));
      fs.renameSync(claude.logOf(byHand), fileIn(now, `${byHand}.jsonl`));
      const projects = [byHand, byAgent, resumed].map(async (id) => (await sessionOf(claude, id)).project);
      assert.deepEqual(await Promise.all(projects), [now, now, old]);
    });

    it('is noticed by its very folder or by its name, and asked about once', async () => {
      const found = async (to: string) => (await ask(claude, 'findRenaming', { to, stores: [targetOf(claude)] }))?.from;
      claude.add();
      const [stranger, clone] = [scratchFolder(), path.join(scratchFolder(), path.basename(old))];
      fs.mkdirSync(clone);
      assert.deepEqual([await found(old), await found(clone)], [undefined, undefined]);
      fs.renameSync(old, now);
      assert.deepEqual([await found(now), await found(clone), await found(stranger)], [old, old, undefined]);
      await ask(claude, 'noteRenamingAsked', { from: old, to: now });
      assert.equal(await found(now), undefined);
    });

    it('gives a command that runs where claude is not on the PATH', () => {
      const id = claude.add();
      process.env.PATH = scratchFolder();
      assert.equal(inHome('resume', id).notFound, 'claude');
      const programs = ['2.1.9', '2.1.10'].map((version) =>
        writeFile(beside(`.vscode/extensions/anthropic.claude-code-${version} x/resources/native-binary/claude`), ''),
      );
      for (const program of programs) fs.chmodSync(program, 0o755);
      const { command, notFound } = inHome('resume', id);
      assert.deepEqual([command, notFound], [`'${programs[1]}' --resume ${id}`, null]);
    });
  });

  it('follows an import only for what it brought from that very path', () => {
    const recorded = [{ from: '/home/ana', to: '/home/bo', at: Date.now(), ids: ['a', 'b'] }];
    const placeOf = (id: string, project: string, updatedAt = 1) => follower(recorded)({ id, project, updatedAt });
    assert.deepEqual(
      [
        placeOf('a', '/home/ana'),
        placeOf('b', '/home/ana/shop'),
        placeOf('c', '/home/ana'),
        placeOf('a', '/home/ana', Date.now() + 1),
      ],
      ['/home/bo', '/home/ana/shop', '/home/ana', '/home/ana'],
    );
  });

  describe('in Codex', () => {
    let codex: CodexHome;
    const inCodex = (...args: string[]) => cli({ workspace: codex.root }, ...args);
    beforeEach(() => (codex = new CodexHome()));

    it('takes the folder from the last settings or turn, however long that is, and no date from a move', async () => {
      const applied = {
        ...event('thread_settings_applied', { thread_settings: { cwd: now } }),
        timestamp: new Date().toISOString(),
      };
      const long = codexTurn('Go on', 'x'.repeat(400_000));
      codex.add(1, { records: [...codexTurn('Plant'), applied] });
      codex.add(2, { records: [...long, applied] });
      codex.add(3, { records: [{ type: 'turn_context', payload: { cwd: now } }, ...long] });
      for (const number of [1, 2, 3]) {
        const { project, updatedAt } = await sessionOf(codex, idOf(number));
        assert.deepEqual([number, project, updatedAt! < Date.now() - 86_400_000], [number, now, true]);
      }
    });

    it('restores where Codex is missing, fails or notes nothing, and says what is left', () => {
      const broken = scratchFolder();
      fs.chmodSync(writeFile(path.join(broken, 'codex'), '#!/bin/sh\necho "no such command" >&2\nexit 2\n'), 0o755);
      const cases = [
        [process.env.PATH, /did not record/],
        [scratchFolder(), /"codex" was not found/],
        [broken, /did not answer.*no such command/],
      ] as const;
      for (const number of cases.keys()) codex.add(number + 1, { project: old });
      inCodex('archive', ...[1, 2, 3].map(idOf));
      move(old, now);
      for (const [number, [PATH, said]] of cases.entries()) {
        process.env.PATH = PATH;
        const { restored, settled, exit } = inCodex('restore', idOf(number + 1));
        assert.deepEqual([restored, settled.moved, exit], [[idOf(number + 1)], [], 0]);
        assert.match(settled.left[0].message, said);
      }
    });

    it('skips what Codex has open', async () => {
      codex.add(1, { project: old });
      inCodex('list');
      await holdLock(writeFile(codex.lockOf(1), ''));
      assert.deepEqual(
        move(old, now).skipped.map(({ reason }) => reason),
        ['live'],
      );
    });

    it('names a second home in the command that resumes', () => {
      const usual = new CodexHome(process.env.HOME);
      const commands = [usual, codex].map(
        (home) => (home.add(1), cli({ workspace: home.root }, 'resume', idOf(1)).command),
      );
      assert.deepEqual(commands, [`codex resume ${idOf(1)}`, `env CODEX_HOME=${codex.root} codex resume ${idOf(1)}`]);
    });
  });

  describe('in VT Code', () => {
    function withResumeFile(store: TestStore) {
      const id = store.add();
      const file = writeResumeFile(id, [['Fix the cart', 'Done.']]);
      const saved = readJson(file);
      const text = JSON.stringify(
        { ...saved, metadata: { ...saved.metadata, workspace_path: store.workspace } },
        null,
        3,
      );
      writeFile(file, text, Math.floor(Date.now() / 1000 - 60) * 1000);
      return { id, file, text };
    }

    it('changes one field of the resume file, and our copy keeps the original through the next upkeep', async () => {
      const { id, file, text } = withResumeFile(new TestStore(old));
      cli({ workspace: old }, 'pin', id);
      const { mtimeMs } = fs.statSync(file);
      assert.deepEqual(move(old, now).moved, [id]);
      assert.deepEqual([fs.readFileSync(file, 'utf8'), fs.statSync(file).mtimeMs], [text.replace(old, now), mtimeMs]);
      assert.equal(cli({ workspace: now }, 'sweep', '--apply').exit, 0);
      const context = contextOf(new TestStore(now));
      const copies = readCopies(context.records, id).map(async (copy) => String(await resumeFileInCopy(context, copy)));
      assert.deepEqual(await Promise.all(copies), [text]);
      assert.deepEqual([relink(old, now, '--undo').moved, fs.readFileSync(file, 'utf8')], [[id], text]);
    });

    it('leaves the resume file of a running session, and of a project that was only copied', async () => {
      const store = new TestStore(old);
      const { id, file, text } = withResumeFile(store);
      fs.cpSync(old, beside('copy'), { recursive: true });
      assert.match(cli({ workspace: beside('copy') }, 'resume', id).error.message, /still has it/);
      await holdLock(writeFile(store.file(id, 'session.lock'), ''));
      assert.deepEqual([move(old, now).skipped[0].reason, fs.readFileSync(file, 'utf8')], ['live', text]);
    });
  });

  it('binds a new home that has no sessions yet, and restores into it', () => {
    const lost = new ClaudeHome();
    const id = lost.add();
    cli({ workspace: lost.root }, 'keep-everything', 'on');
    fs.rmSync(lost.workspace, { recursive: true });
    const workspace = scratchFolder();
    assert.equal(cli({ workspace }, 'relink', lost.root).root, workspace);
    assert.deepEqual(cli({ workspace }, 'restore', id).restored, [id]);
  });
});
