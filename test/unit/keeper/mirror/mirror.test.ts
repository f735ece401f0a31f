import * as assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { asVersion1, filesHolding, filesIn, readCopy, recoverByHand } from '../../../support/archive';
import { ClaudeHome, turn } from '../../../support/claude-code-store';
import { cli, runCli } from '../../../support/cli';
import { flipByte } from '../../../support/damage';
import { ask } from '../../../support/keeper';
import { onMachine } from '../../../support/machine';
import { archiveFiles, longTurn, newDisk, switchMachine, unplug } from '../../../support/mirror';
import { readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { eventLine, TestStore, turnEvents } from '../../../support/vtcode-store';

const data = (): string => process.env.SESSION_KEEPER_HOME!;
const namesIn = (folder: string): string[] =>
  [...archiveFiles(folder, 'copies'), ...archiveFiles(folder, 'parts')].map((file) => path.basename(file)).sort();
const behind = () => onMachine('check').problems.find(({ code }) => code === 'mirror-behind');
const sweep = () => onMachine('sweep', '--all', '--apply');

function addTurn(store: TestStore, id: string, prompt: string): void {
  const events = turnEvents(longTurn(prompt), 2, undefined).map((event) => eventLine(event));
  fs.appendFileSync(store.file(id, 'events.jsonl'), events.join(''));
}

function mirrored(disk = newDisk()) {
  const store = new TestStore();
  const [secret, other] = ['the walrus key', 'Fix the cart'].map((prompt) => store.add({ turns: [longTurn(prompt)] }));
  cli(store, 'keep-everything', 'on');
  const first = onMachine('mirror', disk);
  assert.deepEqual([first.exit, first.folder, first.available, first.pending], [0, disk, true, 0]);
  return { store, secret, other, disk };
}

describe('a second place', () => {
  it('holds every copy, which its README recovers, and the pins, but no approval', () => {
    const { store, secret, disk } = mirrored();
    cli(store, 'pin', secret);
    cli(store, 'auto', 'on');
    sweep();
    assert.deepEqual(namesIn(disk), namesIn(data()));
    const [copy] = archiveFiles(disk, 'copies', secret);
    const log = path.join(recoverByHand(copy), 'sessions', secret, 'events.jsonl');
    assert.deepEqual(fs.readFileSync(log), fs.readFileSync(store.file(secret, 'events.jsonl')));
    assert.equal(readJson(path.join(copy, '../../../pins.json')).pins[0].id, secret);
    assert.deepEqual(filesHolding(disk, 'approved'), []);
    assert.equal(behind(), undefined);
  });

  describe('and a data folder that was copied', () => {
    const machinesOn = (disk: string): string[] =>
      fs
        .readdirSync(disk)
        .map((name) => path.join(disk, name))
        .sort();
    const changeWriter = (own: string, change: object): void => {
      const marker = readJson(`${own}/mirror.json`);
      writeFile(`${own}/mirror.json`, JSON.stringify({ ...marker, writer: { ...marker.writer, ...change } }));
    };
    function useCopy(): string {
      const [original, copy] = [data(), path.join(scratchFolder(), 'data')];
      fs.cpSync(original, copy, { recursive: true });
      process.env.SESSION_KEEPER_HOME = copy;
      return original;
    }

    for (const where of ['this machine', 'another machine'])
      it(`gives the copy a folder of its own on ${where}, also when it is named again`, () => {
        const { store, secret, disk } = mirrored();
        const [[first], original] = [machinesOn(disk), useCopy()];
        if (where === 'another machine') {
          changeWriter(first, { host: 'elsewhere' });
          fs.rmSync(original, { recursive: true });
        }
        const before = snapshot(first);
        cli(store, 'forget', secret, '--apply');
        sweep();
        for (const folder of ['off', disk]) onMachine('mirror', folder);
        assert.deepEqual(snapshot(first), before);
        assert.deepEqual(machinesOn(disk).slice(1).map(namesIn), [namesIn(data())]);
      });

    it('lets it take over from an original that has gone, which gives way if it comes back', () => {
      const { store, disk } = mirrored();
      const original = useCopy();
      fs.renameSync(original, `${original}-away`);
      store.add();
      sweep();
      assert.deepEqual(machinesOn(disk).map(namesIn), [namesIn(data())]);

      const [first] = machinesOn(disk);
      const before = snapshot(first);
      fs.renameSync(data(), `${data()}-away`);
      fs.renameSync(`${original}-away`, (process.env.SESSION_KEEPER_HOME = original));
      sweep();
      assert.deepEqual([snapshot(first), machinesOn(disk).slice(1).map(namesIn)], [before, [namesIn(data())]]);
    });
  });

  it('writes only what changed, and drops the copy that a longer one holds, also after several passes away', () => {
    const { store, secret, other, disk } = mirrored();
    const [before, untouched] = [snapshot(disk), archiveFiles(disk, 'copies', other)[0]];
    sweep();
    assert.deepEqual(snapshot(disk), before);
    const plugIn = unplug(disk);
    for (const prompt of ['second', 'third']) {
      addTurn(store, secret, prompt);
      sweep();
    }
    plugIn();
    sweep();
    assert.deepEqual(namesIn(disk), namesIn(data()));
    assert.equal(snapshot(disk)[path.relative(disk, untouched)], before[path.relative(disk, untouched)]);
  });

  it('makes nothing under the mount point while it is away, and the verdict says how far behind it is', () => {
    const { store, disk } = mirrored();
    const plugIn = unplug(disk);
    assert.equal(behind(), undefined);
    store.add();
    sweep();
    assert.match(behind().message, /lacks 1 copy\. .* is not connected\. It last had everything on/);
    const { available, pending, exit } = onMachine('mirror');
    assert.deepEqual([available, pending, exit], [false, 1, 1]);
    assert.match(onMachine('mirror', disk).error.message, /If this is a new disk/);
    assert.match(cli(store, 'verify').mirror.problem, /not connected/);
    assert.deepEqual(fs.readdirSync(disk), []);
    plugIn();
    sweep();
    assert.equal(behind(), undefined);
  });

  it('counts as behind while it is there once a copy has waited an hour', () => {
    const { store } = mirrored();
    cli(store, 'pin', store.add());
    assert.equal(behind(), undefined);
    const { problems } = onMachine('--now', new Date(Date.now() + 2 * 3_600_000).toISOString(), 'check');
    assert.match(problems.find(({ code }) => code === 'mirror-behind').message, /lacks 1 copy/);
  });

  it('serves two disks that take turns at one path', () => {
    const { store, disk } = mirrored();
    const plugInFirst = unplug(disk);
    onMachine('mirror', 'off');
    store.add();
    sweep();
    assert.equal(onMachine('mirror', disk).pending, 0);
    fs.renameSync(disk, `${disk}-second`);
    fs.mkdirSync(disk);
    plugInFirst();
    sweep();
    for (const each of [disk, `${disk}-second`]) assert.deepEqual(namesIn(each), namesIn(data()));
  });

  const harms = { flipped: flipByte, deleted: fs.rmSync, emptied: fs.truncateSync };
  for (const [how, harm] of Object.entries(harms))
    for (const kind of ['copies', 'parts'] as const)
      it(`repairs either side from the other when one of the ${kind} is ${how}`, () => {
        const { store, secret, other, disk } = mirrored();
        cli(store, 'archive', secret, other);
        sweep();
        const names = namesIn(data());
        harm(archiveFiles(data(), kind)[0]);
        harm(archiveFiles(disk, kind)[1]);
        const { exit, damaged, mirror } = cli(store, 'verify');
        assert.deepEqual([exit, damaged, mirror.restored.length, mirror.resent.length], [0, [], 1, 1]);
        for (const folder of [data(), disk]) {
          assert.deepEqual(namesIn(folder), names);
          archiveFiles(folder, 'copies').forEach(readCopy);
        }
      });

  it('keeps what was lost here together with the inventory, and verify brings it back', () => {
    const { store, secret, other, disk } = mirrored();
    cli(store, 'archive', secret, other);
    sweep();
    const [names, archive] = [namesIn(disk), path.join(archiveFiles(data(), 'copies')[0], '../..')];
    for (const place of [path.join(archive, '../inventory.jsonl'), archive]) fs.rmSync(place, { recursive: true });
    onMachine('mirror');
    assert.deepEqual(namesIn(disk), names);
    assert.deepEqual(cli(store, 'verify').repaired, [secret, other].sort());
    assert.deepEqual(cli(store, 'restore', secret).restored, [secret]);
  });

  it('gives back a lost record of pins', () => {
    const { store, secret } = mirrored();
    cli(store, 'pin', secret);
    sweep();
    const pins = filesIn(data()).find((file) => file.endsWith('pins.json'))!;
    fs.rmSync(pins);
    sweep();
    assert.equal(cli(store, 'verify').exit, 0);
    assert.equal(readJson(pins).pins[0].id, secret);
  });

  it('keeps its sound record of pins when ours is damaged', () => {
    const { store, secret } = mirrored();
    cli(store, 'pin', secret);
    sweep();
    const pins = filesIn(data()).find((file) => file.endsWith('pins.json'))!;
    fs.truncateSync(pins, 20);
    onMachine('mirror');
    fs.rmSync(pins);
    assert.equal(cli(store, 'verify').exit, 0);
    assert.equal(readJson(pins).pins[0].id, secret);
  });

  for (const lost of ['stores', 'parts'])
    it(`is filled again by the next pass once its ${lost} have gone, although nothing has changed here`, () => {
      const { disk } = mirrored();
      const parts = path.dirname(archiveFiles(disk, 'parts')[0]);
      fs.rmSync(lost === 'parts' ? parts : path.join(parts, '../../..'), { recursive: true });
      assert.equal(onMachine('mirror').pending, 0);
      assert.deepEqual(namesIn(disk), namesIn(data()));
    });

  it('is not said to have had everything while it never has', () => {
    const [sound, harmed] = [new TestStore(), new TestStore()];
    cli(sound, 'archive', sound.add());
    cli(harmed, 'archive', harmed.add({ turns: [longTurn('more')] }));
    archiveFiles(data(), 'parts').forEach(flipByte);
    const { pending, lastMirroredAt } = onMachine('mirror', newDisk());
    assert.deepEqual([pending, lastMirroredAt], [1, null]);
  });

  it('is named by a Forget that follows a relink while it is away', () => {
    const { store, secret, disk } = mirrored();
    const [plugIn, clone] = [unplug(disk), new TestStore()];
    cli(clone, 'pin', clone.add());
    fs.rmSync(store.workspace, { recursive: true });
    cli(clone, 'relink', store.workspace);
    assert.equal(cli(clone, 'forget', secret, '--apply').pendingIn, disk);
    assert.equal(onMachine('mirror').pendingDeletions, true);
    plugIn();
    assert.deepEqual([onMachine('mirror').exit, filesHolding(disk, 'walrus')], [0, []]);
  });

  it('drops a damaged copy of a session once it has a later one, and goes on', () => {
    const { store, secret, other, disk } = mirrored();
    flipByte(archiveFiles(disk, 'copies', secret)[0]);
    addTurn(store, secret, 'more');
    sweep();
    assert.equal(cli(store, 'verify').mirror.problem, null);
    assert.equal(cli(store, 'forget', other, '--apply').pendingIn, null);
    assert.deepEqual(namesIn(disk), namesIn(data()));
  });

  it('never sends damage, and deletes none while the second place may have a sound copy', () => {
    const { store, secret, disk } = mirrored();
    cli(store, 'archive', secret);
    sweep();
    const plugIn = unplug(disk);
    archiveFiles(data(), 'parts').forEach(flipByte);
    assert.equal(cli(store, 'verify', '--delete-damaged').error.code, 'no-mirror');
    onMachine('mirror', 'off');
    assert.ok(cli(store, 'verify', '--delete-damaged').deleted.includes(secret));
    plugIn();
    onMachine('mirror', disk);
    cli(store, 'verify');
    assert.deepEqual(cli(store, 'restore', secret).lacks, []);
    assert.ok(fs.readFileSync(store.file(secret, 'events.jsonl'), 'utf8').includes('the walrus key'));
  });

  it('is reached by Forget at once', () => {
    const { store, secret, disk } = mirrored();
    assert.notDeepEqual(filesHolding(disk, 'walrus'), []);
    const { forgotten, pendingIn } = cli(store, 'forget', secret, '--apply');
    assert.deepEqual([forgotten, pendingIn, filesHolding(disk, 'walrus')], [[secret], null, []]);
    assert.deepEqual(namesIn(disk), namesIn(data()));
  });

  for (const meanwhile of ['nothing', 'Stop Managing', 'turning it off', 'a relink'])
    it(`keeps a Forget pending while it is away, through ${meanwhile}, and then deletes its older copy too`, () => {
      const { store, secret, other, disk } = mirrored();
      const plugIn = unplug(disk);
      addTurn(store, secret, 'more');
      sweep();
      const { stdout } = runCli(['--dir', store.workspace, 'forget', secret, other, '--apply']);
      assert.match(stdout, /could not be reached\. Its copies are deleted once it can be/);
      assert.match(behind().message, /may still hold copies that you have deleted or forgotten/);
      if (meanwhile === 'Stop Managing') assert.equal(cli(store, 'leave', '--apply').exit, 0);
      if (meanwhile === 'turning it off') onMachine('mirror', 'off');
      if (meanwhile === 'a relink') {
        const clone = new TestStore();
        cli(clone, 'pin', clone.add());
        fs.rmSync(store.workspace, { recursive: true });
        assert.equal(cli(clone, 'relink', store.workspace).exit, 0);
      }
      plugIn();
      if (meanwhile === 'nothing') assert.deepEqual(cli(store, 'verify').repaired, []);
      assert.equal(onMachine('mirror', disk).exit, 0);
      assert.deepEqual(filesHolding(disk, 'walrus'), []);
      assert.deepEqual(namesIn(disk), namesIn(data()));
    });

  it("takes a forgotten session out of its copy of Claude Code's prompt history", () => {
    const [home, disk] = [new ClaudeHome(process.env.HOME), newDisk()];
    const ids = ['the walrus key', 'Fix the cart'].map((display) => ({ display, sessionId: home.add(turn(display)) }));
    home.file('history.jsonl', ids.map((line) => `${JSON.stringify(line)}\n`).join(''));
    cli(home, 'keep-everything', 'on');
    onMachine('mirror', disk);
    assert.equal(filesHolding(disk, 'walrus').length, 2);
    cli(home, 'forget', ids[0].sessionId, '--apply');
    assert.deepEqual([filesHolding(disk, 'walrus'), filesHolding(disk, 'Fix the cart').length], [[], 2]);
  });

  it('follows the deletion of a copy', async () => {
    const { store, secret, disk } = mirrored();
    cli(store, 'archive', secret);
    const { token } = await ask(store, 'openPreview', { of: 'archive', items: [{ id: secret, generation: 1 }] });
    await ask(store, 'applyPreview', { token, operation: 'delete', permanent: true });
    sweep();
    assert.deepEqual(filesHolding(disk, 'walrus'), []);
  });

  it("leaves another machine's folder alone, however little of it has arrived, and Forget names its copy", () => {
    const { store, secret, disk } = mirrored();
    const [theirs] = fs.readdirSync(disk).map((name) => path.join(disk, name));
    archiveFiles(disk, 'parts').forEach((file) => fs.rmSync(file));
    const before = snapshot(theirs);
    switchMachine();
    const twin = new TestStore();
    fs.cpSync(store.file(secret), twin.file(secret), { recursive: true });
    cli(twin, 'keep-everything', 'on');
    assert.equal(onMachine('mirror', disk).exit, 0);
    assert.equal(cli(twin, 'verify').exit, 0);
    assert.deepEqual(cli(twin, 'forget', secret, '--apply').otherFiles, archiveFiles(theirs, 'copies', secret));
    assert.deepEqual(snapshot(theirs), before);
  });

  it("passes over a sync client's conflict files, which Forget names", () => {
    const { store, secret, disk } = mirrored();
    const conflict = writeFile(`${archiveFiles(disk, 'copies', secret)[0]} (conflicted copy)`, 'x');
    addTurn(store, secret, 'more');
    sweep();
    assert.deepEqual([onMachine('mirror').exit, fs.existsSync(conflict)], [0, true]);
    assert.deepEqual(cli(store, 'forget', secret, '--apply').otherFiles, [conflict]);
  });

  it('converts the copies of an earlier release, so that they get there too', async () => {
    const [store, disk] = [new TestStore(), newDisk()];
    cli(store, 'archive', store.add());
    await asVersion1(path.join(archiveFiles(data(), 'copies')[0], '../..'));
    assert.deepEqual([onMachine('mirror', disk).pending, archiveFiles(disk, 'copies').length], [0, 1]);
  });

  it('names a full disk, and Forget still reaches it', function () {
    const { store, secret, disk } = mirrored(mountSmallDisk(this, '4m'));
    fillDisk(disk);
    store.add();
    sweep();
    assert.match(behind().message, /lacks 1 copy\. .* could not be brought up to date\. Too little space/);
    assert.deepEqual([cli(store, 'forget', secret, '--apply').pendingIn, filesHolding(disk, 'walrus')], [null, []]);
  });

  it('refuses a folder that is missing, in the data folder, or written by a newer release', () => {
    const { store, disk } = mirrored();
    for (const folder of [path.join(scratchFolder(), 'absent'), data()])
      assert.equal(onMachine('mirror', folder).error.code, 'no-folder');
    writeFile(
      filesIn(disk).find((file) => file.endsWith('mirror.json'))!,
      '{"version":2}',
    );
    const before = snapshot(disk);
    store.add();
    sweep();
    assert.match(behind().message, /A newer Session Keeper wrote/);
    assert.deepEqual(snapshot(disk), before);
  });

  it('can be named in setup', () => {
    const [store, disk] = [new TestStore(), newDisk()];
    store.add();
    const { stdout } = runCli(['--dir', store.workspace, 'setup', '--no-timer', '--mirror', disk]);
    assert.match(stdout, /also go, unencrypted, to:/);
    assert.deepEqual(fs.readdirSync(disk), []);
    assert.equal(cli(store, 'setup', '--yes', '--no-timer', '--mirror', disk).mirror.pending, 0);
    assert.equal(archiveFiles(disk, 'copies').length, 1);
  });
});
