import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { indexById } from '../../core/items';
import { compiled } from '../../system/compiled';
import { stampOf, statOf } from '../../system/files';
import { Walk } from '../../system/measure';
import type { Moment } from '../abilities';
import type { Topic } from '../learning';
import type { Description, Found, Layout, OtherFiles, SessionFiles } from './layout';
import { pathInStore } from './moving';
import type { Returns } from './returns';

/** A listing is trusted for this many times what it cost, so that asking about each session stays linear. */
const REUSE_FACTOR = 10;

const [maybeText, maybeNumber] = [z.string().nullable(), z.number().nullable()];
const describedSchema = z.object({
  fingerprint: z.string(),
  title: maybeText,
  project: maybeText,
  parentId: maybeText,
  problem: maybeText,
  placedAt: maybeNumber,
  turns: maybeNumber,
  startedAt: maybeNumber,
  updatedAt: maybeNumber,
  holdsWork: z.boolean(),
  isFork: z.boolean(),
  isDesktop: z.boolean().optional(),
  version: z.string().optional(),
  needs: z.array(z.string()),
  distrust: z.enum(['subagent', 'scheduled', 'shared', 'unvouched', 'unmarked', 'no-owner']).nullable(),
});
type Described = z.infer<typeof describedSchema>;

const UNDESCRIBED: Description = {
  title: null,
  project: null,
  placedAt: null,
  parentId: null,
  turns: null,
  startedAt: null,
  updatedAt: null,
  holdsWork: true,
  isFork: false,
  needs: [],
  distrust: null,
  problem: null,
};

export interface Scanned extends Found {
  /** The files and folders that exist, by absolute path. */
  paths: string[];
  bytes: number;
  logBytes: number;
  /** Set if `bytes` is only a lower bound. */
  unmeasured: string | null;
  fingerprint: string;
  /** It also shows an edit that keeps a file's size and time. A change of mode moves it too, so only search goes by it. */
  changedAt: number;
  /** Like the fingerprint, but the same after a restore. */
  lastingStamp: string;
  /** The name that it had when it was copied, if it has been restored. */
  savedName: string | undefined;
}

const BEFORE_DIAGNOSTICS = ' and diagnostics ';

/** Whether a session is as a preview showed it, or has only lost its diagnostic log since. */
export const isAsShown = ({ fingerprint }: Scanned, shown: string | undefined): boolean =>
  shown === fingerprint || (shown?.startsWith(fingerprint + BEFORE_DIAGNOSTICS) ?? false);

type Measured = Omit<Scanned, 'description'>;

/** Lists, measures and describes sessions. */
export class Scanner {
  private listing:
    { files: Map<string, SessionFiles>; others?: Map<string, OtherFiles>; validUntil: number } | undefined;
  private lastScan = new Map<string, Scanned>();
  private readonly topic: Topic<Measured, Described> = {
    name: 'sessions',
    schema: compiled(describedSchema),
    fingerprintOf: ({ fingerprint }) => fingerprint,
    describe: (session, _job, earlier) => this.describe(session, earlier),
  };

  constructor(
    private readonly root: string,
    private readonly layout: Layout,
    private readonly returns: Returns,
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
    return (listing.others ??= indexById(this.layout.otherHistory()));
  }

  /** Measures it like a session, for a copy. Nothing that removes may use this. */
  readOther({ title, project, ...files }: OtherFiles): Scanned {
    const measured = this.measure({ ...files, log: null }, true);
    return { ...measured, description: { ...UNDESCRIBED, title, project, updatedAt: Math.floor(measured.modifiedAt) } };
  }

  /** For a title and the like, which need not be newer than the last scan. */
  asLastSeen(id: string): Scanned | undefined {
    return this.lastScan.get(id) ?? this.find(id);
  }

  async all({ job, learn }: Pick<Moment, 'job' | 'learn'>): Promise<Scanned[]> {
    const [listed, returned] = [this.files({ fresh: true }), new Set(this.returns.ids())];
    const measured: Measured[] = [];
    for (const files of listed.values()) {
      await job.pause();
      const session = this.measure(files, returned.has(files.id));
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
    const [session, last] = [this.measure(files, true), this.lastScan.get(files.id)];
    const isUnchanged = last?.fingerprint === session.fingerprint && last.description.problem === null;
    return { ...session, description: isUnchanged ? last.description : this.describe(session, last?.description) };
  }

  private measure(files: SessionFiles, mayHaveReturned: boolean): Measured {
    const { id, log, others } = files;
    const walk = new Walk();
    const logPath = log === null ? undefined : pathInStore(this.root, log);
    const logStats = logPath === undefined ? undefined : walk.visit(logPath);
    const isDiagnostic = (name: string): boolean => this.layout.isDiagnostic?.(name) ?? false;
    const visit = (name: string): unknown => walk.visit(pathInStore(this.root, name));
    const own = others.filter((name) => !isDiagnostic(name) && visit(name));
    while (!walk.advance());
    const { result } = walk;
    const stamps = [[stampOf(logStats), result.bytes, result.files, result.mtimeMs, log, ...own].join()];
    const changedAt = walk.ctimeMs;
    const diagnostics = others.filter((name) => isDiagnostic(name) && visit(name));
    const { bytes, files: count, mtimeMs: modifiedAt, error } = result;
    if (diagnostics.length > 0) stamps.push([bytes, modifiedAt].join());
    const [present, fingerprint] = [[...own, ...diagnostics], stamps.join(BEFORE_DIAGNOSTICS)];
    const { renewed, name: savedName } = (mayHaveReturned ? this.returns.read(id) : undefined) ?? {};
    const isJustRestored = renewed?.at === modifiedAt;
    return {
      id,
      log,
      others,
      bytes,
      modifiedAt,
      changedAt,
      fingerprint,
      isJustRestored,
      savedName,
      paths: [logStats && logPath ? logPath : [], present.map((name) => pathInStore(this.root, name))].flat(),
      logBytes: logStats?.isFile() ? logStats.size : 0,
      logModifiedAt: logStats?.mtimeMs ?? null,
      unmeasured: error === undefined ? null : errorSentence(error),
      // An archive keeps whole seconds.
      lastingStamp: [bytes, count, Math.floor((isJustRestored ? renewed.from : modifiedAt) / 1000)].join(),
    };
  }

  private describe(session: Measured, earlier: Description | undefined): Described {
    try {
      return { ...this.layout.describe(session), fingerprint: session.fingerprint };
    } catch (error) {
      // What it needed before still holds. It may be readable next time, so it gets no fingerprint.
      return { ...UNDESCRIBED, problem: errorSentence(error), needs: earlier?.needs ?? [], fingerprint: '' };
    }
  }
}
