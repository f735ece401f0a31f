import { access } from 'node:fs/promises';
import * as vscode from 'vscode';
import { errorCode } from '../../core/errors';
import { MINUTE } from '../../core/times';
import type { Target } from '../../keeper/records/context';
import type { Machine, SizedStore } from '../../keeper/space/sizes';
import { isSharedHome } from '../../stores/agents';
import type { StoreRef } from '../../stores/store';
import { isFile, isFolder, those } from '../../system/probes';
import type { Keeper } from '../handles';
import { dataFolder, targetForKnown } from '../settings';
import type { Log } from '../ui/log';
import { workspacePaths } from '../ui/workbench';
import type { Place, StoreModel } from './store-model';

const MEASURE_EVERY_MS = 5 * MINUTE;

/** In a worktree, `.git` is a file. */
const hasWorktrees = async (folder: string): Promise<boolean> =>
  (await isFolder(folder, '.git', 'worktrees')) || isFile(folder, '.git');

interface Window {
  /** The window's own stores, without a sample. */
  own(): readonly StoreModel[];
  /** Whether the store has a row of its own already, or turned out to be another program's file after it was listed. */
  isLeftOut(store: SizedStore): boolean;
  modelOf(ref: StoreRef, place: Place): StoreModel;
  /** The stores that the user has taken out of the sidebar. */
  unwanted(): string[];
  onListed(): void;
}

/** The known stores that are not in this window. Nothing is read until a view asks, and each store only when it is opened. */
export class OtherStores implements vscode.Disposable {
  machine: Machine | undefined;
  /** The roots of all stores of the open project, wherever they lie. */
  projectRoots = new Set<string>();
  private readonly models = new Map<string, StoreModel>();
  private listing: Promise<void> | undefined;
  private measuredAt = 0;

  constructor(
    private readonly keeper: Keeper,
    private readonly log: Log,
    private readonly window: Window,
  ) {}

  /** The largest first. */
  get listed(): SizedStore[] {
    const here = new Set(this.window.own().map(({ ref }) => ref.root));
    return (this.machine?.stores ?? [])
      .filter((store) => !here.has(store.target.store.root) && !this.window.isLeftOut(store))
      .sort((a, b) => (b.figures?.bytes ?? -1) - (a.figures?.bytes ?? -1));
  }

  /** Those that have been read. */
  get opened(): StoreModel[] {
    const own = new Set(this.window.own().map(({ ref }) => ref.root));
    return [...this.models.values()].filter(({ overview, error, ref }) => (overview ?? error) && !own.has(ref.root));
  }

  /** Those of the open project: its worktrees' stores, agents' homes, and the archives of what is gone. */
  get inProject(): StoreModel[] {
    const skipped = new Set([...this.window.own().map(({ ref }) => ref.root), ...this.window.unwanted()]);
    return [...this.projectRoots].flatMap((root) => (skipped.has(root) ? [] : (this.models.get(root) ?? [])));
  }

  /** Stores that were moved or deleted, and have an archive. */
  get lost(): StoreModel[] {
    return this.opened.filter(({ ref }) => ref.recordsId !== undefined);
  }

  byRoot(root: string): StoreModel | undefined {
    return this.models.get(root);
  }

  /** All that can be read now, whether they have been or not. */
  async readable(): Promise<StoreModel[]> {
    await this.listAgain();
    return this.listed.flatMap(({ target }) => this.models.get(target.store.root) ?? []);
  }

  /** The window's stores and then all others, each with the settings that apply to it. */
  async targets(): Promise<Target[]> {
    await this.listAgain();
    return [
      ...this.window.own().map(({ target }) => target),
      ...this.listed.map(({ target }) => targetForKnown(target)),
    ];
  }

  /** The next view that asks lists them anew. With `sizes`, it also measures them anew. */
  forget({ sizes = false } = {}): void {
    this.listing = undefined;
    if (sizes) this.measuredAt = 0;
  }

  /** Lists them with the sizes that were last measured. */
  list(): Promise<void> {
    return (this.listing ??= this.load('recallMachine'));
  }

  listAgain(): Promise<void> {
    this.forget();
    return this.list();
  }

  /** Lists them, and then brings old sizes up to date in the background. */
  async listAndMeasure(): Promise<void> {
    await this.list();
    if (Date.now() - this.measuredAt < MEASURE_EVERY_MS) return;
    this.measuredAt = Date.now();
    void this.load('measureMachine');
  }

  dispose(): void {
    vscode.Disposable.from(...this.models.values()).dispose();
  }

  private async load(operation: 'recallMachine' | 'measureMachine'): Promise<void> {
    try {
      const [first, folders] = [this.window.own().map(({ target }) => target), workspacePaths()];
      // Without a data folder or a worktree there can be no other store, so do not start the worker for it.
      if (first.length === 0 && (await those(folders, hasWorktrees)).length === 0) await access(dataFolder());
      // This comes first, since it puts the stores of new worktrees on the list.
      const project = await this.keeper.call('storesOfProject', { folders });
      this.machine = await this.keeper.call(operation, { first, folders });
      const isWanted = ({ store, isOnlyFound }: Target): boolean =>
        !isSharedHome(store) || (folders.length > 0 && !isOnlyFound);
      this.projectRoots = new Set(project.filter(isWanted).map(({ store }) => store.root));
      await this.followListing();
      this.window.onListed();
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') this.log.failure(error);
    }
  }

  private async followListing(): Promise<void> {
    const readable = this.listed.filter(({ available, hasArchive }) => available || hasArchive);
    const wanted = new Map(readable.map((each) => [each.target.store.root, each]));
    for (const [root, model] of this.models) {
      if (wanted.has(root) && wanted.get(root)?.target.store.recordsId === model.ref.recordsId) continue;
      model.dispose();
      this.models.delete(root);
    }
    for (const [root, { target, name, available, isMissed }] of wanted) {
      const model = this.models.get(root) ?? this.window.modelOf(target.store, {});
      // A store that is gone is restored into this window's projects, and so has this window's trust.
      Object.assign(model.place, available ? { known: target } : { isMissed });
      model.ref = { ...target.store, name };
      this.models.set(root, model);
    }
    const lost = [...this.models.values()].filter(({ ref, overview }) => ref.recordsId !== undefined && !overview);
    await Promise.all(lost.map((model) => model.refresh()));
  }
}
