import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KIB } from '../../src/core/sizes';
import { DAY } from '../support/claude-code-store';
import { cli } from '../support/cli';
import { ask } from '../support/keeper';
import { wordyTurn } from '../support/machine';
import { fillReportedPlaces, heap, taskOutputOf } from '../support/reported-places';
import { scratchEnvironment, writeFile } from '../support/scratch';
import { mountSmallDisk } from '../support/small-disk';
import { TestStore } from '../support/vtcode-store';
import { MockMessages } from './claude-code-mock';
import { ClaudeCodeProgram } from './claude-code-program';
import { CodexModel } from './codex-model';
import { CodexProgram } from './codex-program';
import { VtcodeModel } from './vtcode-model';
import { VtcodeProgram } from './vtcode-program';

describe('Free Up Space beside the real VT Code, Claude Code and Codex', function () {
  this.timeout(300_000);
  const models = { vtcode: new VtcodeModel(), claude: new MockMessages(), codex: new CodexModel() };
  let vtcode: VtcodeProgram | undefined;
  before(() => Promise.all(Object.values(models).map((model) => model.start())));
  after(() => {
    vtcode?.stop();
    for (const model of Object.values(models)) model.stop();
  });

  it('takes all that it suggests while they run, and they carry on and resume', async function () {
    const home = mountSmallDisk(this, '128m');
    Object.assign(process.env, scratchEnvironment(home), { CLAUDE_CODE_TMPDIR: home, VT_SESSION_DIR: '' });
    const store = new TestStore(path.join(home, 'shop'));
    const claude = new ClaudeCodeProgram(home, models.claude.url);
    // Both programs work in the same project, which Claude Code's makes.
    const codex = new CodexProgram(home, models.codex.url);
    vtcode = new VtcodeProgram(home, models.vtcode.url);

    const [ended, open] = [await claude.say('Remember the medlars'), await claude.say('Remember the quinces')];
    const files = fillReportedPlaces({ home, temporary: home, session: ended }, 4 * KIB);
    const ownOutput = heap(taskOutputOf({ temporary: home, session: open }), KIB);
    const filesOf = (id: string) =>
      fs
        .readdirSync(claude.root, { recursive: true, encoding: 'utf8' })
        .flatMap((name) => (name.includes(id) ? path.join(claude.root, name) : []));
    // A session that was written in the last minutes counts as running, whatever its process does.
    const dayAgo = new Date(Date.now() - DAY);
    const letRest = (id: string) => filesOf(id).forEach((file) => fs.utimesSync(file, dayAgo, dayAgo));
    const log = filesOf(ended).find((file) => file.endsWith('.jsonl'))!;
    writeFile(log.replace(/\.jsonl$/, '/tool-results/b1.txt'), wordyTurn('', 3000 * KIB).reply);
    letRest(ended);

    const chat = await vtcode.chat(store);
    const chatted = await chat.ask('Plant the pears');
    let thread = '';
    await codex.serve(async (server) => {
      thread = (await server.call('thread/start', { cwd: codex.project })).thread.id;
      await server.say(thread, 'Plant the plums.');
      await claude.whileOpen(['--resume', open], async (say) => {
        await say('Stay open');
        for (const { root } of [claude, codex, store]) cli({ workspace: root }, 'status');
        const { offers, held } = await ask(claude, 'spaceOn', { folder: home, toTake: true });
        assert.match(held.find(({ label, openIn }) => label === 'Diagnostic logs' && openIn)!.openIn!, /codex/);
        const freed = cli(store, 'free', '--apply', '--also', 'output,archive,archive-rest');
        assert.deepEqual([freed.exit, freed.removed.includes(ended)], [0, true]);
        assert.ok(offers.every(({ units }) => units.every(({ sessions }) => !sessions.includes(open))));
        assert.deepEqual([...Object.values(files), ownOutput].filter(fs.existsSync), [
          ...[files.claudeClone, files.terminalLog, files.logDatabase, files.worktree, ownOutput],
        ]);
        await say('Still there?');
      });
      await server.say(thread, 'Water them.');
    });
    await chat.ask('Prune the pears');
    await chat.close();

    letRest(open);
    assert.equal(cli(store, 'free', '--apply').exit, 0);
    assert.deepEqual(Object.values(files).filter(fs.existsSync), [files.worktree]);
    await claude.say('And now?', `claude --resume ${open}`);
    assert.match(models.claude.requests.at(-1)!, /Remember the quinces.*Stay open.*Still there.*And now/);
    assert.deepEqual(cli({ workspace: claude.root }, 'restore', ended).restored, [ended]);
    await claude.say('And these?', `claude --resume ${ended}`);
    assert.match(models.claude.requests.at(-1)!, /Remember the medlars.*And these/);
    await codex.exec('resume', thread, 'Pick them.');
    assert.match(models.codex.inputs.at(-1)!, /Plant the plums.*Water them.*Pick them/);
    await vtcode.run(store, 'exec', 'resume', chatted, 'Pick the pears');
    assert.match(models.vtcode.inputWith('Pick the pears')!, /Plant the pears.*Prune the pears/);
  });
});
