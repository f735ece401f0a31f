import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { OtherFiles } from '../files/layout';
import { membersAt } from '../files/members';
import { pathInStore } from '../files/moving';
import { memoryId, promptHistoryIn, remainsId } from '../files/other-history';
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
    for (const { name, type } of membersAt(pathInStore(root, place), place))
      if (type === 'file' && files.push(name) && !isBookkeeping(name)) break;
    return files;
  } catch {
    // What cannot be listed may hold history. Copying it names the cause.
    return [place];
  }
}

function projectIn(root: string, log: string): string | null {
  try {
    return describeLog(root, log, path.posix.basename(log, '.jsonl')).project;
  } catch {
    return null;
  }
}

export class OtherHistoryFinder {
  private readonly projects = new Map<string, string>();

  constructor(private readonly root: string) {}

  find({ sessions, remains, memories }: NamedFiles): OtherFiles[] {
    // A session that is starting has side files before it has a log.
    const { open } = readProcesses(this.root);
    const left = [...remains].flatMap(([id, others]) => {
      const files = open.has(id) ? [] : others.flatMap((name) => firstFilesAt(this.root, name));
      return files.every(isBookkeeping) ? [] : { id, others, files };
    });
    const logs = [...sessions.flatMap(({ log }) => log ?? []), ...left.flatMap(({ files }) => files)];
    const placeOf = (names: string[]): { project: string | null; name: string | undefined } => {
      const folder = names.map(projectFolderOf).find(Boolean);
      const project = folder === undefined ? null : this.projectOf(folder, logs);
      return { project, name: path.win32.basename(project ?? folder ?? '') || undefined };
    };
    return [
      ...promptHistoryIn(this.root),
      ...memories.flatMap((folder) => {
        if (firstFilesAt(this.root, folder).length === 0) return [];
        const { project, name = '' } = placeOf([folder]);
        return { id: memoryId(folder), others: [folder], title: t`Memory of ${name}`, project };
      }),
      ...left.map(({ id, others }) => {
        const { project, name } = placeOf(others);
        const title = name === undefined ? t`Files left from a session` : t`Files left from a session in ${name}`;
        return { id: remainsId(id), others, title, project };
      }),
    ];
  }

  /** A folder's name cannot be turned back into a path, but the logs in it have that path. */
  private projectOf(folder: string, logs: readonly string[]): string | null {
    if (!this.projects.has(folder)) {
      const asked = logs.filter((name) => name.startsWith(`${folder}/`) && name.endsWith('.jsonl')).slice(0, MOST_LOGS);
      const paths = asked.flatMap((name) => firstFieldIn(pathInStore(this.root, name), 'cwd') ?? []);
      const isOwn = (project: string | null): boolean => project !== null && folderOfProject(project) === folder;
      // The first lines of a session that was moved here name its earlier project.
      const project = paths.find(isOwn) ?? asked.map((name) => projectIn(this.root, name)).find(isOwn) ?? paths[0];
      if (project !== undefined) this.projects.set(folder, project);
    }
    return this.projects.get(folder) ?? null;
  }
}
