import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Database, SqlValue } from 'sql.js';
import * as z from 'zod';
import { maskSecrets } from '../../core/backfill/secrets';
import { unlessDiskFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { childPath, parseJson, readBytes, stampOf, statOf } from '../../system/files';
import { loadSqlJs } from '../../system/sql-js';
import { writeAtomically } from '../../system/writing';
import type { StoreRecords } from '../records/store-records';
import { archiveFolder, knownFiles, labelSchema, type ArchiveFile } from './archive-file';
import { filesOf, listCopies, type CopiesById } from './copies';

// The catalog on disk, which saves a new process from opening every archive. It is a cache: a row about a file counts
// only while the file's stamp is the same, and any failure here only makes the next start slower.

const SCHEMA = `PRAGMA secure_delete = ON;
  CREATE TABLE IF NOT EXISTS files (name TEXT, stamp TEXT, bytes INTEGER, label TEXT, isAsWritten INTEGER, verifiedAt INTEGER);
  CREATE TABLE IF NOT EXISTS sessions (id TEXT, title TEXT, updatedAt INTEGER, bytes INTEGER);`;

const fileRow = z.tuple([z.string(), z.string(), z.number(), z.string(), z.number(), z.number().nullable()]);
const sessionRow = z.tuple([z.string(), z.string().nullable(), z.number().nullable(), z.number().nullable()]);

/** The name includes the format version, so releases with different formats never share a catalog. */
const catalogPath = (records: StoreRecords): string => records.pathOf('catalog-1.db');

async function withCatalog<T>(records: StoreRecords, use: (database: Database) => T): Promise<T | undefined> {
  let database: Database | undefined;
  try {
    const sql = await loadSqlJs();
    const file = catalogPath(records);
    database = new sql.Database(statOf(file) && readBytes(file, 1024 * MIB));
    return use(database.run(SCHEMA));
  } catch (error) {
    // Any error but the disk's own means that the file is damaged.
    if (database && !(error instanceof Error && 'syscall' in error)) unlessDiskFails(() => deleteCatalog(records));
    return undefined;
  } finally {
    database?.close();
  }
}

export function deleteCatalog(records: StoreRecords): void {
  fs.rmSync(catalogPath(records), { force: true });
  synced.delete(records);
}

const rowsOf = (database: Database, query: string): SqlValue[][] => database.exec(query)[0]?.values ?? [];

/** The stamp of each catalog when we last loaded or saved it, and the files that it had then. */
const synced = new WeakMap<StoreRecords, { stamp: string; files: Set<ArchiveFile> }>();

export async function loadCatalog(records: StoreRecords): Promise<void> {
  const stats = statOf(archiveFolder(records)) && statOf(catalogPath(records));
  if (!stats || synced.get(records)?.stamp === stampOf(stats)) return;
  const files = new Set<ArchiveFile>();
  await withCatalog(records, (database) => {
    for (const row of rowsOf(database, 'SELECT * FROM files')) {
      const [name, stamp, bytes, text, isAsWritten, verifiedAt] = fileRow.parse(row);
      const file = childPath(archiveFolder(records), name);
      let known = knownFiles.get(file);
      if (!known || (known.stamp === stamp ? (known.verifiedAt ?? 0) < (verifiedAt ?? 0) : verifiedAt !== null)) {
        const label = labelSchema.parse(parseJson(text));
        known = {
          path: file,
          bytes,
          stamp,
          label,
          problem: null,
          isNewer: false,
          isAsWritten: isAsWritten === 1,
          verifiedAt,
        };
        knownFiles.set(file, known);
      }
      if (known.stamp === stamp && known.verifiedAt === verifiedAt) files.add(known);
    }
  });
  synced.set(records, { stamp: stampOf(stats), files });
}

export interface RecalledSession {
  id: string;
  title: string | null;
  updatedAt: number | null;
  bytes: number | null;
}

/** Saving writes the whole catalog, so a large one is saved less often: one of 50,000 rows every 8 minutes. */
export function isSaveDue(records: StoreRecords, rows: number): boolean {
  const savedAt = statOf(catalogPath(records))?.mtimeMs;
  return savedAt === undefined || Math.abs(Date.now() - savedAt) >= rows * 10;
}

const labelledFiles = (catalog: CopiesById): ArchiveFile[] =>
  [...catalog.values()]
    .flat()
    .flatMap((copy) =>
      filesOf(copy).flatMap(({ path }) => (knownFiles.get(path)?.label && knownFiles.get(path)) ?? []),
    );

export function hasUnsavedFiles(records: StoreRecords, catalog: CopiesById): boolean {
  const [files, saved = new Set()] = [labelledFiles(catalog), synced.get(records)?.files];
  return files.length !== saved.size || files.some((file) => !saved.has(file));
}

/** Replaces the rows of the archive, of the sessions, or of both. The caller holds the store's lock. */
export async function saveCatalog(
  records: StoreRecords,
  { catalog, sessions }: { catalog?: CopiesById; sessions?: readonly RecalledSession[] },
): Promise<void> {
  await loadCatalog(records);
  const files = catalog && labelledFiles(catalog);
  await withCatalog(records, (database) => {
    if (files) replaceRows(database, 'files', files.map(rowOfFile));
    if (sessions)
      replaceRows(
        database,
        'sessions',
        sessions.map(({ id, title, updatedAt, bytes }) => [id, title && maskSecrets(title), updatedAt, bytes]),
      );
    writeAtomically(catalogPath(records), database.export());
    const stamp = stampOf(statOf(catalogPath(records)));
    synced.set(records, { stamp, files: files ? new Set(files) : (synced.get(records)?.files ?? new Set()) });
  });
}

/** A file with a problem keeps only the inode of its stamp, so that the next process reads it again. */
function rowOfFile({ path: file, stamp, bytes, label, problem, isAsWritten, verifiedAt }: ArchiveFile): SqlValue[] {
  const text = JSON.stringify(label && { ...label, title: maskSecrets(label.title) });
  return [
    path.basename(file),
    problem ? stamp.replace(/:.*/, ':') : stamp,
    bytes,
    text,
    Number(isAsWritten),
    verifiedAt,
  ];
}

function replaceRows(database: Database, table: 'files' | 'sessions', rows: readonly SqlValue[][]): void {
  database.run(`BEGIN; DELETE FROM ${table}`);
  const insert = rows[0] && database.prepare(`INSERT INTO ${table} VALUES (${rows[0].map(() => '?').join()})`);
  for (const row of rows) insert?.run(row);
  insert?.free();
  database.run('COMMIT');
}

/** The latest sessions as they were last saved. */
export async function recallSessions(
  records: StoreRecords,
  limit: number,
): Promise<{ rows: RecalledSession[]; total: number }> {
  const recalled =
    statOf(catalogPath(records)) &&
    (await withCatalog(records, (database) => ({
      total: Number(rowsOf(database, 'SELECT count(*) FROM sessions')[0]?.[0]),
      rows: rowsOf(database, `SELECT * FROM sessions ORDER BY rowid LIMIT ${limit}`).map((row) => {
        const [id, title, updatedAt, bytes] = sessionRow.parse(row);
        return { id, title, updatedAt, bytes };
      }),
    })));
  return recalled ?? { rows: [], total: 0 };
}

/** Leaves no title of a forgotten session, even on a full disk. The caller holds the store's lock. */
export async function forgetInCatalog(records: StoreRecords): Promise<void> {
  await loadCatalog(records);
  deleteCatalog(records);
  const catalog = listCopies(records);
  if (catalog.size > 0) await saveCatalog(records, { catalog });
}
