import * as vscode from 'vscode';
import type { Target } from '../keeper/context';
import type { StoreRef } from '../stores/store';

export const SECTION = 'sessionKeeper';
const LIMITS = ['maxSessions', 'maxAgeDays', 'maxSize'];

/** Values go to the keeper as the user wrote them. It checks them, and each kind of store has its own defaults. */
export function targetFor(store: StoreRef, folder: vscode.Uri | undefined): Target {
  const settings = vscode.workspace.getConfiguration(SECTION, folder);
  const limits: Record<string, unknown> = {};
  for (const name of LIMITS) {
    const scopes = settings.inspect(name);
    const isSet = [scopes?.globalValue, scopes?.workspaceValue, scopes?.workspaceFolderValue].some(
      (value) => value !== undefined,
    );
    if (isSet) limits[name] = settings.get(name);
  }
  const dataFolder = settings.get('dataFolder');
  return {
    store,
    limits,
    trusted: vscode.workspace.isTrusted,
    dataFolder: typeof dataFolder === 'string' ? dataFolder : undefined,
  };
}

export const openSettings = (): Thenable<unknown> =>
  vscode.commands.executeCommand('workbench.action.openSettings', `${SECTION}.`);
