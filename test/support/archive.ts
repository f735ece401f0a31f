import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { brotliCompressSync, brotliDecompressSync, gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { scratchFolder, writeFile } from './scratch';

// Reads and writes archives as docs/formats.md describes them, without any code from src/.

export const sha256 = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** Every file under a folder, by its whole path. */
export const filesIn = (folder: string): string[] =>
  (fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [])
    .map((name) => path.join(folder, name))
    .filter((file) => fs.lstatSync(file, { throwIfNoEntry: false })?.isFile())
    .sort();

export function plainContentOf(file: string): Buffer {
  const bytes = fs.readFileSync(file);
  try {
    return brotliDecompressSync(bytes);
  } catch {
    return bytes;
  }
}

/** The files under a folder that hold the text, plain or compressed. */
export const filesHolding = (folder: string, text: string): string[] =>
  filesIn(folder).filter((file) => plainContentOf(file).includes(text));

function checked(file: string): Buffer {
  const bytes = brotliDecompressSync(fs.readFileSync(file));
  if (!sha256(bytes).startsWith(/[\da-f]+$/.exec(file)![0])) throw new Error(`${file} is damaged`);
  return bytes;
}

/** Throws if the copy is damaged. */
export function readCopy(file: string) {
  let rest = checked(file);
  const line = () => {
    const text = rest.subarray(0, rest.indexOf('\n') + 1);
    rest = rest.subarray(text.length);
    return JSON.parse(text.toString());
  };
  const { label, generation, parts: hashes, entries } = line();
  const listed: [string, number, number, number[][] | null][] = Array.from({ length: entries }, line);
  const parts: Buffer[] = hashes.map((hash: string) => (hash ? checked(path.join(file, '../../parts', hash)) : rest));
  const files = listed.flatMap(([name, , , spans]): [string, Buffer][] =>
    spans
      ? [[name, Buffer.concat(spans.map(([part, from, length]) => parts[part].subarray(from, from + length)))]]
      : [],
  );
  return { label, generation, files: new Map(files) };
}

/** Writes a copy's file with this content, under the name that it must have. */
export const writeCopy = (like: string, content: Buffer): string =>
  writeFile(like.replace(/[\da-f]+$/, sha256(content).slice(0, 16)), brotliCompressSync(content));

/** Follows the archive's own README, and gives the folder that has the copy's files. */
export function recoverByHand(copy: string): string {
  const readme = fs.readFileSync(path.join(copy, '../../README.txt'), 'utf8');
  const [script, out] = [
    writeFile(path.join(scratchFolder(), 'restore.js'), readme.slice(readme.indexOf('// restore.js'))),
    path.join(scratchFolder(), 'new'),
  ];
  execFileSync(process.execPath, [script, `copies/${path.basename(copy)}`, out], { cwd: path.join(copy, '../..') });
  return out;
}

export async function writeTar(file: string, entries: [header: object, content: string | Buffer][]): Promise<string> {
  const tar = pack();
  for (const [header, content] of entries) tar.entry(header as never, content);
  tar.finalize();
  return writeFile(file, gzipSync(await buffer(tar as never)));
}

/**
 * Turns a store's whole archive into version 1, and gives the new files. With `pieceAt`, each log from that byte on
 * goes into a second file. The upgrade tests have files that the releases themselves wrote.
 */
export async function asVersion1(archive: string, pieceAt?: number): Promise<string[]> {
  const copies = filesIn(path.join(archive, 'copies')).map(readCopy);
  for (const place of [archive, path.join(archive, '../inventory.jsonl')]) fs.rmSync(place, { recursive: true });
  for (const { label, generation, files } of copies) {
    const [stem, logName] = [path.join(archive, `${label.id}@${generation}`), `sessions/${label.id}/events.jsonl`];
    const log = files.get(logName)!;
    const write = (file: string, from: number, to: number) =>
      writeTar(file, [
        [
          { name: 'session-keeper.json' },
          JSON.stringify({
            ...label,
            version: 1,
            replaces: undefined,
            archivedAt: new Date(Date.parse(label.archivedAt) + Math.sign(from)),
            logFrom: from || undefined,
            logBytes: to,
          }),
        ],
        ...[...files]
          .filter(([name]) => name !== logName)
          .map(([name, content]): [object, Buffer] => [{ name }, content]),
        [{ name: logName }, log.subarray(from, to)],
      ]);
    await write(`${stem}.tar.gz`, 0, pieceAt ?? log.length);
    if (pieceAt)
      await write(
        `${stem}.later-${String(pieceAt).padStart(13, '0')}-${Date.parse(label.archivedAt)}.tar.gz`,
        pieceAt,
        log.length,
      );
  }
  return filesIn(archive);
}
