import { t } from '@vscode/l10n';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { TranscriptRef } from '../../keeper/transcripts/transcripts';
import type { Row } from '../../keeper/views/browse';
import { lookOfSession, type Invocation } from '../invocation';
import { lookOfArchived } from '../protection/archive';
import { pickByName } from '../ui/name-pick';
import { callWithProgress } from '../ui/progress';
import { copyConversation, exportTranscript, resumeInTerminal } from './actions';

/** The session that the command was run on, else one that the user picks from the store or the archive. */
async function transcriptRef({ store, subjects, tree }: Invocation, title: string): Promise<TranscriptRef> {
  const { id, generation } = subjects[0] ?? {};
  if (id !== undefined) return { id, generation };
  const [picked] = await pickByName<Row | ArchivedRow>({
    title,
    single: true,
    whenEmpty: t`${store.ref.name} has no sessions.`,
    async load(page, options) {
      const stored = await store.call('rows', { ...page, source: { filter: 'all' }, order: tree.order }, options);
      const archived = await store.call('archiveRows', { ...page, only: 'restorable' }, options);
      return { rows: [...stored.rows, ...archived.rows], total: stored.total + archived.total };
    },
    look: (row) => ('generation' in row ? lookOfArchived(row) : lookOfSession(row)),
  });
  return picked && 'generation' in picked ? { id: picked.id, generation: picked.generation } : { id: picked?.id ?? '' };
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
