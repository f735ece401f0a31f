import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { formatSize, parseSize } from '../core/sizes';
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

/** Asks where, if the store is in a workspace folder. False if the user leaves. */
export async function saveLimits(limits: Record<string, number>, folder: vscode.Uri | undefined): Promise<boolean> {
  const { Global, WorkspaceFolder } = vscode.ConfigurationTarget;
  const places = [
    {
      label: t`For This Folder`,
      detail: t`In its .vscode/settings.json, which may be committed.`,
      target: WorkspaceFolder,
    },
    {
      label: t`For All Projects`,
      detail: t`In your user settings. A folder's own settings still win.`,
      target: Global,
    },
  ];
  const place = folder ? await vscode.window.showQuickPick(places, { title: t`Save Policy` }) : places[1];
  if (!place) return false;
  for (const [name, value] of Object.entries(limits).filter(([each]) => LIMITS.includes(each))) {
    const size =
      parseSize(formatSize(value)) === value && value > 0 ? formatSize(value).replace(/(\.0)? /, '') : `${value}B`;
    await vscode.workspace
      .getConfiguration(SECTION, folder)
      .update(name, name === 'maxSize' ? size : value, place.target);
  }
  return true;
}

export const openSettings = (): Thenable<unknown> =>
  vscode.commands.executeCommand('workbench.action.openSettings', `${SECTION}.`);
