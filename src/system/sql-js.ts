import * as fs from 'node:fs';
import * as path from 'node:path';
import type { SqlJsStatic } from 'sql.js';

let engine: Promise<SqlJsStatic> | undefined;

async function load(): Promise<SqlJsStatic> {
  const { default: init } = await import('sql.js');
  // The build puts the WebAssembly file beside the bundles. When run from source, sql.js finds its own.
  const bundled = path.join(__dirname, 'sql-wasm.wasm');
  return init(fs.existsSync(bundled) ? { locateFile: () => bundled } : {});
}

export const loadSqlJs = (): Promise<SqlJsStatic> => (engine ??= load());
