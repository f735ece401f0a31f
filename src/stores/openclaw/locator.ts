import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { foldersIn, globOf, isFile, isFolder, realOrSame, those, withHome } from '../../system/probes';
import type { Locator } from '../store';

export const DATABASE = path.join('agent', 'openclaw-agent.sqlite');
export const SESSIONS = 'sessions';
export const SESSION_LIST = 'sessions.json';
export const CONFIG = 'openclaw.json';
const AGENTS = 'agents';
/** Each named profile has a state folder of its own. */
const STATE_NAME = /^\.openclaw(-|$)/;

/** The folder that holds OpenClaw's settings and all of its agents, if this agent lies in one. */
export const stateFolderOf = (root: string): string | undefined =>
  path.basename(path.dirname(root)) === AGENTS ? path.resolve(root, '../..') : undefined;

/** Earlier versions have no database, and other programs have a `sessions` folder too. */
async function isAgent(root: string): Promise<boolean> {
  if (await isFile(root, DATABASE)) return true;
  const state = stateFolderOf(root);
  if (state === undefined || !(await isFolder(root, SESSIONS))) return false;
  return STATE_NAME.test(path.basename(state)) || (await isFile(state, CONFIG)) || isFile(root, SESSIONS, SESSION_LIST);
}

export const openclawLocator: Locator = {
  kind: 'openclaw',
  variables: ['OPENCLAW_HOME', 'OPENCLAW_STATE_DIR'],
  watch: globOf(
    ['', `${AGENTS}/*/`, `.openclaw/${AGENTS}/*/`],
    ['agent/openclaw-agent.sqlite*', `${SESSIONS}/*.jsonl*`],
  ),
  historyFolders: ['agent', SESSIONS],
  telltale: CONFIG,
  isTelltaleOfMany: true,
  isAgentHome: () => true,
  habit: () => t`OpenClaw deletes old sessions when it cleans up.`,
  async find(folder, named) {
    // A workspace that only contains OpenClaw's home, as the user's own folder does, is no permission to read it.
    const states = named ? [folder, await realOrSame(path.join(folder, '.openclaw'))] : [folder];
    const agents = await Promise.all(states.map((state) => foldersIn(path.join(state, AGENTS))));
    const isInside = named && ['agent', SESSIONS].includes(path.basename(folder));
    return (await those([isInside ? path.dirname(folder) : folder, ...agents.flat()], isAgent)).map((root) => ({
      kind: 'openclaw',
      root,
      name: path.basename(root),
    }));
  },
  async usualFolders() {
    const given = (name: string): string | undefined => withHome(process.env[name]?.trim() ?? '') || undefined;
    const home = given('OPENCLAW_HOME') ?? homedir();
    const names = await readdir(home).catch(() => []);
    const states = names.filter((name) => STATE_NAME.test(name)).map((name) => path.join(home, name));
    return [given('OPENCLAW_STATE_DIR') ?? [], states].flat();
  },
};
