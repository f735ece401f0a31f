import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { HOUR } from '../../../../src/core/times';
import { applyProposal } from '../../../../src/keeper/changes/apply';
import { overview } from '../../../../src/keeper/views/overview';
import { idsOf as idsOfPath } from '../../../../src/stores/agent-zero/container';
import { findStores } from '../../../../src/stores/agents';
import { AgentZeroHome } from '../../../support/agent-zero-store';
import { cli, idsOf, runCli } from '../../../support/cli';
import { contextOf, proposePrune, pruneNow, reasonsOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { bytesUnder, readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { handToOrdinaryUser } from '../../../support/users';

describe('an Agent Zero store', () => {
  let home: AgentZeroHome;
  let anchor: string;
  beforeEach(() => {
    home = new AgentZeroHome();
    anchor = home.attached('projects/anchor');
  });
  const due = async () => idsOf((await proposePrune(contextOf(home))).plan.remove);
  const rowOf = (id: string) => cli(home, 'list').sessions.find((each) => each.id === id);
  const totals = () => readJson(path.join(home.root, 'retention.json'));
  const logLines = () => fs.readFileSync(path.join(home.root, 'retention.log'), 'utf8').split('\n').slice(0, -1);
  const old = { hoursIdle: 48 };

  describe("the owner's scenarios", () => {
    it('derives ids from the container path', () => {
      const ids = {
        '/a0/usr/workdir': '975eb797fc68061b3d6b10289d5e8eba',
        ' /a0/usr//projects\\x/../example/ ': '52b83d1d0aadf28ee34ebbd2bfe7b6d3',
        '/a0/usr/chats/Ab3dE9xZ/workdir': '8198c43c8d14bc06b4a8f8142adf2e98',
        '/a0/usr/projects/Example': 'ff8f0d762603289f1ed4bbe73a6752e5',
        '/a0/usr/projects/caf\u00e9': '1077e4b31171c7fb7022c1c4b92a0fdc',
        '/a0/usr/projects/cafe\u0301': '923d8f18fdabfbbc731b23fa879f3d1b',
      };
      for (const [written, id] of Object.entries(ids)) assert.equal(idsOfPath(written)[0], id);
    });

    it('reads its defaults and minimums, and names a value that it had to replace', () => {
      const read = (config: object) => (home.configure(config), Object.values(cli(home, 'configure').settings));
      assert.deepEqual(read({}), [true, 6, 0, 24, 30]);
      const low = {
        retention_sweep_interval_hours: 0,
        retention_max_age_days: -5,
        retention_orphan_grace_hours: 0,
        retention_stale_lock_minutes: 1,
      };
      assert.deepEqual(read({ ...low, retention_enabled: 1 }), [true, 1, 0, 1, 5]);
      assert.deepEqual(
        read({ retention_max_age_days: 7.9, retention_orphan_grace_hours: '12', retention_stale_lock_minutes: null }),
        [true, 6, 7, 12, 30],
      );
      assert.equal(cli(home, 'prune').exit, 0);
      for (const config of [
        { retention_sweep_interval_hours: 'nope' },
        { retention_max_age_days: '2.5' },
        { retention_enabled: 'false' },
      ]) {
        assert.deepEqual(read(config), [true, 6, 0, 24, 30]);
        assert.match(cli(home, 'prune', '--apply').error.message, new RegExp(`^${Object.keys(config)} is `));
      }
    });

    it('removes orphans, aged histories, stale locks and old set-asides, each only past its limit', async () => {
      const aged = home.attached('projects/dormant', { hoursIdle: 400 * 24 });
      const orphan = home.orphan('projects/deleted', old);
      home.orphan('projects/just-deleted', { lockHours: 1, setAsideHours: [48] });
      const wedged = home.attached('projects/wedged', { lockHours: 1, setAsideHours: [48, 2] });
      home.attached('chats/Ab3/workdir', { lockHours: 1 / 60 });
      writeFile(path.join(home.shadow, 'stray'), 'file', 0);
      writeFile(path.join(home.shadow, '.locks/x.lock'), '', 0);
      const debris = [`${wedged}/repo.git/index.lock`, `${wedged}/repo.git.invalid-20260101000000`];
      assert.deepEqual(await due(), [orphan, ...debris].sort());
      assert.deepEqual(idsOf(cli(home, 'clean').remove), debris.sort());
      home.configure({ retention_max_age_days: 30 });
      assert.equal(cli(home, 'status').storeBytes, bytesUnder(home.root));

      const before = home.remaining();
      const { removed, freedBytes } = cli(home, 'prune', '--apply', '--permanent');
      assert.deepEqual(removed.sort(), [aged, orphan, ...debris].sort());
      assert.deepEqual(
        home.remaining(),
        before.filter((name) => name !== aged && name !== orphan),
      );
      assert.deepEqual(fs.readdirSync(path.join(home.shadow, wedged)), ['repo.git', 'repo.git.invalid-20260101000001']);
      const counts = {
        aged_removed: 1,
        orphans_removed: 1,
        stale_locks_removed: 1,
        invalid_backups_removed: 1,
        bytes_reclaimed: freedBytes,
      };
      const { at, ...line } = JSON.parse(logLines()[0]);
      assert.deepEqual(totals(), { ...counts, sweeps: 1, last_sweep_at: at });
      assert.deepEqual(line, {
        ...counts,
        removed: { aged: [aged], invalid: [debris[0]], locks: [wedged], orphans: [orphan] },
      });
      assert.match(at, /^\d{4}-.*T.*\.\d{6}\+00:00$/);
      assert.equal(freedBytes, 2 * 65 + 6);
    });

    for (const [name, turnOff] of Object.entries({
      'retention is off': () => home.configure({ retention_enabled: false }),
      'the plugin is off': () => writeFile(home.file('plugins/_time_travel/.toggle-0'), ''),
      'a preset turns it off': () =>
        writeFile(home.file('.env'), 'API_KEY=secret\r\nA0_SET__TIME_TRAVEL__RETENTION_ENABLED=false\r\n'),
    })) {
      it(`removes and writes nothing when ${name}`, () => {
        home.orphan('projects/deleted', old);
        cli(home, 'auto', 'on');
        turnOff();
        const before = snapshot(home.root);
        assert.deepEqual(
          [cli(home, 'prune', '--apply').removed, cli(home, 'sweep', '--apply').hold],
          [[], 'retention-off'],
        );
        assert.deepEqual(snapshot(home.root), before);
      });
    }

    it('adds up two sweeps, keeps unknown keys and the last 1,000 lines, and counts bytes once they leave the trash', () => {
      writeFile(path.join(home.root, 'retention.json'), '\ufeff{"gc_runs": 3}');
      writeFile(
        path.join(home.root, 'retention.log'),
        Array.from({ length: 1020 }, (_, n) => `{"n": ${n}}\r\n\r\n`).join(''),
      );
      cli(home, 'auto', 'on');
      const swept = ['one', 'two'].map((name) => {
        const id = home.orphan(`projects/${name}`, old);
        assert.deepEqual(cli(home, 'sweep', '--apply').removed, [id]);
        return [id];
      });
      assert.deepEqual(
        [totals().sweeps, totals().orphans_removed, totals().gc_runs, totals().bytes_reclaimed],
        [2, 2, 3, 0],
      );
      assert.deepEqual([logLines().length, logLines()[0]], [1000, '{"n": 22}']);
      assert.deepEqual(
        logLines()
          .slice(-2)
          .map((line) => JSON.parse(line).removed.orphans),
        swept,
      );
      cli(home, 'trash', '--empty');
      assert.deepEqual([totals().sweeps, totals().bytes_reclaimed], [2, 130]);
    });

    it("is due by Agent Zero's own stamp and interval", async () => {
      const isDueAfter = async (hours: number | null, offset = '+00:00') => {
        const stamp =
          hours === null ? undefined : new Date(Date.now() - hours * HOUR).toISOString().replace('Z', `123${offset}`);
        writeFile(path.join(home.root, 'retention.json'), JSON.stringify({ last_sweep_at: stamp }));
        return (await overview(contextOf(home), {})).auto.nextSweepAt <= Date.now();
      };
      assert.deepEqual(
        [await isDueAfter(null), await isDueAfter(0), await isDueAfter(7), await isDueAfter(0, '')],
        [true, false, true, true],
      );
      home.configure({ retention_sweep_interval_hours: 12 });
      assert.equal(await isDueAfter(7), false);
      cli(home, 'auto', 'on');
      assert.equal(cli(home, 'sweep', '--apply', '--if-due').hold, 'not-due');
    });
  });

  it('lets a real commit through that a stale lock had blocked, pinned or not, and Undo does not bring the lock back', () => {
    const id = home.attached('projects/wedged', { metadata: {}, lockHours: 1, setAsideHours: [48] });
    assert.throws(() => home.snapshot(id), /index\.lock/);
    cli(home, 'pin', id);
    assert.equal(rowOf(id).condition, 'blocked');
    assert.deepEqual(cli(home, 'prune').cautions, [
      'Stale locks are deleted at once, and Undo does not bring them back.',
    ]);
    cli(home, 'auto', 'on');
    assert.match(runCli(['--dir', home.workspace, 'sweep', '--apply']).stdout, /\. Deleted 1 stale lock\.$/m);
    assert.deepEqual(cli(home, 'undo').restored, []);
    assert.equal(rowOf(id).state, 'active');
    home.snapshot(id);
    assert.equal(rowOf(id).condition, 'attached');
    assert.deepEqual(cli(home, 'prune').cautions, []);
  });

  it("follows the plugin's own defaults, and names their file and removes nothing when it is broken", () => {
    const installed = new AgentZeroHome(path.join(scratchFolder(), 'usr'));
    installed.attached('projects/anchor');
    installed.orphan('projects/deleted', old);
    const defaults = installed.file('../plugins/_time_travel/default_config.yaml');
    writeFile(defaults, 'retention_orphan_grace_hours: 12\n');
    assert.equal(cli(installed, 'configure').settings.retention_orphan_grace_hours, 12);
    assert.equal(cli(installed, 'prune').remove.length, 1);
    const before = snapshot(installed.shadow);
    for (const broken of ['retention_enabled: [true\n', '- a list\n']) {
      writeFile(defaults, broken);
      assert.match(cli(installed, 'prune', '--apply').error.message, /default_config\.yaml cannot be read/);
      assert.deepEqual(snapshot(installed.shadow), before);
    }
  });

  it('undoes a removal byte for byte, but for a stale lock, and never over a new history', () => {
    const orphan = home.orphan('projects/deleted', { ...old, lockHours: 48 });
    const taken = home.orphan('projects/again', old);
    home.attached('projects/repaired', { setAsideHours: [48] });
    const before = snapshot(home.shadow, /index\.lock/);
    cli(home, 'prune', '--apply');
    home.attached('projects/again');
    const { restored, skipped, stillAtRisk } = cli(home, 'undo');
    assert.equal(stillAtRisk, 2);
    assert.deepEqual([restored.length, reasonsOf(skipped)], [2, { [taken]: 'exists' }]);
    fs.rmSync(path.join(home.shadow, taken), { recursive: true });
    cli(home, 'undo');
    assert.deepEqual(snapshot(home.shadow), before);
    assert.deepEqual(
      cli(home, 'history')
        .entries.at(-1)
        .items.find(({ id }) => id === orphan).kind,
      'history',
    );
  });

  it('names histories by their workspace, and orphans by their last snapshot, packed or not', () => {
    const ids = [
      home.attached('chats/Ab3/workdir'),
      home.attached('workdir'),
      home.orphan('projects/shop', { metadata: { project_name: 'shop' } }),
      home.orphan('chats/Zx9/workdir', { metadata: { changed_path_hints: ['/a0/usr/chats/Zx9/workdir/a/b.txt'] } }),
      home.orphan('projects/mystery'),
    ];
    home.git(ids[3], 'gc', '--quiet');
    const before = snapshot(home.root);
    const { sessions } = cli(home, 'list');
    assert.deepEqual(
      [anchor, ...ids]
        .map((id) => sessions.find((each) => each.id === id))
        .map(({ title, condition }) => `${title}: ${condition}`),
      [
        'anchor: attached',
        'Chat Ab3: attached',
        'workdir: attached',
        'shop: orphaned',
        'Chat Zx9: orphaned',
        `Unnamed ${ids[4].slice(0, 8)}: orphaned`,
      ],
    );
    assert.deepEqual(snapshot(home.root), before);
  });

  it('keeps the history of a renamed project, and says that Agent Zero will not', async () => {
    const snapshotOf = (name: string, file: string) => ({
      hoursIdle: -1,
      metadata: { project_name: name, changed_path_hints: [`/a0/usr/projects/${name}/${file}`] },
    });
    const renamed = home.attached('projects/shop', snapshotOf('shop', 'src/cart.py'));
    writeFile(home.file('projects/shop/src/cart.py'), 'pass');
    // The anchor has a file of this name too, but had its own history all along.
    const deleted = home.orphan('projects/scrap', snapshotOf('scrap', 'notes.txt'));
    fs.renameSync(home.file('projects/shop'), home.file('projects/store'));
    fs.rmSync(home.file('projects/store/notes.txt'));
    const later = Date.now() + 48 * HOUR;
    assert.deepEqual(idsOf((await proposePrune(contextOf(home, { now: later }))).plan.remove), [deleted]);
    const { sessions } = cli(home, 'list', '--now', new Date(later).toISOString());
    const { title, atRisk } = sessions.find(({ id }) => id === renamed);
    assert.deepEqual([title, Boolean(atRisk)], ['shop, perhaps now store', true]);
  });

  it('does not turn on retention that seems to be off in the container, unless it is told to', () => {
    const save = (...more: string[]) => cli(home, 'configure', 'retention_orphan_grace_hours=72', ...more);
    const noteSweep = (hoursAgo: number) => {
      const stamp = new Date(Date.now() - hoursAgo * HOUR).toISOString().replace('Z', '123+00:00');
      writeFile(path.join(home.root, 'retention.json'), JSON.stringify({ last_sweep_at: stamp }));
    };
    assert.equal(save().error.code, 'retention-unknown');
    noteSweep(48);
    assert.deepEqual([save().error.code, fs.existsSync(home.config)], ['retention-unknown', false]);
    save('retention_enabled=false');
    assert.deepEqual([save().exit, readJson(home.config).retention_enabled], [0, false]);
    fs.rmSync(home.config);
    noteSweep(5);
    assert.deepEqual([save().exit, readJson(home.config).retention_enabled], [0, true]);
  });

  describe('in doubt about the live workspaces', () => {
    const doubts: Record<string, [RegExp, () => unknown]> = {
      'broken settings': [
        /settings\.json is not a JSON object/,
        () => writeFile(home.file('settings.json'), '{"workdir_path": '),
      ],
      'a workdir that is no path': [/workdir_path/, () => writeFile(home.file('settings.json'), '{"workdir_path": 7}')],
      'a workdir from a variable': [
        /depends on a variable/,
        () => writeFile(home.file('.env'), 'A0_SET_workdir_path=${BASE}/work'),
      ],
      'a missing projects folder': [
        /No such file.*projects/,
        () => fs.renameSync(home.file('projects'), home.file('away')),
      ],
      'a dangling project link': [
        /cannot be found on this machine/,
        () => fs.symlinkSync('/a0/usr/unseen', home.file('projects/link')),
      ],
      'a dangling chats link': [
        /cannot be found on this machine/,
        () => (fs.rmSync(home.file('chats'), { recursive: true }), fs.symlinkSync('/unseen', home.file('chats'))),
      ],
      'a loop of links': [/cannot be found on this machine/, () => fs.symlinkSync('loop', home.file('projects/loop'))],
      'no match at all': [
        /No history matches/,
        () => ['projects/anchor', 'chats/idle'].map((name) => fs.renameSync(home.file(name), home.file(`${name}-2`))),
      ],
    };
    for (const [name, [why, spoil]] of Object.entries(doubts)) {
      it(`removes no history with ${name}, and says why`, async () => {
        home.configure({ retention_max_age_days: 1 });
        home.orphan('projects/deleted', old);
        home.attached('chats/idle/workdir', old);
        const proposal = await proposePrune(contextOf(home));
        assert.equal(proposal.plan.remove.length, 2);
        spoil();
        const before = snapshot(home.shadow);
        const { removed, cautions } = cli(home, 'prune', '--apply');
        assert.match(cautions[0], why);
        assert.deepEqual(
          [removed, (await applyProposal(contextOf(home), proposal, { operation: 'prune', permanent: true })).done],
          [[], []],
        );
        assert.deepEqual(snapshot(home.shadow), before);
      });
    }

    it('keeps the orphans of a folder that may be mounted separately', async () => {
      fs.rmSync(home.file('projects/anchor'), { recursive: true });
      home.attached('workdir');
      home.orphan('projects/unseen', old);
      const chat = home.orphan('chats/Zx9/workdir', { ...old, metadata: { context_id: 'Zx9' } });
      fs.mkdirSync(home.file('chats/other'));
      assert.deepEqual(await due(), [chat]);
      fs.rmdirSync(home.file('chats/other'));
      assert.deepEqual(
        [await due(), cli(home, 'status').notes[0].text],
        [[], 'Some histories without a workspace are kept'],
      );
    });

    it('reads .env as Python does, where a # within a path starts no comment', async () => {
      const [, other] = ['work#1', 'work'].map((name) => home.orphan(name, old));
      writeFile(
        home.file('.env'),
        'KEY="two\nA0_SET_workdir_path=lines"\nexport A0_SET_workdir_path = /a0/usr/work#1 # mine\nA0_SET_workdir_path: x\n',
      );
      assert.deepEqual(await due(), [other]);
    });

    for (const isPacked of [false, true])
      it(`keeps a history that may be the container's workdir, by ${isPacked ? 'packed' : 'loose'} snapshots`, async () => {
        const reverted = (name: string, metadata: object): string => {
          const id = home.orphan(name, { metadata });
          home.snapshot(id, 'Revert');
          if (isPacked) home.git(id, 'gc', '--quiet');
          return id;
        };
        writeFile(home.file('desk/plan.txt'), 'Mend the fence');
        const desk = reverted('desk', { changed_path_hints: ['/a0/usr/desk/plan.txt'] });
        const mounted = reverted('mounted', { context_id: 'Hk29' });
        const scrap = reverted('projects/scrap', { project_name: 'scrap' });
        const dueLater = async () =>
          idsOf((await proposePrune(contextOf(home, { now: Date.now() + 48 * HOUR }))).plan.remove);
        assert.deepEqual(await dueLater(), [scrap]);
        assert.deepEqual(
          [desk, mounted].map((id) => rowOf(id).title),
          ['desk', `Unnamed ${mounted.slice(0, 8)}`],
        );
        // A history that cannot be read could be the workdir's too.
        const torn = reverted('projects/torn', { project_name: 'torn' });
        writeFile(path.join(home.shadow, torn, isPacked ? 'repo.git/packed-refs' : 'repo.git/refs/heads/current'), '?');
        assert.deepEqual(await dueLater(), [scrap]);
        fs.rmSync(path.join(home.shadow, torn), { recursive: true });
        writeFile(home.file('settings.json'), '{"workdir_path":"/a0/usr/workdir"}');
        assert.deepEqual(await dueLater(), [mounted, scrap].sort());
      });

    it('undoes over an empty repository, but not over a new snapshot, and warns of a set-aside', async () => {
      home.configure({ retention_max_age_days: 1 });
      const [looked, worked] = ['looked', 'worked'].map((name) =>
        home.attached(`projects/${name}`, { ...old, metadata: {} }),
      );
      const kiln = home.attached('projects/kiln', { setAsideHours: [48] });
      const before = snapshot(path.join(home.shadow, looked));
      await pruneNow(home);
      execFileSync('git', ['init', '--quiet', '--bare', path.join(home.shadow, looked, 'repo.git')]);
      home.attached('projects/worked', { metadata: {} });
      home.configure({});
      const { restored, skipped, stillAtRisk } = cli(home, 'undo');
      assert.deepEqual(
        [restored.sort(), reasonsOf(skipped), stillAtRisk],
        [[looked, `${kiln}/repo.git.invalid-20260101000000`].sort(), { [worked]: 'exists' }, 1],
      );
      assert.deepEqual(snapshot(path.join(home.shadow, looked)), before);
    });

    it('finds workspaces behind links, in another Unicode form, in the settings, in .env and by their metadata', async () => {
      const kept = ['elsewhere/real', 'projects/linked', 'projects/caf\u00e9', 'projects/.hidden', 'not-made-yet'].map(
        (name) => home.orphan(name, old),
      );
      const former = [
        home.attached('workdir', old),
        home.attached('set-in-docker', { ...old, metadata: { changed_path_hints: ['/a0/usr/set-in-docker/x'] } }),
      ];
      for (const folder of ['elsewhere/real', 'projects/cafe\u0301', 'projects/.hidden', 'chats/bare'])
        fs.mkdirSync(home.file(folder), { recursive: true });
      fs.symlinkSync('/a0/usr/elsewhere/real', home.file('projects/linked'));
      const bare = home.orphan('chats/bare/workdir', old);
      writeFile(home.file('.env'), '\ufeffA0_SET_WORKDIR_PATH="/a0/usr/not-made-yet/"\r\n');
      assert.deepEqual(await due(), [bare]);
      assert.deepEqual(idsOf(cli(home, 'list').sessions.filter(({ atRisk }) => atRisk)), [bare, ...former].sort());
      writeFile(home.file('settings.json'), `\ufeff${JSON.stringify({ workdir_path: home.file('workdir') })}`);
      assert.deepEqual(await due(), [bare, kept[4]].sort());
    });
  });

  describe('at the moment of removal', () => {
    it('skips a history that was used, reattached or locked since the preview', async () => {
      const [used, reattached, locked, plain] = ['used', 'back', 'locked', 'plain'].map((name) =>
        home.orphan(`projects/${name}`, old),
      );
      const wedged = home.attached('projects/wedged', { lockHours: 1 });
      const proposal = await proposePrune(contextOf(home));
      writeFile(path.join(home.shadow, used, 'repo.git/refs/heads/current'), 'new');
      fs.mkdirSync(home.file('projects/back'));
      writeFile(path.join(home.shadow, wedged, 'repo.git/index.lock'), 'fresh');
      await holdLock(path.join(home.shadow, '.locks', `${locked}.lock`));
      const { done, skipped } = await applyProposal(contextOf(home), proposal, { operation: 'prune', permanent: true });
      const reasons = {
        [used]: 'changed',
        [reattached]: 'changed',
        [locked]: 'live',
        [`${wedged}/repo.git/index.lock`]: 'changed',
      };
      assert.deepEqual([done, reasonsOf(skipped)], [[plain], reasons]);
    });

    it('follows no link, and removes nothing outside the shadow root', async () => {
      const outside = new AgentZeroHome();
      const [linked, inner] = ['a', 'b'].map((name) => outside.attached(`projects/${name}`, { ...old, lockHours: 9 }));
      fs.mkdirSync(home.file('projects/b'));
      fs.symlinkSync(path.join(outside.shadow, linked), path.join(home.shadow, linked));
      fs.mkdirSync(path.join(home.shadow, inner));
      fs.symlinkSync(path.join(outside.shadow, inner, 'repo.git'), path.join(home.shadow, inner, 'repo.git'));
      const before = snapshot(outside.workspace);
      assert.deepEqual(
        [(await pruneNow(home, { permanent: true })).done, rowOf(linked).state, rowOf(inner).state],
        [[], 'unreadable', 'unreadable'],
      );
      assert.equal(cli(home, 'forget', '../../projects/anchor', '--apply').exit, 1);
      assert.deepEqual([snapshot(outside.workspace), fs.existsSync(home.file('projects/anchor'))], [before, true]);
    });

    it("reports a permission failure as one, touches nothing of that history, and does not put off Agent Zero's sweep", async () => {
      const [stuck, free] = ['stuck', 'free'].map((name) => home.orphan(`projects/${name}`, old));
      fs.chmodSync(path.join(home.shadow, stuck, 'repo.git/refs/heads'), 0o555);
      const before = snapshot(path.join(home.shadow, stuck));
      const {
        removed: done,
        failed,
        freedBytes,
      } = cli({ ...home, uid: handToOrdinaryUser([home.workspace]) }, 'prune', '--apply', '--permanent');
      assert.deepEqual([done, reasonsOf(failed), freedBytes], [[free], { [stuck]: 'EACCES' }, 65]);
      assert.deepEqual(
        [snapshot(path.join(home.shadow, stuck)), totals().orphans_removed, totals().last_sweep_at],
        [before, 1, undefined],
      );
      fs.chmodSync(path.join(home.shadow, stuck, 'repo.git/refs/heads'), 0o755);
    });
  });

  it('edits its settings, keeping other keys, and needs a new approval for a tighter one', () => {
    const id = home.attached('projects/dormant', { hoursIdle: 240 });
    cli(home, 'auto', 'on');
    writeFile(home.config, '\ufeff{\r\n  "history_max_snapshots": 500,\r\n  "retention_max_age_days": 0\r\n}');
    assert.equal(cli(home, 'configure', 'retention_max_age_days=5').settings.retention_max_age_days, 5);
    assert.equal(
      fs.readFileSync(home.config, 'utf8'),
      '\ufeff{\r\n  "history_max_snapshots": 500,\r\n  "retention_max_age_days": 5\r\n}',
    );
    assert.deepEqual([cli(home, 'sweep', '--apply').hold, home.remaining().includes(id)], ['needs-approval', true]);
    for (const bad of ['retention_stale_lock_minutes=4', 'retention_enabled=maybe', 'other=1'])
      assert.notEqual(cli(home, 'configure', bad).exit, 0);

    writeFile(home.config, '{');
    assert.deepEqual(
      [
        cli(home, 'configure', 'retention_enabled=false').exit,
        cli(home, 'prune', '--apply').exit,
        fs.readFileSync(home.config, 'utf8'),
      ],
      [1, 1, '{'],
    );
    fs.rmSync(home.config);
    writeFile(home.file('.env'), 'A0_SET__time_travel__retention_orphan_grace_hours=72');
    cli(home, 'configure', 'retention_enabled=false');
    assert.deepEqual(
      [readJson(home.config).retention_enabled, readJson(home.config).retention_orphan_grace_hours],
      [false, 72],
    );
  });

  it('is found from its usr folder under any name, its parent, or a workspace inside it', async () => {
    home.attached('chats/Ab3/workdir');
    for (const folder of ['', '..', 'projects/anchor', 'chats/Ab3/workdir'])
      assert.deepEqual(
        (await findStores(home.file(folder))).map(({ root, name }) => [root, name]),
        [[home.root, 'a0-data']],
        folder,
      );
    assert.deepEqual(await findStores(scratchFolder()), []);
  });
});
