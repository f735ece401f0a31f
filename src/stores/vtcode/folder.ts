import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence, throwIfCancelled } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { childPath, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { readEvent } from './events';
import { footprintOf } from './footprint';
import { isSessionName, LOG, MANIFEST } from './layout';
import { lagsBehind, readManifest, summarySchema } from './manifest';
import { readMarker } from './markers';
import { replayLog } from './replay';

const maybeNumber = z.number().nullable();

/** The facts in a session's folder. They do not depend on the time, the policy or other sessions. */
export const folderSchema = z.object({
  id: z.string(),
  fingerprint: z.string(),
  contentStamp: z.string(),
  /** The inode of `session.lock`; `odd` if that is not a regular file. */
  lock: z.union([maybeNumber, z.literal('odd')]),
  /** What interrupted writes left, relative to the folder. */
  temporaries: z.array(z.string()),
  /** It has only VT Code's own files and an empty `derived`, so the fingerprint sees every change. */
  isPlain: z.boolean(),
  bytes: maybeNumber,
  marker: z.object({ by: z.enum(['user', 'owner', 'parent']), reason: z.string().nullable() }).nullable(),
  summary: summarySchema.nullable(),
  readable: z.boolean(),
  problem: z.string().nullable(),
  closed: z.boolean(),
  holdsWork: z.boolean(),
  turns: maybeNumber,
  updatedAt: maybeNumber,
  /** When the log was last written, unless the session was closed after that. */
  openWriteAt: maybeNumber,
});
export type Folder = z.infer<typeof folderSchema>;

/** Without a manifest, a scan reads this much of the log's end. Reindex reads it all. */
const LOG_TAIL_BYTES = 4 * MIB;
const EVENTS_WITHOUT_WORK = new Set(['thread.started', 'thread.completed', 'error']);

export function unreadableFolder(id: string, problem: string): Folder {
  const unknown = { bytes: null, lock: null, marker: null, summary: null, turns: null, updatedAt: null };
  return {
    ...unknown,
    id,
    fingerprint: '',
    contentStamp: '',
    readable: false,
    problem,
    closed: false,
    holdsWork: true,
    openWriteAt: null,
    temporaries: [],
    isPlain: false,
  };
}

/** Fails only when cancelled. `null` if the folder has gone. */
export async function readFolder(folder: string, id: string, job: Job): Promise<Folder | null> {
  try {
    return await inspect(folder, id, job);
  } catch (error) {
    throwIfCancelled(error);
    if (errorCode(error) !== 'ENOENT') return unreadableFolder(id, errorSentence(error));
    if (id.includes('\ufffd')) return unreadableFolder(id, t`Its folder's name is not valid text.`);
    return statOf(folder) ? unreadableFolder(id, errorSentence(error)) : null;
  }
}

async function inspect(folder: string, id: string, job: Job): Promise<Folder> {
  const footprint = await footprintOf(folder, job);
  const { log, hasOtherFiles, hasMarker, manifestMtimeMs, error: unmeasured } = footprint;
  const reading = readManifest(folder);
  const { manifest } = reading;
  // Spreading the footprint here would slow a first scan by a tenth.
  const known: Folder = {
    id,
    temporaries: footprint.temporaries,
    isPlain: footprint.isPlain,
    fingerprint: footprint.fingerprint,
    contentStamp: footprint.contentStamp,
    lock: footprint.lock,
    bytes: unmeasured ? null : footprint.bytes,
    marker: hasMarker ? readMarker(folder) : null,
    summary: reading.summary,
    readable: true,
    problem: null,
    closed: manifest?.status === 'completed',
    holdsWork: true,
    turns: manifest?.turn_count ?? null,
    updatedAt: reading.kind === 'ok' ? reading.updatedAt : log ? Math.floor(log.mtimeMs) : null,
    openWriteAt: log && (manifest?.status !== 'completed' || log.mtimeMs > manifestMtimeMs + 2000) ? log.mtimeMs : null,
  };
  const unreadable = (problem: string): Folder => ({ ...known, readable: false, problem });

  if (!isSessionName(id)) return unreadable(t`Its folder's name is not one that VT Code gives to sessions.`);
  if (unmeasured) return unreadable(errorSentence(unmeasured));
  if (log && !log.isFile()) return unreadable(t`${LOG} is a link or is not a regular file.`);
  if (reading.kind === 'foreign') return unreadable(reading.problem);
  if (!log) {
    const isMigrated = manifest?.event_count === 0 && manifest.turn_count === 0 && hasOtherFiles;
    return isMigrated ? known : unreadable(t`Its log, ${LOG}, is missing.`);
  }

  const logFile = childPath(folder, LOG);
  if (!manifest) {
    const from = Math.max(0, log.size - LOG_TAIL_BYTES);
    const replay = await replayLog(logFile, { from, to: log.size }, 1, job);
    known.closed = replay.closed;
    if (replay.closed) known.openWriteAt = null;
    known.turns = from === 0 ? replay.turnCount : null;
    if (reading.kind === 'damaged') return unreadable(t`${reading.problem} Reindex rebuilds it from the log.`);
    known.problem = t`It has no ${MANIFEST}. Reindex builds one from the log.`;
  } else if (lagsBehind(manifest, log.size)) {
    known.updatedAt = Math.max(known.updatedAt ?? 0, Math.floor(log.mtimeMs));
    known.problem = t`Its ${MANIFEST} is behind the log. Reindex brings it up to date.`;
  }
  // Zero turns can still mean work: an unfinished first turn, or direct tool calls.
  known.holdsWork = known.turns !== 0 || hasOtherFiles || logHoldsWork(logFile);
  return known;
}

/** A line that we cannot read, or of a type that we do not know, counts as work. */
function logHoldsWork(log: string): boolean {
  for (const line of readLines(log)) {
    if (line.end > LOG_TAIL_BYTES) return true;
    if (line.bytes.toString().trim() === '') continue;
    if (!EVENTS_WITHOUT_WORK.has(readEvent(line)?.type ?? '')) return true;
  }
  return false;
}
