import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { changeEach, emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import { findAgent } from '../../system/programs';
import type { Moment, Relocation } from '../abilities';
import type { Scanned } from '../files/measuring';
import { withAppServer, type Call } from './app-server';
import { whileLocked } from './in-use';
import type { Labels } from './labels';
import { ARCHIVED } from './locator';
import { logsOf } from './logs';

type Relocated = Scanned & Relocation;

/** The server keeps each session that it has opened in memory and locked, until it ends. */
const SESSIONS_PER_SERVER = 50;

export const findCodex = (): string | undefined =>
  findAgent('codex', { extension: 'openai.chatgpt', inExtension: 'bin' });

/** Starting Codex is slow, so it is spared the sessions that it already lists as it should. */
function dueAmong(sessions: readonly Relocated[], labels: Labels): Relocated[] {
  try {
    const stateOf = labels.inState();
    return sessions.flatMap((session) => {
      const { name, isUnlisted } = stateOf(session.id);
      const savedName = name === undefined ? session.savedName : undefined;
      return isUnlisted || (session.to ?? savedName) !== undefined ? { ...session, savedName } : [];
    });
  } catch {
    // The scan says why its database cannot be read. A name that we cannot see must not be replaced.
    return sessions.flatMap((session) => (session.to === undefined ? [] : { ...session, savedName: undefined }));
  }
}

async function relocate(root: string, session: Relocated, call: Call): Promise<boolean> {
  const { id: threadId, to, savedName } = session;
  await whileLocked(root, threadId, () => undefined);
  // Reading adds a log to Codex's list and leaves its date alone. Only resuming changes its folder.
  await call('thread/read', { threadId });
  if (to !== undefined) {
    // Codex resumes nothing that it has archived.
    const isArchived = logsOf(session).some(({ name }) => name.startsWith(ARCHIVED));
    if (isArchived) await call('thread/unarchive', { threadId });
    try {
      await call('thread/resume', { threadId, cwd: to, excludeTurns: true });
    } finally {
      if (isArchived) await call('thread/archive', { threadId });
    }
  }
  if (savedName !== undefined) await call('thread/name/set', { threadId, name: savedName });
  return to !== undefined;
}

/** Has Codex list each session, file it under `to`, and give it back its name. */
export async function relocateSessions(
  root: string,
  asked: readonly Relocated[],
  labels: Labels,
  { job, mayRunPrograms }: Moment,
): Promise<Report> {
  const sessions = dueAmong(
    asked.filter(({ to, description }) => to !== description.project),
    labels,
  );
  const program = mayRunPrograms && sessions.length > 0 ? findCodex() : undefined;
  let report = emptyReport();
  for (const { id, to } of program ? [] : sessions) if (to !== undefined) noteSetback(report, id, notInstalled());
  for (let start = 0; program && start < sessions.length && !report.cancelled; start += SESSIONS_PER_SERVER) {
    const part = { ...job, progress: (done: number) => job.progress(start + done, sessions.length) };
    const done = await withAppServer(program, root, (call) =>
      changeEach(sessions.slice(start, start + SESSIONS_PER_SERVER), part, (session) => relocate(root, session, call)),
    ).catch((error: unknown) => {
      const failure = emptyReport();
      for (const { id } of sessions.splice(start)) noteSetback(failure, id, error);
      return failure;
    });
    report = mergeReports(report, done);
  }
  return report;
}

const notInstalled = (): Refusal =>
  new Refusal(
    'no-program',
    t`Only Codex can move its sessions, and "codex" was not found. Install it, then use Resume.`,
  );
