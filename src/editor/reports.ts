import * as vscode from 'vscode';
import { errorSentence } from '../core/errors';
import type { StoreModel } from './store-model';
import type { WorkspaceStores } from './workspace-stores';

const SCHEME = 'session-keeper-report';

export type ReportName = 'statusReport' | 'historyReport';

/** Read-only, plain-text documents: nothing in them is rendered, so stored text stays text. */
export class Reports implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly stores: WorkspaceStores) {
    const updateOpenOnes = (): void => {
      for (const { document } of vscode.window.visibleTextEditors)
        if (document.uri.scheme === SCHEME) this.changed.fire(document.uri);
    };
    this.subscriptions = [
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      stores.onDidChange(updateOpenOnes),
    ];
  }

  async open({ ref }: StoreModel, report: ReportName, title: string): Promise<void> {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${title}`, query: ref.root, fragment: report });
    this.changed.fire(uri);
    await vscode.window.showTextDocument(
      await vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), 'plaintext'),
    );
  }

  async provideTextDocumentContent({ query, fragment }: vscode.Uri): Promise<string> {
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
