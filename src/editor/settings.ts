import * as vscode from 'vscode';
import type { Caller, Target } from '../keeper/context';
import type { StoreRef } from '../stores/store';

export const SECTION = 'sessionKeeper';
const LIMITS = ['maxSessions', 'maxAgeDays', 'maxSize', 'orphanGraceHours', 'staleMinutes'];
const SCHEDULE = ['sweepIntervalHours', 'trashDays', 'archiveOnSweep'];

/** Values go to the keeper as the user wrote them. It checks them, and each kind of store has its own defaults. */
function valuesSet(names: readonly string[], folder?: vscode.Uri): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration(SECTION, folder);
  const valueOf = (name: string): unknown => {
    const { globalValue, workspaceValue, workspaceFolderValue } = settings.inspect(name) ?? {};
    // A workspace has no say over a store that is not in it.
    if (!folder) return globalValue;
    return [globalValue, workspaceValue, workspaceFolderValue].some((value) => value !== undefined)
      ? settings.get(name)
      : undefined;
  };
  return Object.fromEntries(
    names.map((name) => [name, valueOf(name)] as const).filter(([, value]) => value !== undefined),
  );
}

export function addedFolders(): string[] {
  const { addedStores } = valuesSet(['addedStores']);
  return Array.isArray(addedStores) ? addedStores.filter((folder) => typeof folder === 'string') : [];
}

export const saveAddedFolders = (folders: string[]): Thenable<void> =>
  vscode.workspace
    .getConfiguration(SECTION)
    .update('addedStores', folders.length > 0 ? folders : undefined, vscode.ConfigurationTarget.Global);

export function callerFromSettings(): Caller {
  const { dataFolder } = valuesSet(['dataFolder']);
  return { frontEnd: 'editor', dataFolder: typeof dataFolder === 'string' ? dataFolder : undefined };
}

export const targetFor = (store: StoreRef, folder: vscode.Uri | undefined): Target => ({
  ...callerFromSettings(),
  store,
  limits: valuesSet(LIMITS, folder),
  schedule: valuesSet(SCHEDULE),
  choices: valuesSet(['snippetBytes']),
  trusted: vscode.workspace.isTrusted,
});

export const openSettings = (): Thenable<unknown> =>
  vscode.commands.executeCommand('workbench.action.openSettings', `${SECTION}.`);
