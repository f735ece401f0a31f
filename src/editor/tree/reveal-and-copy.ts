import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { Invocation } from '../invocation';
import { revealPath } from '../ui/reveal';

export const reveal = ({ store, subjects, messages }: Invocation): Promise<void> =>
  revealPath(store.uriOf(subjects[0]?.row?.path ?? store.ref.root), messages);

export async function copyId({ selection, messages }: Invocation): Promise<void> {
  const ids = selection.flatMap(({ id }) => id ?? []);
  await vscode.env.clipboard.writeText(ids.join('\n'));
  messages.note(ids.length === 1 ? t`Copied the id.` : t`Copied ${ids.length} ids.`);
}
