import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import type { SqlJsStatic } from 'sql.js';
import { errorCode, errorSentence } from '../../core/errors';
import { compareText } from '../../core/items';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { StoreRecords } from '../records/store-records';
import { keyOf, type Document } from '../views/documents';
import { rowsOf } from './rows';
import { buildShard, rowSize, Shard, type IndexRow } from './shard';
import { newShardPath, shardPaths, type Piece } from './shard-file';

/** A compromise: each extra shard repeats the dictionary and slows queries, but a large one is slow to rebuild. */
const SHARD_CHARACTERS = 4 * MIB;
const SHARD_ROWS = 5000;
const MAX_SMALL_SHARDS = 6;

export interface IndexState {
  rows: number;
  /** False where the index lives in memory only, as on a full disk. */
  saved: boolean;
  /** Why some sessions could be read only in part. */
  problems: string[];
}

interface UpdateOptions {
  /** Selects the sessions to read again even if the index looks current. */
  distrust?: (id: string) => boolean;
  /** Loads the index into memory, for a search that is about to begin. */
  warm?: boolean;
}

/**
 * The search index of one store. Shards are never changed, and each says what it holds, so windows need no lock:
 * whatever is missing, doubled or damaged after a race or a kill is put right by the next `update`.
 */
export class StoreIndex {
  private shards = new Map<string, Shard>();
  private live = new Set<Piece>();
  private pending: { pieces: Piece[]; rows: IndexRow[]; size: number } = { pieces: [], rows: [], size: 0 };
  private problems: string[] = [];
  /** A shard was lost since the last update began, so answers may lack its sessions. */
  isIncomplete = false;
  private updating: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly sql: SqlJsStatic,
    private readonly records: StoreRecords,
  ) {}

  /** The shards with the most recent sessions come first. */
  get searchOrder(): Shard[] {
    const latest = ({ header }: Shard): number =>
      header.pieces.reduce((time, { updatedAt }) => Math.max(time, updatedAt ?? 0), 0);
    return [...this.shards.values()]
      .map((shard) => ({ shard, time: latest(shard) }))
      .sort((a, b) => b.time - a.time)
      .map(({ shard }) => shard);
  }

  isLive(piece: Piece): boolean {
    return this.live.has(piece);
  }

  discard(shard: Shard): void {
    shard.close();
    this.shards.delete(shard.path);
    removeQuietly(shard.path);
  }

  /** Makes the index hold exactly these documents. */
  update(
    documents: readonly Document[],
    job: Job,
    { distrust = () => false, warm = false }: UpdateOptions,
  ): Promise<IndexState> {
    const update = this.updating.then(async () => {
      let state = await this.bringUpToDate(documents, job, distrust, warm);
      for (let retries = 0; this.isIncomplete && retries < 2; retries++)
        state = await this.bringUpToDate(documents, job, () => false, warm);
      return state;
    });
    this.updating = update.catch(() => undefined);
    return update;
  }

  private async bringUpToDate(
    documents: readonly Document[],
    job: Job,
    distrust: (id: string) => boolean,
    warm: boolean,
  ): Promise<IndexState> {
    this.isIncomplete = false;
    this.problems = [];
    await this.loadShards(job);
    const indexed = this.chooseLivePieces(documents.filter(({ id }) => !distrust(id)));
    const missing = documents
      .filter((document) => !indexed.has(keyOf(document)))
      .sort((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
    const small = [...this.shards.values()].filter(
      ({ header }) => header.textBytes < SHARD_CHARACTERS / 16 && header.pieces.length < SHARD_ROWS / 16,
    );
    const known = new Set(documents.map(keyOf));
    const isStale = ({ header: { pieces } }: Shard): boolean => {
      // Outdated text of a changed session may stay, which avoids a rebuild. Text of a removed session must go.
      const dead = pieces.filter((piece) => !this.live.has(piece));
      const rowsIn = (some: Piece[]): number => some.reduce((sum, { rows }) => sum + rows + 1, 0);
      return dead.some((piece) => !known.has(keyOf(piece)) || distrust(piece.id)) || rowsIn(dead) > rowsIn(pieces) / 3;
    };
    const stale = [...this.shards.values()].filter(
      (shard) => isStale(shard) || (small.length > MAX_SMALL_SHARDS && small.includes(shard)),
    );

    try {
      for (const shard of stale) {
        await job.pause();
        this.carryOver(shard);
      }
      // Sessions that just changed will change again, so they do not share a shard with settled ones.
      this.flush();
      for (const [position, document] of missing.entries()) {
        job.progress(position, missing.length);
        await this.add(document, job);
      }
    } finally {
      this.flush();
    }
    for (const shard of warm ? this.shards.values() : []) {
      await job.pause();
      this.unlessBroken(shard, () => shard.warm());
    }
    const rows = [...this.live].reduce((sum, piece) => sum + piece.rows, 0);
    return { rows, problems: this.problems, saved: [...this.shards.values()].every(({ isSaved }) => isSaved) };
  }

  /** Discards the shard if `use` fails, as it does when another window has replaced the file. */
  unlessBroken<T>(shard: Shard, use: () => T): T | undefined {
    try {
      return use();
    } catch {
      this.isIncomplete = true;
      this.discard(shard);
      return undefined;
    }
  }

  private async loadShards(job: Job): Promise<void> {
    const paths = new Set(shardPaths(this.records));
    for (const shard of this.shards.values()) if (shard.isSaved && !paths.has(shard.path)) this.discard(shard);
    for (const path of paths) {
      await job.pause();
      try {
        if (!this.shards.has(path)) this.shards.set(path, new Shard(this.sql, path));
      } catch {
        removeQuietly(path);
      }
    }
  }

  /** Picks one complete, current reading of each document, the same in every window. Returns the keys found. */
  private chooseLivePieces(documents: readonly Document[]): Set<string> {
    const stamps = new Map(documents.map((document) => [keyOf(document), document.stamp]));
    const builds = new Map<string, Map<number, Piece>>();
    for (const { header } of [...this.shards.values()].sort((a, b) => compareText(a.path, b.path))) {
      for (const piece of header.pieces.filter((each) => stamps.get(keyOf(each)) === each.stamp)) {
        const parts = builds.get(piece.build) ?? new Map<number, Piece>();
        builds.set(piece.build, parts.set(piece.part, parts.get(piece.part) ?? piece));
      }
    }
    this.live = new Set();
    const indexed = new Set<string>();
    for (const [, parts] of [...builds].sort(([a], [b]) => compareText(a, b))) {
      const last = parts.get(parts.size - 1);
      if (!last?.last || indexed.has(keyOf(last))) continue;
      indexed.add(keyOf(last));
      for (const piece of parts.values()) this.live.add(piece);
    }
    return indexed;
  }

  /** Discards a shard and queues its live pieces for a new one, reusing its text instead of rereading the logs. */
  private carryOver(shard: Shard): void {
    const { pieces } = shard.header;
    const rows = pieces.some((piece) => this.live.has(piece))
      ? this.unlessBroken(shard, () => shard.rows(0, Infinity))
      : undefined;
    this.discard(shard);
    let first = 0;
    for (const piece of pieces) {
      if (this.live.delete(piece) && rows) this.queue(piece, rows.slice(first, first + piece.rows));
      first += piece.rows;
    }
  }

  private async add(document: Document, job: Job): Promise<void> {
    await job.pause();
    const { id, generation, stamp, updatedAt } = document;
    const piece = {
      id,
      generation,
      stamp,
      updatedAt,
      title: document.title(),
      build: randomBytes(6).toString('hex'),
      part: 0,
    };
    let [rows, size]: [IndexRow[], number] = [[], 0];
    try {
      for await (const row of rowsOf(document)) {
        rows.push(row);
        size += rowSize(row);
        if (size < SHARD_CHARACTERS && rows.length < SHARD_ROWS) continue;
        this.flush();
        this.queue({ ...piece, last: false, rows: rows.length }, rows);
        [rows, size] = [[], 0];
        piece.part += 1;
      }
    } catch (error) {
      if (errorCode(error) === 'cancelled') throw error;
      // Index what was read, but leave the stamp empty so that the next update retries this session.
      piece.stamp = '';
      this.problems.push(errorSentence(error));
    }
    this.queue({ ...piece, last: true, rows: rows.length }, rows);
  }

  private queue(piece: Piece, rows: readonly IndexRow[]): void {
    const { pending } = this;
    pending.pieces.push(piece);
    pending.rows.push(...rows);
    pending.size += rows.reduce((sum, row) => sum + rowSize(row), 0);
    if (pending.size >= SHARD_CHARACTERS || pending.rows.length + pending.pieces.length >= SHARD_ROWS) this.flush();
  }

  private flush(): void {
    const { pieces, rows } = this.pending;
    if (pieces.length === 0) return;
    this.pending = { pieces: [], rows: [], size: 0 };
    const shard = Shard.save(this.sql, newShardPath(this.records), buildShard(this.sql, pieces, rows));
    this.shards.set(shard.path, shard);
    for (const piece of shard.header.pieces) this.live.add(piece);
  }
}

function removeQuietly(path: string): void {
  try {
    fs.rmSync(path, { force: true });
  } catch {
    // A file that cannot be deleted is skipped again next time.
  }
}
