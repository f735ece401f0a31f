import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { formatCount } from '../../core/wording/words';
import type { Page, PageRequest } from '../../keeper/library/pages';
import { answerOf, iconButton, plainRow } from './picks';
import { withoutIcons, withoutLinks } from './plain-text';

const PAGE_SIZE = 500;

export interface Picked<R> {
  ticked: R[];
  unticked: R[];
  /** Whether the row that stands for all unlisted ones is ticked. */
  rest: boolean;
  /** The id of the button that it was accepted with. */
  alternative?: string;
}

export interface PagedPick<R> {
  load(request: PageRequest): Promise<Page<R>>;
  look(row: R): Pick<vscode.QuickPickItem, 'label' | 'description' | 'detail'>;
  title(picked: Picked<R>): string;
  placeholder: string;
  /** A line above the rows. */
  heading?: string;
  startsTicked(row: R): boolean;
  /** The ids of the rows that must be ticked for this one to be. */
  parentsOf(row: R): string[];
  /** Buttons that also accept the selection. */
  alternatives: (vscode.QuickInputButton & { id: string })[];
  buttons: (vscode.QuickInputButton & { run(): unknown })[];
}

type Entry<R> = vscode.QuickPickItem & { row?: R };

/**
 * A preview of any length, loaded a page at a time. One more row stands for all that are not listed yet. It throws a cancellation
 * if it is dismissed.
 */
export async function pickFromPages<R extends { id: string }>(options: PagedPick<R>): Promise<Picked<R>> {
  const pick = vscode.window.createQuickPick<Entry<R>>();
  const more = { ...iconButton('fold-down', t`List More`), run: () => loadPage() };
  const entries: (Entry<R> & { row: R })[] = [];
  let rest: Entry<R> | undefined;

  const picked = (): Picked<R> => {
    const selected = new Set(pick.selectedItems);
    return {
      ticked: entries.filter((entry) => selected.has(entry)).map(({ row }) => row),
      unticked: entries.filter((entry) => !selected.has(entry)).map(({ row }) => row),
      rest: rest !== undefined && selected.has(rest),
    };
  };

  /** Unticking a row unticks those that belong to it, and ticking it again ticks them too. */
  let unticked = new Set<string>();
  function tickFamiliesTogether(): void {
    const [before, selected] = [unticked, new Set(pick.selectedItems)];
    unticked = new Set(picked().unticked.map(({ id }) => id));
    const strays = entries.filter((entry) => {
      const parents = options.parentsOf(entry.row);
      const mayGo = !parents.some((id) => unticked.has(id));
      return selected.has(entry) ? !mayGo : mayGo && parents.some((id) => before.has(id));
    });
    for (const entry of strays) if (!selected.delete(entry)) selected.add(entry);
    if (strays.length > 0) pick.selectedItems = [...selected];
    pick.title = options.title(picked());
  }

  /** A filter hides rows that are still ticked, so it is cleared first and the user accepts the whole list. */
  function clearsFilter(): boolean {
    if (pick.value === '') return false;
    pick.value = '';
    pick.placeholder = t`The filter hid some rows. Check the whole list, then accept again`;
    return true;
  }

  async function loadPage(): Promise<void> {
    if (pick.busy) return;
    pick.busy = true;
    const { rows, total } = await options
      .load({ offset: entries.length, limit: PAGE_SIZE })
      .finally(() => (pick.busy = false));
    const restTicked = entries.length === 0 || picked().rest;
    const selected = pick.selectedItems.filter((entry) => entry !== rest);
    const added = rows.map((row) => plainRow({ ...options.look(row), row }));
    entries.push(...added);
    const unlisted = total - entries.length;
    const [label, detail] = [t`${formatCount(unlisted)} older ones`, t`Choose List More to see them`];
    rest = unlisted > 0 ? { label, detail, buttons: [more], alwaysShow: true } : undefined;
    pick.items = rest ? [rest, ...entries] : [...entries];
    pick.buttons = [...(unlisted > 0 ? [more] : []), ...options.alternatives, ...options.buttons];
    pick.placeholder = withoutIcons(options.placeholder);
    const fresh = restTicked ? added.filter(({ row }) => options.startsTicked(row)) : [];
    pick.selectedItems = [...selected, ...fresh, ...(rest && restTicked ? [rest] : [])];
    tickFamiliesTogether();
  }

  // VS Code before 1.108 has no `prompt`, and ignores it.
  Object.assign(pick, { prompt: options.heading && withoutLinks(options.heading) });
  pick.canSelectMany = true;
  pick.matchOnDescription = pick.matchOnDetail = pick.ignoreFocusOut = pick.keepScrollPosition = true;
  await loadPage().catch((error: unknown) => {
    pick.dispose();
    throw error;
  });
  return answerOf(pick, (resolve, reject) => {
    const press = (button: vscode.QuickInputButton): void => {
      const alternative = options.alternatives.find((each) => each === button)?.id;
      if (alternative !== undefined && clearsFilter()) return;
      if (alternative !== undefined) resolve({ ...picked(), alternative });
      const pressed = [more, ...options.buttons].find((each) => each === button);
      Promise.resolve(pressed?.run()).catch(reject);
      if (pressed !== more) pick.hide();
    };
    pick.onDidTriggerButton(press);
    pick.onDidTriggerItemButton(({ button }) => press(button));
    pick.onDidChangeSelection(tickFamiliesTogether);
    pick.onDidAccept(() => clearsFilter() || resolve(picked()));
  });
}
