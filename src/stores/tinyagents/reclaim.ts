import * as z from 'zod';
import { tableOf, type Item } from '../../core/items';
import type { Connection } from '../../system/sqlite/connection';
import { addLoad, type Census } from './census';
import type { Load } from './owner';
import { INDEX, TABLES } from './schema';

/** About what a row takes beside its values: its header, its rowid and its pointer in the page. */
const ROW_OVERHEAD = 16;

const treeSchema = z.object({
  table: z.string(),
  /** Keys are all about the same size, whatever their rows hold. Words are those of the search index. */
  holds: z.enum(['rows', 'keys', 'words']),
  pages: z.number(),
  pageSize: z.number(),
});
type Tree = z.infer<typeof treeSchema>;

/** The pages of each table that a prune takes rows from, and of each of its indexes. */
export const treesOf = (connection: Connection): Tree[] =>
  connection.all(
    treeSchema,
    `SELECT iif(tbl_name GLOB '${INDEX}_*', '${INDEX}', tbl_name) AS "table",
       CASE WHEN type = 'index' OR name = '${INDEX}_docsize' THEN 'keys'
         WHEN name IN ('${INDEX}_data', '${INDEX}_idx') THEN 'words' ELSE 'rows' END AS holds,
       stat.pageno AS pages, stat.pgsize / stat.pageno AS pageSize
     FROM db.sqlite_master CROSS JOIN dbstat('db', 1) stat USING (name)
     WHERE "table" IN ('${[INDEX, ...Object.keys(TABLES)].join("', '")}') AND stat.pageno > 1`,
  );

/** Each tree gives up the items' share of its pages, but never its first. Free pages are in no tree. */
export function reclaimOf(items: readonly Item[], census: Census, trees: readonly Tree[]): number {
  const going = new Map<string, Load>();
  for (const item of items) {
    const weights = item.kind === 'rows' ? { [tableOf(item)]: item.bytes ?? 0 } : census.sessions.get(item.id)?.weights;
    for (const [table, rows] of Object.entries(item.rows ?? {}))
      addLoad(going, table, { rows, bytes: weights?.[table] ?? 0 });
  }
  return trees.reduce((sum, { table, holds, pages, pageSize }) => {
    const sizeIn = (loads: ReadonlyMap<string, Load>): number => {
      const { rows = 0, bytes = 0 } = loads.get(table) ?? {};
      return rows * ROW_OVERHEAD + (holds === 'keys' ? 0 : bytes);
    };
    const size = sizeIn(going);
    const share = ((pages - 1) * size) / Math.max(sizeIn(census.tables), size, 1);
    // Small rows fill their pages, so they must not be credited with the gaps that large ones leave.
    const rowSize = size / Math.max(going.get(table)?.rows ?? 0, 1);
    const most = holds === 'rows' ? (size / pageSize) * (1 + (2 * rowSize) / pageSize) : Infinity;
    return sum + Math.floor(Math.min(share, most) * pageSize);
  }, 0);
}
