import { t } from '@vscode/l10n';
import { compareText, groupBy, indexById, tally, type Item } from '../../core/items';
import type { Setback } from '../../core/job';
import { earliest, isoTime } from '../../core/times';
import type { TrashEntry } from '../../stores/store';
import { bootNow, clockGainSince } from '../../system/clock';
import type { CopiesById } from '../archive/copies';
import type { Context } from '../records/context';
import type { RemovalRecord } from '../records/store-records';

export interface TrashItem extends TrashEntry, Pick<Item, 'title' | 'holder' | 'rows'> {
  bytes: number | null;
  reasons: string[];
  copied?: boolean;
  copyStamp?: string;
  /** Both are `null` for trash that we have no record of. Such trash never expires. */
  removedAt: number | null;
  expiresAt: number | null;
}

export const isKeptElsewhere = ({ id, holder = id, copied }: TrashItem, copiesById: CopiesById): boolean =>
  copied === true && copiesById.get(holder)?.[0]?.problem === null;

/** A jump of the clock is no time spent in the trash. */
export function redated(record: RemovalRecord): RemovalRecord {
  const gain = clockGainSince(record.boot);
  const later = (time: string): string => isoTime(Date.parse(time) + gain);
  return gain === 0
    ? record
    : { ...record, removedAt: later(record.removedAt), expiresAt: later(record.expiresAt), boot: bootNow() };
}

/** The latest removal first. */
export async function listTrash({ store, records, job }: Context): Promise<TrashItem[]> {
  const items: TrashItem[] = [];
  for (const [batch, entries] of groupBy(store.trash.list(), (entry) => entry.batch)) {
    const saved = records.removal(batch).peek();
    const { removedAt = '', expiresAt = '', items: listed = [] } = saved ? redated(saved) : {};
    const [byId, dates] = [indexById(listed), { removedAt: Date.parse(removedAt), expiresAt: Date.parse(expiresAt) }];
    for (const entry of entries) {
      await job.pause();
      const recorded = byId.get(entry.partOf ?? entry.id);
      const known = recorded
        ? { ...recorded, ...entry, ...dates }
        : { ...entry, reasons: [], removedAt: null, expiresAt: null };
      // What was recorded of a whole item does not describe a part of it.
      if (recorded && entry.partOf === undefined) items.push({ ...known, bytes: recorded.bytes });
      else items.push({ ...known, bytes: await store.trash.sizeOf(entry, job), title: undefined, rows: undefined });
    }
  }
  const orderOf = ({ batch, removedAt }: TrashItem): string => (removedAt === null ? '' : batch);
  return items.sort((a, b) => compareText(orderOf(b), orderOf(a)) || compareText(b.id, a.id));
}

export type TrashTally = ReturnType<typeof tallyTrash>;

export const tallyTrash = (trash: readonly TrashItem[]) => ({
  ...tally(trash),
  batches: [...new Set(trash.map(({ batch }) => batch))],
  nextExpiry: earliest(trash.map(({ expiresAt }) => expiresAt)),
});

/** An empty choice means the whole trash. */
export interface TrashChoice {
  batches?: string[];
  /** Without a batch, the id's latest removal is used. */
  items?: { id: string; batch?: string }[];
}

export function chooseTrash(trash: readonly TrashItem[], { batches, items }: TrashChoice): TrashItem[] {
  if (!batches && !items) return [...trash];
  const wholeBatches = new Set(batches);
  const wanted = new Set(items?.map(({ id, batch = '' }) => `${batch}/${id}`));
  return trash.filter(
    ({ batch, id }) => wholeBatches.has(batch) || wanted.has(`${batch}/${id}`) || wanted.delete(`/${id}`),
  );
}

/** The items that were asked for by name, and are not among those chosen. */
export function absentFrom(chosen: readonly TrashItem[], { items = [] }: TrashChoice): Setback[] {
  const found = indexById(chosen);
  return items.flatMap(({ id }) =>
    found.has(id) ? [] : { id, reason: 'missing', message: t`It is not in the trash.` },
  );
}
