import { t } from '@vscode/l10n';
import { tableOf, type Item } from '../../core/items';
import { emptyReport, type Report } from '../../core/job';
import type { Policy } from '../../core/policy';
import { describeLimits } from '../../core/wording/words';
import { statOf } from '../../system/files';
import type { Compacting, Moment, Repairs, Transcripts, Trimming } from '../abilities';
import { DatabaseStore } from '../database/store';
import { compactionNotes } from '../database/usage';
import type { Disposal, Scan, Store, StoreRef } from '../store';
import { findOldRows, takeCensus, type Census } from './census';
import { compact, previewCompaction } from './compacting';
import { DATABASE } from './locator';
import { earlyMessages, rangeOf } from './old-rows';
import { orphansDue, parsePolicy, parts, plan } from './policy';
import { reclaimOf, treesOf } from './reclaim';
import { reindex } from './reindexing';
import { removeItems } from './remove-rows';
import { inspect, isTable } from './schema';
import { judgedAt, readSession } from './sessions';
import { distrustOf, openTranscript } from './transcripts';
import { RowTrash } from './trash';
import { notesOn, usageOf } from './usage';

/** A host's `session_db` folder. We never create or migrate its database. */
export default class TinyagentsStore extends DatabaseStore<Census> implements Store {
  readonly owner = 'tinyagents';
  readonly parsePolicy = parsePolicy;
  readonly plan = plan;
  readonly parts = parts();
  override readonly trash = new RowTrash(this.ref.root, this.database.path);
  readonly transcripts: Transcripts = {
    open: (id, job) => openTranscript(this.database, this.schema(), id, job),
    distrustOf: (id) => distrustOf(this.database, id),
  };
  readonly repairs: Repairs = {
    reindex: (ids, named, _, moment) => reindex(this.database, named ? ids : undefined, moment),
  };
  readonly compacting: Compacting = {
    preview: () => previewCompaction(this.database),
    sizes: () => ({ database: this.database.bytes, trash: this.trash.bytes }),
    run: (job) => compact(this.database, job),
  };
  readonly trim: Trimming = (id, keepLast) =>
    this.database.read((connection) => earlyMessages(connection, this.schema(), id, keepLast));

  private readonly schema = this.database.remember(() => this.database.read(inspect));
  private readonly trees = this.database.remember(() => this.database.read(treesOf));

  constructor(ref: StoreRef) {
    super(ref, DATABASE);
  }

  describePolicy(policy: Policy): string {
    return describeLimits(parsePolicy(policy), t`keep everything`);
  }

  override readOnlyCause(): string | null {
    const link = [this.ref.root, this.database.path].find((file) => statOf(file)?.isSymbolicLink());
    if (link !== undefined) return t`This store is read-only because ${link} is a link.`;
    try {
      return this.schema().readOnlyCause;
    } catch {
      // Operations that need the database report this error themselves. Emptying the trash does not need it.
      return null;
    }
  }

  async scan(moment: Moment): Promise<Scan> {
    const { database } = this;
    const census = await this.currentCensus(() => takeCensus(database, this.schema, moment.job));
    const size = database.size();
    const orphans = orphansDue(census.orphans, moment);
    return {
      sessions: [...census.sessions.values()].map((each) => judgedAt(each, moment.now)),
      parts: [...orphans, ...(await findOldRows(database, this.schema(), census, moment))],
      ...(await usageOf(database.path, census, size, moment.job)),
      reclaimOf: (items) => (items.length === 0 ? 0 : reclaimOf(items, census, this.trees())),
      notes: [...notesOn(census, orphans), ...compactionNotes(size)],
    };
  }

  has(item: Pick<Item, 'id' | 'kind'>): boolean {
    if (item.kind === 'session') return this.hasRow('sessions', 'id', item.id);
    return isTable(tableOf(item)) && this.hasRow(tableOf(item), 'rowid', rangeOf(item)[0]);
  }

  titleOf(id: string, batch?: string): string {
    if (batch !== undefined) return this.trash.titleOf(id, batch);
    const scanned = this.census?.sessions.get(id);
    return (scanned ?? this.database.read((connection) => readSession(connection, this.schema(), id)))?.title ?? id;
  }

  async remove(items: readonly Item[], disposal: Disposal, moment: Moment): Promise<Report> {
    if (items.length === 0) return emptyReport();
    const openBatch =
      disposal === 'permanent' ? undefined : () => this.trash.begin(disposal.batch, new Set(items.map(({ id }) => id)));
    try {
      return await removeItems(this.database.path, items, openBatch, moment);
    } finally {
      this.recover();
    }
  }

  recover(): void {
    this.trash.recover();
  }
}
