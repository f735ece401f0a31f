import * as vscode from 'vscode';
import { agentShell } from '../../system/windows';

/** A new terminal for an agent's command, so that the text cannot join an unsent line. */
export function showAgentTerminal(name: string, cwd?: string): vscode.Terminal {
  const terminal = vscode.window.createTerminal({ name, cwd, shellPath: agentShell() });
  terminal.show();
  return terminal;
}
