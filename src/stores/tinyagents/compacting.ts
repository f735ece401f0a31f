import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { assertRoom } from '../../system/sqlite/errors';
import type { Compacted, CompactionPreview } from '../abilities';
import { assertSound } from './damage';
import { assertQuiet, emptyLog, writingTo } from './owner';
import { hasTable, INDEX } from './schema';

const READER_PATIENCE_MS = 2000;
const READER_POLL_MS = 100;

/** `VACUUM` writes what is in use twice: to a temporary file, and through the log. */
export function previewCompaction(database: DatabaseFile): CompactionPreview {
  return { ...database.size(), roomNeeded: 2 * database.usedBytes() + MIB };
}

export function compact(database: DatabaseFile, job: Job): Promise<Compacted> {
  assertSound(database.path);
  return compactAfter(database, job, async (connection) => {
    await assertUnread(connection);
    job.progress(0, 2);
    await job.pause();
    if (hasTable(connection, INDEX)) connection.exec(`INSERT INTO ${INDEX} (${INDEX}) VALUES ('optimize')`);
    emptyLog(connection);
    job.progress(1, 2);
    await job.pause();
  });
}

/** Writes the file anew after a first step. Refuses before that step if there is no room, or the agent is writing. */
export async function compactAfter(
  database: DatabaseFile,
  job: Job,
  firstStep: (connection: Connection) => Promise<void>,
): Promise<Compacted> {
  const { bytes: before, roomNeeded } = previewCompaction(database);
  database.close();
  assertRoom(database.path, roomNeeded);
  const pendingBytes = await writingTo(database.path, async (connection) => {
    await assertQuiet(connection, job);
    await firstStep(connection);
    connection.exec('VACUUM db');
    if (await outwaitReaders(connection)) return 0;
    const compacted = connection.number('PRAGMA db.page_count') * connection.number('PRAGMA db.page_size');
    return Math.max(0, database.bytes - compacted);
  });
  return { before, after: database.bytes, pendingBytes };
}

/** Empties the log. False if a reader still needs the pages that the log replaces. */
async function outwaitReaders(connection: Connection): Promise<boolean> {
  for (let waited = 0; !emptyLog(connection); waited += READER_POLL_MS) {
    if (waited >= READER_PATIENCE_MS) return false;
    await setTimeout(READER_POLL_MS);
  }
  return true;
}

/** Beside a reader, the new file would stay in the log, on top of the old one. */
export async function assertUnread(connection: Connection): Promise<void> {
  if (await outwaitReaders(connection)) {
    // A reader shows only by holding back a write, so write one page as it is.
    connection.transaction(() =>
      connection.exec(`PRAGMA db.user_version = ${connection.number('PRAGMA db.user_version')}`),
    );
    if (await outwaitReaders(connection)) return;
  }
  throw new KeeperError(
    'reader-open',
    t`Another program is reading ${connection.file}, so rewriting the file now would only make it larger. Close that program, and try again.`,
  );
}
