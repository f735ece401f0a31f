import { realOrSame, those } from '../system/probes';
import { agentZeroLocator } from './agent-zero/locator';
import { claudeCodeLocator } from './claude-code/locator';
import { codexLocator } from './codex/locator';
import { hermesLocator } from './hermes/locator';
import { openclawLocator } from './openclaw/locator';
import type { Locator, StoreRef } from './store';
import { tinyagentsLocator } from './tinyagents/locator';
import { vtcodeLocator } from './vtcode/locator';

/** Every agent. Its folder is named after its `kind`, and the `index.ts` there exports `open`, or its `Store` class as the default. */
export const locators: Locator[] = [
  vtcodeLocator,
  tinyagentsLocator,
  hermesLocator,
  openclawLocator,
  agentZeroLocator,
  claudeCodeLocator,
  codexLocator,
];

export const locatorOf = ({ kind }: StoreRef): Locator | undefined => locators.find((locator) => locator.kind === kind);

/** The timer carries them, since cron sets none. */
export const storeVariables = (): string[] => [...new Set(locators.flatMap(({ variables = [] }) => variables))].sort();

export const watchPatterns = locators.flatMap(({ watch }) => watch ?? []);

export const isSharedHome = (ref: StoreRef): boolean => locatorOf(ref)?.isSharedHome ?? false;

export const isAgentHome = (ref: StoreRef): boolean => locatorOf(ref)?.isAgentHome?.(ref.root) ?? isSharedHome(ref);

export const historyFoldersOf = (ref: StoreRef): readonly string[] => locatorOf(ref)?.historyFolders ?? [];

/** `named` where the user pointed at the folder as one that holds a store. */
export async function findStores(folder: string, { named = false } = {}): Promise<StoreRef[]> {
  const real = await realOrSame(folder);
  return (await Promise.all(locators.map((locator) => locator.find(real, named)))).flat();
}

/** The folders outside any workspace that hold stores, by the owners' own conventions. */
export async function findUsualFolders(): Promise<{ folder: string; stores: StoreRef[] }[]> {
  const folders = (await Promise.all(locators.map(async (locator) => (await locator.usualFolders?.()) ?? []))).flat();
  const found = await Promise.all(
    [...new Set(folders)].map(async (folder) => ({ folder, stores: await findStores(folder, { named: true }) })),
  );
  return found.filter(({ stores }) => stores.length > 0);
}

/** The stores in the agents' usual places that hold history which we could keep. None of it is read. */
export async function findHistory(): Promise<StoreRef[]> {
  const usual = (await findUsualFolders()).flatMap(({ stores }) => stores);
  return those([...new Map(usual.map((ref) => [ref.root, ref])).values()], async (ref) => {
    const locator = locatorOf(ref);
    return locator?.habit !== undefined && ((await locator.hasHistory?.(ref.root)) ?? true);
  });
}
