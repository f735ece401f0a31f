import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { DatabaseSync } from '@photostructure/sqlite';
import * as tar from 'tar-stream';
import { readCopy } from '../../support/archive';

// Finds every session by reading the disk as docs/formats.md describes it, without any code from src/.

export type Place = 'store' | 'trash' | 'archive';
export interface Sighting {
  id: string;
  place: Place;
  digest: string;
  log?: string;
}

export const namesIn = (folder: string): string[] => (fs.existsSync(folder) ? fs.readdirSync(folder).sort() : []);

export const filesUnder = (folder: string): string[] =>
  namesIn(folder).flatMap((name) =>
    fs.lstatSync(path.join(folder, name)).isDirectory()
      ? filesUnder(path.join(folder, name)).map((file) => `${name}/${file}`)
      : name,
  );

export const idsAt = (seen: Sighting[], place: Place): string[] =>
  [...new Set(seen.filter((each) => each.place === place).map(({ id }) => id))].sort();

const hash = (content: string | Buffer): string => createHash('sha1').update(content).digest('hex');

/** A pin may come and go without changing the session. */
const PIN = /retention-pin\.json$/;

type Files = [name: string, content: Buffer][];

const contentOf = (files: Files, ignore: RegExp) => ({
  digest: hash(
    files
      .filter(([name]) => !ignore.test(name))
      .map(([name, content]) => `${name} ${hash(content)}`)
      .sort()
      .join('\n'),
  ),
  log: files.find(([name]) => name === 'events.jsonl')?.[1].toString(),
});

const readFolder = (folder: string): Files =>
  filesUnder(folder).map((name) => [name, fs.readFileSync(path.join(folder, name))]);

export const digestOfFolder = (folder: string, ignore = PIN): string => contentOf(readFolder(folder), ignore).digest;

/** The records of the store at `root`, or else of the one store that a test has. */
export function recordsFolder(root?: string): string {
  const stores = path.join(process.env.SESSION_KEEPER_HOME!, 'stores');
  const isAtRoot = (name: string): boolean => {
    const file = path.join(stores, name, 'store.json');
    return fs.existsSync(file) && JSON.parse(fs.readFileSync(file, 'utf8')).store.root === root;
  };
  // A kill at the very end of a join leaves an empty folder.
  const names = namesIn(stores).filter((name) => namesIn(path.join(stores, name)).length > 0);
  return path.join(stores, names.findLast(isAtRoot) ?? names[0] ?? 'none');
}

/** The session's files in one file of version 1. */
async function readTar(file: string): Promise<Files> {
  const files: Files = [];
  const extract = tar.extract();
  extract.end(gunzipSync(fs.readFileSync(file)));
  for await (const entry of extract) {
    const content = await buffer(entry);
    if (entry.header.type === 'file') files.push([entry.header.name, content]);
  }
  return files;
}

/** The session's files in each sound copy. */
async function soundCopies(records: string): Promise<{ id: string; files: Files }[]> {
  const archive = path.join(records, 'archive');
  const copies = [];
  for (const name of filesUnder(archive).filter((each) => /^copies\/|@\d+\.tar\.gz$/.test(each))) {
    try {
      const file = path.join(archive, name);
      const all = name.endsWith('.gz') ? await readTar(file) : [...readCopy(file).files];
      const files = all.flatMap(([entry, content]): Files =>
        entry.startsWith('sessions/') ? [[entry.split('/').slice(2).join('/'), content]] : [],
      );
      copies.push({ id: path.basename(name).split('@')[0], files });
    } catch {
      // It is damaged.
    }
  }
  return copies;
}

export const archiveCensus = async (records: string, ignore = PIN): Promise<Sighting[]> =>
  (await soundCopies(records)).map(({ id, files }) => ({ id, place: 'archive', ...contentOf(files, ignore) }));

/** What an archive holds, without the times and hashes in its names. Parts that no copy names would show here. */
export const shapeOfArchive = (records = recordsFolder()): string[] =>
  filesUnder(path.join(records, 'archive')).flatMap((name) =>
    name === 'README.txt' ? [] : name.replace(/@[\d-]+[\da-f]*$/, ''),
  );

export async function folderCensus(root: string, shelf: string, ignore = PIN): Promise<Sighting[]> {
  const shelved = (folder: string, place: Place): Sighting[] =>
    namesIn(folder).map((id) => ({ id, place, ...contentOf(readFolder(path.join(folder, id)), ignore) }));
  const trash = path.join(root, '.keeper/trash');
  return [
    ...shelved(path.join(root, shelf), 'store'),
    ...namesIn(trash).flatMap((batch) => shelved(path.join(trash, batch, 'sessions'), 'trash')),
    ...(await archiveCensus(recordsFolder(root), ignore)),
  ];
}

/** The loose files in one folder of a store. */
export function fileCensus(root: string, folder: string): Sighting[] {
  const within = (top: string, place: Place): Sighting[] =>
    readFolder(path.join(top, folder)).map(([name, content]) => ({
      id: `${folder}/${name}`,
      place,
      digest: hash(content),
    }));
  const trash = path.join(root, '.keeper/trash');
  return [
    ...within(root, 'store'),
    ...namesIn(trash).flatMap((batch) => within(path.join(trash, batch, 'files'), 'trash')),
  ];
}

/** The id under which one session's rows in a table are removed. */
const setIn = (table: string): string =>
  `'${table}#' || min(id) OVER (PARTITION BY session_id) || '-' || max(id) OVER (PARTITION BY session_id)`;

