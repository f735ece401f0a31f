import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, KeeperError, unlessDiskFails } from '../../core/errors';
import { sentences } from '../../core/text';
import { HOUR } from '../../core/times';
import type { Fault } from '../../core/verdict';
import { findUsualFolders, locators } from '../../stores/agents';
import type { Locator, StoreRef } from '../../stores/store';
import { isRealFolder, realPathOf, statOf, subfoldersOf } from '../../system/files';
import { searchFolders } from '../../system/folder-search';
import { isWithin } from '../../system/probes';
import { lapseApproval } from '../identity/joining';
import { isInPlace } from '../identity/kinship';
import { locate, noteArrival } from '../identity/locate';
import { folderSignOf, isSameFolder } from '../identity/signs';
import { singleRow } from '../records/catalog';
import type { HomeContext } from '../records/context';
import { changeMachine } from '../records/locking';
import { machineCatalog, machineFile, readMachine } from '../records/machine-record';
import { allRecords, knownStores } from '../records/store-records';

// Finding a store only puts it on our list. It gets no approval, nothing is written to it, and no program is run in it.

/** A search that takes longer than this is not repeated by every scheduled pass. */
const QUICK_MS = 1000;
const SLOW_SEARCH_EVERY_MS = 6 * HOUR;

const lastSlowSearch = singleRow('slow search', z.number());
const unsearched = singleRow('unreadable folders', z.array(z.string()));

export interface Finding {
  /** The stores that we did not know. */
  added: StoreRef[];
  count: number;
  unreadable: string[];
}

/** Lists the stores that we do not know yet, and returns them. The list stays as it is on a full disk. */
export function adopt({ dataFolder }: HomeContext, refs: readonly StoreRef[]): StoreRef[] {
  if (refs.length === 0) return [];
  // Stores that are found together cannot be each other's past, so each is compared only with those known before.
  const earlier = allRecords(dataFolder);
  const known = knownStores(dataFolder, earlier);
  const bySign = new Map(known.map((each) => [each.identity.signs?.folder ?? each.identity.store.root, each]));
  const unmanaged = new Set(readMachine(dataFolder).unmanaged);
  return refs.filter((ref) => {
    const same = bySign.get(folderSignOf(ref.root) ?? ref.root);
    if (unmanaged.has(ref.root) || (same && isInPlace(same))) return false;
    const { records } = locate(dataFolder, ref, earlier);
    const before = known.find((each) => each.records === records)?.identity;
    // Our id is in a backup of a store too, and the original may only be on a drive that is not connected.
    const isUnproven = before && before.store.root !== ref.root && !isSameFolder(before, ref.root);
    unlessDiskFails(() => {
      if (isUnproven) lapseApproval(records);
      if (isUnproven ?? true) noteArrival(records, ref, { found: true });
    });
    return !before;
  });
}

function projectsIn({ projectsFolder }: Locator, root: string): string[] {
  return projectsFolder !== undefined && isRealFolder(root, [projectsFolder])
    ? subfoldersOf(path.join(root, projectsFolder)).map((name) => path.join(root, projectsFolder, name))
    : [];
}

/** The stores of the projects that lie inside this store, such as its worktrees. */
export async function storesInside({ kind, root }: StoreRef): Promise<StoreRef[]> {
  const locator = locators.find(({ telltale }) => telltale === path.basename(root));
  try {
    const projects = locator && statOf(root)?.isDirectory() ? projectsIn(locator, root) : [];
    const found = await Promise.all(projects.map(async (project) => (await locator?.find(project, false)) ?? []));
    return found.flat().filter((inner) => inner.kind === kind && statOf(inner.root)?.isDirectory());
  } catch {
    // The store's own scan reports what cannot be read.
    return [];
  }
}

/** The folders in a home folder that hold programs' files, and no projects. */
export const isPrivateToHome = (name: string): boolean => /^(\.|Library$|AppData$)/.test(name);

