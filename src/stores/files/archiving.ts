import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { changeEach } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { chunksOf, readChunks } from '../../system/chunks';
import { removeFile } from '../../system/entries';
import { childPath, statOf } from '../../system/files';
import type { Archiving } from '../abilities';
import { FILES, LOG, NOTE, noteBytes } from './bundle';
import { eraseDoomed } from './eraser';
import type { Scanned } from './measuring';
import { filesAmong, membersAt, othersToRead, type OnDisk } from './members';
import { holdsFiles, presentNames } from './moving';
import { otherSessionOf, sessionBehind, sessionOfRemains } from './other-history';
import type { Parts } from './parts';
import { SHARED } from './shared-files';

/** The name that a bundle's file has in the store, unless it is the log, the note or a shared one. */
const nameInStore = (name: string): string => (name.startsWith(`${FILES}/`) ? name.slice(FILES.length + 1) : '');

/** A session is archived as its bundle. It has no resume file, and its log is never cut at the front. */
export function archivingOf(parts: Parts): Archiving {
  const { root, layout, scanner, sharedFiles } = parts;
  const listOtherHistory = () =>
    Array.from(scanner.otherHistory().values(), (files) => otherSessionOf(scanner.readOther(files)));
  function sessionOf(id: string): Scanned {
    const session = parts.toCopy(id);
    if (!session) throw refusal('missing');
    return session;
  }
  function* othersOf({ id, others }: Scanned): Generator<OnDisk> {
    for (const name of presentNames(root, { id, others, log: null }))
      yield* membersAt(path.join(root, name), `${FILES}/${name}`);
  }

  return {
    logName: LOG,
    accepts: parts.accepts,
    isTraceOf: (file, id) => file.includes(id),
    isBookkeeping: (name) => name === NOTE || (layout.isBookkeeping?.(nameInStore(name)) ?? false),
    isShortLived: (name) => name.startsWith(`${SHARED}/`) || (layout.isShortLived?.(nameInStore(name)) ?? false),
    followLogs: (...request) => sharedFiles.follow(...request),
    sharedPathsOf: (names, project) => sharedFiles.pathsOf(names, project),
    otherHistory: { list: listOtherHistory, about: parts.aboutOther },
    // An id says nothing about the parent. An archive's label names it.
    parentsOf: (id) => [scanner.asLastSeen(id)?.description.parentId ?? []].flat(),

    async changeStamp(moment) {
      const { sessions, standingOf, passedOver } = await parts.survey({ ...moment, now: Date.now() });
      const hash = createHash('sha1').update(JSON.stringify(passedOver));
      for (const session of sessions) {
        const { name, isPinned } = standingOf(session);
        hash.update([session.fingerprint, session.changedAt, name, isPinned].join());
      }
      for (const { fingerprint } of listOtherHistory()) hash.update(fingerprint);
      const projects = sessions.map(({ description }) => description.project);
      return hash.update(await sharedFiles.changeStamp(moment, projects)).digest('hex');
    },

    *membersOf(id) {
      const session = sessionOf(id);
      yield { name: NOTE, type: 'file', content: noteBytes(parts.noteOf(session)) };
      // A user may well link a file into a project's memory. The link holds no history.
      if (parts.aboutOther(id)) return yield* [...othersOf(session)].filter(({ type }) => type !== 'other');
      yield* othersOf(session);
      yield* sharedFiles.membersOf(id);
      if (session.log !== null) yield* membersAt(path.join(root, session.log), LOG);
    },

    describeTrashed: (id, folder) => Promise.resolve({ ...parts.describeBundle(id, folder), firstTurn: 1 }),

    sourceOf(id, job) {
      const session = sessionOf(id);
      const { logBytes, bytes, log, description } = session;
      return {
        logBytes,
        firstTurn: 1,
        startedAt: description.startedAt,
        updatedAt: description.updatedAt,
        log: (from) => (log !== null && logBytes > 0 ? readChunks(path.join(root, log), job, from) : chunksOf()),
        resumeFile: () => Promise.resolve(undefined),
        others: { ...othersToRead(id, job, () => othersOf(session), bytes - logBytes), isEmpty: bytes === logBytes },
      };
    },

    readerOf({ others, ...log }) {
      if (!others) throw refusal('missing');
      let names: Promise<string[]> | undefined;
      const listed = async () =>
        (others.isEmpty ? [] : await others.names()).flatMap((name) => nameInStore(name) || []).sort();
      const source = {
        ...log,
        id: sessionBehind(others.id),
        isRemains: sessionOfRemains(others.id) !== undefined,
        otherBytes: others.bytes,
        hasOthers: !others.isEmpty,
        others: () => (names ??= listed()),
        read: (name: string) => others.read(`${FILES}/${name}`),
      };
      return layout.readerOf(source, others.job);
    },

    async receive(ids, unpack, _pinReason, { job }) {
      const [pinned, sessions] = [new Array<string>(), ids.map((id) => ({ id }))];
      scanner.relistNextTime();
      const report = await changeEach(sessions, job, async ({ id }) => {
        if (!parts.accepts(id)) throw refusal('unreadable');
        const bundle = await sharedFiles.unpack(id, unpack, () => scanner.filesOf(id));
        if (bundle === undefined) return;
        // Some of a session's files can outlive its log. Those stay as they are, and the archive keeps ours.
        for (const file of filesAmong(membersAt(childPath(bundle, FILES), '')))
          if (statOf(path.join(root, file.name))) removeFile(file.path);
        if (!holdsFiles(bundle)) throw refusal('exists');
        if (await parts.bringBack(id, bundle)) pinned.push(id);
      });
      eraseDoomed(root);
      scanner.relistNextTime();
      return { ...report, pinned };
    },
  };
}
