import type * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence } from '../../core/errors';
import { groupBy, type Session } from '../../core/items';
import { inWholeBlocks } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import { childPath, entriesOf, stampOf, statOf } from '../../system/files';
import { StoreRecords } from '../records/store-records';
import type { Copy } from './copy';
import { COPIES, idOfCopyFile, PARTS, partsOf, readManifest } from './copy-file';
import { Inventory, inventoryPath, type CopyRecord } from './inventory';
import { archiveFolder, damageAt } from './label';
import { README_FILE } from './readme';
import { parseTarName, tarCopiesAmong } from './version-1';

/** The copies of each session, the latest first. */
export type CopiesById = ReadonlyMap<string, readonly Copy[]>;

export const isDamaged = ({ isNewer, problem }: Copy): boolean => !isNewer && problem !== null;

export const isCurrent = ({ problem, label }: Copy, { contentStamp }: Pick<Session, 'contentStamp'>): boolean =>
  problem === null && label?.contentStamp === contentStamp && label.lacks === undefined;

/** A copy's files in the order in which to write them: its own, which makes it count, comes last. */
export const filesOf = ({ sizes, file }: Pick<Copy, 'sizes' | 'file'>): string[] => [
  ...Object.keys(sizes).filter((name) => name !== file),
  file,
];

const sizesOf = (copies: Iterable<Copy>): Map<string, number> =>
  new Map([...copies].flatMap(({ sizes }) => Object.entries(sizes)));

/** The size of these copies' files, without the parts that one of `staying` has too. */
export function sizeOfCopies(copies: Iterable<Copy>, staying: Iterable<Copy> = []): number {
  const shared = sizesOf(staying);
  return [...sizesOf(copies)].reduce((sum, [file, bytes]) => sum + (shared.has(file) ? 0 : bytes), 0);
}

/** What these copies take in whole blocks of the disk. It leaves out the files in `counted`, and adds the others to that. */
export function blocksOfCopies(copies: Iterable<Copy>, counted = new Set<string>()): number {
  const uncounted = [...sizesOf(copies)].filter(([file]) => !counted.has(file) && counted.add(file));
  return uncounted.reduce((sum, [, bytes]) => sum + inWholeBlocks(bytes), 0);
}

/** The sound copies of the latest conversation under this id. One without a log counts only if there is no sound log. */
function rivalsAmong(copies: readonly Copy[]): Copy[] {
  const withLog = copies.filter(({ label }) => !label?.isResumeOnly && !label?.hasLostLog);
  const candidates = withLog.some(({ problem }) => problem === null) ? withLog : copies;
  const startedAt = candidates[0]?.label?.startedAt;
  return candidates.filter(({ problem, label }) => problem === null && label?.startedAt === startedAt);
}

/** Without a generation, the latest sound copy, unless an earlier one has more turns or is its undamaged original. A bundle's count may be unknown. */
export function pickCopy(copies: readonly Copy[] = [], generation?: number): Copy | undefined {
  if (generation !== undefined) return copies.find((copy) => copy.generation === generation);
  const turnsOf = ({ label }: Copy): number => (label?.needs ? 0 : (label?.turns ?? 0));
  const rivals = rivalsAmong(copies);
  const best = rivals.toSorted((a, b) => turnsOf(b) - turnsOf(a))[0] ?? copies[0];
  return rivals.find(({ label }) => label?.archivedAt === best?.label?.replaces) ?? best;
}

export const namesIn = (folder: string): Set<string> => new Set(entriesOf(folder).map(({ name }) => name));

/** From the names alone, with those that have gone missing. An id can come several times. */
export const archivedIds = (records: StoreRecords): string[] => [
  ...[...namesIn(archiveFolder(records))].flatMap((name) => parseTarName(name)?.id ?? []),
  ...[...namesIn(childPath(archiveFolder(records), COPIES))].flatMap((name) => idOfCopyFile(name) ?? []),
  ...Array.from(Inventory.of(records).copies.values(), ({ label }) => label.id),
];

export function copyOf(records: StoreRecords, record: CopyRecord): Copy {
  const bytes = Object.values(record.sizes).reduce((sum, size) => sum + size, 0);
  const place = path.join(archiveFolder(records), record.file);
  return { ...record, id: record.label.id, path: place, bytes, problem: null, isNewer: false };
}

/** Reads a copy that the inventory lacks. Nothing if it has gone meanwhile. */
function unlistedCopy(records: StoreRecords, file: string, id: string): Copy | [] {
  const folder = archiveFolder(records);
  const place = path.join(folder, file);
  const measure = (names: string[]) =>
    Object.fromEntries(names.map((name) => [name, statOf(path.join(folder, name))?.size ?? 0]));
  try {
    const manifest = readManifest(folder, file);
    const { generation, label } = manifest;
    if (label.id !== id) throw damageAt(place, t`it holds another session than its name says`);
    return copyOf(records, { file, generation, label, sizes: measure([file, ...partsOf(manifest)]), verifiedAt: null });
  } catch (error) {
    const bytes = statOf(place)?.size;
    if (bytes === undefined) return [];
    const unread = {
      generation: 1,
      label: null,
      sizes: { [file]: bytes },
      verifiedAt: null,
      problem: errorSentence(error),
    };
    return { ...unread, id, file, path: place, bytes, isNewer: errorCode(error) === 'newer-format' };
  }
}

