import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MIB } from '../../../src/core/sizes';
import { survey } from '../../../src/keeper/library/survey';
import { AgentZeroHome } from '../../support/agent-zero-store';
import { ClaudeHome, turn, typed } from '../../support/claude-code-store';
import { cli, idsOf } from '../../support/cli';
import { HermesHome } from '../../support/hermes-store';
import { contextOf, sessionOf } from '../../support/keeper';
import { OpenClawAgent, said, transcriptOf } from '../../support/openclaw-store';
import { scratchFolder, writeFile } from '../../support/scratch';
import { asOrdinaryUser } from '../../support/users';
import { DAY, TestStore, writeResumeFile } from '../../support/vtcode-store';

type Home = Parameters<typeof contextOf>[0];

/** How many days after its last use the agent deletes it. */
async function daysOf(home: Home, id: string): Promise<number | null> {
  const { deletesAt, updatedAt } = await sessionOf(home, id);
  return deletesAt == null ? null : Math.round((deletesAt - (updatedAt ?? 0)) / DAY);
}
const atRiskIn = (home: Home) => idsOf(cli(home, 'list').sessions.filter((row: { atRisk: boolean }) => row.atRisk));

describe('when the agent deletes a session', () => {
  describe('in Claude Code', () => {
    let home: ClaudeHome, id: string;
    beforeEach(() => (id = (home = new ClaudeHome()).add()));
    const managed = (name: string, content: object | string) =>
      writeFile(
        path.join(process.env.SESSION_KEEPER_CLAUDE_MANAGED_DIR!, name),
        typeof content === 'string' ? content : JSON.stringify(content),
      );
    const desktop = { entrypoint: 'claude-desktop' };

    it('follows the first managed source that sets anything, and the last of its files', async () => {
      home.limit(500);
      const steps: [() => unknown, number][] = [
        [() => managed('managed-settings.json', { cleanupPeriodDays: 40 }), 40],
        [() => managed('managed-settings.d/20-b.json', '\ufeff{"cleanupPeriodDays": 60}\r\n'), 60],
        [() => managed('managed-settings.d/10-a.json', { cleanupPeriodDays: 50 }), 60],
        [() => managed('managed-settings.d/30-c.json', { model: 'any' }), 60],
        [() => managed('managed-settings.d/40-d.json.bak', { cleanupPeriodDays: 1 }), 60],
        [() => home.file('remote-settings.json', '{}'), 60],
        [() => home.file('remote-settings.json', '{"cleanupPeriodDays": 70}'), 70],
        [() => home.file('remote-settings.json', '{"model": "any"}'), 500],
      ];
      for (const [change, days] of steps) {
        change();
        assert.equal(await daysOf(home, id), days, String(change));
      }
    });

    it('follows the local settings at a repository’s root, in versions that read them', async function () {
      if (process.platform === 'win32') this.skip();
      const project = path.join(home.workspace, 'blog/web');
      writeFile(path.join(project, '../.git/HEAD'), '');
      home.add(turn('Post'), { project });
      home.limit(20, project, 'settings.local.json');
      home.limit(7, path.dirname(project), 'settings.local.json');
      assert.equal(await daysOf(home, id), 7);
      home.add([typed('Hello', { version: '2.1.99' })]);
      assert.equal(await daysOf(home, id), 20);
    });

    const UNKNOWN: Record<string, () => string> = {
      'a managed file is not valid': () => managed('managed-settings.d/a.json', '{"cleanupPeriodDays": 5'),
      'a program sets the policy': () => managed('managed-settings.json', { policyHelper: { path: '/bin/policy' } }),
      'a profile cannot be converted': () => managed('com.anthropic.claudecode.plist', 'bplist'),
      'the server’s settings are torn': () => home.file('remote-settings.json', '{"cleanup'),
      'the user’s settings are too large': () => home.file('settings.json', ' '.repeat(5 * MIB)),
    };
    for (const [name, spoil] of Object.entries(UNKNOWN))
      it(`is unknown, and puts all work at risk, while ${name}`, async () => {
        const [inApp, file] = [home.add([typed('Hello', desktop)]), spoil()];
        assert.deepEqual([atRiskIn(home), await daysOf(home, id)], [[id, inApp].sort(), null]);
        assert.ok(cli(home, 'list').notes[0].detail.includes(file));
        fs.rmSync(file);
        assert.deepEqual(atRiskIn(home), []);
      });

    it('is unknown while a project’s settings may not be read', async function () {
      if (process.platform === 'win32') this.skip();
      const file = home.limit(500, home.project);
      fs.chmodSync(file, 0);
      assert.ok((await asOrdinaryUser([home.root], () => sessionOf(home, id))).risk?.includes(file));
    });

    it('has its own rules for sessions begun or last continued in the desktop app', async () => {
      const both = [[typed('Begun', desktop), typed('Go on', { entrypoint: 'cli' })]];
      both.push([typed('Begun', { entrypoint: 'cli' }), typed('Go on', desktop)]);
      const ids = both.map((lines) => home.add(lines));
      const limit = (days: number) => home.file('settings.json', `{"desktopSessionCleanupPeriodDays": ${days}}`);
      const steps: [() => unknown, number | null][] = [
        [
          () => writeFile(path.join(home.project, '.claude/settings.json'), '{"desktopSessionCleanupPeriodDays":1}'),
          null,
        ],
        [() => limit(5), 30],
        [() => limit(90), 90],
        [() => home.add([typed('Hello', { version: '2.1.247' })], { daysOld: 1 }), 30],
        [() => home.add([typed('Hello', { version: '2.1.248' })], { daysOld: 0.5 }), 90],
        [() => managed('managed-settings.json', { cleanupPeriodDays: 10 }), 10],
      ];
      for (const [change, days] of steps) {
        change();
        for (const each of ids) assert.equal(await daysOf(home, each), days, String(change));
      }
    });
  });

  describe('in VT Code', () => {
    const VARIABLES = ['VT_SESSION_MAX_FILES', 'VT_SESSION_MAX_SIZE_MB'];
    afterEach(() => VARIABLES.forEach((name) => Reflect.deleteProperty(process.env, name)));
    function save(id: string, workspace: string, daysOld: number, reply = 'Done.'): void {
      const time = new Date(Date.now() - daysOld * DAY);
      fs.utimesSync(writeResumeFile(id, [['Tidy up', reply]], workspace), time, time);
    }

    it('is after 30 days for a session, and after 14 for a resume file, unless it is pinned', async () => {
      const store = new TestStore();
      const [plain, pinned] = [store.add({ daysOld: 3 }), store.add()];
      store.pinAsBlocker(pinned);
      save('alone', store.workspace, 3);
      const days = [await daysOf(store, plain), await daysOf(store, pinned), await daysOf(store, 'alone')];
      assert.deepEqual([days, atRiskIn(store)], [[30, null, 14], []]);
    });

    it('is at once for a resume file that those of all projects push out, by number or by size', async () => {
      const store = new TestStore();
      save('newer', store.workspace, 1);
      save('older', store.workspace, 5);
      save('elsewhere', scratchFolder(), 2, 'x'.repeat(MIB));
      writeFile(path.join(process.env.VT_SESSION_DIR!, 'debug-a.log'), 'trace');
      process.env.VT_SESSION_MAX_FILES = '5';
      assert.deepEqual(atRiskIn(store), []);
      process.env.VT_SESSION_MAX_FILES = '4';
      assert.deepEqual([atRiskIn(store), await daysOf(store, 'older')], [['older'], null]);
      Object.assign(process.env, { VT_SESSION_MAX_FILES: '0', VT_SESSION_MAX_SIZE_MB: '1' });
      assert.deepEqual(atRiskIn(store), ['older']);
    });
  });

  describe('in OpenClaw', () => {
    let home: OpenClawAgent;
    const configure = (text: string) => writeFile(path.join(home.state, 'openclaw.json'), text);
    const limit = (limits: string) => configure(`\ufeff// JSON5\r\n{ session: { maintenance: { ${limits}, } } }`);
    beforeEach(() => {
      home = new OpenClawAgent();
      const archived = (archiveReason: string) => ({ archived_at: 1, entry_json: JSON.stringify({ archiveReason }) });
      home.add([said('Live')], { id: 'live' });
      home.add([said('By hand')], { id: 'by-hand', node: archived('manual') });
      home.add([said('Capped')], { id: 'capped', node: archived('active-session-cap') });
      home.add([said('Earlier')], { id: 'earlier', node: { current_session_id: 'gone' } });
      for (const [id, daysOld] of Object.entries({ first: 20, second: 1 })) {
        const file = path.join(home.root, `sessions/${id}.jsonl.deleted.2026`);
        writeFile(file, transcriptOf(id, [said(id.repeat(MIB / id.length))]), Date.now() - daysOld * DAY);
      }
    });

    it('follows its disk budget, archives first', () => {
      const steps: [string, string[]][] = [
        ["mode: 'enforce'", []],
        ["maxDiskBytes: '3mb'", []],
        ["maxDiskBytes: '2.4 MB'", ['first']],
        [`maxDiskBytes: ${2 * MIB}, highWaterBytes: '512kb'`, ['first', 'second']],
        ["maxDiskBytes: '1kb'", ['capped', 'earlier', 'first', 'second']],
        ["maxDiskBytes: '1kb', mode: 'warn'", []],
        ['maxDiskBytes: false', []],
      ];
      for (const [limits, expected] of steps) {
        limit(limits);
        assert.deepEqual(atRiskIn(home), expected, limits);
      }
    });

    it('follows its age limit for archives', async () => {
      limit("resetArchiveRetention: '21d'");
      const { deletesAt } = await sessionOf(home, 'second');
      assert.deepEqual([atRiskIn(home), Math.round(((deletesAt ?? 0) - Date.now()) / DAY)], [['first'], 20]);
    });

    it('is unknown while its settings cannot be read, and shows nothing of them', async () => {
      for (const text of ['{ token: narwhal', "{ token: 'narwhal', session: { $include: 'more.json5' } }"]) {
        configure(text);
        assert.deepEqual(atRiskIn(home), ['capped', 'earlier', 'first', 'second']);
        const notes = JSON.stringify((await survey(contextOf(home))).notes);
        assert.ok(notes.includes('openclaw.json') && !notes.includes('narwhal'));
      }
    });
  });

  it('follows Hermes’ auto-prune, for sessions that have ended', async () => {
    const home = new HermesHome();
    const [ended, open] = [home.add(), home.add({ open: true })];
    home.configure('sessions: { auto_prune: false, retention_days: 10 }');
    assert.equal(await daysOf(home, ended), null);
    home.configure('sessions: { auto_prune: true, retention_days: 10 }');
    assert.deepEqual([await daysOf(home, ended), await daysOf(home, open)], [10, null]);
  });

  it('follows Agent Zero’s limits', async () => {
    const home = new AgentZeroHome();
    const [attached, orphan] = [home.attached('projects/shop'), home.orphan('projects/gone')];
    home.attached('chats/a/workdir');
    writeFile(home.file('settings.json'), '{"workdir_path": "/a0/usr/workdir"}');
    assert.deepEqual([await daysOf(home, attached), await daysOf(home, orphan)], [null, 1]);
  });
});
