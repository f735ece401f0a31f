import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import { oneLine, sentences } from '../../core/text';
import { askAboutMove, describeMove, describeMoved, movesNothing } from '../../core/wording/moves';
import { formatCount } from '../../core/wording/words';
import { assertTrusted, type Services } from '../invocation';
import { callerFromSettings } from '../settings';
import { withoutIcons } from '../ui/plain-text';
import { withProgress } from '../ui/progress';

type Needs = Pick<Services, 'client' | 'stores' | 'messages'>;

const TITLES_SHOWN = 6;

const targetsOf = ({ stores }: Needs) => stores.project.flatMap(({ place, target }) => (place.sandbox ? [] : target));

async function bring(services: Needs, from: string, to: string): Promise<void> {
  assertTrusted();
  const { client, stores, messages } = services;
  const call = <K extends 'previewRenaming' | 'applyRenaming' | 'undoRenaming'>(title: string, operation: K) =>
    withProgress(title, (options) =>
      client.call<K>(operation, callerFromSettings() as never, { from, to, stores: targetsOf(services) }, options),
    );
  const preview = await call(t`Looking for sessions`, 'previewRenaming');
  if (movesNothing(preview)) throw new KeeperError('nothing-to-do', sentences(...describeMove(preview)));
  const titles = preview.sessions.slice(0, TITLES_SHOWN).map(({ owner, title }) => `${owner}: ${oneLine(title, 60)}`);
  const more = preview.sessions.length - titles.length;
  const detail = [
    [oneLine(t`From ${from}`), oneLine(t`To ${to}`)].join('\n'),
    [...titles, ...(more > 0 ? [t`and ${formatCount(more)} more`] : [])].join('\n'),
    ...describeMove(preview),
  ];
  if (!(await messages.confirm(askAboutMove(preview), detail.filter(Boolean).join('\n\n'), t`Bring Sessions`))) return;
  const moved = await call(t`Moving sessions`, 'applyRenaming');
  const undo = async (): Promise<void> => {
    const undone = await call(t`Moving sessions back`, 'undoRenaming');
    messages.report(describeMoved(undone, from), undone);
  };
  messages.report(describeMoved(moved, to), moved, { actions: { [t`Undo`]: undo } });
  await stores.refresh();
}

/** For the row of another project, which the user knows to be an earlier folder of this one. */
export async function bringSessions(services: Needs, row: unknown): Promise<void> {
  const { folder } = Object(row) as { folder?: unknown };
  const folders = services.stores.folders.map(({ real }) => ({ label: withoutIcons(real), real }));
  if (typeof folder !== 'string' || folders.length === 0)
    throw new KeeperError(
      'nothing-to-do',
      t`Open the project's new folder, then choose its old one under In Other Projects.`,
    );
  const to =
    folders.length === 1
      ? folders[0]
      : await vscode.window.showQuickPick(folders, { title: t`Bring them to which folder?` });
  if (to) await bring(services, folder, to.real);
}

/** Asks once about each earlier folder of an open project. Any answer, or closing the question, settles it. */
export function offerRenamings(services: Needs): vscode.Disposable {
  const { client, stores, messages } = services;
  const [looked, shown] = [new Set<string>(), new Set<string>()];
  const offer = async (to: string): Promise<void> => {
    // The agents' homes join the project only with this list, and the question must count their sessions too.
    await stores.others.list();
    const preview = await client.call('findRenaming', callerFromSettings(), { to, stores: targetsOf(services) });
    if (!preview || shown.has(to)) return;
    shown.add(to);
    const { from } = preview;
    const settle = () => client.call('noteRenamingAsked', callerFromSettings(), { from, to });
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
      offer(real).catch((error: unknown) => messages.log.warn(String(error)));
    }
  });
}
