import { createHash } from 'node:crypto';
import * as path from 'node:path';
import * as z from 'zod';
import { pathsChangedBy } from '../../core/search-filters';
import { withoutEscapes } from '../../core/text';
import type { Passage } from '../../core/transcript/model';
import { comparablePath } from '../../system/probes';

export const cursorSchema = z.object({ offset: z.number(), state: z.array(z.number()) });
const strings = z.array(z.string());
/** All that a search needs of a passage. The index holds it, so that a search reads no log. */
export const passageTextSchema = z.object({
  cursor: cursorSchema,
  turn: z.number(),
  startedAt: z.number().nullable(),
  isTakenBack: z.boolean(),
  /** The user's words, the agent's replies, and the rest. */
  prompts: strings,
  replies: strings,
  others: strings,
  /** The files that it changed. */
  changed: strings,
});
export type PassageText = z.infer<typeof passageTextSchema>;

export function textOf({ cursor, turn, startedAt, entries }: Passage): PassageText {
  const texts: Pick<PassageText, 'prompts' | 'replies' | 'others'> = { prompts: [], replies: [], others: [] };
  for (const { kind, label, text, output, untrusted } of entries) {
    if (kind === 'prompt' && !untrusted) texts.prompts.push(text);
    else if (kind === 'reply') texts.replies.push(text);
    else {
      const stored = [kind === 'tool' && label, text, output].filter(Boolean).join(' ');
      // Escaped text can stand anywhere in a command or an output, and `C:\new` looks the same. So both readings count.
      const escaped = stored.includes('\\') ? stored.split('\n').filter((line) => line.includes('\\')) : [];
      texts.others.push(stored, ...(escaped.length > 0 ? [withoutEscapes(escaped.join('\n'))] : []));
    }
  }
  const isTakenBack = entries.some((entry) => entry.isTakenBack);
  return { cursor, turn, startedAt, isTakenBack, ...texts, changed: entries.flatMap(pathsChangedBy) };
}

/** The word under which the index lists the turns that changed a file of this name. */
export function changedWord(file: string): string {
  const name = comparablePath(path.posix.basename(file));
  return `changed${createHash('sha1').update(name).digest('hex').slice(0, 10)}`;
}
