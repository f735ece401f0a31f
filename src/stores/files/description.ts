import * as z from 'zod';

const [maybeText, maybeNumber] = [z.string().nullable(), z.number().nullable()];

/** What a session's own files say. It is remembered until one of them changes. */
export const descriptionSchema = z.object({
  title: maybeText,
  /** The folder that the agent worked in. */
  project: maybeText,
  /** When it was moved there, if its log says so. */
  placedAt: maybeNumber,
  /** `null` where counting would take a whole reading. */
  turns: maybeNumber,
  startedAt: maybeNumber,
  /** By the times in its records, since a restore changes the files' own. */
  updatedAt: maybeNumber,
  holdsWork: z.boolean(),
  /** It was begun or last continued in the agent's desktop app, for which the agent's cleanup has other rules. */
  isDesktop: z.boolean().optional(),
  /** The agent's version that last wrote to it. */
  version: z.string().optional(),
  /** The session that started it as a subagent. They are pruned, pinned and restored together. */
  parentId: maybeText,
  isFork: z.boolean(),
  /** The sessions whose files it points into, and without which the agent cannot resume it. */
  needs: z.array(z.string()),
  distrust: z.literal('subagent').nullable(),
  /** If set, the session is unreadable, and so is never removed. */
  problem: maybeText,
});
export type Description = z.infer<typeof descriptionSchema>;

export const UNDESCRIBED: Description = {
  title: null,
  project: null,
  placedAt: null,
  parentId: null,
  turns: null,
  startedAt: null,
  updatedAt: null,
  holdsWork: true,
  isFork: false,
  needs: [],
  distrust: null,
  problem: null,
};
