import * as fs from 'node:fs';
import * as z from 'zod';
import { newerFormat } from '../../core/errors';
import { countKinds, totalBytes } from '../../core/items';
import { MIB } from '../../core/sizes';
import { parseJson, readTextOrNothing, withFile } from '../../system/files';
import { openToAppend, truncateFile, writeAtomically } from '../../system/writing';
import { FORMAT_VERSION, makePrivateFolder } from './record-file';
import { itemSchema, time, withMaskedTitle, type StoreRecords } from './store-records';

const MAX_ENTRIES = 1000;
const MAX_JOURNAL_BYTES = 400 * MIB;

const OPERATIONS = [
  'prune',
  'delete',
  'clean',
  'sweep',
  'free-space',
  'restore',
  'empty-trash',
  'expire',
  'vanished',
  'archive',
  'delete-archive',
  'forget',
  'trim',
  'compact',
] as const;

export const entrySchema = z.object({
  at: time,
  operation: z.enum(OPERATIONS),
  /** Where the items went. `unknown` is for sessions that something else removed. */
  to: z.enum(['trash', 'store', 'archive', 'nowhere', 'unknown']),
  items: z.array(itemSchema),
  /** Set if the freed space differs from the items' total, as in a database or after archiving. */
  freedBytes: z.number().optional(),
  /** Written by a later run, after a kill. */
  interrupted: z.boolean().optional(),
});

const count = z.number().catch(0);
const totalsSchema = z.looseObject({
  lastSweepAt: z.string().optional().catch(undefined),
  /** The last operation that was counted. */
  counted: z.string().optional().catch(undefined),
  sweeps: count,
  removedSessions: count,
  removedLeftovers: count,
  removedRows: count,
  restored: count,
  vanished: count,
  trashedBytes: count,
  freedBytes: count,
  /** Added to `freedBytes`, it gives how much a database has shrunk. They differ by its trash, or if it has grown. */
  unsettledBytes: z.number().optional().catch(undefined),
});

export type JournalEntry = z.infer<typeof entrySchema>;
export type Totals = z.infer<typeof totalsSchema>;

/** Whether it deletes from the trash or the archive, and so takes nothing out of the store. */
export const isOutsideStore = (operation: JournalEntry['operation']): boolean =>
  ['empty-trash', 'expire', 'delete-archive'].includes(operation);

export const journalPath = (records: StoreRecords): string => records.pathOf('journal.jsonl');
export const totalsFile = (records: StoreRecords) => records.file('totals.json', totalsSchema, { disposable: true });
export const readTotals = (records: StoreRecords): Totals => totalsFile(records).read() ?? totalsSchema.parse({});

