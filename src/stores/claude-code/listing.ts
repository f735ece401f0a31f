import * as path from 'node:path';
import { groupBy } from '../../core/items';
import { KIB } from '../../core/sizes';
import { entriesOf, isRealFolder, parseJson, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import type { SessionFiles } from '../files/layout';
import { isStrayFile } from '../files/strays';
import { entriesOrPassOver, linkAt, linksAmong, misnamedAt, type PassedOver } from '../passed-over';
import { PROJECTS } from './locator';
import { idIn, isBookkeeping, isId, isLog, isLooseSubagent, isSetAside, memoryFolderOf, SIDE_FOLDERS } from './names';

/** Everything that is named after a session, whether or not that session still has a log. */
export interface NamedFiles {
  sessions: SessionFiles[];
  /** By session id, the files and folders of those that have no log here. */
  remains: Map<string, string[]>;
  /** Those of `remains` that may be cleaned, since their log is certainly gone. */
  orphans: Map<string, string[]>;
  /** By the beginning of their names, the entries that we do not know, such as a compressed log. */
  strays: Map<string, string[]>;
  /** The projects' `memory` folders. */
  memories: string[];
  passedOver: PassedOver[];
}

export class Lister {
  /** A log never changes its session, so each is opened once. */
  private readonly sessionsOfSubagents = new Map<string, string>();

  constructor(private readonly root: string) {}

  list(): NamedFiles {
    const names = new Map<string, string[]>();
    const memories: string[] = [];
    const strays: string[] = [];
    const top = path.join(this.root, PROJECTS);
    const passedOver = linksAmong([PROJECTS, ...SIDE_FOLDERS].map((folder) => path.join(this.root, folder)));
    const unlisted: PassedOver[] = [];
    const isReal = (folder: string): boolean => isRealFolder(this.root, [folder]);
    const projects = isReal(PROJECTS) ? entriesOf(top) : [];
    const links = projects.filter((entry) => entry.isSymbolicLink());
    passedOver.push(...links.flatMap(({ name }) => linkAt(path.join(top, name), top)));
    const projectFolders = projects.flatMap((entry) => (entry.isDirectory() ? `${PROJECTS}/${entry.name}` : []));

    for (const folder of [...projectFolders, ...SIDE_FOLDERS.filter(isReal)]) {
      for (const entry of entriesOrPassOver(path.join(this.root, folder), unlisted)) {
        const name = `${folder}/${entry.name}`;
        if (entry.isDirectory() && memoryFolderOf(name) !== undefined) memories.push(name);
        // Only a session's folders have no extension.
        const isUsual = entry.name.includes('.') ? entry.isFile() : entry.isDirectory();
        const id = isUsual ? (idIn(name) ?? this.sessionOfSubagent(name)) : undefined;
        if (entry.isSymbolicLink() && (idIn(name) ?? memoryFolderOf(name)))
          passedOver.push(...linkAt(path.join(this.root, name), top));
        // A log that the user has compressed or linked is still a log.
        if (id === undefined) strays.push(name);
        else names.set(id, [...(names.get(id) ?? []), name]);
      }
    }

    const isAnyHidden = !isReal(PROJECTS) || links.length + unlisted.length > 0;
    for (const file of strays.filter((name) => this.isUnlistedLog(name, names)))
      passedOver.push(misnamedAt(path.join(this.root, file), 'Claude Code'));
    const holdsHistory = (place: PassedOver): boolean =>
      !isBookkeeping(`${path.relative(this.root, place.path).replaceAll(path.sep, '/')}/any`);
    const named: NamedFiles = {
      sessions: [],
      remains: new Map(),
      orphans: new Map(),
      memories,
      passedOver: [...passedOver, ...unlisted].filter(holdsHistory),
      strays: groupBy(strays, (name) => path.posix.basename(name).split('.', 1).join()),
    };
    for (const [id, files] of names) {
      const log = this.latestOf(files.filter(isLog));
      if (log !== undefined) named.sessions.push({ id, log, others: files.filter((name) => name !== log).sort() });
      else {
        named.remains.set(id, files.sort());
        if (!isAnyHidden && !named.strays.has(id) && !files.some(isSetAside)) named.orphans.set(id, files);
      }
    }
    return named;
  }

  /** As when the user has compressed or renamed a log. A backup beside its log does not count. */
  private isUnlistedLog(name: string, names: ReadonlyMap<string, string[]>): boolean {
    const file = path.join(this.root, name);
    if (!/^projects\/.+\.jsonl[^/]*$/.test(name) || isLog(name) || isStrayFile(name)) return false;
    const stem = path.posix.basename(name).split('.', 1).join();
    const id = isId(stem) ? stem : firstFieldIn(file, 'sessionId');
    return id !== undefined && !names.get(id)?.some(isLog);
  }

  /** Someone who moves a project may copy its logs to the new folder. The earlier one then goes with the later. */
  private latestOf(logs: string[]): string | undefined {
    const timeOf = (name: string): number => statOf(path.join(this.root, name))?.mtimeMs ?? 0;
    return logs.sort().sort((a, b) => timeOf(b) - timeOf(a))[0];
  }

  private sessionOfSubagent(name: string): string | undefined {
    if (!isLooseSubagent(name)) return undefined;
    if (!this.sessionsOfSubagents.has(name)) {
      const id = firstFieldIn(path.join(this.root, name), 'sessionId');
      if (id !== undefined && isId(id)) this.sessionsOfSubagents.set(name, id);
    }
    return this.sessionsOfSubagents.get(name);
  }
}

/** The first line can be longer than what is read, so it is searched and not parsed. Quotes in its texts are escaped. */
export function firstFieldIn(file: string, field: 'sessionId' | 'cwd'): string | undefined {
  const pattern = new RegExp(String.raw`"${field}": ?("(?:[^"\\]|\\.)*")`);
  try {
    for (const { bytes } of readLines(file, 0, 32 * KIB)) {
      const value = parseJson(pattern.exec(bytes.toString())?.[1] ?? 'null');
      if (typeof value === 'string') return value;
    }
  } catch {
    // A subagent's log then belongs to no session, and is kept.
  }
  return undefined;
}
