import { t } from '@vscode/l10n';
import { tableOf, type Item } from '../../core/items';
import { changeEach, mergeReports, type Report } from '../../core/job';
import type { Policy } from '../../core/policy';
import { describeLimits } from '../../core/wording/words';
import { statOf } from '../../system/files';
import { LIST, quoteName } from '../../system/sqlite/connection';
import { maybeText } from '../../system/sqlite/values';
import type { Compacting, Moment, Repairs, Transcripts, Trimming } from '../abilities';
import { RowArchiving } from '../database/archiving';
import { exportTables } from '../database/exporting';
import { DatabaseStore } from '../database/store';
import { compactionNotes } from '../database/usage';
import { eraseDoomed } from '../files/eraser';
import { rowsWithoutSession } from '../passed-over';
import type { Disposal, Scan, Store, StoreRef, Trace } from '../store';
import { findOldRows, takeCensus, type Census } from './census';
import { compact, previewCompaction } from './compacting';
import { DATABASE } from './locator';
import { orphansDue, parsePolicy, parts, plan } from './policy';
import { receive } from './receiving';
import { reclaimOf, treesOf } from './reclaim';
import { reindex } from './reindexing';
import { removeItems } from './remove-rows';
import { earlyMessages, rangeOf } from './row-sets';
import { instantOf, isTable, otherTablesOf, readOnlyCauseOf, SESSION_ROWS } from './schema';
import { judgedAt, readSession } from './sessions';
import { distrustOf, open } from './transcripts';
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
    open: (id, job) => open(this.database, id, job),
    distrustOf: (id) => distrustOf(this.database, id),
  };
  readonly archiving = new RowArchiving({
    stamp: () => this.database.stamp(),
    startOf: (id) =>
      instantOf(
        this.database.read((connection) =>
          connection.column(maybeText, 'SELECT started_at FROM sessions WHERE id = ?', id),
        )[0],
      ),
    exportOf: (id) => exportTables(this.database, id, () => SESSION_ROWS),
    open,
    distrustOf,
    receive: (ids, unpack, _, moment) => receive(this.ref.root, this.database, ids, unpack, moment),
  });
  readonly repairs: Repairs = {
    reindex: (ids, named, _, moment) => reindex(this.database, named ? ids : undefined, moment),
  };
  readonly compacting: Compacting = {
    preview: () => previewCompaction(this.database),
    sizes: () => ({ database: this.database.bytes, trash: this.trash.bytes }),
    run: (job) => compact(this.database, job),
  };
  readonly trim: Trimming = (id, keepLast) =>
    this.database.snapshot((connection) => earlyMessages(connection, id, keepLast));

  private readonly causeInSchema = this.database.remember(() => this.database.read(readOnlyCauseOf));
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
    if (this.database.isClosedToUs) return t`This store is read-only because another user owns ${this.database.path}.`;
    try {
      return this.causeInSchema();
    } catch {
      // Operations that need the database report this error themselves. Emptying the trash does not need it.
      return null;
    }
  }

  async scan(moment: Moment): Promise<Scan> {
    const { database } = this;
    const census = await this.currentCensus(() => takeCensus(database, moment));
    const size = database.size();
    const orphans = orphansDue(census.orphans, moment);
    return {
      sessions: [...census.sessions.values()].map((each) => judgedAt(each, moment.now)),
      parts: [...orphans, ...(await findOldRows(database, census, moment))],
      ...(await usageOf(database.path, census, size, moment.job)),
      reclaimOf: (items) => (items.length === 0 ? 0 : reclaimOf(items, census, this.trees())),
      passedOver: census.hasUnlistedMessages ? [rowsWithoutSession(database.path)] : [],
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
    return (scanned ?? this.database.read((connection) => readSession(connection, id)))?.title ?? id;
  }

  /** We delete no rows from a table that we do not know. */
  tracesOf(ids: readonly string[]): Promise<Trace[]> {
    const isAny = this.database.read((connection) =>
      otherTablesOf(connection)
        .filter((table) => connection.hasColumns({ [table]: ['session_id'] }))
        .some((table) => connection.has(`${quoteName(table)} WHERE session_id IN ${LIST}`, JSON.stringify(ids))),
    );
    return Promise.resolve(isAny ? [{ path: this.database.path }] : []);
  }

  /** A session is secured before the lock is taken. It goes only if it is then still as the preview saw it. */
  async remove(
    wanted: readonly Item[],
    disposal: Disposal,
    moment: Moment,
    secure?: (item: Item) => Promise<void>,
  ): Promise<Report> {
    const securing = await changeEach(secure ? wanted : [], moment.job, (item) => secure?.(item));
    const [secured, held] = [new Set(securing.done), { ...securing, done: [] }];
    const items = secure ? wanted.filter(({ id }) => secured.has(id)) : wanted;
    if (items.length === 0 || held.cancelled) return held;
    const openBatch =
      disposal === 'permanent' ? undefined : () => this.trash.begin(disposal.batch, new Set(items.map(({ id }) => id)));
    try {
      return mergeReports(await removeItems(this.database.path, items, openBatch, moment), held);
    } finally {
      this.recover();
    }
  }

  recover(): void {
    this.trash.recover();
    eraseDoomed(this.ref.root);
  }
}
