import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { uncancellable } from '../../../../src/core/job';
import { survey } from '../../../../src/keeper/library/survey';
import { findStores, findUsualFolders } from '../../../../src/stores/agents';
import { openStore } from '../../../../src/stores/open-store';
import { cli, idsOf, runCli } from '../../../support/cli';
import { ask, contextOf } from '../../../support/keeper';
import { onMachine } from '../../../support/machine';
import { message, OpenClawAgent, ran, replied, said, transcriptOf, zstdOf } from '../../../support/openclaw-store';
import { bytesUnder, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { execIn, otherProcess } from '../../../support/sqlite';

describe('an OpenClaw store', () => {
  let agent: OpenClawAgent;
  beforeEach(() => (agent = new OpenClawAgent()));
  const sessions = async () => (await survey(contextOf(agent))).sessions;
  const titles = async () => (await sessions()).map(({ id }) => contextOf(agent).store.titleOf(id)).sort();
  const show = (id: string) => runCli(['--dir', agent.root, 'show', id]).stdout;
  const hitsOf = (word: string) => idsOf(cli(agent, 'search', word).hits);

  it('lists, reads and searches every form of transcript', () => {
    const ids = {
      plain: agent.add([said('About plain')]),
      packed: agent.add([said(`${'Filler. '.repeat(200)}About packed`)]),
      coldfile: agent.add([]),
      coldblob: agent.add([]),
      deleted: 'deleted-one',
      rowonly: 'row-only',
      reset: 'reset-one',
      older: 'older-one',
    };
    agent.freeze(ids.coldfile, [said('About coldfile')], 'file');
    agent.freeze(ids.coldblob, [said('About coldblob')], 'sqlite');
    agent.archive(ids.deleted, [said('About deleted')]);
    fs.rmSync(agent.archive(ids.rowonly, [said('About rowonly')]));
    agent.addFile('reset-one.jsonl.reset.2026-03-01T10-00-00.000Z', transcriptOf(ids.reset, [said('About reset')]));
    agent.addFile('older-one.jsonl', transcriptOf(ids.older, [said('About older', {})]));

    const listed = cli(agent, 'list').sessions;
    assert.deepEqual(idsOf(listed), Object.values(ids).sort());
    assert.deepEqual(new Set(listed.map(({ state, turns }) => `${state} ${turns}`)), new Set(['completed 1']));
    for (const [word, id] of Object.entries(ids)) {
      assert.deepEqual(hitsOf(`about ${word}`), [id]);
      assert.match(show(id), new RegExp(`About ${word}\\n`));
    }
    assert.deepEqual([hitsOf('credentialword'), hitsOf('indexword')], [[], []]);
  });

  it('counts a transcript and its copies once, and reads the fullest', async () => {
    const [first, second] = [said('First question here'), said('Second question here')];
    const id = agent.add([first, second]);
    agent.addFile(`${id}.jsonl`, transcriptOf(id, [first]));
    agent.addFile(`${id}.checkpoint.0b0c.jsonl`, transcriptOf(id, [first]));
    agent.addFile(`${id}.jsonl.bak.2026-03-01T10-00-00.000Z`, transcriptOf(id, [first]));
    agent.addFile(`${id}.trajectory.jsonl`, '{"type":"session.started"}\n');
    const file = agent.archive('gone', [said('A deleted question')]);
    assert.deepEqual(await titles(), ['Deleted: A deleted question', 'First question here']);
    const turns = Object.fromEntries((await sessions()).map((each) => [each.id, each.turns]));
    assert.deepEqual(turns, { [id]: 2, gone: 1 });
    assert.equal((await sessions()).find((each) => each.id === 'gone')?.bytes, 2 * fs.statSync(file).size);
    assert.deepEqual([hitsOf('first'), cli(agent, 'backfill').candidateCount], [[id], 3]);
  });

  it('keeps two conversations under one id apart, and a fork apart from its parent', async () => {
    agent.archive(agent.add([said('After the reset')]), [said('Before the reset')], 'reset');
    agent.add([said('After the reset'), said('And then the fork')]);
    assert.deepEqual(await titles(), ['After the reset', 'After the reset', 'Before the reset']);
  });

  it('finds each transcript before any scan as a scan does', async () => {
    const [first, second] = [said('About pears'), said('And plums')];
    const write = (name: string, id: string, records: object[]) =>
      writeFile(path.join(agent.root, 'sessions', name), transcriptOf(id, records));
    const id = agent.add([first]);
    write(`${id}-topic-7.jsonl`, id, [first, second]);
    write(`${id}.jsonl.reset.2026-03-01`, id, [said('Before the reset')]);
    write('other.jsonl', 'other', [said('About figs')]);
    const scanned = await sessions();
    assert.deepEqual(scanned.map(({ turns }) => turns).sort(), [1, 1, 2]);

    const { store } = contextOf(agent);
    for (const { id } of scanned) {
      const unscanned = openStore(store.ref);
      assert.deepEqual(
        [unscanned.titleOf(id), unscanned.pathOf({ id, kind: 'session' })],
        [store.titleOf(id), store.pathOf({ id, kind: 'session' })],
      );
    }
    assert.equal(openStore(store.ref).has({ id: `${id}-topic-7`, kind: 'session' }), false);
  });

  it('accounts for every byte', async () => {
    agent.add([said('Hello orchard')]);
    agent.freeze(agent.add([]), [said('Cold one')], 'file');
    agent.archive('gone', [said('A deleted question')]);
    agent.addFile('cold/unknown.zst', 'stray');
    writeFile(path.join(agent.root, 'agent/auth-profiles.json'), '{"key": 1}');
    writeFile(`${agent.file}.bak`, 'backup');
    const { bytes, categories } = await survey(contextOf(agent));
    assert.equal(bytes, bytesUnder(agent.root));
    assert.deepEqual(idsOf(categories), ['backups', 'indexes', 'other', 'sessions', 'transcript-files']);
  });

  it('shows pins, running sessions, labels and subagents as OpenClaw has them', async () => {
    const parent = agent.add([said('Main work')], {
      key: 'agent:main:main',
      node: { pinned_at: 1, label: 'My label' },
    });
    const child = agent.add([said('Do a part')], { node: { spawned_by: 'agent:main:main', status: 'running' } });
    const crashed = agent.add([said('Long ago')], { node: { status: 'running' }, window: { updated_at: 1 } });
    const facts = (await sessions()).map(({ id, state, pin, parentId }) => [id, [state, pin?.by, parentId]]);
    assert.deepEqual(Object.fromEntries(facts), {
      [parent]: ['completed', 'owner', null],
      [child]: ['live', undefined, parent],
      [crashed]: ['completed', undefined, null],
    });
    assert.ok((await titles()).includes('My label'));
  });

  it("shows a call with its result, counts cached input and cost, and takes no title from OpenClaw's own words", () => {
    const usage = { input: 10, output: 5, cacheRead: 100, cacheWrite: 1, cost: { total: 0.25 } };
    const id = agent.add([
      said('[OpenClaw heartbeat poll]'),
      replied('HEARTBEAT_OK', { usage }),
      said('Sender (untrusted metadata):\n```json\n{"name": "x"}\n```\n\n[Sun 2026-03-01 10:00 UTC] List the pears'),
      ...ran('ls pears', 'bosc'),
      replied('There is one.', { usage, model: 'some-model' }),
    ]);
    assert.match(show(id), /^List the pears\n.*1 turn · at least 222 tokens in, 10 out · about \$0\.50 · some-model/);
    assert.match(show(id), /From OpenClaw:\n.*heartbeat[^]*exec:\n {2}ls pears\n {2}\| bosc\n/);
  });

  it('reads on from any cursor as it reads from the start', async () => {
    const record = fc.constantFrom(
      [said('Ask')],
      [replied('Say', { usage: { input: 1, cost: { total: 1 } } })],
      ran('ls', 'x'),
    );
    const property = fc.asyncProperty(
      fc.array(record, { maxLength: 90, size: 'max' }),
      fc.nat(2),
      async (groups, form) => {
        agent = new OpenClawAgent();
        const id = form === 0 ? agent.add(groups.flat()) : 'some-id';
        if (form === 1) agent.archive(id, groups.flat());
        if (form === 2) agent.addFile(`${id}.jsonl`, transcriptOf(id, groups.flat()));
        const reader = contextOf(agent).store.transcripts!.open(id, uncancellable);
        const from = async (cursor?) => {
          const passages = [];
          for await (const passage of reader.read(cursor)) passages.push(passage);
          return passages;
        };
        const whole = await from();
        for (const [place, { cursor }] of whole.entries()) assert.deepEqual(await from(cursor), whole.slice(place));
        assert.equal(
          whole.filter(({ opensTurn }) => opensTurn).length,
          groups.filter(([{ message }]) => message.role === 'user').length,
        );
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 12 });
  });

  it('follows a session that grows, and one that OpenClaw deletes', async () => {
    const id = agent.add([said('First question')]);
    const text = async () => (await ask(agent, 'brief', { id })).text;
    assert.match(await text(), /First question/);
    agent.append(id, [said('Second question')]);
    assert.match(await text(), /Second question/);
    agent.dropRows(id);
    agent.archive(id, [said('First question'), said('Second question')]);
    assert.match(await text(), /Second question/);
  });

  it('names what it cannot read, and reads the rest', async () => {
    const good = agent.add([said('Still here')]);
    agent.insert('transcript_events', {
      session_id: good,
      seq: 9,
      event_zstd: Buffer.from('not zstd at all, really not'),
    });
    agent.addFile('other.jsonl', '{"level":"info"}\n');
    const packed = zstdOf(transcriptOf('cut', [said('Before the cut'), replied('x'.repeat(900))]));
    agent.addFile('cut.jsonl.deleted.2026-03-01T10-00-00.000Z.zst', packed.subarray(0, -300));
    fs.writeFileSync(agent.archive('mended', [said('The row is whole')]), 'this copy of it is ruined');
    const found = Object.fromEntries((await sessions()).map(({ id, state, problem }) => [id, `${state}: ${problem}`]));
    assert.deepEqual([found[good], found.mended], ['completed: null', 'completed: null']);
    assert.match(found.other, /^unreadable: It is not an OpenClaw transcript/);
    assert.match(found.cut, /^unreadable: Its zstd data cannot be unpacked/);
    assert.match(show(good), /1 line could not be read/);
    assert.match(show('cut'), /Before the cut/);
  });

  it('lists the files beside a database that it cannot read, and says so', async () => {
    execIn(agent.file, 'ALTER TABLE transcript_events RENAME TO later_events');
    assert.equal(cli(agent, 'list').error.code, 'foreign');
    agent.addFile('older.jsonl', transcriptOf('older', [said('An older one')]));
    const { sessions, notes } = await survey(contextOf(agent));
    assert.deepEqual([idsOf(sessions), notes?.[0].text], [['older'], 'Its database cannot be read']);
  });

  it('changes no byte by any command, and sees every commit of a writer', async () => {
    const id = agent.add([said('Always use tabs here')]);
    agent.archive('gone', [said('A deleted question')]);
    const files = () => Object.entries(snapshot(agent.state, /-(wal|shm)$/));
    const before = files();
    const lines = `status|list|search tabs|backfill --apply|prune --apply --permanent|clean --apply|compact --apply|pin ${id}|unpin ${id}|archive ${id}|forget ${id} --apply|reindex|sweep --apply|free --apply|keep-everything on|leave --apply`;
    for (const line of lines.split('|')) assert.notEqual(cli(agent, ...line.split(' ')).exit, 2, line);
    assert.deepEqual(files(), before);

    const stop = await otherProcess(
      agent.file,
      `const db = open(); let seq = 2; say(seq);
       const add = db.prepare("INSERT INTO transcript_events VALUES ('${id}', ?, ?, NULL)");
       const timer = setInterval(() => {
         if (ending) { say(seq); clearInterval(timer); } else add.run(seq++, ${JSON.stringify(JSON.stringify(said('More')))});
       }, 2);`,
    );
    for (let round = 0; round < 20; round++) await sessions();
    const written = await stop();
    assert.equal((await sessions()).find((each) => each.id === id)?.turns, written - 1);
  });

  it('hands over its cleanup, compaction and backfill, naming the state folder and the agent', () => {
    agent = new OpenClawAgent(path.join(scratchFolder(), "it's $HOME 家/.openclaw-work"), { name: 'helper' });
    const bin = scratchFolder();
    fs.chmodSync(writeFile(path.join(bin, 'openclaw'), '#!/bin/sh\necho "$OPENCLAW_STATE_DIR $*"'), 0o755);
    const received = (...args: string[]) =>
      cli(agent, ...args).handover.commands.map((line: string) =>
        execFileSync('sh', ['-c', line], { env: { PATH: `${bin}:${process.env.PATH}` }, encoding: 'utf8' })
          .replace(`${agent.state} `, '')
          .trim(),
      );
    assert.deepEqual(
      ['prune', 'compact', 'backfill'].flatMap((command) => received(command)),
      [
        'sessions cleanup --agent helper --dry-run',
        'sessions cleanup --agent helper --enforce',
        'doctor --session-sqlite compact --session-sqlite-agent helper',
        'memory session-backfill --agent helper',
        'memory session-backfill --agent helper --apply',
      ],
    );
    assert.equal(cli(agent, 'prune', '--apply').exit, 1);
    const copy = new OpenClawAgent(agent.state, { name: 'helper (copy)' });
    assert.deepEqual([cli(copy, 'prune').error.code, cli(copy, 'backfill').handover], ['unquotable', undefined]);
  });

  it('claims neither that its cleanup is off nor that it would free nothing', () => {
    agent.add([message('user', 'Hello')]);
    const output = ['status', 'sweep', 'free'].map((command) => runCli(['--dir', agent.root, command]).stdout).join('');
    assert.match(output, /Auto-prune +Unknown\. OpenClaw cleans up by itself[^]*Advice +Only the agent knows/);
    assert.doesNotMatch(output, /is off|within your limits/);
  });

  it('is one store for each agent, and is found in a home only if that is named', async () => {
    const home = fs.realpathSync(process.env.HOME!);
    const state = path.join(home, '.openclaw');
    const roots = [new OpenClawAgent(state).root, new OpenClawAgent(state, { name: 'old', hasDatabase: false }).root];
    const rootsIn = async (folder: string, named: boolean) =>
      (await findStores(folder, { named })).map(({ root }) => root);
    assert.deepEqual([await rootsIn(home, false), await rootsIn(home, true)], [[], roots]);
    assert.deepEqual(await rootsIn(path.join(roots[1], 'sessions'), true), [roots[1]]);
    assert.deepEqual(
      (await findUsualFolders()).map(({ folder }) => folder),
      [state],
    );
    assert.deepEqual(onMachine('stores', '--scan', path.dirname(state)).stores, []);
    writeFile(path.join(state, 'openclaw.json'), '{}');
    assert.deepEqual(
      onMachine('stores', '--scan', state)
        .stores.map(({ root }) => root)
        .sort(),
      roots,
    );
    const other = scratchFolder();
    writeFile(path.join(other, 'agents/writer/sessions/notes.jsonl'), '{}');
    assert.deepEqual(await rootsIn(other, true), []);
  });
});
