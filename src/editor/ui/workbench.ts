import * as vscode from 'vscode';
import { agentShell } from '../../system/windows';

// What we ask of the editor's window.

export const SECTION = 'sessionKeeper';

export const runCommand = (name: string, ...given: unknown[]): Thenable<unknown> =>
  vscode.commands.executeCommand(`${SECTION}.${name}`, ...given);

/** What a row does when it is clicked. */
export const onClick = (name: string, title: string, ...given: unknown[]): vscode.Command => ({
  command: `${SECTION}.${name}`,
  title,
  ...(given.length > 0 && { arguments: given }),
});

/** Sets what the `when` clauses in package.json test. */
export async function setContext(keys: Record<string, unknown>): Promise<void> {
  const set = ([name, value]: [string, unknown]) =>
    vscode.commands.executeCommand('setContext', `${SECTION}.${name}`, value);
  await Promise.all(Object.entries(keys).map(set));
}

export const openSettings = (): Thenable<unknown> =>
  vscode.commands.executeCommand('workbench.action.openSettings', `${SECTION}.`);

export const openFile = (file: string) => vscode.commands.executeCommand('vscode.open', vscode.Uri.file(file));

export const workspacePaths = (): string[] =>
  (vscode.workspace.workspaceFolders ?? []).flatMap(({ uri }) => (uri.scheme === 'file' ? uri.fsPath : []));

/** A new terminal for an agent's command, so that the text cannot join an unsent line. The user presses Enter. */
export function typeInTerminal(name: string, command: string, cwd?: string, { sends = false } = {}): void {
  const terminal = vscode.window.createTerminal({ name, cwd, shellPath: agentShell() });
  terminal.show();
  terminal.sendText(command, sends);
}

/** The window's state also changes when the user turns idle or active, which is no return to it. */
export function onDidGainFocus(listener: () => unknown): vscode.Disposable {
  let wasFocused = vscode.window.state.focused;
  return vscode.window.onDidChangeWindowState(({ focused }) => {
    if (focused && !wasFocused) listener();
    wasFocused = focused;
  });
}

export function every(intervalMs: number, work: () => unknown): vscode.Disposable {
  const timer = setInterval(work, intervalMs);
  return { dispose: () => clearInterval(timer) };
}
