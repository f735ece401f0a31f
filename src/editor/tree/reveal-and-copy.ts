import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { pickSessions, sessionIds, type Invocation } from '../invocation';

export async function reveal(invocation: Invocation): Promise<void> {
  const { store, subjects } = invocation;
  const [subject] = subjects;
  const row = subject ? subject.row : (await pickSessions(invocation, t`Reveal in Explorer`, 'all', true))[0];
  const uri = store.uriOf(row?.path ?? store.ref.root);
  if (vscode.workspace.getWorkspaceFolder(uri)) await vscode.commands.executeCommand('revealInExplorer', uri);
  else if (vscode.env.remoteName === undefined) await vscode.commands.executeCommand('revealFileInOS', uri);
  else invocation.messages.info(t`It is outside the workspace, at ${uri.fsPath}`);
}

export async function copyId(invocation: Invocation): Promise<void> {
  const named = invocation.subjects.flatMap(({ id }) => id ?? []);
  const ids = named.length > 0 ? named : await sessionIds(invocation, t`Copy Id`, 'all');
  await vscode.env.clipboard.writeText(ids.join('\n'));
}
