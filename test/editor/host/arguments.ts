import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import released from '../../upgrade/released-0.2.0.json';
import { ClaudeHome, turn } from '../../support/claude-code-store';
import { eventually, readJson, removeScratchFolders, scratchFolder, writeFile } from '../../support/scratch';
import { DAY, TestStore } from '../../support/vtcode-store';

// The arguments that the commands of 0.2.0 accept from a key binding, a link or another extension. They are a promise,
// so a call here is never changed to make it pass. Each is judged by its effect, never by a row or a message's wording.
// The tests share two stores, and each goes on from where the last one left them.

type Row = Record<string, unknown>;

const execute = (id: string, ...args: unknown[]) => Promise.resolve(vscode.commands.executeCommand(id, ...args));
const command = (name: string, ...args: unknown[]) => execute(`sessionKeeper.${name}`, ...args);

/** Presses Enter in each picker until the command ends. */
function accepting(running: Promise<unknown>): Promise<unknown> {
  const timer = setInterval(() => {
    void execute('quickInput.accept');
  }, 150);
  return running.finally(() => clearInterval(timer));
}

/** The folder through which user.ts is asked. Desktop VS Code has nobody there, and refuses dialogs in tests. */
const USER = process.env.SUITE_USER;

function asking<T>(request: string, work: () => Promise<T>): Promise<T> {
  const file = writeFile(path.join(USER!, request), '');
  return work().finally(() => fs.rmSync(file));
}

const confirming = (name: string, ...args: unknown[]) => asking('confirm', () => command(name, ...args));

async function copied(name: string, ...args: unknown[]): Promise<string> {
  await vscode.env.clipboard.writeText('');
  await command(name, ...args);
  return vscode.env.clipboard.readText();
}

const tabs = (): vscode.Tab[] => vscode.window.tabGroups.all.flatMap((group) => group.tabs);
const tabShows = (title: string) => eventually(() => tabs().some(({ label }) => label.includes(title)));

/** Waits until the webview has the one text from a session, and not the other. */
function pageShows(text: string, absent: string): Promise<boolean> {
  const file = writeFile(path.join(USER!, 'page'), '');
  return asking('read', () =>
    eventually(() => {
      const page = fs.readFileSync(file, 'utf8');
      assert.ok(page.includes(text) && !page.includes(absent), `Wanted "${text}" without "${absent}": ${page}`);
      return true;
    }),
  );
}

