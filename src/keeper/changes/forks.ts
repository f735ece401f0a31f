import { withNeeded } from '../../core/family';
import { throwIfCancelled } from '../../core/errors';
import { anyOf, filesAt } from '../../stores/files/traces';
import type { TraceSearch } from '../../stores/store';
import { readChunks, type Chunks } from '../../system/chunks';
import { openCopy } from '../archive/contents';
import type { Library } from '../library/library';
import type { Context } from '../records/context';

/** More than the longest id, so that none is lost between two chunks. */
const OVERLAP = 1024;

/** A fork outside the store. Each agent names a fork's origin somewhere in the fork's own files. */
interface Absent {
  id: string;
  files(): AsyncIterable<{ body: Chunks }> | Iterable<{ body: Chunks }>;
}

async function namesAny(fork: Absent, origins: RegExp): Promise<boolean> {
  for await (const { body } of fork.files()) {
    let text = '';
    for await (const chunk of body)
      if ((text = text.slice(-OVERLAP) + chunk.toString('latin1')).search(origins) >= 0) return true;
  }
  return false;
}

async function absentForks(context: Context, library: Library): Promise<Absent[]> {
  const { store, job } = context;
  const forks: Absent[] = [...library.copies.values()]
    .flat()
    .filter(({ id, label, problem }) => label?.isFork && problem === null && !library.session(id))
    .map((copy) => ({ id: copy.id, files: () => openCopy(context, copy, { isLenient: true }).entries() }));
  for (const entry of store.trash.list().filter(({ kind }) => kind === 'session')) {
    await job.pause();
    const folder = store.trash.pathOf(entry);
    try {
      if ((await store.archiving?.describeTrashed?.(entry.id, folder, job))?.isFork)
        forks.push({ id: entry.id, files: () => filesAt(folder).map((file) => ({ body: readChunks(file, job) })) });
    } catch (error) {
      // One session that cannot be read must not keep all others from being forgotten.
      throwIfCancelled(error);
    }
  }
  return forks;
}

/** The sessions that hold a copy of the text of these, or point into it, also those that only the archive or the trash has. */
export async function forksOf(
  context: Context,
  library: Library,
  ids: ReadonlySet<string>,
  search: TraceSearch,
): Promise<string[]> {
  if (ids.size === 0) return [];
  const family = library.family();
  const pointing = search.staying.filter((id) => [...withNeeded([id], family.needsOf)].some((each) => ids.has(each)));
  const [absent, holders] = [await absentForks(context, library), new Set(ids)];
  // A fork in the store can have one outside it, and the other way round.
  for (let news = [...ids]; news.length > 0;) {
    const inStore = (await context.store.forksOf?.(news, search)) ?? [];
    const [origins, found] = [anyOf([...news, ...inStore]), [] as string[]];
    for (const id of inStore) holders.add(id);
    for (const fork of absent)
      if (!holders.has(fork.id) && (await namesAny(fork, origins))) {
        holders.add(fork.id);
        found.push(fork.id);
      }
    news = found;
  }
  return [...new Set([...pointing, ...holders])].filter((id) => !ids.has(id)).sort();
}
