import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import type { TranscriptRef } from '../../keeper/views/transcripts';
import type { Messages } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import type { StoreHandle } from '../stores/store-model';
import { pickSessions, type Invocation } from '../invocation';

/** The row that the command was run on, else the session that the user picks. */
async function transcriptRef(invocation: Invocation, title: string): Promise<TranscriptRef> {
  const { id, generation } = invocation.subjects[0] ?? {};
  if (id !== undefined) return { id, generation };
  const [picked] = await pickSessions(invocation, title, 'all', true);
  return { id: picked?.id ?? '' };
}

export async function openTranscript(invocation: Invocation): Promise<void> {
  const { store, transcripts, subjects } = invocation;
  const ref = await transcriptRef(invocation, t`Open Transcript`);
  const turn = subjects[0]?.turn;
  const cursor =
    turn === undefined
      ? null
      : await callWithProgress(store, t`Opening the transcript`, 'cursorOfTurn', { ...ref, turn });
  await transcripts.open(store, ref, cursor ? { cursor, words: [] } : undefined);
}

export async function exportMarkdown(invocation: Invocation): Promise<void> {
  await exportTranscript(invocation.store, await transcriptRef(invocation, t`Export as Markdown`), invocation.messages);
}

export async function resume(invocation: Invocation): Promise<void> {
  await resumeInTerminal(invocation.store, await transcriptRef(invocation, t`Resume in Terminal`));
}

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
      t`The agent's resume archive no longer has this session, so it cannot be resumed.`,
    );
  const terminal = vscode.window.createTerminal({ name: t`Resume`, cwd: path.dirname(store.ref.root) });
  terminal.show();
  terminal.sendText(command);
}
