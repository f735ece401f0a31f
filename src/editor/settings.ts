import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import * as z from 'zod/mini';
import { KeeperError } from '../core/errors';
import { formatSize, parseSize } from '../core/sizes';
import { sentences } from '../core/text';
import type { Caller, Target } from '../keeper/records/context';
import { isSharedHome } from '../stores/agents';
import type { StoreRef } from '../stores/store';
import { resolveDataFolder } from '../system/data-folder';
import { Queue } from './queue';
import { choose } from './ui/picks';
import { SECTION, workspacePaths } from './ui/workbench';

const CLEANING = ['orphanGraceHours', 'staleMinutes'];
const LIMITS = ['maxSessions', 'maxAgeDays', 'maxSize', ...CLEANING];
const SCHEDULE = ['sweepIntervalHours', 'trashDays', 'archiveOnSweep'];

/** Values go to the keeper as the user wrote them. It checks them, and each kind of store has its own defaults. */
function valuesSet(names: readonly string[], folder?: vscode.Uri): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration(SECTION, folder);
  const valueOf = (name: string): unknown => {
    const { globalValue, workspaceValue, workspaceFolderValue } = settings.inspect(name) ?? {};
    // Workspace settings do not apply to a store outside the workspace.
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
  const shell = /pwsh|powershell/i.test(vscode.env.shell) ? 'powershell' : undefined;
  return { frontEnd: 'editor', dataFolder: typeof dataFolder === 'string' ? dataFolder : undefined, shell };
}

export const dataFolder = (): string => resolveDataFolder(callerFromSettings().dataFolder);

const storeLimitsSchema = z.record(z.string(), z.record(z.string(), z.unknown()));

type StoreLimits = z.infer<typeof storeLimitsSchema>;

/** The setting as it should be, for as long as it is still the one that could not be rewritten. */
let unsaved: { of: string; entries: StoreLimits } | undefined;
let lastFollowed: string | undefined;
const limitChanges = new Queue();

const storeLimitsSetting = (): unknown => valuesSet(['storeLimits']).storeLimits ?? {};

/** `undefined` if the setting is malformed. */
function storeLimits(): StoreLimits | undefined {
  const setting = storeLimitsSetting();
  return unsaved?.of === JSON.stringify(setting) ? unsaved.entries : storeLimitsSchema.safeParse(setting).data;
}

async function saveStoreLimits(entries: StoreLimits): Promise<void> {
  await vscode.workspace.getConfiguration(SECTION).update('storeLimits', entries, vscode.ConfigurationTarget.Global);
  unsaved = undefined;
}

/** Moves each entry of `storeLimits` to the path where its store is now, which `claim` asks the keeper for. */
export const followLimits = (claim: (entries: StoreLimits) => Promise<Record<string, string>>): Promise<void> =>
  limitChanges.add(async () => {
    const [of, before] = [JSON.stringify(storeLimitsSetting()), storeLimits()];
    if (of === '{}' && lastFollowed === of) return;
    const moves = before ? await claim(before) : {};
    lastFollowed = of;
    if (!before || Object.keys(moves).length === 0 || of !== JSON.stringify(storeLimitsSetting())) return;
    const entries = Object.fromEntries(Object.entries(before).filter(([key]) => !(key in moves)));
    for (const [from, to] of Object.entries(moves)) entries[to] = { ...before[from], ...entries[to] };
    unsaved = { of, entries };
    await saveStoreLimits(entries);
  });

/** A store's entry in `storeLimits`. A malformed setting is passed on as an invalid limit, so that it blocks removal. */
function ownLimits({ root }: StoreRef): Record<string, unknown> {
  const entries = storeLimits();
  return entries ? { ...entries[root] } : { maxSessions: { storeLimits: storeLimitsSetting() } };
}

/** The keeper takes a number for bytes. One that the user wrote must be asked for its unit, as text is. */
const withSizeAsText = (limits: Record<string, unknown>): Record<string, unknown> =>
  typeof limits.maxSize === 'number' ? { ...limits, maxSize: String(limits.maxSize) } : limits;

