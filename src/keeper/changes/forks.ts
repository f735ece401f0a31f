import { withNeeded } from '../../core/family';
import { anyOf } from '../../stores/files/traces';
import type { TraceSearch } from '../../stores/store';
import type { Chunks } from '../../system/chunks';
import { openCopy } from '../archive/contents';
import type { Copy } from '../archive/copy';
import type { Library } from '../library/library';
import type { Context } from '../records/context';

/** More than the longest id, so that none is lost between two chunks. */
const OVERLAP = 1024;

async function mentions(body: Chunks, pattern: RegExp): Promise<boolean> {
  let text = '';
  for await (const chunk of body)
    if ((text = text.slice(-OVERLAP) + chunk.toString('latin1')).search(pattern) >= 0) return true;
  return false;
}

/** Each agent names a fork's origin somewhere in the fork's own files. */
async function namesAny(context: Context, copy: Copy, origins: RegExp): Promise<boolean> {
  for await (const { body } of openCopy(context, copy, { isLenient: true }).entries())
    if (await mentions(body, origins)) return true;
  return false;
}

/** The sessions that hold a copy of the text of these, or point into it, also those that only the archive has. */
export async function forksOf(
  context: Context,
  library: Library,
  ids: ReadonlySet<string>,
  search: TraceSearch,
): Promise<string[]> {
  if (ids.size === 0) return [];
  const family = library.family();
  const pointing = search.staying.filter((id) => [...withNeeded([id], family.needsOf)].some((each) => ids.has(each)));
  const archived = [...library.copies.values()]
    .flat()
    .filter(({ id, label, problem }) => label?.isFork && problem === null && !library.session(id));
  const holders = new Set(ids);
  // A fork in the store can have one in the archive, and the other way round.
  for (let news = [...ids]; news.length > 0;) {
    const inStore = (await context.store.forksOf?.(news, search)) ?? [];
    const [origins, found] = [anyOf([...news, ...inStore]), [] as string[]];
    for (const id of inStore) holders.add(id);
    for (const copy of archived)
      if (!holders.has(copy.id) && (await namesAny(context, copy, origins))) {
        holders.add(copy.id);
        found.push(copy.id);
      }
    news = found;
  }
  return [...new Set([...pointing, ...holders])].filter((id) => !ids.has(id)).sort();
}
