import * as assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { asVersion1, filesHolding, filesIn } from '../../../support/archive';
import { ClaudeHome, turn } from '../../../support/claude-code-store';
import { cli, idsOf, runCli } from '../../../support/cli';
import { flipByte } from '../../../support/damage';
import { onMachine } from '../../../support/machine';
import { archiveFiles, longTurn, newDisk, switchMachine } from '../../../support/mirror';
import { readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { mountSmallDisk } from '../../../support/small-disk';
import { eventLine, TestStore, turnEvents } from '../../../support/vtcode-store';
import { CodexHome, idOf } from '../../../support/codex-store';
import { HermesHome } from '../../../support/hermes-store';
import { OpenClawAgent, said } from '../../../support/openclaw-store';
import { TinyStore } from '../../../support/tinyagents-store';
import { ask } from '../../../support/keeper';

const data = (): string => process.env.SESSION_KEEPER_HOME!;
const recordsNow = () => snapshot(data(), /keeper-cache/);
const slugOf = (project: string): string => project.replace(/[^A-Za-z0-9]/g, '-');
const resume = (id: string) => JSON.parse(runCli(['--json', 'resume', id, '--print']).stdout);
const placesOf = ({ projects }) => Object.fromEntries(projects.map(({ from, to }) => [from, to]));

function project(folder: string, remote?: string): string {
  fs.mkdirSync(folder, { recursive: true });
  if (remote) writeFile(path.join(folder, '.git/config'), `[remote "origin"]\n\turl = ${remote}\n`);
  return folder;
}

/** A machine with a repository and a plain folder. It is mirrored, and then only its data folder is saved. */
async function lostMachine(beforeLoss?: (data: string) => unknown) {
  const home = switchMachine();
  const [shop, notes] = [project(`${home}/shop`, 'git@example.com:acme/shop.git'), project(`${home}/notes`)];
  const [store, claude, disk] = [new TestStore(shop), new ClaudeHome(home), newDisk()];
  const [pinned, plain] = [1, 40].map((daysOld) => store.add({ daysOld, turns: [longTurn(`walrus ${daysOld}`)] }));
  const [inShop, inNotes, inHome] = [shop, notes, home].map((each) => claude.add(turn('Fix it'), { project: each }));
  cli(store, 'pin', pinned, '--reason', 'the design');
  for (const each of [store, claude]) cli(each, 'keep-everything', 'on');
  cli(store, 'auto', 'on');
  onMachine('mirror', disk);
  await beforeLoss?.(data());
  const [saved, log] = [path.join(scratchFolder(), 'data'), fs.readFileSync(store.file(pinned, 'events.jsonl'))];
  fs.renameSync(data(), saved);
  fs.rmSync(home, { recursive: true });
  const all = [pinned, plain, inShop, inNotes, inHome].sort();
  return { home, shop, notes, disk, saved, log, pinned, plain, inShop, inNotes, inHome, all, here: switchMachine() };
}

describe('import', () => {
  for (const source of ['disk', 'saved'] as const)
    it(`brings a lost machine back from its ${source === 'disk' ? 'second place' : 'data folder'}, which it only reads`, async () => {
      const old = await lostMachine();
      const shop = project(`${old.here}/code/store`, 'https://example.com/acme/shop');
      const [notes, before] = [project(`${old.here}/notes`), snapshot(old[source])];
      const preview = onMachine('import', old[source]);
      assert.deepEqual(placesOf(preview), { [old.home]: old.here, [old.notes]: notes, [old.shop]: shop });
      assert.deepEqual([preview.imported, preview.pins, filesIn(data())], [old.all, 1, []]);

      const done = onMachine('import', old[source], '--apply');
      assert.deepEqual([done.exit, done.imported, done.pins], [0, old.all, 1]);
      assert.deepEqual(
        onMachine('check').problems.filter(({ code }) => !/not-kept/.test(code)),
        [],
      );
      assert.deepEqual(onMachine('restore', '--all').restored.sort(), old.all);
      assert.deepEqual(fs.readFileSync(`${shop}/.vtcode/sessions/${old.pinned}/events.jsonl`), old.log);
      for (const [id, folder] of [
        [old.inShop, shop],
        [old.inNotes, notes],
        [old.inHome, old.here],
      ])
        assert.ok(fs.existsSync(`${old.here}/.claude/projects/${slugOf(folder)}/${id}.jsonl`), folder);
      const { sessions } = cli({ workspace: shop }, 'list');
      assert.equal(sessions.find(({ id }) => id === old.pinned).pin.reason, 'the design');
      assert.equal(cli({ workspace: shop }, 'sweep').hold, 'off');
      assert.deepEqual(filesHolding(data(), '"approved"'), []);
      assert.deepEqual(snapshot(old[source]), before);
    });

  it('changes nothing the second time, also after an unpin, a longer copy and a Forget', async () => {
    const old = await lostMachine();
    const shop = project(`${old.here}/shop`);
    onMachine('import', old.disk, '--apply');
    const first = recordsNow();
    assert.deepEqual(onMachine('import', old.disk, '--apply').imported, []);
    assert.deepEqual(recordsNow(), first);

    onMachine('restore', '--all');
    const store = new TestStore(shop);
    const more = turnEvents({ prompt: 'Go on' }, 2, undefined).map((event) => eventLine(event));
    fs.appendFileSync(store.file(old.pinned, 'events.jsonl'), more.join(''));
    cli(store, 'keep-everything', 'on');
    cli(store, 'unpin', old.pinned, old.plain);
    assert.deepEqual(cli(store, 'forget', old.plain, '--apply').forgotten, [old.plain]);
    const { imported, pins, forgotten } = onMachine('import', old.disk, '--apply');
    assert.deepEqual([imported, pins, forgotten], [[], 0, [old.plain]]);
    assert.equal(archiveFiles(data(), 'copies', old.pinned).length, 1);
  });

  it('merges into a store that has history, and keeps both sides of a session that differs', async () => {
    const old = await lostMachine();
    const store = new TestStore(project(`${old.here}/shop`));
    const own = store.add();
    store.add({ id: old.plain, turns: [{ prompt: 'Another course' }] });
    cli(store, 'pin', own, old.plain);
    const before = fs.readFileSync(store.file(old.plain, 'events.jsonl'));
    onMachine('import', old.disk, '--apply');
    assert.deepEqual(onMachine('restore', '--all', '--agent', 'vtcode').restored, [old.pinned]);
    assert.deepEqual(
      idsOf(cli(store, 'list').sessions.filter(({ pinned }) => pinned)),
      [own, old.plain, old.pinned].sort(),
    );
    assert.deepEqual(fs.readFileSync(store.file(old.plain, 'events.jsonl')), before);
    assert.equal(archiveFiles(data(), 'copies', old.plain).length, 2);
  });

  it('does not take another repository at the same path, also the second time, until --map says where it is', async () => {
    const old = await lostMachine();
    const stranger = project(`${old.here}/shop`, 'git@example.com:other/shop.git');
    for (let time = 0; time < 2; time++) {
      const result = onMachine('import', old.disk, '--apply');
      assert.deepEqual(placesOf(result), { [old.home]: old.here, [old.notes]: null, [old.shop]: null });
    }
    assert.deepEqual(idsOf(onMachine('search', 'walrus').hits), [old.pinned, old.plain].sort());
    assert.deepEqual(
      onMachine('check').problems.filter(({ code }) => !/not-kept/.test(code)),
      [],
    );
    assert.equal(onMachine('restore', '--all', '--agent', 'vtcode').homeless, 2);
    assert.deepEqual(fs.readdirSync(stranger), ['.git']);

    const shop = project(`${scratchFolder()}/a=b`);
    assert.equal(onMachine('import', old.disk, '--apply', '--map', `${old.shop}=${shop}`).exit, 0);
    assert.deepEqual(
      onMachine('restore', '--all', '--project', shop).restored.sort(),
      [old.pinned, old.plain, old.inShop].sort(),
    );
    assert.equal(archiveFiles(data(), 'copies', old.pinned).length, 1);
    assert.equal(placesOf(onMachine('import', old.disk))[old.shop], shop);
  });

  it('lets a second --map correct the first, and keeps to it', async () => {
    const old = await lostMachine();
    const [wrong, right] = ['notes', 'diary'].map((name) => project(`${old.here}/${name}`));
    assert.equal(placesOf(onMachine('import', old.disk, '--apply'))[old.notes], wrong);
    onMachine('import', old.disk, '--apply', '--map', `${old.notes}=${right}`);
    assert.equal(placesOf(onMachine('import', old.disk, '--apply'))[old.notes], right);
    assert.deepEqual(onMachine('restore', '--all', '--project', right).restored, [old.inNotes]);
    assert.ok(fs.existsSync(`${old.here}/.claude/projects/${slugOf(right)}/${old.inNotes}.jsonl`));
  });

  it('puts the sessions of an agent where its variable now says', async () => {
    const old = await lostMachine();
    process.env.CLAUDE_CONFIG_DIR = `${old.here}/elsewhere`;
    onMachine('import', old.disk, '--apply');
    onMachine('restore', '--all');
    assert.ok(fs.existsSync(`${old.here}/elsewhere/projects/${slugOf(old.here)}/${old.inHome}.jsonl`));
  });

  it('takes what a sync client has delivered, names the rest, and takes that later', async () => {
    const old = await lostMachine();
    const [part, late] = [archiveFiles(old.disk, 'parts')[0], archiveFiles(old.disk, 'parts')[1]];
    const contents = [part, late].map((file) => fs.readFileSync(file));
    fs.rmSync(part);
    flipByte(late);
    const first = onMachine('import', old.disk, '--apply');
    assert.deepEqual([first.exit, first.imported.length, first.problems.length, first.failed.length], [1, 3, 1, 1]);
    assert.equal(onMachine('verify', '--all').exit, 0);
    [part, late].forEach((file, place) => fs.writeFileSync(file, contents[place]));
    const second = onMachine('import', old.disk, '--apply');
    assert.deepEqual([second.exit, second.imported], [0, [old.pinned, old.plain].sort()]);
  });

  it('reads copies of version 1, once', async () => {
    const old = await lostMachine((data) =>
      asVersion1(path.join(archiveFiles(data, 'copies', 'session-')[0], '../..'), 300),
    );
    const [shop, before] = [project(`${old.here}/shop`), snapshot(old.saved)];
    assert.deepEqual(onMachine('import', old.saved, '--apply').imported, old.all);
    assert.equal(onMachine('verify', '--all').exit, 0);
    assert.deepEqual(onMachine('import', old.saved, '--apply').imported, []);
    onMachine('restore', '--all');
    assert.deepEqual(fs.readFileSync(`${shop}/.vtcode/sessions/${old.pinned}/events.jsonl`), old.log);
    assert.deepEqual(snapshot(old.saved), before);
  });

  it('names a copy of version 1 whose damage nobody had noticed', async () => {
    const old = await lostMachine(async (data) => {
      await asVersion1(path.join(archiveFiles(data, 'copies', 'session-')[0], '../..'));
      flipByte(filesIn(data).find((file) => file.endsWith('.tar.gz'))!);
    });
    const { exit, failed } = onMachine('import', old.saved, '--apply');
    assert.deepEqual([exit, failed.length], [1, 1]);
    assert.ok(onMachine('check').problems.some(({ code }) => /damage/.test(code)));
  });

  it('takes the copy that stayed when another was deleted, also once that is converted', async () => {
    const store = new TestStore();
    const id = store.add();
    cli(store, 'archive', id);
    store.add({ id, turns: [{ prompt: 'Second life' }] });
    cli(store, 'archive', id);
    await asVersion1(path.join(archiveFiles(data(), 'copies')[0], '../..'));
    const { token } = await ask(store, 'openPreview', { of: 'archive', items: [{ id, generation: 1 }] });
    await ask(store, 'applyPreview', { token, operation: 'delete', permanent: true });
    cli(store, 'verify');
    const saved = data();
    switchMachine();
    assert.deepEqual(onMachine('import', saved).imported, [id]);
  });

  it("finds the project of one agent's sessions by the remote that another's store has noted", async () => {
    const old = await lostMachine((data) => {
      for (const file of filesIn(data)) if (file.endsWith('remotes.json')) fs.rmSync(file);
    });
    const shop = project(`${old.here}/code/store`, 'https://example.com/acme/shop');
    onMachine('import', old.saved, '--apply');
    assert.deepEqual(onMachine('restore', '--all', '--project', shop, '--agent', 'claude').restored, [old.inShop]);
  });

  it('keeps apart the repositories that two machines had at one path', () => {
    const [disk, home] = [newDisk(), scratchFolder()];
    const [ours, theirs] = ['acme', 'other'].map((owner) => {
      switchMachine(home);
      const store = new TestStore(project(`${home}/shop`, `git@example.com:${owner}/shop.git`));
      const id = store.add();
      cli(store, 'keep-everything', 'on');
      onMachine('mirror', disk);
      fs.rmSync(home, { recursive: true });
      return id;
    });
    const here = switchMachine();
    onMachine('import', disk, '--apply');
    const clones = ['acme', 'other'].map((owner) => project(`${here}/${owner}`, `git@example.com:${owner}/shop.git`));
    onMachine('import', disk, '--apply');
    onMachine('restore', '--all');
    assert.deepEqual(
      clones.map((clone) => new TestStore(clone).ids()),
      [[ours], [theirs]],
    );
  });

  for (const isCloned of [false, true])
    it(`gives no session or memory to another repository at the very same path, ${isCloned ? 'with' : 'without'} a clone`, () => {
      const [disk, home] = [newDisk(), switchMachine()];
      const [shop, claude] = [project(`${home}/shop`, 'git@example.com:acme/shop.git'), new ClaudeHome(home)];
      const id = claude.add();
      claude.file(`${claude.folderOf()}/memory/MEMORY.md`, 'Deploy on Fridays');
      cli(claude, 'keep-everything', 'on');
      onMachine('mirror', disk);
      fs.rmSync(home, { recursive: true });
      project(shop, 'git@example.com:other/shop.git');
      const clone = () => project(`${home}/acme`, 'git@example.com:acme/shop.git');
      if (isCloned) clone();
      onMachine('import', disk, '--apply');
      const { restored, skipped } = onMachine('restore', '--all');
      assert.deepEqual(restored, isCloned ? [id] : []);
      assert.deepEqual(
        skipped.map(({ reason }) => reason),
        isCloned ? [] : ['no-project', 'no-project'],
      );
      if (!isCloned) assert.match(runCli(['resume', id, '--print']).stderr, /another one lies at.+Import again/);
      assert.deepEqual(
        filesIn(claude.root).filter((file) => file.includes(slugOf(shop))),
        [],
      );
      assert.deepEqual(onMachine('list', '--project', shop).sessions, []);
      clone();
      onMachine('import', disk, '--apply');
      assert.equal(resume(id).cwd, clone());
      onMachine('restore', '--all');
      assert.equal(
        fs.readFileSync(`${claude.root}/${claude.folderOf(clone())}/memory/MEMORY.md`, 'utf8'),
        'Deploy on Fridays',
      );
    });

  for (const route of ['--all', 'its id'])
    it(`restores a memory by ${route} past the project that has its old path, and a memory there`, () => {
      const [disk, home] = [newDisk(), switchMachine()];
      const [shop, claude] = [project(`${home}/shop`, 'git@example.com:acme/shop.git'), new ClaudeHome(home)];
      const memoryOf = (folder: string): string => `${claude.folderOf(folder)}/memory/MEMORY.md`;
      claude.add();
      claude.file(memoryOf(shop), 'Deploy on Fridays');
      cli(claude, 'keep-everything', 'on');
      onMachine('mirror', disk);
      const id = path.basename(archiveFiles(disk, 'copies', 'memory-')[0]).split('@')[0];
      fs.rmSync(home, { recursive: true });
      project(shop, 'git@example.com:other/shop.git');
      const clone = project(`${home}/acme`, 'git@example.com:acme/shop.git');
      claude.add();
      claude.file(memoryOf(shop), 'Of another project', 0);
      onMachine('import', disk, '--apply');
      if (route === '--all') cli(claude, 'keep-everything', 'on');
      assert.equal((route === '--all' ? onMachine('restore', '--all') : cli(claude, 'restore', id)).exit, 0);
      assert.deepEqual(
        [shop, clone].map((folder) => fs.readFileSync(`${claude.root}/${memoryOf(folder)}`, 'utf8')),
        ['Of another project', 'Deploy on Fridays'],
      );
    });

  it('places a session again that has gone on at the other machine since the last import', () => {
    const [disk, first] = [newDisk(), switchMachine()];
    const claude = new ClaudeHome(first);
    const id = claude.add();
    cli(claude, 'keep-everything', 'on');
    onMachine('mirror', disk);
    const second = switchMachine();
    const shop = project(`${second}/shop`);
    onMachine('import', disk, '--apply');
    switchMachine(first);
    fs.appendFileSync(claude.logOf(id), claude.textOf(id, turn('Go on'), { daysOld: 0 }));
    onMachine('sweep', '--all', '--apply');
    switchMachine(second);
    assert.deepEqual(onMachine('import', disk, '--apply').imported, [id]);
    assert.equal(resume(id).cwd, shop);
    assert.equal(archiveFiles(data(), 'copies', id).length, 1);
  });

  it('gives a project that had been renamed its latest memory', () => {
    const [disk, home] = [newDisk(), switchMachine()];
    const [claude, [from, to]] = [new ClaudeHome(home), ['shop', 'store'].map((name) => `${home}/${name}`)];
    claude.add(undefined, { project: project(from) });
    claude.file(`${claude.folderOf(from)}/memory/MEMORY.md`, 'Deploy on Fridays');
    cli(claude, 'keep-everything', 'on');
    fs.renameSync(from, to);
    cli({ workspace: to }, 'relink', from, '--with-sessions', '--apply');
    claude.file(`${claude.folderOf(to)}/memory/MEMORY.md`, 'Never on Fridays', 1);
    onMachine('mirror', disk);
    onMachine('sweep', '--all', '--apply');
    fs.rmSync(home, { recursive: true });
    const here = switchMachine();
    const now = project(`${here}/store`);
    onMachine('import', disk, '--apply');
    onMachine('restore', '--all');
    assert.equal(
      fs.readFileSync(`${here}/.claude/projects/${slugOf(now)}/memory/MEMORY.md`, 'utf8'),
      'Never on Fridays',
    );
  });

  it('keeps a second Codex home apart, and Resume names it', () => {
    const [disk, home] = [newDisk(), switchMachine()];
    [new CodexHome(home), new CodexHome(`${home}/work`)].forEach((codex, number) => {
      codex.add(number, { project: home });
      cli({ workspace: codex.root }, 'keep-everything', 'on');
    });
    onMachine('mirror', disk);
    const here = switchMachine();
    project(`${here}/work`);
    onMachine('import', disk, '--apply');
    assert.deepEqual(onMachine('restore', '--all').restored.sort(), [idOf(0), idOf(1)]);
    assert.doesNotMatch(resume(idOf(0)).command, /CODEX_HOME/);
    assert.ok(resume(idOf(1)).command.includes(`CODEX_HOME=${here}/work/.codex`));
  });

  it('brings the copies of Hermes, OpenClaw and tinyagents, and says which cannot be restored', () => {
    const [disk, home] = [newDisk(), switchMachine()];
    const [hermes, claw] = [new HermesHome(`${home}/.hermes`), new OpenClawAgent(`${home}/.openclaw`)];
    const tiny = new TinyStore(`${home}/bot`);
    const ids = [
      hermes.add({ messages: ['walrus', 'Hi'] }),
      claw.add([said('walrus')]),
      tiny.add({ messages: ['walrus'] }),
    ].sort();
    for (const store of [hermes, claw, tiny]) cli(store, 'keep-everything', 'on');
    onMachine('mirror', disk);
    const here = switchMachine();
    const bot = new TinyStore(`${here}/bot`);
    assert.deepEqual(onMachine('import', disk, '--apply').imported, ids);
    assert.deepEqual(idsOf(onMachine('search', 'walrus').hits), ids);
    const { exit, restored, onlyReadable } = onMachine('restore', '--all');
    assert.deepEqual([exit, restored, onlyReadable], [0, bot.hits('walrus'), 2]);
    assert.equal(restored.length, 1);
    assert.deepEqual(onMachine('import', disk, '--apply').imported, []);
  });

  it("brings nothing from this machine's own second place but what was lost here", () => {
    const [store, disk] = [new TestStore(), newDisk()];
    const [archived, pinned] = [store.add(), store.add()];
    cli(store, 'archive', archived);
    cli(store, 'pin', pinned);
    onMachine('mirror', disk);
    fs.rmSync(archiveFiles(data(), 'copies', archived)[0]);
    const { imported, pins } = onMachine('import', disk, '--apply');
    assert.deepEqual([imported, pins, fs.readdirSync(`${data()}/stores`).length], [[archived], 0, 1]);
  });

  it('finds a project of a Windows machine below the home folder', async () => {
    const old = await lostMachine((data) => {
      const file = path.join(archiveFiles(data, 'copies', 'session-')[0], '../../../store.json');
      const identity = readJson(file);
      writeFile(
        file,
        JSON.stringify({ ...identity, store: { ...identity.store, root: 'C:\\Users\\me\\src\\shop\\.vtcode' } }),
      );
    });
    const shop = project(`${old.here}/src/shop`);
    onMachine('import', old.saved, '--apply');
    assert.equal(onMachine('restore', '--all', '--project', shop, '--agent', 'vt').restored.length, 2);
  });

  it('gives a project that was copied over the records that its id asks for', async () => {
    const copy = path.join(scratchFolder(), 'copy');
    const old = await lostMachine(() => fs.cpSync(`${process.env.HOME}/shop`, copy, { recursive: true }));
    const store = { workspace: `${old.here}/shop` };
    fs.renameSync(copy, store.workspace);
    assert.equal(cli(store, 'prune', '--apply').error.code, 'missing-records');
    onMachine('import', old.disk, '--apply');
    assert.equal(cli(store, 'prune', '--apply').exit, 0);
  });

  it('refuses a folder that holds neither, and a --map that leads nowhere', async () => {
    const old = await lostMachine();
    assert.match(onMachine('import', scratchFolder()).error.message, /is neither a second place nor/);
    assert.equal(onMachine('import', old.disk, '--map', `${old.shop}=/no/such/folder`).error.code, 'no-folder');
    assert.equal(onMachine('import', old.disk, '--map', 'shop').exit, 2);
    assert.match(
      onMachine('import', old.disk, '--map', `${old.shop}p=${old.here}`).error.message,
      /No project or agent/,
    );
    assert.match(runCli(['import', old.disk]).stdout, /shop \(not found on this machine\)[^]*5 sessions and 1 pin/);
  });
});

describe('what was forgotten', () => {
  /** Two machines use one second place. The second has imported the first's sessions, and forgotten one. */
  function twoMachines() {
    const [disk, first] = [newDisk(), switchMachine()];
    const claude = new ClaudeHome(first);
    const lines = ['the walrus key', 'Fix the cart'].map((display) => ({
      display,
      sessionId: claude.add(turn(display)),
    }));
    claude.file('history.jsonl', lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    cli(claude, 'keep-everything', 'on');
    onMachine('mirror', disk);
    const [second, secret] = [switchMachine(), lines[0].sessionId];
    onMachine('import', disk, '--apply');
    assert.equal(runCli(['forget', secret, '--apply']).status, 0);
    onMachine('mirror', disk);
    return { disk, first, second, claude, secret };
  }

  it('stays out when the other machine has gone on with that session, and with its prompt history', () => {
    const { disk, first, second, claude, secret } = twoMachines();
    switchMachine(first);
    fs.appendFileSync(claude.logOf(secret), claude.textOf(secret, turn('Go on'), { daysOld: 0 }));
    const sessionId = claude.add(turn('Feed the quokka'));
    fs.appendFileSync(`${claude.root}/history.jsonl`, `${JSON.stringify({ display: 'quokka?', sessionId })}\n`);
    onMachine('sweep', '--all', '--apply');
    switchMachine(second);
    const { imported, forgotten } = onMachine('import', disk, '--apply');
    assert.deepEqual([imported, forgotten, filesHolding(data(), 'walrus')], [[sessionId], [secret], []]);
    assert.equal(filesHolding(data(), 'quokka?').length, 1);
    const before = recordsNow();
    onMachine('import', disk, '--apply');
    assert.deepEqual(recordsNow(), before);
  });

  for (const earlier of ['first', 'second'] as const)
    it(`stays out on a third machine, which reads the ${earlier} one's folder before the other`, () => {
      const { disk, secret, ...homes } = twoMachines();
      fs.renameSync(path.join(disk, readJson(`${homes[earlier]}/data/machine.json`).mirror.name), `${disk}/0`);
      switchMachine();
      const { imported, forgotten } = onMachine('import', disk, '--apply');
      assert.deepEqual([imported.length, forgotten, filesHolding(data(), 'walrus')], [1, [secret], []]);
    });

  it('stays out when its project is put into another folder', async () => {
    const old = await lostMachine();
    const [shop, other] = ['shop', 'other'].map((name) => project(`${old.here}/${name}`));
    onMachine('import', old.disk, '--apply');
    assert.deepEqual(cli({ workspace: shop }, 'forget', old.plain, '--apply').forgotten, [old.plain]);
    assert.deepEqual(onMachine('import', old.disk, '--apply', '--map', `${old.shop}=${other}`).forgotten, [old.plain]);
    assert.deepEqual(filesHolding(data(), 'walrus 40'), []);
  });

  it("does not keep out another machine's prompt history", () => {
    const [disk, old] = [newDisk(), new ClaudeHome(switchMachine())];
    old.file('history.jsonl', `${JSON.stringify({ display: 'quokka?', sessionId: old.add() })}\n`);
    cli(old, 'keep-everything', 'on');
    onMachine('mirror', disk);
    const own = new ClaudeHome(switchMachine());
    cli(own, 'forget', own.add(), '--apply');
    onMachine('import', disk, '--apply');
    assert.equal(filesHolding(data(), 'quokka?').length, 1);
  });
});

describe('restore --all', () => {
  it('takes its filters, and leaves what is in the trash to Undo', () => {
    const store = new TestStore();
    const [recent, old, trashed] = [1, 20, 100].map((daysOld) => store.add({ daysOld }));
    cli(store, 'keep-everything', 'on');
    cli(store, 'prune', '--apply', '--max-age-days', '50');
    cli(store, 'archive', recent, old);
    for (const misuse of [[], [recent, '--all'], [recent, '--since', '1d']])
      assert.equal(cli(store, 'restore', ...misuse).exit, 2);
    assert.deepEqual(onMachine('restore', '--all', '--project', scratchFolder()).restored, []);
    assert.deepEqual(onMachine('restore', '--all', '--since', '7d').restored, [recent]);
    assert.deepEqual(onMachine('restore', '--all', '--until', '30d').restored, []);
    assert.deepEqual(onMachine('restore', '--all').restored, [old]);
    assert.equal(store.has(trashed), false);
  });

  it('restores a memory into the new folder once, and makes no folder for the old one again', async () => {
    const old = await lostMachine(() => {
      writeFile(
        `${process.env.HOME}/.claude/projects/${slugOf(`${process.env.HOME}/notes`)}/memory/MEMORY.md`,
        'Ladder',
      );
      onMachine('sweep', '--all', '--apply');
    });
    const notes = project(`${old.here}/notes`);
    onMachine('import', old.disk, '--apply');
    for (let time = 0; time < 2; time++) assert.deepEqual(onMachine('restore', '--all').settled.left, []);
    const memories = filesIn(`${old.here}/.claude`).filter((file) => file.endsWith('MEMORY.md'));
    assert.deepEqual(memories, [`${old.here}/.claude/projects/${slugOf(notes)}/memory/MEMORY.md`]);
  });

  it('restores into an empty folder that is no mount point', async () => {
    const [old, empty] = [await lostMachine(), scratchFolder()];
    onMachine('import', old.disk, '--apply', '--map', `${old.shop}=${empty}`);
    assert.equal(onMachine('restore', '--all', '--agent', 'vtcode').restored.length, 2);
  });

  it('makes nothing under the mount point of a drive that is away', function () {
    const store = new TestStore(mountSmallDisk(this, '4m'));
    cli(store, 'archive', store.add());
    execFileSync('umount', [store.workspace]);
    const { exit, failed } = onMachine('restore', '--all');
    assert.deepEqual([exit, failed[0].reason, fs.readdirSync(store.workspace)], [1, 'no-store', []]);
  });

  it('refuses at once what would fill the disk', function () {
    const disk = mountSmallDisk(this, '1m');
    const store = new TestStore(path.join(disk, 'shop'));
    cli(store, 'archive', store.add({ turns: [longTurn('one'), longTurn('two')] }));
    writeFile(path.join(disk, 'other'), Buffer.alloc(750_000));
    assert.match(onMachine('restore', '--all').failed[0].message, /would leave too little space/);
    assert.deepEqual(store.ids(), []);
  });
});
