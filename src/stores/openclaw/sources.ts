import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Distrust } from '../../core/backfill/outcomes';
import { errorSentence, KeeperError } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { decodeText, parseJson } from '../../system/files';
import { linesOf, type Line } from '../../system/lines';
import { asBuffer } from '../../system/sqlite/exact-values';
import { unzstd } from '../../system/zstd';

/** An archive is read into memory as it is stored, and unpacked from there. */
export const MAX_ARCHIVE_BYTES = 256 * MIB;

/** Where a transcript is kept, from the one that OpenClaw writes to down to the one that it has let go of. */
export const FORMS = ['database', 'cold', 'file', 'reset', 'deleted'] as const;

/** One record as it is stored. Reading can resume at a `position`. `text` is absent if it cannot be unpacked. */
export interface StoredRecord {
  position: number;
  next: number;
  text?: string;
  /** The bytes of `text`, or else what could not be unpacked. Absent if too long, and valid only until the next record. */
  bytes?: Buffer;
  isTooLong?: boolean;
  /** Why nothing after this can be read. */
  damage?: string;
}

/** What OpenClaw's list of sessions says about a transcript. */
export interface SessionInfo {
  key?: string;
  label?: string | null;
  displayName?: string | null;
  /** The key of the session that started it as a subagent. */
  spawnedBy?: string | null;
  parentKey?: string | null;
  isCurrent?: boolean;
  isPinned?: boolean;
  isRunning?: boolean;
  /** OpenClaw has hidden it because there are too many sessions, which lets its disk budget delete it. */
  isOverCap?: boolean;
  isGroup?: boolean;
  /** A plugin, a hook or another program drives it. */
  isDriven?: boolean;
  /** The list itself, if it cannot be read. */
  unreadableList?: string;
}

/** One place that holds a transcript. Several can hold the same one. */
export interface Source {
  /** Sources of one name have the same bytes. */
  name: string;
  id: string;
  form: (typeof FORMS)[number];
  file: string;
  isInDatabase: boolean;
  /** Changes with the content. */
  stamp: string;
  changedAt: number | null;
  info: SessionInfo;
  /** The room that it takes. */
  weigh(): number;
  /** For one that can grow: the position after its last record now, or `undefined` if it is there no longer. */
  end?(): number | undefined;
  records(from: number, maxBytes?: number): Iterable<StoredRecord>;
}

export function distrustOf({ key = '', spawnedBy, parentKey, isDriven, unreadableList }: SessionInfo): Distrust | null {
  if (unreadableList !== undefined)
    throw new KeeperError(
      'damaged',
      t`${unreadableList} cannot be read as JSON, so this may be a group chat or a schedule. Mend or move that file.`,
    );
  if ([key, parentKey ?? ''].some((each) => /(^|:)(cron:|heartbeat$)/.test(each))) return 'scheduled';
  if (spawnedBy || /(^|:)(subagent:|dreaming-narrative-)/.test(key)) return 'subagent';
  return isDriven || /(^|:)hook:/.test(key) ? 'shared' : null;
}

export const isShared = ({ key = '', isGroup = false }: SessionInfo): boolean =>
  isGroup || /:(group|channel):/.test(key);

/** Cold storage wraps each record in a row, among rows of its indexes. */
const coldRowSchema = z.union([
  z
    .object({ kind: z.literal('event'), row: z.object({ event_json: z.string() }) })
    .transform(({ row }) => row.event_json),
  z.object({ kind: z.enum(['header', 'identity', 'active', 'index', 'fts']) }).transform(() => ''),
]);

export function* recordsOfLines(lines: Iterable<Line>, from: number): Generator<StoredRecord> {
  for (const { bytes, start, end, cut } of lines) {
    if (start < from) continue;
    if (start === 0 && /^(?:fffe|feff)$/.test(bytes.toString('hex', 0, 2))) {
      yield { position: start, next: end, damage: t`It is UTF-16. Save it as UTF-8, as OpenClaw writes it.` };
      return;
    }
    const line = decodeText(bytes);
    const text = line.startsWith('{"kind":') ? (coldRowSchema.safeParse(parseJson(line)).data ?? line) : line;
    yield {
      position: start,
      next: end,
      ...(cut ? { isTooLong: true } : { text, bytes: text === line ? bytes : Buffer.from(text) }),
    };
  }
}

export function* recordsOfArchive(
  bytes: Uint8Array,
  isPacked: boolean,
  from: number,
  maxBytes?: number,
): Generator<StoredRecord> {
  let position = from;
  try {
    for (const record of recordsOfLines(linesOf(isPacked ? unzstd(bytes) : [Buffer.from(bytes)], maxBytes), from)) {
      position = record.next;
      yield record;
    }
  } catch (error) {
    yield { position, next: position + 1, damage: errorSentence(error), bytes: asBuffer(bytes) };
  }
}
