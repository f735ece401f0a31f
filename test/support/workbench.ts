import * as fs from 'node:fs';
import * as path from 'node:path';
import { chromium, type FrameLocator, type Locator, type Page } from 'playwright-core';
import which from 'which';
import {
  codeServerCommand,
  INSTALL_CODE_SERVER,
  startCodeServer,
  type CodeServer,
  type ServerOptions,
  type WindowOptions,
} from './code-server';
import { eventually, PROJECT, scratchFolder, writeFile } from './scratch';

const browserPath =
  process.env.CHROMIUM_PATH ??
  ['chromium', 'chromium-browser', 'google-chrome'].map((name) => which.sync(name, { nothrow: true })).find(Boolean);

export const canDriveEditor = Boolean(codeServerCommand && browserPath);

let hasWarned = false;

export function skipWithoutEditor(context: Mocha.Context): never {
  const message = `EDITOR TESTS NOT RUN: they need code-server. Install Chromium, then: ${INSTALL_CODE_SERVER}`;
  if (process.env.REQUIRE_EDITOR === '1') throw new Error(message);
  if (!hasWarned) console.warn(`\n!!! ${message}\n`);
  hasWarned = true;
  return context.skip();
}

/** A person's pointer closes a tooltip on its way to the next row. Playwright's jumps, and would wait for ever instead. */
const SEE_THROUGH_TOOLTIPS = `{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync('.context-view:has(.hover-contents), .context-view:has(.hover-contents) * { pointer-events: none !important }');
  document.adoptedStyleSheets.push(sheet);
}`;

type Options = WindowOptions & { askForTrust?: boolean; height?: number; keybindings?: object[] };

/** The editor's window, as a user sees it. */
export class Workbench {
  private tabClickedAt = 0;

  private constructor(
    readonly page: Page,
    readonly server: CodeServer,
    readonly close: () => Promise<void>,
  ) {}

