import type * as vscode from 'vscode';

/** Shows a list whose rows can have a button, and gives the row that was chosen or whose button was pressed. */
export const answerOf = <T extends vscode.QuickPickItem>(pick: vscode.QuickPick<T>) =>
  new Promise<{ choice?: T; byButton?: boolean }>((resolve) => {
    pick.onDidAccept(() => resolve({ choice: pick.selectedItems[0] }));
    pick.onDidTriggerItemButton(({ item }) => resolve({ choice: item, byButton: true }));
    pick.onDidHide(() => resolve({}));
    pick.show();
  }).finally(() => pick.dispose());
