import * as vscode from 'vscode';
import { errorSentence } from '../core/errors';
import type { StoreModel } from './store-model';
import type { WorkspaceStores } from './workspace-stores';

const SCHEME = 'session-keeper-report';

/** Plain text, with wrapping on and link detection off: see `configurationDefaults`. */
const LANGUAGE = 'session-keeper-report';

export type ReportName = 'statusReport' | 'historyReport';

/** Read-only, plain-text documents: nothing in them is rendered, so stored text stays text. */
export class Reports implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  /** The one text on show that is not a store's report. */
  private text = '';
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly stores: WorkspaceStores) {
    const updateOpenOnes = (): void => {
      for (const { document } of vscode.window.visibleTextEditors)
        if (document.uri.scheme === SCHEME && document.uri.query !== '') this.changed.fire(document.uri);
    };
    this.subscriptions = [
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      stores.onDidChange(updateOpenOnes),
    ];
  }

  open({ ref }: StoreModel, report: ReportName, title: string): Promise<void> {
    return this.show(vscode.Uri.from({ scheme: SCHEME, path: `/${title}`, query: ref.root, fragment: report }));
  }

  showText(title: string, text: string): Promise<void> {
    this.text = text;
    return this.show(vscode.Uri.from({ scheme: SCHEME, path: `/${title}`, fragment: 'text' }));
  }

  private async show(uri: vscode.Uri): Promise<void> {
    this.changed.fire(uri);
    const document = await vscode.workspace.openTextDocument(uri);
    await vscode.window.showTextDocument(await vscode.languages.setTextDocumentLanguage(document, LANGUAGE));
  }

  async provideTextDocumentContent({ query, fragment }: vscode.Uri): Promise<string> {
    if (fragment === 'text') return this.text;
    await this.stores.found;
    const report = fragment === 'historyReport' ? 'historyReport' : 'statusReport';
    const lines = await this.stores
      .byRoot(query)
      ?.call(report, undefined)
      .catch((error: unknown) => [errorSentence(error)]);
    return `${lines?.join('\n') ?? ''}\n`;
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }
}
