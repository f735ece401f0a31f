import * as vscode from 'vscode';
import { cancellation } from '../../core/errors';
import { sentences } from '../../core/text';
import { nothingTicked } from './messages';
import { withoutIcons } from './plain-text';

// Each question here throws a cancellation if it is dismissed, which ends the command without a word.

export type PickRow = Omit<vscode.QuickPickItem, 'buttons'> & { icon?: string };

/** A row as the editor gets it: only `icon` is drawn as one, whatever the texts hold. */
export const plainRow = <R extends PickRow>(row: R): R => ({
  ...row,
  label: sentences(row.icon && `$(${row.icon})`, withoutIcons(row.label)),
  description: row.description && withoutIcons(row.description),
  detail: row.detail && withoutIcons(row.detail),
});

export const separator = (label: string): PickRow => ({ label, kind: vscode.QuickPickItemKind.Separator });

export const iconButton = (icon: string, tooltip: string) => ({ iconPath: new vscode.ThemeIcon(icon), tooltip });

export async function answered<T>(question: Thenable<T | undefined>): Promise<T> {
  const answer = await question;
  if (answer === undefined) throw cancellation();
  return answer;
}

/** Rows that are `false` are left out. */
export function choose<R extends PickRow>(rows: readonly (R | false)[], options: vscode.QuickPickOptions): Promise<R> {
  const { title, placeHolder } = options;
  const texts = { title: title && withoutIcons(title), placeHolder: placeHolder && withoutIcons(placeHolder) };
  const items = rows.flatMap((row) => (row ? [plainRow(row)] : []));
  return answered(vscode.window.showQuickPick(items, { ...options, ...texts }));
}

export const chooseIfSeveral = async <R extends PickRow>(rows: R[], options: vscode.QuickPickOptions): Promise<R> =>
  rows[0] && rows.length === 1 ? rows[0] : choose(rows, options);

export async function tickSome<R extends PickRow>(rows: R[], options: vscode.QuickPickOptions & { title: string }) {
  const title = withoutIcons(options.title);
  const ticked = await answered(
    vscode.window.showQuickPick(rows.map(plainRow), { ...options, title, canPickMany: true }),
  );
  if (ticked.length === 0) throw nothingTicked();
  return ticked;
}

/** Shows a list that needs more than `choose` offers, until `listen` has an answer. */
export const answerOf = <T>(
  pick: vscode.QuickPick<vscode.QuickPickItem>,
  listen: (resolve: (answer: T) => void, reject: (error: unknown) => void) => void,
): Promise<T> =>
  new Promise<T>((resolve, reject) => {
    listen(resolve, reject);
    pick.onDidHide(() => reject(cancellation()));
    pick.show();
  }).finally(() => pick.dispose());

export type MenuRow = PickRow & { run?: () => unknown; buttons?: (vscode.QuickInputButton & { run: () => unknown })[] };

/** Runs the row that is chosen, or the button of a row that is pressed. */
export async function showMenu(title: string, placeholder: string, rows: (MenuRow | false)[]): Promise<void> {
  const items = rows.flatMap((row) => (row ? plainRow(row) : []));
  const pick = Object.assign(vscode.window.createQuickPick<MenuRow>(), { title, placeholder, items });
  const chosen = await answerOf<Pick<MenuRow, 'run'> | undefined>(pick, (resolve) => {
    pick.onDidAccept(() => resolve(pick.selectedItems[0]));
    pick.onDidTriggerItemButton(({ item, button }) => resolve(item.buttons?.find((each) => each === button)));
  });
  await chosen?.run?.();
}

/** Gives `undefined` if it is dismissed, for a box that lies on the way back to a list. */
export const askForText = (options: vscode.InputBoxOptions): Thenable<string | undefined> =>
  vscode.window.showInputBox({ ignoreFocusOut: true, ...options });

export async function pickFolder(title: string, openLabel?: string, defaultUri?: vscode.Uri) {
  const options = { title, openLabel, defaultUri, canSelectFiles: false, canSelectFolders: true };
  return (await vscode.window.showOpenDialog(options))?.[0];
}

/** A folder that another extension or a key gives as the command's argument needs no dialog. */
export const folderUnlessGiven = async (given: unknown, title: string, openLabel?: string): Promise<string> =>
  typeof given === 'string' ? given : (await answered(pickFolder(title, openLabel))).fsPath;
