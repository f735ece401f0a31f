import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { errorCode, errorSentence } from '../../core/errors';
import { childPath, entriesOf, isRealFolder, stampOf, statOf } from '../../system/files';
import { DatabaseFile } from '../../system/sqlite/database-file';
import { sourcesInDatabase } from './database-sources';
import { sessionListIn, sourceOfFile, sourcesInFolder, type SessionList } from './file-sources';
import { DATABASE, SESSION_LIST, SESSIONS } from './locator';
import type { Source } from './sources';

const COLD = 'cold';

/** All the places in which one agent's transcripts lie. */
export class AgentFolder {
  readonly sessions: string;
  private listed: { stamp: string; infoOf: SessionList } | undefined;

  constructor(
    private readonly root: string,
    readonly database = new DatabaseFile(childPath(root, DATABASE)),
  ) {
    this.sessions = childPath(root, SESSIONS);
  }

  get hasDatabase(): boolean {
    return statOf(this.database.path) !== undefined;
  }

  /** Differs once a transcript has come or gone. */
  stamp(): string {
    return `${this.hasDatabase ? this.database.stamp() : ''}/${stampOf(statOf(this.sessions))}`;
  }

  /** Also differs once a file has grown. */
  changeStamp(): string {
    const folders = [[SESSIONS], [SESSIONS, COLD]].filter((folder) => isRealFolder(this.root, folder));
    const hash = createHash('sha1').update(this.stamp());
    for (const folder of folders.map((names) => path.join(this.root, ...names)))
      for (const { name } of entriesOf(folder)) hash.update(stampOf(statOf(childPath(folder, name))));
    return hash.digest('hex');
  }

  list(): { sources: Source[]; databaseProblem?: string } {
    const files = this.inFiles();
    try {
      return { sources: [...files, ...this.inDatabase()] };
    } catch (error) {
      // What a busy database holds is unknown, whereas beside a damaged or foreign one the files are all that there is.
      if (files.length === 0 || !['damaged', 'foreign', 'no-sqlite'].includes(errorCode(error))) throw error;
      return { sources: files, databaseProblem: errorSentence(error) };
    }
  }

  inDatabase(): Source[] {
    const cold = path.join(this.sessions, COLD);
    // The name comes from the database, so it is only compared with the names that are really there.
    const names = new Set(isRealFolder(this.root, [SESSIONS, COLD]) ? entriesOf(cold).map(({ name }) => name) : []);
    const coldFile = (name: string) => (names.has(name) ? sourceOfFile(childPath(cold, name), () => ({})) : undefined);
    return this.hasDatabase ? sourcesInDatabase(this.database, coldFile) : [];
  }

  inFiles(): Source[] {
    if (!isRealFolder(this.root, [SESSIONS])) return [];
    const stamp = stampOf(statOf(childPath(this.sessions, SESSION_LIST)));
    if (this.listed?.stamp !== stamp) this.listed = { stamp, infoOf: sessionListIn(this.sessions) };
    return sourcesInFolder(this.sessions, this.listed.infoOf);
  }
}
