import * as path from 'node:path';
import { deflateSync, inflateSync } from 'node:zlib';
import type { Database, SqlJsStatic } from 'sql.js';
import { indexable, matchExpression, type Query } from '../../core/search-text';
import { KIB, MIB } from '../../core/sizes';
import type { Cursor } from '../../core/transcript/model';
import { writeAtomically } from '../../system/files';
import { makePrivateFolder } from '../record-file';
import { decodeShard, encodeShard, readRange, readShard, type Piece, type ShardHeader } from './shard-file';

/** One passage of a transcript, as the index holds it. */
export interface IndexRow {
  turn: number;
  cursor: Cursor;
  /** Prompts, replies, and the rest. */
  texts: [string, string, string];
}

const COLUMN_WEIGHTS = [3, 2, 1];
const BLOCK_CHARACTERS = 24 * KIB;
/** Databases beyond this much are opened for each query, which is slower but keeps memory bounded. */
const OPEN_BUDGET_BYTES = 160 * MIB;
let openBytes = 0;

export const rowSize = ({ texts }: IndexRow): number => texts[0].length + texts[1].length + texts[2].length;

export function buildShard(sql: SqlJsStatic, pieces: Piece[], rows: readonly IndexRow[]): Buffer {
  const database = new sql.Database();
  try {
    // Contentless, since sql.js holds the whole file in memory. Such a table cannot delete, so shards are rebuilt.
    database.run(
      `PRAGMA journal_mode = OFF; CREATE VIRTUAL TABLE passages USING fts4(prompt, reply, other, content="", matchinfo=fts3); BEGIN`,
    );
    const insert = database.prepare('INSERT INTO passages (docid, prompt, reply, other) VALUES (?, ?, ?, ?)');
    rows.forEach(({ texts }, position) => insert.run([position, ...texts.map(indexable)]));
    insert.free();
    database.run(`INSERT INTO passages (passages) VALUES ('optimize'); COMMIT; VACUUM`);

    const groups: IndexRow[][] = [];
    let room = 0;
    for (const row of rows) {
      if (room <= 0) {
        groups.push([]);
        room = BLOCK_CHARACTERS;
      }
      groups.at(-1)?.push(row);
      room -= rowSize(row);
    }
    const blocks = groups.map((group) => deflateSync(JSON.stringify(group), { level: 3 }));
    const bytes = database.export();
    const header: ShardHeader = {
      pieces,
      databaseBytes: bytes.length,
      textBytes: rows.reduce((sum, row) => sum + rowSize(row), 0),
      blocks: blocks.map((block, position) => ({ rows: groups[position]?.length ?? 0, bytes: block.length })),
    };
    return encodeShard(header, bytes, blocks);
  } finally {
    database.close();
  }
}

export interface Match {
  shard: Shard;
  piece: Piece;
  row: number;
  score: number;
}

/** A shard in use. Its text stays on disk, unless it could not be saved. */
export class Shard {
  readonly header: ShardHeader;
  private readonly databaseAt: number;
  private database: Database | undefined;
  private unsaved: Buffer | undefined;

  /** Throws if the bytes are damaged. */
  constructor(
    private readonly sql: SqlJsStatic,
    readonly path: string,
    bytes = readShard(path),
  ) {
    ({ header: this.header, databaseAt: this.databaseAt } = decodeShard(bytes));
  }

  static save(sql: SqlJsStatic, file: string, bytes: Buffer): Shard {
    const shard = new Shard(sql, file, bytes);
    try {
      makePrivateFolder(path.dirname(file));
      writeAtomically(file, bytes);
    } catch {
      shard.unsaved = bytes;
    }
    return shard;
  }

  get isSaved(): boolean {
    return this.unsaved === undefined;
  }

  /** The latest matching rows, scored by how often and where each phrase occurs. */
  find(query: Query, limit: number): Match[] {
    const database = this.open();
    try {
      const run = (select: string, expression: string, most: number) =>
        database.exec(`SELECT ${select} FROM passages WHERE passages MATCH ? ORDER BY docid DESC LIMIT ?`, [
          expression,
          most,
        ])[0]?.values ?? [];
      // A short prefix stands for thousands of words, so the other words get the chance to rule the shard out first.
      const settled = query.phrases.slice(0, -1);
      if (
        query.prefix &&
        settled.length > 0 &&
        run('docid', matchExpression({ phrases: settled, prefix: false }), 1).length === 0
      )
        return [];
      return run(`docid, matchinfo(passages, 'y')`, matchExpression(query), limit).map(([row, info]) => {
        const counts = new Uint32Array((info as Uint8Array).slice().buffer);
        const score = counts.reduce(
          (sum, count, position) => sum + ((COLUMN_WEIGHTS[position % 3] ?? 0) * count) / (count + 1),
          0,
        );
        return { shard: this, piece: this.pieceAt(Number(row)), row: Number(row), score };
      });
    } finally {
      if (openBytes > OPEN_BUDGET_BYTES) this.close();
    }
  }

  /** Loads the database ahead of the first query, as far as the budget goes. */
  warm(): void {
    if (openBytes + this.header.databaseBytes <= OPEN_BUDGET_BYTES) this.open();
  }

  rows(from: number, count: number): IndexRow[] {
    const rows: IndexRow[] = [];
    let [at, first] = [this.databaseAt + this.header.databaseBytes, 0];
    for (const block of this.header.blocks) {
      if (first + block.rows > from && first < from + count) {
        // Our own, and checked against the shard's checksum when it was opened.
        const stored = JSON.parse(inflateSync(this.read(at, block.bytes)).toString()) as IndexRow[];
        rows.push(...stored.slice(Math.max(0, from - first), from + count - first));
      }
      [at, first] = [at + block.bytes, first + block.rows];
    }
    return rows;
  }

  close(): void {
    if (this.database) openBytes -= this.header.databaseBytes;
    this.database?.close();
    this.database = undefined;
  }

  private pieceAt(row: number): Piece {
    let end = 0;
    return this.header.pieces.find(({ rows }) => row < (end += rows)) as Piece;
  }

  private read(at: number, length: number): Buffer {
    return this.unsaved?.subarray(at, at + length) ?? readRange(this.path, at, length);
  }

  private open(): Database {
    if (this.database) return this.database;
    this.database = new this.sql.Database(this.read(this.databaseAt, this.header.databaseBytes));
    openBytes += this.header.databaseBytes;
    // The file is in memory already, so a page cache would hold it twice.
    this.database.run(`PRAGMA cache_size = 8; SELECT 1 FROM passages WHERE passages MATCH 'warm'`);
    return this.database;
  }
}
