import * as z from 'zod';
import { parseTime } from '../../core/times';
import type { RewindFinder } from '../abilities';
import { checkpointIn, itemSchema } from './entries';
import { readEvent, timeOfEvent } from './events';
import { gist } from './recalling';
import type { Exchange } from './resume-archive';

const MAY_MATTER = /"type": ?"(?:interjected|turn\.started|item\.completed)"/;
const goalSchema = z.object({ context: z.object({ goal: z.string() }) });
/** The resume file has whole seconds. */
const SLACK_MS = 1000;

/**
 * "Rewound to turn N" takes back prompt N and all later ones. A rewind of the code alone says the same, and so does one
 * that was redone, but then the resume file still has that very prompt.
 */
export function rewindFinder(exchanges: () => readonly Exchange[]): RewindFinder {
  const prompts: { number: number; start: number; goal?: string; at?: number }[] = [];
  let submittedAt: number | undefined;
  return (line) => {
    const type = MAY_MATTER.exec(line.bytes.toString('latin1', 0, 128))?.[0];
    if (!type || (type.includes('item.') && !line.bytes.includes('"snapshot_'))) return undefined;
    const event = readEvent(line) ?? undefined;
    if (event?.type === 'interjected') submittedAt = line.start;
    const last = prompts.at(-1);
    if (event?.type === 'turn.started') {
      submittedAt = undefined;
      if (last) last.goal ??= goalSchema.safeParse(event.fields).data?.context.goal;
      if (last) last.at ??= parseTime(timeOfEvent(event) ?? '') ?? 0;
    }
    const item = itemSchema.safeParse(event?.fields?.item).data;
    const [saved, restored] = [checkpointIn(item, 'snapshot_created'), checkpointIn(item, 'snapshot_restored')];
    if (saved !== undefined) prompts.push({ number: saved, start: submittedAt ?? line.start });
    const first = restored === undefined ? undefined : prompts.find(({ number }) => number >= restored);
    if (!first) return undefined;
    const { goal = '', at: askedAt = 0 } = first;
    const stands = exchanges().some(
      ({ prompt, at = Infinity }) => at <= askedAt + SLACK_MS && gist(prompt) === gist(goal),
    );
    return stands ? undefined : first.start;
  };
}
