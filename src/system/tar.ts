import * as fs from 'node:fs';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as zlib from 'node:zlib';
import * as tar from 'tar-stream';
import type { Job } from '../core/job';
import { KIB } from '../core/sizes';
import { readChunks, type Chunks } from './chunks';
import { openFile, withFile } from './files';

export interface TarEntry {
  /** With forward slashes, and none at the end. */
  name: string;
  type: 'file' | 'directory' | 'other';
  size: number;
  mode: number;
  modifiedAt: number;
  body: Chunks;
}

const BLOCK = 512;

/** Each body must be used before the next entry is asked for. Reading to the end also checks gzip's checksum. */
export async function* readTar(file: string, job: Job): AsyncGenerator<TarEntry> {
  const extract = tar.extract();
  const piped = pipeline(
    readChunks(file, job),
    zlib.createGunzip({ chunkSize: 256 * KIB }),
    extract as unknown as Writable,
  );
  piped.catch(() => undefined);
  try {
    for await (const entry of extract) {
      const { name, type, size, mode, mtime } = entry.header;
      const kind = type === 'file' || type === 'directory' ? type : 'other';
      yield {
        name: name.replace(/\/$/, ''),
        type: kind,
        size,
        mode,
        modifiedAt: mtime.getTime(),
        body: entry as Chunks,
      };
      entry.resume();
    }
    await piped;
  } finally {
    extract.destroy();
  }
}

/** The text of a small first entry, without a stream: a list of thousands of archives reads one from each. */
export const readFirstEntry = (file: string): { name: string; text: string; endsProperly: boolean } =>
  withFile(openFile(file), (fd, stats) => {
    const head = Buffer.allocUnsafe(4 * KIB);
    const bytes = zlib.gunzipSync(head.subarray(0, fs.readSync(fd, head)), {
      finishFlush: zlib.constants.Z_SYNC_FLUSH,
    });
    const size = parseInt(bytes.toString('latin1', 124, 136), 8);
    // gzip ends with the length of its content, and a tar is made of whole blocks.
    fs.readSync(fd, head, 0, 4, Math.max(0, stats.size - 4));
    const endsProperly = head.readUInt32LE() % BLOCK === 0;
    return {
      name: bytes.toString('utf8', 0, bytes.indexOf(0)),
      text: bytes.toString('utf8', BLOCK, BLOCK + size),
      endsProperly,
    };
  });