/** Every copy that is there or should be, with those that a kill has left beside the copy that replaces them. */
export function allCopies(records: StoreRecords, only?: ReadonlySet<string>): Copy[] {
  const folder = archiveFolder(records);
  const [top, own] = [namesIn(folder), namesIn(path.join(folder, COPIES))];
  const inventory = Inventory.of(records);
  const { copies, damaged } = inventory;
  const problemOf = ([file, size]: [string, number]): string | undefined => {
    const place = childPath(folder, file);
    const found = statOf(place)?.size;
    if (found === undefined) return t`A file of this copy is missing: ${place}`;
    return found !== size || damaged.has(file) ? t`This archive is damaged: ${place}` : undefined;
  };
  const isWanted = (id: string | undefined): id is string => id !== undefined && (only?.has(id) ?? true);
  // The README is written once, so its change time tells when the archive came to this disk. A proof from before is void.
  const arrivedAt = statOf(path.join(folder, README_FILE))?.ctimeMs ?? 0;
  const listed = [...copies.values()]
    .filter(({ label }) => isWanted(label.id))
    .map((record) =>
      copyOf(records, (record.verifiedAt ?? 0) + 1 < arrivedAt ? { ...record, verifiedAt: null } : record),
    );
  const unlisted = [...own].flatMap((name) => {
    const id = copies.has(`${COPIES}/${name}`) ? undefined : idOfCopyFile(name);
    return isWanted(id) ? unlistedCopy(records, `${COPIES}/${name}`, id) : [];
  });
  for (const copy of [...listed, ...unlisted])
    copy.problem ??= Object.entries(copy.sizes).map(problemOf).find(Boolean) ?? null;
  // A copy that another process has replaced meanwhile must not pass for missing.
  if (listed.some(({ problem }) => problem) && Inventory.of(records) !== inventory) return allCopies(records, only);
  return [...listed, ...unlisted, ...tarCopiesAmong(records, top, only)];
}

/** The copies that a sound one holds every byte of. A converted copy has the time of its original. */
export function spentAmong(all: readonly Copy[]): Set<Copy> {
  const sound = all.flatMap(({ label, problem, tar }) => (label && problem === null && !tar ? label : []));
  const replacers = new Map(sound.map((label) => [`${label.id}@${label.replaces ?? ''}`, label]));
  const converted = new Set(sound.map(({ id, archivedAt }) => `${id}@${archivedAt}`));
  return new Set(
    all.filter(({ id, label, tar, problem }) => {
      const key = `${id}@${label?.archivedAt ?? 'unknown'}`;
      // What was saved from a damaged copy does not replace that copy once it is back, whole, from a backup.
      const isBetter = problem === null && label?.lacks === undefined && replacers.get(key)?.lacks !== undefined;
      return (replacers.has(key) && !isBetter) || (tar && converted.has(key));
    }),
  );
}

const timeOf = ({ label, isNewer }: Copy): number =>
  isNewer ? Number.MAX_SAFE_INTEGER : label ? Date.parse(label.archivedAt) : 0;

interface LastListing {
  copies: CopiesById;
  trustedUntil: number;
}

const placesOf = (records: StoreRecords): (fs.Stats | undefined)[] =>
  [inventoryPath(records), ...['', COPIES, PARTS].map((name) => path.join(archiveFolder(records), name))].map(statOf);

/** Differs once a copy has come or gone, or was found damaged. */
export const archiveStampOf = (records: StoreRecords): string => placesOf(records).map(stampOf).join();

/** Lists the archive now, for all sessions or for those in `only`. A deletion uses this, and never an earlier listing. */
export function listCopies(records: StoreRecords, only?: ReadonlySet<string>): CopiesById {
  const [places, now, all] = [placesOf(records), Date.now(), allCopies(records, only)];
  const spent = spentAmong(all);
  const copies = groupBy(
    all.filter((copy) => !spent.has(copy)).sort((a, b) => timeOf(b) - timeOf(a) || b.generation - a.generation),
    ({ id }) => id,
  );
  // Two archives that were joined can each have a copy of the same number.
  for (const own of copies.values())
    for (const [place, copy] of [...own.entries()].reverse())
      if (own.slice(place + 1).some(({ generation }) => generation === copy.generation))
        copy.generation = nextGeneration(own);
  // A folder that has only just changed could change again without getting a new time.
  const isQuiet = places.every((stats) => now - (stats?.mtimeMs ?? 0) > 2000);
  if (!only)
    records.catalog.remember<LastListing>('copies', places.map(stampOf).join(), {
      copies,
      trustedUntil: isQuiet ? now + MINUTE : 0,
    });
  return copies;
}

/** As `listCopies`, in one list. */
export const everyCopy = (records: StoreRecords, only?: ReadonlySet<string>): Copy[] =>
  [...listCopies(records, only).values()].flat();

export const nextGeneration = (copies: readonly Copy[]): number =>
  copies.reduce((last, { generation }) => Math.max(last, generation), 0) + 1;

/** Like `listCopies`, but reuses the last listing while the archive has not changed, for up to a minute. */
export function copiesOf(records: StoreRecords, only?: ReadonlySet<string>): CopiesById {
  const last = records.catalog.recall<LastListing>('copies', archiveStampOf(records));
  if (!last || Date.now() > last.trustedUntil) return listCopies(records, only);
  return only
    ? new Map([...only].flatMap((id) => (last.copies.has(id) ? [[id, last.copies.get(id) ?? []]] : [])))
    : last.copies;
}

/** Makes the next `copiesOf` look at every file, and so notice one that was changed in place. */
export const distrustListing = (records: StoreRecords): void => records.catalog.remember('copies', '', undefined);

export const readCopies = (records: StoreRecords, id: string): readonly Copy[] | undefined =>
  copiesOf(records, new Set([id])).get(id);

/** Whether a later copy of its session is sound, so that the session stays kept without this one. */
export const isEarlierCopy = (copy: Copy, [latest]: readonly Copy[]): boolean =>
  latest !== undefined && latest.file !== copy.file && latest.problem === null && !latest.label?.isResumeOnly;
