import { t } from '@vscode/l10n';
import { errorCode, errorSentence, throwIfCancelled, unlessDiskFails } from '../../core/errors';
import { sentences } from '../../core/text';
import { describeUnavailable } from '../../core/wording/summaries';
import { distinctPlaces, type PassedOver } from '../../stores/passed-over';
import { stampOf, statOf } from '../../system/files';
import { archiveStampOf } from '../archive/copies';
import { openContext } from '../identity/opening';
import { changeStampOfStore } from '../library/opening';
import { listStores } from '../machine/listing';
import { makeCacheFolder } from '../records/cache-folder';
import type { Context, HomeContext, Target } from '../records/context';
import { deleteIndex, deleteOldIndex, indexFile, indexFolder } from '../records/index-files';
import { withFolderLock } from '../records/locking';
import { indexedDocuments } from './candidates';
import { IndexDatabase, isIndexDamaged, withIndex, type DocumentFacts } from './database';
import { latestOf, searchablesOf, type Searchable } from './documents';
import { assertRoomToIndex, StoreUpdate } from './updating';
import { movesFile } from '../records/moved-projects';

/** An update that adds this share of the index is followed by a merge. */
const MERGE_AFTER_SHARE = 1 / 4;
const ATTEMPTS = 3;

export interface SearchScope {
  /** This workspace's stores, which come first. All other known stores follow. */
  first: Target[];
}

export interface IndexState {
  /** False if some sessions are not in the index, and are searched by reading them. */
  saved: boolean;
  whyUnsaved: string | null;
  /** Why some sessions are not searched, or only in part. */
  problems: string[];
  /** The places that may hold history, and are not searched. A store that cannot be read at all is among the `problems`. */
  passedOver: PassedOver[];
}

export interface PreparedStore {
  context: Context;
  isFirst: boolean;
  /** The documents that the index lacks, or has only an old reading of. */
  unindexed: Searchable[];
  /** This preparation has found something to add to the index, and has begun. */
  isIndexing?: boolean;
  /** In a store that spans projects, the folder of each session by its id. */
  projects?: ReadonlyMap<string, string | null>;
}

/** The stores of the last `prepareSearch`. Listing them at each keystroke would take longer than the search. */
let prepared: { scope: string; stores: PreparedStore[]; hadIndex: boolean } | undefined;

/** Freeing space, or another process that found it damaged, may have deleted the index since. */
export const hasLostIndex = ({ dataFolder }: HomeContext): boolean =>
  prepared?.hadIndex === true && !statOf(indexFile(dataFolder));

const keyOf = ({ dataFolder }: HomeContext, { first }: SearchScope): string =>
  [dataFolder, ...first.map(({ store }) => store.root)].join('\0');

export const preparedFor = (home: HomeContext, scope: SearchScope): PreparedStore[] | undefined =>
  prepared?.scope === keyOf(home, scope) ? prepared.stores : undefined;

/** Empty for a store that must be listed to tell whether it has changed. */
async function stampOfStore(context: Context): Promise<string> {
  const moves = stampOf(statOf(movesFile(context.dataFolder).path));
  return context.store.archiving
    ? `${await changeStampOfStore(context)} ${archiveStampOf(context.records)} ${moves}`
    : '';
}

/** A session in the store has the last word over its copies. */
function projectsOf(
  documents: readonly Pick<Searchable, 'id' | 'generation' | 'project'>[],
): PreparedStore['projects'] {
  const inOrder = documents.toSorted((a, b) => Number(a.generation === null) - Number(b.generation === null));
  return new Map(inOrder.map(({ id, project = null }) => [id, project]));
}

/** One run over the stores that share an index. It goes on without the index once that has failed. */
class Preparation {
  readonly problems: string[] = [];
  readonly passedOver: PassedOver[] = [];
  failure: unknown;
  private index: IndexDatabase | undefined;
  private rowsWritten = 0;

  constructor(
    private readonly dataFolder: string,
    private readonly distrust?: (id: string) => boolean,
  ) {}

