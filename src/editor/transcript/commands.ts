import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { describeResumption } from '../../core/wording/summaries';
import { formatCount } from '../../core/wording/words';
import type { TranscriptRef } from '../../keeper/transcripts/transcripts';
import type { Invocation } from '../invocation';
import { command, manageTrust, nothingToDo } from '../ui/messages';
import { typeInTerminal } from '../ui/workbench';

const refOf = ({ subjects: [subject] }: Invocation): TranscriptRef => ({
  id: subject?.id ?? '',
  generation: subject?.generation,
});

export async function openTranscript(invocation: Invocation): Promise<void> {
  const { store, transcripts, subjects } = invocation;
  const [ref, turn] = [refOf(invocation), subjects[0]?.turn];
  const cursor =
    turn !== undefined && (await store.callWithProgress(t`Opening the transcript`, 'cursorOfTurn', { ...ref, turn }));
  await transcripts.open(store, ref, cursor ? { cursor, words: [] } : undefined);
}

export async function copyAsContext(invocation: Invocation, mask = true): Promise<void> {
  const [{ store, messages }, ref] = [invocation, refOf(invocation)];
  const brief = await store.callWithProgress(t`Reading the conversation`, 'brief', { ...ref, mask });
  const count = brief.messages.length;
  if (count === 0) throw nothingToDo(t`This session holds no conversation to copy.`);
  await vscode.env.clipboard.writeText(brief.text);
  messages.info(
    sentences(
      count === 1
        ? t`Copied 1 message to paste into any agent.`
        : t`Copied ${formatCount(count)} messages to paste into any agent.`,
      brief.isCut && t`The conversation is very long, so its middle is left out.`,
      brief.hasMasked && t`What looked like a secret is masked.`,
      !mask && t`Nothing is masked.`,
    ),
    { [t`Copy Unmasked`]: brief.hasMasked && (() => copyAsContext(invocation, false)) },
  );
}

export async function resume(invocation: Invocation): Promise<void> {
  const [{ store, overview, messages, tree }, ref] = [invocation, refOf(invocation)];
  try {
    if (!vscode.workspace.isTrusted)
      throw new KeeperError('cannot-resume', t`No agent is started until you trust this workspace.`);
    const resumption = await store.callWithProgress(t`Getting the session ready`, 'prepareResume', ref);
    typeInTerminal(t`Resume`, resumption.command, resumption.cwd ?? undefined, { sends: true });
    const done = describeResumption(resumption, overview.owner);
    if (done) messages.info(done);
    await store.refresh().then(() => tree.catchUp());
  } catch (error) {
    if (errorCode(error) !== 'cannot-resume') throw error;
    messages.info(sentences(errorSentence(error), t`You can copy the conversation and paste it into any agent.`), {
      [t`Copy as Context`]: command('copyAsContext', { ...ref, root: store.ref.root }),
      [t`Manage Trust`]: !vscode.workspace.isTrusted && manageTrust,
    });
  }
}