/** The general limits on sessions were chosen for one project's store, so a store that spans projects never gets them. */
export const targetFor = (store: StoreRef, folder: vscode.Uri | undefined): Target => ({
  ...callerFromSettings(),
  store,
  limits: withSizeAsText({ ...valuesSet(isSharedHome(store) ? CLEANING : LIMITS, folder), ...ownLimits(store) }),
  folders: vscode.workspace.workspaceFolders && workspacePaths(),
  schedule: valuesSet(SCHEDULE),
  choices: valuesSet(['snippetBytes']),
  trusted: vscode.workspace.isTrusted,
});

/** For a store that is not in this window: the settings that its own window last had, or else the user's. */
export function targetForKnown(known: Target): Target {
  const { store, limits, frontEnd, trusted, isOnlyFound } = known;
  const hasHadWindow = frontEnd === 'editor';
  return {
    ...(hasHadWindow && !isSharedHome(store)
      ? { ...known, limits: withSizeAsText({ ...limits, ...ownLimits(store) }) }
      : targetFor(store, undefined)),
    trusted: trusted && vscode.workspace.isTrusted,
    isOnlyFound: isOnlyFound ?? !(hasHadWindow && vscode.workspace.isTrusted),
  };
}

export type LimitScope = 'store' | 'folder' | 'all';

/** Asks where to save the limits, and saves them. Pass `folder` only if it holds no other store. */
export async function saveLimits(
  limits: Record<string, number>,
  store: StoreRef,
  folder: vscode.Uri | undefined,
): Promise<LimitScope> {
  const inFolder = folder !== undefined && Object.keys(ownLimits(store)).length === 0;
  const places: (vscode.QuickPickItem & { scope: LimitScope })[] = [
    {
      label: t`For ${store.name} Only`,
      detail: inFolder
        ? t`In the folder's .vscode/settings.json, which may be committed.`
        : t`In your user settings, under this store's path.`,
      scope: inFolder ? 'folder' : 'store',
    },
    { label: t`For All Projects`, detail: t`In your user settings. A project's own limits still win.`, scope: 'all' },
  ];
  const scope = isSharedHome(store) ? 'store' : (await choose(places, { title: t`Save Policy` })).scope;
  const { Global, WorkspaceFolder } = vscode.ConfigurationTarget;
  const settings = vscode.workspace.getConfiguration(SECTION, folder);
  const values = Object.entries(limits).flatMap(([name, value]) =>
    LIMITS.includes(name) ? [[name, name === 'maxSize' ? sizeSetting(value) : value] as const] : [],
  );
  if (scope === 'store') {
    const all = storeLimits();
    if (!all)
      throw new KeeperError('invalid-setting', t`Nothing was saved, because the storeLimits setting is malformed.`);
    await saveStoreLimits({ ...all, [store.root]: { ...all[store.root], ...Object.fromEntries(values) } });
  } else {
    for (const [name, value] of values) await settings.update(name, value, scope === 'all' ? Global : WorkspaceFolder);
  }
  return scope;
}

const sizeSetting = (bytes: number): string =>
  parseSize(formatSize(bytes)) === bytes && bytes > 0 ? formatSize(bytes).replace(/(\.0)? /, '') : `${bytes}B`;

/** Describes the limits that a narrower scope overrides for this store. */
export function describeOverrides(
  store: StoreRef,
  folder: vscode.Uri | undefined,
  { scope, names }: { scope: LimitScope; names: readonly string[] } = { scope: 'all', names: LIMITS },
): string | undefined {
  if (isSharedHome(store)) return undefined;
  const settings = vscode.workspace.getConfiguration(SECTION, folder);
  const own = scope === 'store' ? [] : names.filter((name) => name in ownLimits(store));
  const inWorkspace = names.filter((name) => {
    const { workspaceValue, workspaceFolderValue } = settings.inspect(name) ?? {};
    return scope === 'all' && folder && !own.includes(name) && (workspaceFolderValue ?? workspaceValue) !== undefined;
  });
  return (
    sentences(
      own.length > 0 && t`For ${store.name}, its entry in the storeLimits setting overrides ${own.join(', ')}.`,
      inWorkspace.length > 0 && t`For ${store.name}, the workspace's settings override ${inWorkspace.join(', ')}.`,
    ) || undefined
  );
}
