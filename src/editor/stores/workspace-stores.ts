import { setImmediate } from 'node:timers/promises';
import * as vscode from 'vscode';
import { withDistinctNames } from '../../core/store-names';
import { MINUTE } from '../../core/times';
import type { Target } from '../../keeper/records/context';
import { findHistory, findStores, isSharedHome } from '../../stores/agents';
import type { StoreRef } from '../../stores/store';
import { removeTree, removeTreeInBackground } from '../../system/entries';
import { isFolder, isWithin, realOrSame, those, withHome } from '../../system/probes';
import type { Keeper } from '../handles';
import { Queue } from '../queue';
import { addedFolders } from '../settings';
import type { Log } from '../ui/log';
import { every, SECTION, setContext } from '../ui/workbench';
import { StoreWatchers } from './file-watchers';
import { OtherStores } from './other-stores';
import { StoreModel, type Place } from './store-model';

/** A periodic rescan catches what raises no file event: sessions ageing, and changes in unwatched folders. */
const RECHECK_MS = 5 * MINUTE;
const DISCOVERY_DELAY_MS = 300;
const UNMANAGED_KEY = 'unmanaged';
const DECLINED_KEY = 'declinedHomes';

/** Finds the stores of every workspace folder and those that the user has added, and keeps each one's model current. */
export class WorkspaceStores implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly setupChanged = new vscode.EventEmitter<void>();
  /** Fires once the stores reflect a change that the user made to the settings, the folders or their trust. */
  readonly onDidChangeSetup = this.setupChanged.event;

  /** Added folders that hold no store now, such as on a drive that is not connected. */
  unavailable: string[] = [];

  /** Stores that the user has stopped managing. We do not read them. */
  unmanaged: StoreRef[] = [];

  /** Agents' homes that the user has neither added nor declined. We do not read them. */
  offered: StoreRef[] = [];

  /** The workspace's folders, each with its real path. */
  folders: NonNullable<Place['workspace']>[] = [];

  readonly others: OtherStores;

  private models: StoreModel[] = [];
  private sample: { store: StoreRef; sandbox: string } | undefined;
  private readonly watchers = new StoreWatchers((file, affects) => {
    for (const model of [...this.models, ...this.others.inProject].filter(affects)) model.noteChange(file);
    this.discoveryTimer ??= setTimeout(() => {
      this.discoveryTimer = undefined;
      void this.discover();
    }, DISCOVERY_DELAY_MS);
  });
  private readonly discovery = new Queue();
  private discoveryTimer: NodeJS.Timeout | undefined;
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly keeper: Keeper,
    private readonly log: Log,
    private readonly state: vscode.Memento,
  ) {
    this.others = new OtherStores(keeper, log, {
      own: () => this.own,
      isLeftOut: ({ target: { store }, hasArchive }) =>
        this.unmanagedRoots.includes(store.root) ||
        this.models.some(({ ref, isMistaken }) => isMistaken && ref.root === store.root) ||
        (!hasArchive && this.unavailable.some((added) => isWithin(store.root, withHome(added)))),
      unwanted: () => this.unwantedRoots,
      modelOf: (ref, place) => this.modelOf(ref, place),
      onListed: () => {
        this.watchOutside();
        this.announce();
      },
    });
    // Discovery starts only after activation has returned.
    void this.discovery.add(() => setImmediate().then(() => this.watchers.watchFolders(localFolders())));

    const followSetup = () => this.refresh().then(() => this.setupChanged.fire());
    this.subscriptions = [
      this.changed,
      this.setupChanged,
      every(RECHECK_MS, () => vscode.window.state.focused && this.refresh()),
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (!focused) return;
        for (const model of this.here) model.refreshSoon();
        // A worktree may have come or gone meanwhile.
        if (this.others.machine) void this.others.listAgain();
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(followSetup),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration(SECTION) && followSetup()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => {
        this.watchers.watchFolders(localFolders());
        void followSetup();
      }),
    ];
  }

  get all(): readonly StoreModel[] {
    return this.models.filter(({ isMistaken }) => !isMistaken);
  }

  /** Those without a sample, which is no part of the machine's history. */
  get own(): StoreModel[] {
    return this.all.filter(({ place }) => !place.sandbox);
  }

  get ownTargets(): Target[] {
    return this.own.map(({ target }) => target);
  }

  /** The stores that make up the open project's timeline. */
  get project(): StoreModel[] {
    const belongs = ({ ref, place }: StoreModel): boolean =>
      place.workspace !== undefined ||
      this.others.projectRoots.has(ref.root) ||
      (isSharedHome(ref) && this.folders.length > 0);
    return [...this.all.filter(belongs), ...this.others.inProject];
  }

  /** The window's own stores, and the rest of the project's that are not gone. */
  get here(): StoreModel[] {
    return [...this.all, ...this.others.inProject.filter(({ place }) => place.known)];
  }

  byRoot(root: string): StoreModel | undefined {
    return this.all.find(({ ref }) => ref.root === root) ?? this.others.byRoot(root);
  }

  /** The stores that a row stands for. */
  behind({ root, roots = [root] }: { root: string; roots?: string[] }): StoreModel[] {
    return roots.flatMap((each) => this.byRoot(each) ?? []);
  }

  /** Includes the stores of other projects that have been read so far. */
  get shown(): readonly StoreModel[] {
    return [...this.all, ...this.others.opened];
  }

  get unmanagedRoots(): string[] {
    return this.state.get<string[]>(UNMANAGED_KEY, []);
  }

  /** Those, and the agents' homes that the user has declined. */
  get unwantedRoots(): string[] {
    return [...this.unmanagedRoots, ...this.state.get<string[]>(DECLINED_KEY, [])];
  }

  /** Tells the views that something has changed. */
  announce(): void {
    this.setContextKeys();
    this.changed.fire();
  }

  /** Resolves once every discovery started so far has finished. */
  get found(): Promise<unknown> {
    return this.discovery.drained;
  }

  discover(): Promise<void> {
    return this.discovery.request(() => this.findAll());
  }

  async refresh(options?: { fresh: boolean }): Promise<void> {
    await this.discover();
    this.others.forget({ sizes: options?.fresh });
    // The list is kept current only once a view has asked for it.
    if (this.others.machine) await this.others.list();
    await Promise.all([...this.models, ...this.others.opened].map((model) => model.refresh(options)));
    this.announce();
  }

  async setManaged(root: string, managed: boolean): Promise<void> {
    const others = this.unmanagedRoots.filter((each) => each !== root);
    await this.state.update(UNMANAGED_KEY, managed ? others : [...others, root]);
    await this.discover();
    if (this.others.byRoot(root)) await this.others.listAgain();
  }

  async decline(roots: readonly string[]): Promise<void> {
    await this.state.update(DECLINED_KEY, [...this.state.get<string[]>(DECLINED_KEY, []), ...roots]);
    await this.discover();
  }

  /** Removes any old sample store, and creates a new one if `wanted`. */
  async setSample(wanted: boolean): Promise<void> {
    const old = this.sample;
    this.sample = wanted ? await this.keeper.client.call('makeSample', { frontEnd: 'editor' }, undefined) : undefined;
    await this.discover();
    if (old) await removeTreeInBackground(old.sandbox);
  }

  dispose(): void {
    if (this.sample) removeTree(this.sample.sandbox);
    clearTimeout(this.discoveryTimer);
    vscode.Disposable.from(...this.subscriptions, this.watchers, this.others, ...this.models).dispose();
  }

  private async findAll(): Promise<void> {
    const models = new Map<string, StoreModel>();
    const found: StoreRef[] = [];
    const left = new Set(this.unmanagedRoots);
    const unmanaged = new Map<string, StoreRef>();
    const include = (ref: StoreRef, place: Place): void => {
      if (left.has(ref.root)) return void unmanaged.set(ref.root, ref);
      const known = this.models.find((model) => model.ref.root === ref.root && model.place.added === place.added);
      if (models.has(ref.root)) return;
      models.set(ref.root, known ?? this.modelOf(ref, place));
      found.push(ref);
    };
    this.folders = await Promise.all(
      localFolders().map(async ({ uri }) => ({ uri, real: await realOrSame(uri.fsPath) })),
    );
    for (const workspace of this.folders)
      for (const ref of await findStores(workspace.real)) include(ref, { workspace });
    const unavailable: string[] = [];
    for (const added of addedFolders()) {
      const refs = await findStores(withHome(added), { named: true });
      for (const ref of refs) include(ref, { added });
      if (refs.length === 0) unavailable.push(added);
    }
    if (this.sample) include(this.sample.store, { sandbox: this.sample.sandbox });

    const declined = this.state.get<string[]>(DECLINED_KEY, []);
    const offered = (await findHistory())
      .filter(isSharedHome)
      .filter(({ root }) => !models.has(root) && !left.has(root) && !declined.includes(root));

    for (const ref of withDistinctNames(found)) (models.get(ref.root) as StoreModel).ref = ref;

    const gone = this.models.filter((model) => models.get(model.ref.root) !== model);
    const fresh = [...models.values()].filter((model) => !this.models.includes(model));
    const isSame =
      gone.length + fresh.length === 0 &&
      unavailable.join() === this.unavailable.join() &&
      unmanaged.size === this.unmanaged.length &&
      offered.length === this.offered.length;
    this.offered = offered;
    this.unmanaged = [...unmanaged.values()];
    this.models = [...models.values()];
    this.unavailable = unavailable;
    for (const model of gone) model.dispose();
    for (const model of fresh) if (model.place.workspace) void model.refresh();
    this.watchOutside();
    this.setContextKeys();
    const related = this.others.inProject.filter(({ place }) => place.known);
    if (isSame && (await those(related, ({ ref }) => isFolder(ref.root))).length === related.length) return;
    this.others.forget();
    // The worker runs for these stores anyway, and the status bar counts the rest of the project too.
    if (gone.length + fresh.length + related.length > 0) void this.others.list();
    this.changed.fire();
  }

  /** Reads and follows the stores that lie in no workspace folder. */
  private watchOutside(): void {
    const outside = [...this.models, ...this.here].filter(({ place }) => !place.workspace);
    for (const model of this.watchers.watchOutside([...new Set(outside)])) void model.refresh();
  }

  private setContextKeys(): void {
    const features = this.here.flatMap(({ overview }) =>
      Object.entries(overview?.features ?? {}).flatMap(([name, has]) =>
        (Array.isArray(has) ? has.length : has) ? name : [],
      ),
    );
    void setContext({
      stores: this.here.length > 0 ? 'some' : 'none',
      hasOffer: this.offered.length > 0,
      hasOthers: this.others.listed.length > 0,
      features: [...new Set(features)].join(' '),
    });
  }

  private modelOf(ref: StoreRef, place: Place): StoreModel {
    return new StoreModel(ref, place, this.keeper.client, this.log, () => this.announce());
  }
}

const localFolders = (): vscode.WorkspaceFolder[] =>
  (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
