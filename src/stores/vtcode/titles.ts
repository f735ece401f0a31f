import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import { KIB, MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { isoTime, parseTime } from '../../core/times';
import { firstTitle, isGreeting, TITLE_LENGTH } from '../../core/titles';
import { isRealFolder, peekJson } from '../../system/files';
import { readLines } from '../../system/lines';
import { maybe } from '../fields';
import { promptInCheckpoint } from './beside';
import { entryOfItem, itemSchema } from './entries';
import { readEvent } from './events';
import { DERIVED, ID_PREFIX_LENGTH, isSessionName, LOG, startStampOf } from './layout';
import { parseConversation, readResumeFile } from './resume-archive';
import { typedInLog } from './typed-text';

const LOG_HEAD_BYTES = 512 * KIB;

const words = z.string().trim().min(1);
const promptSchema = z.object({ context: z.object({ goal: words.transform(typedInLog) }) });
const memorySchema = z.object({ session_id: z.string().optional(), objective: maybe(words), summary: maybe(words) });

/** Sessions have no title, so this is the best of: the first prompt, a summary, the first reply, the start time. */
export const titleOf = (root: string, folder: string, id: string): string =>
  unlessItFails(() => bestTitle(root, folder, id)) ?? titleFromId(id);

function bestTitle(root: string, folder: string, id: string): string | undefined {
  const resumeTitle = () => {
    const { exchanges } = parseConversation(readResumeFile(id));
    return firstTitle(
      ...exchanges.flatMap(({ prompt, isAutomatic }) => (isAutomatic ? [] : prompt)),
      ...exchanges.flatMap(({ skill }) => (skill ? t`Ran ${skill}` : [])),
    );
  };
  if (!isSessionName(id) || !isRealFolder(path.dirname(folder), [id]))
    return resumeTitle() ?? (oneLine(id, TITLE_LENGTH) || JSON.stringify(id));
  // The scan reports a log that cannot be read in the session's row.
  const opening = unlessItFails(() => readOpening(path.join(folder, LOG))) ?? {};
  return (
    firstTitle(opening.prompt) ??
    resumeTitle() ??
    firstTitle(
      promptInCheckpoint(root, id, 1),
      rememberedTitle(root, folder, id),
      (opening.reply ?? opening.reasoning)?.split('\n', 1)[0]?.replace(/^#+ |\*\*|`/g, ''),
      opening.tool && t`Ran ${opening.tool}`,
    )
  );
}

function titleFromId(id: string): string {
  const started = parseTime(startStampOf(id) ?? '');
  return started === null ? id : t`Untitled, ${isoTime(started).slice(0, 10)}`;
}

function readOpening(log: string): { prompt?: string; reply?: string; reasoning?: string; tool?: string } {
  const first = new Map<string, { id: string; text: string }>();
  for (const line of readLines(log, 0, LOG_HEAD_BYTES)) {
    const event = readEvent(line);
    const prompt = event?.type === 'turn.started' && promptSchema.safeParse(event.fields).data?.context.goal;
    if (prompt && !isGreeting(prompt)) return { prompt };
    const item = event?.type.startsWith('item.') && itemSchema.safeParse(event.fields?.item).data;
    const entry = item && entryOfItem(item);
    if (!item || !entry) continue;
    const text = entry.kind === 'tool' && entry.text.includes(': ') ? (entry.label ?? '') : entry.text.trim();
    // Each snapshot of an item repeats the text so far. Some models reply with tool-call markup, which is no title.
    if (!text || text.startsWith('<') || (first.get(entry.kind)?.id ?? item.id) !== item.id) continue;
    if (isGreeting(text)) first.delete(entry.kind);
    else first.set(entry.kind, { id: item.id, text });
  }
  return { reply: first.get('reply')?.text, reasoning: first.get('reasoning')?.text, tool: first.get('tool')?.text };
}

function rememberedTitle(root: string, folder: string, id: string): string | undefined {
  const read = (parent: string, subfolder: string, name: string) =>
    isRealFolder(parent, [subfolder])
      ? memorySchema.safeParse(peekJson(path.join(parent, subfolder, name), MIB)).data
      : undefined;
  // Sessions share an envelope's name when their ids begin alike.
  const envelope = read(root, 'history', `${id.slice(0, ID_PREFIX_LENGTH)}.memory.json`);
  const memory = envelope?.session_id === id ? envelope : read(folder, DERIVED, 'memory.json');
  return typedInLog(memory?.objective ?? '') ?? memory?.summary;
}
