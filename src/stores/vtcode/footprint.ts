import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Job } from '../../core/job';
import { childPath, stampOf, statOf } from '../../system/files';
import { Walk } from '../../system/measure';
import { AUDIT_PACK, DERIVED, INDEX, LOCK, LOG, MANIFEST, PIN } from './layout';
import { TEMPORARY } from './leftover-places';

/** Anything else in the folder, `derived/` above all, is somebody's work. */
const BOOKKEEPING = new Set([LOG, MANIFEST, LOCK, PIN, INDEX, AUDIT_PACK]);
export const isBookkeeping = (name: string): boolean => BOOKKEEPING.has(name) || TEMPORARY.exec(name)?.[1] === MANIFEST;

type Stats = fs.Stats | undefined;

const fingerprintFrom = (self: Stats, log: Stats, manifest: Stats, derived: Stats): string =>
  [stampOf(self), stampOf(log), stampOf(manifest), stampOf(derived)].join('/');

/** Four `stat` calls that tell whether the session has changed. */
export function fingerprintOf(folder: string, log = statOf(childPath(folder, LOG))): string {
  const inside = (name: string): Stats => statOf(childPath(folder, name));
  return fingerprintFrom(statOf(folder), log, inside(MANIFEST), inside(DERIVED));
}

/** In whole seconds, since an archive keeps no finer times. */
const coarseStamp = (size: number, mtimeMs: number): string => `${size}:${Math.floor(mtimeMs / 1000)}`;

/** What a scan takes from the disk for each session. Nothing in it has been parsed or judged. */
export async function footprintOf(folder: string, job: Job) {
  const temporaries: string[] = [];
  const noteTemporary = (file: string): void => {
    if (file.endsWith('.tmp')) temporaries.push(path.relative(folder, file).replaceAll(path.sep, '/'));
  };
  const [bookkeeping, work] = [new Walk(noteTemporary), new Walk(noteTemporary)];
  const self = statOf(folder);
  const entries = new Map<string, Stats>();
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = childPath(folder, entry.name);
    const walk = isBookkeeping(entry.name) ? bookkeeping : work;
    // Nothing needs the index folder's own `stat`. Those of other files are not kept, since there may be a million.
    if (entry.name === INDEX && entry.isDirectory()) walk.enter(file);
    else if (walk === bookkeeping || entry.name === DERIVED) entries.set(entry.name, walk.visit(file));
    else walk.visit(file);
  }
  while (!(bookkeeping.advance() && work.advance())) await job.pause();

  const [log, lock, manifest] = [entries.get(LOG), entries.get(LOCK), entries.get(MANIFEST)];
  return {
    fingerprint: fingerprintFrom(self, log, manifest, entries.get(DERIVED)),
    contentStamp: [
      log && coarseStamp(log.size, log.mtimeMs),
      manifest && coarseStamp(manifest.size, manifest.mtimeMs),
      coarseStamp(work.result.bytes, work.result.mtimeMs),
    ].join('/'),
    bytes: bookkeeping.result.bytes + work.result.bytes,
    /** Why `bytes` is only a lower bound. */
    error: bookkeeping.result.error ?? work.result.error,
    lock: lock ? (lock.isFile() ? lock.ino : ('odd' as const)) : null,
    log,
    manifestMtimeMs: manifest?.mtimeMs ?? 0,
    hasMarker: entries.has(PIN),
    hasOtherFiles: work.result.files > 0,
    isPlain:
      work.result.files + work.result.folders === Number(entries.get(DERIVED)?.isDirectory() ?? 0) &&
      temporaries.length === 0,
    temporaries,
  };
}
