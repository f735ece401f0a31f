import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, turn } from '../support/claude-code-store';
import { cli, idsOf } from '../support/cli';
import { CodexHome, turn as codexTurn } from '../support/codex-store';
import { eventually, scratchFolder, snapshot } from '../support/scratch';
import { eventLine, TestStore } from '../support/vtcode-store';
import { sharedEditor, type Workbench } from '../support/workbench';

describe("a project's timeline, in the installed VSIX", () => {
  const open = sharedEditor();
  let writer: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(writer));

  /** A repository that three agents have worked in. */
  function makeProject() {
    const claude = new ClaudeHome();
    const [store, codex] = [new TestStore(claude.project), new CodexHome(claude.workspace)];
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd: claude.project });
    git('init', '-q');
    git('commit', '-q', '--allow-empty', '-m', 'Begin');
    function addWorktree(name: string): TestStore {
      const folder = path.join(claude.workspace, name);
      git('worktree', 'add', '-q', folder);
      return new TestStore(folder);
    }
    const settings = { 'sessionKeeper.addedStores': [claude.root, codex.root] };
    return { store, claude, codex, git, addWorktree, settings };
  }

  const add = (store: TestStore, prompt: string, daysOld = 3): string => store.add({ daysOld, turns: [{ prompt }] });
  const picked = ({ quickPick }: Workbench) => quickPick.locator('.quick-input-list .label-name:not(:empty)');

  it('has every agent and worktree in one order, names each, and keeps a store within reach', async () => {
    const { store, claude, codex, addWorktree, settings } = makeProject();
    const hotfix = addWorktree('hotfix');
    add(store, 'Plan the shop', 2);
    const cart = claude.add(turn('Fix the cart, which rounds every total down to whole cents'), { daysOld: 3 });
    add(hotfix, 'Mend the login', 4);
    codex.add(1, { project: store.workspace, ageDays: 5, records: codexTurn('Tune the search') });
    claude.add(turn('Ship the fix'), { daysOld: 6, project: hotfix.workspace });
    claude.add(turn('Write the post'), { project: '/work/blog' });
    add(store, 'Old and at risk', 40);
    claude.add(turn('Nearly deleted'), { daysOld: 28 });
    const live = store.add({ daysOld: 0, closed: false, turns: [{ prompt: 'Still at work' }] });
    const line = eventLine({ type: 'plan.delta', delta: 'More' });
    writer = setInterval(() => fs.appendFileSync(store.file(live, 'events.jsonl'), line), 200);
    const untouched = snapshot(hotfix.root);

    const editor = await open(store.workspace, { settings });
    await editor.showSidebar();
    const titles = ['Plan the shop', 'Fix the cart', 'Mend the login', 'Tune the search', 'Ship the fix'];
    for (const title of titles) await editor.row(title).waitFor();
    await editor.row('2 sessions at risk').waitFor();
    const shown = (await editor.sessionTitles()).map((title) => title.split(',')[0]);
    assert.deepEqual(shown, ['Still at work', ...titles, 'Nearly deleted', 'Old and at risk']);
    const names = await Promise.all(titles.map((title) => editor.row(title).getAttribute('aria-label')));
    assert.deepEqual(
      names.map((name) => /\dd · (.+?) · /.exec(name!)?.[1]),
      ['VT Code', 'Claude Code', 'VT Code in hotfix', 'Codex', 'Claude Code in hotfix'],
    );
    await editor.screenshot('timeline');
    // The long title leaves no room for words, so the badge alone shows the agent.
    const label = editor.row('Fix the cart').locator('.monaco-icon-label');
    assert.equal(await label.evaluate((each) => getComputedStyle(each, '::after').content), '"CC"');

    await editor.clickInline('2 sessions at risk', 'Pin Sessions at Risk');
    for (const row of [/Nearly deleted.*pinned/, /Old and at risk.*pinned/]) await editor.row(row).waitFor();
    await editor.runCommand('Notifications: Clear All Notifications');
    await editor.row(/^Stores/).click();
    await editor.row(/^Claude Code/).click();
    await editor.row('In Other Projects').waitFor();
    await editor.row(/^VT Code in hotfix/).waitFor();
    await editor.clickInline('Fix the cart', 'Delete');
    await editor.dialog.getByRole('button', { name: 'Move to Trash' }).click();
    await editor.row(/^Trash.*Claude Code · 1 item/).waitFor();
    assert.equal(fs.existsSync(claude.logOf(cart)), false);
    await editor.screenshot('timeline stores');
    assert.deepEqual(snapshot(hotfix.root), untouched);

    add(hotfix, 'Written in the worktree', 0);
    await editor.catchUpTo('Written in the worktree');
    add(addWorktree('later'), 'From a new worktree', 0);
    await editor.catchUpTo(/From a new worktree.*VT Code in later/);
    await editor.runCommand('Notifications: Clear All Notifications');
    await editor.clickInMenu(/^Codex/, 'Remove Store from List');
    await editor.row('Tune the search').waitFor({ state: 'detached' });
  });

  it("reads an agent's home only once the user has named it, also on the command line, until they remove it", async () => {
    const { store, claude } = makeProject();
    add(store, 'Plan the shop');
    claude.add(turn('Fix the cart'));
    const editor = await open(store.workspace, { env: { CLAUDE_CONFIG_DIR: claude.root } });
    await editor.catchUpTo('Plan the shop');
    await editor.row(/Claude Code.*found, not added/).waitFor();
    const known = () => cli(store, 'stores').stores.map(({ root }: { root: string }) => root);
    assert.deepEqual([known(), await editor.row('Fix the cart').count()], [[store.root], 0]);

    cli({ workspace: claude.root }, 'status');
    await editor.catchUpTo('Fix the cart');
    await editor.row(/^Stores/).click();
    await editor.clickInMenu(/^Claude Code/, 'Remove Store from List');
    await editor.row('Fix the cart').waitFor({ state: 'detached' });
  });

  it('pages through several stores as one list', async () => {
    const { store, claude, settings } = makeProject();
    for (let n = 0; n < 130; n++) {
      const [prompt, daysOld] = [`Task ${n}.`, 10 + n / 100];
      if (n % 3 === 0) add(store, prompt, daysOld);
      else claude.add(turn(prompt), { daysOld });
    }
    const editor = await open(store.workspace, { settings, height: 3200 });
    const tasks = (count: number): string => Array.from({ length: count }, (_, n) => `Task ${n}.`).join();
    await editor.showSidebar();
    await editor.row(/Show More.*30 left/).waitFor();
    assert.equal((await editor.sessionTitles()).join(), tasks(100));
    await editor.row('Show More').click();
    await editor.row('Task 129.').waitFor();
    assert.equal((await editor.sessionTitles()).join(), tasks(130));
  });

  it("offers all of the project's sessions in one list, and names the agent of a hit and a transcript", async () => {
    const { store, claude, addWorktree, settings } = makeProject();
    const hotfix = addWorktree('hotfix');
    add(store, 'Plan the shop', 2);
    const cart = claude.add(turn('Fix the cart'), { daysOld: 3 });
    const login = add(hotfix, 'Mend the login', 4);
    const editor = await open(store.workspace, { settings });
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Pin');
    await editor.pickRow(/Fix the cart.*Claude Code/).click();
    await editor.pickRow(/Mend the login.*VT Code in hotfix/).click();
    await editor.pickRow(/Plan the shop.*VT Code/).waitFor();
    await editor.screenshot('timeline pick');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.quickPick.getByText('Pin 2 sessions').waitFor();
    await editor.page.keyboard.type('For the review\n');
    await eventually(() => hotfix.has(login, 'retention-pin.json'));
    const pinned = () => cli({ workspace: claude.root }, 'list').sessions.find(({ id }: { id: string }) => id === cart);
    await eventually(() => pinned().pinned);

    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.locator('input[type=text]').fill('cart');
    await editor.pickRow(/Fix the cart.*Claude Code/).click();
    await editor.webview.locator('header').getByText('Claude Code').waitFor();
  });

  it("restores from any project's archive and trash, and lists this project's first", async () => {
    const [store, blog] = ['shop', 'blog'].map((name) => new TestStore(path.join(scratchFolder(), name)));
    const [post, draft] = [add(blog, 'Archived post'), add(blog, 'Trashed draft', 40)];
    add(store, 'Stays');
    cli(blog, 'archive', post);
    cli(blog, 'prune', '--apply');
    const editor = await open(store.workspace);
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Restore');
    await editor.pickRow(/Archived post.*VT Code in blog.*only in the archive/).click();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Restored 1 session').waitFor();
    assert.deepEqual(blog.ids(), [post]);

    cli(store, 'archive', add(store, 'Oldest of all', 90));
    await editor.runCommand('Session Keeper: Restore');
    await editor.pickRow(/Trashed draft.*in the trash/).click();
    assert.match((await picked(editor).allInnerTexts()).join(), /^Oldest of all,.*Trashed draft/);
    await editor.screenshot('restore anywhere');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await eventually(() => blog.has(draft));
  });

  it("auto-prunes the open folder's store, and only copies a worktree's", async () => {
    const { store, addWorktree } = makeProject();
    const hotfix = addWorktree('hotfix');
    for (const each of [store, hotfix])
      for (const choice of ['auto', 'keep-everything']) assert.equal(cli(each, choice, 'on').exit, 0);
    const [own, other] = [add(store, 'Old one here', 40), add(hotfix, 'Old one there', 40)];
    const editor = await open(store.workspace);
    await editor.toast('Auto-prune for shop: Moved 1 session').waitFor();
    await editor.catchUpTo(/Old one there.*kept/);
    assert.deepEqual([store.has(own), hotfix.has(other)], [false, true]);
    assert.deepEqual(idsOf(cli(store, 'list', '--archived').sessions), [own]);
  });

  it("goes on listing a deleted worktree's archive, and warns of nothing", async () => {
    const { store, git, addWorktree } = makeProject();
    const hotfix = addWorktree('hotfix');
    git('remote', 'add', 'origin', 'https://example.com/shop.git');
    add(store, 'Plan the shop');
    add(hotfix, 'Mend the login');
    for (const each of [store, hotfix]) cli(each, 'keep-everything', 'on');
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.row(/Mend the login.*kept/).waitFor();
    git('worktree', 'remove', '--force', hotfix.workspace);
    await editor.catchUpTo(/Mend the login.*archived · 3d · VT Code in hotfix/);
    await editor.row(/^Stores/).click();
    await editor.row(/VT Code in hotfix.*archive only/).waitFor();
    await editor.row('Mend the login').click();
    await editor.webview.getByText('Done.').waitFor();
    await editor.screenshot('deleted worktree');
    await editor.clickInViewMenu('Refresh');
    await editor.page.getByText('The sessions are up to date').waitFor();
    assert.match(await editor.statusItem.innerText(), /Timer is off|not kept/);
    assert.equal(
      await editor.page
        .locator('.notification-toast, .sidebar .monaco-list-row:not([data-index="0"]) .codicon-warning')
        .count(),
      0,
    );
  });
});
