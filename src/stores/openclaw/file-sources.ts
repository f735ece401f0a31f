import * as path from 'node:path';
import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { childPath, entriesOf, peekJson, readBytes, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { text } from '../fields';
import { SESSION_LIST } from './locator';
import { MAX_ARCHIVE_BYTES, recordsOfArchive, recordsOfLines, type SessionInfo, type Source } from './sources';

const MAX_LIST_BYTES = 128 * MIB;
const TRANSCRIPT_NAME = /^(.+)\.jsonl(?:\.(reset|deleted)\.[^/]+?)?(?:\.zst)?$/;
/** A checkpoint or a backup repeats a transcript's beginning, and a trajectory is a trace of another shape. */
export const SIDE_FILE = /\.(checkpoint\.[^.]+|trajectory)\.jsonl|\.jsonl\.bak\./;
/** A fork's file has a time before its session's id, and a forum topic's has the topic after it. */
const AROUND_ID = /^\d{4}-[\dT-]+Z_|-topic-.*/g;

const listSchema = z.record(
  z.string(),
  z
    .object({
      sessionId: text,
      label: text,
      displayName: text,
      spawnedBy: text,
      parentSessionKey: text,
      chatType: text,
    })
    .catch({}),
);

/** Looks up a session by its id. */
export type SessionList = (id: string) => SessionInfo;

/** Earlier versions list their sessions in a file beside the transcripts. */
export function sessionListIn(folder: string): SessionList {
  const file = childPath(folder, SESSION_LIST);
  const json = peekJson(file, MAX_LIST_BYTES);
  if (json === undefined && statOf(file)) return () => ({ unreadableList: file });
  const entries = Object.entries(listSchema.safeParse(json).data ?? {});
  const byId = new Map(
    entries.map(([key, { sessionId, chatType = 'direct', parentSessionKey: parentKey, ...names }]) => [
      sessionId,
      { ...names, key, parentKey, isCurrent: true, isGroup: chatType !== 'direct' },
    ]),
  );
  return (id) => byId.get(id) ?? {};
}

/** It may have any name, and whether it holds a transcript shows only on reading. */
export function sourceOfFile(file: string, infoOf: SessionList): Source {
  const [name, stats] = [path.basename(file), statOf(file)];
  const [, id = name, archived] = TRANSCRIPT_NAME.exec(name) ?? [];
  const isPacked = name.endsWith('.zst');
  return {
    id,
    file,
    name,
    form: archived === 'reset' || archived === 'deleted' ? archived : 'file',
    isInDatabase: false,
    stamp: stampOf(stats),
    changedAt: stats ? Math.floor(stats.mtimeMs) : null,
    info: infoOf(id.replace(AROUND_ID, '')),
    weigh: () => stats?.size ?? 0,
    end: isPacked ? undefined : () => statOf(file)?.size,
    records: (from, maxBytes) =>
      isPacked
        ? recordsOfArchive(readBytes(file, MAX_ARCHIVE_BYTES), true, from, maxBytes)
        : recordsOfLines(readLines(file, from, Infinity, maxBytes), from),
  };
}

export const isTranscriptName = (name: string): boolean => TRANSCRIPT_NAME.test(name) && !SIDE_FILE.test(name);

/** The transcripts and archives directly in a folder. No link is followed. */
export const sourcesInFolder = (
  folder: string,
  infoOf = sessionListIn(folder),
  entries = entriesOf(folder),
): Source[] =>
  entries
    .filter((entry) => entry.isFile() && isTranscriptName(entry.name))
    .map(({ name }) => sourceOfFile(childPath(folder, name), infoOf));
