import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { unlessItFails } from '../../core/errors';
import { groupBy } from '../../core/items';
import type { OtherFiles } from '../files/layout';
import { membersAt } from '../files/members';
import { memoryId, remainsId } from '../files/other-history';
import { describeLog } from './description';
import { firstFieldIn, type NamedFiles } from './listing';
import { readProcesses } from './liveness';
import { folderOfProject, isBookkeeping, projectFolderOf } from './names';

/** How many logs are asked for a folder's project. */
const MOST_LOGS = 8;

/** The files at this name, up to the first that holds history. */
export function firstFilesAt(root: string, place: string): string[] {
  const files: string[] = [];
  try {
    for (const { name, type } of membersAt(path.join(root, place), place))
      if (type === 'file' && files.push(name) && !isBookkeeping(name)) break;
    return files;
  } catch {
    // What cannot be listed may hold history. Copying it names the cause.
    return [place];
  }
}

/** A folder's name cannot be turned back into a path, but the logs in it have that path. */
function projectOf(root: string, folder: string, logs: readonly string[]): string | null {
  const isOwn = (project: string | null | undefined): boolean => project != null && folderOfProject(project) === folder;
  let first: string | undefined;
  for (const log of logs) {
    const project = firstFieldIn(path.join(root, log), 'cwd');
    if (isOwn(project)) return project ?? null;
    first ??= project;
  }
  // The first lines of a session that was moved here name its earlier project.
  const described = logs.map((log) =>
    unlessItFails(() => describeLog(root, log, path.posix.basename(log, '.jsonl')).project),
  );
  return described.find(isOwn) ?? first ?? null;
}

export function otherHistoryFinder(root: string): (listed: NamedFiles) => OtherFiles[] {
  const projects = new Map<string | undefined, string | null>();
  return ({ sessions, remains, memories }) => {
    // A session that is starting has side files before it has a log.
    const { open } = readProcesses(root);
    const left = [...remains].flatMap(([id, others]) => {
      const files = open.has(id) ? [] : others.flatMap((name) => firstFilesAt(root, name));
      return files.every(isBookkeeping) ? [] : { id, others, files };
    });
    const all = [...sessions.flatMap(({ log }) => log ?? []), ...left.flatMap(({ files }) => files)];
    const logs = groupBy(
      all.filter((name) => name.endsWith('.jsonl')),
      projectFolderOf,
    );
    const placeOf = (names: string[]): { project: string | null; name: string | undefined } => {
      const folder = names.map(projectFolderOf).find(Boolean);
      if (folder && !projects.get(folder))
        projects.set(folder, projectOf(root, folder, logs.get(folder)?.slice(0, MOST_LOGS) ?? []));
      const project = projects.get(folder) ?? null;
      return { project, name: path.win32.basename(project ?? folder ?? '') || undefined };
    };
    return [
      ...memories.flatMap((folder) => {
        if (firstFilesAt(root, folder).length === 0) return [];
        const { project, name = '' } = placeOf([folder]);
        return { id: memoryId(folder), others: [folder], title: t`Memory of ${name}`, project };
      }),
      ...left.map(({ id, others }) => {
        const { project, name } = placeOf(others);
        const title = name === undefined ? t`Files left from a session` : t`Files left from a session in ${name}`;
        return { id: remainsId(id), others, title, project };
      }),
    ];
  };
}
