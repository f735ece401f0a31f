import * as path from 'node:path';
import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { indexById } from '../../core/items';
import { compiled } from '../../system/compiled';
import { statOf } from '../../system/files';
import type { Moment } from '../abilities';
import type { Topic } from '../learning';
import type { PassedOver } from '../passed-over';
import { descriptionSchema, UNDESCRIBED, type Description } from './description';
import type { Layout, OtherFiles } from './layout';
import { measureSession, type Measured, type Scanned, type SessionFiles } from './measuring';
import { promptHistoryIn } from './other-history';
import { returnedIds } from './returns';

/** A listing is trusted for this many times what it cost, so that asking about each session stays linear. */
const REUSE_FACTOR = 10;

const describedSchema = compiled(descriptionSchema.extend({ fingerprint: z.string() }));
type Described = z.infer<typeof describedSchema>;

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
