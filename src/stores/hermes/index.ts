import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { reclaimOf } from '../../core/advice';
import { totalBytes, type Item, type Plan } from '../../core/items';
import { planByCutoff } from '../../core/plan';
import type { Policy, PolicyInput } from '../../core/policy';
import { dayCount } from '../../core/wording/words';
import type { Handover, Moment, OwnAutoPrune, SharedEstimate, Transcripts } from '../abilities';
import { RowArchiving } from '../database/archiving';
import { exportTables } from '../database/exporting';
import { DatabaseStore } from '../database/store';
import { compactionNotes, shareOut, usageAround } from '../database/usage';
import { countLimit, onlyLimits, readLimit, wholeOrNone } from '../limits';
import { rowsWithoutSession } from '../passed-over';
import type { Contents, Scan, Store, StoreRef } from '../store';
import { HermesAutoPrune } from './auto-prune';
import { readTitle, recalledHabits, takeCensus, type Census, type Habits } from './census';
import { handoverFor, resumeCommand } from './commands';
import { DEFAULT_RETENTION_DAYS, HermesConfig } from './config';
import { EstimateFile } from './estimate-file';
import { selectionsOf } from './exporting';
import { DATABASE } from './locator';
import { inspect, timeOf } from './schema';
import { cutoffOf, selectionOf, sessionsOf } from './selection';
import { distrustOf, open } from './transcripts';
import { chainNotes } from './warnings';

/** Before any scan, only a build that has left us its estimate is described, and those are the newest. */
const UNSCANNED: Habits = { build: { hasPins: true, prunesByStart: false } };

/** The home of one Hermes profile. Its database is only ever opened read-only: writers have corrupted it. */
export default class HermesStore extends DatabaseStore<Census> implements Store {
  readonly owner = 'Hermes';
  readonly handover: Handover;
  readonly ownSettings: HermesConfig;
  readonly ownAutoPrune: OwnAutoPrune;
  readonly sharedEstimate: SharedEstimate;
  readonly transcripts: Transcripts = {
    open: (id, job) => open(this.database, id, job),
    distrustOf: (id) => distrustOf(this.database, id),
    resumeCommand: (id) => resumeCommand(this.ref.root, id),
  };
  readonly archiving = new RowArchiving({
    stamp: () => this.database.stamp(),
    startOf: (id) =>
      this.database.read((connection) =>
        connection.number(`SELECT ${timeOf('started_at')} FROM sessions WHERE id = ?`, id),
      ),
    exportOf: (id) => exportTables(this.database, id, (connection) => selectionsOf(inspect(connection))),
    open,
    distrustOf,
  });

  private readonly schema = this.database.remember(() => this.database.read(inspect));
  /** Unlike the census, it outlasts `dropMeasurements`, so that commands can be worded for a preview that has been made. */
  private lastScan: Pick<Census, 'rows' | keyof Habits> & { now: number } = { ...UNSCANNED, rows: new Map(), now: 0 };

  constructor(ref: StoreRef) {
    super(ref, DATABASE);
    this.handover = handoverFor(
      ref.root,
      () => this.lastScan.build,
      (days) => selectionOf(this.lastScan, cutoffOf(days, this.lastScan.now)),
    );
    this.ownSettings = new HermesConfig(ref.root);
    this.ownAutoPrune = new HermesAutoPrune(
      ref.root,
      this.ownSettings,
      (recall) => this.census ?? (recall && recalledHabits(recall)) ?? this.lastScan,
    );
    this.sharedEstimate = new EstimateFile(this.database.path, () => this.census?.totalWeight);
  }

  get lacksPins(): boolean {
    return !this.lastScan.build.hasPins;
  }

  /** Hermes' 0 days means everything, while in our `maxAgeDays` it means no limit. */
  parsePolicy(input: PolicyInput): { retentionDays: number | null } {
    onlyLimits(input, ['retentionDays', 'maxAgeDays'], this.owner);
    return {
      retentionDays: readLimit(
        input,
        'maxAgeDays',
        countLimit,
        readLimit(input, 'retentionDays', wholeOrNone, DEFAULT_RETENTION_DAYS),
      ),
    };
  }

  describePolicy({ retentionDays }: Policy): string {
    if (retentionDays == null) return t`keep everything`;
    return this.lastScan.build.prunesByStart
      ? t`keep ended sessions for ${dayCount(retentionDays)} after they began`
      : t`keep ended sessions for ${dayCount(retentionDays)} after their last activity`;
  }

  async scan(moment: Moment): Promise<Scan> {
    const { policy, now, job } = moment;
    const { database } = this;
    const census = await this.currentCensus(() => takeCensus(database, this.schema(), moment));
    const { totalWeight, build } = census;
    this.lastScan = { ...census, now };
    const ownDays = this.ownAutoPrune.read(now).on ? this.ownSettings.daysOfAutoPrune(build) : null;
    const cutoff = cutoffOf(this.parsePolicy(policy).retentionDays, now);
    // As in Hermes' own advice, the estimate goes by the size of this one file.
    const size = database.size(fs.statSync(database.path).size);
    const shrinkableBytes = Math.max(0, size.bytes - database.leastBytes());
    return {
      sessions: sessionsOf(census, now, cutoff, ownDays),
      ...(await usageAround(database.path, shareOut(database.path, size, totalWeight), job)),
      passedOver: census.hasMessagesWithoutSession ? [rowsWithoutSession(database.path)] : [],
      reclaimOf: (items) => reclaimOf(shrinkableBytes, totalBytes(items), totalWeight),
      notes: [
        ...compactionNotes(size),
        ...(ownDays === null ? [] : chainNotes(selectionOf(census, cutoffOf(ownDays, now)))),
      ],
    };
  }

  plan({ sessions }: Contents, { policy, now }: Omit<Moment, 'job'>): Plan {
    const { rows, build } = this.lastScan;
    const dated = build.prunesByStart
      ? sessions.map((session) => ({ ...session, updatedAt: rows.get(session.id)?.rawStart ?? null }))
      : sessions;
    return planByCutoff(dated, cutoffOf(this.parsePolicy(policy).retentionDays, now), 'age');
  }

  has({ id }: Pick<Item, 'id'>): boolean {
    this.schema();
    return this.hasRow('sessions', 'id', id);
  }

  titleOf(id: string): string {
    return (
      this.census?.rows.get(id)?.title ?? this.database.read((connection) => readTitle(connection, this.schema(), id))
    );
  }
}
