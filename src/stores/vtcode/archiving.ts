import { createHash } from 'node:crypto';
import { unlessDiskFails } from '../../core/errors';
import { changeEach, mergeReports, type Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { childPath, statOf, subfoldersOf } from '../../system/files';
import type { Archiving, LogSource, Member, Moment, ShieldedReport } from '../abilities';
import { doomedPath, eraseDoomed } from '../files/eraser';
import { membersAt } from '../files/members';
import { fingerprintOf, isBookkeeping } from './footprint';
import { realFolder } from './guard';
import { isSessionName, LOG, possibleParents, sessionPath, SESSIONS } from './layout';
import { findResumeFile, parseConversation, resumeFileStamps } from './resume-archive';
import { resumeOnlySessions } from './resume-only';
import { bringBack, type Returning } from './returning';
import { findTraces, isHistoryOf } from './traces';
import { readerOf, sourceOf } from './transcripts';

export class VtcodeArchiving implements Archiving {
  readonly logName = LOG;
  readonly readerOf = readerOf;
  readonly accepts = isSessionName;
  readonly parentsOf = possibleParents;
  readonly isTraceOf = isHistoryOf;
  readonly findResumeFile = findResumeFile;
  readonly resumeOnly = resumeOnlySessions;

  constructor(private readonly root: string) {}

  async changeStamp({ job }: Pick<Moment, 'job'>): Promise<string> {
    const hash = createHash('sha1').update([...resumeFileStamps()].join());
    for (const id of subfoldersOf(childPath(this.root, SESSIONS))) {
      await job.pause();
      hash.update(id);
      // A session that cannot be read must not hide the changes of the others.
      unlessDiskFails(() => hash.update(fingerprintOf(sessionPath(this.root, id))));
    }
    return hash.digest('hex');
  }

  sourceOf(id: string, job: Job): LogSource {
    return sourceOf(this.root, id, job);
  }

  membersOf(id: string): Iterable<Member> {
    return membersAt(realFolder(this.root, id), '');
  }

  compareResumeFiles(earlier: Buffer, later: Buffer): 'continues' | 'differs' | 'unusable' {
    const promptsOf = (bytes: Buffer): string[] => parseConversation(bytes).exchanges.map(({ prompt }) => prompt);
    const kept = new Set(promptsOf(later));
    if (promptsOf(earlier).every((prompt) => kept.has(prompt))) return 'continues';
    return kept.size === 0 ? 'unusable' : 'differs';
  }

  tracesOf(ids: readonly string[]): string[] {
    return findTraces(this.root, ids);
  }

  isBookkeeping(name: string): boolean {
    return name !== LOG && (isBookkeeping(name.split('/', 1).join()) || name.endsWith('.tmp'));
  }

  async receive(
    ids: readonly string[],
    unpack: (id: string, folder: string) => Promise<void>,
    pinReason: string,
    moment: Moment,
  ): Promise<ShieldedReport> {
    const staged: Returning[] = [];
    try {
      const unpacked = await changeEach(
        ids.map((id) => ({ id })),
        moment.job,
        async ({ id }) => {
          if (!isSessionName(id)) throw refusal('unreadable');
          if (statOf(sessionPath(this.root, id))) throw refusal('exists');
          const path = doomedPath(this.root);
          await unpack(id, path);
          staged.push({ id, path });
        },
      );
      if (unpacked.cancelled) return { ...unpacked, done: [], pinned: [] };
      const report = await bringBack(this.root, staged, pinReason, moment);
      return { ...report, ...mergeReports(report, { ...unpacked, done: [] }) };
    } finally {
      eraseDoomed(this.root);
    }
  }
}
