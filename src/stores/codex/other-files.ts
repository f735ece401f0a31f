import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { unlessItFails } from '../../core/errors';
import { compareText } from '../../core/items';
import type { Job } from '../../core/job';
import { entriesOf, isPlainPath, statOf } from '../../system/files';
import { isDatabaseOpen, isLocked } from '../../system/locks';
import type { Layout } from '../files/layout';
import { PROMPTS, promptsReader } from '../files/other-history';
import { filesAt, mentioning, named, namedClaims, pathsIn } from '../files/traces';
import type { LeftoverSearch, Trace } from '../store';
import { lockedSessions, sessionLocks } from './in-use';
import { DESKTOP_STATE, NAME_LIST, STATE_DATABASE } from './locator';
import { ATTACHMENTS, entriesUnder, sideFoldersIn, type LogIndex } from './logs';
import { LOG_DATABASE } from './piles';
import { databaseFolders, usualDatabaseFolders } from './pin-places';

// All that lies in Codex's folder besides the sessions.

const TEMPORARY_FOLDERS = ['shell_snapshots', 'tmp'];
/** The second copy of the text, first prompts and names, what diagnostics quote, and what Codex has learnt. */
const HOLDS_TEXT = /^((thread_history|state|logs|memories)_\d+\.sqlite(-wal)?|memories)$/;

const filesAtTop = (root: string): string[] =>
  entriesOf(root)
    .flatMap((entry) => (entry.isFile() ? entry.name : []))
    .sort(compareText);

export const categoryOf: Layout['categoryOf'] = (name) => {
  const [top = ''] = name.split('/');
  if (top === 'generated_images')
    return { id: 'pictures', label: t`Pictures of sessions that are gone`, why: t`Only Forget removes them.` };
  if (TEMPORARY_FOLDERS.includes(top))
    return { id: 'temporary', label: t`Temporary files`, why: t`Clean removes them while Codex is not running.` };
  if (/^thread_history_\d+\.sqlite/.test(top))
    return {
      id: 'second-copy',
      label: t`Codex's second copy of the text`,
      why: t`Pruning does not shrink it. Only "codex delete" takes a session out of it.`,
    };
  if (/^memories|^(auth\.json|config\.toml|hooks\.json|installation_id|skills|rules|AGENTS\.md)$/.test(top))
    return { id: 'settings', label: t`Settings, credentials and memory`, why: t`Never copied or removed.` };
  if (/\.sqlite(-wal|-shm)?$/.test(top) || top === NAME_LIST)
    return { id: 'databases', label: t`Codex's databases and lists`, why: t`Only Codex changes them.` };
  if (top === 'attachments')
    return {
      id: 'attachments',
      label: t`Attachments`,
      why: t`Copied with the sessions that name them, and never removed.`,
    };
  if (top === 'packages')
    return {
      id: 'packages',
      label: t`Codex's copy of itself`,
      why: t`Its daemon runs from it, so it is never removed.`,
    };
  return { id: 'other', label: t`Other files`, why: t`Session Keeper does not know them, and never removes them.` };
};

export const isLeftoverPlace = (name: string): boolean =>
  LOG_DATABASE.test(name) || (TEMPORARY_FOLDERS.some((folder) => name.startsWith(`${folder}/`)) && isPlainPath(name));

const temporaryFiles = (root: string): string[] =>
  TEMPORARY_FOLDERS.flatMap((folder) => [...entriesUnder(root, folder)]).flatMap(({ name, isFile }) =>
    isFile ? name : [],
  );

/** Each running Codex locks a file in its own temporary folder, and removes the folders whose lock is free. */
const isLock = (name: string): boolean => name.endsWith('/.lock');

export function isRunning(root: string, { sessions, forRemoval }: LeftoverSearch): boolean {
  const locks = [
    ...sessionLocks(root),
    ...temporaryFiles(root)
      .filter(isLock)
      .map((name) => path.join(root, name)),
  ];
  const databases = filesAtTop(root).filter(
    (name) => name.endsWith('.sqlite') && (LOG_DATABASE.test(name) || STATE_DATABASE.test(name)),
  );
  return (
    sessions.some(({ state }) => state === 'live') ||
    databases.some((name) => isDatabaseOpen(path.join(root, name))) ||
    (forRemoval && locks.some(isLocked))
  );
}

/** By name, so that a database goes before its write-ahead log: one that lost only its log would be damaged. */
export function leftovers(root: string, search: LeftoverSearch): ReturnType<Layout['leftovers']> {
  return (isRunning(root, search) ? [] : [...filesAtTop(root), ...temporaryFiles(root)])
    .filter((name) => isLeftoverPlace(name) && !isLock(name))
    .map((name) => ({ name, reason: 'remade' }));
}

export async function findTraces(
  root: string,
  ids: readonly string[],
  index: LogIndex,
  logs: ReadonlyMap<string, string[]>,
  job: Job,
): Promise<Trace[]> {
  const inStore = (name: string): string => path.join(root, name);
  const [sideFolders, locked] = [sideFoldersIn(root), await lockedSessions(root)];
  const remains = ids
    .filter((id) => !index.sessions.some((session) => session.id === id))
    .flatMap((id) =>
      (sideFolders.get(id) ?? []).map((name) => ({ path: inStore(name), ...(!locked.has(id) && { holder: id }) })),
    );
  const prompts = promptsReader(root)();
  const holdsPrompts = !prompts || [...ids, undefined].some((id) => prompts.has(id));
  const shared = [
    // Settings that cannot be read stop the removal, and must not hide the rest.
    ...(unlessItFails(() => databaseFolders(root)) ?? usualDatabaseFolders(root))
      .flatMap((folder) => pathsIn(folder))
      .filter((file) => HOLDS_TEXT.test(path.basename(file))),
    ...pathsIn(root, 'log').filter((file) => file.endsWith('codex-tui.log')),
    ...index.strangers.filter((name) => ids.some((id) => name.includes(id))).map(inStore),
    ...(holdsPrompts ? [inStore(PROMPTS.name)] : []),
    ...(await mentioning([NAME_LIST, DESKTOP_STATE].map(inStore), ids, job)),
  ];
  const holding = shared.filter((file) => filesAt(file).length > 0 || statOf(file)?.isSymbolicLink());
  return [...(await namedClaims(root, ATTACHMENTS, ids, logs, job)), ...remains, ...named(holding)];
}
