import { buffer } from 'node:stream/consumers';
import type { Archiving } from '../../stores/abilities';
import type { Chunks } from '../../system/chunks';
import type { Reading } from './contents';
import type { Copy } from './copy';
import { contentsOf, lengthOf, PARTS, readManifest, type Manifest } from './copy-file';
import type { Span } from './cutting';
import { archiveFolder, folderEntry, resumeFileEntry, unlessDamaged, type Contents, type Entry } from './label';

/** Whether `whole` begins with all of `start`. It stops at the first difference. */
export async function beginsWith(whole: Chunks, start: Chunks): Promise<boolean> {
  const chunks = whole[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  try {
    for await (let wanted of start)
      while (wanted.length > 0) {
        if (held.length === 0) {
          const next = await chunks.next();
          if (next.done) return false;
          held = next.value;
        }
        const length = Math.min(held.length, wanted.length);
        if (held.compare(wanted, 0, length, 0, length) !== 0) return false;
        [held, wanted] = [held.subarray(length), wanted.subarray(length)];
      }
    return true;
  } finally {
    await chunks.return?.();
  }
}

/** How many bytes at the start of two files lie in the very same places, and so need no reading. */
function sharedStart(one: readonly Span[], other: readonly Span[]): number {
  const isShared = ({ part, from, length }: Span, place: number): boolean =>
    part.hash !== '' &&
    part.hash === other[place]?.part.hash &&
    from === other[place].from &&
    length === other[place].length;
  const first = one.findIndex((span, place) => !isShared(span, place));
  return lengthOf(first < 0 ? one : one.slice(0, first));
}

export interface Side {
  entries: Manifest['entries'];
  contents: Contents;
}

/** The one rule that drops a copy: the later one has each of its files, the same or longer. */
export async function holdsAllOf(archiving: Archiving, id: string, later: Side, earlier: Side): Promise<boolean> {
  for (const entry of earlier.entries.values()) {
    const from = sharedStart(entry.spans, later.entries.get(entry.name)?.spans ?? []);
    const body = earlier.contents.read(entry.name, from);
    if (!(await holdsFile(archiving, id, later, earlier.contents, { ...entry, from, body }))) return false;
  }
  return true;
}

/** `body` is the earlier file from the byte `from` on. What lies before that is known to be the same. */
export async function holdsFile(
  archiving: Archiving,
  id: string,
  later: Side,
  earlier: Contents,
  { name, type, size, body, from = 0 }: Entry & { body: Chunks; from?: number },
): Promise<boolean> {
  const inSession = name.slice(folderEntry(id).length + 1);
  if (type !== 'file' || (name.startsWith(`${folderEntry(id)}/`) && archiving.isBookkeeping(inSession))) return true;
  const entry = later.entries.get(name);
  if (entry?.type !== 'file') return false;
  if (size <= entry.size && (await beginsWith(later.contents.read(name, from), body))) return true;
  const [old, next] = [earlier.read(name), later.contents.read(name)];
  if (name !== resumeFileEntry(id)) return archiving.comparerFor?.(inSession)?.(old, next) ?? false;
  return archiving.compareResumeFiles?.(await buffer(old), await buffer(next)) === 'continues';
}

/** Where a copy's own file is lost, only its label can show that it held the same history, and no more. */
export const heldNoMore = ({ label: old, sizes }: Copy, next: Manifest['label']): boolean =>
  old !== null &&
  old.startedAt === next.startedAt &&
  old.firstTurn === next.firstTurn &&
  old.cutFront === undefined &&
  (old.bytes ?? Infinity) <= (next.bytes ?? 0) &&
  (old.companionStamp === null || next.companionStamp !== null) &&
  // Its sound parts would go with it, and a log that has changed may lack what they hold.
  (old.contentStamp === next.contentStamp ||
    (Object.keys(sizes).every((file) => !file.startsWith(`${PARTS}/`)) && old.logBytes <= next.logBytes));

/** Whether one of our `own` copies holds every byte of a copy in the archive `elsewhere`. Damage proves nothing. */
export async function isHeldBy(
  { store, records, job }: Reading,
  own: readonly Copy[],
  { elsewhere, file }: { elsewhere: string; file: string },
): Promise<boolean> {
  const { archiving } = store;
  const open = (folder: string, name: string): Side => {
    const manifest = readManifest(folder, name);
    return { entries: manifest.entries, contents: contentsOf(folder, manifest, job) };
  };
  const holds = async ({ id, file: later }: Copy): Promise<boolean> =>
    archiving !== undefined &&
    (await holdsAllOf(archiving, id, open(archiveFolder(records), later), open(elsewhere, file)));
  for (const copy of own) if (!copy.tar && copy.problem === null && (await unlessDamaged(holds(copy)))) return true;
  return false;
}
