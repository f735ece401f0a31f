import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { unlessDiskFails } from '../../core/errors';
import { CHECKPOINTS } from '../../core/items';
import { changeSeveral, mergeReports } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { childPath, entriesOf, parseJson, stampOf, statOf } from '../../system/files';
import type { Archiving } from '../abilities';
import { eraseDoomed } from '../files/eraser';
import { membersAt } from '../files/members';
import { SHARED, type SharedFiles } from '../files/shared-files';
import { UNFINISHED, unfinishedTurnsOf } from './beside';
import { readFolder } from './folder';
import { fingerprintOf, isBookkeeping } from './footprint';
import { realFolder } from './guard';
import { isSessionName, LOG, possibleParents, sessionPath, SESSIONS } from './layout';
import { findResumeFile, listResumeFiles, parseConversation, withWorkspace } from './resume-archive';
import { resumeOnlySessions } from './resume-only';
import { bringBack } from './returning';
import type { Speakers } from './speakers';
import { foldersInWorktrees, isHistoryOf } from './traces';
import { readerOf, sourceOf } from './transcripts';

/** VT Code rewrites these as it works, or moves a message once it is read. Its other files in `derived/` never change, or only grow. */
const REWRITTEN = /^(derived\/(progress|atif-trajectory|workspace_snapshot|audit-pack)|mailbox\/[^/]+)\.json$|\.tmp$/;
/** Each sums up the conversation so far. In a migrated session that is all there is. */
const isSummary = (name: string): boolean =>
  name === 'derived/memory.json' || (name.startsWith(SHARED) && name.endsWith('.memory.json'));

function compareResumeFiles(earlier: Buffer, later: Buffer) {
  if (!earlier.equals(later) && withWorkspace(earlier, '').equals(withWorkspace(later, ''))) return 'moved';
  const [had, { exchanges }] = [parseConversation(earlier).exchanges, parseConversation(later)];
  let found = 0;
  for (const { prompt, replies } of exchanges) {
    const wanted = had[found];
    if (wanted?.prompt === prompt && replies.join('\n').startsWith(wanted.replies.join('\n'))) found += 1;
  }
  if (found === had.length) return 'continues';
  return exchanges.length === 0 ? 'unusable' : 'differs';
}

export const archivingOf = (root: string, sharedFiles: SharedFiles, speakers: Speakers): Archiving => ({
  logName: LOG,
  accepts: isSessionName,
  parentsOf: possibleParents,
  isTraceOf: isHistoryOf,
  resumeOnly: resumeOnlySessions,
  readerOf: (source) => readerOf(source, speakers),
  findResumeFile,
  compareResumeFiles,
  sourceOf: (id, job) => sourceOf(root, id, job),
  followLogs: (...request) => sharedFiles.follow(...request),
  isBookkeeping: (name) => name !== LOG && (isBookkeeping(name.split('/', 1).join()) || REWRITTEN.test(name)),
  isShortLived: (name) => [SHARED, UNFINISHED, 'mailbox/read'].some((folder) => name.startsWith(`${folder}/`)),
  // A later summary takes the place of an earlier one, unless a crash has torn it.
  comparerFor: (name) =>
    isSummary(name) ? async (_earlier, later) => parseJson(await text(later)) !== undefined : undefined,

  async changeStamp({ job }) {
    const { files, passedOver } = listResumeFiles();
    const hash = createHash('sha1').update(JSON.stringify(passedOver));
    unlessDiskFails(() => hash.update(stampOf(statOf(childPath(root, CHECKPOINTS)))));
    for (const [id, { stamp }] of files) hash.update(id + stamp);
    // A subagent passes to this store when its worktree goes.
    hash.update(foldersInWorktrees(root).join());
    for (const { name: id } of entriesOf(childPath(root, SESSIONS))) {
      await job.pause();
      hash.update(id);
      // A session that cannot be read must not hide the changes of the others.
      unlessDiskFails(() => {
        const log = statOf(childPath(sessionPath(root, id), LOG));
        hash.update([fingerprintOf(sessionPath(root, id), log), log?.ctimeMs].join());
      });
    }
    return hash.update(await sharedFiles.changeStamp({ job })).digest('hex');
  },

  async describeTrashed(id, folder, job) {
    const { firstTurn, startedAt, updatedAt } = sourceOf(root, id, job, folder);
    const turns = (await readFolder(folder, id, job))?.turns ?? null;
    return { firstTurn, startedAt, updatedAt, turns, parentId: null };
  },

  *membersOf(id) {
    yield* membersAt(realFolder(root, id), '');
    yield* unfinishedTurnsOf(root, id);
    yield* sharedFiles.membersOf(id);
  },

  async receive(ids, unpack, pinReason, moment) {
    const sessions: { id: string; folder?: string }[] = ids.map((id) => ({ id }));
    try {
      const unpacked = await changeSeveral(sessions, moment.job, async (session) => {
        if (!isSessionName(session.id)) throw refusal('unreadable');
        session.folder = await sharedFiles.unpack(session.id, unpack, () => statOf(sessionPath(root, session.id)));
        // It is done only once it has been moved in.
        return session.folder === undefined;
      });
      if (unpacked.cancelled) return { ...unpacked, pinned: [] };
      const staged = sessions.flatMap(({ id, folder }) => (folder ? { id, folder } : []));
      const report = await bringBack(root, staged, pinReason, moment);
      return { ...report, ...mergeReports(report, unpacked) };
    } finally {
      eraseDoomed(root);
    }
  },
});
