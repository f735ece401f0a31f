import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { forget, previewForgetting } from '../../../../src/keeper/changes/forget';
import { listCopies } from '../../../../src/keeper/archive/copies';
import { restoreArchived } from '../../../../src/keeper/changes/restoring';
import { refreshCopies, setKeepEverything } from '../../../../src/keeper/keeping/refreshing';
import { appendToJournal } from '../../../../src/keeper/records/journal';
import { withStoreLock } from '../../../../src/keeper/records/locking';
import { deleteDamage } from '../../../../src/keeper/upkeep/damage';
import { filesHolding, filesIn, plainContentOf, recoverByHand, writeCopy } from '../../../support/archive';
import { cli, idsOf, runCli } from '../../../support/cli';
import { ask, contextOf, jobCancelledAfter, reasonsOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { deleteNow } from '../../../support/routes';
import { readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { eventLine, TestStore, turnEvents, writeResumeFile } from '../../../support/vtcode-store';

describe('the archive', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const archived = () => cli(store, 'list', '--archived').sessions;
  const archiveFolder = () => contextOf(store).records.pathOf('archive');
  const archiveFiles = () => filesIn(archiveFolder()).filter((file) => !file.endsWith('README.txt'));
  /** An archive keeps times to the second. */
  const contents = (folder: string) =>
    JSON.parse(JSON.stringify(snapshot(folder, /retention-pin/)).replace(/ (\d{10})\d{3}(\.\d+)? /g, ' $1 '));
  const prompts = (...args: string[]) =>
    cli(store, 'show', ...args).turns.flatMap(({ turn, entries }) =>
      entries.filter(({ kind }) => kind === 'prompt').map(({ text }) => `${turn} ${text}`),
    );
  const turnLines = (prompt: string, number: number) =>
    turnEvents({ prompt }, number, '2026-12-01T00:00:00+00:00')
      .map((event) => eventLine(event))
      .join('');

  it("moves a session into a copy that the README's script opens, and gives back the same bytes while it keeps the copy", () => {
    const id = store.add({ daysOld: 40, turns: [{ prompt: 'Design the ledger' }] });
    writeFile(store.file(id, 'derived', `${'長'.repeat(60)}.json`), '{}');
    fs.chmodSync(store.file(id, 'events.jsonl'), 0o600);
    const [before, original] = [contents(store.file(id)), filesIn(store.file(id)).map((file) => fs.readFileSync(file))];

    assert.deepEqual([cli(store, 'archive', id).archived, store.ids()], [[id], []]);
    const byHand = path.join(recoverByHand(archived()[0].path), 'sessions', id);
    assert.deepEqual([filesIn(byHand).map((file) => fs.readFileSync(file)), archiveFiles().length], [original, 1]);
    assert.deepEqual([prompts(id), cli(store, 'search', 'ledger').hits[0].archived], [['1 Design the ledger'], true]);

    assert.deepEqual(cli(store, 'restore', id).pinned, [id]);
    assert.deepEqual(
      [contents(store.file(id)), idsOf(archived()), fs.readdirSync(store.root)],
      [before, [id], ['.keeper', 'sessions']],
    );
    assert.deepEqual(reasonsOf(cli(store, 'restore', id).skipped), { [id]: 'exists' });
    assert.deepEqual(
      cli(store, 'search', 'ledger').hits.map((hit) => hit.archived),
      [false],
    );
  });

  it('takes no live or pinned session, nor one that it cannot copy exactly', async () => {
    const [live, pinned, linked] = [store.add(), store.add(), store.add()];
    await holdLock(store.file(live, 'session.lock'));
    store.pinAsBlocker(pinned);
    fs.symlinkSync(scratchFolder(), store.file(linked, 'derived/link'));
    const { skipped, exit } = cli(store, 'archive', live, pinned, linked);
    assert.deepEqual(
      [reasonsOf(skipped), exit, store.ids().length],
      [{ [live]: 'live', [pinned]: 'pinned', [linked]: 'not-verified' }, 1, 3],
    );
  });

  it('keeps the original when there is no room for the archive', function () {
    const disk = mountSmallDisk(this, '1m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const id = store.add();
    writeFile(store.file(id, 'derived/noise'), randomBytes(3_000_000));
    assert.match(cli(store, 'archive', id).failed[0].message, /^The disk is full\. Its copy needs about \d/);
    fillDisk(disk);
    assert.equal(cli(store, 'archive', id).exit, 1);
    assert.deepEqual([store.ids(), archiveFiles()], [[id], []]);
  });

  it('does not trust an existing copy that is damaged or differs, before an original goes', () => {
    const [damaged, edited] = [store.add(), store.add()];
    writeFile(store.file(edited, 'derived/memory.json'), 'old');
    cli(store, 'keep-everything', 'on');
    const file = archived().find(({ id }) => id === damaged).path;
    fs.truncateSync(file, fs.statSync(file).size - 4);
    writeFile(store.file(edited, 'derived/memory.json'), 'new');
    const before = contents(store.file(''));
    assert.equal(cli(store, 'archive', damaged, edited).archived.length, 2);
    // The edited file's earlier text stays, in a copy of its own.
    assert.deepEqual(
      archived().map(({ problem }) => problem),
      [null, null, null],
    );
    cli(store, 'restore', damaged, edited);
    assert.deepEqual(contents(store.file('')), before);
  });

  it('holds the resume file past its expiry, reads and indexes it, and puts it back with the session', () => {
    const id = store.add({ old: true, turns: [{ prompt: '', reply: 'An answer' }] });
    const file = writeResumeFile(id, [['What about zebras?', 'An answer']]);
    const original = fs.readFileSync(file);
    cli(store, 'pin', id);
    fs.rmSync(file);
    fs.appendFileSync(store.file(id, 'events.jsonl'), '\n');
    assert.deepEqual(cli(store, 'sweep', '--apply').copied, [id]);
    assert.deepEqual(prompts(id), ['1 What about zebras?']);
    fs.rmSync(store.file(id), { recursive: true });

    assert.deepEqual([prompts(id), idsOf(cli(store, 'search', 'zebras').hits)], [['1 What about zebras?'], [id]]);
    assert.deepEqual([cli(store, 'restore', id).restored, fs.readFileSync(file)], [[id], original]);
  });

  it('copies what an undo or a repair pins by itself', () => {
    const undone = store.add({ daysOld: 40 });
    cli(store, 'prune', '--apply');
    assert.deepEqual([cli(store, 'undo').pinned, idsOf(archived())], [[undone], [undone]]);
    const repaired = store.add({ daysOld: 41 });
    fs.rmSync(store.file(repaired, 'manifest.json'));
    assert.deepEqual([cli(store, 'reindex').pinned, idsOf(archived())], [[repaired], [undone, repaired].sort()]);
  });

  it('says so when a copy brings back a pin that was lifted since', () => {
    const ids = [store.add(), store.add()];
    cli(store, 'pin', ...ids);
    cli(store, 'unpin', ids[0]);
    for (const id of ids) fs.rmSync(store.file(id), { recursive: true });
    assert.deepEqual(cli(store, 'restore', ...ids).withOldPin, [ids[0]]);
  });

  it('counts what archiving frees, and never calls a deleted leftover archived', () => {
    const id = store.add({ turns: [{ prompt: 'Long', reply: 'x'.repeat(100_000) }] });
    const { freedBytes } = cli(store, 'archive', id);
    assert.ok(freedBytes > 90_000);
    assert.equal(cli(store, 'history').totals.freedBytes, freedBytes);
    const items = (['session', 'leftover'] as const).map((kind) => ({ id: kind, kind, bytes: 1, reasons: [] }));
    appendToJournal(contextOf(store).records, {
      at: new Date().toISOString(),
      operation: 'free-space',
      to: 'archive',
      items,
    });
    assert.match(
      runCli(['--dir', store.workspace, 'history']).stdout,
      /archived and removed 1 session \(1 B\), and permanently deleted 1 leftover file/,
    );
  });

  it('serves a project that has moved, and one whose store was deleted', () => {
    const id = store.add({ turns: [{ prompt: 'Walrus' }] });
    cli(store, 'archive', id);
    fs.rmSync(store.root, { recursive: true });
    assert.deepEqual(cli(store, 'restore', id).restored, [id]);

    fs.rmSync(store.workspace, { recursive: true });
    const nowhere = { workspace: scratchFolder() };
    assert.deepEqual(
      [idsOf(cli(nowhere, 'search', 'walrus').hits), cli(nowhere, 'show', id).archived, idsOf(archived())],
      [[id], true, [id]],
    );
    const moved = new TestStore();
    assert.deepEqual([cli(moved, 'restore', id).restored, moved.ids()], [[id], [id]]);
  });

  it('refuses a copy with a path that leads outside, and leaves one from a newer release alone', () => {
    const id = store.add();
    cli(store, 'archive', id);
    const [[file], outside, before] = [archiveFiles(), scratchFolder(), snapshot(store.workspace)];
    const genuine = plainContentOf(file).toString();
    const replaceWith = (text: string): string => {
      for (const each of [...archiveFiles(), contextOf(store).records.pathOf('inventory.jsonl')])
        fs.rmSync(each, { force: true });
      return writeCopy(file, Buffer.from(text));
    };
    for (const name of [`sessions/${id}/../../../x`, `${outside}/x`, 'sessions/other/x', 'rules/x.md']) {
      replaceWith(genuine.replace(`sessions/${id}/manifest.json`, name));
      assert.equal(cli(store, 'restore', id).failed[0].reason, 'unsafe-archive', name);
      assert.deepEqual([snapshot(store.workspace), fs.readdirSync(outside)], [before, []]);
    }

    const newer = replaceWith(genuine.replace('"version":2', '"version":3'));
    const part = writeFile(path.join(archiveFolder(), 'parts', 'a'.repeat(64)), 'it may be the newer one’s');
    assert.equal(cli(store, 'restore', id).failed[0].reason, 'newer-format');
    cli(store, 'pin', store.add({ id }));
    cli(store, 'verify', '--delete-damaged');
    assert.deepEqual([archiveFiles().length, fs.existsSync(newer), fs.existsSync(part)], [3, true, true]);
  });

  it('copies everything that holds work once switched on, live sessions too, which ends the warning', async () => {
    const [atRisk, live] = [store.add({ daysOld: 40 }), store.add({ closed: false })];
    store.add({ turns: [] });
    await holdLock(store.file(live, 'session.lock'));
    assert.deepEqual([cli(store, 'sweep', '--apply').copied, cli(store, 'status').workAtRisk], [[], 1]);
    const before = snapshot(store.root);
    assert.deepEqual(
      [cli(store, 'keep-everything', 'on').copied, cli(store, 'status').workAtRisk],
      [[atRisk, live], 0],
    );
    assert.deepEqual([snapshot(store.root, /^\.keeper/), cli(store, 'sweep', '--apply').copied], [before, []]);
    fs.appendFileSync(store.file(live, 'events.jsonl'), turnLines('More', 2));
    assert.deepEqual([cli(store, 'sweep', '--apply').copied, archiveFiles().length], [[live], 2]);
  });

  it("shows and finds the turns that VT Code cuts from a log's front, in the store and in the archive", async () => {
    const id = store.add({ turns: [], closed: false });
    const log = store.file(id, 'events.jsonl');
    const turns = ['aardvark', 'beaver', 'camel', 'dingo', 'emu'].map((prompt, n) => turnLines(prompt, n + 1));
    const carried = eventLine({ type: 'plan.delta', delta: 'carried over' });
    await setKeepEverything(contextOf(store), { on: true });
    const opening = fs.readFileSync(log, 'utf8');
    for (const [base, content] of [
      [1, opening + turns.slice(0, 3).join('')],
      [2, carried + turns.slice(1, 4).join('')],
      [3, turns.slice(2).join('')],
    ] as const) {
      writeFile(log, content);
      store.editManifest(id, { retained_turn_base: base, persisted_file_len: content.length });
      await refreshCopies(contextOf(store));
    }
    const all = ['1 aardvark', '2 beaver', '3 camel', '4 dingo', '5 emu'];
    const hits = () =>
      ['aardvark', 'camel', 'emu'].map((word) => cli(store, 'search', word).hits.map(({ turn }) => turn));
    assert.deepEqual([prompts(id), hits()], [all, [[1], [3], [5]]]);
    fs.rmSync(store.file(id), { recursive: true });
    assert.deepEqual(
      [prompts(id), hits(), archived().find(({ isFullest }) => isFullest).earlierParts],
      [all, [[1], [3], [5]], 2],
    );
    assert.deepEqual([cli(store, 'restore', id).otherCopies, prompts(id)], [[], all]);
  });

  it('keeps the earlier history where an id is reused or a derived file is lost', () => {
    const id = store.add({ turns: [{ prompt: 'First life' }] });
    cli(store, 'keep-everything', 'on');
    fs.rmSync(store.file(id), { recursive: true });
    store.add({ id, turns: [{ prompt: 'Second life' }] });
    writeFile(store.file(id, 'derived/memory.json'), '{}');
    cli(store, 'sweep', '--apply');
    fs.rmSync(store.file(id, 'derived/memory.json'));
    cli(store, 'sweep', '--apply');
    assert.deepEqual(
      [archived().length, prompts(id, '--generation', '1'), prompts(id)],
      [3, ['1 First life'], ['1 Second life']],
    );
  });

  it('keeps the prompts of a resume file that is later torn or compacted', () => {
    const id = store.add({ old: true });
    const file = writeResumeFile(id, [['About zebras', 'Done.']]);
    cli(store, 'pin', id);
    const generationsWithPrompt = () => (
      cli(store, 'sweep', '--apply'),
      archived().map(({ path }) => plainContentOf(path).includes('About zebras'))
    );
    fs.truncateSync(file, 20);
    assert.deepEqual(generationsWithPrompt(), [true]);
    writeResumeFile(id, [['A summary', 'Done.']]);
    assert.deepEqual(generationsWithPrompt().sort(), [false, true]);
  });

  it('keeps both where a session without a log comes again with other content, and finds both lives of an id', () => {
    for (const word of ['old', 'new']) {
      const migrated = store.add({ id: 'traj-trajectory', turns: [] });
      fs.rmSync(store.file(migrated, 'events.jsonl'));
      store.editManifest(migrated, { event_count: 0 });
      writeFile(store.file(migrated, 'derived/trajectory.jsonl'), word);
      cli(store, 'archive', migrated, store.add({ id: 'reused', turns: [{ prompt: `walrus ${word}` }] }));
    }
    assert.deepEqual(
      [
        archived().length,
        cli(store, 'search', 'walrus')
          .hits.map(({ snippet }) => snippet)
          .sort(),
      ],
      [4, ['walrus new', 'walrus old']],
    );
  });

  it('copies again after a change of the same size, or damage to the copy, which meanwhile does not end the warning', () => {
    const id = store.add({ daysOld: 40 });
    writeFile(store.file(id, 'derived/progress.json'), '0.1', 0);
    cli(store, 'keep-everything', 'on');
    writeFile(store.file(id, 'derived/progress.json'), '0.9');
    assert.deepEqual(cli(store, 'sweep', '--apply').copied, [id]);
    const [{ path: latest }] = archived();
    fs.truncateSync(latest, fs.statSync(latest).size - 30);
    assert.deepEqual(
      [cli(store, 'status').workAtRisk, cli(store, 'sweep', '--apply').copied, cli(store, 'status').workAtRisk],
      [1, [id], 0],
    );
  });

  it('restores the copy as it is once the lock is free, though another process replaced it meanwhile', async () => {
    const id = store.add();
    await setKeepEverything(contextOf(store), { on: true });
    const other = contextOf(store);
    const [restoring, log] = await withStoreLock(other, async () => {
      const waiting = restoreArchived(contextOf(store), { items: [{ id }] });
      fs.appendFileSync(store.file(id, 'events.jsonl'), turnLines('One more turn', 9));
      const longer = fs.readFileSync(store.file(id, 'events.jsonl'), 'utf8');
      await refreshCopies(other);
      fs.rmSync(store.file(id), { recursive: true });
      return [waiting, longer] as const;
    });
    const { done, failed } = await restoring;
    assert.deepEqual([done, failed, archived()[0].problem], [[id], [], null]);
    assert.equal(fs.readFileSync(store.file(id, 'events.jsonl'), 'utf8'), log);
  });

  it('deletes no copy as damaged that another process has made again meanwhile', async () => {
    const id = store.add();
    await setKeepEverything(contextOf(store), { on: true });
    fs.truncateSync(archiveFiles()[0], fs.statSync(archiveFiles()[0]).size - 20);
    const moved = path.join(scratchFolder(), id);
    fs.renameSync(store.file(id), moved);
    assert.deepEqual(cli(store, 'verify').damaged, [id]);
    const damaged = listCopies(contextOf(store).records).get(id)!;

    fs.renameSync(moved, store.file(id));
    assert.deepEqual(cli(store, 'verify').repaired, [id]);
    fs.rmSync(store.file(id), { recursive: true });
    assert.deepEqual([await deleteDamage(contextOf(store), damaged), idsOf(archived())], [[], [id]]);
  });

  it('deletes no copy that has become the only one since it was picked', async () => {
    const id = store.add();
    cli(store, 'pin', id);
    cli(store, 'unpin', id);
    const subject = { of: 'archive' as const, items: [{ id, generation: 1 }] };
    const { skipped } = await deleteNow(store, subject, () => fs.rmSync(store.file(id), { recursive: true }));
    assert.deepEqual([reasonsOf(skipped), idsOf(archived())], [{ [id]: 'changed' }, [id]]);
  });

  it('takes archived subagents along on restore and forget, with the files that only they have', () => {
    const parent = store.add();
    const child = store.add({ parent });
    cli(store, 'archive', parent);
    assert.deepEqual(cli(store, 'restore', parent).restored, [parent, child]);
    cli(store, 'archive', child);
    writeFile(contextOf(store).records.pathOf('archive/.copy.1.2.0.tmp'), 'left by a kill');
    const envelope = writeFile(
      path.join(store.root, `history/${parent.slice(0, 32)}.memory.json`),
      JSON.stringify({ session_id: parent }),
    );
    const { forgotten, otherFiles } = cli(store, 'forget', parent, '--apply');
    assert.deepEqual(
      [forgotten, archiveFiles(), otherFiles, fs.existsSync(envelope)],
      [[parent, child], [], [], false],
    );
  });

  it('forgets the subagents that a departed session left behind, but none by the mere beginning of an id', () => {
    const parent = store.add({ daysOld: 90 });
    const [stays, vanishes] = [store.add({ parent }), store.add({ parent, turns: [{ prompt: 'xyzzy' }] })];
    const stranger = store.add({ parent: 'session-my' });
    cli(store, 'prune', '--apply', '--keep', stays, vanishes);
    fs.rmSync(store.file(vanishes), { recursive: true });
    cli(store, 'list');
    assert.match(JSON.stringify(cli(store, 'history')), /xyzzy/);
    const { forgotten, skipped } = cli(store, 'forget', parent, 'session-my', '--apply');
    assert.deepEqual([forgotten.sort(), reasonsOf(skipped)], [[parent, stays, vanishes], { 'session-my': 'missing' }]);
    assert.deepEqual(store.ids(), [stranger]);
    assert.doesNotMatch(JSON.stringify(cli(store, 'history')), /xyzzy/);
  });

  it('forgets whole what a Cancel had reached, and says nothing of the rest', async () => {
    const ids = [3, 2, 1].map((daysOld) => store.add({ daysOld }));
    const archived = store.add();
    cli(store, 'archive', archived);
    cli(store, 'keep-everything', 'on');
    const preview = await previewForgetting(contextOf(store), { ids: [...ids, archived] });
    const report = await forget(contextOf(store, {}, jobCancelledAfter(1)), preview);
    assert.deepEqual([report.cancelled, report.done, report.skipped], [true, [ids[0]], []]);
    assert.deepEqual(idsOf(cli(store, 'list', '--archived').sessions), [ids[1], ids[2], archived].sort());
  });

  it('says what a failed forget did delete, and finishes it when run again', () => {
    const id = store.add({ turns: [{ prompt: 'xyzzy' }] });
    const diary = writeFile(contextOf(store).records.pathOf('backfill/diary.md/in the way'), '');
    const failed = cli(store, 'forget', id, '--apply');
    assert.deepEqual([failed.exit, failed.forgotten, failed.partlyForgotten], [1, [], [id]]);
    assert.doesNotMatch(JSON.stringify(cli(store, 'history')), /xyzzy/);
    fs.rmSync(path.dirname(diary), { recursive: true });
    const again = cli(store, 'forget', id, '--apply');
    assert.deepEqual([again.exit, again.forgotten], [0, [id]]);
  });

  it('archives in place of removal for a prune and a sweep, and neither ever removes an archive', async () => {
    const pruned = store.add({ daysOld: 90 });
    assert.deepEqual([cli(store, 'prune', '--archive', '--apply').removed, cli(store, 'trash').items], [[pruned], []]);
    const [swept, pinned] = [store.add({ daysOld: 91 }), store.add()];
    cli(store, 'pin', pinned);
    cli(store, 'auto', 'on');
    const context = contextOf(store, { schedule: { archiveOnSweep: true } });
    await ask(store, 'overview', {}, context.target);
    assert.equal(cli(store, 'free').offers.find(({ kind }) => kind === 'archives').count, 1);
    assert.deepEqual(cli(store, 'sweep', '--apply').removed, [swept]);
    cli(store, 'prune', '--apply', '--permanent', '--max-size', '1B');
    assert.deepEqual(idsOf(archived()), [swept, pruned, pinned]);
    const { done, skipped } = await deleteNow(store, { of: 'archive', items: [{ id: swept }, { id: pinned }] });
    assert.deepEqual([done, reasonsOf(skipped)], [[swept], { [pinned]: 'pinned' }]);
  });

  it("counts for cleaning: an archived session's history stays, and its verified copy of a file lets that go", () => {
    const [id, migrated] = [store.add(), store.add({ id: 'traj-1' })];
    writeFile(store.file(migrated, 'derived/trajectory.jsonl'), 'content');
    cli(store, 'archive', id, migrated);
    writeFile(path.join(store.root, `history/${id.slice(0, 32)}.memory.json`), JSON.stringify({ session_id: id }), 0);
    writeFile(path.join(store.root, 'logs/trajectory-1.jsonl'), 'content');
    assert.deepEqual(
      cli(store, 'clean').remove.map(({ path, reasons }) => [path, reasons]),
      [['logs/trajectory-1.jsonl', ['copied']]],
    );
  });

  it('forgets a session everywhere but in the resume archive, which it names, and never a pinned one', () => {
    const secret = [{ prompt: 'xyzzy' }];
    const [id, pinned] = [store.add({ turns: secret, daysOld: 90 }), store.add()];
    const child = store.add({ turns: secret, parent: id });
    cli(store, 'keep-everything', 'on');
    cli(store, 'pin', pinned);
    cli(store, 'prune', '--apply');
    cli(store, 'restore', id);
    cli(store, 'unpin', id);
    const resumeFile = writeResumeFile(id, [['xyzzy', 'Done.']]);
    assert.equal(cli(store, 'search', 'xyzzy').hits.length > 0, true);
    assert.deepEqual([cli(store, 'forget', id).forgotten, store.has(id)], [[], true]);

    const { forgotten, skipped, resumeFiles } = cli(store, 'forget', id, pinned, '--apply');
    assert.deepEqual(
      [forgotten.sort(), reasonsOf(skipped), resumeFiles],
      [[id, child], { [pinned]: 'pinned' }, [resumeFile]],
    );
    assert.deepEqual(
      [process.env.SESSION_KEEPER_HOME!, store.root].flatMap((root) => filesHolding(root, 'xyzzy')),
      [],
    );
    assert.deepEqual([idsOf(archived()), readJson(resumeFile).messages.length], [[pinned], 2]);
  });
});
