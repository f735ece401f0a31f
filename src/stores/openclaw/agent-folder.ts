import { createHash } from 'node:crypto';
import type { Dirent, Stats } from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence } from '../../core/errors';
import { childPath, entriesOf, isRealFolder, stampOf, statOf } from '../../system/files';
import { DatabaseFile } from '../../system/sqlite/database-file';
import { linkAt, linksAmong, unreadableAt, type PassedOver } from '../passed-over';
import { sourcesInDatabase } from './database-sources';
import { isTranscriptName, sessionListIn, sourceOfFile, sourcesInFolder, type SessionList } from './file-sources';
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
    const hash = createHash('sha1').update(this.stamp()).update(JSON.stringify(this.passedOver()));
    for (const stats of this.statsOfFiles()) hash.update([stampOf(stats), stats?.ctimeMs].join());
    return hash.digest('hex');
  }

  /** What OpenClaw's disk budget counts. */
  usedBytes(): number {
    return this.statsOfFiles().reduce((sum, stats) => sum + (stats?.isFile() ? stats.size : 0), this.database.bytes);
  }

  /** A transcript in cold storage whose file is out of reach is not among them, since it shows as unreadable. */
  passedOver(): PassedOver[] {
    const [found, cold] = [linksAmong([this.sessions]), childPath(this.sessions, COLD)];
    for (const entry of this.entriesIn([SESSIONS], found))
      if (entry.isSymbolicLink() && isTranscriptName(entry.name))
        found.push(...linkAt(childPath(this.sessions, entry.name), this.sessions));
    if (this.hasDatabase || !this.entriesIn([SESSIONS, COLD]).some(({ name }) => isTranscriptName(name))) return found;
    const message = t`${cold} holds transcripts that only OpenClaw's database can name. Put ${this.database.path} back.`;
    return [...found, { path: cold, message }];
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
    const names = new Set(this.entriesIn([SESSIONS, COLD]).map(({ name }) => name));
    const coldFile = (name: string) => (names.has(name) ? sourceOfFile(childPath(cold, name), () => ({})) : undefined);
    return this.hasDatabase ? sourcesInDatabase(this.database, coldFile) : [];
  }

  inFiles(): Source[] {
    const entries = this.entriesIn([SESSIONS]);
    if (entries.length === 0) return [];
    const stamp = stampOf(statOf(childPath(this.sessions, SESSION_LIST)));
    if (this.listed?.stamp !== stamp) this.listed = { stamp, infoOf: sessionListIn(this.sessions) };
    return sourcesInFolder(this.sessions, this.listed.infoOf, entries);
  }

  private statsOfFiles(): (Stats | undefined)[] {
    return [[SESSIONS], [SESSIONS, COLD]].flatMap((folder) =>
      this.entriesIn(folder).map(({ name }) => statOf(path.join(this.root, ...folder, name))),
    );
  }

  /** Nothing behind a link, or in a folder that cannot be read. */
  private entriesIn(names: readonly string[], unlisted: PassedOver[] = []): Dirent[] {
    const folder = path.join(this.root, ...names);
    try {
      return isRealFolder(this.root, names) ? entriesOf(folder) : [];
    } catch (error) {
      unlisted.push(unreadableAt(folder, error));
      return [];
    }
  }
}
