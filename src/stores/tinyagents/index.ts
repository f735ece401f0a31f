import { t } from '@vscode/l10n';
import { tableOf, type Item } from '../../core/items';
import { emptyReport, type Report } from '../../core/job';
import type { Policy } from '../../core/policy';
import { describeLimits } from '../../core/wording/words';
import { childPath, statOf } from '../../system/files';
import { DatabaseFile } from '../../system/sqlite/database-file';
import type { Compacting, Moment, Repairs, Transcripts, Trimming } from '../abilities';
import type { Disposal, Scan, Store, StoreRef } from '../store';
import { compact, previewCompaction } from './compacting';
import { DATABASE } from './locator';
import { earlyMessages, rangeOf } from './old-rows';
import { orphansDue, parsePolicy, parts, plan } from './policy';
import { reclaimOf, treesOf, type Tree } from './reclaim';
import { reindex } from './reindexing';
import { removeItems } from './remove-rows';
import { Scanner } from './scanner';
import { inspect, isTable, type Schema } from './schema';
import { judgedAt, readSession } from './sessions';
import { distrustOf, openTranscript } from './transcripts';
import { RowTrash } from './trash';
import { notesOn, usageOf } from './usage';

/** A host's `session_db` folder. We never create or migrate its database. */
export default class TinyagentsStore implements Store {
  readonly owner = 'tinyagents';
  readonly needsCompacting = true;
  readonly parsePolicy = parsePolicy;
  readonly plan = plan;
  readonly parts = parts();
  readonly trash: RowTrash;
  readonly transcripts: Transcripts = {
    open: (id, job) => openTranscript(this.database, this.schema(), id, job),
    distrustOf: (id) => distrustOf(this.database, id),
  };
  readonly repairs: Repairs = {
    reindex: (ids, named, _, moment) => reindex(this.database, named ? ids : undefined, moment),
  };
  readonly compacting: Compacting = {
    preview: () => this.compaction(),
    sizes: () => ({ database: this.database.bytes, trash: this.trash.bytes }),
    run: (job) => compact(this.database, job),
  };
  readonly trim: Trimming = (id, keepLast) =>
    this.database.read((connection) => earlyMessages(connection, this.schema(), id, keepLast));

  private readonly database: DatabaseFile;
  private readonly schema: () => Schema;
  private readonly compaction: Compacting['preview'];
  private readonly trees: () => Tree[];
  private readonly scanner: Scanner;

  constructor(readonly ref: StoreRef) {
    const database = (this.database = new DatabaseFile(childPath(ref.root, DATABASE)));
    this.schema = database.remember(() => database.read(inspect));
    this.compaction = database.remember(() => previewCompaction(database));
    this.trees = database.remember(() => database.read(treesOf));
    this.scanner = new Scanner(database, this.schema);
    this.trash = new RowTrash(ref.root, database.path);
  }

  describePolicy(policy: Policy): string {
    return describeLimits(parsePolicy(policy), t`keep everything`);
  }

  readOnlyCause(): string | null {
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
    const census = await this.scanner.takeCensus(moment.job);
    const sessions = [...census.sessions.values()].map((each) => judgedAt(each, moment.now));
    const compaction = this.compaction();
    const orphans = orphansDue(census.orphans, moment);
    return {
      sessions,
      parts: [...orphans, ...(await this.scanner.findOldRows(census, moment))],
      ...(await usageOf(this.database.path, census, compaction, moment.job)),
      reclaimOf: (items) => (items.length === 0 ? 0 : reclaimOf(items, census, this.trees())),
      notes: notesOn(census, orphans, compaction),
    };
  }

  forget(): void {
    this.scanner.forget();
  }

  has(item: Pick<Item, 'id' | 'kind'>): boolean {
    const count = (sql: string, key: string | number): boolean =>
      this.database.read((connection) => connection.number(sql, key) > 0);
    if (item.kind === 'session') return count('SELECT count(*) FROM sessions WHERE id = ?', item.id);
    return isTable(tableOf(item)) && count(`SELECT count(*) FROM ${tableOf(item)} WHERE rowid = ?`, rangeOf(item)[0]);
  }

  titleOf(id: string, batch?: string): string {
    if (batch !== undefined) return this.trash.titleOf(id, batch);
    const scanned = this.scanner.lastCensus?.sessions.get(id);
    return (scanned ?? this.database.read((connection) => readSession(connection, this.schema(), id)))?.title ?? id;
  }

  pathOf(): string {
    return this.database.path;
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
