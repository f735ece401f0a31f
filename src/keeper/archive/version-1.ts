import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence, KeeperError, newerFormat, unlessDiskFails } from '../../core/errors';
import { groupBy, totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { percentDecoded } from '../../core/text';
import { sliceChunks, type Chunks } from '../../system/chunks';
import { compiled } from '../../system/compiled';
import { removeFile } from '../../system/entries';
import { childPath, parseJson, PRIVATE_FILE, stampOf, statOf } from '../../system/files';
import { readFirstEntry, readTar, type TarEntry } from '../../system/tar';
import { openToAppend } from '../../system/writing';
import type { TableKind } from '../records/catalog';
import { isNewerFormat } from '../records/record-file';
import { StoreRecords, withMaskedTitle } from '../records/store-records';
import type { Copy, TarCopy, TarFile } from './copy';
import { archiveFolder, CUT_FRONT_ENTRY, damageAt, filler, labelSchema, resumeFileEntry, type Contents } from './label';

// Releases 0.1.0 and 0.2.0 kept a copy in `.tar.gz` files. Those are only read, until each is converted. See docs/formats.md.

const LABEL_ENTRY = 'session-keeper.json';
const FILE_NAME = /^([^@]+)@(\d+)(?:\.(earlier|later)-(\d+)-(\d+))?\.tar\.gz$/;
/** How much a session's other files may exceed the label, which was made from a scan a moment before. */
const GROWTH_BYTES = MIB;

const tarLabelSchema = labelSchema.extend({ version: z.literal(1), logFrom: z.number().optional() });
const factsSchema = z.object({ stamp: z.string(), label: tarLabelSchema, verifiedAt: z.number().nullable() });

interface Facts extends Omit<z.infer<typeof factsSchema>, 'label'> {
  label: z.infer<typeof tarLabelSchema> | null;
  problem?: string;
  isNewer?: boolean;
}

/** What we have read of each file, by its name. A row counts only while the file's stamp is the same. */
export const TAR_FILES: TableKind<Facts> = {
  name: 'tar files',
  schema: compiled(factsSchema),
  toSave: (facts) => (facts.label && !facts.problem ? { ...facts, label: withMaskedTitle(facts.label) } : undefined),
};

export function parseTarName(name: string) {
  const [, encodedId, generation, kind, place = 0, of] = FILE_NAME.exec(name) ?? [];
  // `of` is the time in the label of the main file that this one was made for.
  return encodedId === undefined
    ? undefined
    : { id: percentDecoded(encodedId), generation: Number(generation), kind, place: Number(place), of: Number(of) };
}

/** An empty file beside a damaged one. */
const damageNoteOf = (file: string): string => `${file}.damaged`;
const logLengthOf = ({ label }: TarFile): number => (label?.logBytes ?? 0) - (label?.logFrom ?? 0);

function readFacts(file: string, stamp: string): Facts {
  try {
    const { name, text, endsProperly } = readFirstEntry(file);
    const data = name === LABEL_ENTRY ? parseJson(text) : undefined;
    const [label, isNewer] = [tarLabelSchema.safeParse(data).data, isNewerFormat(data)];
    const unread = { stamp, label: label ?? null, verifiedAt: null, isNewer };
    if (!label)
      return {
        ...unread,
        problem: isNewer ? newerFormat(file).message : t`This archive does not say which session it holds: ${file}`,
      };
    // Every file was read back in full when it was written.
    return endsProperly
      ? { stamp, label, verifiedAt: Date.parse(label.archivedAt) }
      : { ...unread, problem: t`This archive is incomplete: ${file}` };
  } catch (error) {
    return { stamp, label: null, verifiedAt: null, problem: t`It cannot be read (${errorSentence(error)}): ${file}` };
  }
}

/** `names` are those in the archive's folder. */
export function tarCopiesAmong(records: StoreRecords, names: ReadonlySet<string>, only?: ReadonlySet<string>): Copy[] {
  const found = [...names].flatMap((name) => {
    const [parsed, file] = [parseTarName(name), childPath(archiveFolder(records), name)];
    const stats = parsed && (only?.has(parsed.id) ?? true) ? statOf(file) : undefined;
    if (!parsed || !stats?.isFile()) return [];
    const [known, stamp] = [records.catalog.table(TAR_FILES), `${stampOf(stats)}:${Math.floor(stats.ctimeMs)}`];
    let facts = known.get(name);
    if (facts?.stamp !== stamp) known.set(name, (facts = readFacts(file, stamp)));
    const noted = names.has(damageNoteOf(name)) ? t`This archive is damaged: ${file}` : undefined;
    return { ...parsed, file: { ...facts, name, bytes: stats.size, problem: facts.problem ?? noted } };
  });
  const sizesOf = ({ name, bytes }: TarFile) =>
    Object.entries({ [name]: bytes, ...(names.has(damageNoteOf(name)) && { [damageNoteOf(name)]: 0 }) });
  return Array.from(
    groupBy(found, ({ id, generation }) => `${encodeURIComponent(id)}@${generation}.tar.gz`),
    ([name, files]): Copy => {
      const { id = '', generation = 0 } = files[0] ?? {};
      const main = files.find(({ kind }) => kind === undefined)?.file;
      const mainTime = main?.label ? Date.parse(main.label.archivedAt) : undefined;
      const tar: TarCopy = { pieces: main ? [main] : [], earlier: [] };
      let hasGap = !main;
      // A kill can have left a file whose content the others hold too. It is passed over.
      for (const { kind, place, of, file } of files.sort((a, b) => a.place - b.place)) {
        const end = tar.pieces.at(-1)?.label?.logBytes ?? place;
        if (kind === 'earlier' && of !== mainTime) tar.earlier.push(file);
        if (kind !== 'later' || of !== (mainTime ?? of) || place < end) continue;
        hasGap ||= place !== end;
        tar.pieces.push(file);
      }
      const [used, file] = [[...tar.earlier, ...tar.pieces], childPath(archiveFolder(records), name)];
      const label = used.findLast((each) => each.label)?.label;
      const cutFront = tar.earlier[0] && {
        bytes: tar.earlier.reduce((sum, each) => sum + logLengthOf(each), 0),
        firstTurn: tar.earlier[0].label?.firstTurn ?? 1,
        cuts: tar.earlier.length,
      };
      return {
        id,
        generation,
        file: name,
        path: file,
        label: label ? { ...label, cutFront } : null,
        sizes: Object.fromEntries(files.flatMap((each) => sizesOf(each.file))),
        bytes: totalBytes(files.map((each) => each.file)),
        problem:
          used.find(({ problem }) => problem)?.problem ?? (hasGap ? t`A file of this copy is missing: ${file}` : null),
        isNewer: used.some(({ isNewer }) => isNewer),
        verifiedAt: Math.min(...used.map(({ verifiedAt }) => verifiedAt ?? 0)) || null,
        tar,
      };
    },
  );
}

function notedDamage(file: string, cause: unknown): KeeperError {
  unlessDiskFails(() => fs.closeSync(openToAppend(damageNoteOf(file)).fd));
  return damageAt(file, cause);
}

/** Any error but the system's and our own comes from gzip or tar, and means damage, which is noted beside the file. */
async function* entriesIn(file: string, job: Job): AsyncGenerator<TarEntry> {
  const asDamage = (error: unknown): unknown => {
    if (error instanceof KeeperError || (/^E[A-Z]+$/.test(errorCode(error)) && errorCode(error) !== 'EIO'))
      return error;
    return notedDamage(file, error);
  };
  async function* checked(body: Chunks): Chunks {
    try {
      yield* body;
    } catch (error) {
      throw asDamage(error);
    }
  }
  try {
    for await (const entry of readTar(file, job)) yield { ...entry, body: checked(entry.body) };
  } catch (error) {
    throw asDamage(error);
  }
}

/** With `isLenient`, filler takes the place of a damaged piece of the log that is not its last. */
export function contentsOfTar(
  copy: Copy,
  { pieces, earlier }: TarCopy,
  log: string,
  job: Job,
  isLenient: boolean,
): Contents {
  const pathOf = ({ name }: TarFile): string => path.join(path.dirname(copy.path), name);
  const { bytes = 0, logBytes = GROWTH_BYTES, cutFront } = copy.label ?? {};
  async function* bodyOf(name: string, file: TarFile, stopsAfter = false): Chunks {
    for await (const entry of entriesIn(pathOf(file), job)) {
      if (entry.name !== name || entry.type !== 'file') continue;
      yield* entry.body;
      if (stopsAfter) return;
    }
  }
  async function* logOf(files: readonly TarFile[]): Chunks {
    for (const file of files) {
      let missing = logLengthOf(file);
      try {
        for await (const chunk of bodyOf(log, file)) {
          if ((missing -= chunk.length) < 0) throw notedDamage(pathOf(file), t`it holds more than its label says`);
          yield chunk;
        }
      } catch (error) {
        if (!isLenient || file === pieces.at(-1) || errorCode(error) !== 'damaged-archive') throw error;
        yield* filler(missing);
      }
    }
  }
  const newest = pieces.slice(-1);
  return {
    async *entries() {
      if (copy.problem !== null && [...earlier, ...pieces].every(({ problem }) => !problem))
        throw new KeeperError('damaged-archive', copy.problem);
      let room = (bytes ?? 0) + GROWTH_BYTES;
      for (const file of newest)
        for await (const entry of entriesIn(pathOf(file), job)) {
          if (entry.name === log) yield { ...entry, size: logBytes, body: logOf(pieces) };
          else if (entry.name !== resumeFileEntry(copy.id) && (room -= entry.size) < 0)
            throw notedDamage(pathOf(file), t`it holds more than its label says`);
          else if (![LABEL_ENTRY, 'sessions', 'resume'].includes(entry.name)) yield entry;
        }
      if (cutFront)
        yield {
          name: CUT_FRONT_ENTRY,
          type: 'file',
          size: cutFront.bytes,
          mode: PRIVATE_FILE,
          modifiedAt: 0,
          body: logOf(earlier),
        };
    },
    async names() {
      const names: string[] = [];
      // The log comes last, so the other names can be had without reading it.
      for (const file of newest)
        for await (const { name, type } of entriesIn(pathOf(file), job))
          if (type === 'file' && names.push(name) && name === log) break;
      return names;
    },
    async *read(name, from = 0) {
      const logs = { [log]: pieces, [CUT_FRONT_ENTRY]: earlier }[name];
      if (logs) yield* sliceChunks(logOf(logs), from);
      else for (const file of newest) yield* sliceChunks(bodyOf(name, file, true), from);
    },
  };
}

/** For a copy that was read in full and found sound, but could not be converted. */
export function noteTarVerified(records: StoreRecords, { sizes }: Copy): void {
  const known = records.catalog.table(TAR_FILES);
  for (const name of Object.keys(sizes)) {
    const facts = known.get(name);
    if (facts) known.set(name, { ...facts, verifiedAt: Date.now() });
    else if (name.endsWith(damageNoteOf('')))
      unlessDiskFails(() => removeFile(childPath(archiveFolder(records), name)));
  }
}

/** The damaged files, or where one is missing those that the gap cuts off. What is left is the copy at an earlier time. */
export function unusableTarFiles({ pieces, earlier }: TarCopy): string[] {
  const damaged = [...earlier, ...pieces].filter(({ problem }) => problem);
  const gap = pieces.findIndex(
    ({ label }, place) => (label?.logFrom ?? 0) !== (pieces[place - 1]?.label?.logBytes ?? 0),
  );
  return (damaged.length > 0 ? damaged : gap < 0 ? earlier : pieces.slice(gap)).flatMap(({ name }) => [
    name,
    damageNoteOf(name),
  ]);
}

/** The copy as it was when each of its older files was written, the latest first. */
export function olderStatesOf(copy: Copy): Copy[] {
  const { pieces = [], earlier = [] } = copy.tar ?? {};
  const states = [...earlier.map((file) => [file]), ...pieces.slice(1).map((_, last) => pieces.slice(0, last + 1))];
  return states
    .reverse()
    .map((files) => ({ ...copy, label: files.at(-1)?.label ?? null, tar: { pieces: files, earlier: [] } }));
}

/**
 * Each file of a copy, with its path in another archive. The main file comes last and decides the new number, so that
 * after a kill the other files are never separated from it.
 */
export function tarFilesIn(target: string, { id, file, sizes }: Copy): [name: string, place: string][] {
  const stemOf = (generation: number): string => path.join(target, `${encodeURIComponent(id)}@${generation}`);
  let generation = 1;
  while (statOf(`${stemOf(generation)}.tar.gz`)) generation++;
  return Object.keys(sizes)
    .sort((a, b) => Number(a === file) - Number(b === file))
    .map((name) => [name, stemOf(generation) + name.replace(/^[^@]+@\d+/, '')]);
}
