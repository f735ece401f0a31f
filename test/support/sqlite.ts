import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createInterface } from 'node:readline';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { PROJECT } from './scratch';

/** A connection for each operation, as tinyagents makes them. Attached, since only detaching closes a file at once. */
export function withDatabase<T>(file: string, work: (database: DatabaseSyncInstance) => T): T {
  const database = new DatabaseSync(':memory:', { timeout: 5000 });
  const statements = new Map();
  const prepare = (sql: string) => statements.get(sql) ?? statements.set(sql, database.prepare(sql)).get(sql);
  prepare('ATTACH ? AS db').run(file);
  try {
    return work({ prepare, exec: (sql: string) => database.exec(sql) } as DatabaseSyncInstance);
  } finally {
    database.exec('DETACH db');
    database.close();
  }
}

/** Without statements, an ordinary connection closes at once. */
export function execIn(file: string, sql: string): void {
  const database = new DatabaseSync(file, { timeout: 5000, defensive: false });
  try {
    database.exec(sql);
  } finally {
    database.close();
  }
}

/** What this process has open under a folder. Only Linux tells. */
export const openFilesUnder = (folder: string): string[] =>
  (fs.existsSync('/proc/self/fd') ? fs.readdirSync('/proc/self/fd') : [])
    .flatMap((fd) => (fs.existsSync(`/proc/self/fd/${fd}`) ? fs.readlinkSync(`/proc/self/fd/${fd}`) : []))
    .filter((file) => file.startsWith(folder));

export function insert(database: DatabaseSyncInstance, table: string, row: Record<string, unknown>): number {
  const entries = Object.entries(row).filter(([, value]) => value !== undefined);
  const sql = `INSERT INTO ${table} (${entries.map(([name]) => name)}) VALUES (${entries.map(() => '?')})`;
  return Number(database.prepare(sql).run(...(entries.map(([, value]) => value) as never[])).lastInsertRowid);
}

/** Runs `script` in another process, with `open()` and `say()` at hand. It ends when its input does. */
export async function otherProcess(file: string, script: string) {
  const prelude = `const { DatabaseSync } = require('@photostructure/sqlite');
    const open = () => new DatabaseSync(process.argv[1], { timeout: 5000 });
    const say = (value) => console.log(JSON.stringify(value));
    let ending = false;
    process.stdin.on('end', () => (ending = true)).resume();`;
  const child = spawn(process.execPath, ['-e', `${prelude}\n${script}`, file], {
    cwd: PROJECT,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface(child.stdout);
  const closed = once(child, 'close');
  let last: string;
  lines.on('line', (line) => (last = line));
  await once(lines, 'line');
  return async () => {
    child.stdin.end();
    await closed;
    return JSON.parse(last);
  };
}

/** Keeps a snapshot, as a database browser in the middle of a query does. */
export const holdSnapshot = (file: string) =>
  otherProcess(
    file,
    `const db = open(); db.exec('BEGIN; SELECT count(*) FROM sqlite_master'); say('held');
     process.stdin.on('end', () => db.close());`,
  );

export const holdWriteLock = (file: string, ms = Infinity) =>
  otherProcess(
    file,
    `const db = open(); db.exec('BEGIN IMMEDIATE'); say('held'); const until = Date.now() + ${ms};
     const timer = setInterval(() => { if (ending || Date.now() > until) { db.close(); clearInterval(timer); } }, 10);`,
  );
