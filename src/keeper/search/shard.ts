import * as path from 'node:path';
import { deflateSync, inflateSync } from 'node:zlib';
import type { Database, SqlJsStatic, Statement } from 'sql.js';
import { indexable, matchExpression, type Query } from '../../core/search-text';
import { KIB, MIB } from '../../core/sizes';
import type { Cursor } from '../../core/transcript/model';
import { writeAtomically } from '../../system/writing';
import { makePrivateFolder } from '../records/record-file';
import { Beginnings, isShortPrefix } from './beginnings';
import { encodeShard, readHeader, readRange, verifyShard, type Piece, type ShardHeader } from './shard-file';

export interface IndexRow {
  turn: number;
  cursor: Cursor;
  /** Prompts, replies, and the rest. */
  texts: [string, string, string];
}

/** The weights of the body and of the prompts. The body is first because FTS stores that column most compactly. */
const COLUMN_WEIGHTS = [1, 3];
const BLOCK_CHARACTERS = 24 * KIB;
/** Databases beyond this much are opened for each query, which is slower but keeps memory bounded. */
const OPEN_BUDGET_BYTES = 200 * MIB;
let openBytes = 0;

export const rowSize = ({ texts }: IndexRow): number => texts[0].length + texts[1].length + texts[2].length;

export function buildShard(sql: SqlJsStatic, pieces: Piece[], rows: readonly IndexRow[]): Buffer {
  const database = new sql.Database();
  try {
    // Contentless, since sql.js holds the whole file in memory. Such a table cannot delete, so shards are rebuilt.
    database.run(
      `PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; CREATE VIRTUAL TABLE passages USING fts4(body, prompts, content="", matchinfo=fts3); BEGIN`,
    );
    const beginnings = Beginnings.forRows(rows.length);
    const insert = database.prepare('INSERT INTO passages (docid, body, prompts) VALUES (?, ?, ?)');
    for (const [position, { texts }] of rows.entries()) {
      const [body, prompts] = [indexable(`${texts[1]}\n${texts[2]}`), indexable(texts[0])];
      insert.run([position, body, prompts]);
      beginnings.add(position, `${body} ${prompts}`);
    }
    insert.free();
    database.run('CREATE TABLE beginnings AS SELECT ? AS bits', [beginnings.bits]);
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

/** `matchinfo` gives, for each phrase and column, how often the phrase occurs. Repeats count for less and less. */
const scoreOf = (info: Uint8Array): number =>
  new Uint32Array(info.buffer, info.byteOffset, info.length / 4).reduce(
    (sum, count, position) => sum + ((COLUMN_WEIGHTS[position % COLUMN_WEIGHTS.length] ?? 0) * count) / (count + 1),
    0,
  );

interface OpenShard {
  database: Database;
  select: Statement;
  beginnings: Beginnings;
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
  private opened: OpenShard | undefined;

  /** Throws if the file is damaged. */
  constructor(
    private readonly sql: SqlJsStatic,
    readonly path: string,
    private readonly unsaved?: Buffer,
  ) {
    if (!unsaved) verifyShard(path);
    ({ header: this.header, databaseAt: this.databaseAt } = readHeader((at, length) => this.read(at, length)));
  }

  static save(sql: SqlJsStatic, file: string, bytes: Buffer): Shard {
    try {
      makePrivateFolder(path.dirname(file));
      writeAtomically(file, bytes);
      return new Shard(sql, file);
    } catch {
      return new Shard(sql, file, bytes);
    }
  }

  get isSaved(): boolean {
    return this.unsaved === undefined;
  }

  /** Matching rows, scored by how often and where each phrase occurs. */
  find(query: Query, limit: number): Match[] {
    try {
      return this.scoredRows(query, limit).map(([row, score]) => ({
        shard: this,
        piece: this.pieceAt(row),
        row,
        score,
      }));
    } finally {
      if (openBytes > OPEN_BUDGET_BYTES) this.close();
    }
  }

  private scoredRows(query: Query, limit: number): [row: number, score: number][] {
    const { select, beginnings } = this.open();
    const run = (
      asked: Pick<Query, 'phrases' | 'prefix'>,
      most: number,
      wanted?: ReadonlySet<number>,
    ): [number, number][] => {
      const found: [number, number][] = [];
      select.bind([matchExpression(asked)]);
      while (found.length < most && select.step()) {
        const [row, counts] = select.get() as [number, Uint8Array];
        if (wanted?.has(row) ?? true) found.push([row, scoreOf(counts)]);
      }
      select.reset();
      return found;
    };
    const [settled, last = []] = [{ phrases: query.phrases.slice(0, -1), prefix: false }, query.phrases.at(-1)];
    if (query.prefix && isShortPrefix(last)) {
      const rows = beginnings.rowsWith(last.join(''));
      if (rows.length === 0) return [];
      // A rare prefix matches few words, so the usual query is fast enough for it.
      if (rows.length > beginnings.rows / 8) {
        return settled.phrases.length > 0
          ? run(settled, limit, new Set(rows))
          : rows.slice(0, limit).map((row) => [row, 0]);
      }
    }
    // A prefix is slow to look up, so first check whether the other words occur in this shard at all.
    const isRuledOut = query.prefix && settled.phrases.length > 0 && run(settled, 1).length === 0;
    return isRuledOut ? [] : run(query, limit);
  }

  warm(): void {
    if (openBytes + this.header.databaseBytes <= OPEN_BUDGET_BYTES) this.open();
  }

  rows(from: number, count: number): IndexRow[] {
    const rows: IndexRow[] = [];
    let [at, first] = [this.databaseAt + this.header.databaseBytes, 0];
    for (const block of this.header.blocks) {
      if (first + block.rows > from && first < from + count) {
        // The cast is safe: we wrote this data, and verified the checksum when the shard was loaded.
        const stored = JSON.parse(inflateSync(this.read(at, block.bytes)).toString()) as IndexRow[];
        rows.push(...stored.slice(Math.max(0, from - first), from + count - first));
      }
      [at, first] = [at + block.bytes, first + block.rows];
    }
    return rows;
  }

  close(): void {
    if (this.opened) openBytes -= this.header.databaseBytes;
    this.opened?.database.close();
    this.opened = undefined;
  }

  private pieceAt(row: number): Piece {
    let end = 0;
    return this.header.pieces.find(({ rows }) => row < (end += rows)) as Piece;
  }

  private read(at: number, length: number): Buffer {
    return this.unsaved?.subarray(at, at + length) ?? readRange(this.path, at, length);
  }

  private open(): OpenShard {
    if (this.opened) return this.opened;
    const database = new this.sql.Database(this.read(this.databaseAt, this.header.databaseBytes));
    // The file is in memory already, so a page cache would hold it twice.
    database.run('PRAGMA cache_size = 8');
    const beginnings = new Beginnings(database.exec('SELECT bits FROM beginnings')[0]?.values[0]?.[0] as Uint8Array);
    const select = database.prepare(`SELECT docid, matchinfo(passages, 'y') FROM passages WHERE passages MATCH ?`);
    openBytes += this.header.databaseBytes;
    return (this.opened = { database, select, beginnings });
  }
}
