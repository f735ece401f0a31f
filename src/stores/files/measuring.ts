import * as path from 'node:path';
import { errorSentence } from '../../core/errors';
import { stampOf } from '../../system/files';
import { Walk } from '../../system/measure';
import type { Description } from './description';
import { readReturn } from './returns';

/** A session is a list of files. */
export interface SessionFiles {
  id: string;
  /** The log in plain text, which grows at its end. `null` if there is none, as when it is compressed. */
  log: string | null;
  /** Its other files and folders. One that does not exist is passed over, so likely places can be named unchecked. */
  others: string[];
}

export type Measured = ReturnType<typeof measureSession>;
export type Scanned = Measured & { description: Description };

const BEFORE_DIAGNOSTICS = ' and diagnostics ';

/** Whether a session is as a preview showed it, or has only lost its diagnostic log since. */
export const isAsShown = ({ fingerprint }: Scanned, shown: string | undefined): boolean =>
  shown === fingerprint || (shown?.startsWith(fingerprint + BEFORE_DIAGNOSTICS) ?? false);

export function measureSession(
  root: string,
  layout: { isDiagnostic?(name: string): boolean },
  { id, log, others }: SessionFiles,
  mayHaveReturned = true,
) {
  const [walk, paths] = [new Walk(), new Array<string>()];
  const visit = (name: string) => {
    const file = path.join(root, name);
    const stats = walk.visit(file);
    if (stats) paths.push(file);
    return stats;
  };
  const logStats = log === null ? undefined : visit(log);
  const own = others.filter((name) => !layout.isDiagnostic?.(name) && visit(name));
  while (!walk.advance());
  const { result, ctimeMs } = walk;
  const stamps = [[stampOf(logStats), result.bytes, result.files, result.mtimeMs, log, ...own].join()];
  const diagnostics = others.filter((name) => layout.isDiagnostic?.(name) && visit(name));
  const { bytes, files, mtimeMs: modifiedAt, error } = result;
  if (diagnostics.length > 0) stamps.push([bytes, modifiedAt].join());
  const returned = mayHaveReturned ? readReturn(root, id) : undefined;
  const renewed = returned?.renewed?.at === modifiedAt ? returned.renewed : undefined;
  return {
    id,
    log,
    others,
    /** The files and folders that exist, by absolute path. */
    paths,
    bytes,
    logBytes: logStats?.isFile() ? logStats.size : 0,
    /** Set if `bytes` is only a lower bound. */
    unmeasured: error === undefined ? null : errorSentence(error),
    /** The latest modification time among its files. */
    modifiedAt,
    /** The log's own, or `null` without one. */
    logModifiedAt: logStats?.mtimeMs ?? null,
    /** Whether `modifiedAt` only dates from our own restore, and so is no sign of use. */
    isJustRestored: renewed !== undefined,
    /** It also shows an edit that keeps a file's size and time. A change of mode moves it too, so only search goes by it. */
    changedAt: ctimeMs,
    fingerprint: stamps.join(BEFORE_DIAGNOSTICS),
    /** Like the fingerprint, but the same after a restore. An archive keeps whole seconds. */
    lastingStamp: [bytes, files, Math.floor((renewed?.from ?? modifiedAt) / 1000)].join(),
    /** The name that it had when it was copied, if it has been restored. */
    savedName: returned?.name,
  };
}
