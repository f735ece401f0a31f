import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KIB, MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import { isRealFolder, peekJson, statOf } from '../../system/files';
import { readLines, type Line } from '../../system/lines';
import type { Description } from '../files/layout';
import { Attribution } from './attribution';
import { parseRecord, type ClaudeRecord } from './records';

/** A chat of one line already takes 145 KB, nearly all of it in lines that are cheap to pass over. */
const WHOLE_BYTES = 256 * KIB;
/** Each is tried if the one before was not enough, as when the first prompt holds a picture. */
const HEAD_BYTES = [16 * KIB, 128 * KIB, 8 * MIB];
/** Claude Code repeats a session's title as the log grows, so the end has it. */
const TAIL_BYTES = [64 * KIB, MIB];
const TITLE_LINE = /"type": ?"(?:custom-title|ai-title|summary)"/;
const titleSchema = z.object({ customTitle: z.string() });

const isRecord = (record: ClaudeRecord | undefined): record is ClaudeRecord => record !== undefined;
const isDated = ({ at }: ClaudeRecord): boolean => at !== null;
const promptsIn = (records: readonly ClaudeRecord[]): string[] =>
  records.flatMap(({ entries }) => entries.flatMap(({ kind, text }) => (kind === 'prompt' ? text : [])));

/** `log` is a name inside the store. */
export function describeLog(root: string, log: string): Description {
  const file = path.join(root, log);
  const size = statOf(file)?.size ?? 0;
  const whole = size <= WHOLE_BYTES ? Array.from(readLines(file, 0, size), parseRecord) : undefined;
  const head = whole?.filter(isRecord) ?? headOf(file);
  const tail = whole ? head : tailOf(file, size);
  const last = (
    records: readonly ClaudeRecord[],
    name: 'customTitle' | 'aiTitle' | 'summary' | 'entrypoint' | 'version',
  ): string | undefined => records.findLast((record) => record[name] !== undefined)?.[name];

  const named = last(tail, 'customTitle') ?? savedTitle(root, log) ?? last(head, 'customTitle');
  const prompts = promptsIn(head).slice(0, OPENING_PROMPTS);
  const written = (['aiTitle', 'summary'] as const).map((name) => last(tail, name) ?? last(head, name));
  const command = head.find((record) => record.command)?.command;
  const titles = [named, firstTitle(...written, ...prompts), prompts[0], command];
  const isForeign = (record: ClaudeRecord | undefined): boolean => !record || record.isUnknown === true;
  const isConversation = [...head, ...tail].some(({ entries }) => entries.length > 0);
  const isUnreadable = whole ? whole.some(isForeign) && !isConversation : [...head, ...tail].every(isForeign);
  return {
    title: titles.map((title) => oneLine(title?.slice(0, 20 * TITLE_LENGTH) ?? '', TITLE_LENGTH)).find(Boolean) ?? null,
    // A resume from another folder appends that folder, so only the first one names the project.
    project: head.find(({ cwd }) => cwd)?.cwd ?? null,
    turns: whole && !isUnreadable ? ownTurnsIn(head) : null,
    startedAt: head.find(isDated)?.at ?? null,
    updatedAt: tail.findLast(isDated)?.at ?? null,
    holdsWork:
      !whole || whole.some(isForeign) || head.some(({ entries }) => entries.some(({ kind }) => kind !== 'note')),
    isFork: head.some(({ isInherited }) => isInherited),
    isDesktop: [head.find(({ entrypoint }) => entrypoint)?.entrypoint, last(tail, 'entrypoint')].includes(
      'claude-desktop',
    ),
    version: last(tail, 'version'),
    parentId: null,
    needs: [],
    distrust: null,
    problem: isUnreadable ? t`Its log has no message in a format that Session Keeper knows.` : null,
  };
}

function headOf(file: string): ClaudeRecord[] {
  const records: ClaudeRecord[] = [];
  let [from, hasProject, hasTitle] = [0, false, false];
  for (const to of HEAD_BYTES) {
    for (const line of readLines(file, from, to)) {
      // The limit may have cut this line, so the next round reads it again.
      if (line.end === to) break;
      from = line.end;
      const record = parseRecord(line);
      if (!record) continue;
      records.push(record);
      hasProject ||= record.cwd !== undefined;
      hasTitle ||= firstTitle(...promptsIn([record])) !== undefined;
      if (hasProject && hasTitle) return records;
    }
    // A title alone is not worth the last and longest round.
    if (hasProject && to === HEAD_BYTES.at(-2)) break;
  }
  return records;
}

/** The titles, and the last record that has a time. Nothing else is parsed. */
function tailOf(file: string, size: number): ClaudeRecord[] {
  let records: ClaudeRecord[] = [];
  for (const bytes of TAIL_BYTES) {
    // No window is longer than one read, so the lines stay valid.
    const lines: Line[] = [...readLines(file, Math.max(0, size - bytes), size)];
    let hasTime = false;
    records = [];
    for (const line of lines.reverse()) {
      const record: ClaudeRecord | undefined =
        !hasTime || TITLE_LINE.test(line.bytes.toString('latin1', 0, 40)) ? parseRecord(line) : undefined;
      if (record) records.push(record);
      hasTime ||= record !== undefined && isDated(record);
    }
    if (hasTime) break;
  }
  return records.reverse();
}

function savedTitle(root: string, log: string): string | undefined {
  const folder = log.slice(0, -'.jsonl'.length);
  if (!isRealFolder(root, [folder])) return undefined;
  return titleSchema.safeParse(peekJson(path.join(root, folder, 'custom-title.json'), 64 * KIB)).data?.customTitle;
}

function ownTurnsIn(records: readonly ClaudeRecord[]): number {
  const attribution = new Attribution();
  const settled = [...records.flatMap((record) => attribution.push({ position: 0, record })), ...attribution.finish()];
  return promptsIn(settled.flatMap(({ record }) => (record && !record.isInherited ? record : []))).length;
}
