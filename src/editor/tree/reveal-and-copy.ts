import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { pickSessions, sessionIds, type Invocation } from '../invocation';
import { revealPath } from '../ui/reveal';

export async function reveal(invocation: Invocation): Promise<void> {
  const { store, subjects } = invocation;
  const [subject] = subjects;
  const row = subject ? subject.row : (await pickSessions(invocation, t`Reveal in Explorer`, 'all', true))[0];
  await revealPath(store.uriOf(row?.path ?? store.ref.root), invocation.messages);
}

export async function copyId(invocation: Invocation): Promise<void> {
  const named = invocation.subjects.flatMap(({ id }) => id ?? []);
  const ids = named.length > 0 ? named : await sessionIds(invocation, t`Copy Id`, 'all');
  await vscode.env.clipboard.writeText(ids.join('\n'));
  invocation.messages.note(ids.length === 1 ? t`Copied the id.` : t`Copied ${ids.length} ids.`);
}
