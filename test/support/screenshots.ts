import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, padding, turn } from './claude-code-store';
import { CodexHome, turn as codexTurn } from './codex-store';
import { makeDemo } from './demo';
import { holdLock, releaseLocks } from './locks';
import { PROJECT, removeScratchFolders, scratchFolder } from './scratch';
import { Workbench } from './workbench';

// `npm run screenshots`: the README's picture from the installed VSIX, and the icon from its drawing.

/** The first rows, which stand in for the picture on the extension's page, where that cannot be loaded. */
async function sidebarAsText({ page }: Workbench): Promise<string> {
  const rows = await page.locator('.sidebar .monaco-list-row').evaluateAll((rows) =>
    rows
      .sort((a, b) => Number(a.dataset.index) - Number(b.dataset.index))
      .map((row) => ({
        depth: Number(row.ariaLevel) - 1,
        isOpen: row.ariaExpanded,
        label: row.querySelector('.label-name')!.textContent!.trim(),
        description: row.querySelector('.label-description')?.textContent?.trim() ?? '',
      })),
  );
  const lines = rows.slice(0, 11).map(({ depth, isOpen, label, description }) => {
    const twisty = isOpen === null ? ' ' : isOpen === 'true' ? '▾' : '▸';
    return `${`${'  '.repeat(depth)}${twisty} ${label}`.padEnd(34)}${description}`.trimEnd();
  });
  return `${lines.join('\n')}\n`;
}

async function main(): Promise<void> {
  const claude = new ClaudeHome();
  const codex = new CodexHome(claude.workspace);
  const { store, live } = makeDemo(claude.project);
  claude.add([...turn('Review the gift card API'), ...padding(350_000)], { daysOld: 0.1 });
  claude.add([...turn('Explain the tax module'), ...padding(120_000)], { daysOld: 4 });
  codex.add(1, { project: claude.project, ageDays: 2.5, records: codexTurn('Add tests for coupons') });
  await holdLock(store.file(live, 'session.lock'));
  const editor = await Workbench.open(store.workspace, {
    home: scratchFolder(),
    settings: { 'workbench.colorTheme': 'Default Dark Modern', 'sessionKeeper.addedStores': [claude.root, codex.root] },
  });
  const { page } = editor;
  try {
    await editor.showSidebar();
    for (const title of ['Cache shipping', 'Review the gift', 'Add tests']) await editor.row(title).waitFor();
    const sash = (await page.locator('.part.sidebar').boundingBox())!;
    await page.mouse.move(sash.x + sash.width, 400);
    await page.mouse.down();
    await page.mouse.move(390, 400);
    await page.mouse.up();
    await editor.runCommand('Session Keeper: Storage Overview');
    await editor.webview.getByText('A prune would remove').waitFor();
    await page.mouse.move(900, 100);
    await page.waitForTimeout(1500);
    await page.screenshot({ path: path.join(PROJECT, 'docs/images/overview.png') });
    fs.writeFileSync(path.join(PROJECT, 'docs/images/overview.txt'), await sidebarAsText(editor));

    await page.goto('about:blank');
    await page.setContent(fs.readFileSync(path.join(PROJECT, 'docs/images/icon.svg'), 'utf8'));
    await page.locator('svg').screenshot({ path: path.join(PROJECT, 'media/icon.png'), omitBackground: true });
  } finally {
    await editor.close();
    await releaseLocks();
    removeScratchFolders();
  }
}

void main();
