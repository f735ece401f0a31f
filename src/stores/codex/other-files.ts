import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { compareText } from '../../core/items';
import { entriesOf } from '../../system/files';
import { isDatabaseOpen, isLocked } from '../../system/locks';
import type { Layout } from '../files/layout';
import type { LeftoverSearch } from '../store';
import { sessionLocks } from './in-use';
import { NAME_LIST, STATE_DATABASE } from './locator';
import { entriesUnder } from './logs';

// All that lies in Codex's folder besides the sessions.

const LOG_DATABASE = /^logs_\d+\.sqlite(-wal|-shm)?$/;
const TEMPORARY_FOLDERS = ['shell_snapshots', 'tmp'];
/** The second copy of the text, first prompts and names, typed prompts, and what diagnostics quote. */
const HOLDS_TEXT = /^((thread_history|state|logs)_\d+\.sqlite(-wal)?|history\.jsonl)$/;

const namesIn = (root: string): string[] =>
  entriesOf(root)
    .flatMap((entry) => (entry.isFile() ? entry.name : []))
    .sort(compareText);

export const categoryOf: Layout['categoryOf'] = (name) => {
  const [top = ''] = name.split('/');
  if (LOG_DATABASE.test(top))
    return { id: 'logs', label: t`Diagnostic logs`, why: t`Clean removes them while Codex is not running.` };
  if (TEMPORARY_FOLDERS.includes(top))
    return { id: 'temporary', label: t`Temporary files`, why: t`Clean removes them while Codex is not running.` };
  if (/^thread_history_\d+\.sqlite/.test(top))
    return {
      id: 'second-copy',
      label: t`Codex's second copy of the text`,
      why: t`Pruning does not shrink it. Only "codex delete" takes a session out of it.`,
    };
  if (/^memories|^(auth\.json|config\.toml|hooks\.json|installation_id|skills|rules|AGENTS\.md)$/.test(top))
    return { id: 'settings', label: t`Settings, credentials and memory`, why: t`Never read, copied or removed.` };
  if (/\.sqlite(-wal|-shm)?$/.test(top) || top === NAME_LIST)
    return { id: 'databases', label: t`Codex's databases and lists`, why: t`Only Codex changes them.` };
  if (top === 'history.jsonl')
    return { id: 'prompt-history', label: t`Prompt history`, why: t`Never removed. Keep Everything copies it.` };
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
  LOG_DATABASE.test(name) ||
  (TEMPORARY_FOLDERS.some((folder) => name.startsWith(`${folder}/`)) && !/(^|\/)\.{0,2}(\/|$)|\\/.test(name));

/** By name, so that a database goes before its write-ahead log: one that lost only its log would be damaged. */
export function leftovers(root: string, { sessions, forRemoval }: LeftoverSearch): ReturnType<Layout['leftovers']> {
  const top = namesIn(root);
  const temporary = TEMPORARY_FOLDERS.flatMap((folder) => [...entriesUnder(root, folder)])
    .filter(({ isFile }) => isFile)
    .map(({ name }) => name);
  // Each running Codex locks a file in its own temporary folder, and removes the folders whose lock is free.
  const isLock = (name: string): boolean => name.endsWith('/.lock');
  const locks = [...sessionLocks(root), ...temporary.filter(isLock).map((name) => path.join(root, name))];
  const databases = top.filter(
    (name) => name.endsWith('.sqlite') && (LOG_DATABASE.test(name) || STATE_DATABASE.test(name)),
  );
  const isRunning =
    sessions.some(({ state }) => state === 'live') ||
    databases.some((name) => isDatabaseOpen(path.join(root, name))) ||
    (forRemoval && locks.some(isLocked));
  if (isRunning) return [];
  return [...top, ...temporary]
    .filter((name) => isLeftoverPlace(name) && !isLock(name))
    .map((name) => ({ name, reason: 'remade' }));
}

export const tracesIn = (root: string): string[] =>
  namesIn(root)
    .filter((name) => HOLDS_TEXT.test(name) || name === NAME_LIST)
    .map((name) => path.join(root, name));
