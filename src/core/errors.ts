import { t } from '@vscode/l10n';

/** An error whose message is a finished sentence for the user, and whose code is for scripts. */
export class KeeperError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A change that we chose not to make. It is reported as skipped, not as failed. */
export class Refusal extends KeeperError {}

export const cancellation = (): KeeperError => new KeeperError('cancelled', t`Cancelled.`);

export const isCancelled = (error: unknown): boolean => errorCode(error) === 'cancelled';

/** For code that carries on after any failure but the user's Cancel. */
export function throwIfCancelled(error: unknown): void {
  if (isCancelled(error)) throw error;
}

/** For what we can do without: `undefined` after any failure but the user's Cancel. */
export function unlessItFails<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    throwIfCancelled(error);
    return undefined;
  }
}

export const newerFormat = (file: string): KeeperError =>
  new KeeperError('newer-format', t`A newer Session Keeper wrote ${file}. Update this one to use it.`);

export function errorCode(error: unknown): string {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : 'error';
}

export const asError = (thrown: unknown): Error => (thrown instanceof Error ? thrown : new Error(String(thrown)));

export function errorSentence(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error instanceof KeeperError) return error.message;
  const cause = systemCause(errorCode(error));
  if (cause === undefined) return error.message;
  if (!('path' in error) || typeof error.path !== 'string') return `${cause}.`;
  const file = withoutTemporaryName(error.path);
  return process.platform === 'darwin' && errorCode(error) === 'EPERM' && GUARDED_BY_MACOS.test(file)
    ? t`macOS denies access to ${file}. In System Settings, under Privacy & Security, give Full Disk Access to this program, or for the timer to /usr/sbin/cron.`
    : `${cause}: ${file}`;
}

const GUARDED_BY_MACOS = /^\/Volumes\/|\/(Documents|Desktop|Downloads|Library\/(Mobile Documents|CloudStorage))(\/|$)/;

/** A temporary file is gone by the time the user reads the error, so the message names its folder. */
const withoutTemporaryName = (path: string): string => path.replace(/[\\/]\.[^\\/]+\.\d+\.0\.tmp[^\\/]*$/, '');

function systemCause(code: string): string | undefined {
  const causes: Record<string, string> = {
    EACCES: t`Permission denied`,
    EPERM: t`Permission denied`,
    ENOSPC: t`The disk is full`,
    EDQUOT: t`The disk quota is used up`,
    EROFS: t`The disk is read-only`,
    ENOENT: t`No such file or folder`,
    ENOTDIR: t`Not a folder`,
    EISDIR: t`A folder is in the way`,
    ENXIO: t`Not a regular file`,
    EEXIST: t`Something is already there`,
    ELOOP: t`Links are not followed`,
    EBUSY: t`Another program is using it`,
    EIO: t`The disk reported an error`,
    EXDEV: t`It is on another volume than the store's trash`,
  };
  return causes[code];
}

export const meansDiskFull = (code: string): boolean => ['ENOSPC', 'EDQUOT', 'disk-full'].includes(code);
export const isDiskFull = (error: unknown): boolean => meansDiskFull(errorCode(error));

/** Ignores a full disk, for writes that the caller can do without. */
export function unlessDiskFull(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!isDiskFull(error)) throw error;
  }
}

/** Ignores system errors, so that a failed clean-up does not lose the report of the change before it. */
export function unlessDiskFails(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
  }
}
