import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { childPath, entriesOf, openFile, parseJson, readBytes } from '../../system/files';
import type { StoreRecords } from '../records';

// A shard is written once and never changed: 4 bytes with the header's length, the header as JSON, a sql.js
// database, blocks of compressed text for snippets, and a SHA-1 of all that.

const LENGTH_BYTES = 4;
const CHECKSUM_BYTES = 20;
const MAX_SHARD_BYTES = 128 * MIB;
const SUFFIX = '.shard';

/** A document's rows in one shard. A long document has pieces in several. */
const pieceSchema = z.object({
  id: z.string(),
  /** `null` for the session in the store, else which archived copy. */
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

/** The format's version is in the folder's name, so releases never meet in one index. */
export const indexFolder = (records: StoreRecords): string => records.pathOf('index-1');

export const shardPaths = (records: StoreRecords): string[] =>
  entriesOf(indexFolder(records)).flatMap(({ name }) =>
    name.endsWith(SUFFIX) ? childPath(indexFolder(records), name) : [],
  );

export const newShardPath = (records: StoreRecords): string =>
  childPath(indexFolder(records), randomBytes(8).toString('hex') + SUFFIX);

const checksum = (bytes: Buffer): Buffer => createHash('sha1').update(bytes).digest();

export function encodeShard(header: ShardHeader, database: Uint8Array, blocks: readonly Buffer[]): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(json.length);
  const body = Buffer.concat([length, json, database, ...blocks]);
  return Buffer.concat([body, checksum(body)]);
}

/** Throws if the shard is damaged. */
export function decodeShard(bytes: Buffer): { header: ShardHeader; databaseAt: number } {
  if (!checksum(bytes.subarray(0, -CHECKSUM_BYTES)).equals(bytes.subarray(-CHECKSUM_BYTES)))
    throw new Error('wrong checksum');
  const databaseAt = LENGTH_BYTES + bytes.readUInt32BE();
  return { header: headerSchema.parse(parseJson(bytes.toString('utf8', LENGTH_BYTES, databaseAt))), databaseAt };
}

export const readShard = (path: string): Buffer => readBytes(path, MAX_SHARD_BYTES);

export function readRange(path: string, at: number, length: number): Buffer {
  const { fd, stats } = openFile(path);
  try {
    const bytes = Buffer.allocUnsafe(Math.min(length, stats.size));
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, at));
  } finally {
    fs.closeSync(fd);
  }
}

/** Deletes every shard with text of these sessions. The next search indexes again what else was in them. */
export function dropFromIndex(records: StoreRecords, ids: ReadonlySet<string>): void {
  if (ids.size === 0) return;
  const isClear = (path: string): boolean => {
    try {
      const json = readRange(path, LENGTH_BYTES, readRange(path, 0, LENGTH_BYTES).readUInt32BE());
      return !headerSchema.parse(parseJson(json.toString())).pieces.some(({ id }) => ids.has(id));
    } catch {
      return false;
    }
  };
  // Also what a kill left half-written, which has no header to tell.
  for (const { name } of entriesOf(indexFolder(records))) {
    const path = childPath(indexFolder(records), name);
    if (!name.endsWith(SUFFIX) || !isClear(path)) fs.rmSync(path, { force: true });
  }
}