async function searchUnder(home: HomeContext, folders: readonly string[]): Promise<Finding> {
  const userHome = realPathOf(homedir());
  // An agent's home is read only after a yes, so the user must name it, or add it as a store.
  const agentHomes = new Set((await findUsualFolders()).map(({ folder }) => realPathOf(folder)));
  const closed = new Set([...agentHomes, realPathOf(home.dataFolder)]);
  const closedNames = new Set([...closed].map((folder) => path.basename(folder)));
  const refs = new Map<string, StoreRef>();
  const search = {
    names: new Set(locators.flatMap(({ telltale }) => telltale ?? [])),
    enters: (folder: string, name: string): boolean =>
      !(folder === userHome && isPrivateToHome(name)) &&
      !(closedNames.has(name) && closed.has(path.join(folder, name))),
    async onMatch(folder: string, name: string): Promise<string[]> {
      const locator = locators.find(({ telltale }) => telltale === name) as Locator;
      const found = (await locator.find(folder, false)).filter(
        ({ root, unsure }) => !unsure && ([folder, path.join(folder, name)].includes(root) || locator.isTelltaleOfMany),
      );
      for (const ref of found) refs.set(ref.root, ref);
      return found.flatMap(({ root }) => (locator.projectsFolder ? path.join(root, locator.projectsFolder) : []));
    },
  };
  const unreadable: string[] = [];
  for (const folder of folders) unreadable.push(...(await searchFolders(folder, search, home.job)));
  const catalog = machineCatalog(home.dataFolder);
  const elsewhere = (unsearched.read(catalog) ?? []).filter((each) => !folders.some((top) => isWithin(each, top)));
  unsearched.write(catalog, [...elsewhere, ...unreadable]);
  catalog.save();
  return { added: adopt(home, [...refs.values()]), count: refs.size, unreadable };
}

/** Their real paths. Throws if one is no folder. */
export function existingFolders(folders: readonly string[]): string[] {
  const named = folders.map((folder) => realPathOf(path.resolve(folder)));
  const missing = named.find((folder) => !statOf(folder)?.isDirectory());
  if (missing !== undefined) throw new KeeperError('no-folder', t`${missing} is not a folder.`);
  return named;
}

/** Looks for stores under these folders, and remembers the folders. */
export async function findProjects(home: HomeContext, { folders }: { folders: string[] }): Promise<Finding> {
  const named = existingFolders(folders);
  const finding = await searchUnder(home, named);
  await changeMachine(home, (before) => ({ folders: [...new Set([...before.folders, ...named])] }));
  return finding;
}

/** Looks through the remembered folders again. With `ifDue`, a slow search waits for its interval. Throws if one is gone. */
export async function findAgain(home: HomeContext, { ifDue }: { ifDue: boolean }): Promise<void> {
  const { folders } = readMachine(home.dataFolder);
  const catalog = machineCatalog(home.dataFolder);
  const started = Date.now();
  if (
    folders.length > 0 &&
    !(ifDue && Math.abs(started - (lastSlowSearch.read(catalog) ?? 0)) < SLOW_SEARCH_EVERY_MS)
  ) {
    await searchUnder(home, folders);
    if (Date.now() - started > QUICK_MS) lastSlowSearch.write(catalog, started);
    catalog.save();
  }
  const gone = searchFaults(home).find(({ remedy }) => remedy === 'drop');
  if (gone) throw new KeeperError('no-folder', gone.message);
}

function cannotBeListed(folder: string): boolean {
  try {
    fs.readdirSync(folder);
    return false;
  } catch (error) {
    return errorCode(error) !== 'ENOENT';
  }
}

/** Where projects may lie that the search cannot find, as things are now. */
export function searchFaults({ dataFolder }: HomeContext): Fault[] {
  const folders = machineFile(dataFolder).peek()?.folders ?? [];
  const wasProject = (folder: string): boolean =>
    knownStores(dataFolder).some(({ identity }) => path.dirname(identity.store.root) === folder);
  const gone = folders.filter((folder) => !statOf(folder)?.isDirectory() && !wasProject(folder));
  const [unreadable, ...more] = (unsearched.read(machineCatalog(dataFolder)) ?? []).filter(
    (folder) => folders.some((top) => isWithin(folder, top)) && cannotBeListed(folder),
  );
  const faults = gone.map((place): Fault => {
    const message = t`New projects cannot be found in ${place}, because that folder is gone. Look for projects in its new place, and take it off the list.`;
    return { code: 'not-searched', message, remedy: 'drop', place };
  });
  if (unreadable === undefined) return faults;
  const message = sentences(
    t`${unreadable} cannot be read, so projects in it are not found.`,
    more.length > 0 && t`The same holds for ${more.length} more.`,
  );
  return [...faults, { code: 'not-searched', message, remedy: 'reveal', place: unreadable, mark: String(more.length) }];
}
