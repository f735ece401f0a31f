import { createHash } from 'node:crypto';
import { isAbsolute } from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { indexById, type Item, type Placed, type Plan, type Session } from '../../core/items';
import { noteSetback, type Report } from '../../core/job';
import type { Policy } from '../../core/policy';
import { describeLimits } from '../../core/wording/words';
import { stampOf, statOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import type { Moment, Relocating, Transcripts } from '../abilities';
import type {
  Contents,
  Disposal,
  LeftoverSearch,
  Note,
  Pile,
  Scan,
  Store,
  StoreRef,
  Trace,
  TraceSearch,
} from '../store';
import { BundleArchiving } from './archiving';
import { peekNote } from './bundle';
import { eraseDoomed } from './eraser';
import type { Layout, Standing } from './layout';
import { pathInStore } from './moving';
import { isCommonId, remainsId, sessionOfRemains } from './other-history';
import { Parts } from './parts';
import { findPiles } from './piles';
import { parsePolicy, planByProject } from './plan';
import { SessionRemains } from './remains';
import { removeItems } from './removing';
import type { Scanned } from './scanner';
import { isStrayFile } from './strays';
import { descendantsOf, distinct, named, sharedClaims, withTrashedLogs } from './traces';
import { BundleTrash } from './trash';
import { usageOf } from './usage';

const placeOf = ({ id, description: { project, updatedAt, placedAt }, modifiedAt }: Scanned): Placed => ({
  id,
  project,
  placedAt,
  updatedAt: updatedAt ?? Math.floor(modifiedAt),
});

/** An agent's home, which all of its projects share, and in which a session is a list of files. */
class FileStore implements Store {
  readonly spansProjects = true;
  readonly parsePolicy = parsePolicy;
  readonly isCommonId = isCommonId;
  readonly owner: string;
  readonly retentionHint: Store['retentionHint'];
  readonly projectRulesFile: Store['projectRulesFile'];
  readonly erasing: Store['erasing'];
  readonly trash: BundleTrash;
  readonly archiving: BundleArchiving;
  readonly transcripts: Transcripts;
  readonly relocating: Relocating;

  private readonly shared: Parts;
  private readonly sizes = new MeasurementCache();

  constructor(
    readonly ref: StoreRef,
    private readonly layout: Layout,
  ) {
    ({ owner: this.owner, retentionHint: this.retentionHint, erasing: this.erasing } = layout);
    this.projectRulesFile = layout.projectRulesFile;
    this.shared = new Parts(ref.root, layout);
    this.trash = new BundleTrash(this.shared);
    this.archiving = new BundleArchiving(this.shared);
    const [{ archiving, shared }, remains] = [this, new SessionRemains(this.shared, this.archiving)];
    this.transcripts = {
      remains,
      findProgram: layout.findProgram,
      open(id, job) {
        const left = remains.find(id);
        return archiving.readerOf(left ? remains.sourceOf(left, job) : archiving.sourceOf(id, job));
      },
      changedAt: (id) => shared.scanner.asLastSeen(id)?.changedAt,
      distrustOf: (id) => shared.scanner.asLastSeen(id)?.description.distrust ?? null,
      resumeCommand(id) {
        const session = shared.scanner.asLastSeen(id);
        return session ? layout.resumeCommand(session) : null;
      },
    };
    const { scanner } = shared;
    this.relocating = {
      ...layout.relocating,
      places: async (moment, ids) =>
        (ids?.flatMap((id) => scanner.find(id) ?? []) ?? (await scanner.all(moment))).map(placeOf),
      async relocate(relocations, moment) {
        const sessions = relocations.flatMap(({ id, to }) => {
          const session = scanner.find(id);
          return session ? { ...session, to } : [];
        });
        const report = await layout.relocating.relocate(sessions, moment).finally(() => scanner.startAfresh());
        // An earlier version of the agent may agree to a move, and yet note it nowhere.
        const wanted = indexById(sessions);
        const unmoved = new Set(
          report.done.filter((id) => scanner.find(id)?.description.project !== wanted.get(id)?.to),
        );
        const cause = new KeeperError(
          'agent-failed',
          t`${layout.owner} did not record the new folder. Update it, and try again.`,
        );
        for (const id of unmoved) noteSetback(report, id, cause);
        return { ...report, done: report.done.filter((id) => !unmoved.has(id)) };
      },
    };
  }

  describePolicy(policy: Policy): string {
    const limits = describeLimits(parsePolicy(policy), '');
    return limits === '' ? t`keep everything, since no limit is set` : t`${limits} in each project`;
  }

  readOnlyCause(): string | null {
    const { root } = this.ref;
    return statOf(root)?.isSymbolicLink()
      ? t`This store is read-only because ${root} is a link.`
      : this.layout.readOnlyCause();
  }

  async scan(moment: Moment): Promise<Scan> {
    if (!statOf(this.ref.root)) throw new KeeperError('unavailable', t`${this.ref.root} is not there.`);
    const { sessions, standingOf, notes, passedOver, blocker } = await this.shared.survey(moment);
    const sharedStampOf = await this.shared.sharedFiles.stampsOf(
      sessions.map(({ id }) => id),
      moment,
    );
    const unfinished = this.shared.mover.unfinished().map((bundle): Note => ({
      text: t`A session is half moved`,
      detail: t`Its files are safe in ${bundle}, and go back into the store as soon as they can.`,
    }));
    return {
      ...(await usageOf(this.shared, sessions, this.sizes, moment.job)),
      sessions: sessions.map((session) => this.sessionOf(session, standingOf(session), sharedStampOf(session.id))),
      notes: [...notes, ...unfinished],
      passedOver,
      blocker,
    };
  }

  dropMeasurements(): void {
    this.shared.scanner.startAfresh();
    this.sizes.clear();
  }

  plan({ sessions }: Contents, { policy, now }: Omit<Moment, 'job'>): Plan {
    return planByProject(sessions, parsePolicy(policy), now, (id) => this.transcripts.distrustOf(id) === 'subagent');
  }

  leftovers(search: LeftoverSearch): Promise<Item[]> {
    const items = this.layout.leftovers(search).flatMap(({ name: id, reason, ...about }): Item | [] => {
      const stats = statOf(pathInStore(this.ref.root, id));
      if (!stats?.isFile() || isStrayFile(id)) return [];
      return { id, kind: 'leftover', bytes: stats.size, reasons: [reason], fingerprint: stampOf(stats), ...about };
    });
    return Promise.resolve(items);
  }

  async piles(search: LeftoverSearch): Promise<Pile[]> {
    const rows = await this.shared.pileRows(search.sessions.map(({ project }) => project));
    return findPiles(this.ref.root, rows, this.layout.running(search), search);
  }

  filesOf(item: Pick<Item, 'id' | 'kind'>): string[] {
    return item.kind === 'session' ? (this.shared.scanner.asLastSeen(item.id)?.paths ?? []) : [this.pathOf(item)];
  }

  has({ id, kind }: Pick<Item, 'id' | 'kind'>): boolean {
    if (kind === 'session' && this.shared.aboutOther(id)) return this.shared.scanner.otherHistory().has(id);
    return (kind === 'session' ? this.shared.scanner.filesOf(id) : statOf(this.pathOf({ id, kind }))) !== undefined;
  }

  sessionIds(): Set<string> {
    return new Set(this.shared.scanner.files({ fresh: true }).keys());
  }

  titleOf(id: string, batch?: string): string {
    if (batch !== undefined) return peekNote(this.trash.pathOf({ batch, kind: 'session', id }))?.title ?? id;
    if (this.shared.aboutOther(id)) return this.shared.scanner.otherHistory().get(id)?.title ?? id;
    const session = this.shared.scanner.asLastSeen(id);
    return session ? this.shared.titleOf(session) : id;
  }

  isFork(id: string): boolean {
    return this.shared.scanner.asLastSeen(id)?.description.isFork ?? false;
  }

  placeOf(id: string): Placed | undefined {
    const session = this.shared.scanner.asLastSeen(id);
    return session && placeOf(session);
  }

  pathOf({ id, kind }: Pick<Item, 'id' | 'kind'>): string {
    if (kind !== 'session') return isAbsolute(id) ? id : pathInStore(this.ref.root, id);
    const files = this.shared.scanner.filesOf(id);
    return pathInStore(this.ref.root, files?.log ?? files?.others[0] ?? '');
  }

  async tracesOf(ids: readonly string[], { staying, job }: TraceSearch): Promise<Trace[]> {
    const { root, scanner, layout } = this.shared;
    const inStore = (name: string): string => pathInStore(root, name);
    const [listed, other] = [scanner.files({ fresh: true }), scanner.otherHistory()];
    const sessionOf = (id: string): string => sessionOfRemains(id) ?? id;
    const sessions = [...new Set(ids.map(sessionOf))].filter((id) => layout.isId(id));
    const unremovable = named(ids.flatMap((id) => (isCommonId(id) ? (other.get(id)?.others ?? []) : [])).map(inStore));
    if (sessions.length === 0) return unremovable;
    const logs = withTrashedLogs(
      root,
      [...listed.values(), ...other.values()].map((files) => [
        sessionOf(files.id),
        layout.logsOf({ log: null, ...files }).map(inStore),
      ]),
    );
    // Plans and attachments are the user's documents too, and a log that we cannot see may share them.
    const shared = named((await sharedClaims(root, layout.sharing, sessions, logs, job)).map(({ path }) => path));
    // Remains can be forgotten by their own id, while their session is in the store, the trash or the archive.
    const asAsked = ({ path, holder }: Trace): Trace => {
      if (holder === undefined || ids.includes(holder)) return holder === undefined ? { path } : { path, holder };
      return staying.includes(holder) || listed.has(holder) ? { path } : { path, holder: remainsId(holder) };
    };
    return distinct(root, [...shared, ...(await layout.traces(sessions, job)), ...unremovable].map(asAsked));
  }

  async forksOf(ids: readonly string[], search: TraceSearch): Promise<string[]> {
    if (ids.length === 0) return [];
    const copies = await this.layout.copies(await this.shared.scanner.all(search), search.job);
    return descendantsOf(
      ids.map((id) => sessionOfRemains(id) ?? id),
      copies,
    );
  }

  remove(
    items: readonly Item[],
    disposal: Disposal,
    moment: Moment,
    secure?: (item: Item) => Promise<void>,
  ): Promise<Report> {
    return removeItems(this.shared, items, disposal, moment, secure).finally(() => this.sizes.clear());
  }

  isInterrupted(): boolean {
    return this.shared.mover.unfinished().length > 0;
  }

  recover(): void {
    this.sizes.clear();
    this.shared.mover.recover();
    eraseDoomed(this.ref.root);
    this.shared.scanner.relistNextTime();
    this.shared.forgetReturnsOfAbsent();
  }

  private sessionOf(
    session: Scanned,
    { isLive, isPinned = false, deletesAt = null, risk = null }: Standing,
    sharedStamp: string,
  ): Session {
    const { bytes, unmeasured, fingerprint, lastingStamp, description } = session;
    const { parentId, needs, turns, holdsWork, updatedAt } = description;
    const problem = description.problem ?? unmeasured;
    // The agent's name and pin are saved with a copy, so a copy without them is behind.
    const content = [lastingStamp, updatedAt, this.shared.nameOf(session), isPinned].join();
    const contentStamp = createHash('sha1').update(content).digest('base64url');
    return {
      ...placeOf(session),
      parentId,
      needs,
      turns,
      holdsWork,
      deletesAt,
      risk,
      problem,
      fingerprint,
      state: isLive ? 'live' : problem !== null ? 'unreadable' : holdsWork ? 'completed' : 'empty',
      bytes: unmeasured === null ? bytes : null,
      titleStamp: `${session.modifiedAt} ${contentStamp}`,
      pin: isPinned ? { by: 'owner', reason: null } : null,
      contentStamp: unmeasured === null ? contentStamp + sharedStamp : '',
    };
  }
}

/** Makes a kind of store from its layout. */
export const fileStore = (layoutOf: (root: string) => Layout): new (ref: StoreRef) => Store =>
  class extends FileStore {
    constructor(ref: StoreRef) {
      super(ref, layoutOf(ref.root));
    }
  };
