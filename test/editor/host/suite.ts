import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as vscode from 'vscode';
import type { ShownRow } from '../../../src/editor/tree/shown-rows';
import type { Parts } from '../../../src/extension';
import released from '../../upgrade/released.json';
import { makeDemo } from '../../support/demo';
import { holdLock, releaseLocks } from '../../support/locks';
import { eventually, readJson } from '../../support/scratch';
import { ownerAccepts, TestStore } from '../../support/vtcode-store';

const command = (name: string, ...args: unknown[]) => vscode.commands.executeCommand(`sessionKeeper.${name}`, ...args);

/** The tests share one window, and each goes on from where the last one left the stores. */
export function defineSuite(): void {
  describe('Session Keeper', () => {
    const extension = vscode.extensions.getExtension<Parts>('session-keeper.session-keeper')!;
    const [shopFolder, blogFolder] = vscode.workspace.workspaceFolders!;
    let parts: Parts;
    let demo: ReturnType<typeof makeDemo>;
    let blog: TestStore;

    const labelOf = (node: ShownRow): string => String(parts.tree.getTreeItem(node).label);
    const labelsOf = (nodes: ShownRow[]): string[] => nodes.map(labelOf);
    async function nodeAt(...labels: string[]): Promise<ShownRow> {
      let node: ShownRow | undefined;
      for (const label of labels) {
        node = (await parts.tree.getChildren(node)).find((child) => labelOf(child).startsWith(label));
        assert.ok(node, `no row ${labels.join(' > ')}`);
      }
      return node!;
    }
    const under = async (...labels: string[]) => parts.tree.getChildren(await nodeAt(...labels));
    /** The window's two folders share one timeline. */
    const TOP = 'shop, blog';
    const storeRow = (name: string) => nodeAt(TOP, 'Stores', `VT Code in ${name}`);
    async function session(title: string): Promise<ShownRow> {
      const groups = await Promise.all(
        (await under(TOP)).map((row) => (row.node.type === 'group' ? parts.tree.getChildren(row) : [])),
      );
      return groups.flat().find((row) => labelOf(row).startsWith(title))!;
    }
    /** What others have changed waits until the view is shown, or the user's own command ends. */
    const onceCaughtUp = <T>(check: () => Promise<T>) => eventually(() => parts.tree.catchUp().then(check));
    const setLimit = (name: string, value: unknown) =>
      vscode.workspace
        .getConfiguration('sessionKeeper', blogFolder)
        .update(name, value, vscode.ConfigurationTarget.WorkspaceFolder);

    before(async () => {
      parts = await extension.activate();
      await command('sessions.focus');
    });
    after(releaseLocks);

    it('registers every command that it declares', async () => {
      const registered = await vscode.commands.getCommands();
      for (const { command } of extension.packageJSON.contributes.commands)
        assert.ok(registered.includes(command), command);
    });

    it('still answers to every released command id', async () => {
      const registered = await vscode.commands.getCommands();
      assert.deepEqual(
        released.commands.filter((id) => !registered.includes(id)),
        [],
      );
    });

    it('starts no process and shows no row without a store', async () => {
      assert.deepEqual(await parts.tree.getChildren(), []);
      assert.equal(parts.client.pid, undefined);
    });

    it('picks up stores that appear later, in every folder', async () => {
      demo = makeDemo(shopFolder.uri.fsPath);
      blog = new TestStore(blogFolder.uri.fsPath);
      await holdLock(demo.store.file(demo.live, 'session.lock'));
      // Which sessions are from today depends on the time of day.
      await onceCaughtUp(async () =>
        /^3 sessions at risk,5 sessions due for pruning,Stores,(Today,|Yesterday,)+Previous 7 Days,Previous 30 Days,Older$/.test(
          labelsOf(await under(TOP)).join(),
        ),
      );
      await nodeAt(TOP, 'Stores', 'VT Code in shop', 'Other Files');
      await storeRow('blog');
      await eventually(() => parts.statusBar.item.text === '$(warning) 3 sessions at risk');
      assert.equal(parts.statusBar.item.command, 'sessionKeeper.protection');
    });

    it('nests subagents, and says in a tooltip why a session goes', async () => {
      assert.deepEqual(labelsOf(await parts.tree.getChildren(await session('Fix cart'))), [
        'Subagent: Find float arithmetic',
        'Subagent: List the tax rules',
      ]);
      const item = parts.tree.getTreeItem(await session('Draft the VAT'));
      assert.match(
        String(item.description),
        /^at risk · abandoned · 58d · VT Code in shop · \d+ KB · due for pruning$/,
      );
      assert.match(String(item.tooltip), /Due for pruning: older than 30 days, never closed\./);
    });

    it('sorts by size or age, and filters', async () => {
      const listed = async () => labelsOf((await under(TOP)).filter(({ node }) => 'id' in node));
      await command('sortBySize');
      assert.deepEqual((await listed()).slice(0, 3), [
        'Migrate modules to ESM',
        'Design the refund flow',
        'Speed up product search',
      ]);
      await command('showAtRisk');
      assert.deepEqual(await listed(), ['Migrate modules to ESM', 'Design the refund flow', 'Draft the VAT report']);
      await command('sortByAge');
      assert.deepEqual(await listed(), ['Design the refund flow', 'Migrate modules to ESM', 'Draft the VAT report']);
      await command('showPinned');
      assert.deepEqual(await listed(), ['Deploy to staging']);
      await command('showAll');
      assert.deepEqual(await listed(), []);
    });

    it('pins a selection, copies its ids, and puts a removed marker back', async () => {
      const selection = (await under(TOP, 'Older')).slice(0, 2);
      await command('pin', selection[0], selection);
      await command('copyId', selection[0], selection);
      assert.equal(await vscode.env.clipboard.readText(), demo.atRisk.slice(0, 2).join('\n'));
      assert.match(parts.statusBar.item.text, /1 session at risk/);
      fs.rmSync(demo.store.file(demo.atRisk[0], 'retention-pin.json'));
      await eventually(() => demo.store.has(demo.atRisk[0], 'retention-pin.json'));
    });

    it('changes nothing for a command whose row the editor has lost', async () => {
      const row = await session('Draft the VAT');
      // Were either to ask "Which store?", it would never return.
      await command('pin', undefined, undefined);
      await command('pin', row, [row, undefined]);
      assert.equal(demo.store.has(demo.atRisk[2], 'retention-pin.json'), false);
    });

    it('reveals a session in the Explorer', async () => {
      await command('reveal', await session('Cache shipping'));
      await eventually(async () => {
        await vscode.commands.executeCommand('copyFilePath');
        return /sessions.session-shop-[^/]+$/.test(await vscode.env.clipboard.readText());
      });
      await command('sessions.focus');
    });

    it('marks an abandoned session as completed, and reindexes a store', async () => {
      await command('markCompleted', await session('Draft the VAT'));
      assert.equal(readJson(demo.store.file(demo.atRisk[2], 'manifest.json')).status, 'completed');
      await command('reindex', await storeRow('shop'));
      assert.ok(ownerAccepts(demo.store.file(demo.torn)));
    });

    it('stops warning once the sessions at risk are pinned, though empty ones remain', async () => {
      await command('pinAtRisk');
      assert.match(parts.statusBar.item.text, /^\$\(warning\) \d+ sessions not kept$/);
      assert.equal(parts.statusBar.item.backgroundColor, undefined);
      await nodeAt(TOP, '2 sessions due');
    });

    it('notices that a lock was let go, which raises no file event', async () => {
      const isLive = async () => String((await session('Add gift cards')).item.description).includes('live');
      assert.ok(await isLive());
      await releaseLocks();
      await onceCaughtUp(async () => !(await isLive()));
    });

    it("follows a folder's own limits, removes nothing for them, and names an invalid one", async () => {
      for (let n = 0; n < 620; n++) blog.add({ daysOld: 10 + n / 100 });
      await command('letOwnerDelete', await storeRow('blog'));
      await setLimit('maxSessions', 10);
      await onceCaughtUp(() => nodeAt(TOP, '610 sessions due'));
      await setLimit('maxSize', 'lots');
      const note = await eventually(() => nodeAt(TOP, 'Removal is blocked'));
      assert.match(String(parts.tree.getTreeItem(note).tooltip), /maxSize is "lots"/);
      await command('prune', await storeRow('blog'));
      assert.equal(blog.ids().length, 620);
      await setLimit('maxSize', undefined);
    });

    it('shows a long group a page at a time', async () => {
      const firstPage = await eventually(() => under(TOP, 'Previous 30 Days'));
      assert.equal(firstPage.length, 101);
      const { command: showMore, arguments: args } = parts.tree.getTreeItem(firstPage[100]).command!;
      await vscode.commands.executeCommand(showMore, ...args!);
      assert.equal((await under(TOP, 'Previous 30 Days')).length, 201);
    });

    it('prunes more than the preview lists, and undoes it after the worker has died in a scan', async () => {
      const pruned = command('prune', await storeRow('blog'));
      const accept = setInterval(() => vscode.commands.executeCommand('quickInput.accept'), 700);
      await Promise.resolve(pruned).finally(() => clearInterval(accept));
      assert.equal(blog.ids().length, 10);

      const [{ pid }, model] = [parts.client, parts.stores.all[1]];
      process.kill(pid!, 'SIGSTOP');
      const errors: unknown[] = [];
      const watching = parts.stores.onDidChange(() => model.error && errors.push(model.error));
      const scanned = model.refresh();
      process.kill(pid!, 'SIGKILL');
      await scanned.finally(() => watching.dispose());
      assert.deepEqual([errors, model.overview?.trash.count], [[], 610]);
      await command('undo');
      assert.equal(blog.ids().length, 620);
    });

    it('keeps only the archive of a store that is deleted', async () => {
      // Undo pinned what it restored, and pinned sessions get a copy.
      await eventually(() => parts.stores.all[1].overview?.archive.count === 570, 120_000);
      fs.rmSync(blog.root, { recursive: true, maxRetries: 5 });
      await onceCaughtUp(async () => (await storeRow('blog')).item.contextValue === 'lost');
      await onceCaughtUp(async () => (await under(TOP, 'Previous 30 Days')).length === 201);
    });
  });
}
