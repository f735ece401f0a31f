import * as vscode from 'vscode';
import type { Caller, Target } from '../keeper/context';
import type { StoreRef } from '../stores/store';

export const SECTION = 'sessionKeeper';
const LIMITS = ['maxSessions', 'maxAgeDays', 'maxSize', 'orphanGraceHours', 'staleMinutes'];
const SCHEDULE = ['sweepIntervalHours', 'trashDays', 'archiveOnSweep'];

/** Values go to the keeper as the user wrote them. It checks them, and each kind of store has its own defaults. */
function valuesSet(names: readonly string[], folder?: vscode.Uri): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration(SECTION, folder);
  const isSet = (name: string): boolean => {
    const scopes = settings.inspect(name);
    return [scopes?.globalValue, scopes?.workspaceValue, scopes?.workspaceFolderValue].some(
      (value) => value !== undefined,
    );
  };
  return Object.fromEntries(names.filter(isSet).map((name) => [name, settings.get(name)]));
}

export function callerFromSettings(): Caller {
  const { dataFolder } = valuesSet(['dataFolder']);
  return { frontEnd: 'editor', dataFolder: typeof dataFolder === 'string' ? dataFolder : undefined };
}

export const targetFor = (store: StoreRef, folder: vscode.Uri | undefined): Target => ({
  ...callerFromSettings(),
  store,
  limits: valuesSet(LIMITS, folder),
  schedule: valuesSet(SCHEDULE),
  trusted: vscode.workspace.isTrusted,
});

export const openSettings = (): Thenable<unknown> =>
  vscode.commands.executeCommand('workbench.action.openSettings', `${SECTION}.`);
