import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isCancelled } from '../../core/errors';
import { formatCount } from '../../core/wording/words';
import type { Page, PageRequest } from '../../keeper/library/pages';
import type { CallOptions } from '../../worker/client';
import { nothingToDo } from './messages';
import { answerOf, plainRow } from './picks';
import { withoutIcons } from './plain-text';
import { runCommand } from './workbench';

const LISTED = 200;

export type Exit = vscode.QuickInputButton & { command: string };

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
  if (first.total === 0) throw nothingToDo(options.whenEmpty);
  const pick = vscode.window.createQuickPick<Entry<R>>();
  let matches: Entry<R>[] = [];
  let search = { cancel: new AbortController(), done: Promise.resolve() };

  function show(rows: R[]): void {
    const ticked = pick.canSelectMany ? pick.selectedItems : [];
    matches = rows.map(
      (row) =>
        ticked.find((entry) => entry.row.path === row.path) ??
        plainRow({ label: row.label, description: row.description, detail: row.id, row, alwaysShow: true }),
    );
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
  pick.buttons = options.exits ?? [];
  pick.onDidTriggerButton((button) => {
    pick.hide();
    void runCommand((button as Exit).command);
  });
  show(first.rows);
  return answerOf<R[]>(pick, (resolve, reject) => {
    pick.onDidChangeValue((text) => {
      search.cancel.abort();
      const cancel = new AbortController();
      pick.busy = true;
      const done = options
        .load({ offset: 0, limit: LISTED, text }, { signal: cancel.signal })
        .then(({ rows }) => {
          if (!cancel.signal.aborted) show(rows);
        })
        .catch((error: unknown) => {
          if (!isCancelled(error)) reject(error);
        });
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
  }).finally(() => search.cancel.abort());
}
