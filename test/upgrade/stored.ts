import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { cli as nativeCli } from '../support/cli';
import { readJson } from '../support/scratch';
import { TinyStore } from '../support/tinyagents-store';
import { filesIn, FOLDERS, NOW, originalsOf, recordsOf, sha256, unpack, type Kind } from './fixture';

export type Row = Record<string, unknown>;
export type Files = Record<string, string>;

const SUBAGENT = 'session-pinned-agent-explorer00002-20250215T115900000Z';
const LEFTOVER = 'logs/trajectory-20250110T000000Z.jsonl';

/** The recorder saves these with the originals of later releases. */
const OF_FIRST_RELEASE = {
  times: {
    removed: ['2025-03-01T12:00:04.454Z', '2025-03-01T12:00:03.489Z'],
    journal: [
      '2025-03-01T12:00:04.879Z',
      '2025-03-01T12:00:04.457Z',
      '2025-03-01T12:00:03.493Z',
      '2025-03-01T12:00:02.818Z',
    ],
    lastSweepAt: '2025-03-01T12:00:04.467Z',
  },
  freedBytes: 2455,
};

export const columns = (rows: Row[], ...names: string[]) => rows.map((row) => names.map((name) => row[name]));

/** The system that the command line runs on. */
export interface System {
  cli: typeof nativeCli;
  /** A path of the tests as that system spells it, and the other way round. */
  spelled(file: string): string;
  local(file: string): string;
  hasModes: boolean;
}

/** Call inside `describe`. Each test gets the release's fixture in its scratch home. */
export function withFixture(release: string, { cli, spelled, hasModes }: System) {
  beforeEach(() => void unpack(release, process.env.HOME, spelled));
  const inHome = (...names: string[]): string => path.join(process.env.HOME!, ...names);

  /** A later `--now` among the arguments wins. */
  const attempt = (folder: string, ...args: string[]) => cli({ workspace: inHome(folder) }, '--now', NOW, ...args);
  function runIn(folder: string, ...args: string[]) {
    const result = attempt(folder, ...args);
    assert.equal(result.exit, 0, JSON.stringify(result));
    return result;
  }

  function assertSame(actual: Files, expected: Files): void {
    const comparable = (files: Files) =>
      Object.entries(files).map(([name, facts]) => [name, hasModes ? facts : facts.slice(4)]);
    assert.deepEqual(comparable(actual), comparable(expected));
  }

  return { originals: readJson(originalsOf(release)), inHome, attempt, runIn, assertSame };
}

/** Only the content of a resume file is promised. */
export const digestOf = (file: Files) => file[''].split(' ').at(-1);