  /** Makes a store searchable before any scan: with what the index has of it, or else with its latest sessions. */
  async headStart(store: PreparedStore): Promise<void> {
    const { context } = store;
    if (store.projects) store.projects = projectsOf(await this.indexedOf(context.records.id));
    const mark = await this.tryIndex((index) => (index.hasDocuments(context.records.id) ? undefined : index.purgeMark));
    if (mark === undefined || this.failure !== undefined) return;
    const documents = latestOf(context);
    if (documents.length === 0) return;
    if (store.projects) store.projects = projectsOf(documents);
    await this.write(store, documents, '', mark);
    // They are read again after the scan, which names each problem once.
    this.problems.length = 0;
  }

  async update(store: PreparedStore): Promise<void> {
    const { context } = store;
    const { id } = context.records;
    unlessDiskFails(() => deleteOldIndex(context.dataFolder, context.records));
    const stamp = await stampOfStore(context);
    for (let attempt = 1; ; attempt++) {
      const seen = await this.tryIndex((index) => ({
        isCurrent: stamp !== '' && index.stampOf(id) === stamp,
        mark: index.purgeMark,
      }));
      const passedOver: PassedOver[] = [];
      const documents = seen?.isCurrent && !this.distrust ? undefined : await searchablesOf(context, passedOver);
      this.passedOver.push(...passedOver);
      if (store.projects) store.projects = projectsOf(documents ?? (await this.indexedOf(id)));
      // Without a stamp the store is listed again next time, and so these places are named again.
      const settled = passedOver.length === 0 ? stamp : '';
      const isWritten =
        !documents || (seen && this.failure === undefined && (await this.write(store, documents, settled, seen.mark)));
      store.unindexed = isWritten ? [] : await this.lackedAmong(id, documents);
      // After a Forget the listing is out of date, and after damage the index has started afresh.
      if (isWritten || this.failure !== undefined) return;
      if (attempt === ATTEMPTS)
        this.failure = new Error(t`Other processes kept changing the index. The next search tries again.`);
    }
  }

  /** `stores` are all that the index should still have, if they are known. */
  async finish(home: HomeContext, stores?: ReadonlySet<string>): Promise<void> {
    if (this.failure !== undefined) return;
    await this.tryIndex(async (index) => {
      for (const store of index.stores().filter((each) => stores?.has(each) === false)) {
        const removed = index.documents(store).map(({ number }) => number);
        index.write(store, { changes: [], removed, stamp: '', purgeMark: index.purgeMark });
      }
      if (index.hasStrayWords || (this.rowsWritten > 0 && this.rowsWritten > index.rowCount() * MERGE_AFTER_SHARE))
        await index.merge(home.job, () => assertRoomToIndex(this.dataFolder));
    });
  }

  close(): void {
    this.index?.close();
    this.index = undefined;
  }

  private write(
    store: PreparedStore,
    documents: readonly Searchable[],
    stamp: string,
    purgeMark: string,
  ): Promise<true | undefined> {
    const { context } = store;
    store.isIndexing = true;
    return this.tryIndex((index) =>
      withFolderLock(context, indexFolder(this.dataFolder), async () => {
        const update = new StoreUpdate(context, index, purgeMark);
        await update.run(documents, stamp, this.distrust ?? (() => false));
        this.problems.push(...update.problems);
        this.rowsWritten += update.rowsWritten;
        return true as const;
      }),
    );
  }

  private async indexedOf(store: string): Promise<DocumentFacts[]> {
    const all = await this.tryIndex((index) => [...indexedDocuments(index)]);
    return (all ?? []).flatMap((document) => (document.store === store ? document.facts : []));
  }

  private async lackedAmong(store: string, documents: readonly Searchable[]): Promise<Searchable[]> {
    const indexed = new Map(
      (await this.tryIndex((index) => index.documents(store)))?.map(({ key, facts }) => [key, facts.stamp]),
    );
    return documents.filter(({ key, stamp }) => indexed.get(key) !== stamp);
  }

