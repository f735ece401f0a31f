import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { changeEach, type Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { readChunks, type Chunks } from '../../system/chunks';
import { childPath, statOf } from '../../system/files';
import type { Archiving, LogSource, Member, Moment, Reader, ShieldedReport } from '../abilities';
import { FILES, LOG, NOTE, noteBytes } from './bundle';
import { doomedPath, eraseDoomed } from './eraser';
import { listMembers, membersAt } from './members';
import { pathInStore, presentNames } from './moving';
import type { Parts } from './parts';
import type { Scanned } from './scanner';

async function* nothing(): Chunks {}

/** A session is archived as its bundle. It has no resume file, and its log is never cut at the front. */
export class BundleArchiving implements Archiving {
  readonly logName = LOG;
  readonly carriesOver: boolean;
  readonly findResumeFile = (): undefined => undefined;
  readonly resumeOnly = () => Promise.resolve([]);
  readonly compareResumeFiles = () => 'continues' as const;
  readonly isTraceOf = (file: string, id: string): boolean => file.includes(id);
  readonly isCarriedOver = (): boolean => false;
  readonly isIrreplaceable = (name: string): boolean => name.startsWith(`${FILES}/`);

  constructor(private readonly parts: Parts) {
    this.carriesOver = parts.layout.renewsOnReturn ?? false;
  }

  accepts(id: string): boolean {
    return this.parts.layout.isId(id);
  }

  /** An id says nothing about the parent. An archive's label names it. */
  parentsOf(id: string): string[] {
    return [this.parts.scanner.asLastSeen(id)?.description.parentId ?? []].flat();
  }

  tracesOf(ids: readonly string[]): string[] {
    return ids.length > 0 ? this.parts.layout.traces(ids) : [];
  }

  async changeStamp(moment: Omit<Moment, 'policy'>): Promise<string> {
    const hash = createHash('sha1');
    const { sessions, standingOf } = await this.parts.survey({ ...moment, now: Date.now() });
    for (const session of sessions) {
      const { name, isPinned } = standingOf(session);
      hash.update([session.fingerprint, name, isPinned].join());
    }
    return hash.digest('hex');
  }

  membersOf(id: string): Member[] {
    const session = this.session(id);
    const log = session.log === null ? [] : membersAt(pathInStore(this.parts.root, session.log), LOG);
    return [
      { name: NOTE, type: 'file', content: noteBytes(this.parts.noteOf(session)) },
      ...this.othersOf(session),
      ...log,
    ];
  }

  logPathOf(id: string): string {
    const { log, others } = this.session(id);
    return pathInStore(this.parts.root, log ?? others[0] ?? '');
  }

  sourceOf(id: string, job: Job): LogSource {
    const session = this.session(id);
    const { logBytes, bytes, log, description } = session;
    let files: Map<string, string> | undefined;
    const others = () =>
      (files ??= new Map(
        this.othersOf(session).flatMap(({ name, path, type }) => (type === 'file' ? [[name, path]] : [])),
      ));
    return {
      logBytes,
      firstTurn: 1,
      startedAt: description.startedAt,
      updatedAt: description.updatedAt,
      log: (from) =>
        log !== null && logBytes > 0 ? readChunks(pathInStore(this.parts.root, log), job, from) : nothing(),
      resumeFile: () => Promise.resolve(undefined),
      others: {
        id,
        job,
        isEmpty: bytes === logBytes,
        names: () => Promise.resolve([...others().keys()]),
        read(name) {
          const file = others().get(name);
          return file === undefined ? nothing() : readChunks(file, job);
        },
      },
    };
  }

  readerOf({ others, ...log }: LogSource): Reader {
    if (!others) throw refusal('missing');
    const prefix = `${FILES}/`;
    let names: Promise<string[]> | undefined;
    const source = {
      ...log,
      id: others.id,
      hasOthers: !others.isEmpty,
      others: () =>
        (names ??= others
          .names()
          .then((all) => all.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : [])).sort())),
      read: (name: string) => others.read(prefix + name),
    };
    return this.parts.layout.readerOf(source, others.job);
  }

  async receive(
    ids: readonly string[],
    unpack: (id: string, folder: string) => Promise<void>,
    _pinReason: string,
    { job }: Moment,
  ): Promise<ShieldedReport> {
    const { root, scanner } = this.parts;
    const pinned: string[] = [];
    scanner.relistNextTime();
    const report = await changeEach(
      ids.map((id) => ({ id })),
      job,
      async ({ id }) => {
        if (!this.accepts(id)) throw refusal('unreadable');
        if (scanner.filesOf(id)) throw refusal('exists');
        const bundle = doomedPath(root);
        await unpack(id, bundle);
        // Some of a session's files can outlive its log. Those stay as they are, and the archive keeps ours.
        for (const { name, path, type } of membersAt(childPath(bundle, FILES), ''))
          if (type === 'file' && statOf(pathInStore(root, name))) fs.rmSync(path);
        if (await this.parts.bringBack(id, bundle)) pinned.push(id);
      },
    );
    eraseDoomed(root);
    scanner.relistNextTime();
    return { ...report, pinned };
  }

  private session(id: string): Scanned {
    const session = this.parts.scanner.find(id);
    if (!session) throw refusal('missing');
    return session;
  }

  private othersOf({ id, others }: Scanned) {
    const { root } = this.parts;
    const names = presentNames(root, { id, others, log: null });
    return listMembers(names.map((name) => [pathInStore(root, name), `${FILES}/${name}`]));
  }
}
