import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { indexById, totalBytes, type Item } from '../../core/items';
import type { Report } from '../../core/job';
import { protectionOfPart } from '../../core/plan';
import { refusal } from '../../core/wording/refusals';
import { removeFile } from '../../system/entries';
import { childPath, statOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import type { Departure, Moment } from '../abilities';
import { eraseDoomed } from '../files/eraser';
import { KEEPER_FOLDER, trashCategory } from '../files/folder-trash';
import { uncountedIn, usageOf } from '../files/usage';
import { misnamedAt } from '../passed-over';
import type { CategoryKind, Disposal, LeftoverSearch, Note, Scan, Store, StoreRef } from '../store';
import { RetentionConfig } from './config';
import { Container } from './container';
import { assertRemovable, whileIdle, withoutActivity } from './guard';
import { Histories, REPOSITORY, type History } from './histories';
import { recordDeparture } from './ledger';
import { SHADOW_ROOT } from './locator';
import { describePolicy, dueDebris, expiryOf, parsePolicy, plan } from './policy';
import { HistoryTrash, shelved } from './trash';
import { findWorkspaces, type Workspaces } from './workspaces';

/** During a removal, the workspaces are listed again at least this often. */
const RELIST_MS = 100;

/** Agent Zero's `.time_travel` folder, seen from the host. */
export default class AgentZeroStore implements Store {
  readonly owner = 'Agent Zero';
  readonly sessionKind = 'history';
  readonly parsePolicy = parsePolicy;
  readonly describePolicy = describePolicy;
  readonly plan = plan;
  readonly trash: HistoryTrash;
  readonly ownSettings: RetentionConfig;

  private readonly shadowRoot: string;
  private readonly container: Container;
  private readonly histories: Histories;
  private readonly sizes = new MeasurementCache();
  private readonly titles = new Map<string, string>();

  constructor(readonly ref: StoreRef) {
    this.shadowRoot = childPath(ref.root, SHADOW_ROOT);
    this.container = new Container(path.dirname(ref.root));
    this.histories = new Histories(this.shadowRoot, this.container);
    this.trash = new HistoryTrash(ref.root);
    this.ownSettings = new RetentionConfig(ref.root, () => this.histories.lastActivity());
  }

  readOnlyCause(): string | null {
    const link = [this.ref.root, this.shadowRoot].find((folder) => statOf(folder)?.isSymbolicLink());
    return link === undefined ? null : t`This store is read-only because ${link} is a link.`;
  }

  async scan(moment: Moment): Promise<Scan> {
    if (!statOf(this.shadowRoot)) throw new KeeperError('unavailable', t`${this.shadowRoot} is not there.`);
    const ids = this.histories.ids();
    const workspaces = this.workspacesOf(ids);
    const histories: History[] = [];
    for (const [position, id] of ids.entries()) {
      moment.job.progress(position, ids.length);
      histories.push(await this.histories.read(id, workspaces, moment));
    }
    const { limits, sweeps } = this.ownSettings.read();
    const sessions = histories.map(({ session, title, isOrphanToOwner }) => {
      this.titles.set(session.id, title);
      const deletesAt = session.exemption ? null : expiryOf(session, isOrphanToOwner, limits);
      const why = isOrphanToOwner ? t`it belongs to no workspace in its settings` : t`it is past the age limit`;
      return { ...session, deletesAt, risk: moment.now > (deletesAt ?? Infinity) ? why : null };
    });

    const others = uncountedIn(this.ref.root, [this.shadowRoot]).concat(
      uncountedIn(
        this.shadowRoot,
        ids.map((id) => this.pathOf({ id })),
      ),
    );
    const places = [{ path: this.shadowRoot, bytes: totalBytes(sessions) }];
    const usage = await usageOf(this.ref.root, { sessions: places, others, kindOf }, this.sizes, moment.job);
    const asHistories = { label: t`Histories`, why: t`Pruned by Agent Zero's limits.` };
    return {
      sessions,
      parts: histories.flatMap(({ debris }) => dueDebris(debris, moment.policy, moment.now)),
      bytes: usage.bytes,
      unmeasured: sessions.find(({ bytes }) => bytes === null)?.problem ?? usage.unmeasured,
      categories: usage.categories.map((each) => (each.id === 'sessions' ? { ...each, ...asHistories } : each)),
      passedOver: others
        .filter((place) => path.dirname(place) === this.shadowRoot && fs.existsSync(childPath(place, REPOSITORY)))
        .map((place) => misnamedAt(place, this.owner)),
      notes: notesOn(workspaces, histories, sweeps?.isOff),
    };
  }

  async leftovers(search: LeftoverSearch): Promise<Item[]> {
    const sessions = indexById(search.sessions);
    return ((await this.scan(search)).parts ?? []).filter((part) => !protectionOfPart(part, sessions));
  }

  /** An id is the hash of a workspace's path inside the container, which all installations share. */
  isCommonId(): boolean {
    return true;
  }

  dropMeasurements(): void {
    this.histories.forget();
    this.sizes.clear();
  }

  has(item: Pick<Item, 'id'>): boolean {
    return statOf(this.pathOf(item)) !== undefined;
  }

  titleOf(id: string): string {
    return this.titles.get(id) ?? id;
  }

  pathOf({ id }: Pick<Item, 'id'>): string {
    return path.join(this.shadowRoot, id);
  }

  async remove(items: readonly Item[], disposal: Disposal, moment: Moment): Promise<Report> {
    let found: { at: number; workspaces: Workspaces } | undefined;
    const report = await this.trash.disposeEach(items, disposal, moment.job, (item, dispose) =>
      whileIdle(this.shadowRoot, item.holder ?? item.id, async () => {
        if (!this.has(item)) throw refusal('changed');
        assertRemovable(this.pathOf(item));
        if (!found || Date.now() - found.at > RELIST_MS)
          found = { at: Date.now(), workspaces: this.workspacesOf(this.histories.ids()) };
        const { session, debris } = await this.histories.read(item.holder ?? item.id, found.workspaces, moment);
        const present = item.holder === undefined ? session : debris.find(({ id }) => id === item.id);
        if (present?.fingerprint !== item.fingerprint) throw refusal('changed');
        const target = this.pathOf(item);
        // A lock is never worth restoring, so delete it permanently.
        if (item.kind === 'lock') withoutActivity(target, () => removeFile(target));
        else withoutActivity(target, () => dispose(target, shelved(item.id)));
      }),
    );
    this.sizes.clear();
    return report;
  }

  recordDeparture(departure: Departure): void {
    const isOff = this.ownSettings.read().sweeps?.isOff;
    // If workspaces are in doubt we removed no history, so Agent Zero's own cleanup must still run.
    const isPartial = departure.sweep === 'whole' && this.workspacesOf(this.histories.ids()).doubt !== null;
    recordDeparture(this.ref.root, { ...departure, sweep: isOff ? null : isPartial ? 'partial' : departure.sweep });
  }

  recover(): void {
    this.sizes.clear();
    eraseDoomed(this.ref.root);
  }

  private workspacesOf(ids: readonly string[]): Workspaces {
    const workspaces = findWorkspaces(this.container);
    if (ids.length > 0 && !ids.some((id) => workspaces.paths.has(id)))
      workspaces.doubt ??= t`No history matches any workspace, so ${this.container.usr} may not be the container's /a0/usr.`;
    return workspaces;
  }
}

const kindOf = (name: string): CategoryKind =>
  name === KEEPER_FOLDER
    ? trashCategory([])
    : { id: 'other', label: t`Logs and unknown files`, why: t`Never cleaned.` };

function notesOn(
  { doubt, hasNoProjects, isWorkdirUnsure }: Workspaces,
  histories: readonly History[],
  isOff = false,
): Note[] {
  const notes: Note[] = [];
  if (doubt !== null) {
    notes.push({ text: t`No history is removed`, detail: t`It is unknown which workspaces still exist. ${doubt}` });
  } else if (histories.some(({ session }) => session.condition === 'unknown')) {
    const detail = hasNoProjects
      ? t`The projects folder is empty, so it may be mounted separately.`
      : isWorkdirUnsure
        ? t`No file names the workdir, so they may be of one that only the container knows. Save Agent Zero's settings to end the doubt.`
        : t`No chat can be seen, so the chats folder may be mounted separately.`;
    notes.push({ text: t`Some histories without a workspace are kept`, detail });
  }
  if (isOff)
    notes.push({
      text: t`Retention is off`,
      detail: t`Agent Zero's settings keep everything.`,
      remedy: 'configureRetention',
    });
  return notes;
}
