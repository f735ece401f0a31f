import * as vscode from 'vscode';
import { isWindows, systemProgram } from '../../system/windows';

/**
 * A new terminal for an agent's command, so that the text cannot join an unsent line. On Windows such commands are
 * written for PowerShell, which unlike cmd.exe never takes a bare name for a program in the working folder.
 */
export function showAgentTerminal(name: string, cwd?: string): vscode.Terminal {
  const shellPath = isWindows ? systemProgram('WindowsPowerShell', 'v1.0', 'powershell.exe') : undefined;
  const terminal = vscode.window.createTerminal({ name, cwd, shellPath });
  terminal.show();
  return terminal;
}
