import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, newerFormat } from '../../core/errors';
import type { Job } from '../../core/job';
import { GIB, KIB } from '../../core/sizes';
import { percentDecoded } from '../../core/text';
import type { Chunks } from '../../system/chunks';
import { compiled } from '../../system/compiled';
import { parseJson, readBytes } from '../../system/files';
import { MAX_PART_BYTES, type Span } from './cutting';
import { ARCHIVE_VERSION, damageAt, filler, labelSchema, type Contents, type Entry, type Label } from './label';

// Version 2 of the archive: a small file for each copy, and parts that copies share. readme.ts describes both.
// A file is named by its path inside the archive's folder, with a forward slash.

export const COPIES = 'copies';
export const PARTS = 'parts';
export const partFile = (hash: string): string => `${PARTS}/${hash}`;
export const sha256 = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

const MAX_COPY_FILE_BYTES = GIB;
const COPY_NAME = /^([^@]+)@(\d+)-[\da-f]{16}$/;

export const idOfCopyFile = (name: string): string | undefined => {
  const encoded = COPY_NAME.exec(name)?.[1];
  return encoded && percentDecoded(encoded);
};

export const timeOfCopyFile = (file: string): number => Number(COPY_NAME.exec(file)?.[2]);

/** A folder has no spans. */
export interface StoredEntry extends Entry {
  spans: Span[];
}

/** All that a copy's own file holds. `rest` is the part whose hash is empty: small files, which need no file of their own. */
export interface Manifest {
  generation: number;
  label: Label;
  entries: ReadonlyMap<string, StoredEntry>;
  rest: Buffer;
}

const count = z.int().min(0);
const headSchema = z.object({
  generation: count,
  label: labelSchema,
  parts: z.array(z.string().regex(/^([\da-f]{64})?$/)),
  entries: count,
});
const entrySchema = compiled(
  z.tuple([z.string(), count, z.number(), z.array(z.tuple([count, count, count])).nullable()]),
);
const versionSchema = z.object({ version: z.number().gt(ARCHIVE_VERSION) });

const hashesIn = ({ entries }: Pick<Manifest, 'entries'>): Set<string> =>
  new Set([...entries.values()].flatMap(({ spans }) => spans.map(({ part }) => part.hash)));

/** The files of the parts that a copy names. */
export const partsOf = (manifest: Manifest): string[] => [...hashesIn(manifest)].filter(Boolean).map(partFile);

export function encodeCopy(manifest: Manifest): { file: string; bytes: Buffer } {
  const { generation, label, entries, rest } = manifest;
  const places = new Map(Array.from(hashesIn(manifest), (hash, place) => [hash, place]));
  const lines = [
    { version: ARCHIVE_VERSION, generation, label, parts: [...places.keys()], entries: entries.size },
    ...Array.from(entries.values(), ({ name, type, mode, modifiedAt, spans }) => [
      name,
      mode,
      modifiedAt,
      type === 'file' ? spans.map(({ part, from, length }) => [places.get(part.hash), from, length]) : null,
    ]),
  ];
  const bytes = Buffer.concat([Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join('')), rest]);
  return {
    file: `${COPIES}/${encodeURIComponent(label.id)}@${Date.parse(label.archivedAt)}-${sha256(bytes).slice(0, 16)}`,
    bytes,
  };
}

/** Brotli has no checksum, so each file is checked against the hash at the end of its name. */
export function readChecked(folder: string, name: string): { packed: Buffer; bytes: Buffer } {
  const [file, maxBytes] = [path.join(folder, name), name.startsWith(PARTS) ? MAX_PART_BYTES : MAX_COPY_FILE_BYTES];
  try {
    const packed = readBytes(file, 2 * maxBytes);
    const bytes = brotliDecompressSync(packed, { maxOutputLength: maxBytes, chunkSize: 256 * KIB });
    if (sha256(bytes).startsWith(/[\da-f]+$/.exec(file)?.[0] ?? '-')) return { packed, bytes };
    throw new Error(t`its content does not match its name`);
  } catch (error) {
    // A file that we may not read can well be sound.
    if (/^E[A-Z]+$/.test(errorCode(error)) && !['ENOENT', 'EIO'].includes(errorCode(error))) throw error;
    throw damageAt(file, errorCode(error) === 'ENOENT' ? t`a file is missing` : error);
  }
}

export function isSoundFile(folder: string, name: string): boolean {
  try {
    readChecked(folder, name);
    return true;
  } catch (error) {
    if (errorCode(error) === 'damaged-archive') return false;
    throw error;
  }
}

export function readManifest(folder: string, name: string): Manifest {
  const file = path.join(folder, name);
  const { bytes } = readChecked(folder, name);
  let position = 0;
  const nextLine = (): unknown =>
    parseJson(bytes.toString('utf8', position, (position = bytes.indexOf('\n', position) + 1)));
  const head = nextLine();
  if (versionSchema.safeParse(head).success) throw newerFormat(file);
  try {
    const { generation, label, parts: hashes, entries: length } = headSchema.parse(head);
    const parts = hashes.map((hash) => ({ hash }));
    const entries = Array.from({ length }, (): [string, StoredEntry] => {
      const [name, mode, modifiedAt, listed] = entrySchema.parse(nextLine());
      const spans = (listed ?? []).map(([place, from, length]) => ({
        part: parts[place] ?? { hash: '' },
        from,
        length,
      }));
      return [name, { name, type: listed ? 'file' : 'directory', size: lengthOf(spans), mode, modifiedAt, spans }];
    });
    return { generation, label, entries: new Map(entries), rest: bytes.subarray(position) };
  } catch {
    throw damageAt(file, t`it does not say what it holds`);
  }
}

export const lengthOf = (spans: readonly Span[]): number => spans.reduce((sum, { length }) => sum + length, 0);

/** The text around pictures lies in one part, which must not be unpacked again after each of them. */
const PARTS_AT_HAND = 3;

/** `onDamage` is told the file that is damaged. Unless it throws, filler takes the place of what is lost. */
export function contentsOf(
  folder: string,
  { entries, rest }: Pick<Manifest, 'entries' | 'rest'>,
  job: Job,
  onDamage?: (file: string, error: unknown) => void,
): Contents {
  const atHand = new Map<string, Buffer>();
  function bytesOf({ part: { hash }, from, length }: Span): Buffer {
    const part = hash === '' ? rest : (atHand.get(hash) ?? readChecked(folder, partFile(hash)).bytes);
    if (from + length > part.length) throw damageAt(path.join(folder, partFile(hash)), t`it is too short`);
    atHand.delete(hash);
    for (const oldest of [...atHand.set(hash, part).keys()].slice(0, -PARTS_AT_HAND)) atHand.delete(oldest);
    return part.subarray(from, from + length);
  }
  async function* read(name: string, from = 0): Chunks {
    let skip = from;
    for (const span of entries.get(name)?.spans ?? []) {
      const wanted = { ...span, from: span.from + skip, length: span.length - skip };
      skip = Math.max(0, skip - span.length);
      if (wanted.length <= 0) continue;
      await job.pause();
      try {
        yield bytesOf(wanted);
      } catch (error) {
        if (!onDamage || errorCode(error) !== 'damaged-archive') throw error;
        onDamage(partFile(span.part.hash), error);
        yield* filler(wanted.length);
      }
    }
  }
  return {
    *entries() {
      for (const entry of entries.values()) yield { ...entry, body: read(entry.name) };
    },
    names: () => Promise.resolve([...entries.values()].flatMap(({ name, type }) => (type === 'file' ? name : []))),
    read,
  };
}
