import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { changeEach, type Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { chunksOf, readChunks } from '../../system/chunks';
import { removeFile } from '../../system/entries';
import { childPath, statOf } from '../../system/files';
import type { Archiving, LogSource, Member, Moment, OtherHistory, Reader, ShieldedReport, Trashed } from '../abilities';
import { FILES, LOG, NOTE, noteBytes, readNote } from './bundle';
import { doomedPath, eraseDoomed } from './eraser';
import { membersAt, type OnDisk } from './members';
import { holdsFiles, pathInStore, presentNames } from './moving';
import { otherSessionOf, sessionOfRemains } from './other-history';
import type { Parts } from './parts';
import type { Scanned } from './scanner';
import { SHARED } from './shared-files';

/** The name that a bundle's file has in the store, unless it is the log, the note or a shared one. */
const nameInStore = (name: string): string => (name.startsWith(`${FILES}/`) ? name.slice(FILES.length + 1) : '');

/** A session is archived as its bundle. It has no resume file, and its log is never cut at the front. */
export class BundleArchiving implements Archiving {
  readonly logName = LOG;
  readonly isTraceOf = (file: string, id: string): boolean => file.includes(id);
  readonly isBookkeeping = (name: string): boolean =>
    name === NOTE || (this.parts.layout.isBookkeeping?.(nameInStore(name)) ?? false);
  readonly isShortLived = (name: string): boolean =>
    name.startsWith(`${SHARED}/`) || (this.parts.layout.isShortLived?.(nameInStore(name)) ?? false);
  readonly followLogs: Archiving['followLogs'] = (...request) => this.parts.sharedFiles.follow(...request);
  readonly otherHistory: OtherHistory = {
    list: () => {
      const { scanner } = this.parts;
      return Array.from(scanner.otherHistory().values(), (files) => otherSessionOf(scanner.readOther(files)));
    },
    about: (id) => this.parts.aboutOther(id),
  };

  constructor(private readonly parts: Parts) {}

  accepts(id: string): boolean {
    return this.parts.accepts(id);
  }

  /** An id says nothing about the parent. An archive's label names it. */
  parentsOf(id: string): string[] {
    return [this.parts.scanner.asLastSeen(id)?.description.parentId ?? []].flat();
  }

  async changeStamp(moment: Omit<Moment, 'policy'>): Promise<string> {
    const { sessions, standingOf, passedOver } = await this.parts.survey({ ...moment, now: Date.now() });
    const hash = createHash('sha1').update(JSON.stringify(passedOver));
    for (const session of sessions) {
      const { name, isPinned } = standingOf(session);
      hash.update([session.fingerprint, session.changedAt, name, isPinned].join());
    }
    for (const { fingerprint } of this.otherHistory.list()) hash.update(fingerprint);
    return hash.update(await this.parts.sharedFiles.changeStamp(moment)).digest('hex');
  }

  *membersOf(id: string): Generator<Member> {
    const session = this.session(id);
    yield { name: NOTE, type: 'file', content: noteBytes(this.parts.noteOf(session)) };
    if (this.parts.aboutOther(id)) {
      // A user may well link a file into a project's memory. The link holds no history.
      for (const member of this.othersOf(session)) if (member.type !== 'other') yield member;
      return;
    }
    yield* this.othersOf(session);
    yield* this.parts.sharedFiles.membersOf(id);
    if (session.log !== null) yield* membersAt(pathInStore(this.parts.root, session.log), LOG);
  }

  describeTrashed(id: string, folder: string): Promise<Trashed> {
    const { root, layout } = this.parts;
    const { log, needs, parentId = null } = readNote(folder);
    const bundle = path.relative(root, folder).replaceAll(path.sep, '/');
    const others = [...membersAt(childPath(folder, FILES), '')].flatMap(({ name, type }) =>
      type === 'file' ? name : [],
    );
    const placeOf = (name: string): string => `${bundle}/${name === log ? LOG : `${FILES}/${name}`}`;
    return Promise.resolve({ ...layout.describe({ id, log, others }, placeOf), needs, parentId, firstTurn: 1 });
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
        bytes: bytes - logBytes,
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
    let names: Promise<string[]> | undefined;
    const source = {
      ...log,
      id: sessionOfRemains(others.id) ?? others.id,
      isRemains: sessionOfRemains(others.id) !== undefined,
      otherBytes: others.bytes,
      hasOthers: !others.isEmpty,
      others: () => (names ??= others.names().then((all) => all.flatMap((name) => nameInStore(name) || []).sort())),
      read: (name: string) => others.read(`${FILES}/${name}`),
    };
    return this.parts.layout.readerOf(source, others.job);
  }

  async receive(
    ids: readonly string[],
    unpack: (id: string, folder: string) => Promise<void>,
    _pinReason: string,
    { job }: Moment,
  ): Promise<ShieldedReport> {
    const { root, scanner, sharedFiles } = this.parts;
    const pinned: string[] = [];
    scanner.relistNextTime();
    const report = await changeEach(
      ids.map((id) => ({ id })),
      job,
      async ({ id }) => {
        if (!this.accepts(id)) throw refusal('unreadable');
        const bundle = doomedPath(root);
        await unpack(id, bundle);
        if (scanner.filesOf(id)) return sharedFiles.putBackAlone(bundle);
        sharedFiles.putBack(bundle);
        // Some of a session's files can outlive its log. Those stay as they are, and the archive keeps ours.
        for (const { name, path, type } of membersAt(childPath(bundle, FILES), ''))
          if (type === 'file' && statOf(pathInStore(root, name))) removeFile(path);
        if (!holdsFiles(bundle)) throw refusal('exists');
        if (await this.parts.bringBack(id, bundle)) pinned.push(id);
        return true;
      },
    );
    eraseDoomed(root);
    scanner.relistNextTime();
    return { ...report, pinned };
  }

  private session(id: string): Scanned {
    const session = this.parts.toCopy(id);
    if (!session) throw refusal('missing');
    return session;
  }

  private *othersOf({ id, others }: Scanned): Generator<OnDisk> {
    const { root } = this.parts;
    const names = presentNames(root, { id, others, log: null });
    for (const name of names) yield* membersAt(pathInStore(root, name), `${FILES}/${name}`);
  }
}
