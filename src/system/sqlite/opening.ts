import { pathToFileURL } from 'node:url';
import type * as Sqlite from '@photostructure/sqlite';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError } from '../../core/errors';
import { oneLine } from '../../core/text';
import { realPathOf, statOf } from '../files';

// What must hold before SQLite is given a file. With the code `no-sqlite`, callers go on without the database.

/**
 * `frozen` takes no lock and makes no file, and does not see the write-ahead log. `temporary` is a new database, which leaves
 * memory for a nameless file only once it outgrows its cache. Its `file` is only a name for messages.
 */
export type Mode = 'ro' | 'rw' | 'frozen' | 'temporary';

/** `\\host\share` and `\\wsl.localhost\…`, but not `\\?\C:\`, which is a local drive. */
const NETWORK_PATH = /^\\\\(?!\?\\[a-z]:)/i;

export function loadSqlite(): typeof Sqlite {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- loaded on first use, and may be missing
    return require('@photostructure/sqlite') as typeof Sqlite;
  } catch (error) {
    const said = errorSentence(error);
    const needed = /GLIBC_([\d.]+)' not found/.exec(said)?.[1];
    const cause = needed ? t`it needs glibc ${needed}, and this system's is older` : oneLine(said, 200);
    throw new KeeperError(
      'no-sqlite',
      t`Databases cannot be opened here, since the native SQLite did not load (${cause}). Other stores still work.`,
    );
  }
}

/** The name under which SQLite may open the file. */
export function uriOf(file: string, mode: Mode): string {
  if (mode === 'temporary') return '';
  // Another spelling would get past SQLite, but two systems cannot share a write-ahead log, and could corrupt the file.
  if (NETWORK_PATH.test(file))
    throw new KeeperError(
      'no-sqlite',
      t`${file} is on a network or WSL path, where a database cannot be opened safely. Run Session Keeper on the system that holds it, as in a WSL or SSH window. Other stores still work.`,
    );
  // SQLite opens these itself, and would wait for ever on a named pipe.
  const real = realPathOf(file);
  const odd = ['', '-journal', '-wal', '-shm'].find((suffix) => statOf(real + suffix)?.isFile() === false);
  if (odd !== undefined) throw new KeeperError('not-a-file', t`Not a regular file: ${real + odd}`);
  return `${pathToFileURL(file).href}?mode=${mode === 'frozen' ? 'ro&immutable=1' : mode}`;
}
