import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { formatSize, MIB } from '../../core/sizes';
import { freeBytesNow } from '../disk';

const CODES = { busy: 5, locked: 6, readOnly: 8, io: 10, corrupt: 11, full: 13, cannotOpen: 14, notDatabase: 26 };
/** Even a reader makes a 32 KB file beside the database, and a writer its log. */
const LEAST_ROOM = MIB;

const sqliteError = z.object({
  code: z.literal('ERR_SQLITE_ERROR'),
  errcode: z.number().optional(),
  message: z.string(),
});

/** The library gives no code with an error met while reading rows, only SQLite's fixed wording. */
const WORDINGS: [RegExp, number][] = [
  [/is locked/, CODES.busy],
  [/malformed|corrupt|vtable constructor failed/, CODES.corrupt],
  [/disk I\/O error/, CODES.io],
  [/disk is full/, CODES.full],
  [/not a database/, CODES.notDatabase],
  [/unable to open|readonly database/, CODES.cannotOpen],
];

/** `undefined` if there is room, or if that is unknown. */
function lackOfRoom(file: string, needed: number): KeeperError | undefined {
  const free = freeBytesNow(path.dirname(file));
  if (free === null || free >= needed) return undefined;
  return new KeeperError(
    'disk-full',
    t`Work on ${file} needs about ${formatSize(needed)} of free space, and its disk has ${formatSize(free)}.`,
  );
}

export function assertRoom(file: string, needed: number): void {
  const lack = lackOfRoom(file, needed);
  if (lack) throw lack;
}

/** SQLite's errors as sentences that name the file. */
export function explain(error: unknown, file: string): unknown {
  const because = (code: string, message: string): KeeperError => new KeeperError(code, message, { cause: error });
  if (error instanceof z.ZodError) return because('damaged', t`${file} contains a value of the wrong type.`);
  const { errcode, message } = sqliteError.safeParse(error).data ?? {};
  if (message === undefined) return error;
  const code = errcode === undefined ? (WORDINGS.find(([wording]) => wording.test(message))?.[1] ?? 0) : errcode & 0xff;
  const lack = [CODES.full, CODES.io, CODES.cannotOpen].includes(code) && lackOfRoom(file, LEAST_ROOM);
  if (lack) return lack;
  switch (code) {
    case CODES.busy:
    case CODES.locked:
      return because('database-busy', t`Another program has kept ${file} locked for 5 seconds. Try again soon.`);
    case CODES.corrupt:
      return because('damaged', t`${file} is damaged (${message}).`);
    case CODES.notDatabase:
      return because('foreign', t`${file} is not a SQLite database.`);
    case CODES.full:
      return because('disk-full', t`The disk of ${file}, or of the temporary folder, filled up. That step was undone.`);
    case CODES.readOnly:
    case CODES.cannotOpen:
      return because('EACCES', t`Permission denied: ${file} (${message}).`);
    default:
      return because(code === CODES.io ? 'EIO' : 'database-error', t`SQLite failed on ${file}: ${message}.`);
  }
}
