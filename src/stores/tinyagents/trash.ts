import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { isCancelled, Refusal, unlessDiskFails } from '../../core/errors';
import { compareText, groupBy, indexById, totalBytes } from '../../core/items';
import { emptyReport, mergeReports, noteSetback, type Job, type Report } from '../../core/job';
import { removeFile } from '../../system/entries';
import { entriesOf, isRealFolder, stampOf, statOf } from '../../system/files';
import type { Moment } from '../abilities';
import { makeTrashFolder, removeTrashFolder, TRASH } from '../files/folder-trash';
import { isStrayFile } from '../files/strays';
import type { Returned, Trash, TrashEntry } from '../store';
import { BatchFile, BatchWriter, type KeptItem } from './batch-file';
import { assertSound } from './damage';
import { bringBack } from './returning';

const SUFFIX = '.db';

/** `<store>/.keeper/trash/<batch>.db`: a file for each removal, so that emptying it needs no free space. */
export class RowTrash implements Trash {
  readonly unreadable = new Map<string, unknown>();
  private readonly known = new Map<string, { stamp: string; items: Map<string, KeptItem> }>();

  constructor(
    private readonly root: string,
    private readonly storeFile: string,
  ) {}

  get bytes(): number {
    return totalBytes(this.batches().map((batch) => ({ bytes: statOf(this.pathOf({ batch }))?.size ?? 0 })));
  }

  dismantle(): void {
    removeTrashFolder(this.root);
  }

  list(): TrashEntry[] {
    this.unreadable.clear();
    return this.batches().flatMap((batch) =>
      [...this.itemsOf(batch).values()].map(({ id, kind }) => ({
        batch,
        kind,
        id,
        partOf: kind === 'rows' ? /^(.*?)\+/.exec(id)?.[1] : undefined,
      })),
    );
  }

  pathOf({ batch }: Pick<TrashEntry, 'batch'>): string {
    return path.join(this.root, ...TRASH, batch + SUFFIX);
  }

  titleOf(id: string, batch: string): string {
    return this.itemsOf(batch).get(id)?.title ?? id;
  }

  sizeOf({ id, batch }: TrashEntry): Promise<number | null> {
    return Promise.resolve(this.itemsOf(batch).get(id)?.bytes ?? null);
  }

  kinOf({ id, batch }: TrashEntry): { needs: string[]; parentId?: string } {
    return { needs: [], parentId: this.itemsOf(batch).get(id)?.parentId ?? undefined };
  }

  begin(batch: string, ids: ReadonlySet<string | number>): BatchWriter {
    const earlier = this.batches().flatMap((other) => this.peek(other, (file) => file.looseLinks()) ?? []);
    makeTrashFolder(this.root);
    return BatchWriter.create(
      this.pathOf({ batch }),
      this.storeFile,
      earlier.filter(({ table, child, parent }) => table !== 'sessions' || ids.has(child) || ids.has(parent)),
    );
  }

  async restore(entries: readonly TrashEntry[], _: string, moment: Moment): Promise<Returned> {
    if (entries.length > 0) assertSound(this.storeFile);
    let rowsLeft = 0;
    const report = await this.eachBatch(entries, moment.job, async (batch, items) => {
      const file = new BatchFile(this.pathOf({ batch }), this.storeFile);
      try {
        const clashes = new Map(
          items.flatMap((item) => file.splitOffClashes(item).map((clash) => [item.id, clash] as const)),
        );
        const returned = await bringBack(this.storeFile, file, items, moment);
        for (const { id, runs, rows } of returned.done.flatMap((done) => clashes.get(done) ?? [])) {
          noteSetback(
            returned,
            id,
            new Refusal(
              'exists',
              t`The old rows of these runs stay in the trash, because new rows have taken their place: ${runs}.`,
            ),
          );
          rowsLeft += rows;
        }
        return returned;
      } finally {
        file.close();
        this.settle(batch);
      }
    });
    return { ...report, pinned: [], rowsLeft };
  }

