import { randomUUID } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';

const SCHEME = 'session-keeper-report';

/** Plain text, with wrapping on and link detection off: see `configurationDefaults`. */
const LANGUAGE = 'session-keeper-report';

function isOurs({ input }: vscode.Tab): boolean {
  if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === SCHEME;
  return input instanceof vscode.TabInputText && input.uri.scheme === SCHEME;
}

/** Shows read-only documents of plain text. Nothing in them is rendered, so stored text stays text. */
export class Reports implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly registration = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
    // The editor asks for a text only when it opens the document.
    vscode.workspace.onDidOpenTextDocument(({ uri }) => uri.scheme === SCHEME && this.texts.delete(uri.query)),
  );

  async showText(title: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(await this.open(title, text));
  }

  /** In the file's own language, its language server would analyse the fragments, and might fetch what they name. */
  async showDiff(name: string, { before, after }: { before: string; after: string }): Promise<void> {
    const [left, right] = [await this.open(t`${name} (before)`, before), await this.open(t`${name} (after)`, after)];
    await vscode.commands.executeCommand(
      'vscode.diff',
      left.uri,
      right.uri,
      t`${name} (the parts that the agent changed)`,
    );
  }

  closeAll(): void {
    this.texts.clear();
    void vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isOurs)));
  }

  provideTextDocumentContent({ query }: vscode.Uri): string {
    return this.texts.get(query) ?? '';
  }

  /** Each text has an address of its own, so a tab that is open never changes. */
  private async open(name: string, text: string): Promise<vscode.TextDocument> {
    const query = randomUUID();
    this.texts.set(query, text);
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name}`, query });
    return vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), LANGUAGE);
  }

  dispose(): void {
    this.registration.dispose();
  }
}
