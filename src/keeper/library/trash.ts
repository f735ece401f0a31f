import { compareText, indexById, tally, type Item, type Tally } from '../../core/items';
import type { TrashEntry } from '../../stores/store';
import type { CopiesById } from '../archive/copies';
import type { Context } from '../records/context';
import type { RemovalRecord } from '../records/store-records';

export interface TrashItem extends TrashEntry, Pick<Item, 'title' | 'holder' | 'rows'> {
  bytes: number | null;
  reasons: string[];
  copied?: boolean;
  /** Both are `null` for trash that we have no record of. Such trash never expires. */
  removedAt: number | null;
  expiresAt: number | null;
}

export const isKeptElsewhere = ({ id, copied }: TrashItem, copiesById: CopiesById): boolean =>
  copied === true && copiesById.get(id)?.[0]?.problem === null;

/** The latest removal first. */
export async function listTrash({ store, records, job }: Context): Promise<TrashItem[]> {
  const batches = new Map<string, { record?: RemovalRecord; items: Map<string, RemovalRecord['items'][number]> }>();
  const items: TrashItem[] = [];
  for (const entry of store.trash.list()) {
    await job.pause();
    if (!batches.has(entry.batch)) {
      const record = records.removal(entry.batch).peek();
      batches.set(entry.batch, { record, items: indexById(record?.items ?? []) });
    }
    const batch = batches.get(entry.batch);
    const recorded = batch?.items.get(entry.partOf ?? entry.id);
    if (batch?.record && recorded) {
      const { removedAt, expiresAt } = batch.record;
      const part = entry.partOf !== undefined && {
        bytes: await store.trash.sizeOf(entry, job),
        title: undefined,
        rows: undefined,
      };
      items.push({
        ...recorded,
        ...entry,
        ...part,
        removedAt: Date.parse(removedAt),
        expiresAt: Date.parse(expiresAt),
      });
    } else {
      items.push({
        ...entry,
        bytes: await store.trash.sizeOf(entry, job),
        reasons: [],
        removedAt: null,
        expiresAt: null,
      });
    }
  }
  const orderOf = ({ batch, removedAt }: TrashItem): string => (removedAt === null ? '' : batch);
  return items.sort((a, b) => compareText(orderOf(b), orderOf(a)) || compareText(b.id, a.id));
}

export interface TrashTally extends Tally {
  batches: string[];
  nextExpiry: number | null;
}

export const tallyTrash = (trash: readonly TrashItem[]): TrashTally => ({
  ...tally(trash),
  batches: [...new Set(trash.map(({ batch }) => batch))],
  nextExpiry: trash.reduce<number | null>(
    (first, { expiresAt }) => (expiresAt === null ? first : Math.min(first ?? expiresAt, expiresAt)),
    null,
  ),
});
