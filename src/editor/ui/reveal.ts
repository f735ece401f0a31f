import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { Messages } from './messages';

export async function revealPath(uri: vscode.Uri, messages: Messages): Promise<void> {
  if (vscode.workspace.getWorkspaceFolder(uri)) await vscode.commands.executeCommand('revealInExplorer', uri);
  else if (vscode.env.remoteName === undefined) await vscode.commands.executeCommand('revealFileInOS', uri);
  else
    messages.info(t`It is outside the workspace, at ${uri.fsPath}`, {
      [t`Copy Path`]: () => vscode.env.clipboard.writeText(uri.fsPath),
    });
}
