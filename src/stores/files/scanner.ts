import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { indexById } from '../../core/items';
import type { Job } from '../../core/job';
import { stampOf, statOf } from '../../system/files';
import { Walk } from '../../system/measure';
import type { Memo } from '../store';
import type { Description, Found, Layout, SessionFiles } from './layout';
import { pathInStore } from './moving';
import type { Returns } from './returns';

/** A listing is trusted for this many times what it cost, so that asking about each session stays linear. */
const REUSE_FACTOR = 10;

const [maybeText, maybeNumber] = [z.string().nullable(), z.number().nullable()];
const descriptionSchema = z.object({
  title: maybeText,
  project: maybeText,
  parentId: maybeText,
  problem: maybeText,
  turns: maybeNumber,
  startedAt: maybeNumber,
  updatedAt: maybeNumber,
  holdsWork: z.boolean(),
  isFork: z.boolean(),
  neverExpires: z.boolean().optional(),
  needs: z.array(z.string()),
  distrust: z.enum(['subagent', 'scheduled', 'shared', 'unvouched', 'unmarked', 'no-owner']).nullable(),
});
const describedSchema = z.object({ id: z.string(), fingerprint: z.string(), description: descriptionSchema });
const memoSchema = z.object({ described: z.array(describedSchema) });

const undescribed = (error: unknown): Description => ({
  title: null,
  project: null,
  parentId: null,
  turns: null,
  startedAt: null,
  updatedAt: null,
  holdsWork: true,
  isFork: false,
  needs: [],
  distrust: null,
  problem: errorSentence(error),
});

export interface Scanned extends Found {
  /** The files and folders that exist, by absolute path. */
  paths: string[];
  bytes: number;
  logBytes: number;
  /** Set if `bytes` is only a lower bound. */
  unmeasured: string | null;
  fingerprint: string;
  /** Like the fingerprint, but the same after a restore. */
  lastingStamp: string;
  /** The name that it had when it was copied, if it has been restored. */
  savedName: string | undefined;
}

/** Lists and measures sessions, and reads only those whose files have changed. */
export class Scanner {
  private listing: { files: Map<string, SessionFiles>; validUntil: number } | undefined;
  private described: Map<string, z.infer<typeof describedSchema>> | undefined;
  private isUnsaved = false;

  constructor(
    private readonly root: string,
    private readonly layout: Layout,
    private readonly returns: Returns,
    private readonly memo: Memo,
  ) {}

  /** It may be a moment old, unless `fresh`. */
  files({ fresh = false } = {}): Map<string, SessionFiles> {
    const started = performance.now();
    if (fresh || !this.listing || started > this.listing.validUntil) {
      const files = indexById(this.layout.list());
      const finished = performance.now();
      this.listing = { files, validUntil: finished + (finished - started) * REUSE_FACTOR };
    }
    return this.listing.files;
  }

  /** The agent may have moved or compressed a session since it was listed. */
  filesOf(id: string): SessionFiles | undefined {
    const files = this.files().get(id);
    const isThere = (name: string): boolean => statOf(pathInStore(this.root, name)) !== undefined;
    if (!files || (files.log === null ? files.others.some(isThere) : isThere(files.log))) return files;
    return this.files({ fresh: true }).get(id);
  }

  find(id: string): Scanned | undefined {
    const files = this.filesOf(id);
    return files && this.read(files);
  }

  async all(job: Job): Promise<Scanned[]> {
    const [listed, returned] = [this.files({ fresh: true }), new Set(this.returns.ids())];
    const sessions: Scanned[] = [];
    for (const files of listed.values()) {
      job.progress(sessions.length, listed.size);
      await job.pause();
      const session = this.read(files, returned.has(files.id));
      if (session.paths.length > 0) sessions.push(session);
    }
    const described = [...(this.described?.values() ?? [])].filter(({ id }) => listed.has(id));
    if (this.isUnsaved || described.length !== (this.described?.size ?? 0)) this.save(described);
    return sessions;
  }

  /** After our own removals. Their titles leave the memo too. */
  drop(ids: readonly string[]): void {
    for (const id of ids) this.described?.delete(id);
    if (ids.length > 0) this.save([...(this.described?.values() ?? [])]);
  }

  unlist(id: string): void {
    this.listing?.files.delete(id);
  }

  relistNextTime(): void {
    this.listing = undefined;
  }

  forget(): void {
    this.relistNextTime();
    this.described = new Map();
  }

  read(files: SessionFiles, mayHaveReturned = true): Scanned {
    const { id, log, others } = files;
    const walk = new Walk();
    const logPath = log === null ? undefined : pathInStore(this.root, log);
    const logStats = logPath === undefined ? undefined : walk.visit(logPath);
    const present = others.filter((name) => walk.visit(pathInStore(this.root, name)));
    while (!walk.advance());
    const { bytes, files: count, mtimeMs: modifiedAt, error } = walk.result;
    const fingerprint = [stampOf(logStats), bytes, count, modifiedAt, log, ...present].join();
    const { renewed, name: savedName } = (mayHaveReturned ? this.returns.read(id) : undefined) ?? {};
    const isJustRestored = renewed?.at === modifiedAt;
    return {
      id,
      log,
      others,
      bytes,
      modifiedAt,
      fingerprint,
      isJustRestored,
      savedName,
      paths: [logStats && logPath ? logPath : [], present.map((name) => pathInStore(this.root, name))].flat(),
      logBytes: logStats?.isFile() ? logStats.size : 0,
      logModifiedAt: logStats?.mtimeMs ?? null,
      unmeasured: error === undefined ? null : errorSentence(error),
      // An archive keeps whole seconds.
      lastingStamp: [bytes, count, Math.floor((isJustRestored ? renewed.from : modifiedAt) / 1000)].join(),
      description: this.describe(files, fingerprint),
    };
  }

  private describe(files: SessionFiles, fingerprint: string): Description {
    const { id } = files;
    const described = (this.described ??= indexById(this.memo.read(memoSchema)?.described ?? []));
    const known = described.get(id);
    if (known?.fingerprint === fingerprint) return known.description;
    try {
      const description = this.layout.describe(files);
      described.set(id, { id, fingerprint, description });
      this.isUnsaved = true;
      return description;
    } catch (error) {
      // What it needed before still holds, and it may be readable next time.
      return { ...undescribed(error), needs: known?.description.needs ?? [] };
    }
  }

  private save(described: z.infer<typeof describedSchema>[]): void {
    this.memo.write(memoSchema, { described });
    [this.described, this.isUnsaved] = [indexById(described), false];
  }
}
