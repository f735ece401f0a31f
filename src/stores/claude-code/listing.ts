import type { Dirent } from 'node:fs';
import * as path from 'node:path';
import { KIB } from '../../core/sizes';
import { entriesOf, isRealFolder, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import type { SessionFiles } from '../files/layout';
import { PROJECTS } from './locator';
import { idIn, isId, isLog, isLooseSubagent, SIDE_FOLDERS } from './names';

/** Everything that is named after a session, whether or not that session still has a log. */
export interface NamedFiles {
  sessions: SessionFiles[];
  /** By session id, the files and folders of those that have no log here. */
  orphans: Map<string, string[]>;
}

export class Lister {
  /** A log never changes its session, so each is opened once. */
  private readonly sessionsOfSubagents = new Map<string, string>();

  constructor(private readonly root: string) {}

  list(): NamedFiles {
    const names = new Map<string, string[]>();
    const doubts = { isAnyHidden: false, ids: new Set<string>() };
    const entriesIn = (folder: string): Dirent[] => {
      try {
        return entriesOf(path.join(this.root, folder));
      } catch {
        // The store's measurement names the folder that cannot be read.
        doubts.isAnyHidden = true;
        return [];
      }
    };
    const isReal = (folder: string): boolean => isRealFolder(this.root, [folder]);
    const projects = isReal(PROJECTS) ? entriesOf(path.join(this.root, PROJECTS)) : [];
    doubts.isAnyHidden = !isReal(PROJECTS) || projects.some((entry) => entry.isSymbolicLink());
    const projectFolders = projects.flatMap((entry) => (entry.isDirectory() ? `${PROJECTS}/${entry.name}` : []));

    for (const folder of [...projectFolders, ...SIDE_FOLDERS.filter(isReal)]) {
      for (const entry of entriesIn(folder)) {
        const name = `${folder}/${entry.name}`;
        // Only a session's folders have no extension.
        const isUsual = entry.name.includes('.') ? entry.isFile() : entry.isDirectory();
        const id = isUsual ? (idIn(name) ?? this.sessionOfSubagent(name)) : undefined;
        // A log that the user has compressed or linked is still a log.
        if (id === undefined) doubts.ids.add(entry.name.split('.', 1).join());
        else names.set(id, [...(names.get(id) ?? []), name]);
      }
    }

    const named: NamedFiles = { sessions: [], orphans: new Map() };
    for (const [id, files] of names) {
      const log = this.latestOf(files.filter(isLog));
      if (log !== undefined) named.sessions.push({ id, log, others: files.filter((name) => name !== log).sort() });
      else if (!doubts.isAnyHidden && !doubts.ids.has(id)) named.orphans.set(id, files);
    }
    return named;
  }

  /** Someone who moves a project may copy its logs to the new folder. The earlier one then goes with the later. */
  private latestOf(logs: string[]): string | undefined {
    const timeOf = (name: string): number => statOf(path.join(this.root, name))?.mtimeMs ?? 0;
    return logs.sort().sort((a, b) => timeOf(b) - timeOf(a))[0];
  }

  private sessionOfSubagent(name: string): string | undefined {
    if (!isLooseSubagent(name)) return undefined;
    if (!this.sessionsOfSubagents.has(name)) {
      const id = sessionNamedIn(path.join(this.root, name));
      if (id !== undefined) this.sessionsOfSubagents.set(name, id);
    }
    return this.sessionsOfSubagents.get(name);
  }
}

/** The first line can be longer than what is read, so it is searched and not parsed. Quotes in its texts are escaped. */
function sessionNamedIn(file: string): string | undefined {
  try {
    for (const { bytes } of readLines(file, 0, 32 * KIB)) {
      const id = /"sessionId": ?"([^"]*)"/.exec(bytes.toString())?.[1];
      if (id !== undefined) return isId(id) ? id : undefined;
    }
  } catch {
    // It then belongs to no session, and is kept.
  }
  return undefined;
}