const readText = (records: StoreRecords): string => readTextOrNothing(journalPath(records), MAX_JOURNAL_BYTES);
const linesOf = (text: string): string[] => text.split('\n').filter((line) => line.trim() !== '');
const isNewer = (line: string): boolean => Number(/^\s*\{\s*"version":\s*(\d+)/.exec(line)?.[1]) > FORMAT_VERSION;

/** Identifies an operation, so that recovery after a kill does not record it twice. */
const keyOf = ({ at, operation }: JournalEntry): string => `${at} ${operation}`;

/** The latest first. A torn line, or one from a newer release, is counted and passed over. */
export function readJournal(
  records: StoreRecords,
  limit = MAX_ENTRIES,
): { entries: JournalEntry[]; unreadableLines: number } {
  const lines = linesOf(readText(records)).reverse().slice(0, limit);
  const entries = lines.flatMap((line) => (isNewer(line) ? [] : (entrySchema.safeParse(parseJson(line)).data ?? [])));
  // Release 0.1.0 wrote titles unmasked.
  for (const entry of entries) entry.items = entry.items.map(withMaskedTitle);
  return { entries, unreadableLines: lines.length - entries.length };
}

/** The caller holds the store's lock. */
export function appendToJournal(records: StoreRecords, entry: JournalEntry): void {
  if (entry.items.length === 0 && !entry.freedBytes) return;
  const file = journalPath(records);
  const text = readText(records);
  const lines = linesOf(text);
  if (lines.some(isNewer)) throw newerFormat(file);
  const last = entry.interrupted && entrySchema.safeParse(parseJson(lines.at(-1) ?? '')).data;
  if (last && keyOf(last) === keyOf(entry)) return;

  const line = JSON.stringify({ version: FORMAT_VERSION, ...entry, items: entry.items.map(withMaskedTitle) });
  makePrivateFolder(records.folder);
  if (lines.length >= MAX_ENTRIES) {
    writeAtomically(file, `${[...lines.slice(1 - MAX_ENTRIES), line].join('\n')}\n`);
  } else {
    withFile(openToAppend(file), (fd, stats) => {
      try {
        // If the last line is incomplete, start a new one.
        fs.writeFileSync(fd, `${text === '' || text.endsWith('\n') ? '' : '\n'}${line}\n`);
      } catch (error) {
        truncateFile(file, stats.size);
        throw error;
      }
    });
  }
}

/**
 * Removes these sessions' titles from the journal, but keeps their ids. `titles` go under any id, since a fork has its
 * parent's. The caller holds the store's lock.
 */
export function forgetTitles(records: StoreRecords, ids: ReadonlySet<string>, titles: ReadonlySet<string>): void {
  const lines = linesOf(readText(records));
  if (lines.some(isNewer)) throw newerFormat(journalPath(records));
  const goes = ({ id, holder = id, title }: JournalEntry['items'][number]): boolean =>
    title !== undefined && (ids.has(holder) || titles.has(title));
  const scrubbed = lines.map((line) => {
    const entry = entrySchema.safeParse(parseJson(line)).data;
    if (!entry?.items.some(goes)) return line;
    const items = entry.items.map((item) => (goes(item) ? { ...item, title: undefined } : item));
    return JSON.stringify({ version: FORMAT_VERSION, ...entry, items });
  });
  if (scrubbed.some((line, position) => line !== lines[position]))
    writeAtomically(journalPath(records), `${scrubbed.join('\n')}\n`);
}

export function addToTotals(records: StoreRecords, entry: JournalEntry): void {
  const { operation, to, items, freedBytes } = entry;
  if (items.length === 0 && !freedBytes) return;
  const totals = { ...readTotals(records) };
  if (entry.interrupted && totals.counted === keyOf(entry)) return;
  totals.counted = keyOf(entry);
  if (to === 'store') totals.restored += Object.values(countKinds(items)).reduce((sum, n) => sum + n);
  if (to === 'unknown') totals.vanished += items.length;
  if (to === 'trash') totals.trashedBytes += totalBytes(items);
  if (to === 'archive') totals.freedBytes += freedBytes ?? 0;
  if (to === 'nowhere') totals.freedBytes += freedBytes ?? totalBytes(items);
  // What leaves the trash or the archive was counted when it left the store.
  if (to !== 'store' && to !== 'unknown' && !isOutsideStore(operation)) {
    const { session, history, leftover, lock, rows } = countKinds(items);
    totals.removedSessions += session + history;
    totals.removedLeftovers += leftover + lock;
    totals.removedRows += rows;
  }
  totalsFile(records).write(totals);
}

/** A database's total is what its file has lost, less what its trash still takes. It never shows as negative. */
export function addShrinkage(records: StoreRecords, shrunkBy: number, trashBytes: number): void {
  const totals = readTotals(records);
  const { unsettledBytes: earlier = 0 } = totals;
  const shrunk = totals.freedBytes + earlier + shrunkBy;
  const freedBytes = Math.max(0, shrunk - trashBytes);
  if (shrunkBy !== 0 || freedBytes !== totals.freedBytes)
    totalsFile(records).write({ ...totals, freedBytes, unsettledBytes: shrunk - freedBytes });
}

/** Moves one store's journal and totals into another's. The caller holds both locks. */
export function joinJournals(into: StoreRecords, from: StoreRecords): void {
  const lines = [...new Set([...linesOf(readText(from)), ...linesOf(readText(into))])];
  if (lines.some(isNewer)) throw newerFormat(journalPath(from));
  if (lines.length > 0) writeAtomically(journalPath(into), `${lines.join('\n')}\n`);
  const [old, totals] = [totalsFile(from).read(), { ...readTotals(into) }];
  // After a kill, this keeps the totals from being added a second time.
  if (!old || totals.joined === from.id) return;
  for (const [name, value] of Object.entries(old))
    if (typeof value === 'number' && name !== 'version') totals[name] = value + Number(totals[name] ?? 0);
  totalsFile(into).write({ ...totals, joined: from.id });
}
