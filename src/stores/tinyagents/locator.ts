import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse } from 'smol-toml';
import * as z from 'zod/mini';
import { foldersIn, isFile, isWithin, realOrSame, those } from '../../system/probes';
import type { Locator } from '../store';

const STORE_FOLDER = 'session_db';
export const DATABASE = 'sessions.db';
const OPENHUMAN_HOMES = ['.openhuman', '.openhuman-staging'];

const pointerSchema = z.object({ config_dir: z.string() });

async function pointedWorkspace(home: string): Promise<string[]> {
  const pointer = path.join(home, 'active_workspace.toml');
  // Reading a named pipe would never end.
  if (!(await isFile(pointer))) return [];
  try {
    const text = await readFile(pointer, 'utf8');
    return [path.resolve(home, pointerSchema.parse(parse(text.replace(/^\ufeff/, ''))).config_dir, 'workspace')];
  } catch {
    return [];
  }
}

const openHumanHomes = (): string[] => OPENHUMAN_HOMES.map((name) => path.join(homedir(), name));

/** Every user's workspace counts, so which one is active does not matter. */
async function openHumanWorkspaces(folder: string): Promise<string[]> {
  const own = [folder, ...(await foldersIn(path.join(folder, 'users')))].map((each) => path.join(each, 'workspace'));
  // Any other folder could be a cloned repository, whose pointer must not lead us out of it.
  const isHome = (await Promise.all(openHumanHomes().map(realOrSame))).includes(folder);
  return isHome ? [...own, ...(await Promise.all((await pointedWorkspace(folder)).map(realOrSame)))] : own;
}

/** OpenHuman calls them all `workspace`. */
function nameOf(workspace: string): string {
  const name = path.basename(workspace) || workspace;
  return name === 'workspace' ? `${path.basename(path.dirname(workspace))}/${name}` : name;
}

export const tinyagentsLocator: Locator = {
  kind: 'tinyagents',
  variables: ['OPENHUMAN_WORKSPACE'],
  watch: `{${STORE_FOLDER},${STORE_FOLDER}/${DATABASE},${STORE_FOLDER}/${DATABASE}-wal,${STORE_FOLDER}/.keeper/**}`,
  telltale: STORE_FOLDER,
  isAgentHome: (root) => root.split(path.sep).some((name) => OPENHUMAN_HOMES.includes(name)),
  habit: () => t`tinyagents keeps no backup of its sessions.`,
  async find(folder, named) {
    const workspaces = path.basename(folder) === STORE_FOLDER ? [path.dirname(folder)] : [folder];
    if (named) workspaces.push(...(await openHumanWorkspaces(folder)));
    return (await those([...new Set(workspaces)], (workspace) => isFile(workspace, STORE_FOLDER, DATABASE))).map(
      (workspace) => ({
        kind: 'tinyagents',
        root: path.join(workspace, STORE_FOLDER),
        name: nameOf(workspace),
      }),
    );
  },
  async usualFolders() {
    const homes = openHumanHomes();
    // A search through folders stays out of the usual ones, so a workspace outside its home is listed too.
    const outside = homes.map(async (home) => (await pointedWorkspace(home)).filter((each) => !isWithin(each, home)));
    const given = process.env.OPENHUMAN_WORKSPACE?.trim();
    return [...(given ? [given] : []), ...homes, ...(await Promise.all(outside)).flat()];
  },
};
