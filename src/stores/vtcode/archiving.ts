import { createHash } from 'node:crypto';
import { unlessDiskFails } from '../../core/errors';
import { CHECKPOINTS } from '../../core/items';
import { changeSeveral, mergeReports, type Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { stampOf, statOf, childPath, entriesOf, isRealFolder, parseJson } from '../../system/files';
import type { Archiving, LogSource, Member, Moment, ShieldedReport, Trashed } from '../abilities';
import { doomedPath, eraseDoomed } from '../files/eraser';
import { membersAt } from '../files/members';
import { SHARED, SharedFiles } from '../files/shared-files';
import { UNFINISHED, unfinishedTurnsOf } from './beside';
import { readFolder } from './folder';
import { fingerprintOf, isBookkeeping } from './footprint';
import { realFolder } from './guard';
import { isSessionName, LOG, possibleParents, sessionPath, SESSIONS } from './layout';
import { findResumeFile, listResumeFiles, parseConversation, withWorkspace } from './resume-archive';
import { resumeOnlySessions } from './resume-only';
import { bringBack, type Returning } from './returning';
import { SHARING } from './sharing';
import { isHistoryOf } from './traces';
import { readerOf, sourceOf } from './transcripts';

/** VT Code rewrites these as it works, or moves a message once it is read. Its other files in `derived/` never change, or only grow. */
const REWRITTEN = /^(derived\/(progress|atif-trajectory|workspace_snapshot|audit-pack)|mailbox\/[^/]+)\.json$|\.tmp$/;
/** Each sums up the conversation so far. In a migrated session that is all there is. */
const isSummary = (name: string): boolean =>
  name === 'derived/memory.json' || (name.startsWith(SHARED) && name.endsWith('.memory.json'));

export class VtcodeArchiving implements Archiving {
  readonly logName = LOG;
  readonly readerOf = readerOf;
  readonly accepts = isSessionName;
  readonly parentsOf = possibleParents;
  readonly isTraceOf = isHistoryOf;
  readonly findResumeFile = findResumeFile;
  readonly resumeOnly = resumeOnlySessions;
  readonly followLogs: Archiving['followLogs'] = (...request) => this.sharedFiles.follow(...request);
  readonly sharedFiles: SharedFiles;

  constructor(private readonly root: string) {
    this.sharedFiles = new SharedFiles(root, SHARING, (id) =>
      isRealFolder(root, [SESSIONS, id]) ? [`${SESSIONS}/${id}/${LOG}`] : [],
    );
  }

  async changeStamp({ job }: Pick<Moment, 'job'>): Promise<string> {
    const { files, passedOver } = listResumeFiles();
    const hash = createHash('sha1').update(JSON.stringify(passedOver));
    unlessDiskFails(() => hash.update(stampOf(statOf(childPath(this.root, CHECKPOINTS)))));
    for (const [id, { stamp }] of files) hash.update(id + stamp);
    for (const { name: id } of entriesOf(childPath(this.root, SESSIONS))) {
      await job.pause();
      hash.update(id);
      // A session that cannot be read must not hide the changes of the others.
      unlessDiskFails(() => {
        const log = statOf(childPath(sessionPath(this.root, id), LOG));
        hash.update([fingerprintOf(sessionPath(this.root, id), log), log?.ctimeMs].join());
      });
    }
    return hash.update(await this.sharedFiles.changeStamp({ job })).digest('hex');
  }

  sourceOf(id: string, job: Job): LogSource {
    return sourceOf(this.root, id, job);
  }

  async describeTrashed(id: string, folder: string, job: Job): Promise<Trashed> {
    const { firstTurn, startedAt, updatedAt } = sourceOf(this.root, id, job, folder);
    return {
      firstTurn,
      startedAt,
      updatedAt,
      parentId: null,
      turns: (await readFolder(folder, id, job))?.turns ?? null,
    };
  }

  *membersOf(id: string): Generator<Member> {
    yield* membersAt(realFolder(this.root, id), '');
    yield* unfinishedTurnsOf(this.root, id);
    yield* this.sharedFiles.membersOf(id);
  }

  compareResumeFiles(earlier: Buffer, later: Buffer): 'continues' | 'differs' | 'unusable' | 'moved' {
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

  isBookkeeping(name: string): boolean {
    return name !== LOG && (isBookkeeping(name.split('/', 1).join()) || REWRITTEN.test(name));
  }

  isShortLived(name: string): boolean {
    return [SHARED, UNFINISHED, 'mailbox/read'].some((folder) => name.startsWith(`${folder}/`));
  }

  /** A later summary takes the place of an earlier one, unless a crash has torn it. */
  comparerFor(name: string): ((earlier: Buffer, later: Buffer) => boolean) | undefined {
    return isSummary(name) ? (_earlier, later) => parseJson(later.toString()) !== undefined : undefined;
  }

  async receive(
    ids: readonly string[],
    unpack: (id: string, folder: string) => Promise<void>,
    pinReason: string,
    moment: Moment,
  ): Promise<ShieldedReport> {
    const staged = new Map<string, Returning>();
    try {
      const unpacked = await changeSeveral(
        ids.map((id) => ({ id })),
        moment.job,
        async ({ id }) => {
          if (!isSessionName(id)) throw refusal('unreadable');
          const path = doomedPath(this.root);
          await unpack(id, path);
          if (statOf(sessionPath(this.root, id))) return this.sharedFiles.putBackAlone(path);
          this.sharedFiles.putBack(path);
          staged.set(id, { id, path });
          // It is done only once it has been moved in.
          return false;
        },
      );
      if (unpacked.cancelled) return { ...unpacked, pinned: [] };
      const report = await bringBack(
        this.root,
        ids.flatMap((id) => staged.get(id) ?? []),
        pinReason,
        moment,
      );
      return { ...report, ...mergeReports(report, unpacked) };
    } finally {
      eraseDoomed(this.root);
    }
  }
}
