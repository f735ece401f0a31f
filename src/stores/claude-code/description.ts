import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KIB, MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import { isRealFolder, peekJson, statOf } from '../../system/files';
import { readLines, type Line } from '../../system/lines';
import { UNDESCRIBED, type Description } from '../files/description';
import { headingOfPlan, isOpening } from '../reader';
import { Attribution } from './attribution';
import { folderOfProject, projectFolderOf } from './names';
import { parseRecord, type ClaudeRecord } from './records';
import { Replays } from './replays';

/** A chat of one line already takes 145 KB, nearly all of it in lines that are cheap to pass over. */
const WHOLE_BYTES = 256 * KIB;
/** Each is tried if the one before was not enough, as when the first prompt holds a picture. */
const HEAD_BYTES = [16 * KIB, 128 * KIB, 32 * MIB];
const LATEST_PROMPT_AT = MIB;
/** Current versions repeat a session's title as the log grows, so the end has it. Earlier ones write it once. */
const TITLED_BYTES = { whole: 4 * MIB, head: 512 * KIB };
const TAIL_BYTES = [64 * KIB, MIB];
const TITLE_LINE = /"type": ?"(?:custom-title|ai-title|summary|relocated)"/;
const titleSchema = z.object({ customTitle: z.string() });

const isRecord = (record: ClaudeRecord | undefined): record is ClaudeRecord => record !== undefined;
const isDated = ({ at }: ClaudeRecord): boolean => at !== null;
/** What can title a session: a prompt, or the heading of the plan that it was handed. */
const openingsIn = (records: readonly ClaudeRecord[]): string[] =>
  records.flatMap(
    ({ entries }) =>
      entries.find(({ kind, isAside }) => kind === 'prompt' && !isAside)?.text ?? headingOfPlan(entries) ?? [],
  );

/** `log` is a name inside the store. `ownName` is the one that it had there, if it now lies in the trash. */
export function describeLog(root: string, log: string, id: string, ownName = log): Description {
  const file = path.join(root, log);
  const size = statOf(file)?.size ?? 0;
  const whole = size <= WHOLE_BYTES ? Array.from(readLines(file, 0, size), (line) => parseRecord(line, id)) : undefined;
  const head = whole?.filter(isRecord) ?? headOf(file, id);
  const tail = whole ? head : tailOf(file, size, id);
  const middle =
    whole || tail.some(({ customTitle, aiTitle }) => customTitle ?? aiTitle) ? [] : titlesIn(file, size, id);
  const last = (records: readonly ClaudeRecord[], name: 'customTitle' | 'aiTitle' | 'entrypoint' | 'version') =>
    records.findLast((record) => record[name] !== undefined)?.[name];

  const named = last(tail, 'customTitle') ?? savedTitle(root, log) ?? last([...head, ...middle], 'customTitle');
  const prompts = openingsIn(head).slice(0, OPENING_PROMPTS);
  const written =
    named ??
    firstTitle(last(tail, 'aiTitle') ?? last([...head, ...middle], 'aiTitle')) ??
    ownSummary(file, [...head, ...middle, ...tail]);
  const command = head.flatMap(({ entries }) => entries).find(({ isCommand }) => isCommand)?.text;
  const titles = [named, firstTitle(written, ...prompts), prompts[0], command];
  const isForeign = (record: ClaudeRecord | undefined): boolean => !record || record.unknownType !== undefined;
  const isConversation = [...head, ...tail].some(({ entries }) => entries.length > 0);
  const isUnreadable = whole ? whole.some(isForeign) && !isConversation : [...head, ...tail].every(isForeign);
  return {
    ...UNDESCRIBED,
    title: titles.map((title) => oneLine(title?.slice(0, 20 * TITLE_LENGTH) ?? '', TITLE_LENGTH)).find(Boolean) ?? null,
    ...placeAmong([...head, ...middle, ...tail], projectFolderOf(ownName)),
    turns: whole && !isUnreadable ? ownTurnsIn(head) : null,
    startedAt: head.find(isDated)?.at ?? null,
    updatedAt: tail.findLast(isDated)?.at ?? null,
    holdsWork:
      !whole ||
      whole.some(isForeign) ||
      head.some(({ entries }) => entries.some(({ kind, isCommand }) => kind !== 'note' && !isCommand)),
    isFork: head.some(({ isForked }) => isForked),
    isDesktop: [head.find(({ entrypoint }) => entrypoint)?.entrypoint, last(tail, 'entrypoint')].includes(
      'claude-desktop',
    ),
    version: last(tail, 'version'),
    problem: isUnreadable ? t`Its log has no message in a format that Session Keeper knows.` : null,
  };
}

