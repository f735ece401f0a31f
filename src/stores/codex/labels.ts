import * as path from 'node:path';
import * as z from 'zod';
import { childPath, decodeText, entriesOf, parseJson, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import type { Connection } from '../../system/sqlite/connection';
import { DatabaseFile } from '../../system/sqlite/database-file';
import { maybeText } from '../../system/sqlite/values';
import { NAME_LIST, STATE_DATABASE } from './locator';

const namingSchema = z.object({ id: z.string(), thread_name: z.string() });
const rowSchema = z.object({ id: maybeText, name: maybeText, pinned: z.number().nullable() });

/** The names and pins that Codex keeps outside the logs. */
export class Labels {
  private state: { file: string; read: () => ReturnType<typeof readThreads> } | undefined;
  private listed: { stamp: string; names: Map<string, string> } | undefined;

  constructor(private readonly root: string) {}

  /** Throws if there is a database that cannot be read. Earlier numbers are what an update left behind. */
  inDatabase(): ReturnType<typeof readThreads> {
    const numberOf = (name: string): number => Number(STATE_DATABASE.exec(name)?.[1] ?? -1);
    const [newest = ''] = entriesOf(this.root)
      .map(({ name }) => name)
      .sort((a, b) => numberOf(b) - numberOf(a));
    if (numberOf(newest) < 0) return new Map();
    const file = path.join(this.root, newest);
    if (this.state?.file !== file) {
      const database = new DatabaseFile(file);
      const read = database.remember(() => {
        const threads = database.readEvenIfFull(readThreads);
        // The check whether Codex runs opens this file too, which would drop an open connection's locks.
        database.close();
        return threads;
      });
      this.state = { file, read };
    }
    return this.state.read();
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
function readThreads(connection: Connection): Map<string | null, z.infer<typeof rowSchema>> {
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
