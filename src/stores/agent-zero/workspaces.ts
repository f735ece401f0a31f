import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError } from '../../core/errors';
import { idsOf, USR, type Container } from './container';
import { presetOf, readJsonObject } from './environment';

export const PROJECTS = `${USR}/projects`;
export const CHATS = `${USR}/chats`;
const DEFAULT_WORKDIR = `${USR}/workdir`;

export interface Workspaces {
  /** The container path of each workspace, by every id that its history could have. */
  paths: Map<string, string>;
  /** Ids of the default workdir when the settings name another. We keep these; Agent Zero would not. */
  former: Set<string>;
  /** Why there may be workspaces that we have not seen. No history is removed then. */
  doubt: string | null;
  /** An empty folder may only be unmounted. */
  hasNoProjects: boolean;
  hasNoChats: boolean;
  /** No file names the workdir, so the container's environment may, which we cannot see. */
  isWorkdirUnsure: boolean;
}

export function findWorkspaces(container: Container): Workspaces {
  const found: Workspaces = {
    paths: new Map(),
    former: new Set(),
    doubt: null,
    hasNoProjects: false,
    hasNoChats: false,
    isWorkdirUnsure: false,
  };
  const attempt = (look: () => void): void => {
    try {
      look();
    } catch (error) {
      found.doubt ??= errorSentence(error);
    }
  };
  const resolve = (workspace: string): ReturnType<Container['resolve']> => {
    const resolved = container.resolve(workspace);
    if (resolved.dangles)
      found.doubt ??= t`The link ${container.hostPathOf(workspace)} points to something that cannot be found on this machine.`;
    return resolved;
  };
  const add = (workspace: string, evenIfMissing = false): string[] => {
    const { path: target, isFolder } = resolve(workspace);
    const ids =
      isFolder || evenIfMissing ? [...idsOf(workspace), ...idsOf(target)].filter((id) => !found.paths.has(id)) : [];
    for (const id of ids) found.paths.set(id, workspace);
    return ids;
  };
  const namesIn = (folder: string): string[] =>
    fs
      .readdirSync(container.hostPathOf(resolve(folder).path), { withFileTypes: true })
      .flatMap((entry) => (entry.isFile() ? [] : entry.name));

  attempt(() => {
    const projects = namesIn(PROJECTS);
    found.hasNoProjects = projects.length === 0;
    for (const name of projects) attempt(() => add(`${PROJECTS}/${name}`));
  });
  attempt(() => {
    const chats = resolve(CHATS).isFolder ? namesIn(CHATS) : [];
    found.hasNoChats = chats.length === 0;
    for (const name of chats) attempt(() => resolve(`${CHATS}/${name}`).isFolder && add(`${CHATS}/${name}/workdir`));
  });
  attempt(() => {
    const configured = configuredWorkdir(container.usr);
    found.isWorkdirUnsure = configured === undefined;
    add(container.pathOf(configured?.trim() || DEFAULT_WORKDIR), true);
  });
  attempt(() => (found.former = new Set(add(DEFAULT_WORKDIR))));
  return found;
}

function configuredWorkdir(usr: string): string | undefined {
  const file = path.join(usr, 'settings.json');
  const configured = readJsonObject(file)?.workdir_path ?? presetOf(usr, 'workdir_path');
  if (configured !== undefined && typeof configured !== 'string')
    throw new KeeperError('invalid-config', t`workdir_path in ${file} is not a path.`);
  return configured;
}
