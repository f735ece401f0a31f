import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { changeEach, type Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { chunksOf, readChunks } from '../../system/chunks';
import { childPath, statOf } from '../../system/files';
import type { Archiving, LogSource, Member, Moment, Reader, ShieldedReport } from '../abilities';
import { FILES, LOG, NOTE, noteBytes } from './bundle';
import { doomedPath, eraseDoomed } from './eraser';
import { membersAt, type OnDisk } from './members';
import { pathInStore, presentNames } from './moving';
import type { Parts } from './parts';
import type { Scanned } from './scanner';

/** A session is archived as its bundle. It has no resume file, and its log is never cut at the front. */
export class BundleArchiving implements Archiving {
  readonly logName = LOG;
  readonly isTraceOf = (file: string, id: string): boolean => file.includes(id);
  readonly isBookkeeping = (name: string): boolean => name === NOTE;
  readonly isShortLived = (name: string): boolean =>
    name.startsWith(`${FILES}/`) && (this.parts.layout.renewsOnReturn ?? false);

  constructor(private readonly parts: Parts) {}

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

  *membersOf(id: string): Generator<Member> {
    const session = this.session(id);
    yield { name: NOTE, type: 'file', content: noteBytes(this.parts.noteOf(session)) };
    yield* this.othersOf(session);
    if (session.log !== null) yield* membersAt(pathInStore(this.parts.root, session.log), LOG);
  }

  sourceOf(id: string, job: Job): LogSource {
    const session = this.session(id);
    const { logBytes, bytes, log, description } = session;
    let files: Map<string, string> | undefined;
    const others = () =>
      (files ??= new Map(
        [...this.othersOf(session)].flatMap(({ name, path, type }) => (type === 'file' ? [[name, path]] : [])),
      ));
    return {
      logBytes,
      firstTurn: 1,
      startedAt: description.startedAt,
      updatedAt: description.updatedAt,
      log: (from) =>
        log !== null && logBytes > 0 ? readChunks(pathInStore(this.parts.root, log), job, from) : chunksOf(),
      resumeFile: () => Promise.resolve(undefined),
      others: {
        id,
        job,
        isEmpty: bytes === logBytes,
        names: () => Promise.resolve([...others().keys()]),
        read(name) {
          const file = others().get(name);
          return file === undefined ? chunksOf() : readChunks(file, job);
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

  private *othersOf({ id, others }: Scanned): Generator<OnDisk> {
    const { root } = this.parts;
    const names = presentNames(root, { id, others, log: null });
    for (const name of names) yield* membersAt(pathInStore(root, name), `${FILES}/${name}`);
  }
}
