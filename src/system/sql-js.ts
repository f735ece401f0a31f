import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Database, SqlJsStatic } from 'sql.js';

let loading: Promise<void> | undefined;
let engine: SqlJsStatic | undefined;

async function load(): Promise<void> {
  const { default: init } = await import('sql.js');
  // The build puts the WebAssembly file beside the bundles. When run from source, sql.js finds its own.
  const bundled = path.join(__dirname, 'sql-wasm.wasm');
  engine = await init(fs.existsSync(bundled) ? { locateFile: () => bundled } : {});
}

export const loadSqlJs = (): Promise<void> => (loading ??= load());

/** Opens these bytes, or an empty database, in memory. `loadSqlJs` must have finished. */
export function withDatabase<T>(bytes: Uint8Array | undefined, use: (database: Database) => T): T {
  const database = new (engine as SqlJsStatic).Database(bytes);
  try {
    return use(database);
  } finally {
    database.close();
  }
}
