import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { foldersIn, globOf, isFile, realOrSame, those, withHome } from '../../system/probes';
import type { Locator } from '../store';

export const DATABASE = 'state.db';
export const CONFIG = 'config.yaml';
const PROFILES = 'profiles';
const WATCHED_HOMES = ['', `${PROFILES}/*/`, '.hermes/', `.hermes/${PROFILES}/*/`];

/** Each profile has a home. That of `default` is the root itself. */
export function profileOf(home: string): { root: string; profile: string } {
  const parent = path.dirname(home);
  return path.basename(parent) === PROFILES
    ? { root: path.dirname(parent), profile: path.basename(home) }
    : { root: home, profile: 'default' };
}

const isCalledHermes = (home: string): boolean => /^\.?hermes/i.test(path.basename(profileOf(home).root));

function usualRoot(): string {
  const given = process.env.HERMES_HOME?.trim();
  if (given) {
    const expanded = withHome(given).replace(
      /\$\{(\w+)\}|\$(\w+)|%(\w+)%/g,
      (written, ...names: (string | undefined)[]) => process.env[names[0] ?? names[1] ?? names[2] ?? ''] ?? written,
    );
    return profileOf(path.resolve(expanded)).root;
  }
  const local = process.platform === 'win32' ? process.env.LOCALAPPDATA : undefined;
  return (
    (local ? path.join(local, 'hermes') : path.join(homedir(), '.hermes')) + (process.env.HERMES_DATA_DIR_SUFFIX ?? '')
  );
}

export const hermesLocator: Locator = {
  kind: 'hermes',
  variables: ['HERMES_HOME', 'HERMES_DATA_DIR_SUFFIX', 'HERMES_MANAGED_DIR', 'LOCALAPPDATA'],
  watch: globOf(WATCHED_HOMES, [DATABASE, `${DATABASE}-wal`]),
  telltale: DATABASE,
  isAgentHome: () => true,
  habit: () => t`Hermes deletes old sessions for good once its auto-prune is on.`,
  async find(folder, named) {
    const roots = [folder, await realOrSame(path.join(folder, '.hermes'))];
    const profiles = await Promise.all(roots.map((root) => foldersIn(path.join(root, PROFILES))));
    // Many programs have a `state.db`, and its content cannot be looked at from here.
    const isHome = async (home: string): Promise<boolean> =>
      (await isFile(home, DATABASE)) && (named || isCalledHermes(home) || isFile(home, CONFIG));
    return (await those([...roots, ...profiles.flat()], isHome)).map((home) => ({
      kind: 'hermes',
      root: home,
      name: profileOf(home).profile,
      ...(!named && !isCalledHermes(home) && { unsure: true }),
    }));
  },
  usualFolders: () => Promise.resolve([usualRoot(), path.join(homedir(), '.hermes')]),
};