  async purge(entries: readonly TrashEntry[], job: Job): Promise<Report & { freedBytes: number }> {
    const before = this.bytes;
    const report = await this.eachBatch(entries, job, (batch, items) => {
      const ids = items.map(({ id }) => id);
      if (ids.length === this.itemsOf(batch).size) this.delete(batch);
      else
        this.use(batch, (file) => {
          file.drop(ids);
          file.scrub();
        });
      return { ...emptyReport(), done: ids };
    });
    return { ...report, freedBytes: before - this.bytes };
  }

  recover(): void {
    for (const batch of this.batches()) this.settle(batch);
  }

  /** Drops the copies of what is in the store. If it fails, they are still not listed, and the next change tries again. */
  private settle(batch: string): void {
    const isSpent = this.peek(batch, (file) => {
      const items = file.items();
      const doubtful = items.filter(({ settled }) => !settled);
      const inStore = new Set(doubtful.filter((item) => file.isInStore(item)).map(({ id }) => id));
      if (inStore.size === items.length) return true;
      file.drop([...inStore]);
      file.mark(
        doubtful.flatMap(({ id }) => (inStore.has(id) ? [] : id)),
        true,
      );
      return false;
    });
    if (isSpent) unlessDiskFails(() => this.delete(batch));
  }

  /** The latest first, so that a session is back before the messages that were trimmed from it. */
  private async eachBatch(
    entries: readonly TrashEntry[],
    job: Job,
    change: (batch: string, items: KeptItem[]) => Report | Promise<Report>,
  ): Promise<Report> {
    let report = emptyReport();
    for (const [batch, own] of [...groupBy(entries, (entry) => entry.batch)].sort(([a], [b]) => compareText(b, a))) {
      const kept = this.itemsOf(batch);
      const items = own.flatMap(({ id }) => kept.get(id) ?? []);
      try {
        await job.pause();
        report = mergeReports(report, await change(batch, items));
      } catch (error) {
        if (isCancelled(error)) report.cancelled = true;
        else for (const { id } of items) noteSetback(report, id, error);
      }
      this.known.delete(batch);
      if (report.cancelled) break;
    }
    return report;
  }

  private batches(): string[] {
    if (!isRealFolder(this.root, TRASH)) return [];
    return entriesOf(path.join(this.root, ...TRASH))
      .filter((entry) => entry.isFile() && entry.name.endsWith(SUFFIX) && !isStrayFile(entry.name))
      .map(({ name }) => name.slice(0, -SUFFIX.length));
  }

  private itemsOf(batch: string): Map<string, KeptItem> {
    const stamp = stampOf(statOf(this.pathOf({ batch })));
    const known = this.known.get(batch);
    if (known?.stamp === stamp) return known.items;
    const { items = [], isSettled = false } =
      this.peek(batch, (file) => {
        const all = file.items();
        return {
          items: all.filter((item) => item.settled || !file.isInStore(item)),
          isSettled: all.every(({ settled }) => settled),
        };
      }) ?? {};
    const byId = indexById(items);
    if (isSettled) this.known.set(batch, { stamp, items: byId });
    return byId;
  }

  private use<T>(batch: string, work: (file: BatchFile) => T): T {
    const file = new BatchFile(this.pathOf({ batch }), this.storeFile);
    try {
      return work(file);
    } finally {
      file.close();
    }
  }

  /** A batch that cannot be read is left alone. It still counts in the store's size. */
  private peek<T>(batch: string, work: (file: BatchFile) => T): T | undefined {
    try {
      return this.use(batch, work);
    } catch (error) {
      this.unreadable.set(batch, error);
      return undefined;
    }
  }

  private delete(batch: string): void {
    for (const suffix of ['', '-journal']) removeFile(this.pathOf({ batch }) + suffix);
  }
}