/** Tests what every release's fixture holds: see writing-0.1.0.ts. */
export function testWhatWasStored(release: string, system: System): void {
  const { spelled, local } = system;
  const { originals, inHome, attempt, runIn, assertSame } = withFixture(release, system);
  const isFirst = release === '0.1.0';
  const { times, freedBytes } = isFirst ? OF_FIRST_RELEASE : originals;

  const run = (kind: Kind, ...args: string[]) => runIn(FOLDERS[kind], ...args);
  const shop = (...args: string[]) => run('vtcode', ...args);
  const inShop = (...names: string[]): string => inHome(FOLDERS.vtcode, '.vtcode', ...names);
  const assertWhole = (id: string, original = id): void =>
    assertSame(filesIn(inShop('sessions', id)), originals[original]);
  const pinsOf = (kind: Kind) =>
    (run(kind, 'list').sessions as { id: string; pin: Row | null }[]).flatMap(({ id, pin }) =>
      pin ? [[id, pin.by, pin.reason]] : [],
    );

  it('keeps a pin with its reason and its subagent, also where the markers are gone', () => {
    for (const id of ['session-pinned', SUBAGENT]) fs.rmSync(inShop('sessions', id, 'retention-pin.json'));
    assert.deepEqual(pinsOf('vtcode'), [
      [SUBAGENT, 'parent', null],
      ['session-pinned', 'user', 'The design we agreed on'],
    ]);
  });

  it('lists the trash with its dates, and restores a session and a leftover', () => {
    const [swept, cleaned] = times.removed.map((at: string) => [at, at.replace('03-01', '03-22')]);
    assert.deepEqual(columns(shop('trash').items, 'id', 'kind', 'bytes', 'reasons', 'removedAt', 'expiresAt'), [
      ['session-trashed', 'session', 1741, ['age'], ...swept],
      [LEFTOVER, 'leftover', 17, ['age'], ...cleaned],
    ]);
    assert.deepEqual(shop('undo').restored, ['session-trashed']);
    assertWhole('session-trashed');
    assert.deepEqual(shop('trash', '--restore', LEFTOVER).restored, [LEFTOVER]);
    assertSame(filesIn(inShop(LEFTOVER)), originals.leftover);
  });

  it('reads the journal and the totals', () => {
    const { entries, totals, unreadableLines } = shop('history');
    assert.equal(unreadableLines, 0);
    assert.deepEqual(
      entries.map(({ at, operation, to, items }: Row) => [
        at,
        operation,
        to,
        ...columns(items as Row[], 'id', 'bytes', 'title'),
      ]),
      [
        [times.journal[0], 'restore', 'store', ['session-spared', 1737, 'Draft the invoice']],
        [
          times.journal[1],
          'sweep',
          'trash',
          ['session-trashed', 1741, 'Tidy the checkout'],
          ['session-spared', 1737, 'Draft the invoice'],
        ],
        [times.journal[2], 'clean', 'trash', [LEFTOVER, 17, undefined]],
        [
          times.journal[3],
          'archive',
          'archive',
          ['session-resumable', 1750, 'Rename the basket'],
          ['session-shelved', 2795, 'Remember that we deploy from the quokka branch.'],
        ],
      ],
    );
    const counted = {
      lastSweepAt: times.lastSweepAt,
      sweeps: 1,
      removedSessions: 4,
      removedLeftovers: 1,
      restored: 1,
      trashedBytes: 3495,
      freedBytes,
    };
    assert.deepEqual(totals, { ...totals, ...counted });
  });

  it("sweeps by the approved policy, Keep Everything, what was spared and the editor's settings", () => {
    // The editor's interval is 12 hours, and the default 6.
    const early = shop('sweep', '--apply', '--if-due', '--now', '2025-03-01T20:00:00Z');
    assert.equal(early.hold, 'not-due');
    assert.deepEqual(early.copied.sort(), ['session-abandoned', 'session-due']);
    assert.deepEqual(early.expired, []);

    const { policy, removed, keep, expired } = shop('sweep', '--apply', '--now', '2025-03-02T01:00:00Z');
    assert.deepEqual([policy.maxSessions, policy.maxAgeDays], [40, 10]);
    assert.deepEqual(removed.sort(), ['logs/trajectory-20250111T000000Z.jsonl', 'session-due']);
    assert.deepEqual(keep.find(({ id }: Row) => id === 'session-spared').reasons, ['spared']);
    assert.deepEqual(expired, []);

    const { removedAt, expiresAt } = shop('trash').items.find(({ id }: Row) => id === 'session-due');
    assert.equal((Date.parse(expiresAt) - Date.parse(removedAt)) / 86_400_000, 21);
  });

  it('lists every archive, and finds and restores the sessions that only the archive has', () => {
    assert.deepEqual(
      columns(
        shop('list', '--archived').sessions,
        'id',
        'generation',
        'title',
        'inStore',
        'hasResumeFile',
        'earlierParts',
        'problem',
      ).sort(),
      [
        ['session-cut', 1, 'beaver', true, false, 1, null],
        ['session-pinned', 1, 'Always use pnpm in this repository, never npm.', true, false, 0, null],
        [SUBAGENT, 1, 'Explore the cart', true, false, 0, null],
        ['session-resumable', 1, 'Rename the basket', false, true, 0, null],
        ['session-reused', 1, 'First life', false, false, 0, null],
        ['session-reused', 2, 'Second life', true, false, 0, null],
        ['session-shelved', 1, 'Remember that we deploy from the quokka branch.', false, false, 0, null],
        ['session-spared', 1, 'Draft the invoice', true, false, 0, null],
      ],
    );
    assert.deepEqual(columns(shop('search', 'quokka').hits, 'id', 'turn', 'archived'), [['session-shelved', 1, true]]);

    shop('restore', 'session-shelved', 'session-resumable', '--with-resume');
    assertWhole('session-shelved');
    assertWhole('session-resumable');
    assert.equal(digestOf(filesIn(inHome('resume/session-resumable.json'))), digestOf(originals['resume file']));
  });

  it('restores each generation, and reads the turns that were cut from a log', () => {
    for (const id of ['session-reused', 'session-cut']) fs.rmSync(inShop('sessions', id), { recursive: true });
    const { turns } = shop('show', 'session-cut');
    assert.deepEqual(
      turns.map(({ turn, entries }: { turn: number; entries: Row[] }) => [turn, ...entries.map(({ text }) => text)]),
      [
        [1, 'aardvark', 'Done.'],
        [2, 'beaver', 'Done.'],
        [3, 'camel', 'Done.'],
      ],
    );
    shop('restore', 'session-reused', 'session-cut');
    assertWhole('session-reused', 'session-reused@2');
    assertWhole('session-cut');

    fs.rmSync(inShop('sessions/session-reused'), { recursive: true });
    shop('restore', 'session-reused', '--generation', '1');
    assertWhole('session-reused', 'session-reused@1');
  });

  it('follows a project that was renamed before this release first saw it, and verifies its copies', () => {
    fs.renameSync(inHome(FOLDERS.vtcode), inHome('shop-v2'));
    const there = (...args: string[]) => attempt('shop-v2', ...args);
    const { exit, checked, damaged } = there('verify');
    assert.deepEqual([exit, checked, damaged], [0, 8, []]);
    assert.deepEqual(there('undo').restored, ['session-trashed']);
    there('restore', 'session-shelved');
    for (const id of ['session-trashed', 'session-shelved'])
      assertSame(filesIn(inHome('shop-v2/.vtcode/sessions', id)), originals[id]);
    // Keep Everything goes on. But the approval needs the folder's signs: 0.1.0 noted none, and none from Linux holds on Windows.
    const { removed } = there('sweep', '--apply', '--now', '2025-03-02T01:00:00Z');
    if (isFirst || !system.hasModes) {
      assert.deepEqual(removed, []);
      assert.equal(there('list').sessions.find(({ id }: Row) => id === 'session-due').kept, true);
    } else assert.deepEqual(removed.sort(), ['logs/trajectory-20250111T000000Z.jsonl', 'session-due']);
  });

  it('offers the staged memories, and adds to the diary without repeating a line', () => {
    assert.deepEqual(columns(shop('memories', '--limit', '2').memories, 'id', 'day', 'source', 'text', 'isLasting'), [
      ['8705f01222', '2025-02-15', 'session-pinned', 'Always use pnpm in this repository, never npm.', true],
      ['7277df8c9a', '2025-02-26', 'session-shelved', 'Remember that we deploy from the quokka branch.', true],
    ]);
    const before = fs.readFileSync(path.join(recordsOf(inHome(), spelled(inShop())), 'backfill/diary.md'), 'utf8');
    const blocks = before.match(/<!-- session-keeper:backfill 1 [^]*?backfill end -->/g)!;
    assert.equal(blocks.length, 5);

    const { days, diary: written } = shop('backfill', '--apply', '--timezone', 'UTC');
    const diary = local(written);
    assert.deepEqual(columns(days, 'day').flat(), ['2025-02-17', '2025-02-23', '2025-02-24', '2025-02-27']);
    for (const block of blocks) assert.equal(fs.readFileSync(diary, 'utf8').split(block).length, 2, block);

    assert.deepEqual(shop('backfill', '--rollback').rollback.missingSources, ['session-trashed']);
    assert.ok(!fs.existsSync(diary) || !fs.readFileSync(diary, 'utf8').includes('pnpm'));
  });

  it("restores tinyagents' rows with every value and link", () => {
    assert.deepEqual(pinsOf('tinyagents'), [['pinned', 'user', 'For the audit']]);
    assert.deepEqual(run('tinyagents', 'undo').restored.sort(), [
      'old',
      'old-child',
      'run_events#1-2',
      'run_telemetry#1-1',
    ]);
    const store = new TinyStore(inHome(FOLDERS.tinyagents));
    assert.equal(sha256(JSON.stringify(store.dump())), originals.rows);
    assert.deepEqual(store.hits('wombat'), ['old']);
    store.assertSound();
  });

  it("restores Agent Zero's history and set-aside repository", () => {
    const [kept, gone] = ['02d89b010d0e600b0942278d069dde10', '18c2dc0a0ea7cded303fa758cab2b3a6'];
    assert.deepEqual(pinsOf('agent-zero'), [['9d505506bf80f2c1183f56638262c5f5', 'user', 'May come back']]);
    assert.deepEqual(run('agent-zero', 'undo').restored.sort(), [`${kept}/repo.git.invalid-20260101000000`, gone]);
    for (const id of [kept, gone])
      assertSame(filesIn(inHome(FOLDERS['agent-zero'], '.time_travel/workspaces', id)), originals[id]);
  });
}
