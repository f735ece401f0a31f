import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { oneLine, sentences } from '../../core/text';
import { firstFew, paragraphs } from '../../core/wording/layout';
import { askAboutMove, describeMove, describeMoved, movesNothing } from '../../core/wording/moves';
import { assertTrusted, type Services } from '../invocation';
import { nothingToDo } from '../ui/messages';
import { chooseIfSeveral } from '../ui/picks';

const TITLES_SHOWN = 6;

const targetsOf = ({ stores }: Services) =>
  stores.project.flatMap(({ place, target }) => (place.sandbox ? [] : target));

async function bring(services: Services, from: string, to: string): Promise<void> {
  assertTrusted();
  const { keeper, stores, messages } = services;
  const call = <K extends 'previewRenaming' | 'applyRenaming' | 'undoRenaming'>(title: string, operation: K) =>
    keeper.callWithProgress<K>(title, operation, { from, to, stores: targetsOf(services) });
  const preview = await call(t`Looking for sessions`, 'previewRenaming');
  if (movesNothing(preview)) throw nothingToDo(sentences(...describeMove(preview)));
  const titles = preview.sessions.map(({ owner, title }) => `${owner}: ${oneLine(title, 60)}`);
  const way = [oneLine(t`From ${from}`), oneLine(t`To ${to}`)];
  const detail = paragraphs(way, firstFew(titles, TITLES_SHOWN), ...describeMove(preview));
  await messages.confirm(askAboutMove(preview), detail, t`Bring Sessions`);
  const moved = await call(t`Moving sessions`, 'applyRenaming');
  const undo = async (): Promise<void> => {
    const undone = await call(t`Moving sessions back`, 'undoRenaming');
    messages.report(describeMoved(undone, from), undone);
  };
  messages.report(describeMoved(moved, to), moved, { [t`Undo`]: undo });
  await stores.refresh();
}

/** For the row of another project, which the user knows to be an earlier folder of this one. */
export async function bringSessions(services: Services, row: unknown): Promise<void> {
  const { folder } = Object(row) as { folder?: unknown };
  const folders = services.stores.folders.map(({ real }) => ({ label: real, real }));
  if (typeof folder !== 'string' || folders.length === 0)
    throw nothingToDo(t`Open the project's new folder, then choose its old one under In Other Projects.`);
  await bring(services, folder, (await chooseIfSeveral(folders, { title: t`Bring them to which folder?` })).real);
}

/** Asks once about each earlier folder of an open project. Any answer, or closing the question, settles it. */
export function offerRenamings(services: Services): vscode.Disposable {
  const { keeper, stores, messages } = services;
  const [looked, shown] = [new Set<string>(), new Set<string>()];
  const offer = async (to: string): Promise<void> => {
    // The agents' homes join the project only with this list, and the question must count their sessions too.
    await stores.others.list();
    const preview = await keeper.call('findRenaming', { to, stores: targetsOf(services) });
    if (!preview || shown.has(to)) return;
    shown.add(to);
    const { from } = preview;
    const settle = () => keeper.call('noteRenamingAsked', { from, to });
    messages.warn(
      sentences(askAboutMove(preview), t`They are still filed under ${from}, so their agents do not list them here.`),
      { [t`Preview…`]: () => settle().then(() => bring(services, from, to)), [t`No`]: settle },
      { onDismissed: settle },
    );
  };
  return stores.onDidChange(() => {
    const { project, folders } = stores;
    if (!vscode.workspace.isTrusted || project.length === 0 || project.some(({ overview }) => !overview)) return;
    for (const { real } of folders) {
      const key = [real, ...project.map(({ ref }) => ref.root)].join('\0');
      if (looked.has(key)) continue;
      looked.add(key);
      offer(real).catch(messages.log.failure);
    }
  });
}
