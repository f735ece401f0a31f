import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence } from '../../core/errors';
import { groupBy, type Session } from '../../core/items';
import { AT_ONCE, changeEach, emptyReport, mergeAll, mergeReports, noteSetback, quietly } from '../../core/job';
import type { Report } from '../../core/job';
import { isWorkWithoutCopy } from '../../core/plan';
import { sentences } from '../../core/text';
import { distrustListing, type CopiesById } from '../archive/copies';
import { assertWhole, copySession } from '../archive/copying';
import { Inventory } from '../archive/inventory';
import { temporariesIn, tidyArchive } from '../archive/removing';
import { dueForCopy, isKeptCopied, isSessionId, keepsEverything, keptAmong, uncopyableAmong } from '../archive/wanted';
import { ArchiveWriter } from '../archive/writer';
import { select } from '../library/ids';
import { momentOf, type Context } from '../records/context';
import { unsupported } from '../records/features';
import { assertWritable, LOCK_POLL_MS, tryUnderLock, withStoreLock } from '../records/locking';
import { noteRemotes } from '../records/remotes';
import { noteCopyFailures } from './failures';
import { surveyAndRestorePins } from './markers';
import { otherHistoryDue } from './other-history';

/** Copying releases the store's lock this often, so that other work can take it. */
const RUN_MS = 2000;

/** Finishes what a kill has left in the archive, and makes the next listing look at every file. */
export async function lookAfreshAtArchive(context: Context): Promise<void> {
  const { records } = context;
  if (temporariesIn(records).length > 0) await tryUnderLock(context, () => tidyArchive(records));
  distrustListing(records);
}

/**
 * Brings the copies of pinned sessions up to date, and with Keep Everything those of all that hold work, and of other history.
 * With `namesUnreadable`, what cannot be read counts as failed too.
 */
export async function refreshCopies(context: Context, { namesUnreadable = false } = {}): Promise<Report> {
  await lookAfreshAtArchive(context);
  const { sessions, copiesById, passedOver = [] } = await surveyForCopying(context);
  // Copy first the sessions that the agent is about to delete.
  const due = dueForCopy(context, sessions, copiesById).sort(
    (a, b) => Number(b.risk !== null) - Number(a.risk !== null),
  );
  const all = [...due, ...otherHistoryDue(context, copiesById)];
  const report = await copyEach(context, all, copiesById).catch((error: unknown) => {
    const [reason, message] = [errorCode(error), errorSentence(error)];
    const failed = all.map(({ id }) => ({ id, reason, message }));
    if (!['cancelled', 'busy'].includes(reason)) noteCopyFailures(context, failed);
    throw error;
  });
  const projects = due.map(({ project }) => project);
  if (report.done.length > 0) noteRemotes(context.records, projects);
  if (!report.cancelled) noteCopyFailures(context, report.failed);
  // Other history counts towards no total of sessions.
  report.done = report.done.filter((id) => isSessionId(context, id));
  if (!namesUnreadable) return report;
  const unseen = keepsEverything(context) ? passedOver : [];
  const failed = [
    ...uncopyableAmong(context, sessions).map(cannotBeCopied),
    ...unseen.map(({ path, message }) => ({ id: path, reason: 'unreadable', message })),
  ];
  return mergeReports(report, { ...emptyReport(), failed });
}

const cannotBeCopied = ({ id, problem }: Session) => ({
  id,
  reason: 'unreadable',
  message: sentences(t`It cannot be copied.`, problem),
});

/** Its content stamps cover the files that the kept sessions' logs name. */
async function surveyForCopying(context: Context): ReturnType<typeof surveyAndRestorePins> {
  const surveyed = await surveyAndRestorePins(context);
  const idsOf = (sessions: readonly Session[]): string[] => sessions.map(({ id }) => id);
  const kept = new Set(idsOf(keptAmong(context, surveyed.sessions)));
  const moment = momentOf(context, surveyed.policy, { isOnlyALook: true });
  const hasLearnt =
    kept.size > 0 && (await context.store.archiving?.followLogs?.(idsOf(surveyed.sessions), kept, moment));
  return hasLearnt ? surveyAndRestorePins(context) : surveyed;
}

/** `copiesById` may be out of date: a session that another process has copied since is passed over. */
export async function copyEach(
  context: Context,
  sessions: readonly Session[],
  copiesById: CopiesById,
): Promise<Report> {
  const { records, job } = context;
  const copy = (writer: ArchiveWriter, session: Session): Promise<Report> =>
    changeEach([session], quietly(job), async ({ id }) => {
      assertWhole(await copySession(context, writer, session, copiesById.get(id) ?? []));
    });
  const reports: Report[] = [];
  let next = 0;
  while (next < sessions.length && !job.signal.aborted) {
    if (next > 0) await setTimeout(LOCK_POLL_MS * 2);
    await withStoreLock(context, async () => {
      tidyArchive(records);
      const writer = new ArchiveWriter(records);
      const recorded = groupBy(Inventory.of(records).copies.values(), ({ label }) => label.id);
      const wasCopiedMeanwhile = ({ id }: Session): boolean =>
        recorded.get(id)?.some(({ file }) => !copiesById.get(id)?.some((known) => known.file === file)) ?? false;
      const runEnds = Date.now() + RUN_MS;
      const work = async (): Promise<void> => {
        while (next < sessions.length && Date.now() < runEnds && !job.signal.aborted) {
          const position = next++;
          job.progress(position, sessions.length);
          const session = sessions[position] as Session;
          // Forget may have taken it while we waited for the lock.
          const isThere = session.isResumeOnly ?? context.store.has({ id: session.id, kind: 'session' });
          if (isThere && !wasCopiedMeanwhile(session)) reports[position] = await copy(writer, session);
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      writer.finish();
    });
  }
  const report = mergeAll(reports);
  return { ...report, cancelled: report.cancelled || next < sessions.length };
}

/** Runs after a change that may have pinned sessions. That change succeeded, so errors are reported, not thrown. */
export async function copyPinned(context: Context): Promise<Report> {
  const failure = emptyReport();
  if (!context.store.archiving || context.job.signal.aborted) return failure;
  return refreshCopies(context).catch((error: unknown) => {
    noteSetback(failure, context.store.ref.name, error);
    return failure;
  });
}

/** Copies sessions once, whether or not they are kept. */
export async function copySessions(context: Context, { ids }: { ids: string[] }): Promise<Report> {
  const { sessions, copiesById } = await surveyAndRestorePins(context);
  const { chosen, report: unknown } = select(sessions, ids);
  const work = chosen.filter(isWorkWithoutCopy);
  const canBeCopied = isKeptCopied(context, true);
  const report = await copyEach(context, work.filter(canBeCopied), copiesById);
  report.failed.push(...work.filter((session) => !canBeCopied(session)).map(cannotBeCopied));
  return mergeReports(report, unknown);
}

export async function setKeepEverything(context: Context, { on }: { on: boolean }): Promise<Report> {
  if (!context.store.archiving) throw unsupported(context.store, t`archived`);
  await withStoreLock(context, () => context.records.answer({ keepEverything: on }));
  return copyIfKept(context);
}

export async function copyIfKept(context: Context): Promise<Report & { keepEverything: boolean }> {
  if (!keepsEverything(context)) return { ...emptyReport(), keepEverything: false };
  assertWritable(context);
  return { ...(await refreshCopies(context, { namesUnreadable: true })), keepEverything: true };
}
