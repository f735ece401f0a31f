import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { CHECKPOINTS, totalBytes, type Item, type Plan } from '../../core/items';
import type { Report } from '../../core/job';
import { planByLimits } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { describeLimits } from '../../core/wording/words';
import { childPath, entriesOf, isRealFolder, statOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import type { Moment, PinMarkers, Relocating, Repairs, ResumeFiles, Transcripts } from '../abilities';
import { eraseDoomed } from '../files/eraser';
import { FolderTrash } from '../files/folder-trash';
import type { Contents, Disposal, LeftoverSearch, Scan, Store, StoreRef, Trash } from '../store';
import { VtcodeArchiving } from './archiving';
import { checkpointStamp } from './beside';
import { whileGuarded } from './guard';
import { instructionSpace, RULES_FILE } from './instructions';
import { LOG, possibleParents, sessionPath, SESSIONS } from './layout';
import { LeftoverFinder } from './leftovers';
import { liftMarker, placeMarker } from './markers';
import { judgeAsOwner } from './owner-retention';
import { parsePolicy } from './policy';
import { relocatingOf } from './relocating';
import { itemPath, removeItems } from './remove-folders';
import { VtcodeRepairs } from './repairs';
import { isFork } from './resume-archive';
import { resumeCommand, resumeFilesOf } from './resuming';
import { exposedIn, listFolders, sessionsOf } from './scanner';
import { titleOf } from './titles';
import { findForks, findTraces } from './traces';
import { readerOf, sourceOf } from './transcripts';
import { VtcodeTrash } from './trash';
import { categorise, partsOf } from './usage';

/** A workspace's `.vtcode` folder, as VT Code 0.147 and later write it. */
export default class VtcodeStore implements Store {
  readonly owner = 'VT Code';
  readonly rulesFile = RULES_FILE;
  readonly instructionSpace = () => instructionSpace(this.root);
  readonly locksSessions = true;
  readonly parsePolicy = parsePolicy;
  readonly trash: Trash;
  readonly repairs: Repairs;
  readonly transcripts: Transcripts;
  readonly archiving: VtcodeArchiving;
  readonly resumeFiles: ResumeFiles;
  readonly relocating: Relocating;
  readonly isFork = isFork;
  readonly pinMarkers: PinMarkers = {
    place: (id, pin) => whileGuarded(this.root, id, (folder) => placeMarker(folder, pin)),
    lift: (id, evenOwners) => whileGuarded(this.root, id, (folder) => liftMarker(folder, evenOwners)),
    atRiskWithout: async (ids, moment) => {
      const { folders, locked } = await listFolders(this.root, moment);
      const unmarked = folders.map((folder) => (ids.has(folder.id) ? { ...folder, marker: null } : folder));
      return new Set(judgeAsOwner(exposedIn({ folders: unmarked, locked }), moment.now).doomed.keys());
    },
  };

  private readonly root: string;
  private readonly files: FolderTrash;
  private readonly sizes = new MeasurementCache();

  constructor(readonly ref: StoreRef) {
    this.root = ref.root;
    this.files = new FolderTrash(ref.root);
    this.trash = new VtcodeTrash(ref.root, this.files);
    this.transcripts = {
      open: (id, job) => readerOf(sourceOf(ref.root, id, job)),
      stampBeside: (id) => checkpointStamp(ref.root, id),
      changedAt: (id) => statOf(childPath(sessionPath(ref.root, id), LOG))?.ctimeMs,
      distrustOf: (id) => (possibleParents(id).length > 0 ? 'subagent' : null),
      resumeCommand,
    };
    this.archiving = new VtcodeArchiving(ref.root);
    this.resumeFiles = resumeFilesOf(ref.root);
    this.relocating = relocatingOf(ref.root);
    this.repairs = new VtcodeRepairs(ref.root);
  }

  describePolicy(policy: Policy): string {
    return describeLimits(parsePolicy(policy), t`keep every session that is not empty`);
  }

  readOnlyCause(): string | null {
    const link = [this.root, childPath(this.root, SESSIONS)].find((folder) => statOf(folder)?.isSymbolicLink());
    return link === undefined ? null : t`This store is read-only because ${link} is a link.`;
  }

  async scan({ policy, now, job, learn, changed }: Moment): Promise<Scan> {
    const listing = await listFolders(this.root, { learn, changed });
    const parts = [{ path: SESSIONS, bytes: totalBytes(listing.folders) + listing.strayBytes }];
    let unmeasured = listing.folders.find((folder) => folder.bytes === null)?.problem ?? null;
    for (const path of partsOf(this.root)) {
      const { bytes, error } = await this.sizes.measure(childPath(this.root, path), job);
      parts.push({ path, bytes });
      if (error) unmeasured ??= errorSentence(error);
    }
    const sessions = sessionsOf(listing, parsePolicy(policy).maxAgeDays, now);
    const sharedStampOf = await this.archiving.sharedFiles.stampsOf(
      sessions.map(({ id }) => id),
      { learn },
    );
    const hasCheckpoints = isRealFolder(this.root, [CHECKPOINTS]);
    for (const session of sessions) {
      // A killed turn's prompt is only in its checkpoint. It can be all of a session's work, and its title.
      const checkpoints = hasCheckpoints ? checkpointStamp(this.root, session.id) : '';
      if (session.turns === 0) session.titleStamp = `${session.titleStamp ?? ''}${checkpoints}`;
      if (checkpoints !== '') session.holdsWork = true;
      if (checkpoints !== '' && session.state === 'empty') session.state = 'completed';
      if (session.contentStamp !== '') session.contentStamp += sharedStampOf(session.id) + checkpoints;
    }
    const passedOver = this.archiving.sharedFiles.passedOver();
    return { sessions, bytes: totalBytes(parts), unmeasured, categories: categorise(this.root, parts), passedOver };
  }

  async leftovers(search: LeftoverSearch): Promise<Item[]> {
    // For display, the scan that found `search.sessions` is recent enough.
    const { folders } = await listFolders(this.root, { ...search, changed: search.forRemoval ? undefined : [] });
    return new LeftoverFinder(this.root, folders, search).find();
  }

  has(item: Pick<Item, 'id' | 'kind'>): boolean {
    return statOf(this.pathOf(item)) !== undefined;
  }

  sessionIds(): Set<string> {
    return new Set(entriesOf(childPath(this.root, SESSIONS)).map(({ name }) => name));
  }

  /** VT Code's migration names folders after the files that they came from. */
  isCommonId(id: string): boolean {
    return id.startsWith('traj-') || id.endsWith('.memory');
  }

  dropMeasurements(): void {
    this.sizes.clear();
  }

  plan({ sessions }: Contents, { policy, now }: Omit<Moment, 'job'>): Plan {
    return planByLimits(sessions, parsePolicy(policy), now);
  }

  titleOf(id: string, batch?: string): string {
    const folder = batch === undefined ? sessionPath(this.root, id) : this.trash.pathOf({ batch, kind: 'session', id });
    return titleOf(this.root, folder, id);
  }

  pathOf(item: Pick<Item, 'id' | 'kind'>): string {
    return itemPath(this.root, item);
  }

  filesOf: Store['filesOf'] = (item) => [this.pathOf(item)];

  tracesOf: Store['tracesOf'] = (ids, search) => findTraces(this.root, ids, search);

  forksOf: Store['forksOf'] = (ids, search) => findForks(this.root, ids, search);

  remove(
    items: readonly Item[],
    disposal: Disposal,
    moment: Moment,
    secure?: (item: Item) => Promise<void>,
  ): Promise<Report> {
    const parts = { root: this.root, files: this.files };
    // A scan during the removal may have measured the trash half full.
    return removeItems(parts, items, disposal, moment, secure).finally(() => this.sizes.clear());
  }

  recover(): void {
    this.sizes.clear();
    eraseDoomed(this.root);
  }
}
