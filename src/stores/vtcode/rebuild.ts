import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Job } from '../../core/job';
import { parseTime } from '../../core/times';
import { removeFile } from '../../system/entries';
import { childPath } from '../../system/files';
import { ensureFolders, writeAtomically } from '../../system/writing';
import { CAP_MARKER, INDEX, LOG, MANIFEST, startStampOf, TURNS } from './layout';
import { isOwnerTime, lagsBehind, ownerTime, type Manifest, type ManifestReading } from './manifest';
import { replayLog, type Replay } from './replay';
import { firstTurnNumber, readTurnIndex, type TurnEntry } from './turn-index';

const COUNTS = ['turn_count', 'event_count', 'status', 'in_turn', 'persisted_file_len'] as const;
const SPANS = ['turn_number', 'start_offset', 'end_offset', 'event_count'] as const;

/** Works out a session's manifest and turn index from its log. Writes nothing. */
export async function rebuild(folder: string, log: fs.Stats, reading: ManifestReading, job: Job) {
  const [id, old] = [path.basename(folder), reading.manifest];
  const index = readTurnIndex(folder, log.size);
  const base = firstTurnNumber(old, index, log.size);
  const replay = await replayLog(childPath(folder, LOG), { from: 0, to: log.size }, base, job);
  const { created_at, updated_at } = trueTimes(id, reading, replay, log);

  const manifest: Manifest = {
    ...old,
    session_id: old?.session_id ?? id,
    schema_version: 1,
    created_at,
    updated_at,
    turn_count: replay.turnCount,
    event_count: replay.eventCount,
    status: replay.closed || wasClosedFromOutside(old, replay, log.size) ? 'completed' : 'active',
    in_turn: replay.inTurn,
    persisted_file_len: log.size,
    retained_turn_base: base,
  };
  const oldTimes = new Map(index.entries?.toReversed().map((entry) => [entry.turn_number, entry.ts]));
  const entries = replay.turns.map(({ startedAt, ...span }) => ({
    ...span,
    ts: respell(startedAt) ?? respell(oldTimes.get(span.turn_number)) ?? created_at,
  }));

  const isRead = old !== undefined && reading.summary !== null && index.ownerCanRead;
  return {
    manifest,
    entries,
    /** The files on disk already say the same, in a form that VT Code accepts without a rescan. */
    healthy:
      isRead &&
      COUNTS.every((field) => old[field] === manifest[field]) &&
      Math.max(1, old.retained_turn_base ?? 1) === base &&
      index.pendingBase === null &&
      index.entries?.length === entries.length &&
      index.entries.every((entry, position) => SPANS.every((field) => entry[field] === entries[position]?.[field])),
    /** The files are not damaged, only in VT Code 0.147's format or older than the log's last lines. */
    isOnlyOutdated:
      isRead &&
      (old.persisted_file_len ?? -1) < log.size &&
      old.event_count <= replay.eventCount &&
      old.turn_count <= replay.turnCount,
  };
}

/** Marking a session completed changes only its manifest. That status stays unless the log has grown since. */
function wasClosedFromOutside(old: Manifest | undefined, replay: Replay, logBytes: number): boolean {
  if (old?.status !== 'completed') return false;
  return old.persisted_file_len == null ? old.event_count >= replay.eventCount : !lagsBehind(old, logBytes);
}

export function respell(text: string | undefined): string | undefined {
  const time = text === undefined ? null : parseTime(text);
  if (text === undefined || time === null) return undefined;
  return isOwnerTime(text) ? text : ownerTime(time);
}

/** Never uses the current time, which would make an old session look new. */
function trueTimes(id: string, reading: ManifestReading, replay: Replay, log: fs.Stats) {
  const old = reading.manifest;
  const lastWrite = respell(replay.lastEventAt) ?? ownerTime(log.mtimeMs);
  const recorded = respell((old ?? reading.summary)?.updated_at);
  const isCurrent = recorded && (!old || !lagsBehind(old, log.size) || recorded > lastWrite);
  const updated_at = isCurrent ? recorded : lastWrite;
  const created_at =
    respell(old?.created_at) ?? respell(startStampOf(id)) ?? respell(replay.turns[0]?.startedAt) ?? updated_at;
  return { created_at, updated_at };
}

/** In VT Code's own order, so that a kill in between leaves nothing worse than a rescan. */
export function saveRebuilt(
  folder: string,
  { manifest, entries }: { manifest: Manifest; entries?: TurnEntry[] },
): void {
  if (entries) writeAtomically(childPath(ensureFolders(folder, [INDEX]), TURNS), JSON.stringify({ entries }));
  writeAtomically(childPath(folder, MANIFEST), JSON.stringify(manifest));
  if (entries) removeFile(path.join(folder, INDEX, CAP_MARKER));
}
