import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, isCancelled, KeeperError } from '../../core/errors';
import { formatCount } from '../../core/wording/words';
import type { Page, PageRequest } from '../../keeper/library/pages';
import type { CallOptions } from '../../worker/client';
import { withoutIcons } from './plain-text';

const LISTED = 200;

export interface Exit {
  title: string;
  icon: string;
  command: string;
}

interface NamePick<R> {
  title: string;
  /** Said in place of showing a list that has nothing to choose. */
  whenEmpty: string;
  single?: boolean;
  /** Buttons in the title bar, each of which leaves the list for a command. */
  exits?: readonly Exit[];
  load(request: PageRequest, options: CallOptions): Promise<Page<R>>;
}

type Entry<R> = vscode.QuickPickItem & { row: R };

/**
 * Lets the user choose from a list of any length, all of which the keeper searches for what they type. Enter takes the
 * ticked rows, or else the highlighted one. It throws a cancellation if the list is dismissed.
 */
export async function pickByName<R extends Record<'id' | 'path' | 'label' | 'description', string>>(
  options: NamePick<R>,
): Promise<R[]> {
  const first = await options.load({ offset: 0, limit: LISTED }, {});
  if (first.total === 0) throw new KeeperError('nothing-to-do', options.whenEmpty);
  const pick = vscode.window.createQuickPick<Entry<R>>();
  let matches: Entry<R>[] = [];
  let search = { cancel: new AbortController(), done: Promise.resolve() };

  function show(rows: R[]): void {
    const ticked = pick.canSelectMany ? pick.selectedItems : [];
    matches = rows.map((row) => {
      const texts = {
        label: withoutIcons(row.label),
        description: withoutIcons(row.description),
        detail: withoutIcons(row.id),
      };
      return ticked.find((entry) => entry.row.path === row.path) ?? { ...texts, row, alwaysShow: true };
    });
    // What is ticked stays in sight, since Enter will take it.
    pick.items = [...new Set([...matches, ...ticked])];
    pick.activeItems = matches.slice(0, 1);
    if (pick.canSelectMany) pick.selectedItems = ticked;
    pick.title = withoutIcons(rows.length > 0 ? options.title : t`${options.title}: nothing has that title or id`);
    pick.busy = false;
  }

  pick.placeholder =
    first.total > LISTED ? t`Type a title or id to search all ${formatCount(first.total)}` : t`Choose by title or id`;
  pick.canSelectMany = !options.single;
  pick.matchOnDetail = pick.ignoreFocusOut = true;
  pick.buttons =
    options.exits?.map(({ title, icon }) => ({ tooltip: title, iconPath: new vscode.ThemeIcon(icon) })) ?? [];
  pick.onDidTriggerButton((button) => {
    const exit = options.exits?.find(({ title }) => title === button.tooltip);
    pick.hide();
    if (exit) void vscode.commands.executeCommand(exit.command);
  });
  show(first.rows);
  return new Promise<R[]>((resolve, reject) => {
    pick.onDidChangeValue((text) => {
      search.cancel.abort();
      const cancel = new AbortController();
      pick.busy = true;
      const done = options
        .load({ offset: 0, limit: LISTED, text }, { signal: cancel.signal })
        .then(
          ({ rows }) => {
            if (!cancel.signal.aborted) show(rows);
          },
          (error: unknown) => {
            if (!isCancelled(error)) throw error;
          },
        )
        .catch(reject);
      search = { cancel, done };
    });
    pick.onDidAccept(async () => {
      // Enter can come before the answer to the last letter, while another row is still highlighted.
      const isEarly = pick.busy;
      await search.done;
      const ticked = pick.canSelectMany || !isEarly ? pick.selectedItems : [];
      const highlighted = (isEarly ? undefined : pick.activeItems[0]) ?? matches[0];
      const chosen = ticked.length > 0 ? ticked : [highlighted ?? []].flat();
      if (chosen.length > 0) resolve(chosen.map(({ row }) => row));
    });
    pick.onDidHide(() => reject(cancellation()));
    pick.show();
  }).finally(() => {
    search.cancel.abort();
    pick.dispose();
  });
}
