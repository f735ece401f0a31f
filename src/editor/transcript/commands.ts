import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, errorCode, errorSentence, KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { describeResumption } from '../../core/wording/summaries';
import { formatCount } from '../../core/wording/words';
import type { TranscriptRef } from '../../keeper/transcripts/transcripts';
import type { Invocation } from '../invocation';
import type { StoreHandle } from '../stores/store-model';
import type { Messages } from '../ui/messages';
import { withoutLinks } from '../ui/plain-text';
import { callWithProgress } from '../ui/progress';
import { showAgentTerminal } from '../ui/terminal';

const refOf = ({ subjects: [subject] }: Invocation): TranscriptRef => ({
  id: subject?.id ?? '',
  generation: subject?.generation,
});

export async function openTranscript(invocation: Invocation): Promise<void> {
  const { store, transcripts, subjects } = invocation;
  const [ref, turn] = [refOf(invocation), subjects[0]?.turn];
  const cursor =
    turn === undefined
      ? null
      : await callWithProgress(store, t`Opening the transcript`, 'cursorOfTurn', { ...ref, turn });
  await transcripts.open(store, ref, cursor ? { cursor, words: [] } : undefined);
}

/** Asks only if there is something to mask. */
async function wantsMask(store: StoreHandle, ref: TranscriptRef, messages: Messages): Promise<boolean> {
  const secret = await callWithProgress(store, t`Looking for secrets`, 'firstSecret', ref);
  if (!secret) return false;
  const detail = sentences(
    secret.turn > 0 && t`The first is in turn ${secret.turn}.`,
    t`Masking writes *** in place of keys, tokens and passwords, also in code. It can miss some, so read the file before you share it.`,
  );
  const mask = t`Mask Secrets`;
  const answer = await messages.ask(
    t`This session holds what looks like a secret. Mask it in the export?`,
    detail,
    mask,
    t`Export Unmasked`,
  );
  if (answer === undefined) throw cancellation();
  return answer === mask;
}

export async function exportMarkdown(invocation: Invocation): Promise<void> {
  const [{ store, messages }, ref] = [invocation, refOf(invocation)];
  const mask = await wantsMask(store, ref, messages);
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
  await callWithProgress(store, t`Exporting`, 'exportMarkdown', { ...ref, file: file.fsPath, mask });
  messages.info(t`Exported to ${file.fsPath}`, {
    [t`Open`]: () => vscode.commands.executeCommand('vscode.open', file),
  });
}

export async function copyAsContext(invocation: Invocation): Promise<void> {
  const [{ store, messages }, ref] = [invocation, refOf(invocation)];
  const brief = await callWithProgress(store, t`Reading the conversation`, 'brief', ref);
  const count = brief.messages.length;
  if (count === 0) throw new KeeperError('nothing-to-do', t`This session holds no conversation to copy.`);
  await vscode.env.clipboard.writeText(brief.text);
  messages.info(
    sentences(
      count === 1
        ? t`Copied 1 message to paste into any agent.`
        : t`Copied ${formatCount(count)} messages to paste into any agent.`,
      brief.isCut && t`The conversation is very long, so its middle is left out.`,
      brief.hasMasked && t`What looked like a secret is masked.`,
    ),
  );
}

async function offerCopy(why: string, subject: TranscriptRef & { root: string }): Promise<void> {
  const text = withoutLinks(sentences(why, t`You can copy the conversation and paste it into any agent.`));
  const copy = t`Copy as Context`;
  const choice = await vscode.window.showInformationMessage(
    text,
    copy,
    ...(vscode.workspace.isTrusted ? [] : [t`Manage Trust`]),
  );
  if (choice === copy) await vscode.commands.executeCommand('sessionKeeper.copyAsContext', subject);
  else if (choice) await vscode.commands.executeCommand('workbench.trust.manage');
}

export async function resume(invocation: Invocation): Promise<void> {
  const [{ store, overview, messages, tree }, ref] = [invocation, refOf(invocation)];
  try {
    if (!vscode.workspace.isTrusted)
      throw new KeeperError('cannot-resume', t`No agent is started until you trust this workspace.`);
    const resumption = await callWithProgress(store, t`Getting the session ready`, 'prepareResume', ref);
    showAgentTerminal(t`Resume`, resumption.cwd ?? undefined).sendText(resumption.command);
    const done = describeResumption(resumption, overview.owner);
    if (done) messages.info(done);
    await store.refresh().then(() => tree.catchUp());
  } catch (error) {
    if (errorCode(error) !== 'cannot-resume') throw error;
    // The command must not wait for the notification to close.
    void offerCopy(errorSentence(error), { root: store.ref.root, id: ref.id, generation: ref.generation ?? undefined });
  }
}
