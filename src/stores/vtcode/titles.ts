import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KIB, MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { isoTime, parseTime } from '../../core/times';
import { isRealFolder, peekJson } from '../../system/files';
import { readLines } from '../../system/lines';
import { readEvent } from './events';
import { DERIVED, ID_PREFIX_LENGTH, isSessionName, LOG, startStampOf } from './layout';
import { readResumeArchive } from './resume-archive';

const TITLE_LENGTH = 100;
const LOG_HEAD_BYTES = 512 * KIB;

const words = z.string().trim().min(1);
const promptSchema = z.object({ context: z.object({ goal: words }) });
const replySchema = z.object({ item: z.object({ id: z.string(), type: z.literal('agent_message'), text: words }) });
const toolSchema = z.object({ item: z.object({ tool_name: words }) });
const memorySchema = z.object({
  session_id: z.string().optional(),
  objective: words.optional().catch(undefined),
  summary: words.optional().catch(undefined),
});

/** Sessions have no title, so this is the best of: the first prompt, a summary, the first reply, the start time. */
export function titleOf(root: string, folder: string, id: string): string {
  try {
    return bestTitle(root, folder, id);
  } catch {
    return titleFromId(id);
  }
}

function bestTitle(root: string, folder: string, id: string): string {
  if (!isSessionName(id) || !isRealFolder(path.dirname(folder), [id]))
    return oneLine(id, TITLE_LENGTH) || JSON.stringify(id);
  const opening = readOpening(path.join(folder, LOG));
  const title =
    opening.prompt ??
    readResumeArchive(id)?.prompts[0] ??
    rememberedTitle(root, folder, id) ??
    opening.reply?.replace(/^#+ |\*\*|`/gm, '') ??
    (opening.tool && t`Ran ${opening.tool}`);
  return oneLine(title?.slice(0, 4 * KIB) ?? '', TITLE_LENGTH) || titleFromId(id);
}

function titleFromId(id: string): string {
  const started = parseTime(startStampOf(id) ?? '');
  return started === null ? id : t`Untitled, ${isoTime(started).slice(0, 10)}`;
}

function readOpening(log: string): { prompt?: string; reply?: string; tool?: string } {
  let reply: { id: string; text: string; finished: boolean } | undefined;
  let tool: string | undefined;
  try {
    for (const line of readLines(log, 0, LOG_HEAD_BYTES)) {
      const event = readEvent(line);
      if (event?.type === 'turn.started') {
        const prompt = promptSchema.safeParse(event.fields).data?.context.goal;
        if (prompt) return { prompt };
      } else if (event?.type.startsWith('item.') && !reply?.finished) {
        // Each snapshot of a reply repeats the text so far.
        const item = replySchema.safeParse(event.fields).data?.item;
        if (item && item.id === (reply?.id ?? item.id)) reply = { ...item, finished: event.type === 'item.completed' };
        tool ??= toolSchema.safeParse(event.fields).data?.item.tool_name;
      }
    }
  } catch {
    // The session's row names the cause.
  }
  return { reply: reply?.text, tool };
}

function rememberedTitle(root: string, folder: string, id: string): string | undefined {
  const read = (parent: string, subfolder: string, name: string) =>
    isRealFolder(parent, [subfolder])
      ? memorySchema.safeParse(peekJson(path.join(parent, subfolder, name), MIB)).data
      : undefined;
  // Sessions share an envelope's name when their ids begin alike.
  const envelope = read(root, 'history', `${id.slice(0, ID_PREFIX_LENGTH)}.memory.json`);
  const memory = envelope?.session_id === id ? envelope : read(folder, DERIVED, 'memory.json');
  return memory?.objective ?? memory?.summary;
}
