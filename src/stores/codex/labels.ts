import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence, KeeperError, unlessItFails } from '../../core/errors';
import { sentences } from '../../core/text';
import { childPath, decodeText, parseJson, realPathOf, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { rememberBy } from '../../system/remember';
import type { Connection } from '../../system/sqlite/connection';
import { DatabaseFile } from '../../system/sqlite/database-file';
import { maybeText } from '../../system/sqlite/values';
import { DESKTOP_STATE, NAME_LIST } from './locator';
import { desktopPins, stateDatabases } from './pin-places';

const namingSchema = z.object({ id: z.string(), thread_name: z.string() });
const rowSchema = z.object({ id: maybeText, name: maybeText, pinned: z.number().nullable() });
type Threads = Map<string | null, z.infer<typeof rowSchema>>;

/** The names and pins that Codex keeps outside the logs. */
export class Labels {
  private readonly databases = new Map<string, () => Threads>();
  private readonly inDesktop = rememberBy(
    () => stampOf(statOf(realPathOf(childPath(this.root, DESKTOP_STATE)))),
    () => new Set(desktopPins(this.root)),
  );
  /** Without the list, a session has the name in the database, or its first prompt. */
  readonly inList = rememberBy(
    () => stampOf(statOf(childPath(this.root, NAME_LIST))),
    () => new Map(unlessItFails(() => namingsIn(childPath(this.root, NAME_LIST)))),
  );

  constructor(private readonly root: string) {}

  /** A pin in any place counts. Throws, with the way out, if one of them cannot be read. */
  inState(): (id: string) => { name: string | undefined; isPinned: boolean; isUnlisted: boolean } {
    try {
      const [databases, pins] = [stateDatabases(this.root).map((file) => this.threadsIn(file)), this.inDesktop()];
      return (id) => ({
        name: databases.map((threads) => threads.get(id)?.name).find(Boolean) ?? undefined,
        isPinned: pins.has(id) || databases.some((threads) => threads.get(id)?.pinned),
        // Codex lists all logs when it makes its database, and never looks for more.
        isUnlisted: databases.length > 0 && !databases.some((threads) => threads.has(id)),
      });
    } catch (error) {
      const wayOut = errorCode(error) !== 'unknown-pins' && t`Try again once its state database can be read.`;
      throw new KeeperError(
        'unknown-pins',
        sentences(t`Nothing is removed while Codex's pins are unknown.`, errorSentence(error), wayOut),
      );
    }
  }

  private threadsIn(file: string): Threads {
    let read = this.databases.get(file);
    if (!read) {
      const database = new DatabaseFile(file);
      read = database.remember(() => {
        const threads = database.readEvenIfFull(readThreads);
        // The check whether Codex runs opens this file too, which would drop an open connection's locks.
        database.close();
        return threads;
      });
      this.databases.set(file, read);
    }
    return read();
  }
}

/** The last line for an id counts. */
const namingsIn = (file: string): [id: string, name: string][] =>
  Array.from(readLines(file), ({ bytes }) => namingSchema.safeParse(parseJson(decodeText(bytes))).data).flatMap(
    (naming) => (naming ? [[naming.id, naming.thread_name]] : []),
  );

/** Earlier versions have neither names nor sections. */
function readThreads(connection: Connection): Threads {
  const columns = connection.columnNames('threads');
  const ifHas = (column: string, sql = column): string => (columns.includes(column) ? sql : 'NULL');
  const inSection = `thread_section_id IN (SELECT id FROM db.thread_sections WHERE name = 'Pinned')`;
  const rows = connection.all(
    rowSchema,
    `SELECT id, ${ifHas('name')} AS name, ${ifHas('thread_section_id', inSection)} OR ${ifHas('is_pinned')} AS pinned
     FROM db.threads`,
  );
  return new Map(rows.map((row) => [row.id, row]));
}
