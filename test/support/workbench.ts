import * as path from 'node:path';
import { chromium, type FrameLocator, type Locator, type Page } from 'playwright-core';
import which from 'which';
import { codeServerCommand, INSTALL_CODE_SERVER, startCodeServer, type EditorOptions } from './code-server';
import { eventually, PROJECT } from './scratch';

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

/** The editor's window, as a user sees it. */
export class Workbench {
  constructor(
    readonly page: Page,
    readonly close: () => Promise<void>,
  ) {}

  static async open(opened: string, options: EditorOptions): Promise<Workbench> {
    const server = await startCodeServer(options);
    try {
      const browser = await chromium.launch({
        executablePath: browserPath!,
        args: [
          ...['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
          ...['--no-first-run', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
        ],
      });
      const page = await browser.newPage({
        viewport: { width: 1200, height: options.height ?? 760 },
        locale: 'en-US',
        permissions: ['clipboard-read', 'clipboard-write'],
      });
      await page.goto(server.urlOf(opened));
      return new Workbench(page, () => browser.close().finally(server.stop));
    } catch (error) {
      await server.stop();
      throw error;
    }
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

  async showSidebar(): Promise<void> {
    const tab = this.page.locator('.activitybar .action-item', {
      has: this.page.locator('a[aria-label^="Session Keeper"]'),
    });
    if ((await tab.getAttribute('aria-expanded')) !== 'true') await tab.click();
  }

  row(text: string | RegExp): Locator {
    return this.page.locator('.sidebar').getByRole('treeitem').filter({ hasText: text });
  }

  /** A row shows its buttons only under the pointer. All are shown here, so that the pointer can follow a row that moves. */
  async clickInline(text: string | RegExp, action: string | RegExp): Promise<void> {
    const content = '.sidebar .custom-view-tree-node-item .actions { display: block !important }';
    const style = await this.page.addStyleTag({ content });
    await this.row(text).getByRole('button', { name: action }).click();
    await style.evaluate((element) => element.remove());
  }

  /** Points at the row, then holds the button down for as long as a person does. It fails if the row moves meanwhile. */
  async pressInline(text: string | RegExp, action: string | RegExp): Promise<void> {
    await this.row(text).hover({ position: { x: 60, y: 10 } });
    await this.row(text).getByRole('button', { name: action }).click({ delay: 60 });
  }

  async clickInMenu(text: string | RegExp, action: string | RegExp): Promise<void> {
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

  /** Waits until a row has moved below a group's heading. */
  async waitForRowIn(group: string | RegExp, label: string): Promise<void> {
    const isHeading = (text: string) => /^(At Risk|Pinned|Today|Yesterday|Previous \d+ Days|Older|Trash)$/.test(text);
    await eventually(async () => {
      const labels = await this.labels();
      const position = labels.findIndex((each) => each.startsWith(label));
      return position > 0 && labels.slice(0, position).findLast(isHeading)?.match(group);
    });
  }

  toast(text: string | RegExp): Locator {
    return this.page.locator('.notification-toast').filter({ hasText: text });
  }

  pickRow(text: string | RegExp): Locator {
    return this.quickPick.locator('.monaco-list-row').filter({ hasText: text });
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
    await this.page.waitForTimeout(400);
    await this.page.screenshot({ path: path.join(PROJECT, 'out/screenshots', `${name}.png`) });
  }
}

/** Call inside `describe`. Gives the way to open an editor, which is closed after each test. */
export function editorForEachTest(): typeof Workbench.open {
  let editor: Workbench | undefined;
  before(function () {
    if (!canDriveEditor) skipWithoutEditor(this);
  });
  afterEach(async function () {
    if (this.currentTest?.state === 'failed')
      await editor?.screenshot(`failed ${this.currentTest.title.replace(/\W+/g, ' ')}`);
    await editor?.close();
    editor = undefined;
  });
  return async (opened, options) => (editor = await Workbench.open(opened, options));
}
