import { randomUUID } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';

const SCHEME = 'session-keeper-report';

/** Plain text, with wrapping on and link detection off: see `configurationDefaults`. */
const LANGUAGE = 'session-keeper-report';

/** The editor renders such files, or fetches a schema that they name. */
const ACTIVE_FILE = /\.(json\w?|ya?ml|toml|xml|svg|ipynb|code-\w+)$/i;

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
    const document = await vscode.workspace.openTextDocument(this.uriOf(title, text));
    await vscode.window.showTextDocument(await vscode.languages.setTextDocumentLanguage(document, LANGUAGE));
  }

  /** The file's name gives the syntax colours. */
  async showDiff(name: string, { before, after }: { before: string; after: string }): Promise<void> {
    const sides = [before, after].map((text) => this.uriOf(ACTIVE_FILE.test(name) ? `${name}.txt` : name, text));
    await vscode.commands.executeCommand('vscode.diff', ...sides, t`${name} (the parts that the agent changed)`);
  }

  closeAll(): void {
    this.texts.clear();
    void vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isOurs)));
  }

  provideTextDocumentContent({ query }: vscode.Uri): string {
    return this.texts.get(query) ?? '';
  }

  /** Each text has an address of its own, so a tab that is open never changes. */
  private uriOf(name: string, text: string): vscode.Uri {
    const query = randomUUID();
    this.texts.set(query, text);
    return vscode.Uri.from({ scheme: SCHEME, path: `/${name}`, query });
  }

  dispose(): void {
    this.registration.dispose();
  }
}