/** What a session, a message or a set of rows consists of. Links are left out, since the trash keeps them apart. */
const UNITS = {
  session: [
    ['sessions', 'id', 'status, started_at, ended_at'],
    ['session_messages', 'session_id', 'id, role, content, created_at'],
    ['session_tool_calls', 'session_id', 'id, tool_input, tool_output, created_at'],
  ],
  message: [['session_messages', 'id', 'session_id, role, content, created_at']],
  set: [
    ['session_messages', setIn('session_messages'), 'id, session_id, role, content, created_at'],
    ['session_tool_calls', setIn('session_tool_calls'), 'id, session_id, tool_input, tool_output, created_at'],
  ],
};

/** Reads a copy, since opening a database would roll back or replay what a kill left, and so help the next run. */
export function rowCensus(root: string, unit: keyof typeof UNITS): Sighting[] {
  const copy = `${root}-copy`;
  fs.cpSync(root, copy, { recursive: true });
  const read = (file: string, place: Place, prefix: string): Sighting[] => {
    const database = new DatabaseSync(':memory:');
    database.prepare('ATTACH ? AS db').run(file);
    const all = (sql: string) => database.prepare(sql).all().map(Object.values);
    try {
      const [[verdict]] = all('PRAGMA db.integrity_check');
      if (verdict !== 'ok') throw new Error(`${file} is damaged: ${verdict}`);
      const tables = all('SELECT name FROM db.sqlite_master').flat();
      const rows = UNITS[unit].flatMap(([table, key, columns]) =>
        tables.includes(prefix + table) ? all(`SELECT ${key}, ${columns} FROM ${prefix}${table} ORDER BY id`) : [],
      );
      return [...new Set(rows.map(([id]) => id))].map((id) => ({
        id: String(id),
        place,
        digest: hash(JSON.stringify(rows.filter(([owner]) => owner === id))),
      }));
    } finally {
      database.exec('DETACH db');
      database.close();
    }
  };
  try {
    const trash = path.join(copy, '.keeper/trash');
    return [
      ...read(path.join(copy, 'sessions.db'), 'store', ''),
      ...namesIn(trash).flatMap((name) => (name.endsWith('.db') ? read(path.join(trash, name), 'trash', 'kept_') : [])),
    ];
  } finally {
    fs.rmSync(copy, { recursive: true });
  }
}

/** A folder that moves as one item. */
export function wholeFolderCensus(root: string, id: string): Sighting[] {
  const trash = path.join(root, '.keeper/trash');
  const places: [string, Place][] = [
    [root, 'store'],
    ...namesIn(trash).map((batch): [string, Place] => [path.join(trash, batch, 'files'), 'trash']),
  ];
  return places.flatMap(([top, place]) =>
    fs.existsSync(path.join(top, id)) ? { id, place, digest: digestOfFolder(path.join(top, id)) } : [],
  );
}

/** For sessions that are lists of files. `owners` gives each file's session, by its path in the store. */
export async function bundleCensus(root: string, owners: Map<string, string>): Promise<Sighting[]> {
  const unbundled = (files: Files): Files => {
    const note = new Map(files).get('session.json')?.toString() || '{}';
    return files.flatMap(([name, content]): Files => {
      const place = name === 'log.jsonl' ? JSON.parse(note).log : name.replace(/^files\//, '');
      return owners.has(place) ? [[place, content]] : [];
    });
  };
  const sightings = (files: Files, place: Place): Sighting[] =>
    [...new Set(files.map(([name]) => owners.get(name)!))].map((id) => ({
      id,
      place,
      ...contentOf(
        files.filter(([name]) => owners.get(name) === id),
        PIN,
      ),
    }));
  // A bundle that is on its way belongs to the store, where the next command puts its files.
  const moving = namesIn(root).filter((name) => name.startsWith('.keeper-moving-'));
  const inStore = [
    ...readFolder(root).filter(([name]) => owners.has(name)),
    ...moving.flatMap((name) => unbundled(readFolder(path.join(root, name)))),
  ];
  const trash = path.join(root, '.keeper/trash');
  const trashed = namesIn(trash).flatMap((batch) =>
    namesIn(path.join(trash, batch, 'sessions')).map((id) => path.join(trash, batch, 'sessions', id)),
  );
  const archived = await soundCopies(recordsFolder(root));
  return [
    ...sightings(inStore, 'store'),
    ...trashed.flatMap((bundle) => sightings(unbundled(readFolder(bundle)), 'trash')),
    ...archived.flatMap(({ files }) => sightings(unbundled(files), 'archive')),
  ];
}

export function rowsIn(file: string, table: string): unknown[] {
  const database = new DatabaseSync(file, { readOnly: true });
  try {
    const has = database.prepare('SELECT 1 FROM sqlite_master WHERE name = ?').get(table);
    return has ? database.prepare(`SELECT * FROM ${table}`).all() : [];
  } finally {
    database.close();
  }
}

/** A bundle's note has the session's title, which for a fork is its parent's first prompt. */
export const isNote = (name: string): boolean => path.basename(name) === 'session.json';

/** All that the sound copies in a data folder hold of their sessions' own files. */
export async function archivedText(dataFolder: string): Promise<string> {
  const stores = path.join(dataFolder, 'stores');
  const copies = await Promise.all(namesIn(stores).map((name) => soundCopies(path.join(stores, name))));
  return copies
    .flatMap((own) =>
      own.flatMap(({ files }) => files.map(([name, content]) => (isNote(name) ? '' : content.toString()))),
    )
    .join();
}