  private async tryIndex<T>(use: (index: IndexDatabase) => T | Promise<T>): Promise<T | undefined> {
    try {
      this.index ??=
        IndexDatabase.open(this.dataFolder) ?? (this.failure === undefined ? await this.create() : undefined);
      return this.index && (await use(this.index));
    } catch (error) {
      throwIfCancelled(error);
      if (isIndexDamaged(error)) {
        this.close();
        unlessDiskFails(() => deleteIndex(this.dataFolder));
      } else if (errorCode(error) !== 'purged') this.failure ??= error;
      return undefined;
    }
  }

  private async create(): Promise<IndexDatabase | undefined> {
    makeCacheFolder(this.dataFolder);
    await assertRoomToIndex(this.dataFolder);
    return IndexDatabase.open(this.dataFolder, { create: true });
  }
}

async function updateAll(
  home: HomeContext,
  stores: readonly PreparedStore[],
  { isWhole = false, distrust }: { isWhole?: boolean; distrust?: (id: string) => boolean },
): Promise<IndexState> {
  const problems: string[] = [];
  const passedOver: PassedOver[] = [];
  let failure: unknown;
  // A sample store has a data folder, and so an index, of its own.
  for (const dataFolder of new Set(stores.map(({ context }) => context.dataFolder))) {
    const [run, sharing] = [
      new Preparation(dataFolder, distrust),
      stores.filter(({ context }) => context.dataFolder === dataFolder),
    ];
    try {
      for (const store of sharing) {
        store.context = { ...store.context, job: home.job, now: home.now };
        if (isWhole) await run.headStart(store).catch(throwIfCancelled);
      }
      for (const store of sharing) {
        await run.update(store).catch((error: unknown) => {
          throwIfCancelled(error);
          problems.push(`${store.context.target.store.name}: ${errorSentence(error)}`);
        });
      }
      await run.finish(home, isWhole ? new Set(sharing.map(({ context }) => context.records.id)) : undefined);
    } finally {
      run.close();
    }
    problems.push(...run.problems);
    passedOver.push(...run.passedOver);
    failure ??= run.failure;
  }
  const saved = stores.every(({ unindexed }) => unindexed.length === 0);
  const whyUnsaved = saved ? null : sentences(t`Indexing has stopped, so searching is slower.`, errorSentence(failure));
  return { saved, whyUnsaved, problems, passedOver: distinctPlaces(passedOver) };
}

/** Brings the index up to date. With `onlyFirst`, only for this workspace. A store that cannot be read is reported. */
export async function prepareSearch(
  home: HomeContext,
  scope: SearchScope & { onlyFirst?: boolean },
): Promise<IndexState> {
  const known = scope.onlyFirst ? preparedFor(home, scope) : undefined;
  if (known)
    return updateAll(
      home,
      known.filter(({ isFirst }) => isFirst),
      {},
    );

  const problems: string[] = [];
  const stores = (await listStores(home, scope)).flatMap(({ target, isMissed }): PreparedStore | [] => {
    if (isMissed) problems.push(describeUnavailable(target.store));
    try {
      const context = openContext(target, home.job);
      const projects = context.store.spansProjects ? new Map() : undefined;
      return context.store.transcripts
        ? { context, isFirst: scope.first.includes(target), unindexed: [], projects }
        : [];
    } catch (error) {
      problems.push(`${target.store.name}: ${errorSentence(error)}`);
      return [];
    }
  });
  prepared = { scope: keyOf(home, scope), stores, hadIndex: false };
  const listing = prepared;
  const state = await updateAll(home, stores, { isWhole: true });
  listing.hadIndex = statOf(indexFile(home.dataFolder)) !== undefined;
  return { ...state, problems: [...problems, ...state.problems] };
}

/** Reads the named sessions, or all, again. Returns how many rows the store then has. */
export async function rebuildIndex(
  context: Context,
  ids?: readonly string[],
): Promise<{ rows: number; saved: boolean }> {
  const named = ids && new Set(ids);
  const store = { context, isFirst: true, unindexed: [] };
  const { saved } = await updateAll(context, [store], { distrust: (id) => named?.has(id) ?? true });
  return { saved, rows: (saved && withIndex(context.dataFolder, (index) => index.rowCount(context.records.id))) || 0 };
}
