import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence } from '../../core/errors';
import { KIB, MIB } from '../../core/sizes';
import { parseTime } from '../../core/times';
import { firstTitle } from '../../core/titles';
import { parseJson } from '../../system/files';
import { linesOf, readLines, type Line } from '../../system/lines';
import { firstMatchIn, textOfLog } from '../files/mentions';
import { headingOfPlan, isOpening } from '../reader';
import type { Log } from './logs';
import { isParentsLine, isParentsTurn, parseRecord, START_BYTES, startOf, type Header } from './records';

/** A first prompt usually lies within one step, after about 40 KB of instructions. */
const STEP_BYTES = 64 * KIB;
const WHOLE_BYTES = { plain: 256 * KIB, packed: 64 * KIB };
/** The most that is read, or unpacked, from either end. */
const END_BYTES = MIB;
/** Lines with pictures hardly count towards that, since a first prompt can lie behind them. */
const PICTURE_BYTES = 64 * MIB;
const MAY_BE_PROMPT = /"(UserMessage|user_message|user|task_started|thread_name_updated)"/;
const LONGEST_TURN_BYTES = 4 * MIB;
const NAMES_FOLDER = /"type": ?"(thread_settings_applied|turn_context)"/;
const withFolder = z.object({ cwd: z.string().optional() });
const folderSchema = z.object({ payload: withFolder.extend({ thread_settings: withFolder.optional() }) });
const REVIEWED = /^Reviewed Codex session id: *([\da-f-]{36})/gm;
const TIME = /^\{ ?"timestamp": ?"([^"]+)"/;

/** What the ends of one log say. */
export interface Ends {
  /** Absent if the first line is damaged, or of a kind that we do not know. */
  header?: Header;
  /** It has no header, and its numbering does not rule out that it continues another log. */
  mayNeedAny: boolean;
  /** Why a compressed log cannot be read past some point after its header. */
  damage?: string;
  title?: string;
  /** The last that the session was given within what was read. Only a few versions put it in the log. */
  name?: string;
  /** The folder that it last worked in or was moved to, and when. */
  place?: { project: string; at: number | null };
  turns: number | null;
  lastAt: number | null;
  isEmpty: boolean;
}

export function readEnds(root: string, log: Log): Ends {
  const file = path.join(root, log.name);
  const { size } = fs.lstatSync(file);
  const read: Ends = { mayNeedAny: false, turns: null, lastAt: null, isEmpty: true };
  try {
    const isSmall = size <= WHOLE_BYTES[log.isPacked ? 'packed' : 'plain'];
    const ends = readBeginning(linesOf(beginningOf(file)), isSmall, log.id, read);
    if (ends.turns !== null) return ends;
    return { ...ends, isEmpty: false, lastAt: null, ...(!log.isPacked && readEnd(file, size)) };
  } catch (error) {
    if (errorCode(error) !== 'damaged' || !read.header) throw error;
    return { ...read, lastAt: null, isEmpty: false, damage: errorSentence(error) };
  }
}

/** Whether a version that takes no locks began it. Those number no lines, and compress nothing. */
export const isLegacy = (root: string, { name, isPacked }: Log): boolean =>
  !isPacked && firstMatchIn(path.join(root, name), /("ordinal")/, START_BYTES) === undefined;

function* beginningOf(file: string): Generator<Buffer> {
  let given = 0;
  for (const chunk of textOfLog(file)) {
    yield chunk;
    if ((given += chunk.length) >= PICTURE_BYTES) return;
  }
}

/** Codex applies its settings whenever it opens a session, also for a move. That is no work, so it does not date the session. */
function noteLine(ends: Pick<Ends, 'lastAt' | 'place'>, line: Line): void {
  const start = startOf(line);
  const [at, kind] = [parseTime(TIME.exec(start)?.[1] ?? ''), NAMES_FOLDER.exec(start)?.[1]];
  if (kind !== 'thread_settings_applied') ends.lastAt = at ?? ends.lastAt;
  const payload = kind && folderSchema.safeParse(parseJson(line.bytes.toString())).data?.payload;
  const project = payload && (payload.thread_settings ?? payload).cwd;
  if (project) ends.place = { project, at };
}

/** Fills in `ends` as it goes. It stops at the title, unless the log `isSmall`. `turns` is known only if it was read to its end. */
function readBeginning(lines: Iterable<Line>, isSmall: boolean, id: string, ends: Ends): Ends {
  let [turns, index, textBytes, isParents] = [0, -1, 0, false];
  for (const line of lines) {
    if (textBytes >= END_BYTES || line.end >= PICTURE_BYTES) return ends;
    index += 1;
    textBytes += line.bytes.includes('"data:image/') ? STEP_BYTES : line.end - line.start;
    noteLine(ends, line);
    if (ends.title !== undefined && !MAY_BE_PROMPT.test(startOf(line))) continue;
    const record = parseRecord(line);
    const { header, ordinal, entries = [] } = record ?? {};
    if (index === 0 && header !== 'unknown') ends.header = header;
    // A log that continues another also continues its numbering.
    ends.mayNeedAny ||= !ends.header && (header === 'unknown' || (ordinal ?? 0) > index);
    ends.isEmpty &&= record !== undefined && record.unknownType === undefined && entries.length === 0;
    if (record?.turnId !== undefined) isParents = isParentsTurn(record.turnId, id, ends.header);
    const isInherited = isParents || (record !== undefined && isParentsLine(record, ends.header));
    if (isInherited && ends.header?.isSubagent) continue;
    const prompt = entries.find(({ kind }) => kind === 'prompt');
    turns += Number(isOpening({ at: null, entries, isInherited }));
    ends.name = record?.name ?? ends.name;
    // The quoted session comes first, and can hold the same words.
    if (prompt && ends.header?.isReview) ends.header.parentId ??= [...prompt.text.matchAll(REVIEWED)].at(-1)?.[1];
    ends.title ??= firstTitle(
      prompt && ends.header?.isReview ? t`Automatic approval review` : (prompt?.text ?? headingOfPlan(entries)),
    );
    if (ends.title !== undefined && !isSmall) return ends;
  }
  // The oldest logs have a time in their header only.
  return { ...ends, turns, lastAt: ends.header?.project ? ends.lastAt : null };
}

/** Each turn names its folder as it begins, so this reads back to the beginning of the last one. */
function readEnd(file: string, size: number): Pick<Ends, 'lastAt' | 'place'> {
  const end: Pick<Ends, 'lastAt' | 'place'> = { lastAt: null };
  for (const reach of [STEP_BYTES / 4, STEP_BYTES * 4, LONGEST_TURN_BYTES]) {
    for (const line of readLines(file, Math.max(0, size - reach))) if (line.start > size - reach) noteLine(end, line);
    if (reach >= size || (end.lastAt !== null && end.place)) break;
  }
  return end;
}
