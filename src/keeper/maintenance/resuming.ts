import { t } from '@vscode/l10n';
import { cancellation, KeeperError } from '../../core/errors';
import { commandLine, inFolder } from '../../core/shell';
import { sentences } from '../../core/text';
import { selectMessages } from '../../core/transcript/brief';
import type { Passage } from '../../core/transcript/model';
import { describeReadOnlyCopies } from '../../core/wording/agents';
import { realPathOf, statOf } from '../../system/files';
import { isLocal } from '../../system/probes';
import { asTyped, findProgram } from '../../system/programs';
import { resumeFileInCopy } from '../archive/contents';
import { readCopies } from '../archive/copies';
import { unlessDamaged } from '../archive/label';
import { copyWithResumeFile, restoreArchived, writeResumeFile } from '../changes/restoring';
import { settleSessions } from '../changes/settling';
import { restoreFromTrash } from '../changes/trash';
import { copyPinned } from '../keeping/refreshing';
import { Library } from '../library/library';
import { projectOf } from '../library/projects';
import { survey } from '../library/survey';
import { shellOf, type Context } from '../records/context';
import { assertTrusted } from '../records/locking';
import { openTranscript, type TranscriptRef } from '../transcripts/transcripts';

const cannotResume = (why: string): KeeperError => new KeeperError('cannot-resume', why);

/** Puts back whatever the agent needs to go on with a session, and gives the command that starts it. */
export async function prepareResume(context: Context, ref: TranscriptRef) {
  const { store, caller } = context;
  const { id } = ref;
  assertTrusted(context);
  if (!store.transcripts?.resumeCommand)
    throw cannotResume(t`Session Keeper cannot resume the sessions of ${store.owner}.`);
  // The session comes back first, or the agent would begin a second log under the same name.
  const { done: restored = [], pinned = [], settled: onReturn } = (await bringBack(context, ref)) ?? {};
  const session = (await survey(context)).library.session(id);
  if (!session) throw new KeeperError('missing', t`${id} is not in the store, the trash or the archive.`);
  if (session.state === 'live' && store.locksSessions)
    throw cannotResume(t`This session is open in ${store.owner} right now, so it cannot be resumed a second time.`);

  const refuse = (why: string) => cannotResume(sentences(why, restored.length > 0 && t`It is back in the store.`));
  const invocation = store.transcripts.resumeCommand(id);
  if (!invocation) throw refuse(t`${store.owner} cannot reopen this session.`);
  const provided = await provideResumeFile(context, id);
  if (!provided)
    throw refuse(t`${store.owner} has deleted this session's resume file, and its log holds no prompt to go on from.`);

  const { moved, left } = await settleSessions(context, [id], { areRestored: false });
  // Such an agent would not find the session at all, while the others resume one by its id from any folder.
  if (left[0] && store.resumeFiles) throw refuse(left[0].message);
  const settled = { moved: [...(onReturn?.moved ?? []), ...moved], left };

  // The editor makes a new pin's copy in the background.
  if (pinned.length > 0 && caller.frontEnd === 'cli') await copyPinned(context);

  // The folder around an agent's own home is no project.
  const project = store.handover ? null : projectOf(context, { id });
  const isReachable = project !== null && (!store.spansProjects || isLocal(project));
  const cwd = isReachable && statOf(realPathOf(project))?.isDirectory() ? project : null;
  const { findProgram: findElsewhere } = store.transcripts;
  const program =
    findElsewhere && !findProgram(invocation.program, { orScript: true }) ? findElsewhere() : invocation.program;
  const command = commandLine(asTyped({ ...invocation, program: program ?? invocation.program }), shellOf(caller));
  return {
    /** A line for the shell, to run in `cwd`. */
    command,
    /** `null` if the project is gone or unknown. The agent can resume from any folder. */
    cwd,
    /** The same line, which first changes to that folder. */
    commandInFolder: cwd === null ? command : inFolder(cwd, command, shellOf(caller)),
    restored,
    pinned,
    settled,
    /** The agent's program, if we found it nowhere. The user's shell may still know it. */
    notFound: program ? null : invocation.program,
    ...provided,
  };
}

/** Takes the session from the trash if it is there, since that is its latest state, and otherwise from the archive. */
async function bringBack(context: Context, { id, generation }: TranscriptRef) {
  if (context.store.has({ id, kind: 'session' })) return undefined;
  const { trashed, copies } = new Library(context).find(id);
  const isTrashed = generation == null && trashed.length > 0;
  if (!isTrashed && copies.length === 0) return undefined;
  if (!isTrashed && !context.store.archiving?.receive) throw cannotResume(describeReadOnlyCopies(context.store.owner));
  const report = await (isTrashed
    ? restoreFromTrash(context, { items: [{ id }] })
    : restoreArchived(context, { items: [{ id, generation: generation ?? undefined }], evenIfCrowded: true }));
  if (report.cancelled) throw cancellation();
  const setback = [...report.failed, ...report.skipped].find((each) => each.id === id && each.reason !== 'exists');
  if (setback) throw cannotResume(sentences(t`The session could not be restored.`, setback.message));
  return report;
}

/** What the log has of the turns that began after that time. */
async function* turnsAfter(time: number, passages: AsyncIterable<Passage>): AsyncGenerator<Passage> {
  let isLater = false;
  for await (const passage of passages) {
    isLater ||= (passage.startedAt ?? -Infinity) > time;
    if (isLater) yield { ...passage, entries: passage.entries.filter(({ isRecalled }) => !isRecalled) };
  }
}

interface Provided {
  /** `null` if the agent still had it, or needs none. */
  resumeFile: 'restored' | 'rebuilt' | null;
  /** How many messages a rebuilt file lacks, so that it fits the model. */
  leftOut: number;
}

/**
 * Starts from the agent's own file where we have it, since only that knows the tool calls, what a fork took over and
 * what was rewound. The log supplies the rest. Gives `undefined` if there is nothing to go on from.
 */
async function provideResumeFile(context: Context, id: string): Promise<Provided | undefined> {
  const { store, records, job } = context;
  const { resumeFiles, archiving } = store;
  if (!resumeFiles || statOf(resumeFiles.pathOf(id))) return { resumeFile: null, leftOut: 0 };
  const copy = copyWithResumeFile(readCopies(records, id));
  const saved =
    (await archiving?.sourceOf(id, job).resumeFile()) ??
    (copy && (await unlessDamaged(resumeFileInCopy(context, copy))));
  const savedAt = saved ? resumeFiles.savedAt(saved) : null;
  const transcript = await openTranscript(context, { id });
  const passages = savedAt === null ? transcript.read() : turnsAfter(savedAt, transcript.read());
  const { kept: messages, leftOut } = await selectMessages(passages);
  if (messages.some(({ kind }) => kind === 'prompt')) {
    writeResumeFile(resumeFiles.pathOf(id), resumeFiles.withMessages(saved, transcript.header, messages));
    return { resumeFile: 'rebuilt', leftOut };
  }
  if (!saved || savedAt === null) return undefined;
  writeResumeFile(resumeFiles.pathOf(id), saved);
  return { resumeFile: 'restored', leftOut: 0 };
}
