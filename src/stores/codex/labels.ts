import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { childPath, decodeText, parseJson, realPathOf, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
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
  private desktop: { stamp: string; pins: Set<string> } | undefined;
  private listed: { stamp: string; names: Map<string, string> } | undefined;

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

  private inDesktop(): Set<string> {
    const stamp = stampOf(statOf(realPathOf(childPath(this.root, DESKTOP_STATE))));
    if (this.desktop?.stamp !== stamp) this.desktop = { stamp, pins: new Set(desktopPins(this.root)) };
    return this.desktop.pins;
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

  /** The last line for an id counts. */
  inList(): Map<string, string> {
    const file = childPath(this.root, NAME_LIST);
    const stamp = stampOf(statOf(file));
    if (this.listed?.stamp === stamp) return this.listed.names;
    const names = new Map<string, string>();
    try {
      for (const { bytes } of readLines(file)) {
        const naming = namingSchema.safeParse(parseJson(decodeText(bytes))).data;
        if (naming) names.set(naming.id, naming.thread_name);
      }
    } catch {
      // Without the list, a session has the name in the database, or its first prompt.
    }
    this.listed = { stamp, names };
    return names;
  }
}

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
