import { t } from '@vscode/l10n';
import type { Category } from '../store';

// What each name inside the store is. Whatever is not named here is never opened, copied or removed.

const ID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const PROJECT = 'projects/[^/]+';
const pattern = (source: string): RegExp => new RegExp(`^(?:${source})$`, 'i');

const WHOLE_ID = pattern(ID);
const LOG = pattern(`${PROJECT}/${ID}\\.jsonl`);
/** Earlier versions put a subagent's log beside its session's, and only its content says which that is. */
const LOOSE_SUBAGENT = pattern(`${PROJECT}/agent-[\\w-]+\\.jsonl`);
const NAMED_AFTER_ID = [
  `${PROJECT}/(${ID})(?:\\.jsonl|/.+)?`,
  `(?:file-history|session-env|tasks)/(${ID})(?:/.+)?`,
  `todos/(${ID})-[^/]+\\.json`,
  `debug/(${ID})\\.txt`,
].map(pattern);

export const SIDE_FOLDERS = ['file-history', 'session-env', 'tasks', 'todos', 'debug'];
export const CACHES = ['shell-snapshots', 'paste-cache', 'image-cache', 'statsig'];

/** A name from an archive or the trash could lead anywhere. */
const staysInside = (name: string): boolean =>
  !name.includes('\\') && name.split('/').every((part) => !['', '.', '..'].includes(part));
const topOf = (name: string): string => name.split('/', 1).join();

export const isId = (id: string): boolean => WHOLE_ID.test(id);
export const isLog = (name: string): boolean => LOG.test(name);
export const isLooseSubagent = (name: string): boolean => LOOSE_SUBAGENT.test(name) && staysInside(name);
export const isCache = (name: string): boolean =>
  CACHES.includes(topOf(name)) && name.includes('/') && staysInside(name);

/** The session that a file or folder is named after. */
export function idIn(name: string): string | undefined {
  const id = NAMED_AFTER_ID.find((place) => place.test(name))?.exec(name)?.[1];
  return id !== undefined && staysInside(name) ? id : undefined;
}

export const isSideFile = (name: string): boolean =>
  isLooseSubagent(name) || (idIn(name) !== undefined && !isLog(name));

export function categoryOf(name: string): Pick<Category, 'id' | 'label' | 'why'> {
  if (/^(projects\/[^/]+\/memory|agent-memory)(\/|$)/.test(name))
    return { id: 'memory', label: t`Memory`, why: t`Never opened, copied or removed.` };
  if (/^projects(\/[^/]+)?$/.test(name))
    return {
      id: 'projects',
      label: t`Projects without sessions`,
      why: t`Their memory is never removed. The files of sessions that are gone can be cleaned.`,
    };
  if (isSideFile(name) || SIDE_FOLDERS.includes(name))
    return {
      id: 'orphans',
      label: t`Files of sessions that are gone`,
      why: t`Can be cleaned after a day, unless the trash or the archive has the session.`,
    };
  if (CACHES.includes(topOf(name)))
    return { id: 'caches', label: t`Caches`, why: t`Can be cleaned after a day, while Claude Code is not running.` };
  if (name === 'history.jsonl')
    return { id: 'prompt-history', label: t`Prompt history`, why: t`Claude Code keeps it for good. Never removed.` };
  if (topOf(name) === 'plugins') return { id: 'plugins', label: t`Plugins`, why: t`Never opened, copied or removed.` };
  return {
    id: 'other',
    label: t`Settings and other files`,
    why: t`Never copied or removed: settings, credentials and whatever Session Keeper does not know.`,
  };
}
