import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { groupBy } from '../../core/items';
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
    const all = [...sessions.flatMap(({ log }) => log ?? []), ...left.flatMap(({ files }) => files)];
    const logs = groupBy(
      all.filter((name) => name.endsWith('.jsonl')),
      projectFolderOf,
    );
    const placeOf = (names: string[]): { project: string | null; name: string | undefined } => {
      const folder = names.map(projectFolderOf).find(Boolean);
      const project = folder === undefined ? null : this.projectOf(folder, logs.get(folder) ?? []);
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
    const [known, asked] = [this.projects.get(folder), logs.slice(0, MOST_LOGS)];
    if (known !== undefined) return known;
    const isOwn = (project: string | null | undefined): project is string =>
      project != null && folderOfProject(project) === folder;
    let project: string | undefined;
    for (const name of asked) {
      const first = firstFieldIn(pathInStore(this.root, name), 'cwd');
      project = isOwn(first) ? first : (project ?? first);
      if (isOwn(project)) break;
    }
    // The first lines of a session that was moved here name its earlier project.
    if (!isOwn(project)) project = asked.map((name) => projectIn(this.root, name)).find(isOwn) ?? project;
    if (project !== undefined) this.projects.set(folder, project);
    return project ?? null;
  }
}
