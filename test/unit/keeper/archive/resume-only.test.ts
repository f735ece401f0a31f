import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { cli, idsOf } from '../../../support/cli';
import { flipByte } from '../../../support/damage';
import { reasonsOf } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { DAY, TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('a conversation that has only a resume file', () => {
  const id = 'session-shop-20261201T080000Z_000000-00077';
  let store: TestStore, file: string;
  const listed = () => cli(store, 'list').sessions;
  beforeEach(() => {
    store = new TestStore();
    fs.rmdirSync(store.file(''));
    file = writeResumeFile(id, [['Where do zebras sleep?', 'Standing up.']], store.workspace);
    writeResumeFile('session-other', [['Zebras elsewhere', 'No.']], scratchFolder());
  });

  it('is listed, read and found in its own project, also after a rename and in another spelling', () => {
    const [{ title, resumeOnly, turns }, ...others] = listed();
    assert.deepEqual([title, resumeOnly, turns, others], ['Where do zebras sleep?', true, 1, []]);
    assert.deepEqual(
      cli(store, 'show', '00077').turns[0].entries.map(({ text }) => text),
      ['Where do zebras sleep?', 'Standing up.'],
    );
    assert.deepEqual(idsOf(cli(store, 'search', 'zebras').hits), [id]);

    writeResumeFile(id, [['Where do zebras sleep?', 'Lying down.']], `${store.workspace}/`);
    writeFile(file, `\ufeff${fs.readFileSync(file, 'utf8')}\r\n`);
    fs.renameSync(store.workspace, `${store.workspace}-v2`);
    assert.deepEqual(idsOf(cli({ workspace: `${store.workspace}-v2` }, 'list').sessions), [id]);
  });

  it('is at risk until it has a copy, which outlives the file and puts it back', () => {
    fs.utimesSync(file, new Date(Date.now() - 15 * DAY), new Date(Date.now() - 15 * DAY));
    const original = fs.readFileSync(file);
    assert.equal(cli(store, 'status').workAtRisk, 1);
    assert.deepEqual([cli(store, 'keep-everything', 'on').copied, cli(store, 'status').workAtRisk], [[id], 0]);
    assert.deepEqual([cli(store, 'sweep', '--apply').copied, cli(store, 'search', 'zebras').hits.length], [[], 1]);
    fs.rmSync(file);
    assert.deepEqual([listed(), idsOf(cli(store, 'search', 'zebras').hits)], [[], [id]]);
    assert.deepEqual(
      [cli(store, 'restore', id).restored, fs.readFileSync(file), idsOf(listed())],
      [[id], original, [id]],
    );
    assert.deepEqual(reasonsOf(cli(store, 'restore', id).skipped), { [id]: 'exists' });
  });

  it('is removed by Forget alone, and then copied no more', () => {
    fs.utimesSync(file, new Date(Date.now() - 90 * DAY), new Date(Date.now() - 90 * DAY));
    assert.deepEqual(cli(store, 'prune', '--apply', '--permanent', '--max-size', '1B').removed, []);
    assert.deepEqual(reasonsOf(cli(store, 'archive', id).skipped), { [id]: 'resume-only' });
    assert.deepEqual([cli(store, 'pin', id).exit, listed()[0].kept, cli(store, 'reindex').exit], [0, true, 0]);
    assert.match(cli(store, 'forget', id, '--apply').skipped[0].message, /Unpin it first/);
    assert.equal(cli(store, 'unpin', id).exit, 0);
    const { forgotten, resumeFiles } = cli(store, 'forget', id, '--apply');
    assert.deepEqual([forgotten, resumeFiles, fs.existsSync(file)], [[id], [], false]);
    assert.deepEqual(
      [cli(store, 'keep-everything', 'on').copied, listed(), cli(store, 'search', 'zebras').hits],
      [[], [], []],
    );
  });

  it('stays forgotten in a new clone at the same path', () => {
    cli(store, 'keep-everything', 'on');
    cli(store, 'forget', id, '--apply');
    fs.rmSync(store.workspace, { recursive: true });
    const added = new TestStore(store.workspace).add();
    assert.deepEqual(cli(store, 'sweep', '--apply').copied, [added]);
  });

  it('stays forgotten where a copy of the project still needs its file', () => {
    const other = store.add();
    const shared = writeResumeFile(other, [['Count the pears', 'Twelve.']], store.workspace);
    const copy = { workspace: `${store.workspace}-copy` };
    fs.cpSync(store.workspace, copy.workspace, { recursive: true });
    cli(copy, 'keep-everything', 'on');
    fs.rmSync(store.file(other), { recursive: true });
    assert.deepEqual(cli(store, 'forget', other, '--apply').forgotten, [other]);
    assert.deepEqual([idsOf(listed()), fs.existsSync(shared)], [[id], true]);
  });

  it('is kept beside the archived log when it has gone on since', () => {
    store.add({ id });
    cli(store, 'archive', id);
    assert.deepEqual(listed(), []);
    writeResumeFile(
      id,
      [
        ['Where do zebras sleep?', 'Standing up.'],
        ['And narwhals?', 'Afloat.'],
      ],
      store.workspace,
    );
    const continued = fs.readFileSync(file);
    assert.deepEqual(cli(store, 'keep-everything', 'on').copied, [id]);
    fs.rmSync(file);
    assert.deepEqual(idsOf(cli(store, 'search', 'narwhals').hits), [id]);
    cli(store, 'restore', id, '--with-resume');
    assert.deepEqual([store.has(id), fs.readFileSync(file)], [true, continued]);
  });

  it('is copied when the archived log turns out to be damaged', () => {
    store.add({ id });
    cli(store, 'archive', id);
    flipByte(cli(store, 'list', '--archived').sessions[0].path);
    assert.match(cli(store, 'verify').failed[0].message, /prompts and replies are in its resume file/);
    assert.equal(cli(store, 'verify', '--delete-damaged').exit, 0);
    fs.rmSync(file);
    assert.deepEqual(idsOf(cli(store, 'search', 'zebras').hits), [id]);
  });

  it('appears when VT Code deletes the folder, but not when the user does', () => {
    const [pruned, vanished] = [store.add({ daysOld: 90 }), store.add()];
    for (const each of [pruned, vanished]) writeResumeFile(each, [['Fix the cart', 'Done.']], store.workspace);
    cli(store, 'prune', '--apply', '--permanent');
    fs.rmSync(store.file(vanished), { recursive: true });
    assert.deepEqual(idsOf(listed()), [id, vanished].sort());
  });
});
