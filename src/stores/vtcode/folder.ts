import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence } from '../../core/errors';
import type { Pin } from '../../core/items';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { childPath, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { Walk, type Measurement } from '../../system/measure';
import { readEvent } from './events';
import { AUDIT_PACK, DERIVED, INDEX, isSessionName, LOCK, LOG, MANIFEST, PIN } from './layout';
import { TEMPORARY } from './leftover-places';
import { lagsBehind, readManifest, type Summary } from './manifest';
import { readMarker } from './markers';
import { replayLog } from './replay';

/** What a session's folder says by itself, whatever the time, the policy or the other sessions. */
export interface Folder {
  id: string;
  fingerprint: string;
  contentStamp: string;
  bytes: number | null;
  /** The inode of `session.lock`; `odd` if that is not a regular file. */
  lock: number | 'odd' | null;
  marker: Pin | null;
  summary: Summary | null;
  readable: boolean;
  problem: string | null;
  closed: boolean;
  holdsWork: boolean;
  turns: number | null;
  updatedAt: number | null;
  /** When the log was last written, unless the session was closed after that. */
  openWriteAt: number | null;
  /** What interrupted writes left, relative to the folder. */
  temporaries: string[];
}

/** Without a manifest, a scan reads this much of the log's end. Reindex reads it all. */
const LOG_TAIL_BYTES = 4 * MIB;
/** Anything else in the folder, `derived/` above all, is somebody's work. */
const BOOKKEEPING = new Set([LOG, MANIFEST, LOCK, PIN, INDEX, AUDIT_PACK]);
const isBookkeeping = (name: string): boolean => BOOKKEEPING.has(name) || TEMPORARY.exec(name)?.[1] === MANIFEST;
const EVENTS_WITHOUT_WORK = new Set(['thread.started', 'thread.completed', 'error']);

const fingerprintFrom = (self: fs.Stats | undefined, statsOf: (name: string) => fs.Stats | undefined): string =>
  [self, statsOf(LOG), statsOf(MANIFEST), statsOf(DERIVED)].map(stampOf).join('/');

/** Four `stat` calls that tell whether the session has changed. */
export const fingerprintOf = (folder: string): string =>
  fingerprintFrom(statOf(folder), (name) => statOf(childPath(folder, name)));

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
  };
}

/** Fails only when cancelled. `null` if the folder has gone. */
export async function readFolder(folder: string, id: string, job: Job): Promise<Folder | null> {
  try {
    return await inspect(folder, id, job);
  } catch (error) {
    if (errorCode(error) === 'cancelled') throw error;
    if (errorCode(error) !== 'ENOENT') return unreadableFolder(id, errorSentence(error));
    if (id.includes('\ufffd')) return unreadableFolder(id, t`Its folder's name is not valid text.`);
    return statOf(folder) ? unreadableFolder(id, errorSentence(error)) : null;
  }
}

async function inspect(folder: string, id: string, job: Job): Promise<Folder> {
  const self = fs.lstatSync(folder);
  const files = new Map<string, fs.Stats>();
  const temporaries: string[] = [];
  const noteTemporary = (file: string): void => {
    if (file.endsWith('.tmp')) temporaries.push(path.relative(folder, file).replaceAll(path.sep, '/'));
  };
  let bytes = 0;
  let hasOtherFiles = false;
  const others = { size: 0, mtimeMs: 0 };
  let unmeasured: unknown;
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const { name } = entry;
    const file = childPath(folder, name);
    // Each call costs as much as all else that we do with its result, and nothing is asked of this folder's.
    const stats = name === INDEX && entry.isDirectory() ? undefined : statOf(file);
    if (stats) files.set(name, stats);
    else if (!entry.isDirectory()) continue;
    noteTemporary(file);
    const walk = stats && !stats.isDirectory() ? undefined : new Walk([file], noteTemporary);
    while (walk && !walk.advance()) await job.pause();
    const size: Measurement = walk?.result ?? { bytes: stats?.size ?? 0, files: 1, mtimeMs: stats?.mtimeMs ?? 0 };
    bytes += size.bytes;
    unmeasured ??= size.error;
    if (size.files > 0 && !isBookkeeping(name)) {
      hasOtherFiles = true;
      others.size += size.bytes;
      others.mtimeMs = Math.max(others.mtimeMs, size.mtimeMs);
    }
  }

  const [log, lock] = [files.get(LOG), files.get(LOCK)];
  const reading = readManifest(folder);
  const manifest = reading.kind === 'ok' ? reading.manifest : null;
  const known: Folder = {
    id,
    temporaries,
    fingerprint: fingerprintFrom(self, (name) => files.get(name)),
    // In whole seconds, which is what an archive gives back.
    contentStamp: [log, files.get(MANIFEST), others]
      .map((file) => file && `${file.size}:${Math.floor(file.mtimeMs / 1000)}`)
      .join('/'),
    bytes: unmeasured ? null : bytes,
    lock: lock ? (lock.isFile() ? lock.ino : 'odd') : null,
    marker: files.has(PIN) ? readMarker(folder) : null,
    summary: reading.summary,
    readable: true,
    problem: null,
    closed: manifest?.status === 'completed',
    holdsWork: true,
    turns: manifest?.turn_count ?? null,
    updatedAt: reading.kind === 'ok' ? reading.updatedAt : log ? Math.floor(log.mtimeMs) : null,
    openWriteAt:
      log && (manifest?.status !== 'completed' || log.mtimeMs > (files.get(MANIFEST)?.mtimeMs ?? 0) + 2000)
        ? log.mtimeMs
        : null,
  };
  const unreadable = (problem: string): Folder => ({ ...known, readable: false, problem });

  if (!isSessionName(id)) return unreadable(t`VT Code never gives a session's folder such a name.`);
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
  // A count of zero turns also describes a first turn that never closed, and runs of direct tool calls.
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
