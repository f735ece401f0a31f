import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { idOf } from '../support/codex-store';
import { writeFile } from '../support/scratch';
import { eventLine, turnEvents } from '../support/vtcode-store';
import { claudeId, environmentOf, filesIn, PLACES, sha256 } from './fixture';
import { columns, digestOf, withFixture, type Files, type Row, type System } from './stored';

// These judge by the command line and the files that it puts back, since a later release may lay out its archive anew.

const sorted = (rows: unknown[][]): string[] => rows.map((row) => JSON.stringify(row)).sort();

/** The fixture now lies in another folder, which a restored resume file names in place of this one. */
const RECORDED_LAB = '/tmp/session-keeper-Ip5rrv/lab';
const digestOfResumeFile = (file: string): string =>
  sha256(fs.readFileSync(file, 'utf8').replace(/(?<="workspace_path": ?")[^"]*/, RECORDED_LAB)).slice(0, 16);

/** What the recorder keeps of each listing. The size and the files of a copy are the archive's own affair. */
export const LISTINGS: Record<string, (json: Record<string, Row[]>) => string[]> = {
  list: ({ sessions }) =>
    sorted(columns(sessions, 'id', 'title', 'updatedAt', 'deletesAt', 'parentId', 'pinned', 'archived')),
  'list --archived': ({ sessions }) =>
    sorted(
      columns(
        sessions,
        ...'id generation title project turns updatedAt archivedAt pinned inStore hasResumeFile isDamaged'.split(' '),
      ),
    ),
  trash: ({ items }) => sorted(columns(items, 'id', 'kind', 'title', 'bytes', 'reasons', 'removedAt', 'expiresAt')),
  history: ({ entries }) =>
    entries.map(({ at, operation, to, items }) =>
      JSON.stringify([at, operation, to, ...columns(items as Row[], 'id', 'bytes', 'title')]),
    ),
};

export const LISTED = {
  [PLACES.lab]: ['list --archived'],
  [PLACES.moved]: ['list --archived', 'history'],
  [PLACES.claude]: Object.keys(LISTINGS),
  [PLACES.codex]: Object.keys(LISTINGS),
};

const LATER = ['--now', '2025-03-02T01:00:00Z'];

