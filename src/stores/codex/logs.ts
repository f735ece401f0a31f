import * as path from 'node:path';
import { unlessDiskFails } from '../../core/errors';
import { compareText, groupBy } from '../../core/items';
import { entriesOf, isRealFolder, subfoldersOf } from '../../system/files';
import type { Sharing } from '../files/layout';
import type { SessionFiles } from '../files/measuring';
import { entriesOrPassOver, linksAmong, misnamedAt, type PassedOver } from '../passed-over';
import { ARCHIVED, SESSIONS } from './locator';

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
export const ID = new RegExp(`^${UUID}$`);
const LOG_NAME = new RegExp(
  String.raw`^(?:${SESSIONS}|${ARCHIVED})/(?:[\w-]+/)*rollout-[\dT-]+-(${UUID})(?:_(${UUID}))?\.jsonl(\.zst)?$`,
);
/** The folders that are named after a session, each at its depth. */
const SIDE_FOLDERS = { generated_images: 1, visualizations: 4 };
const SIDE_FILE = new RegExp(String.raw`^(?:generated_images|visualizations/\d{4}/\d\d/\d\d)/(${UUID})(?:/.+)?$`, 's');
const ATTACHMENT = new RegExp(`^attachments/${UUID}/.+$`, 's');
const LIKE_A_LOG = /^rollout-.*\.jsonl(\.zst)?$/;

/** The app's long pastes. A fork can repeat the prompt that names one. */
export const ATTACHMENTS: Sharing = {
  folders: ['attachments'],
  mention: new RegExp(String.raw`attachments[\\/]{1,8}(${UUID})`, 'g'),
  isPlace: (name) => ATTACHMENT.test(name),
  keysOf: (name) => [path.posix.basename(name)],
};

/** The session that a picture, a visualization or their folder is named after. */
export const idOfSideFile = (name: string): string | undefined => SIDE_FILE.exec(name)?.[1];

/** One of a session's logs. */
export interface Log {
  name: string;
  id: string;
  /** What other logs call it. For the first file that is the session's id, and each revert adds a file with a new one. */
  part: string;
  isPacked: boolean;
}

export function logNamed(name: string): Log | undefined {
  const [, id, revert, packed] = LOG_NAME.exec(name) ?? [];
  return id === undefined ? undefined : { name, id, part: revert ?? id, isPacked: packed !== undefined };
}

/**
 * The files to read, oldest first. Of two that hold the same part, the plain one wins, and then the one in `sessions`.
 * A revert's id begins with its time in UTC, which unlike the local time in its name never steps back.
 */
export function inReadingOrder(names: readonly string[]): Log[] {
  const age = ({ id, part }: Log): string => (part === id ? '' : part);
  return names
    .flatMap((name) => logNamed(name) ?? [])
    .sort((a, b) => compareText(age(a), age(b)) || +a.isPacked - +b.isPacked || compareText(b.name, a.name))
    .filter(({ part }, at, sorted) => part !== sorted[at - 1]?.part);
}

export const logsOf = ({ log, others }: SessionFiles): Log[] =>
  inReadingOrder(log === null ? others : [log, ...others]);

/** The names of all but folders, at any depth. No link is followed. With `unlisted`, a folder that cannot be read goes there. */
export function* entriesUnder(
  root: string,
  folder: string,
  unlisted?: PassedOver[],
): Generator<{ name: string; isFile: boolean }> {
  if (!folder.includes('/') && !isRealFolder(root, [folder])) return;
  const place = path.join(root, folder);
  for (const entry of unlisted ? entriesOrPassOver(place, unlisted) : entriesOf(place)) {
    const name = `${folder}/${entry.name}`;
    if (entry.isDirectory()) yield* entriesUnder(root, name, unlisted);
    else yield { name, isFile: entry.isFile() };
  }
}

function foldersAt(root: string, folder: string, depth: number): string[] {
  if (depth === 0) return [folder];
  return subfoldersOf(path.join(root, folder)).flatMap((name) => foldersAt(root, `${folder}/${name}`, depth - 1));
}

/** By session id. One that cannot be listed is named by the store's measurement. */
export function sideFoldersIn(root: string): Map<string | undefined, string[]> {
  const folders: string[][] = [];
  for (const [top, depth] of Object.entries(SIDE_FOLDERS))
    unlessDiskFails(() => isRealFolder(root, [top]) && folders.push(foldersAt(root, top, depth)));
  return groupBy(folders.flat().sort(), idOfSideFile);
}

export type LogIndex = ReturnType<typeof indexLogs>;

export function indexLogs(root: string) {
  const unlisted: PassedOver[] = [];
  const entries = [SESSIONS, ARCHIVED].flatMap((folder) => [...entriesUnder(root, folder, unlisted)]);
  const tops = [SESSIONS, ARCHIVED, ...Object.keys(SIDE_FOLDERS)].map((folder) => path.join(root, folder));
  const idOf = ({ name, isFile }: (typeof entries)[number]) => (isFile ? logNamed(name)?.id : undefined);
  const [byId, sideFolders, parts] = [groupBy(entries, idOf), sideFoldersIn(root), new Map<string, Log>()];
  const odd = (byId.get(undefined) ?? []).filter(
    ({ name, isFile }) => !isFile || LIKE_A_LOG.test(path.posix.basename(name)),
  );
  const sessions = [...byId].flatMap(([id, own]): SessionFiles | [] => {
    if (id === undefined) return [];
    const names = own.map(({ name }) => name).sort();
    const logs = inReadingOrder(names);
    for (const each of logs) parts.set(each.part, each);
    const log = logs.find(({ part, isPacked }) => part === id && !isPacked)?.name ?? null;
    return { id, log, others: [...names.filter((name) => name !== log), ...(sideFolders.get(id) ?? [])] };
  });
  const misfits = odd.flatMap(({ name, isFile }) =>
    isFile ? misnamedAt(path.join(root, name), 'Codex') : linksAmong([path.join(root, name)]),
  );
  return {
    sessions,
    parts,
    /** Links, oddly named logs and folders that cannot be listed, which Codex may read and we do not. */
    strangers: [...unlisted.map((folder) => path.relative(root, folder.path)), ...odd.map(({ name }) => name)],
    passedOver: [...linksAmong(tops), ...unlisted, ...misfits],
  };
}
