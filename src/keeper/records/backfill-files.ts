import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { byDay, snippetOf, type Candidate } from '../../core/backfill/candidates';
import {
  NEWER_MARK,
  quotedSources,
  summaryBlock,
  withBlocks,
  withoutBlocks,
  withoutSources,
  type Block,
} from '../../core/backfill/diary';
import { addressOf } from '../../core/backfill/links';
import { OUTCOMES } from '../../core/backfill/outcomes';
import { ranked } from '../../core/backfill/scoring';
import { newerFormat } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { removeFile, rename } from '../../system/entries';
import { decodeForEditing, entriesOf, isRealFolder, readBytes, statOf, unlessMissing } from '../../system/files';
import { ensureFolders, writeAtomically, writerOf } from '../../system/writing';
import { candidateSchema, damagedBackfill, Ledger } from './backfill-ledger';
import type { RecordFile } from './record-file';
import type { StoreRecords } from './store-records';

const FOLDER = 'backfill';
const CORPUS = 'corpus';
const MAX_STAGED = 512;
const MAX_TEXT_BYTES = 400 * MIB;
/** Group 1 is the source's address, and 2 the hash. */
const CORPUS_LINE = /^\ufeff?\[(\S+)#\d+ ([\da-f]{20})\] /;

const cursorSchema = z.object({
  key: z.string(),
  stamp: z.string(),
  outcome: z.enum(OUTCOMES),
  why: z.string().nullable(),
});
const stateSchema = z.object({
  /** How many of the ledger's batches the corpus, the diary and the staged file hold. */
  published: z.int().min(0),
  /** Fully stored sources, which are not read again until their stamp changes. */
  cursors: z.array(cursorSchema),
  rollingBack: z.boolean().optional(),
});
const stagedSchema = z.object({
  entries: z.array(candidateSchema.extend({ score: z.number(), isLasting: z.boolean(), mentions: z.number() })),
});

export type Cursor = z.infer<typeof cursorSchema>;
export type Staged = z.infer<typeof stagedSchema>['entries'][number];

const readText = (file: string): string =>
  decodeForEditing(unlessMissing(() => readBytes(file, MAX_TEXT_BYTES)) ?? Buffer.alloc(0), file);
const rowsOf = (text: string): string[] => text.split(/(?<=\n)/).filter(Boolean);

function rewrite(file: string, before: string, after: string): void {
  if (after === before) return;
  if (after === '') removeFile(file);
  else writeAtomically(file, after, statOf(file));
}

/** One store's backfill files. None records the time of a run, so the same input gives the same bytes. */
export class BackfillFiles {
  readonly folder: string;
  readonly diary: string;
  readonly state: RecordFile<z.infer<typeof stateSchema>>;
  readonly staged: RecordFile<z.infer<typeof stagedSchema>>;

  constructor(records: StoreRecords) {
    this.folder = records.pathOf(FOLDER);
    this.diary = path.join(this.folder, 'diary.md');
    this.state = records.file(`${FOLDER}/state.json`, stateSchema, { disposable: true });
    this.staged = records.file(`${FOLDER}/staged.json`, stagedSchema, { disposable: true });
  }

  openLedger(): Ledger {
    return new Ledger(path.join(this.folder, 'batches.jsonl'));
  }

  /** Includes the sources quoted in the diary, since a digest's lines are not in the ledger. */
  sources(): Set<string> {
    const stored = this.openLedger().batches.flatMap((batch) => batch.map(({ source }) => source));
    return new Set([...stored, ...quotedSources(this.readDiary())]);
  }

  /** Throws if the ledger has lost batches, since the cursors would then skip lines that are not stored. */
  assertWhole(ledger: Ledger): void {
    if (ledger.isDamaged || ledger.batches.length < (this.state.read()?.published ?? 0))
      throw damagedBackfill(ledger.file);
  }

  /** Writes new batches to the other files. Each step is repeatable, so the next run can finish a killed one. */
  publish(ledger: Ledger, cursors: Cursor[]): { writtenDiaryEntries: number; stagedEntries: number } {
    ledger.sync();
    const fresh = ledger.batches.slice(this.state.read()?.published ?? 0);
    for (const [day, lines] of byDay(fresh.flat())) this.addToCorpus(day, lines);
    const writtenDiaryEntries = this.addToDiary(
      fresh.flatMap((batch) => byDay(batch).map(([day, lines]) => summaryBlock(day, lines))),
    );
    const stagedEntries = fresh.length > 0 ? this.stage(ledger) : 0;
    this.state.write({ published: ledger.batches.length, cursors });
    return { writtenDiaryEntries, stagedEntries };
  }

  addToDiary(blocks: readonly Block[]): number {
    if (blocks.length === 0) return 0;
    const before = this.readDiary();
    const { text, written } = withBlocks(before, blocks);
    rewrite(this.diary, before, text);
    return written;
  }

  /** Finds our text by its markers, so this works even if the ledger is lost. */
  erase(ledger: Ledger): { removedCorpusLines: number; removedDiaryEntries: number; removedStagedEntries: number } {
    const diary = this.readDiary();
    const removedStagedEntries = this.staged.read()?.entries.length ?? 0;
    this.state.write({ published: 0, cursors: [], rollingBack: true });
    const removedCorpusLines = this.dropFromCorpus(() => true);
    const { text, removed: removedDiaryEntries } = withoutBlocks(diary);
    rewrite(this.diary, diary, text);
    this.staged.delete();
    removeFile(ledger.file);
    this.state.delete();
    return { removedCorpusLines, removedDiaryEntries, removedStagedEntries };
  }

  forget(ledger: Ledger, sources: ReadonlySet<string>): void {
    const addresses = new Set([...sources].map(addressOf));
    this.dropFromCorpus((address) => addresses.has(address));
    const diary = this.readDiary();
    rewrite(this.diary, diary, withoutSources(diary, sources));
    const isNamed = ({ source }: { source: string }): boolean => sources.has(source);
    if (ledger.batches.some((batch) => batch.some(isNamed))) ledger.drop(sources);
    if (this.staged.read()?.entries.some(isNamed)) this.stage(ledger);
  }

  /** Takes in the backfill that the store had at another path. Repeating it adds nothing twice. */
  takeOver(old: BackfillFiles): void {
    if (!statOf(old.folder)) return;
    if (!statOf(this.folder)) return rename(old.folder, this.folder);
    this.tidy();
    // The whole diary is kept, since the user may have written in it.
    const [diary, oldDiary] = [this.readDiary(), old.readDiary()];
    if (!diary.includes(oldDiary)) rewrite(this.diary, diary, [oldDiary, diary].filter(Boolean).join('\n'));
    const ledger = this.openLedger();
    const stored = new Set(ledger.batches.flat().map(({ hash }) => hash));
    for (const batch of old.openLedger().batches) ledger.append(batch.filter(({ hash }) => !stored.has(hash)));
    this.publish(ledger, this.state.read()?.cursors ?? []);
  }

  /** Deletes stray temporary files, which could hold forgotten text. We hold the lock, so none is in use. */
  tidy(): void {
    for (const folder of [this.folder, ...this.corpusFolder()])
      for (const { name } of entriesOf(folder)) if (writerOf(name) !== undefined) removeFile(path.join(folder, name));
  }

  private readDiary(): string {
    const text = readText(this.diary);
    if (NEWER_MARK.test(text)) throw newerFormat(this.diary);
    return text;
  }

  private corpusFolder(): string[] {
    return isRealFolder(this.folder, [CORPUS]) ? [path.join(this.folder, CORPUS)] : [];
  }

  private addToCorpus(day: string, lines: readonly Candidate[]): void {
    const file = path.join(ensureFolders(this.folder, [CORPUS]), `${day}.txt`);
    const before = readText(file);
    const present = new Set(rowsOf(before).map((row) => CORPUS_LINE.exec(row)?.[2]));
    const added = lines
      .filter(({ hash }) => !present.has(hash))
      .map((line) => `[${addressOf(line.source)}#${line.place} ${line.hash}] ${snippetOf(line)}\n`);
    rewrite(
      file,
      before,
      before + (before === '' || before.endsWith('\n') || added.length === 0 ? '' : '\n') + added.join(''),
    );
  }

  private dropFromCorpus(goes: (address: string) => boolean): number {
    let removed = 0;
    for (const folder of this.corpusFolder()) {
      for (const { name } of entriesOf(folder).filter((entry) => entry.isFile() && /^[\d-]+\.txt$/.test(entry.name))) {
        const before = readText(path.join(folder, name));
        const kept = rowsOf(before).filter((row) => !(CORPUS_LINE.test(row) && goes(CORPUS_LINE.exec(row)?.[1] ?? '')));
        removed += rowsOf(before).length - kept.length;
        rewrite(path.join(folder, name), before, kept.join(''));
      }
      if (entriesOf(folder).length === 0) fs.rmdirSync(folder);
    }
    return removed;
  }

  /** Returns how many entries are new. */
  private stage(ledger: Ledger): number {
    const before = new Set(this.staged.read()?.entries.map(({ hash }) => hash));
    const entries = ranked(ledger.batches.flat())
      .slice(0, MAX_STAGED)
      .map(({ line: { hash, day, source, place, role }, claim, mentions }) => ({
        hash,
        day,
        source,
        place,
        role,
        ...claim,
        mentions,
      }));
    this.staged.write({ entries });
    return entries.filter(({ hash }) => !before.has(hash)).length;
  }
}