export function defineArguments(): void {
  describe('the arguments of 0.2.0', function () {
    // A command that does not understand its argument asks, and would wait for ever.
    this.timeout(60_000);
    const extension = vscode.extensions.getExtension('session-keeper.session-keeper')!;
    const added = (): string[] => vscode.workspace.getConfiguration('sessionKeeper').get('addedStores')!;
    const itWithUser = USER ? it : it.skip;

    async function cli(folder: string, ...args: string[]) {
      const script = path.join(extension.extensionPath, 'dist/cli.js');
      const { stdout } = await promisify(execFile)(process.execPath, [script, '--dir', folder, '--json', ...args], {
        env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
      });
      return JSON.parse(stdout);
    }

    // The first store is the one that is named. With a second, a command that ignored `root` would have to ask.
    let store: TestStore;
    let other: TestStore;
    let root: string;
    const inStore = (...args: string[]) => cli(store.workspace, ...args);
    const add = (id: string, prompt: string, more = {}, to = store): string =>
      to.add({ id, turns: [{ prompt }], ...more });
    const isPinned = (id: string, of = store): boolean => of.has(id, 'retention-pin.json');
    const logOf = (id: string): string => fs.readFileSync(store.file(id, 'events.jsonl'), 'utf8');
    const lose = (id: string): void => fs.rmSync(store.file(id), { recursive: true });

    /** Two lives of one id, each in the trash and in the archive. Gives their batches, the earlier first. */
    async function addTwoLives(...ids: string[]): Promise<string[]> {
      for (const life of ['First life', 'Second life']) {
        for (const id of ids) add(id, life, { daysOld: 400 });
        await inStore('prune', '--max-age-days', '300', '--apply');
        for (const id of ids) add(`${id}-copy`, life, { daysOld: 400 });
        await inStore('archive', ...ids.map((id) => `${id}-copy`));
      }
      return [...new Set<string>((await inStore('trash')).items.map(({ batch }: Row) => batch))].sort();
    }

    let batches: string[];
    before(async () => {
      await extension.activate();
      [store, other] = ['named', 'other'].map((name) => new TestStore(path.join(scratchFolder(), name)));
      root = store.root;
      batches = await addTwoLives('twice', 'doomed');
      add('apple', 'Peel the apple');
      add('pear', 'Slice the pear');
      add('plum', 'Stone the plum', {}, other);
      await command('addStore', store.workspace);
      await command('addStore', other.workspace);
    });
    afterEach(async () => {
      await execute('workbench.action.closeQuickOpen');
      await vscode.window.tabGroups.close(tabs());
    });
    after(removeScratchFolders);

    it('still answers to every command id of 0.2.0', async () => {
      const registered = await vscode.commands.getCommands();
      assert.deepEqual(
        released.commands.filter((id) => !registered.includes(id)),
        [],
      );
    });

    it('takes {root, id} to pin, unpin and copy a session', async () => {
      await command('pin', { root, id: 'apple' });
      assert.deepEqual([isPinned('apple'), isPinned('pear')], [true, false]);
      await command('unpin', { root, id: 'apple' });
      assert.equal(isPinned('apple'), false);
      await accepting(command('pinWithReason', { root, id: 'pear' }));
      assert.deepEqual([isPinned('apple'), isPinned('pear')], [false, true]);
      await command('unpin', { root, id: 'pear' });
      assert.equal(await copied('copyId', { root, id: 'pear' }), 'pear');
      assert.match(await copied('copyAsContext', { root, id: 'pear' }), /Slice the pear/);
    });

    it('takes a selection as second argument, across stores, if it holds the first', async () => {
      const [apple, pear, plum] = [
        { root, id: 'apple' },
        { root, id: 'pear' },
        { root: other.root, id: 'plum' },
      ];
      const pins = () => [isPinned('apple'), isPinned('pear'), isPinned('plum', other)];
      assert.equal(await copied('copyId', pear, [apple, pear]), 'apple\npear');
      await command('pin', apple, [apple, pear, plum]);
      assert.deepEqual(pins(), [true, true, true]);
      await command('unpin', apple, [pear, plum]);
      assert.deepEqual(pins(), [false, true, true]);
      await command('unpin', plum, [pear, plum]);
      assert.deepEqual(pins(), [false, false, false]);
    });

    it('takes {root, id} to complete, reindex and archive a session, and {root} for all', async () => {
      const ids = ['open-1', 'open-2', 'torn-1', 'torn-2'];
      for (const id of ids) add(id, 'Wash the grapes', id.startsWith('open') ? { closed: false, daysOld: 40 } : {});
      for (const id of ids.slice(2)) fs.rmSync(store.file(id, 'index/turns.json'));
      const states = () => ids.slice(0, 2).map((id) => readJson(store.file(id, 'manifest.json')).status);
      const indexed = () => ids.slice(2).map((id) => store.has(id, 'index/turns.json'));
      await command('markCompleted', { root, id: 'open-1' });
      assert.deepEqual(states(), ['completed', 'active']);
      await command('markAllCompleted', { root });
      assert.deepEqual(states(), ['completed', 'completed']);
      await command('reindex', { root, id: 'torn-1' });
      assert.deepEqual(indexed(), [true, false]);
      await command('reindex', { root });
      assert.deepEqual(indexed(), [true, true]);
      await command('archive', { root, id: 'torn-1' });
      assert.deepEqual([store.has('torn-1'), store.has('torn-2')], [false, true]);
    });

    it('takes {root, id} and a turn to open a transcript', async () => {
      await command('open', { root, id: 'apple' });
      await tabShows('Peel the apple');
      // So many turns take several pages.
      const turns = Array.from({ length: 400 }, (_, n) => ({ prompt: `Count to ${n + 1}.` }));
      await command('open', { root, id: store.add({ id: 'long', turns }), turn: 390 });
      await tabShows('Count to 1.');
      if (USER) await pageShows('Count to 390.', 'Count to 2.');
    });

    it('takes a generation to read and restore an archived copy', async () => {
      const [first, second] = [1, 2].map((generation) => ({ root, id: 'twice-copy', generation }));
      assert.match(await copied('copyAsContext', first), /First life/);
      await command('open', first);
      await tabShows('First life');
      await command('restoreArchived', second);
      assert.match(logOf('twice-copy'), /Second life/);
      await command('unpin', second);
      lose('twice-copy');
      await command('restore', first);
      assert.match(logOf('twice-copy'), /First life/);
    });

    it('takes a batch to restore from the trash', async () => {
      await command('restore', { root, id: 'twice', batch: batches[0] });
      assert.match(logOf('twice'), /First life/);
      assert.equal(store.has('doomed'), false);
    });

    it('takes limits for one prune, and {root} to undo it and to clean', async () => {
      // The saved limit of 30 days would take neither.
      const ids = [add('older', 'Dry the figs', { daysOld: 20 }), add('newer', 'Dry the dates', { daysOld: 10 })];
      const present = () => ids.map((id) => store.has(id));
      await accepting(command('prune', { root, limits: { maxAgeDays: 15 } }));
      assert.deepEqual(present(), [false, true]);
      await command('undo', { root });
      assert.deepEqual(present(), [true, true]);

      const leftover = path.join(other.root, 'logs/trajectory-20250110T000000Z.jsonl');
      writeFile(leftover, '{"kind":"route"}\n', Date.now() - 90 * DAY);
      await accepting(command('clean', { root: other.root }));
      assert.equal(fs.existsSync(leftover), false);
    });

    it('takes {root} to keep everything in one store', async () => {
      const isOn = async (): Promise<boolean> => (await cli(other.workspace, 'status')).keepEverything;
      await command('keepEverything', { root: other.root });
      assert.equal(await isOn(), true);
      await command('stopKeepingEverything', { root: other.root });
      assert.equal(await isOn(), false);
    });

    it('takes a text to search for, and a file whose changes to search for', async () => {
      const changedFile = path.join(store.workspace, 'jam.ts');
      store.add({ id: 'jam', turns: [{ prompt: 'Boil the jam', changedFile }] });
      await accepting(command('search', 'stone plum'));
      await tabShows('Stone the plum');
      await accepting(command('searchChanges', vscode.Uri.file(changedFile)));
      await tabShows('Boil the jam');
    });

    it("takes {root} to add an agent's home, and inAllProjects to pin what is at risk beyond the workspace", async () => {
      const claude = new ClaudeHome();
      const here = vscode.workspace.workspaceFolders![0].uri.fsPath;
      const ids = [here, claude.project].map((project) =>
        claude.add(turn('Pick the berries'), { daysOld: 28, project }),
      );
      async function pins(): Promise<unknown[]> {
        const { sessions } = await cli(claude.root, 'list');
        return ids.map((wanted) => sessions.find(({ id }: Row) => id === wanted).pinned);
      }
      await command('addOffered', { root: claude.root });
      assert.ok(added().includes(claude.root));
      await command('pinAtRisk', { root: claude.root });
      assert.deepEqual(await pins(), [true, false]);
      await command('pinAtRisk', { root: claude.root, inAllProjects: true });
      assert.deepEqual(await pins(), [true, true]);
      await command('removeStore', { root: claude.root });
      assert.ok(!added().includes(claude.root));
    });

    it('takes a folder to find projects in, and then the {root} of one that was found', async () => {
      const code = scratchFolder();
      const found = new TestStore(path.join(code, 'deep/found'));
      add('quince', 'Find the quince', {}, found);
      await command('findProjects', code);
      assert.match(await copied('copyAsContext', { root: found.root, id: 'quince' }), /Find the quince/);
    });

    itWithUser('takes {root} to show one store in the overview', async () => {
      // Each is in the history of one store, from the prune and the clean above.
      const [figs, leftover] = ['Dry the figs', 'trajectory-20250110'];
      for (const name of ['showStorage', 'showStatus', 'showHistory']) {
        await command(name, { root });
        await pageShows(figs, leftover);
        await command(name, { root: other.root });
        await pageShows(leftover, figs);
      }
    });

    itWithUser('takes {root, id} and a generation to export a session', async () => {
      const file = path.join(vscode.workspace.workspaceFolders![0].uri.fsPath, 'doomed-copy.md');
      await accepting(command('exportMarkdown', { root, id: 'doomed-copy', generation: 1 }));
      assert.match(fs.readFileSync(file, 'utf8'), /First life/);
    });

    itWithUser('takes an id, a batch and a generation to delete just that', async () => {
      const trash = async () => (await inStore('trash')).items.map(({ id, batch }: Row) => `${id} ${batch}`);
      await confirming('delete', { root, id: 'pear' });
      assert.deepEqual([store.has('pear'), store.has('apple')], [false, true]);
      await confirming('deleteFromTrash', { root, id: 'doomed', batch: batches[1] });
      const left = await trash();
      assert.deepEqual(
        left.filter((item: string) => item.startsWith('doomed')),
        [`doomed ${batches[0]}`],
      );
      assert.ok(left.some((item: string) => item.startsWith('pear')));
      await confirming('emptyTrash', { root });
      assert.deepEqual(await trash(), []);

      await confirming('deleteArchived', { root, id: 'doomed-copy', generation: 2 });
      await confirming('forget', { root, id: 'apple' });
      const { sessions } = await inStore('list', '--archived');
      assert.deepEqual(
        sessions.flatMap(({ id, title }: Row) => (id === 'doomed-copy' || id === 'apple' ? title : [])),
        ['First life'],
      );
      assert.equal(store.has('apple'), false);
    });

    itWithUser('takes {root} to turn auto-prune on and off', async () => {
      const isOn = async (): Promise<boolean> => (await cli(other.workspace, 'status')).autoPrune.on;
      await confirming('turnOnAutoPrune', { root: other.root });
      assert.equal(await isOn(), true);
      await command('turnOffAutoPrune', { root: other.root });
      assert.equal(await isOn(), false);
    });

    it('took a folder to add a store, and takes {root} to remove it from the list', async () => {
      const listed = () => [store, other].map(({ workspace }) => added().includes(workspace));
      assert.deepEqual(listed(), [true, true]);
      await command('removeStore', { root: other.root });
      assert.deepEqual(listed(), [true, false]);
      await command('removeStore', { root });
      assert.deepEqual(listed(), [false, false]);
    });
  });
}
