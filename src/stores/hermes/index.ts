import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { reclaimOf } from '../../core/advice';
import type { Distrust } from '../../core/backfill/outcomes';
import { totalBytes, type Item, type Plan } from '../../core/items';
import { planByCutoff } from '../../core/plan';
import type { Policy, PolicyInput } from '../../core/policy';
import { dayCount } from '../../core/wording/words';
import { childPath } from '../../system/files';
import { DatabaseFile } from '../../system/sqlite/database-file';
import type { Handover, Moment, OwnAutoPrune, SharedEstimate, Transcripts } from '../abilities';
import { backupsOf, compactionNotes, shareOut } from '../database-usage';
import { distrustOfChannel } from '../database/rows';
import { countLimit, onlyLimits, readLimit, wholeOrNone } from '../limits';
import { NO_TRASH, type Contents, type Memo, type Scan, type Store, type StoreRef } from '../store';
import { HermesAutoPrune } from './auto-prune';
import { isOutdated, readTitle, rememberedRuns, takeCensus, type Census, type SessionRow } from './census';
import { chainNotes } from './chain-warnings';
import { handoverFor } from './commands';
import { DEFAULT_RETENTION_DAYS, HermesConfig } from './config';
import { EstimateFile } from './estimate-file';
import { DATABASE } from './locator';
import { inspect, type Schema } from './schema';
import { cutoffOf, isSubagent, selectionOf, sessionsOf } from './selection';
import { openTranscript } from './transcripts';

/** The home of one Hermes profile. Its database is only ever opened read-only: writers have corrupted it. */
export default class HermesStore implements Store {
  readonly owner = 'Hermes';
  readonly needsCompacting = true;
  readonly trash = NO_TRASH;
  readonly handover: Handover;
  readonly ownSettings: HermesConfig;
  readonly ownAutoPrune: OwnAutoPrune;
  readonly sharedEstimate: SharedEstimate;
  readonly transcripts: Transcripts = {
    open: (id, job) => openTranscript(this.database, this.schema(), id, job),
    distrustOf: (id) => this.distrustOf(id),
  };

  private readonly database: DatabaseFile;
  private readonly schema: () => Schema;
  private readonly usedBytes: () => number;
  private census: (Census & { stamp: string }) | undefined;
  /** Unlike the census, it outlasts `forget`, so that commands can be worded for a preview that has been made. */
  private lastScan = { rows: new Map<string, SessionRow>(), now: 0 };

  constructor(
    readonly ref: StoreRef,
    private readonly memo: Memo,
  ) {
    const database = (this.database = new DatabaseFile(childPath(ref.root, DATABASE)));
    this.schema = database.remember(() => database.read(inspect));
    this.usedBytes = database.remember(() => database.usedBytes());
    this.handover = handoverFor(ref.root, (days) => selectionOf(this.lastScan.rows, cutoffOf(days, this.lastScan.now)));
    this.ownSettings = new HermesConfig(ref.root);
    this.ownAutoPrune = new HermesAutoPrune(ref.root, this.ownSettings, () =>
      this.census ? this.census.runs : rememberedRuns(memo),
    );
    this.sharedEstimate = new EstimateFile(database.path, () => this.census?.totalWeight);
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
    return retentionDays == null
      ? t`keep everything`
      : t`keep ended sessions for ${dayCount(retentionDays)} after their last activity`;
  }

  readOnlyCause(): null {
    return null;
  }

  async scan({ policy, now, job }: Moment): Promise<Scan> {
    const stamp = this.database.stamp();
    if (this.census?.stamp !== stamp || isOutdated(this.census, now))
      this.census = { ...(await takeCensus(this.database, this.schema(), this.memo, now, job)), stamp };
    const { rows, totalWeight } = this.census;
    this.lastScan = { rows, now };
    const own = this.ownAutoPrune.read(now).on ? this.parsePolicy(this.ownSettings.read().limits) : undefined;
    const ownCutoff = own ? cutoffOf(own.retentionDays, now) : null;
    const cutoff = cutoffOf(this.parsePolicy(policy).retentionDays, now);
    // As in Hermes' own advice, the estimate goes by the size of this one file.
    const bytes = fs.statSync(this.database.path).size;
    const slackBytes = Math.max(0, bytes - this.usedBytes());
    const { category: backups, unmeasured } = await backupsOf(this.database.path, job);
    return {
      sessions: sessionsOf(rows, now, cutoff, ownCutoff),
      bytes: bytes + backups.bytes,
      unmeasured,
      categories: [
        ...shareOut(this.database.path, { bytes, slackBytes }, totalWeight),
        ...(backups.bytes > 0 ? [backups] : []),
      ],
      reclaimOf: (items) => reclaimOf(bytes, totalBytes(items), totalWeight),
      notes: [
        ...compactionNotes({ bytes, slackBytes }),
        ...(ownCutoff === null ? [] : chainNotes(selectionOf(rows, ownCutoff))),
      ],
    };
  }

  forget(): void {
    this.census = undefined;
  }

  plan({ sessions }: Contents, { policy, now }: Omit<Moment, 'job'>): Plan {
    return planByCutoff(sessions, cutoffOf(this.parsePolicy(policy).retentionDays, now), 'age');
  }

  has({ id }: Pick<Item, 'id'>): boolean {
    this.schema();
    return this.database.read((connection) => connection.number('SELECT count(*) FROM sessions WHERE id = ?', id) > 0);
  }

  titleOf(id: string): string {
    return (
      this.census?.rows.get(id)?.title ?? this.database.read((connection) => readTitle(connection, this.schema(), id))
    );
  }

  pathOf(): string {
    return this.database.path;
  }

  private distrustOf(id: string): Distrust | null {
    const row = this.census?.rows.get(id);
    return row && isSubagent(row) ? 'subagent' : distrustOfChannel(row?.source ?? 'unknown');
  }
}
