import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { isRealFolder, openFile, statOf } from '../../system/files';
import { sameInMainWorkTree, workTreeOf } from '../../system/git';
import { isLocal } from '../../system/probes';
import { truncateFile } from '../../system/writing';
import { moveInto } from '../files/folder-trash';
import type { Scanned } from '../files/measuring';
import { membersAt } from '../files/members';
import { folderOfProject, isLog, projectFolderOf } from './names';

export const liesIn = ({ log, others, description }: Scanned, project: string): boolean =>
  description.project === project &&
  [log ?? [], others.filter((name) => !isLog(name))]
    .flat()
    .every((name) => [undefined, folderOfProject(project)].includes(projectFolderOf(name)));

/**
 * Does what Claude Code's own "/cd" does: the files go to the project's folder, and the log gains one line. That line
 * comes last, so a session that a kill has left half moved still names its old project, and the next run finishes it.
 */
export function relocateSession(root: string, { id, log, others, description }: Scanned, to: string): void {
  if (log === null) return;
  const folder = folderOfProject(to);
  const targetOf = (name: string): string => path.join(root, folder + name.slice(projectFolderOf(name)?.length));
  const isElsewhere = (name: string): boolean => (projectFolderOf(name) ?? folder) !== folder;
  if (isElsewhere(log) && statOf(targetOf(log)))
    throw new Refusal('exists', t`Claude Code has another log of this session at ${targetOf(log)}.`);
  for (const name of others.filter((each) => isElsewhere(each) && !isLog(each)))
    merge(root, path.join(root, name), targetOf(name));
  if (isElsewhere(log)) moveInto(root, path.join(root, log), targetOf(log));
  if (description.project !== to)
    appendLine(targetOf(log), { type: 'relocated', sessionId: id, relocatedCwd: to, relocatedAt: Date.now() });
}

/** A file whose place is taken stays where it is, and still counts as the session's. */
function merge(root: string, source: string, target: string): void {
  if (!statOf(target)) moveInto(root, source, target);
  else if (statOf(source)?.isDirectory() && statOf(target)?.isDirectory())
    for (const name of fs.readdirSync(source)) merge(root, path.join(source, name), path.join(target, name));
}

/** The log keeps its time, by which Claude Code sorts its list and deletes, and by which we tell that it is in use. */
function appendLine(file: string, record: object): void {
  const { fd, stats } = openFile(file, fs.constants.O_RDWR | fs.constants.O_APPEND);
  try {
    const last = Buffer.from('\n');
    fs.readSync(fd, last, 0, 1, Math.max(0, stats.size - 1));
    fs.writeFileSync(fd, `${last.toString() === '\n' ? '' : '\n'}${JSON.stringify(record)}\n`);
  } catch (error) {
    truncateFile(file, stats.size);
    throw error;
  } finally {
    fs.closeSync(fd);
    fs.utimesSync(file, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  }
}

/** All folders and worktrees of a repository share the memory of its top folder. */
function memoryNameOf(project: string): string {
  const top = isLocal(project) ? workTreeOf(project) : undefined;
  const owner = top === undefined ? project : path.dirname(sameInMainWorkTree(path.join(top, '.git')) ?? top);
  return `${folderOfProject(owner)}/memory`;
}

/** `name` is that of a memory file in any project's folder. */
export function memoryPathOf(root: string, project: string, name: string): string {
  return path.join(root, memoryNameOf(project), name.replace(/^.*?projects\/[^/]+\/memory/, ''));
}

export function memoryFiles(root: string, from: string, to: string): [string, string][] {
  const [source, target] = [`${folderOfProject(from)}/memory`, memoryNameOf(to)];
  if (source === target || !isRealFolder(root, source.split('/'))) return [];
  return [...membersAt(path.join(root, source), target)].flatMap(({ name, path: file, type }) =>
    type === 'directory' ? [] : [[file, path.join(root, name)]],
  );
}
