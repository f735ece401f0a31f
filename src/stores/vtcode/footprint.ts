import * as path from 'node:path';
import type { Job } from '../../core/job';
import { childPath, peekPlainText, stampOf, type FileFacts } from '../../system/files';
import { factsOf, listFolder, type Listed } from '../../system/listing';
import { Walk } from '../../system/measure';
import { AUDIT_PACK, DERIVED, INDEX, LOCK, LOG, MANIFEST, PIN } from './layout';
import { TEMPORARY } from './leftover-places';

/** What a scan takes from the disk for each session. Nothing in it has been parsed or judged. */
export interface Footprint {
  fingerprint: string;
  contentStamp: string;
  bytes: number;
  /** Why `bytes` is only a lower bound. */
  error?: unknown;
  /** The inode of `session.lock`; `odd` if that is not a regular file. */
  lock: number | 'odd' | null;
  log: { size: number; mtimeMs: number; isFile: boolean } | null;
  manifestMtimeMs: number;
  /** Left out unless the file is small and plain UTF-8. */
  manifestText?: string;
  hasMarker: boolean;
  hasOtherFiles: boolean;
  /** What interrupted writes left, relative to the folder. */
  temporaries: string[];
}

/** Anything else in the folder, `derived/` above all, is somebody's work. */
const BOOKKEEPING = new Set([LOG, MANIFEST, LOCK, PIN, INDEX, AUDIT_PACK]);
const isBookkeeping = (name: string): boolean => BOOKKEEPING.has(name) || TEMPORARY.exec(name)?.[1] === MANIFEST;

type Stats = FileFacts | undefined;

const fingerprintFrom = (self: Stats, log: Stats, manifest: Stats, derived: Stats): string =>
  [stampOf(self), stampOf(log), stampOf(manifest), stampOf(derived)].join('/');

/** Four `stat` calls that tell whether the session has changed. */
export function fingerprintOf(folder: string): string {
  const inside = (name: string): Stats => factsOf(childPath(folder, name));
  return fingerprintFrom(factsOf(folder), inside(LOG), inside(MANIFEST), inside(DERIVED));
}

/** In whole seconds, which is what an archive gives back. */
const coarseStamp = (size: number, mtimeMs: number): string => `${size}:${Math.floor(mtimeMs / 1000)}`;

export async function footprintOf(folder: string, job: Job): Promise<Footprint> {
  const sizing = new Sizing(folder);
  while (!sizing.advance()) await job.pause();
  return sizing.result();
}

class Sizing {
  private readonly self: Stats;
  private readonly entries = new Map<string, Stats>();
  private readonly temporaries: string[] = [];
  private readonly noteTemporary = (file: string): void => {
    if (file.endsWith('.tmp')) this.temporaries.push(path.relative(this.folder, file).replaceAll(path.sep, '/'));
  };
  private readonly bookkeeping = new Walk(this.noteTemporary);
  private readonly work = new Walk(this.noteTemporary);

  constructor(private readonly folder: string) {
    this.self = factsOf(folder);
    for (const entry of listFolder(folder)) this.add(entry);
  }

  private add(entry: Listed): void {
    const file = childPath(this.folder, entry.name);
    const walk = isBookkeeping(entry.name) ? this.bookkeeping : this.work;
    // Each call costs as much as all else that we do with its result, and nothing is asked of this folder's.
    if (entry.name === INDEX && entry.isFolder) walk.enter(file);
    else this.entries.set(entry.name, walk.visit(file, entry.facts));
  }

  advance(): boolean {
    return this.bookkeeping.advance() && this.work.advance();
  }

  result(): Footprint {
    const { entries } = this;
    const log = entries.get(LOG);
    const lock = entries.get(LOCK);
    const manifest = entries.get(MANIFEST);
    const work = this.work.result;
    return {
      fingerprint: fingerprintFrom(this.self, log, manifest, entries.get(DERIVED)),
      contentStamp: [
        log && coarseStamp(log.size, log.mtimeMs),
        manifest && coarseStamp(manifest.size, manifest.mtimeMs),
        coarseStamp(work.bytes, work.mtimeMs),
      ].join('/'),
      bytes: this.bookkeeping.result.bytes + work.bytes,
      error: this.bookkeeping.result.error ?? work.error,
      lock: lock ? (lock.isFile() ? lock.ino : 'odd') : null,
      log: log ? { size: log.size, mtimeMs: log.mtimeMs, isFile: log.isFile() } : null,
      manifestMtimeMs: manifest?.mtimeMs ?? 0,
      manifestText: manifest && peekPlainText(childPath(this.folder, MANIFEST), manifest),
      hasMarker: entries.has(PIN),
      hasOtherFiles: work.files > 0,
      temporaries: this.temporaries,
    };
  }
}
