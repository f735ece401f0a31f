import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { matchesOf, shortenerFor } from '../../../src/core/id-matching';
import { AgentZeroHome } from '../../support/agent-zero-store';
import { cli, CLI, idsOf, runCli } from '../../support/cli';
import { HermesHome } from '../../support/hermes-store';
import { scratchFolder, snapshot } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';
import { DAY, TestStore } from '../../support/vtcode-store';

const titled = (prompt: string) => ({ turns: [{ prompt }] });

function statusFrom(cwd: string, ...args: string[]): string {
  fs.mkdirSync(cwd, { recursive: true });
  const { stdout } = spawnSync(process.execPath, [CLI, 'status', '--json', ...args], { cwd, encoding: 'utf8' });
  const { root, error } = JSON.parse(stdout);
  return root ?? error.code;
}

/** The lines that a terminal of that width is sent, without the progress count. */
function shownAt(columns: number, { workspace }: { workspace: string }, ...args: string[]): string[] {
  const line = [process.execPath, CLI, '--dir', workspace, ...args].map((word) => `'${word}'`).join(' ');
  const command = `stty cols ${columns}; exec ${line} 2>/dev/null`;
  return spawnSync('script', ['--quiet', '--command', command, '/dev/null'], { encoding: 'utf8' })
    .stdout.trimEnd()
    .split('\r\n');
}