/** Tests what a fixture holds since 0.2.0: see writing-0.2.0.ts. */
export function testWhatWasAdded(release: string, system: System): void {
  const { originals, inHome, attempt, runIn, assertSame } = withFixture(release, system);
  const at =
    (place: string) =>
    (...args: string[]) =>
      runIn(place, ...args);
  const [lab, claude, codex, anywhere] = [PLACES.lab, PLACES.claude, PLACES.codex, 'bin'].map(at);
  const placeOf = (root: unknown): string => path.relative(inHome(), system.local(root as string));

  const folderOf = (place: string, id: string): string => inHome(place, '.vtcode/sessions', id);
  const assertWhole = (place: string, id: string, original = id): void =>
    assertSame(filesIn(folderOf(place, id)), originals[original]);

  /** Claude Code's files get the present time when they return, so that it does not delete them at once. */
  function assertBundles(place: string, ...ids: string[]): void {
    const comparable = (files: Files): Files =>
      Object.fromEntries(
        Object.entries(files).map(([name, facts]) => [
          name,
          place === PLACES.codex ? facts : facts.replace(/ \d+ /, ' '),
        ]),
      );
    const names = fs.readdirSync(inHome(place), { recursive: true, encoding: 'utf8' }).sort();
    for (const id of ids) {
      const own = names.filter(
        (name) => name.includes(id) && !name.startsWith('.keeper') && fs.statSync(inHome(place, name)).isFile(),
      );
      const actual = Object.fromEntries(own.map((name) => [name, filesIn(inHome(place, name))['']]));
      assertSame(comparable(actual), comparable(Object.fromEntries(Object.entries<string>(originals[id]).sort())));
    }
  }

  function assertListed(place: string): void {
    for (const line of LISTED[place])
      assert.deepEqual(LISTINGS[line](runIn(place, ...line.split(' '))), originals[`${place}: ${line}`], line);
  }

  const promptsOf = ({ turns }: { turns: { entries: Row[] }[] }) => turns.map(({ entries }) => entries[0].text);

  it('restores a log that was copied in pieces, with the other files and the resume file of the last piece', () => {
    assertListed(PLACES.lab);
    assert.deepEqual(columns(lab('search', 'dingo').hits, 'id', 'turn', 'archived'), [['session-grown', 4, true]]);
    lab('restore', 'session-grown', '--with-resume');
    assertWhole(PLACES.lab, 'session-grown');
    assert.equal(
      digestOfResumeFile(inHome('resume/session-grown.json')),
      digestOf(originals['resume file of session-grown']),
    );
  });

  it('reads and restores a large log that lost its front and then grew', () => {
    assert.deepEqual(promptsOf(lab('show', 'session-capped')), ['egret', 'ferret', 'gecko']);
    lab('restore', 'session-capped');
    assertWhole(PLACES.lab, 'session-capped');
  });

  it('reads and restores a conversation that had only a resume file', () => {
    assert.deepEqual(promptsOf(lab('show', 'session-spoken')), ['Where is the numbat?']);
    lab('restore', 'session-spoken', '--with-resume');
    assert.equal(
      digestOfResumeFile(inHome('resume/session-spoken.json')),
      digestOf(originals['resume file of session-spoken']),
    );
  });

  it('converts each sound copy, and gives the same rows and bytes afterwards', () => {
    const oldFiles = () =>
      Object.keys(filesIn(inHome('data'))).filter((name) => /session-(grown|capped|spoken)@.*\.tar\.gz$/.test(name));
    assert.ok(oldFiles().length > 3);
    lab('verify');
    assert.deepEqual(oldFiles(), []);
    // A side file had changed between two pieces, so the first becomes a copy of its own.
    const { sessions } = lab('list', '--archived');
    const [added, before] = [true, false].map((isNew) =>
      sessions.filter(({ generation }: Row) => (generation === 2) === isNew),
    );
    assert.deepEqual(columns(added, 'id', 'turns'), [['session-grown', 3]]);
    assert.deepEqual(LISTINGS['list --archived']({ sessions: before }), originals[`${PLACES.lab}: list --archived`]);
    assert.deepEqual(promptsOf(lab('show', 'session-capped')), ['egret', 'ferret', 'gecko']);
    lab('restore', 'session-grown', 'session-capped', 'session-spoken', '--with-resume');
    for (const id of ['session-grown', 'session-capped']) assertWhole(PLACES.lab, id);
    for (const id of ['session-grown', 'session-spoken'])
      assert.equal(digestOfResumeFile(inHome(`resume/${id}.json`)), digestOf(originals[`resume file of ${id}`]));
  });

  it('goes on with the copy of a log that grows after the upgrade', () => {
    const folder = folderOf(PLACES.lab, 'session-growing');
    const events = turnEvents({ prompt: 'kudu' }, 4, '2025-03-01T12:30:00.000000+00:00');
    fs.appendFileSync(path.join(folder, 'events.jsonl'), events.map((event) => eventLine(event)).join(''));
    const grown = filesIn(folder);
    assert.deepEqual(lab('sweep', '--apply').copied, ['session-growing']);
    fs.rmSync(folder, { recursive: true });
    assert.deepEqual(
      columns(lab('list', '--archived').sessions, 'id', 'generation').filter(([id]) => id === 'session-growing'),
      [['session-growing', 1]],
    );
    lab('restore', 'session-growing');
    assertSame(filesIn(folder), grown);
  });

  it('does not add an accepted memory again, and knows that auto-prune was put off', () => {
    const [first, second] = ['migrations', 'main branch'].map((word) => new RegExp(word, 'g'));
    const ids = lab('memories').memories.flatMap(({ id, text }: Row) =>
      /migrations|main branch/.test(text as string) ? id : [],
    );
    const rules = fs.readFileSync(system.local(lab('memories', '--accept', ...ids).file), 'utf8');
    assert.deepEqual([rules.match(first)?.length, rules.match(second)?.length], [1, 1]);
    assert.match(lab('status').autoPrune.snoozedUntil, /^2025-03-08T12:/);
  });

  it('knows the damaged copies before it reads them, and restores what is sound', () => {
    assert.deepEqual(columns(runIn(PLACES.attic, 'list', '--archived').sessions, 'id', 'isDamaged').sort(), [
      ['session-rotten', true],
      ['session-sound', false],
      ['session-torn', true],
    ]);
    const refused = attempt(PLACES.attic, 'restore', 'session-rotten', 'session-torn', 'session-sound');
    assert.deepEqual([refused.exit, refused.restored], [1, ['session-sound']]);
    assertWhole(PLACES.attic, 'session-sound');
    assert.deepEqual(fs.readdirSync(inHome(PLACES.attic, '.vtcode/sessions')), ['session-sound']);

    runIn(PLACES.attic, 'verify', '--delete-damaged');
    runIn(PLACES.attic, 'restore', 'session-torn');
    assertWhole(PLACES.attic, 'session-torn', 'beginning of session-torn');
  });

  it('verifies every copy of every store', () => {
    const { exit, stores } = attempt('bin', 'verify', '--all');
    const verified = (stores as Row[]).filter(({ checked }) => checked);
    assert.equal(exit, 1);
    assert.deepEqual(
      Object.fromEntries(
        verified.map(({ root, checked, repaired, damaged }) => [
          placeOf(root),
          [checked, ...(repaired as string[]), ...(damaged as string[]).sort()],
        ]),
      ),
      {
        '.claude': [5],
        '.codex': [6],
        'attic/.vtcode': [3, 'session-rotten', 'session-torn'],
        'clone/.vtcode': [1],
        'code/found/.vtcode': [1],
        'lab/.vtcode': [5],
        'novel/.vtcode': [2],
        'other/ruin/.vtcode': [1],
        'ruin/.vtcode': [1],
        'shop/.vtcode': [8],
      },
    );
  });

  it("lists Claude Code's bundles, and restores them from the trash and the archive", () => {
    assertListed(PLACES.claude);
    assert.deepEqual(promptsOf(claude('show', claudeId(3))), ['Grow the salamander', 'Feed the urchin']);
    assert.deepEqual(claude('undo').restored, [claudeId(1)]);
    claude('restore', claudeId(2), claudeId(3));
    assertBundles(PLACES.claude, ...[1, 2, 3, 4].map(claudeId));
  });

  it("lists Codex's bundles, and restores them with their subagents, their names and what a fork needs", () => {
    assertListed(PLACES.codex);
    assert.deepEqual(codex('undo').restored.sort(), [1, 2, 3].map(idOf));
    assert.deepEqual(codex('restore', idOf(5), idOf(7)).restored.sort(), [4, 5, 6, 7].map(idOf));
    assertBundles(PLACES.codex, ...[1, 2, 3, 4, 5, 6, 7, 8].map(idOf));
    assert.equal(codex('list').sessions.find(({ id }: Row) => id === idOf(7)).title, 'Named in Codex');
  });

  it('does not forget a Codex session that an archived fork needs', () => {
    const { exit, forgotten } = attempt(PLACES.codex, 'forget', idOf(4), '--apply');
    assert.deepEqual([exit, forgotten], [1, []]);
    codex('restore', idOf(4));
    assertBundles(PLACES.codex, idOf(4));
  });

  it('finds the records of a store that the release followed, and knows where it came from', () => {
    assertListed(PLACES.moved);
    const { error } = attempt('draft', 'list');
    assert.ok(error.message.includes(system.spelled(inHome(PLACES.moved))), error.message);
  });

  it('follows a move to another disk by the id in the store, and asks for a new approval', () => {
    fs.cpSync(inHome(PLACES.moved), inHome('sequel'), { recursive: true, preserveTimestamps: true });
    fs.rmSync(inHome(PLACES.moved), { recursive: true });
    const { hold, policy } = runIn('sequel', 'sweep', ...LATER);
    assert.deepEqual([hold, policy.maxAgeDays], ['needs-approval', 20]);
    runIn('sequel', 'restore', 'session-cast');
    assertWhole('sequel', 'session-cast');
  });

  it('keeps an approval lapsed, and an offer to relink declined', () => {
    const { hold, removed } = runIn(PLACES.lapsed, 'sweep', '--apply', ...LATER);
    assert.deepEqual([hold, removed], ['needs-approval', []]);
    assert.equal(runIn(PLACES.stranger, 'status').relinkOffer, null);
    assert.notEqual(runIn(PLACES.namesake, 'status').relinkOffer, null);
  });

  it('restores from stores that are gone, also one that is off the list', () => {
    runIn(PLACES.namesake, 'relink', system.spelled(inHome(PLACES.lost)));
    runIn(PLACES.namesake, 'restore', 'session-relic');
    fs.mkdirSync(inHome(PLACES.dropped));
    runIn(PLACES.dropped, 'restore', 'session-shard');
    // Both were pinned, so their copies hold the marker too.
    for (const [place, id] of [
      [PLACES.namesake, 'session-relic'],
      [PLACES.dropped, 'session-shard'],
    ]) {
      fs.rmSync(path.join(folderOf(place, id), 'retention-pin.json'));
      assertWhole(place, id);
    }
  });

  it('journals a prune that was killed, and undoes it', () => {
    assert.deepEqual(runIn(PLACES.killed, 'undo').restored, ['session-first']);
    for (const id of ['session-first', 'session-second']) assertWhole(PLACES.killed, id);
    const { operation, interrupted, items } = runIn(PLACES.killed, 'history').entries.at(-1);
    assert.deepEqual([operation, interrupted, columns(items, 'id')], ['prune', true, [['session-first']]]);
  });

  it('puts back a bundle that a kill left half moved', () => {
    assert.deepEqual(columns(runIn(PLACES.killedClaude, 'list').sessions, 'id'), [[claudeId(7)]]);
    assertBundles(PLACES.killedClaude, claudeId(7));
  });

  it("keeps the machine's list, its folders and its answer, and leaves out what the user left or dropped", () => {
    fs.cpSync(inHome(PLACES.namesake), inHome('code/new'), { recursive: true });
    attempt('bin', 'sweep', '--all', '--apply');
    const { stores, folders, keepEverything } = anywhere('stores');
    assert.deepEqual([folders.map(placeOf), keepEverything], [['code'], true]);
    assert.deepEqual(
      (stores as Row[])
        .filter(({ kind }) => ['vtcode', 'claude-code', 'codex'].includes(kind as string))
        // Windows has nothing to know it by: no sign from Linux holds there, and its only log is half moved.
        .filter(({ root }) => placeOf(root) !== PLACES.killedClaude)
        .map(({ root, available, keepEverything }) => [placeOf(root), available, keepEverything])
        .sort(),
      [
        ['.claude', true, true],
        ['.codex', true, false],
        ['attic/.vtcode', true, true],
        ['clone/.vtcode', true, true],
        ['code/found/.vtcode', true, true],
        ['code/new/.vtcode', true, true],
        ['halted/.vtcode', true, true],
        ['lab/.vtcode', true, true],
        ['novel/.vtcode', true, true],
        ['other/ruin/.vtcode', true, true],
        ['ruin/.vtcode', false, true],
        ['shop/.vtcode', true, true],
      ],
    );
  });
}

