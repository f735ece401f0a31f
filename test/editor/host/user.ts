import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Workbench } from '../../support/workbench';

/**
 * No command answers a dialog or reads a webview, so the suite asks for that through files in a folder. While `confirm`
 * exists, the main button of a dialog is pressed. While `read` exists, the webview's text is put in `page`.
 */
export async function actAsUser({ dialog, webview, page }: Workbench, folder: string): Promise<void> {
  const isAsked = (name: string): boolean => fs.existsSync(path.join(folder, name));
  const button = dialog.locator('.monaco-button:not(.secondary)');
  if (isAsked('confirm') && (await button.isVisible())) await button.click();
  if (isAsked('read') && (await page.locator('iframe.webview.ready').isVisible()))
    fs.writeFileSync(path.join(folder, 'page'), (await webview.locator('body').textContent({ timeout: 1000 })) ?? '');
}
