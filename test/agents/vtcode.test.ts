import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { CLI, cli, idsOf } from '../support/cli';
import { tryEveryRoute } from '../support/routes';
import { eventually, scratchFolder, snapshot, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor, type Workbench } from '../support/workbench';
import { DELEGATE, DELEGATED, VtcodeModel } from './vtcode-model';
import { turnsOf, VtcodeProgram } from './vtcode-program';

describe('the real VT Code', () => {
  let model: VtcodeModel, vtcode: VtcodeProgram, store: TestStore;
  beforeEach(async () => {
    process.env.VT_SESSION_DIR = '';
    model = await new VtcodeModel().start();
    vtcode = new VtcodeProgram(process.env.HOME!, model.url);
    store = new TestStore();
  });
  afterEach(() => {
    vtcode.stop();
    model.stop();
  });

  async function chatOnce(...prompts: string[]): Promise<string> {
    const chat = await vtcode.chat(store);
    let id = '';
    for (const prompt of prompts) id = await chat.ask(prompt);
    await chat.close();
    return id;
  }

  /** VT Code cleans up whenever it runs: sessions as it starts, and resume files as it ends. */
  async function cleanUp(): Promise<string[]> {
    const before = store.ids();
    await vtcode.exec(store, 'Sweep the yard');
    return before.filter((id) => !store.has(id));
  }

  describe('beside the installed VSIX', () => {
    const open = sharedEditor();

    /** The prompt is in lower case, since Playwright types capitals without Shift, and VT Code goes by the keys. */
    async function resumeWithOneClick(editor: Workbench, title: string, prompt: string): Promise<string> {
      await editor.clickInline(title, 'Resume in Terminal');
      const terminal = editor.page.locator('.terminal-wrapper.active');
      const submit = async (line: string): Promise<void> => {
        await terminal.locator('textarea').pressSequentially(line);
        await terminal.getByText(line).first().waitFor();
        await terminal.locator('textarea').press('Enter');
      };
      await terminal.getByText('That was reply').last().waitFor();
      // VT Code waits only 50 ms for the terminal's colours. A later answer ends up in its input, which this clears.
      await terminal.locator('textarea').press('Control+u');
      await terminal.getByText('@files').waitFor();
      await submit(prompt);
      await terminal
        .getByText(`reply ${model.inputs.indexOf(await eventually(() => model.inputWith(prompt))) + 1}.`)
        .waitFor();
      await editor.screenshot(`resumed ${title}`);
      await terminal.locator('textarea').press('Control+d');
      await eventually(() => cli(store, 'list', '--state', 'live').sessions.length === 0);
      await editor.runCommand('Terminal: Kill All Terminals');
      return model.inputWith(prompt)!;
    }

    it('does the main job', async function () {
      this.timeout(400_000);
      const dear = await chatOnce('Graft the pomelo', DELEGATE);
      const subagent = store.ids().find((id) => id !== dear)!;
      const lost = [await vtcode.exec(store, 'Weigh the quinces'), await chatOnce('Label the medlars')];
      const kept = await vtcode.exec(store, 'Water the loquat');
      vtcode.age(store, [dear, subagent, ...lost], 40);
      const settings = {
        'terminal.integrated.env.linux': { PATH: `${vtcode.bin}:/usr/bin:/bin`, HISTFILE: '/dev/null' },
        'terminal.integrated.gpuAcceleration': 'off',
        'terminal.integrated.stickyScroll.enabled': false,
      };
      const editor = await open(store.workspace, { env: { VT_SESSION_DIR: '' }, settings });

      // The warning names exactly what VT Code then deletes, and a pin covers the subagent.
      await editor.statusItem.getByText('4 sessions at risk').waitFor();
      await editor.showSidebar();
      await editor.clickInline('Graft the pomelo', 'Pin');
      await editor.statusItem.getByText('2 sessions at risk').waitFor();
      await editor.row('2 sessions at risk').click();
      await editor.row('Graft the pomelo').waitFor({ state: 'detached' });
      assert.deepEqual((await editor.sessionTitles()).sort(), ['Label the medlars', 'Weigh the quinces']);
      await editor.screenshot('real sessions at risk');
      await editor.row('2 sessions at risk').click();
      assert.deepEqual(await cleanUp(), lost);
      await editor.statusItem.getByText('not kept').waitFor();

      // The pinned session resumes, although VT Code has deleted its resume file.
      assert.equal(fs.existsSync(vtcode.resumeFile(dear)), false);
      assert.match(
        await resumeWithOneClick(editor, 'Graft the pomelo', 'where were we'),
        /Graft the pomelo.*tool_calls/,
      );
      assert.equal(turnsOf(store, dear), 3);

      // So does a kept one of which VT Code has deleted everything, and its log goes on.
      vtcode.age(store, [kept], 40);
      await editor.runCommand('Session Keeper: Protection');
      await editor.choose('Turn On Keep Everything');
      await editor.toast('Keep Everything is on').waitFor();
      assert.deepEqual([await cleanUp(), fs.existsSync(vtcode.resumeFile(kept))], [[kept], false]);
      await editor.catchUpTo(/Water the loquat.*archived/);
      assert.match(await resumeWithOneClick(editor, 'Water the loquat', 'and the feijoa'), /Water the loquat/);
      assert.equal(turnsOf(store, kept), 2);

      // A running session survives a prune, and VT Code reads what Undo and Reindex leave.
      const torn = await vtcode.exec(store, 'Sort the pitaya');
      const chat = await vtcode.chat(store);
      const running = await chat.ask('Keep picking');
      const yard = idsOf(cli(store, 'list').sessions.filter(({ title }) => title === 'Sweep the yard'));
      vtcode.age(store, [...yard, running], 40);
      const files = () => [...yard, torn].map((id) => snapshot(store.file(id), /retention-pin/));
      fs.truncateSync(store.file(torn, 'manifest.json'), 40);
      await editor.runCommand('Session Keeper: Prune Sessions');
      await editor.quickPick.getByText('move 2 sessions').waitFor();
      await editor.quickPick.getByRole('button', { name: 'OK' }).click();
      await editor.toast('Moved 2 sessions').waitFor();
      assert.deepEqual(
        [...yard, running].map((id) => store.has(id)),
        [false, false, true],
      );
      await editor.runCommand('Session Keeper: Undo Last Removal');
      await editor.toast('Restored 2 sessions').waitFor();
      await editor.runCommand('Session Keeper: Reindex');
      await editor.toast('Repaired 1 session').waitFor();
      await editor.screenshot('real main job');
      // VT Code rewrites the metadata of a session that it opens, unless it accepts it as it is.
      const asLeft = files();
      for (const id of [...yard, torn])
        assert.match(await vtcode.run(store, 'session-store', 'inspect', id), /turns?\W+1\b/i);
      assert.deepEqual(files(), asLeft);
      assert.equal(await chat.ask('Pick the last row'), running);
      await chat.close();
      assert.deepEqual([turnsOf(store, running), await cleanUp()], [2, []]);
    });
  });

  it('resumes a session that was pinned only after its resume file had gone, from the command line', async () => {
    const id = await chatOnce('Graft the pomelo', 'Label the medlars');
    vtcode.age(store, [id], 20);
    await cleanUp();
    assert.equal(fs.existsSync(vtcode.resumeFile(id)), false);
    cli(store, 'pin', id);
    const chat = await vtcode.chat(store, `'${process.execPath}' '${CLI}' resume ${id}`);
    assert.equal(await chat.ask('Where were we'), id);
    await chat.close();
    assert.match(model.inputWith('Where were we')!, /Graft the pomelo.*reply \d.*Label the medlars.*reply \d/);
    const prompts = cli(store, 'show', id).turns.flatMap(({ turn, entries }) =>
      entries.flatMap(({ kind, text }) => (kind === 'prompt' ? `${turn} ${text}` : [])),
    );
    assert.deepEqual(prompts, ['1 Graft the pomelo', '2 Label the medlars', '3 Where were we']);
  });

  it('keeps a running session through every route', async () => {
    await vtcode.exec(store, 'Weigh the quinces');
    const chat = await vtcode.chat(store);
    const id = await chat.ask('Keep picking');
    vtcode.age(store, [id], 40);
    await tryEveryRoute(store, [id], (route) => assert.ok(store.has(id, 'events.jsonl'), route));
    assert.match(cli(store, 'resume', id).error.message, /open in VT Code right now/);
    await chat.ask('Pick the last row');
    await chat.close();
    assert.equal(turnsOf(store, id), 2);
  });

  it("gives backfill neither a template's text nor a scheduled run's prompt", async () => {
    const [own, template, task] = ['Always weigh the quinces.', 'Always peel the', 'Always oil the press.'];
    const later = 'Always shut the gate.';
    writeFile(path.join(store.root, 'prompts/templates/peel.md'), `${template} $1`);
    const chat = await vtcode.chat(store);
    await chat.submit('/peel pears');
    await chat.shows(`${template} pears`);
    chat.tmux('send-keys', 'Enter');
    await chat.shows('That was reply');
    await chat.ask(own);
    await chat.close();
    // The scheduler starts each run in just this way.
    const run = path.join(process.env.HOME!, '.local/state/vtcode/scheduled_tasks/runs/task/1');
    fs.mkdirSync(run, { recursive: true });
    const before = store.ids();
    await vtcode.run(store, 'exec', '--events', path.join(run, 'events.jsonl'), task);
    const resumed = await vtcode.chat(store, `vtcode --resume ${store.ids().find((id) => !before.includes(id))!}`);
    await resumed.ask(later);
    await resumed.close();
    cli(store, 'backfill', '--apply');
    const offered = cli(store, 'memories').memories.filter(({ role }) => role === 'user');
    assert.deepEqual(offered.map(({ text }) => text).sort(), [later, own]);
    const hits = (...flags: string[]) => cli(store, 'search', 'Always', ...flags).hits.length;
    assert.deepEqual([hits(), hits('--mine')], [4, 2]);
  });

  it('gives backfill only what the user asked for, and gets the accepted rules wherever the project lies', async () => {
    const rule = 'Always run the alpaca check before you commit.';
    await chatOnce(rule, DELEGATE);
    cli(store, 'backfill', '--apply');
    const offered = cli(store, 'memories').memories.filter(({ role }) => role === 'user');
    assert.deepEqual(offered.map(({ text }) => text).sort(), [rule, DELEGATE]);
    assert.ok(model.inputWith(DELEGATED));

    const places = {
      'the top of a repository': '',
      'inside one': 'packages/shop',
      'ignored by one': '',
      'outside any': '',
    };
    for (const [place, folder] of Object.entries(places)) {
      const top = scratchFolder();
      if (place !== 'outside any') execFileSync('git', ['init', '-q', top]);
      writeFile(path.join(top, '.gitignore'), place === 'ignored by one' ? '.vtcode/**\n' : '.vtcode/\n');
      const project = new TestStore(path.join(top, folder));
      project.add({ turns: [{ prompt: rule }] });
      cli(project, 'backfill', '--apply');
      const { warning, importedBy } = cli(project, 'memories', '--accept', cli(project, 'memories').memories[0].id);
      await vtcode.exec(project, `Say hello from ${place}`);
      assert.deepEqual(
        [place, warning, importedBy === null, model.inputWith(`hello from ${place}`)?.includes('alpaca check')],
        [place, null, place === 'the top of a repository', true],
      );
    }
  });
});