/**
 * A resume from another folder appends that folder, and moves nothing. So a later folder counts only if the log lies in
 * its place, as after the user has moved it by hand, or if a line says that the session was moved.
 */
function placeAmong(records: readonly ClaudeRecord[], folder = ''): Pick<Description, 'project' | 'placedAt'> {
  const moved = records.findLast(({ relocatedCwd }) => relocatedCwd);
  const named = records.slice(moved ? records.lastIndexOf(moved) : 0).flatMap(({ cwd }) => cwd || []);
  // The agent's shell may have gone on into a subfolder.
  const latest = named.at(-1) ?? '';
  const above = Array.from(latest.matchAll(/(?<=.)[\\/]/g), ({ index }) => latest.slice(0, index));
  const fitting = [moved?.relocatedCwd ?? [], latest, ...new Set(named), above]
    .flat()
    .find((each) => folderOfProject(each) === folder);
  return { project: fitting ?? moved?.relocatedCwd ?? named[0] ?? null, placedAt: moved?.relocatedAt ?? null };
}

function headOf(file: string, id: string): ClaudeRecord[] {
  const records: ClaudeRecord[] = [];
  let [from, hasProject, hasTitle] = [0, false, false];
  for (const to of HEAD_BYTES) {
    for (const line of readLines(file, from, to)) {
      // The limit may have cut this line, so the next round reads it again.
      if (line.end === to) break;
      from = line.end;
      const record = parseRecord(line, id);
      if (!record) continue;
      records.push(record);
      hasProject ||= record.cwd !== undefined;
      hasTitle ||= firstTitle(...openingsIn([record])) !== undefined;
      if (hasProject && (hasTitle || line.start > LATEST_PROMPT_AT)) return records;
    }
    // A title alone is worth the last and longest round only until there is a prompt.
    if (hasProject && to === HEAD_BYTES.at(-2) && openingsIn(records).length > 0) break;
  }
  return records;
}

const isTitle = ({ bytes }: Line): boolean => TITLE_LINE.test(bytes.toString('latin1', 0, 40));

function titlesIn(file: string, size: number, id: string): ClaudeRecord[] {
  const records = Array.from(readLines(file, 0, size <= TITLED_BYTES.whole ? size : TITLED_BYTES.head), (line) =>
    isTitle(line) ? parseRecord(line, id) : undefined,
  );
  return records.filter(isRecord);
}

/** The titles, the moves, and the last record that has a time. Nothing else is parsed. */
function tailOf(file: string, size: number, id: string): ClaudeRecord[] {
  let records: ClaudeRecord[] = [];
  for (const bytes of TAIL_BYTES) {
    // No window is longer than one read, so the lines stay valid.
    const lines: Line[] = [...readLines(file, Math.max(0, size - bytes), size)];
    let hasTime = false;
    records = [];
    for (const line of lines.reverse()) {
      const record: ClaudeRecord | undefined = !hasTime || isTitle(line) ? parseRecord(line, id) : undefined;
      if (record) records.push(record);
      hasTime ||= record !== undefined && isDated(record);
    }
    if (hasTime) break;
  }
  return records.reverse();
}

/** Claude Code also writes the summaries of other sessions into a log. Its own is about a line that the log has. */
function ownSummary(file: string, records: readonly ClaudeRecord[]): string | undefined {
  const summaries = records.filter(({ summary }) => summary !== undefined);
  const missing = new Set(summaries.flatMap(({ leafUuid }) => leafUuid ?? []));
  for (const { bytes } of missing.size > 0 ? readLines(file) : []) {
    for (const [, uuid = ''] of bytes.toString('latin1').matchAll(/"uuid": ?"([^"]+)"/g)) missing.delete(uuid);
    if (!missing.has(summaries.at(-1)?.leafUuid ?? '')) break;
  }
  return summaries.findLast(({ leafUuid = '' }) => !missing.has(leafUuid))?.summary;
}

function savedTitle(root: string, log: string): string | undefined {
  const folder = log.slice(0, -'.jsonl'.length);
  if (!isRealFolder(root, [folder])) return undefined;
  return titleSchema.safeParse(peekJson(path.join(root, folder, 'custom-title.json'), 64 * KIB)).data?.customTitle;
}

function ownTurnsIn(records: readonly ClaudeRecord[]): number | null {
  const [replays, attribution] = [new Replays(), new Attribution()];
  if (records.some((record) => replays.beginAt(record))) return null;
  const settled = [...records.flatMap((record) => attribution.push({ position: 0, record })), ...attribution.finish()];
  return settled.filter(({ record }) => record && isOpening(record)).length;
}