describe('the command line by hand', () => {
  let store: TestStore;
  let recent: string, parent: string, subagent: string, old: string;
  beforeEach(() => {
    store = new TestStore();
    recent = store.add({ daysOld: 1, ...titled('Fix the cart') });
    parent = store.add({ daysOld: 10, ...titled('買い物かごの合計が二重に計算される不具合を直してください 🛒') });
    subagent = store.add({ daysOld: 0.5, parent, ...titled('Find the totals') });
    old = store.add({ daysOld: 40, ...titled('Move the checkout to the new payment provider') });
  });

  describe('finding the store', () => {
    it('walks up to the nearest store of each kind, but not from --dir', () => {
      const inner = new TestStore(path.join(store.workspace, 'packages/api'));
      const others = [new TinyStore(), new AgentZeroHome()];
      const hermes = new HermesHome();
      assert.equal(statusFrom(path.join(store.workspace, 'src/cart')), store.root);
      assert.equal(statusFrom(store.file(recent)), store.root);
      assert.equal(statusFrom(path.join(inner.workspace, 'src')), inner.root);
      for (const { workspace, root } of others) assert.equal(statusFrom(path.join(workspace, 'a/b')), root);
      assert.equal(statusFrom(path.join(hermes.root, '../src')), hermes.root);
      assert.equal(statusFrom(path.join(store.workspace, 'src'), '--dir', '.'), 'no-store');
      assert.equal(statusFrom(store.workspace, '--dir', '.vtcode/'), store.root);
    });

    it("does not take an agent's home, or a neighbour's store, on the way up", () => {
      const home = process.env.HOME!;
      new TestStore(home);
      new AgentZeroHome(path.join(home, 'agent-zero/usr'));
      const hermes = new HermesHome(path.join(home, '.hermes'));
      for (const folder of ['code/shop', '.hermes/logs', '.vtcode/sessions', 'agent-zero/docs'])
        assert.equal(statusFrom(path.join(home, folder)), 'no-store', folder);
      assert.equal(statusFrom(hermes.root), hermes.root);
      assert.equal(statusFrom(path.join(new AgentZeroHome().workspace, '../other/src')), 'no-store');
    });
  });

  describe('ids', () => {
    it('takes a beginning, an end, latest, a trailing slash and a path', () => {
      const meant = {
        [parent.slice(0, 24)]: parent,
        [`${parent}-a`]: subagent,
        [old.slice(-5)]: old,
        latest: recent,
        [`${old}/`]: old,
        [`${store.file(parent)}/`]: parent,
        [`.vtcode/sessions/${recent}/`]: recent,
      };
      for (const [typed, id] of Object.entries(meant)) assert.equal(cli(store, 'show', typed).id, id, typed);
      for (const typed of ['', '/', '..', 'shop', path.join(scratchFolder(), old)])
        assert.equal(cli(store, 'show', typed).error.code, 'missing', typed);
    });

    it('resolves among what each command acts on', () => {
      const end = old.slice(-5);
      assert.deepEqual(cli(store, 'prune', '--keep', end).remove, []);
      assert.deepEqual(cli(store, 'pin', end, `${old}/`).pinned, [old]);
      assert.deepEqual(cli(store, 'unpin', end).unpinned, [old]);
      assert.equal(cli(store, 'reindex', end).exit, 0);
      assert.deepEqual(cli(store, 'archive', 'latest').archived, [recent]);
      assert.deepEqual(cli(store, 'restore', 'latest').restored, [recent]);
      cli(store, 'prune', '--apply');
      assert.deepEqual(cli(store, 'trash', '--restore', 'session').restored, [old]);
      const crashed = store.add({ daysOld: 35, closed: false });
      assert.deepEqual(cli(store, 'complete', crashed.slice(-5)).completed, [crashed]);
    });

    it('changes nothing for an ambiguous id, and lists the matches', () => {
      const before = snapshot(store.workspace);
      for (const command of [['pin'], ['archive'], ['forget', '--apply'], ['prune', '--apply', '--keep']]) {
        const { error, exit } = cli(store, ...command, old, 'session-');
        assert.deepEqual([error.code, error.matches, exit], ['ambiguous', [recent, parent, old], 1]);
      }
      assert.match(runCli(['--dir', store.workspace, 'pin', 's']).stderr, new RegExp(`${recent}\n +Fix the cart`));
      assert.deepEqual(snapshot(store.workspace), before);
    });

    it('reports an unknown or empty id, and still does the others', () => {
      const { pinned, skipped, exit } = cli(store, 'pin', '', 'typo', 'latest');
      assert.deepEqual([pinned, idsOf(skipped), exit], [[recent], ['', 'typo'], 1]);
    });

    it('never lets the id of a session that has gone mean another', () => {
      const tiny = new TinyStore();
      for (const id of ['s1', 's10']) tiny.add({ id });
      assert.deepEqual(cli(tiny, 'forget', 's1', '--apply').forgotten, ['s1']);
      cli(tiny, 'forget', 's1', '--apply');
      assert.deepEqual(idsOf(cli(tiny, 'list').sessions), ['s10']);

      cli(store, 'list');
      fs.rmSync(store.file(parent), { recursive: true });
      for (const typed of [parent, parent.slice(0, 24)])
        assert.deepEqual(idsOf(cli(store, 'archive', typed).skipped), [parent]);
      assert.ok(store.has(subagent));
    });

    it('shows a session of another project, whose whole id wins over a beginning here', () => {
      const other = new TestStore();
      const [whole, far] = [other.add({ id: old.slice(0, 24) }), other.add({ id: 'session-far-away' })];
      cli(other, 'list');
      assert.deepEqual([cli(store, 'show', whole).id, cli(store, 'show', 'away').id], [whole, far]);
      assert.equal(cli(new TestStore(), 'show', 'latest').error.code, 'missing');
    });

    it('works in the other kinds of store', () => {
      const [tiny, hermes, zero] = [new TinyStore(), new HermesHome(), new AgentZeroHome()];
      tiny.add({ id: 'run-alpha', messages: ['a', 'b', 'c'] });
      assert.equal(cli(tiny, 'trim', 'alpha', '--keep-last', '1').removedMessages, 2);
      assert.equal(cli(tiny, 'trim', 'beta', '--keep-last', '1').exit, 1);
      const chat = hermes.add();
      assert.ok(cli(hermes, 'pin', 'latest').handover.commands[0].endsWith(chat));
      assert.equal(cli(hermes, 'reindex', 'typo').exit, 1);
      const history = zero.orphan('gone');
      assert.deepEqual(cli(zero, 'pin', history.slice(0, 7)).pinned, [history]);
    });

    it('names what forget would delete, and fails on an unknown id', () => {
      cli(store, 'archive', parent);
      const { sessions, exit } = cli(store, 'forget', parent.slice(-5), 'latest');
      assert.deepEqual([idsOf(sessions), exit], [[parent, subagent, recent], 0]);
      const { stdout } = runCli(['--dir', store.workspace, 'forget', parent]);
      assert.match(
        stdout,
        /買い物かご.*\n.*subagent +Find the totals\nAdd --apply to delete 1 session and 1 subagent /,
      );
      const unknown = cli(store, 'forget', 'typo');
      assert.deepEqual([unknown.skipped[0].reason, unknown.exit], ['missing', 1]);
      assert.equal(cli(store, 'forget', 'latest', '--apply').error.code, 'usage');
      assert.deepEqual(cli(store, 'forget', parent.slice(-5), recent, '--apply').forgotten.sort(), idsOf(sessions));
    });

    it('gives short ids that mean their own session, whatever the other ids are', () => {
      const anyId = fc.string({ unit: fc.constantFrom('aaaa', 'a', 'b', '-'), minLength: 1, maxLength: 9 });
      fc.assert(
        fc.property(fc.uniqueArray(anyId, { maxLength: 30, size: 'max' }), (ids) => {
          const [shorten, candidates] = [shortenerFor(new Set(ids)), ids.map((id) => ({ id }))];
          for (const id of ids) {
            assert.deepEqual(matchesOf(shorten(id)!, candidates), [{ id }]);
            assert.ok(shorten(id) === id || !shorten(id)!.startsWith('-'));
          }
        }),
      );
    });
  });

  describe('tables', () => {
    const onLinux = process.platform === 'linux' ? it : it.skip;
    const widthOf = (line: string) => [...line].length + (line.match(/[\u3040-\u9fff🛒]/gu)?.length ?? 0);

    onLinux('fit the terminal, with the title first and the ids in line', () => {
      cli(store, 'pin', parent);
      const check = (...args: string[]) => {
        for (const columns of [60, 80, 200]) {
          const lines = shownAt(columns, store, ...args).filter((line) => !line.endsWith('.'));
          const [heading, ...rows] = lines;
          assert.match(heading, /^TITLE +ID /);
          assert.ok(rows.length > 0 && lines.every((line) => widthOf(line) <= columns), lines.join('\n'));
          for (const row of rows) assert.equal(widthOf(/^.*? {2,}/.exec(row)![0]), heading.indexOf(' ID') + 1, row);
        }
      };
      check('list');
      check('list', '--archived');
      check('prune');
      cli(store, 'prune', '--apply');
      check('trash');
    });

    onLinux('lengthen a short id that an archived session shares', () => {
      const twin = store.add({ id: `session-twin${recent.slice(-12)}`, daysOld: 3 });
      cli(store, 'archive', twin);
      const shortIds = shownAt(200, store, 'list').map((line) => line.split(/ {2,}/)[1]);
      assert.deepEqual(
        shortIds.slice(1, -1).map((id) => cli(store, 'forget', id).sessions[0].id),
        [subagent, recent, parent, old],
      );
    });

    it('can be limited and filtered by state', () => {
      const listed = (...flags: string[]) => idsOf(cli(store, 'list', ...flags).sessions);
      const crashed = store.add({ daysOld: 35, closed: false });
      assert.deepEqual(listed('--limit', '1'), [subagent]);
      assert.deepEqual(listed('--state', 'abandoned,at-risk'), [old, crashed]);
      assert.deepEqual(listed('--state', 'abandoned', 'at-risk', '--limit', '1'), [crashed]);
      assert.equal(cli(store, 'list', '--state', 'done').exit, 2);
      assert.match(
        runCli(['--dir', store.workspace, 'list', '--limit', '2']).stdout,
        /^2 of 5 sessions from VT Code\.$/m,
      );
      cli(store, 'archive', old, recent);
      assert.deepEqual(listed('--archived', '--limit', '1'), [recent]);
    });
  });

  it('understands durations, and rounds none', () => {
    const flags = ['--max-age-days', '2w', '--orphan-grace-hours', '2d', '--stale-minutes', '1h'];
    const { maxAgeDays, orphanGraceHours, staleMinutes } = cli(store, 'clean', ...flags).policy;
    assert.deepEqual([maxAgeDays, orphanGraceHours, staleMinutes], [14, 48, 60]);
    for (const age of ['12h', '6m', '6M', '-1d', '1.5d', 'd'])
      assert.equal(cli(store, 'prune', '--max-age-days', age).error.code, 'usage', age);

    const tiny = new TinyStore();
    const [, older] = [tiny.add({ daysOld: 20 }), tiny.add({ daysOld: 40 })];
    assert.deepEqual(idsOf(cli(tiny, 'prune', '--before', '30d').remove), [older]);
    assert.equal(cli(tiny, 'prune', '--before', '30').exit, 2);
    const { days } = cli(store, 'backfill', '--from', '5d', '--limit-days', '1w', '--timezone', 'UTC');
    const yesterday = new Date(store.now - DAY).toISOString().slice(0, 10);
    assert.deepEqual([days.length, days[0].day], [1, yesterday]);
    const { settings } = cli(new AgentZeroHome(), 'configure', 'retention_orphan_grace_hours=3d');
    assert.equal(settings.retention_orphan_grace_hours, 72);
  });

  it('groups the commands by job in the help', () => {
    const { stdout } = runCli(['--help']);
    assert.match(stdout, /^More on removing:\n {2}clean /m);
    assert.doesNotMatch(stdout, /^Commands:/m);
  });
});
