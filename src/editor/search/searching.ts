import { meanwhile } from '../../core/meanwhile';
import { splitFilters } from '../../core/search-filters';
import { oneLine } from '../../core/text';
import type { Found, SearchRequest } from '../../keeper/search';
import type { IndexState } from '../../keeper/search/preparing';
import type { CallOptions } from '../../worker/client';
import type { Keeper } from '../handles';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { Messages } from '../ui/messages';
import { workspacePaths } from '../ui/workbench';

// The two calls of a search, for the box and the view alike.

export interface Searcher {
  keeper: Keeper;
  stores: WorkspaceStores;
  messages: Messages;
}

/** While the index is being built, what it already has is searched this often. */
const LOOK_EVERY_MS = 700;

export function find(
  { keeper, stores }: Searcher,
  typed: string,
  extent: Pick<SearchRequest, 'limit' | 'everyHit'>,
  signal: AbortSignal,
): Promise<Found> {
  const { text, filters } = splitFilters(typed);
  const first = stores.all.map(({ target }) => target);
  const folders = workspacePaths();
  return keeper.call('search', { first, folders, text, filters, ...extent }, { signal });
}

/** Brings the index up to date, and calls `look` now and then if that takes long. */
export async function prepare(
  { keeper, stores, messages }: Searcher,
  { onlyFirst, ...options }: CallOptions & { onlyFirst?: boolean },
  look: () => Promise<void>,
): Promise<IndexState> {
  const first = stores.all.map(({ target }) => target);
  const preparing = keeper.call('prepareSearch', { first, onlyFirst }, options);
  const state = await meanwhile(preparing, LOOK_EVERY_MS, () => look().catch(messages.error));
  for (const problem of [...state.problems, ...state.passedOver.map(({ message }) => message)])
    messages.log.warn(oneLine(problem));
  return state;
}
