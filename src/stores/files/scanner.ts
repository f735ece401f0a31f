import * as path from 'node:path';
import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { indexById } from '../../core/items';
import { compiled } from '../../system/compiled';
import { stampOf, statOf } from '../../system/files';
import { Walk } from '../../system/measure';
import type { Moment } from '../abilities';
import type { Topic } from '../learning';
import type { PassedOver } from '../passed-over';
import { descriptionSchema, UNDESCRIBED, type Description } from './description';
import type { Layout, OtherFiles, SessionFiles } from './layout';
import { promptHistoryIn } from './other-history';
import { readReturn, returnedIds } from './returns';

/** A listing is trusted for this many times what it cost, so that asking about each session stays linear. */
const REUSE_FACTOR = 10;

const describedSchema = compiled(descriptionSchema.extend({ fingerprint: z.string() }));
type Described = z.infer<typeof describedSchema>;
type Measured = ReturnType<typeof measureSession>;
export type Scanned = Measured & { description: Description };

const BEFORE_DIAGNOSTICS = ' and diagnostics ';

/** Whether a session is as a preview showed it, or has only lost its diagnostic log since. */
export const isAsShown = ({ fingerprint }: Scanned, shown: string | undefined): boolean =>
  shown === fingerprint || (shown?.startsWith(fingerprint + BEFORE_DIAGNOSTICS) ?? false);

function measureSession(root: string, layout: Layout, { id, log, others }: SessionFiles, mayHaveReturned = true) {
  const [walk, paths] = [new Walk(), new Array<string>()];
  const visit = (name: string) => {
    const file = path.join(root, name);
    const stats = walk.visit(file);
    if (stats) paths.push(file);
    return stats;
  };
  const logStats = log === null ? undefined : visit(log);
  const own = others.filter((name) => !layout.isDiagnostic?.(name) && visit(name));
  while (!walk.advance());
  const { result, ctimeMs } = walk;
  const stamps = [[stampOf(logStats), result.bytes, result.files, result.mtimeMs, log, ...own].join()];
  const diagnostics = others.filter((name) => layout.isDiagnostic?.(name) && visit(name));
  const { bytes, files, mtimeMs: modifiedAt, error } = result;
  if (diagnostics.length > 0) stamps.push([bytes, modifiedAt].join());
  const returned = mayHaveReturned ? readReturn(root, id) : undefined;
  const renewed = returned?.renewed?.at === modifiedAt ? returned.renewed : undefined;
  return {
    id,
    log,
    others,
    /** The files and folders that exist, by absolute path. */
    paths,
    bytes,
    logBytes: logStats?.isFile() ? logStats.size : 0,
    /** Set if `bytes` is only a lower bound. */
    unmeasured: error === undefined ? null : errorSentence(error),
    /** The latest modification time among its files. */
    modifiedAt,
    /** The log's own, or `null` without one. */
    logModifiedAt: logStats?.mtimeMs ?? null,
    /** Whether `modifiedAt` only dates from our own restore, and so is no sign of use. */
    isJustRestored: renewed !== undefined,
    /** It also shows an edit that keeps a file's size and time. A change of mode moves it too, so only search goes by it. */
    changedAt: ctimeMs,
    fingerprint: stamps.join(BEFORE_DIAGNOSTICS),
    /** Like the fingerprint, but the same after a restore. An archive keeps whole seconds. */
    lastingStamp: [bytes, files, Math.floor((renewed?.from ?? modifiedAt) / 1000)].join(),
    /** The name that it had when it was copied, if it has been restored. */
    savedName: returned?.name,
  };
}

/** Lists, measures and describes sessions. */
export class Scanner {
  private listing:
    { files: Map<string, SessionFiles>; others?: Map<string, OtherFiles>; validUntil: number } | undefined;
  /** As of the last listing. */
  passedOver: PassedOver[] = [];
  private lastScan = new Map<string, Scanned>();
  private readonly topic: Topic<Measured, Described> = {
    name: 'sessions',
    schema: describedSchema,
    fingerprintOf: ({ fingerprint }) => fingerprint,
    describe: (session, _job, earlier) => this.describe(session, earlier),
  };

  constructor(
    private readonly root: string,
    private readonly layout: Layout,
  ) {}

  /** It may be a moment old, unless `fresh`. */
  files({ fresh = false } = {}): Map<string, SessionFiles> {
    const started = performance.now();
    if (fresh || !this.listing || started > this.listing.validUntil) {
      const { sessions, passedOver } = this.layout.list();
      const finished = performance.now();
      this.listing = { files: indexById(sessions), validUntil: finished + (finished - started) * REUSE_FACTOR };
      this.passedOver = passedOver;
    }
    return this.listing.files;
  }

  /** The agent may have moved or compressed a session since it was listed. */
  filesOf(id: string): SessionFiles | undefined {
    const files = this.files().get(id);
    const isThere = (name: string): boolean => statOf(path.join(this.root, name)) !== undefined;
    if (!files || (files.log === null ? files.others.every(isThere) : isThere(files.log))) return files;
    return this.files({ fresh: true }).get(id);
  }

  find(id: string): Scanned | undefined {
    const files = this.filesOf(id);
    return files && this.read(files);
  }

  /** History that is no session, as of the present listing. */
  otherHistory(): Map<string, OtherFiles> {
    this.files();
    const { listing = { others: undefined } } = this;
    return (listing.others ??= indexById([...promptHistoryIn(this.root), ...(this.layout.otherHistory?.() ?? [])]));
  }

  /** Measures it like a session, for a copy. Nothing that removes may use this. */
  readOther({ title, project, ...files }: OtherFiles): Scanned {
    const measured = measureSession(this.root, this.layout, { ...files, log: null });
    return { ...measured, description: { ...UNDESCRIBED, title, project, updatedAt: Math.floor(measured.modifiedAt) } };
  }

  /** For a title and the like, which need not be newer than the last scan. */
  asLastSeen(id: string): Scanned | undefined {
    return this.lastScan.get(id) ?? this.find(id);
  }

  async all({ job, learn }: Pick<Moment, 'job' | 'learn'>): Promise<Scanned[]> {
    const [listed, returned] = [this.files({ fresh: true }), new Set(returnedIds(this.root))];
    const measured: Measured[] = [];
    for (const files of listed.values()) {
      await job.pause();
      const session = measureSession(this.root, this.layout, files, returned.has(files.id));
      if (session.paths.length > 0) measured.push(session);
    }
    const described = await learn(this.topic, measured);
    const sessions = measured.map((session, place) => ({ ...session, description: described[place] as Described }));
    this.lastScan = indexById(sessions);
    return sessions;
  }

  unlist(id: string): void {
    this.listing?.files.delete(id);
    this.lastScan.delete(id);
  }

  startAfresh(): void {
    this.relistNextTime();
    this.lastScan.clear();
  }

  relistNextTime(): void {
    this.listing = undefined;
  }

  read(files: SessionFiles): Scanned {
    const [session, last] = [measureSession(this.root, this.layout, files), this.lastScan.get(files.id)];
    const isUnchanged = last?.fingerprint === session.fingerprint && last.description.problem === null;
    return { ...session, description: isUnchanged ? last.description : this.describe(session, last?.description) };
  }

  private describe(session: Measured, earlier: Description | undefined): Described {
    try {
      return { ...this.layout.describe(session, (name) => name), fingerprint: session.fingerprint };
    } catch (error) {
      // What it needed before still holds. It may be readable next time, so it gets no fingerprint.
      return { ...UNDESCRIBED, problem: errorSentence(error), needs: earlier?.needs ?? [], fingerprint: '' };
    }
  }
}
