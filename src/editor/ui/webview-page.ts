import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { escapeHtml } from '../../core/html';

export const webviewOptions = (extensionUri: vscode.Uri): vscode.WebviewOptions & vscode.WebviewPanelOptions => ({
  enableScripts: true,
  enableForms: false,
  enableFindWidget: true,
  retainContextWhenHidden: true,
  localResourceRoots: [vscode.Uri.joinPath(extensionUri, 'media')],
});

/** A page that can load its own style sheet and script from `media`, and nothing else. */
export function pageHtml(webview: vscode.Webview, extensionUri: vscode.Uri, name: string, body: string): string {
  const media = (file: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(extensionUri, 'media', file)).toString();
  const nonce = randomUUID();
  return `<!doctype html><html lang="${escapeHtml(vscode.env.language)}"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
    <link rel="stylesheet" href="${media('page.css')}"><link rel="stylesheet" href="${media(`${name}.css`)}"></head>
    <body>${body}<script nonce="${nonce}" src="${media(`${name}.js`)}"></script></body></html>`;
}
