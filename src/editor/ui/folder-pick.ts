import * as vscode from 'vscode';
import { cancellation } from '../../core/errors';

/** A folder that another extension or a key gives as the command's argument needs no dialog. */
export async function pickFolder(title: string, openLabel: string, given?: unknown): Promise<string> {
  if (typeof given === 'string') return given;
  const options = { title, openLabel, canSelectFiles: false, canSelectFolders: true };
  const [folder] = (await vscode.window.showOpenDialog(options)) ?? [];
  if (!folder) throw cancellation();
  return folder.fsPath;
}
