import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import type { Session } from '../../core/items';
import { changeEach, emptyReport, noteSetback, type Report } from '../../core/job';
import type { Context } from '../context';
import { unsupported } from '../features';
import { LOCK_POLL_MS, withStoreLock } from '../locking';
import { surveyAndRestorePins } from '../pins/markers';
import { readCatalog, tidyArchive, type Copy } from './catalog';
import { copySession, isUpToDate } from './copying';

/** Copying releases the store's lock this often, so that other work can take it. */
const RUN_MS = 2000;
/** A run looks up only this many sessions, since reading the whole catalog could take longer than `RUN_MS`. */
const RUN_SESSIONS = 2000;

export const keepsEverything = ({ records }: Context): boolean => records.answers.peek()?.keepEverything ?? false;

/** Whether the session is copied automatically. An empty stamp means that its folder cannot be read. */
export const isKeptCopied =
  (context: Context, everything = keepsEverything(context)) =>
  (session: Session): boolean =>
    (session.pin !== null || (everything && session.holdsWork)) &&
    session.contentStamp !== '' &&
    (context.store.archiving?.accepts(session.id) ?? false);

export function dueForCopy(
  context: Context,
  sessions: readonly Session[],
  catalog: ReadonlyMap<string, Copy[]>,
): Session[] {
  const { archiving } = context.store;
  if (!archiving) return [];
  return sessions
    .filter(isKeptCopied(context))
    .filter((session) => !isUpToDate(archiving, session, catalog.get(session.id)?.[0]));
}

/** Brings the copies of pinned sessions up to date, and with Keep Everything those of all that hold work. */
export async function refreshCopies(context: Context): Promise<Report> {
  const { records, job } = context;
  const { sessions, catalog } = await surveyAndRestorePins(context);
  // Copy first the sessions that the agent is about to delete.
  const due = dueForCopy(context, sessions, catalog).sort((a, b) => Number(b.risk !== null) - Number(a.risk !== null));
  const report = emptyReport();
  let next = 0;
  while (next < due.length && !report.cancelled) {
    await withStoreLock(context, async () => {
      if (next === 0) tidyArchive(records);
      const run = due.slice(next, next + RUN_SESSIONS);
      const current = readCatalog(records, new Set(run.map(({ id }) => id)));
      const runEnds = Date.now() + RUN_MS;
      for (const candidate of run) {
        job.progress(next++, due.length);
        const one = dueForCopy(context, [candidate], current);
        const step = await changeEach(one, { ...job, progress: () => undefined }, (session) =>
          copySession(context, session, current.get(session.id)?.[0]),
        );
        report.done.push(...step.done);
        report.skipped.push(...step.skipped);
        report.failed.push(...step.failed);
        report.cancelled = step.cancelled;
        if (report.cancelled || Date.now() >= runEnds) break;
      }
    });
    if (next < due.length) await setTimeout(LOCK_POLL_MS * 2);
  }
  return report;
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
  return on ? refreshCopies(context) : emptyReport();
}
