import * as z from 'zod/mini';

// What passes between the extension and media/transcript.js.

const COMMANDS = ['pin', 'unpin', 'restore', 'resume', 'exportMarkdown', 'copyAsContext'] as const;
export const MOVES = ['first', 'previous', 'next', 'last'] as const;

/** The passage at the top of the window, and whether the page is scrolled to its end. */
const placeSchema = z.object({ at: z.number(), turn: z.number(), isAtEnd: z.boolean() });
export type Place = z.infer<typeof placeSchema>;

export const fromPageSchema = z.discriminatedUnion('action', [
  z.object({ action: z.literal('ready') }),
  z.object({ action: z.enum(COMMANDS) }),
  z.object({ action: z.enum(MOVES) }),
  z.object({ action: z.literal('scrolled'), place: placeSchema }),
  z.object({ action: z.literal('raw'), at: z.coerce.number() }),
  z.object({ action: z.enum(['whole', 'diff']), at: z.coerce.number(), entry: z.coerce.number() }),
  z.object({ action: z.literal('file'), file: z.string() }),
  z.object({ action: z.literal('copy'), text: z.string() }),
  z.object({ action: z.literal('find'), text: z.string() }),
  z.object({ action: z.enum(['nextMatch', 'previousMatch']) }),
]);
export type FromPage = z.infer<typeof fromPageSchema>;

/** The `number`th match in the passage at `at`. */
export interface Match {
  at: number;
  number: number;
}

/** The page applies the fields that are present. */
export interface ToPage {
  /** Another session is being shown, so the find box and Expand All start afresh. */
  isNew?: boolean;
  /** HTML, by the class of the elements that it goes in. */
  parts?: Record<string, string>;
  /** The session can no longer be read, so it cannot be searched either. */
  isGone?: boolean;
  html?: string;
  /** Without it, the reader keeps their place and their open folds. */
  scroll?: 'top' | 'end';
  /** The passage of a search hit. */
  found?: number;
  match?: Match;
}
