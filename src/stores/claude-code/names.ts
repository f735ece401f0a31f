import { t } from '@vscode/l10n';
import { isPlainPath } from '../../system/files';
import type { CategoryKind } from '../store';

// What each name inside the store is. Whatever is not named here is never copied or removed.

export const ID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const PROJECT = 'projects/[^/]+';
const pattern = (source: string): RegExp => new RegExp(`^(?:${source})$`, 'is');

const WHOLE_ID = pattern(ID);
const LOG = pattern(`${PROJECT}/${ID}\\.jsonl`);
/** Earlier versions put a subagent's log beside its session's, and only its content says which that is. */
const LOOSE_SUBAGENT = pattern(`${PROJECT}/agent-[\\w-]+\\.jsonl`);
/** A whole log that Claude Code has put aside. */
const SET_ASIDE = `${PROJECT}/(${ID})\\.(?:orphaned-[^/]+\\.jsonl|jsonl\\.superseded-[^/]+)`;
const MEMORY = pattern(`(${PROJECT}/memory)(?:/.+)?`);
/** Claude Code rewrites these as it works, and they hold no conversation. */
const BOOKKEEPING = pattern(
  `(?:session-env|tasks|todos|debug)/.+|${PROJECT}/${ID}/(?:custom-title|subagents/.+\\.meta|workflows/[^/]+)\\.json`,
);
const SET_ASIDE_LOG = pattern(SET_ASIDE);
const SESSION_FOLDERS = ['file-history', 'session-env', 'tasks', 'uploads', 'dev-mods', 'image-cache'];
const NAMED_AFTER_ID = [
  SET_ASIDE,
  `${PROJECT}/(${ID})(?:\\.jsonl|/.+)?`,
  `(?:${SESSION_FOLDERS.join('|')})/(${ID})(?:/.+)?`,
  `todos/(${ID})-[^/]+\\.json`,
  `debug/(${ID})\\.txt`,
].map(pattern);

export const SIDE_FOLDERS = [...SESSION_FOLDERS, 'todos', 'debug'];
export const PASTES = 'paste-cache';
export const CACHES = ['shell-snapshots', PASTES, 'image-cache', 'statsig'];

const topOf = (name: string): string => name.split('/', 1).join();

export const isId = (id: string): boolean => WHOLE_ID.test(id);
export const isDebugLog = (name: string): boolean => name.startsWith('debug/');
export const isLog = (name: string): boolean => LOG.test(name);
export const isBookkeeping = (name: string): boolean => BOOKKEEPING.test(name);
export const memoryFolderOf = (name: string): string | undefined => MEMORY.exec(name)?.[1];
export const projectFolderOf = (name: string): string | undefined => /^(projects\/[^/]+)\//.exec(name)?.[1];
export const isSetAside = (name: string): boolean => SET_ASIDE_LOG.test(name);
export const isLooseSubagent = (name: string): boolean => LOOSE_SUBAGENT.test(name) && isPlainPath(name);
export const isCache = (name: string): boolean =>
  CACHES.includes(topOf(name)) && name.includes('/') && isPlainPath(name);

const LONGEST_SLUG = 200;

/** The folder in which Claude Code keeps the sessions of the project at this path. */
export function folderOfProject(project: string): string {
  const composed = project.normalize();
  const slug = composed.replace(/[^A-Za-z\d]/g, '-');
  if (slug.length <= LONGEST_SLUG) return `projects/${slug}`;
  const hash = composed.split('').reduce((sum, unit) => (Math.imul(sum, 31) + unit.charCodeAt(0)) | 0, 0);
  return `projects/${slug.slice(0, LONGEST_SLUG)}-${Math.abs(hash).toString(36)}`;
}

/** The session that a file or folder is named after. */
export function idIn(name: string): string | undefined {
  const id = NAMED_AFTER_ID.find((place) => place.test(name))?.exec(name)?.[1];
  return id !== undefined && isPlainPath(name) ? id : undefined;
}

export const isSideFile = (name: string): boolean =>
  isLooseSubagent(name) || (idIn(name) !== undefined && !isLog(name));

export function categoryOf(name: string): CategoryKind {
  if (memoryFolderOf(name) !== undefined || topOf(name) === 'agent-memory')
    return { id: 'memory', label: t`Memory`, why: t`Never removed. Keep Everything copies each project's memory.` };
  if (/^projects(\/[^/]+)?$/.test(name))
    return {
      id: 'projects',
      label: t`Projects without sessions`,
      why: t`Their memory is never removed, and Keep Everything copies it. The files of sessions that are gone can be cleaned.`,
    };
  if (isSideFile(name) || (SIDE_FOLDERS.includes(name) && !CACHES.includes(name)))
    return {
      id: 'orphans',
      label: t`Files of sessions that are gone`,
      why: t`They may be all that is left of those conversations. Can be cleaned after a day, unless the trash or the archive has the session.`,
    };
  if (CACHES.includes(topOf(name)))
    return {
      id: 'caches',
      label: t`Caches`,
      why: t`Can be cleaned after a day, while Claude Code is not running. Pastes stay for as long as it keeps sessions.`,
    };
  if (topOf(name) === 'plans')
    return { id: 'plans', label: t`Plans`, why: t`Copied with the sessions that name them, and never removed.` };
  if (topOf(name) === 'plugins') return { id: 'plugins', label: t`Plugins`, why: t`Never opened, copied or removed.` };
  return {
    id: 'other',
    label: t`Settings and other files`,
    why: t`Never copied or removed: settings, credentials and whatever Session Keeper does not know.`,
  };
}
