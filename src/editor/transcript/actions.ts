import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import type { TranscriptRef } from '../../keeper/views/transcripts';
import type { Messages } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import type { StoreHandle } from '../stores/store-model';

export async function exportTranscript(store: StoreHandle, ref: TranscriptRef, messages: Messages): Promise<void> {
  const name = `${ref.id.replace(/[^\w.-]/g, '_')}.md`;
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(path.dirname(store.ref.root));
  const file = await vscode.window.showSaveDialog({
    title: t`Export as Markdown`,
    defaultUri: vscode.Uri.joinPath(folder, name),
    filters: { Markdown: ['md'] },
  });
  if (!file) return;
  if (file.scheme !== 'file')
    throw new KeeperError('not-local', t`Choose a place on the machine that holds the workspace.`);
  await callWithProgress(store, t`Exporting`, 'exportMarkdown', { ...ref, file: file.fsPath });
  messages.info(t`Exported to ${file.fsPath}`, {
    [t`Open`]: () => vscode.commands.executeCommand('vscode.open', file),
  });
}

export async function resumeInTerminal(store: StoreHandle, ref: TranscriptRef): Promise<void> {
  if (!vscode.workspace.isTrusted)
    throw new KeeperError('read-only', t`No agent is started until you trust this workspace.`);
  const command = await store.call('resumeCommand', ref);
  if (command === null)
    throw new KeeperError(
      'nothing-to-do',
      t`This session cannot be resumed, because the agent no longer has its resume file.`,
    );
  const terminal = vscode.window.createTerminal({ name: t`Resume`, cwd: path.dirname(store.ref.root) });
  terminal.show();
  terminal.sendText(command);
}
