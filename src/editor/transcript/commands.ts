import { t } from '@vscode/l10n';
import type { TranscriptRef } from '../../keeper/views/transcripts';
import { callWithProgress } from '../ui/progress';
import { copyConversation, exportTranscript, resumeInTerminal } from './actions';
import { pickSessions, type Invocation } from '../invocation';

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

export async function copyAsContext(invocation: Invocation): Promise<void> {
  await copyConversation(invocation.store, await transcriptRef(invocation, t`Copy as Context`), invocation.messages);
}

export async function resume(invocation: Invocation): Promise<void> {
  await resumeInTerminal(invocation, await transcriptRef(invocation, t`Resume in Terminal`));
}
