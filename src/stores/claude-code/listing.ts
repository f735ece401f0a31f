import * as path from 'node:path';
import { groupBy } from '../../core/items';
import { KIB } from '../../core/sizes';
import { entriesOf, isRealFolder, parseJson, statOf } from '../../system/files';
import type { SessionFiles } from '../files/measuring';
import { firstMatchIn } from '../files/mentions';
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

/** As when the user has compressed or renamed a log. A backup beside its log does not count. */
function isUnlistedLog(root: string, name: string, names: ReadonlyMap<string, string[]>): boolean {
  if (!/^projects\/.+\.jsonl[^/]*$/.test(name) || isLog(name) || isStrayFile(name)) return false;
  const id = isId(stemOf(name)) ? stemOf(name) : firstFieldIn(path.join(root, name), 'sessionId');
  return id !== undefined && !names.get(id)?.some(isLog);
}

const stemOf = (name: string): string => path.posix.basename(name).split('.', 1).join();

/** Someone who moves a project may copy its logs to the new folder. The earlier one then goes with the later. */
function latestOf(root: string, logs: string[]): string | undefined {
  const timeOf = (name: string): number => statOf(path.join(root, name))?.mtimeMs ?? 0;
  return logs.sort().sort((a, b) => timeOf(b) - timeOf(a))[0];
}

export function listerOf(root: string): () => NamedFiles {
  // A log never changes its session, so each is opened once. One that cannot be read belongs to none, and is kept.
  const sessionsOfSubagents = new Map<string, string>();
  function sessionOfSubagent(name: string): string | undefined {
    if (!isLooseSubagent(name)) return undefined;
    const id = sessionsOfSubagents.get(name) ?? firstFieldIn(path.join(root, name), 'sessionId') ?? '';
    return isId(id) ? sessionsOfSubagents.set(name, id).get(name) : undefined;
  }

  return () => {
    const [names, memories, strays] = [new Map<string, string[]>(), new Array<string>(), new Array<string>()];
    const top = path.join(root, PROJECTS);
    const passedOver = linksAmong([PROJECTS, ...SIDE_FOLDERS].map((folder) => path.join(root, folder)));
    const unlisted: PassedOver[] = [];
    const isReal = (folder: string): boolean => isRealFolder(root, [folder]);
    const projects = isReal(PROJECTS) ? entriesOf(top) : [];
    const links = projects.filter((entry) => entry.isSymbolicLink());
    passedOver.push(...links.flatMap(({ name }) => linkAt(path.join(top, name), top)));
    const projectFolders = projects.flatMap((entry) => (entry.isDirectory() ? `${PROJECTS}/${entry.name}` : []));

    for (const folder of [...projectFolders, ...SIDE_FOLDERS.filter(isReal)]) {
      for (const entry of entriesOrPassOver(path.join(root, folder), unlisted)) {
        const name = `${folder}/${entry.name}`;
        if (entry.isDirectory() && memoryFolderOf(name) !== undefined) memories.push(name);
        // Only a session's folders have no extension.
        const isUsual = entry.name.includes('.') ? entry.isFile() : entry.isDirectory();
        const id = isUsual ? (idIn(name) ?? sessionOfSubagent(name)) : undefined;
        if (entry.isSymbolicLink() && (idIn(name) ?? memoryFolderOf(name)))
          passedOver.push(...linkAt(path.join(root, name), top));
        // A log that the user has compressed or linked is still a log.
        if (id === undefined) strays.push(name);
        else names.set(id, [...(names.get(id) ?? []), name]);
      }
    }

    const isAnyHidden = !isReal(PROJECTS) || links.length + unlisted.length > 0;
    for (const file of strays.filter((name) => isUnlistedLog(root, name, names)))
      passedOver.push(misnamedAt(path.join(root, file), 'Claude Code'));
    const holdsHistory = (place: PassedOver): boolean =>
      !isBookkeeping(`${path.relative(root, place.path).replaceAll(path.sep, '/')}/any`);
    const named: NamedFiles = {
      sessions: [],
      remains: new Map(),
      orphans: new Map(),
      memories,
      passedOver: [...passedOver, ...unlisted].filter(holdsHistory),
      strays: groupBy(strays, stemOf),
    };
    for (const [id, files] of names) {
      const log = latestOf(root, files.filter(isLog));
      if (log !== undefined) named.sessions.push({ id, log, others: files.filter((name) => name !== log).sort() });
      else {
        named.remains.set(id, files.sort());
        if (!isAnyHidden && !named.strays.has(id) && !files.some(isSetAside)) named.orphans.set(id, files);
      }
    }
    return named;
  };
}

/** The first line can be longer than what is read, so it is searched and not parsed. Quotes in its texts are escaped. */
export function firstFieldIn(file: string, field: 'sessionId' | 'cwd'): string | undefined {
  const pattern = new RegExp(String.raw`"${field}": ?("(?:[^"\\]|\\.)*")`);
  const value = parseJson(firstMatchIn(file, pattern, 32 * KIB) ?? 'null');
  return typeof value === 'string' ? value : undefined;
}
