import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, KeeperError } from '../../core/errors';
import { formatCount } from '../../core/wording/words';
import { nothingTicked } from '../ui/messages';
import { facts, withoutIcons } from '../ui/plain-text';
import type { StoreModel } from '../stores/store-model';
import type { Invocation } from '../invocation';

/** Returns this store if it has a rules file. Otherwise the user picks a project that has one. */
async function projectFor({ store, stores }: Invocation): Promise<StoreModel> {
  const able = stores.all.filter(({ overview }) => overview?.features.remembers);
  if (able.includes(store)) return store;
  if (able.length === 0)
    throw new KeeperError('no-store', t`Memories go into a project's instructions. Open a VT Code project first.`);
  const choices = able.map((model) => ({ label: withoutIcons(model.ref.name), model }));
  const chosen = await vscode.window.showQuickPick(choices, { placeHolder: t`Into which project's instructions?` });
  if (!chosen) throw cancellation();
  return chosen.model;
}

export async function reviewMemories(invocation: Invocation): Promise<void> {
  const { store, messages } = invocation;
  const staged = await store.call('stagedMemories', undefined);
  if (staged.length === 0) throw new KeeperError('nothing-to-do', t`No memory is suggested yet. Run Backfill first.`);
  const project = await projectFor(invocation);
  const { file, texts } = await project.call('unremembered', { texts: staged.map(({ text }) => text) });
  const open = new Set(texts);
  const section = (label: string, lasting: boolean) => [
    { label, kind: vscode.QuickPickItemKind.Separator, text: '' },
    ...staged
      .filter(({ text, isLasting }) => open.has(text) && isLasting === lasting)
      .map(({ text, role, day, mentions }) => ({
        label: withoutIcons(text),
        detail: facts(role === 'user' ? t`You` : t`Agent`, day, mentions > 1 && t`said ${formatCount(mentions)} times`),
        text,
      })),
  ];
  const uri = project.uriOf(file);
  const name = vscode.workspace.asRelativePath(uri);
  const ticked = await vscode.window.showQuickPick(
    [...section(t`likely to last`, true), ...section(t`the rest`, false)],
    {
      title: withoutIcons(t`Review Memories: ticked lines go to ${name}`),
      placeHolder: t`Tick what the agent should remember`,
      canPickMany: true,
      ignoreFocusOut: true,
    },
  );
  if (!ticked) return;
  if (ticked.length === 0) throw nothingTicked();

  const chosen = { texts: ticked.map(({ text }) => text) };
  const { warning, importer } = await project.call('unremembered', chosen);
  // The picker may have cut long lines short, so the question quotes the first ten in full.
  const detail = [
    ...(warning === null ? [] : [warning]),
    ...(importer
      ? [
          t`The agent does not find this file by itself here, so a new ${project.uriOf(importer.file).fsPath} will point to it.`,
        ]
      : []),
    t`The agent loads this file as project instructions. It may be committed, and others may then read it.`,
    ...ticked.slice(0, 10).map(({ text }) => `• ${text}`),
  ];
  if (ticked.length > 10) detail.push(t`…and ${formatCount(ticked.length - 10)} more`);
  if (!(await messages.confirm(t`Add to ${name}?`, detail.join('\n\n'), t`Add`))) return;
  await project.call('remember', chosen);
  await vscode.window.showTextDocument(uri);
}
