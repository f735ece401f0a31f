import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import { groupBy } from '../../core/items';
import { projectName } from '../../core/wording/agents';
import { firstFew, paragraphs } from '../../core/wording/layout';
import { formatCount } from '../../core/wording/words';
import type { Memory } from '../../keeper/backfill/memories';
import type { Invocation } from '../invocation';
import type { StoreModel } from '../stores/store-model';
import { nothingToDo } from '../ui/messages';
import { chooseIfSeveral, separator, tickSome } from '../ui/picks';
import { facts } from '../ui/plain-text';
import { workspacePaths } from '../ui/workbench';

/** A store with a rules file of its own, or else the reviewed store with the `project` whose file its agent reads. */
interface Destination {
  store: StoreModel;
  project?: string;
}

/** Asks only if the workspace has more than one place for memories. */
async function destinationFor({ store, stores, overview }: Invocation): Promise<Destination> {
  if (overview.features.remembers) return { store };
  const destinations: Destination[] = [
    ...workspacePaths().map((project) => ({ store, project })),
    ...stores.all.flatMap((model) => (model.overview?.features.remembers ? { store: model } : [])),
  ];
  if (destinations.length === 0)
    throw new KeeperError('no-store', t`Memories go into a project's instructions. Open the project's folder first.`);
  const choices = destinations.map((each) => ({
    ...each,
    label: each.project === undefined ? each.store.ref.name : projectName(each.project),
    description: t`for ${each.store.overview?.owner ?? ''}`,
  }));
  return chooseIfSeveral(choices, { placeHolder: t`Into which project's instructions?` });
}

const rowOf = ({ text, role, day, mentions, project }: Memory) => ({
  label: text,
  detail: facts(
    project !== null && project,
    role === 'user' ? t`You` : t`Agent`,
    day,
    mentions > 1 && t`said ${formatCount(mentions)} times`,
  ),
  text,
});

function sectionOf({ isHere, isLasting }: Memory, hasOthers: boolean): string {
  if (!hasOthers) return isLasting ? t`likely to last` : t`the rest`;
  if (isHere) return isLasting ? t`this project, likely to last` : t`this project, the rest`;
  return isLasting ? t`other projects, likely to last` : t`other projects, the rest`;
}

function rowsOf(memories: readonly Memory[]) {
  const hasOthers = memories.some(({ isHere, project }) => !isHere && project !== null);
  const sorted = memories.toSorted(
    (a, b) => Number(b.isHere) - Number(a.isHere) || Number(b.isLasting) - Number(a.isLasting),
  );
  return [...groupBy(sorted, (memory) => sectionOf(memory, hasOthers))].flatMap(([label, section]) => [
    { ...separator(label), text: '' },
    ...section.map(rowOf),
  ]);
}

export async function reviewMemories(invocation: Invocation): Promise<void> {
  const { messages } = invocation;
  const { store, project } = await destinationFor(invocation);
  const folders = [project ?? path.dirname(store.ref.root)];
  const staged = await invocation.store.callWithProgress(t`Reading the memories`, 'stagedMemories', { folders });
  if (staged.length === 0) throw nothingToDo(t`No memory is suggested yet. Run Backfill first.`);
  const { file, texts } = await store.call('unremembered', { texts: staged.map(({ text }) => text), project });
  const open = new Set(texts);
  const uri = store.uriOf(file);
  const name = vscode.workspace.asRelativePath(uri);
  const ticked = await tickSome(rowsOf(staged.filter(({ text }) => open.has(text))), {
    title: t`Review Memories: ticked lines go to ${name}`,
    placeHolder: t`Tick what the agent should remember`,
    matchOnDetail: true,
    ignoreFocusOut: true,
  });

  const chosen = { texts: ticked.map(({ text }) => text) };
  const { warning, importer } = await store.call('unremembered', { ...chosen, project });
  // The picker may have cut long lines short, so the question quotes the first ten in full.
  const quotes = chosen.texts.map((text) => `• ${text}`);
  const detail = paragraphs(
    warning,
    importer &&
      t`The agent does not find this file by itself here, so a new ${store.uriOf(importer.file).fsPath} will point to it.`,
    t`The agent loads this file as project instructions. It may be committed, and others may then read it.`,
    ...firstFew(quotes, 10),
  );
  await messages.confirm(t`Add to ${name}?`, detail, t`Add`);
  await (project === undefined
    ? store.call('remember', chosen)
    : store.call('rememberInProject', { ...chosen, project }));
  await vscode.window.showTextDocument(uri);
}
