import { maskSecrets } from '../../core/backfill/secrets';
import type { Item } from '../../core/items';
import type { Context, HomeContext } from '../records/context';

export interface PageRequest {
  offset: number;
  limit: number;
  /** Only rows whose title, id or project has all of these words. Those with the words in their title come first. */
  text?: string;
}

export interface Page<T> {
  rows: T[];
  total: number;
}

/** Titles cost a read of each log, so only the rows of a page get one. */
export async function pageOf<T, R>(
  { job }: HomeContext,
  all: readonly T[],
  { offset, limit }: PageRequest,
  toRow: (member: T) => R,
): Promise<Page<R>> {
  const page: R[] = [];
  for (const member of all.slice(offset, offset + limit)) {
    await job.pause();
    page.push(toRow(member));
  }
  return { rows: page, total: all.length };
}

export function titleOfItem(
  { store }: Context,
  item: Pick<Item, 'id' | 'kind' | 'title'> & { batch?: string },
): string {
  return maskSecrets(item.title ?? (item.kind === 'leftover' ? item.id : store.titleOf(item.id, item.batch)));
}
