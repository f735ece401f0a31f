import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { perform } from '../../../../src/keeper/operations';
import { createJob } from '../../../../src/system/jobs';
import { cli, idsOf } from '../../../support/cli';
import { cronUserForEachTest } from '../../../support/cron';
import { ask } from '../../../support/keeper';
import { onMachine } from '../../../support/machine';
import { scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { eventLine, TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('keeping everything on a machine', () => {
  let top: string;
  beforeEach(() => void (top = scratchFolder()));
  const project = (name: string) => new TestStore(path.join(top, name));
  const pass = () => onMachine('sweep', '--all', '--apply', '--if-due');
  const copiedBy = ({ stores }) => stores.flatMap(({ copied }) => copied).sort();
  const keeping = () =>
    Object.fromEntries(onMachine('stores').stores.map(({ name, keepEverything }) => [name, keepEverything]));

  it('covers known and future stores, and lets one opt out', () => {
    const [known, shy] = [project('known'), project('shy')];
    const ids = [known.add(), shy.add()];
    cli(known, 'keep-everything', 'off');
    onMachine('stores', '--scan', top);
    assert.deepEqual(copiedBy(onMachine('keep-everything', 'on', '--all')), ids.sort());

    cli(shy, 'keep-everything', 'off');
    shy.add();
    const future = project('future').add();
    assert.deepEqual(copiedBy(pass()), [future]);
    onMachine('keep-everything', 'on', '--all');
    assert.deepEqual(keeping(), { known: true, shy: false, future: true });

    cli(known, 'keep-everything', 'on');
    assert.equal(onMachine('keep-everything', 'off', '--all', '--kind', 'hermes').exit, 2);
    onMachine('keep-everything', 'off', '--all');
    assert.deepEqual(keeping(), { known: false, shy: false, future: false });
  });

  it('passes over a quiet store, but misses no kind of change', () => {
    const store = project('shop');
    const [id, pinned] = [store.add(), store.add()];
    cli(store, 'pin', pinned);
    onMachine('keep-everything', 'on', '--all');
    const settle = () => {
      pass();
      assert.equal(pass().stores[0].checked, 0);
    };
    settle();
    fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'plan.delta', delta: 'More' }));
    assert.deepEqual(copiedBy(pass()), [id]);
    settle();
    writeResumeFile('session-resumed', [['Where do zebras sleep?', 'Standing up.']], store.workspace);
    assert.deepEqual(copiedBy(pass()), ['session-resumed']);
    settle();
    fs.rmSync(store.file(pinned, 'retention-pin.json'));
    pass();
    assert.ok(store.has(pinned, 'retention-pin.json'));
    const copyOf = (wanted: string) =>
      cli(store, 'list', '--archived').sessions.find((copy) => copy.id === wanted).path;
    settle();
    fs.rmSync(copyOf(id));
    assert.deepEqual(copiedBy(pass()), [id]);
  });

  it('serves every store although one fails, and notes the failure for the editor', () => {
    const [broken, sound] = [project('broken'), project('sound')];
    const records = path.dirname(cli(broken, 'history').journal);
    onMachine('stores', '--scan', top);
    onMachine('keep-everything', 'on', '--all');
    writeFile(path.join(records, 'pins.json'), '{');
    const id = sound.add();
    const { exit, stores } = pass();
    assert.deepEqual([exit, stores.find(({ root }) => root === sound.root).copied], [1, [id]]);
    assert.match(onMachine('timer', 'status').lastResult, /^broken: .*pins\.json is damaged/);
  });

  it("names a damaged record of the machine's answer, and never writes over a newer one", () => {
    const store = project('shop');
    const file = writeFile(
      path.join(process.env.SESSION_KEEPER_HOME!, 'machine.json'),
      '{"version":1,"keepEverything":"yes"}',
    );
    assert.match(cli(store, 'status').blocked, /machine\.json is damaged/);
    assert.equal(pass().exit, 1);
    writeFile(file, '{"version":2}');
    assert.equal(onMachine('keep-everything', 'on', '--all').error.code, 'newer-format');
    assert.equal(fs.readFileSync(file, 'utf8'), '{"version":2}');
  });

  it('copies other projects from the editor, an untrusted one too, and changes none of them', async () => {
    const [untrusted, unmanaged] = [project('untrusted'), project('unmanaged')];
    const id = untrusted.add({ daysOld: 90 });
    unmanaged.add();
    await ask(untrusted, 'overview', {}, { trusted: false });
    await ask(unmanaged, 'overview', {});
    const [caller, before] = [{ frontEnd: 'editor' } as const, snapshot(top)];
    await perform('answerForMachine', caller, { on: true }, { job: createJob() });
    const result = await perform(
      'copyAllStores',
      caller,
      { first: [], unmanaged: [unmanaged.root] },
      { job: createJob() },
    );
    assert.deepEqual([result, snapshot(top)], [1, before]);
    assert.deepEqual(
      onMachine('free', '--also', 'sessions').offers.filter(({ root }) => root === untrusted.root),
      [],
    );
    assert.deepEqual(idsOf(cli(untrusted, 'list', '--archived').sessions), [id]);
  });

  describe('with the timer', () => {
    const user = cronUserForEachTest();

    it('copies a session of a project that was never opened, which is restored after its folder is deleted', () => {
      user().own(top);
      user().cli(['stores', '--scan', top]);
      user().cli(['keep-everything', 'on', '--all']);
      const { command } = user().cli(['timer', 'on']);
      const store = project('never opened');
      const id = store.add();
      user().own(top);
      const log = fs.readFileSync(store.file(id, 'events.jsonl'));
      fs.rmSync(path.dirname(user().install()), { recursive: true });

      assert.equal(user().runLikeCron(command).status, 0);
      assert.equal(user().cli(['timer', 'status']).lastResult, 'ok');
      fs.rmSync(store.file(id), { recursive: true });
      assert.deepEqual(user().cli(['restore', id, '--dir', store.workspace]).restored, [id]);
      assert.deepEqual(fs.readFileSync(store.file(id, 'events.jsonl')), log);

      fs.rmSync(store.workspace, { recursive: true });
      assert.equal(user().runLikeCron(command).status, 0);
      assert.equal(user().cli(['timer', 'status']).lastResult, 'ok');
      const fresh = project('fresh');
      user().own(top);
      assert.deepEqual(user().cli(['restore', id, '--dir', fresh.workspace]).restored, [id]);
      assert.deepEqual(fs.readFileSync(fresh.file(id, 'events.jsonl')), log);
    });
  });
});
