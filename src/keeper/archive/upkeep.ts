import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import { unlessDiskFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { indexById, type Session } from '../../core/items';
import { changeEach, emptyReport, noteSetback, type Report, type Setback } from '../../core/job';
import { sentences } from '../../core/text';
import { syncFolder } from '../../system/writing';
import type { Context } from '../context';
import { unsupported } from '../features';
import { assertWritable, LOCK_POLL_MS, withStoreLock } from '../locking';
import { surveyAndRestorePins } from '../pins/markers';
import { machineFile } from '../records/machine-record';
import { archiveFolder, tidyArchive } from './archive-file';
import { distrustListing, readCatalog, type Catalog } from './catalog';
import { copySession, isUpToDate, wasCopiedMeanwhile } from './copying';
import { isSaveDue } from './saved-catalog';
import { saveLabels } from './saving';

/** Copying releases the store's lock this often, so that other work can take it. */
const RUN_MS = 2000;
/** A small session's copy mostly waits for the disk, so several are made at once. */
const AT_ONCE = 8;

/** The store's own answer, or else the machine's. */
export const keepsEverything = ({ store, records, dataFolder }: Context): boolean =>
  store.archiving !== undefined &&
  (records.answers.peek()?.keepEverything ?? machineFile(dataFolder).peek()?.keepEverything ?? false);

const wantsCopy = ({ pin, holdsWork }: Session, everything: boolean): boolean =>
  pin !== null || (everything && holdsWork);

/** An empty stamp means that the session's folder cannot be read. */
const canBeCopied = ({ store }: Context, { id, contentStamp }: Session): boolean =>
  contentStamp !== '' && (store.archiving?.accepts(id) ?? false);

/** Whether the session is copied automatically. */
export const isKeptCopied =
  (context: Context, everything = keepsEverything(context)) =>
  (session: Session): boolean =>
    wantsCopy(session, everything) && canBeCopied(context, session);

/** The sessions that should have a copy, but cannot be read. */
export function uncopyableAmong(context: Context, sessions: readonly Session[]): Session[] {
  const everything = keepsEverything(context);
  return context.store.archiving
    ? sessions.filter((session) => wantsCopy(session, everything) && !canBeCopied(context, session))
    : [];
}

export function dueForCopy(context: Context, sessions: readonly Session[], catalog: Catalog): Session[] {
  const { archiving } = context.store;
  if (!archiving) return [];
  // A copy is of no use to the agent without the sessions that it points into.
  const byId = indexById(sessions);
  const kept = withNeeded(
    sessions.filter(isKeptCopied(context)).map(({ id }) => id),
    (id) => byId.get(id)?.needs,
  );
  return sessions
    .filter((session) => kept.has(session.id) && canBeCopied(context, session))
    .filter((session) => !isUpToDate(archiving, session, catalog.get(session.id)?.[0]));
}

/** Brings the copies of pinned sessions up to date, and with Keep Everything those of all that hold work. */
export async function refreshCopies(context: Context): Promise<Report & { uncopyable: Setback[] }> {
  const { records } = context;
  distrustListing(records);
  const { sessions, catalog } = await surveyAndRestorePins(context);
  // Copy first the sessions that the agent is about to delete.
  const due = dueForCopy(context, sessions, catalog).sort((a, b) => Number(b.risk !== null) - Number(a.risk !== null));
  const report = await copyEach(context, due, catalog);
  if (report.done.length > 0 && isSaveDue(records, catalog.size)) await saveLabels(context, readCatalog(records));
  const uncopyable = uncopyableAmong(context, sessions).map(({ id, problem }) => ({
    id,
    reason: 'unreadable',
    message: sentences(t`It cannot be copied.`, problem),
  }));
  return { ...report, uncopyable };
}

/** `catalog` may be out of date: a session that another process has copied since is passed over. */
export async function copyEach(context: Context, sessions: readonly Session[], catalog: Catalog): Promise<Report> {
  const { records, job } = context;
  const copy = (session: Session): Promise<Report> =>
    changeEach([session], { ...job, progress: () => undefined }, ({ id }) => {
      const copies = catalog.get(id) ?? [];
      return !wasCopiedMeanwhile(context, id, copies) && copySession(context, session, copies);
    });
  const reports: Report[] = [];
  let next = 0;
  while (next < sessions.length && !job.signal.aborted) {
    if (next > 0) await setTimeout(LOCK_POLL_MS * 2);
    await withStoreLock(context, async () => {
      if (next === 0) tidyArchive(records);
      const runEnds = Date.now() + RUN_MS;
      const work = async (): Promise<void> => {
        while (next < sessions.length && Date.now() < runEnds && !job.signal.aborted) {
          const position = next++;
          job.progress(position, sessions.length);
          reports[position] = await copy(sessions[position] as Session);
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      // No original is removed on the strength of this flush: a removal makes its own.
      unlessDiskFails(() => syncFolder(archiveFolder(records)));
    });
  }
  const report = reports.reduce<Report>((all, { done, skipped, failed, cancelled }) => {
    all.done.push(...done);
    all.skipped.push(...skipped);
    all.failed.push(...failed);
    return Object.assign(all, { cancelled: all.cancelled || cancelled });
  }, emptyReport());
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

export async function setKeepEverything(context: Context, { on }: { on: boolean }): Promise<Report> {
  if (!context.store.archiving) throw unsupported(context.store, t`archived`);
  await withStoreLock(context, () => context.records.answer({ keepEverything: on }));
  return copyIfKept(context);
}

export async function copyIfKept(context: Context): Promise<Report & { keepEverything: boolean }> {
  if (!keepsEverything(context)) return { ...emptyReport(), keepEverything: false };
  assertWritable(context);
  const { uncopyable, ...report } = await refreshCopies(context);
  return { ...report, failed: [...report.failed, ...uncopyable], keepEverything: true };
}