  /** Starts a server and a browser, with nothing open yet. */
  static async start(options: ServerOptions): Promise<Workbench> {
    const server = await startCodeServer(options);
    try {
      const browser = await chromium.launch({
        executablePath: browserPath!,
        args: [
          ...['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
          ...['--no-first-run', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
        ],
      });
      const page = await browser.newPage({ locale: 'en-US', permissions: ['clipboard-read', 'clipboard-write'] });
      await page.addInitScript(SEE_THROUGH_TOOLTIPS);
      return new Workbench(page, server, () => browser.close().finally(server.stop));
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  static async open(opened: string, options: Options & ServerOptions): Promise<Workbench> {
    const editor = await Workbench.start(options);
    return editor.openWindow(opened, options).catch(async (error) => {
      await editor.close();
      throw error;
    });
  }

  async openWindow(opened: string, options: Options): Promise<this> {
    this.server.prepareWindow(options);
    writeFile(path.join(this.server.userData, 'User/keybindings.json'), JSON.stringify(options.keybindings ?? []));
    await this.page.setViewportSize({ width: 1200, height: options.height ?? 760 });
    await this.page.goto(this.server.urlOf(opened));
    return this;
  }

  /** Ends the window's extensions, and forgets all that the browser knew of it but the editor's own code. */
  async closeWindow(): Promise<void> {
    await this.page.goto('about:blank');
    const browser = await this.page.context().newCDPSession(this.page);
    await browser.send('Storage.clearDataForOrigin', {
      origin: this.server.origin,
      storageTypes: 'indexeddb,local_storage',
    });
    await browser.detach();
    await this.page.mouse.move(0, 0);
  }

  get statusItem(): Locator {
    return this.page.locator('[id="session-keeper.session-keeper.status"]');
  }

  get quickPick(): Locator {
    return this.page.locator('.quick-input-widget');
  }

  get webview(): FrameLocator {
    return this.page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');
  }

  get dialog(): Locator {
    return this.page.locator('.monaco-dialog-box');
  }

  async showSidebar(isShown = true): Promise<void> {
    const tab = this.page.locator('.activitybar .action-item', {
      has: this.page.locator('a[aria-label^="Session Keeper"]'),
    });
    if (((await tab.getAttribute('aria-expanded')) === 'true') === isShown) return;
    // The editor takes two clicks on a tab within 300 ms for a double click, and ignores the second.
    await this.page.waitForTimeout(Math.max(0, this.tabClickedAt + 350 - Date.now()));
    await tab.click();
    this.tabClickedAt = Date.now();
    // The tab's tooltip would cover a row.
    await this.page.mouse.move(0, 0);
  }

  /** What others have changed waits until the view is shown, so this shows it anew until the row is there, or gone. */
  async catchUpTo(text: string | RegExp, state: 'visible' | 'detached' = 'visible'): Promise<void> {
    await eventually(async () => {
      await this.showSidebar(false);
      await this.showSidebar();
      await this.row(/./).first().waitFor();
      await this.row(text).first().waitFor({ state, timeout: 1000 });
      return true;
    });
  }

  get firstRow(): Locator {
    return this.page.locator('.sidebar').getByRole('treeitem').first();
  }

  /** Never the row that counts the problems, or a search result, since those repeat the words of others. */
  row(text: string | RegExp): Locator {
    return this.page
      .locator('.sidebar [role=tree]:not([aria-label*="Search Results"])')
      .getByRole('treeitem')
      .filter({ hasText: text, hasNotText: /^\s*\d+ problem/ });
  }

  /** A command's result is drawn a moment after its message. Like a person, this waits for the rows to stop moving. */
  async waitUntilStill(text: string | RegExp, stillMs = 500): Promise<void> {
    // A pointer that rests on a row brings up its tooltip, which covers the next.
    await this.page.mouse.move(0, 0);
    await this.row(text).waitFor();
    await this.page.locator('.part.sidebar').evaluate(
      (sidebar, ms) =>
        new Promise((resolve) => {
          let timer = setTimeout(resolve, ms);
          new MutationObserver(() => {
            clearTimeout(timer);
            timer = setTimeout(resolve, ms);
          }).observe(sidebar, { childList: true, subtree: true });
        }),
      stillMs,
    );
  }

  /** Points at the row, which shows its buttons, and holds one down for as long as a person does. */
  async clickInline(text: string | RegExp, action: string | RegExp): Promise<void> {
    await this.waitUntilStill(text);
    await this.row(text).hover({ position: { x: 60, y: 10 } });
    await this.row(text).getByRole('button', { name: action }).click({ delay: 70 });
  }

  async clickInMenu(text: string | RegExp, action: string | RegExp): Promise<void> {
    await this.waitUntilStill(text);
    await this.row(text).click({ button: 'right', position: { x: 60, y: 10 } });
    await this.page.getByRole('menuitem', { name: action }).hover();
    await this.page.keyboard.press('Enter');
  }

  async clickInViewMenu(action: string): Promise<void> {
    await this.page.locator('.sidebar').getByRole('button', { name: 'More Actions' }).click();
    await this.page.getByRole('menuitem', { name: action }).hover();
    await this.page.keyboard.press('Enter');
  }

  /** The labels of the sidebar's rows, from the top. */
  labels(): Promise<string[]> {
    return this.page
      .locator('.sidebar .monaco-list-row')
      .evaluateAll((rows) =>
        rows
          .sort((a, b) => Number(a.dataset.index) - Number(b.dataset.index))
          .map((row) => row.querySelector('.label-name')!.textContent!.trim()),
      );
  }

  /** The same for the rows of sessions alone, which are those with a size, and are no store or note. */
  async sessionTitles(): Promise<string[]> {
    return this.row(/· \d+ K?B/)
      .filter({ hasNotText: /^Trash/ })
      .filter({ hasNot: this.page.locator('.codicon-database, .codicon-clear-all') })
      .locator('.label-name')
      .allInnerTexts();
  }

  toast(text: string | RegExp): Locator {
    return this.page.locator('.notification-toast').filter({ hasText: text });
  }

  pickRow(text: string | RegExp): Locator {
    return this.quickPick.locator('.monaco-list-row').filter({ hasText: text });
  }

  /** Types a row's label into Protection and chooses it, since a long list draws only the rows in view. */
  async choose(label: string): Promise<void> {
    await this.quickPick.locator('.quick-input-title', { hasText: 'Protection' }).waitFor();
    await this.quickPick.locator('.quick-input-box input').fill(label);
    await this.quickPick.locator('.label-name', { hasText: label }).first().click();
  }

  /** The folder dialog ignores its button until it has listed the folder, which shows in the row of a subfolder. */
  async typeFolder(folder: string, button: string): Promise<void> {
    const ok = this.quickPick.getByRole('button', { name: button, exact: true });
    fs.mkdirSync(path.join(folder, 'photos'), { recursive: true });
    await ok.waitFor();
    await this.pickRow('..').waitFor();
    await this.quickPick.locator('.quick-input-box input').fill(`${folder}/`);
    await this.pickRow('photos').waitFor();
    await ok.click();
  }

  async runCommand(title: string): Promise<void> {
    await this.page.keyboard.press('F1');
    await this.quickPick.locator('.quick-input-box input').fill(`>${title}`);
    await this.pickRow(title).first().click();
  }

  /** A change made while the window is open would be seen by that window, and not by the next. */
  async reload(whileClosed?: () => void): Promise<void> {
    const url = this.page.url();
    await this.page.goto('about:blank');
    if (whileClosed) await this.page.waitForTimeout(3000).then(whileClosed);
    await this.page.goto(url);
    await this.statusItem.waitFor();
  }

  /** Saved for a person to look at. */
  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(PROJECT, 'out/screenshots', `${name}.png`), animations: 'disabled' });
  }
}

/** Call inside `describe`. Its tests share one editor, and this gives each the way to open a new window in it. */
export function sharedEditor(): (opened: string, options?: Options) => Promise<Workbench> {
  let editor: Workbench | undefined;
  let asksForTrust: boolean | undefined;
  before(function () {
    if (!canDriveEditor) skipWithoutEditor(this);
  });
  afterEach(async function () {
    if (this.currentTest?.state === 'failed')
      await editor?.screenshot(`failed ${this.currentTest.title.replace(/\W+/g, ' ')}`);
    await editor?.closeWindow();
  });
  after(() => editor?.close());
  return async (opened, { askForTrust, ...options } = {}) => {
    // Only a server's own flag turns trust on or off.
    if (!editor || asksForTrust !== askForTrust) {
      await editor?.close();
      [editor, asksForTrust] = [await Workbench.start({ home: scratchFolder(), askForTrust }), askForTrust];
    }
    // Unless it is given a home, the window shares that of the test's command line, and its data folder.
    const env = options.home ? options.env : { SESSION_KEEPER_HOME: process.env.SESSION_KEEPER_HOME!, ...options.env };
    return editor.openWindow(opened, { ...options, home: options.home ?? process.env.HOME, env });
  };
}
