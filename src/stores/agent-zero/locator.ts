import { homedir } from 'node:os';
import * as path from 'node:path';
import { foldersIn, globOf, isFolder, realOrSame, those } from '../../system/probes';
import type { Locator } from '../store';

const STORE_FOLDER = '.time_travel';
export const SHADOW_ROOT = 'workspaces';
/** `usr` can have any name, so up to this many subfolders are tried. */
const MAX_CHILDREN = 64;

const holdsStore = (usr: string): Promise<boolean> => isFolder(usr, STORE_FOLDER, SHADOW_ROOT);

/** Looks upwards only from Agent Zero's workspace folders, so that a store does not claim every project below it. */
function enclosing(folder: string): string[] {
  const above = (levels: number): string => path.resolve(folder, ...Array<string>(levels).fill('..'));
  if (path.basename(above(1)) === 'projects') return [above(2)];
  if (path.basename(above(2)) === 'chats') return [above(3)];
  return ['workdir', STORE_FOLDER].includes(path.basename(folder)) ? [above(1)] : [];
}

export const agentZeroLocator: Locator = {
  kind: 'agent-zero',
  watch: globOf(
    [`${STORE_FOLDER}/`, `*/${STORE_FOLDER}/`],
    [`${SHADOW_ROOT}/*`, `${SHADOW_ROOT}/*/repo.git/index.lock`, '.keeper/trash/*'],
  ),
  telltale: STORE_FOLDER,
  async find(folder) {
    const children = (await foldersIn(folder)).slice(0, MAX_CHILDREN);
    const candidates = new Set([folder, path.join(folder, 'usr'), ...children, ...enclosing(folder)]);
    return Promise.all(
      (await those([...candidates], holdsStore)).map(async (usr) => ({
        kind: 'agent-zero',
        root: path.join(await realOrSame(usr), STORE_FOLDER),
        name: path.basename(path.basename(usr) === 'usr' ? path.dirname(usr) : usr) || usr,
      })),
    );
  },
  usualFolders: () => Promise.resolve(['agent-zero', 'a0'].map((name) => path.join(homedir(), name))),
};
