import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { commandLine } from '../../../../src/core/shell';
import { findStores, findUsualFolders } from '../../../../src/stores/agents';
import { withAutoPrune } from '../../../../src/stores/hermes/config-edit';
import { cli, idsOf } from '../../../support/cli';
import { HermesHome, secondsAgo } from '../../../support/hermes-store';
import { scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { otherProcess } from '../../../support/sqlite';

describe('a Hermes store', () => {
  let home: HermesHome;
  beforeEach(() => (home = new HermesHome()));
  const selected = (...flags: string[]) => idsOf(cli(home, 'prune', ...flags).remove);

  it("selects by Hermes' rules, and gives the reason for each that stays", () => {
    const old = { daysOld: 200 };
    const compressed = { ...old, end_reason: 'compression' };
    const sessions = {
      age: { ...old, archived: 1, ended_at: secondsAgo(0) },
      open: { ...old, open: true },
      'within-limits': { ...old, last_activity_at: secondsAgo(1) },
      'no-end': { ...old, end_reason: 'startup_orphan_reap', ended_at: secondsAgo(1) },
      undated: { ...old, started_at: -5, messages: [{ timestamp: 9e12 }] },
      pinned: { ...compressed, pinned: 1 },
      'pinned 2': { ...old, parent_session_id: 'pinned', model_config: '{not json' },
      'age 2': { ...old, parent_session_id: 'pinned', model_config: '{"_branched_from": "pinned"}' },
      'age 3': { ...old, parent_session_id: 'pinned', source: 'tool' },
      continued: compressed,
      'continued 2': { ...compressed, parent_session_id: 'continued' },
      'within-limits 2': { parent_session_id: 'continued 2' },
      'age 4': { ...compressed, parent_session_id: 'age 4' },
    };
    for (const [id, session] of Object.entries(sessions)) home.add({ id, ...session });
    const { keep, remove } = cli(home, 'prune');
    assert.equal(keep.length + remove.length, 13);
    for (const { id, reasons } of [...keep, ...remove]) assert.deepEqual(reasons, [id.split(' ')[0]], id);
  });

  it('lists, reads and searches the oldest schema', () => {
    home = new HermesHome(undefined, { oldest: true });
    const id = home.add({ daysOld: 200, messages: ['Where is the lynx?', 'In the wood'] });
    assert.deepEqual([cli(home, 'list').sessions[0].title, selected()], ['Where is the lynx?', [id]]);
    assert.deepEqual(idsOf(cli(home, 'search', 'wood').hits), [id]);
  });

  it('reads parts, tool calls and reasoning, and hides what was undone', () => {
    const calls = JSON.stringify([{ function: { name: 'terminal', arguments: '{"command": "ls"}' } }]);
    const id = home.add({
      messages: [
        `\0json:${JSON.stringify([{ type: 'text', text: 'A lynx' }, { type: 'image_url' }])}`,
        { role: 'assistant', reasoning: 'Hmm', tool_calls: calls },
        { role: 'tool', tool_name: 'terminal', content: 'notes.txt' },
        { role: 'user', content: 'otter', active: 0 },
        { role: 'user', content: 'heron', active: 0, compacted: 1 },
      ],
    });
    assert.deepEqual(
      cli(home, 'show', id).turns.flatMap(({ entries }) =>
        entries.map(({ kind, text, output }) => `${kind} ${text || output}`),
      ),
      ['prompt A lynx\n[image_url]', 'reasoning Hmm', 'tool ls', 'tool notes.txt', 'prompt heron'],
    );
    assert.deepEqual(
      ['lynx', 'otter', 'heron'].map((word) => cli(home, 'search', word).hits.length),
      [1, 0, 1],
    );
  });

  it("sees a running Hermes' uncheckpointed commits, and leaves its log alone", async () => {
    const stop = await otherProcess(
      home.file,
      `const db = open(); const add = (id) => db.exec("INSERT INTO sessions (id, source, started_at) VALUES ('" + id + "', 'cli', unixepoch())");
       add('first'); say('open'); process.stdin.on('end', () => { add('second'); db.close(); say('closed'); });`,
    );
    assert.deepEqual(
      cli(home, 'list').sessions.map(({ id, state }) => [id, state]),
      [['first', 'live']],
    );
    assert.ok(fs.statSync(`${home.file}-wal`).size > 0);
    assert.equal(await stop(), 'closed');
    assert.deepEqual(idsOf(cli(home, 'list').sessions), ['first', 'second']);
  });

  it('leaves state.db byte-identical, and never runs hermes, whatever is asked', () => {
    const id = home.add({ daysOld: 200 });
    const bin = scratchFolder();
    fs.chmodSync(writeFile(path.join(bin, 'hermes'), `#!/bin/sh\ntouch '${bin}/ran'`), 0o755);
    const [before, { PATH }] = [home.checksum, process.env];
    process.env.PATH = `${bin}${path.delimiter}${PATH}`;
    const exits = Object.entries({
      'keep-everything on; verify; list; status; prune; reindex; compact; history; trash; undo; search hello; show ID; auto later; auto on; sweep --apply; auto off; clean; trash --empty': 0,
      'prune --apply; prune --apply --permanent; pin ID; unpin ID; compact --apply; trim ID --keep-last 0 --apply; archive ID; forget ID --apply; complete; restore ID': 1,
    }).flatMap(([commands, exit]) =>
      commands.split('; ').map((command) => [command, exit, cli(home, ...command.replace('ID', id).split(' ')).exit]),
    );
    process.env.PATH = PATH;
    assert.deepEqual(
      exits.filter(([, wanted, exit]) => wanted !== exit),
      [],
    );
    assert.deepEqual([home.checksum, fs.readdirSync(bin)], [before, ['hermes']]);
  });

  describe('handing over', () => {
    it('names the root and the profile, and quotes so that a real shell passes each word unchanged', () => {
      const root = path.join(scratchFolder(), "it's $HOME `x` \\ ! 家");
      home = new HermesHome(path.join(root, 'profiles', 'my work'));
      const id = home.add({ id: "-x'; touch $(pwd)/no", daysOld: 200 });
      const bin = scratchFolder();
      fs.chmodSync(writeFile(path.join(bin, 'hermes'), '#!/bin/sh\nprintf "%s\\n" "$HERMES_HOME" "$@"'), 0o755);
      const words = (line: string) =>
        execFileSync('sh', ['-c', line], { cwd: bin, env: { PATH: `${bin}:${process.env.PATH}` }, encoding: 'utf8' })
          .trimEnd()
          .split('\n');
      const commands = (...args: string[]) => cli(home, ...args).handover.commands.map(words);
      const start = [root, '-p', 'my work', 'sessions'];
      const prune = [...start, 'prune', '--older-than', '90', '--include-archived'];
      assert.deepEqual(commands('prune'), [
        [...prune, '--dry-run'],
        [...prune, '--yes'],
      ]);
      assert.deepEqual(commands('pin', '--', id), [[...start, 'pin', '--', id]]);
      assert.deepEqual(commands('compact'), [[...start, 'optimize']]);
      assert.deepEqual(commands('reindex'), [], "Hermes' repair does nothing to a database that opens");
      assert.match(cli(home, 'prune').handover.caveats.join(' '), /no undo.*ignore pins/);
    });

    it('names what only a chain protects, and gives the count that the dry run must not pass', () => {
      const compressed = { daysOld: 200, end_reason: 'compression' };
      home.add({ daysOld: 200 });
      const caveats = () => cli(home, 'prune').handover.caveats.join('\n');
      assert.doesNotMatch(caveats(), /any of these/);
      home.add({ id: 'head', ...compressed, pinned: 1 });
      home.add({ id: 'tail', daysOld: 200, parent_session_id: 'head', title: 'Taxes' });
      home.add({ id: 'early', ...compressed, title: 'Garden' });
      home.add({ id: 'late', parent_session_id: 'early' });
      assert.match(caveats(), /Stop if the dry run lists more than 1 session:/);
      assert.deepEqual(caveats().match(/^•.*/gm), ['• tail (pinned): Taxes', '• early: Garden']);

      assert.deepEqual(cli(home, 'status').notes, []);
      home.configure('sessions: {auto_prune: true}');
      const [{ text, detail }] = cli(home, 'status').notes;
      assert.match(
        `${text} ${detail}`,
        /may delete 2 sessions that Prune keeps.*tail \(pinned\): Taxes; early: Garden/,
      );
      for (let n = 0; n < 10; n++) home.add({ daysOld: 200, parent_session_id: 'head' });
      assert.match(caveats(), /(^•.*pinned.*\n){8}• and 4 more/m);
    });

    it('refuses a word that a terminal would send by itself, and quotes for PowerShell', () => {
      assert.equal(cli(home, 'pin', home.add({ id: 'a\nb' })).error.code, 'unquotable');
      const invocation = { env: { HOME: "C:\\O'Neil’s" }, program: 'x', args: ['-p', '$(y)'] };
      assert.equal(commandLine(invocation, 'powershell'), "$env:HOME='C:\\O''Neil’’s'; x -p '$(y)'");
    });
  });

  describe('config.yaml', () => {
    const retentions: [string, number, boolean][] = [
      ['0', 0, false],
      ['"0"', 0, false],
      ['${DAYS}', 0, false],
      ['${env:DAYS}', 0, false],
      ['" 30 "', 30, false],
      ['7.9', 7, false],
      ['', 90, false],
      ['"7.9"', 90, true],
      ['-1', 90, true],
      ['${UNSET}', 90, true],
      ['$DAYS', 90, true],
      ['yes', 1, true],
      ['[', 90, true],
    ];
    it('reads retention as Hermes does, and blocks the prune where it had to fall back', () => {
      home.add({ daysOld: 200 });
      writeFile(path.join(home.root, '.env'), '\ufeffexport DAYS="0"\r\nAPI_KEY=secret\r\n');
      for (const [written, days, blocked] of retentions) {
        home.configure(`\ufeffsessions:\r\n  retention_days: ${written}\r\n`);
        const status = cli(home, 'status');
        assert.deepEqual(
          [status.policy.retentionDays, status.blocked !== null, cli(home, 'prune').exit],
          [days, blocked, Number(blocked)],
          written,
        );
      }
    });

    it("lets the administrator's value and a flag win, and refuses limits that Hermes lacks", () => {
      const id = home.add({ daysOld: 20 });
      home.configure('sessions: {retention_days: 30}');
      assert.deepEqual([selected(), selected('--max-age-days', '10'), selected('--max-age-days', '0')], [[], [id], []]);
      assert.deepEqual(
        [cli(home, 'prune', '--max-sessions', '1').exit, cli(home, 'auto', 'on', '--max-age-days', '5').exit],
        [2, 2],
      );
      const managed = writeFile(
        path.join(process.env.HERMES_MANAGED_DIR!, 'config.yaml'),
        'sessions: {retention_days: 10}',
      );
      assert.deepEqual(selected(), [id]);
      writeFile(managed, 'sessions: [');
      assert.deepEqual(selected(), []);
    });

    it('reads any value as a decision, by YAML 1.1 and Python truth', () => {
      const id = home.add({ daysOld: 200 });
      for (const [written, on] of Object.entries({
        on: true,
        off: false,
        no: false,
        n: true,
        '"false"': true,
        '""': false,
        null: false,
      })) {
        home.configure(`sessions:\n  auto_prune: ${written}\n`);
        assert.deepEqual([cli(home, 'auto').autoPrune.on, cli(home, 'auto').autoPrune.origin], [on, 'user'], written);
        assert.deepEqual(idsOf(cli(home, 'list').sessions.filter(({ atRisk }) => atRisk)), on ? [id] : []);
      }
    });

    const edits = [
      ['', 'sessions:\n  auto_prune: true\n'],
      ['# only\nkey: ${X}  # kept', '# only\nkey: ${X}  # kept\nsessions:\n  auto_prune: true\n'],
      [
        'sessions: # s\r\n    # why\r\n    a: 010\r\n',
        'sessions: # s\r\n    auto_prune: true\r\n    # why\r\n    a: 010\r\n',
      ],
      ['sessions:\n  auto_prune: "off"  # c\n', 'sessions:\n  auto_prune: true  # c\n'],
      ['sessions:\n  auto_prune:  # c\n  b: 1\n', 'sessions:\n  auto_prune: true  # c\n  b: 1\n'],
      ['sessions:\nmodel: x\n', 'sessions: {auto_prune: true}\nmodel: x\n'],
      ['sessions: {a: 1}\n', 'sessions: {auto_prune: true, a: 1}\n'],
      ['{"model": "x"}', '{"sessions": {auto_prune: true}, "model": "x"}'],
    ];
    it('changes nothing but the one value', () => {
      for (const [before, after] of edits) assert.equal(withAutoPrune(before, true, 'f'), after);
      assert.throws(
        () => withAutoPrune('a: &x {b: 1}\nsessions: &y {c: 1}\nother: *y\n', true, 'f'),
        /cannot safely edit/,
      );
    });

    it('takes the last of a repeated key, and names what it cannot read', () => {
      const twice = 'sessions: {auto_prune: no}\nsessions: {auto_prune: off}\n';
      assert.equal(withAutoPrune(twice, true, 'f'), twice.replace('off', 'true'));
      assert.throws(() => withAutoPrune('a: 1\nb: c: d\n', true, 'f'), /f cannot be read: .* at line 2, column 4\./);
      assert.throws(() => withAutoPrune('a: 1\n---\nb: 2\n', true, 'f'), /more than one document/);
    });

    it('is written through a link, with its mode and BOM, and never when it is broken', () => {
      const real = writeFile(path.join(scratchFolder(), 'real.yaml'), '\ufeffa: 1\n');
      fs.chmodSync(real, 0o640);
      fs.symlinkSync(real, home.config);
      cli(home, 'auto', 'off');
      assert.deepEqual(
        [fs.readFileSync(real, 'utf8'), fs.statSync(real).mode & 0o777],
        ['\ufeffa: 1\nsessions:\n  auto_prune: false\n', 0o640],
      );
      writeFile(real, 'a: [');
      const before = snapshot(path.dirname(real));
      assert.match(cli(home, 'auto', 'off').error.message, /cannot be read/);
      assert.deepEqual(snapshot(path.dirname(real)), before);
    });
  });

  it('finds each profile, and takes a stray state.db for a store only when pointed at it', async () => {
    const root = path.join(process.env.HOME!, '.hermes');
    for (const place of ['', 'profiles/work', 'profiles/.hidden']) new HermesHome(path.join(root, place));
    const names = async () => (await findUsualFolders()).flatMap(({ stores }) => stores.map(({ name }) => name));
    assert.deepEqual(await names(), ['default', 'work']);
    assert.equal(cli({ workspace: root }, 'status').root, root);
    process.env.HERMES_HOME = '~/other/profiles/play';
    new HermesHome(path.join(process.env.HOME!, 'other/profiles/play'));
    assert.deepEqual(await names(), ['play', 'default', 'work']);
    const stray = path.dirname(writeFile(path.join(scratchFolder(), 'state.db'), 'something else'.repeat(99)));
    assert.deepEqual([await findStores(stray), cli({ workspace: stray }, 'list').error.code], [[], 'foreign']);
  });
});
