import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as z from 'zod';
import { KIB } from '../../core/sizes';
import { childPath, entriesOf, openFile, parseJson, statOf } from '../../system/files';
import type { StoreRecords } from '../records/store-records';

// A shard is written once and never changed: 4 bytes with the header's length, the header as JSON, a sql.js
// database, blocks of compressed text for snippets, and a SHA-1 of all that.

const LENGTH_BYTES = 4;
const CHECKSUM_BYTES = 20;
const SUFFIX = '.shard';

/** A document's rows in one shard. A long document has pieces in several. */
const pieceSchema = z.object({
  id: z.string(),
  /** `null` for the session in the store, else the number of the archived copy. */
  generation: z.number().nullable(),
  stamp: z.string(),
  /** The same for all pieces from one reading of the document. */
  build: z.string(),
  part: z.number(),
  last: z.boolean(),
  rows: z.number(),
  title: z.string(),
  updatedAt: z.number().nullable(),
});
const headerSchema = z.object({
  pieces: z.array(pieceSchema),
  databaseBytes: z.number(),
  textBytes: z.number(),
  blocks: z.array(z.object({ rows: z.number(), bytes: z.number() })),
});

export type Piece = z.infer<typeof pieceSchema>;
export type ShardHeader = z.infer<typeof headerSchema>;

/** The folder's name includes the format version, so releases with different formats never share an index. */
export const indexFolder = (records: StoreRecords): string => records.pathOf('index-1');

export const shardPaths = (records: StoreRecords): string[] =>
  entriesOf(indexFolder(records)).flatMap(({ name }) =>
    name.endsWith(SUFFIX) ? childPath(indexFolder(records), name) : [],
  );

export const newShardPath = (records: StoreRecords): string =>
  childPath(indexFolder(records), randomBytes(8).toString('hex') + SUFFIX);

export function encodeShard(header: ShardHeader, database: Uint8Array, blocks: readonly Buffer[]): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(json.length);
  const body = Buffer.concat([length, json, database, ...blocks]);
  return Buffer.concat([body, createHash('sha1').update(body).digest()]);
}

const scratch = Buffer.allocUnsafe(256 * KIB);

/** Throws if the file is damaged. Reuses one small buffer, since whole shards would pile up as garbage. */
export function verifyShard(path: string): void {
  const { fd, stats } = openFile(path);
  try {
    const hash = createHash('sha1');
    const end = stats.size - CHECKSUM_BYTES;
    for (let at = 0; at < end; at += scratch.length) {
      hash.update(scratch.subarray(0, fs.readSync(fd, scratch, 0, Math.min(scratch.length, end - at), at)));
    }
    if (end < 0 || !hash.digest().equals(readRange(path, end, CHECKSUM_BYTES)))
      throw new Error(`Wrong checksum: ${path}`);
  } finally {
    fs.closeSync(fd);
  }
}

export function readHeader(read: (at: number, length: number) => Buffer): { header: ShardHeader; databaseAt: number } {
  const length = read(0, LENGTH_BYTES).readUInt32BE();
  return {
    header: headerSchema.parse(parseJson(read(LENGTH_BYTES, length).toString())),
    databaseAt: LENGTH_BYTES + length,
  };
}

export function readRange(path: string, at: number, length: number): Buffer {
  const { fd, stats } = openFile(path);
  try {
    const bytes = Buffer.allocUnsafe(Math.min(length, stats.size));
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, at));
  } finally {
    fs.closeSync(fd);
  }
}

/** Includes half-written files, since we cannot tell which sessions they hold. */
export function shardsHolding(records: StoreRecords, ids: ReadonlySet<string>): string[] {
  const isClear = (path: string): boolean => {
    try {
      return !readHeader((at, length) => readRange(path, at, length)).header.pieces.some(({ id }) => ids.has(id));
    } catch {
      return false;
    }
  };
  return (ids.size === 0 ? [] : entriesOf(indexFolder(records)))
    .map(({ name }) => childPath(indexFolder(records), name))
    .filter((path) => !path.endsWith(SUFFIX) || !isClear(path));
}

/** Deletes every shard with text of these sessions. The next search indexes again what else was in them. */
export function dropFromIndex(records: StoreRecords, ids: ReadonlySet<string>): void {
  for (const path of shardsHolding(records, ids)) fs.rmSync(path, { force: true });
}

export const indexBytes = (records: StoreRecords): number =>
  shardPaths(records).reduce((sum, path) => sum + (statOf(path)?.size ?? 0), 0);