/** The fixture was written on Linux, so its signs, its scripts and its crontab mean nothing to Windows. */
export function testWhatOnlyUnixHas(release: string, system: System): void {
  const { originals, inHome, runIn } = withFixture(release, system);
  beforeEach(() => void Object.assign(process.env, environmentOf(inHome())));
  const crontab = (): string => fs.readFileSync(inHome('crontab.txt'), 'utf8');

  it('follows a rename by the signs alone, with its approval', function () {
    // Without a birth time, a folder has no sign.
    if (fs.statSync(inHome()).birthtimeMs === 0) this.skip();
    fs.rmSync(inHome(PLACES.moved, '.vtcode/.keeper/id.json'));
    fs.renameSync(inHome(PLACES.moved), inHome('sequel'));
    const { hold, policy } = runIn('sequel', 'sweep', ...LATER);
    assert.deepEqual([hold, policy.maxAgeDays], [null, 20]);
  });

  it("knows the timer and its last run, and the release's crontab line then starts this build", () => {
    // This stands in for the release's copy of the command line, which the fixture leaves out.
    const launcher = fs.readFileSync(inHome('data/command-line/session-keeper'), 'utf8');
    const oldCopy = writeFile(/\S+cli\.js/.exec(launcher)![0], 'process.exit(9);');
    const before = crontab();
    const { installed, lastRunAt, lastResult, troubleKind } = runIn('bin', 'timer');
    assert.deepEqual(
      [installed, troubleKind, { lastRunAt, lastResult: lastResult.replace(/\/tmp\/session-keeper-\w+/g, '~') }],
      [true, 'failed', originals.timer],
    );
    assert.equal(crontab(), before);

    const [line] = /(?<=^\*\/15 \* \* \* \* ).*/m.exec(before)!;
    const startedAt = Date.now();
    const { status } = spawnSync('/bin/sh', ['-c', line], { cwd: inHome('bin'), env: { HOME: inHome() } });
    // The run fails as the last one did, because of the store that is gone.
    assert.equal(status, 1);
    assert.ok(Date.parse(runIn('bin', 'timer').lastRunAt) >= startedAt);

    // The release's command on PATH starts this script too.
    runIn('bin', 'timer', '--now', new Date(Date.now() + 2 * 86_400_000).toISOString());
    assert.equal(fs.existsSync(oldCopy), false);
    assert.equal(spawnSync(inHome('data/command-line/session-keeper'), ['--version']).status, 0);
  });

  it("replaces the release's line when the timer is turned on again", () => {
    const { installed, entry } = runIn('bin', 'timer', 'on');
    assert.deepEqual([installed, crontab()], [true, `0 3 * * * backup\n${entry}\n`]);
    assert.deepEqual([entry.includes(inHome('data')), fs.existsSync(inHome('data/timer/run'))], [false, false]);
  });

  it("notices that the timer's line was removed, and turns the timer off", () => {
    const before = crontab();
    writeFile(inHome('crontab.txt'), '');
    assert.equal(runIn('bin', 'timer').troubleKind, 'removed');
    writeFile(inHome('crontab.txt'), before);
    assert.equal(runIn('bin', 'timer', 'off').installed, false);
    assert.equal(crontab(), '0 3 * * * backup\n');
  });
}
