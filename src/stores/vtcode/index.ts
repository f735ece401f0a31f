import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { totalBytes, type Item, type Plan, type Session } from '../../core/items';
import { changeEach, type Job, type Report } from '../../core/job';
import { planByLimits } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { refusal } from '../../core/refusals';
import { childPath, entriesOf, statOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import { FolderTrash } from '../folder-trash';
import type { Disposal, Moment, PinMarkers, Repairs, Scan, Store, StoreRef, Trash } from '../store';
import { isWrittenWithoutLock, whileGuarded, whileIdle } from './guard';
import { possibleParents, sessionPath, SESSIONS } from './layout';
import { hasMarker, liftMarker, placeMarker } from './markers';
import { describePolicy, parsePolicy } from './policy';
import { VtcodeRepairs } from './repairs';
import { Scanner, sessionsOf } from './scanner';
import { titleOf } from './titles';
import { VtcodeTrash } from './trash';

/** A workspace's `.vtcode` folder, as VT Code 0.147 and later write it. */
export class VtcodeStore implements Store {
  readonly owner = 'VT Code';
  readonly parsePolicy = parsePolicy;
  readonly trash: Trash;
  readonly repairs: Repairs;
  readonly pinMarkers: PinMarkers = {
    place: (id, pin) => whileGuarded(this.root, id, (folder) => placeMarker(folder, pin)),
    lift: (id, evenOwners) => whileGuarded(this.root, id, (folder) => liftMarker(folder, evenOwners)),
  };

  private readonly root: string;
  private readonly scanner: Scanner;
  private readonly files: FolderTrash;
  private readonly sizes = new MeasurementCache();

  constructor(readonly ref: StoreRef) {
    this.root = ref.root;
    this.scanner = new Scanner(ref.root);
    this.files = new FolderTrash(ref.root);
    this.trash = new VtcodeTrash(ref.root, this.files, this.scanner);
    this.repairs = new VtcodeRepairs(ref.root, this.scanner);
  }

  describePolicy(policy: Policy): string {
    return describePolicy(parsePolicy(policy));
  }

  readOnlyCause(): string | null {
    const link = [this.root, childPath(this.root, SESSIONS)].find((folder) => statOf(folder)?.isSymbolicLink());
    return link === undefined ? null : t`This store is read-only because ${link} is a link.`;
  }

  async scan({ policy, now, job }: Moment): Promise<Scan> {
    const listing = await this.scanner.list(job);
    let bytes = totalBytes(listing.folders) + listing.strayBytes;
    let unmeasured = listing.folders.find((folder) => folder.bytes === null)?.problem ?? null;
    for (const { name } of entriesOf(this.root)) {
      if (name === SESSIONS) continue;
      const measured = await this.sizes.measure(childPath(this.root, name), job);
      bytes += measured.bytes;
      if (measured.error) unmeasured ??= errorSentence(measured.error);
    }
    return { sessions: sessionsOf(listing, parsePolicy(policy).maxAgeDays, now), bytes, unmeasured };
  }

  forget(): void {
    this.scanner.forget();
    this.sizes.clear();
  }

  plan(sessions: readonly Session[], policy: Policy, now: number): Plan {
    return planByLimits(sessions, parsePolicy(policy), now);
  }

  titleOf(id: string, batch?: string): string {
    const folder = batch === undefined ? this.pathOf({ id }) : this.trash.pathOf({ batch, kind: 'session', id });
    return titleOf(this.root, folder, id);
  }

  pathOf({ id }: Pick<Item, 'id'>): string {
    return sessionPath(this.root, id);
  }

  async remove(items: readonly Item[], disposal: Disposal, job: Job): Promise<Report> {
    const dispose = this.files.disposer(disposal);
    const report = await changeEach(items, job, (item) =>
      whileIdle(this.root, item.id, async (path) => {
        const family = [item.id, ...possibleParents(item.id)];
        const folder = await this.scanner.read(item.id, job);
        if (family.some((id) => hasMarker(sessionPath(this.root, id)))) throw refusal('pinned');
        if (folder?.fingerprint !== item.fingerprint) throw refusal('changed');
        if (!folder.readable) throw refusal('unreadable');
        if (isWrittenWithoutLock(folder, Date.now())) throw refusal('live');
        dispose(path, item);
      }),
    );
    if (disposal !== 'permanent') this.files.tidy([disposal.batch]);
    return report;
  }

  recover(): void {
    this.sizes.clear();
    this.files.recover();
  }
}
