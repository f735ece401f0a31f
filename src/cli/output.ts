import { KeeperError } from '../core/errors';
import type { Report, Setback } from '../core/job';
import { printable, sentences } from '../core/text';
import { flatLines, type Lines } from '../core/wording/layout';
import { describeSetbacks } from '../core/wording/summaries';
import { sessionCount } from '../core/wording/words';
import type { Handing } from '../keeper/maintenance/owner-commands';

/** A command's output, as JSON and as text. Whatever a line or the summary holds, it is printed as one harmless line. */
export interface Outcome {
  json: object;
  /** Many or costly lines are given as a function, so that they are built only if they are printed. */
  lines?: Lines | (() => Lines | Promise<Lines>);
  /** The closing sentence, on what was done or what to do next. */
  summary?: string;
  /** Printed last, exactly as it is, such as a command to run. */
  verbatim?: Lines;
  /** Something failed or was refused: exit code 1. */
  troubled?: boolean;
  /** Repeated on standard error if the output is redirected, since cron lines often discard the output. */
  complaint?: string;
}

export const bodyOf = async ({ lines }: Pick<Outcome, 'lines'>): Promise<Lines> =>
  typeof lines === 'function' ? lines() : lines;

export const safeLines = (lines: Lines): string[] =>
  flatLines(lines).map((line) => printable(line).replace(/[\n\t]+/g, ' '));

export const linesOf = async (outcome: Outcome): Promise<string[]> => [
  ...safeLines([await bodyOf(outcome), outcome.summary]),
  ...flatLines(outcome.verbatim),
];

export const usageError = (message: string): KeeperError => new KeeperError('usage', message);

export const complain = (text: string): void => void process.stderr.write(`session-keeper: ${text}\n`);

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** The JSON is a promise to scripts, so it names its fields, and gains none by accident. */
export const pick = <T, K extends keyof T>(from: T, ...keys: K[]): Pick<T, K> =>
  Object.fromEntries(keys.map((key) => [key, from[key]])) as Pick<T, K>;

/** A change's outcome. A skipped item is a failure only if the user `named` it. */
export function reported(
  report: Report & { unrecorded?: string | null; copies?: Report },
  summary: string,
  json: object,
  { named = true, troubled = false, lines }: { named?: boolean } & Pick<Outcome, 'lines' | 'troubled'> = {},
): Outcome {
  const { skipped, failed, cancelled, unrecorded, copies } = report;
  const uncopied = (copies && describeSetbacks({ ...copies, skipped: [] })) || undefined;
  return {
    json: { ...json, skipped, failed, cancelled, unrecorded, uncopied },
    lines: async () => [
      await bodyOf({ lines }),
      skipped.map(({ id, message }) => `Skipped ${id}: ${message}`),
      failed.map(({ id, message }) => `Failed ${id}: ${message}`),
    ],
    summary: sentences(
      summary,
      describeSetbacks({ ...report, skipped: [], failed: [] }),
      uncopied && `Not every pinned session has an archived copy yet. ${uncopied}`,
    ),
    troubled: troubled || failed.length > 0 || cancelled || (named && skipped.length > 0),
  };
}

/** Replaces the summary with the agent's commands. Exits with 1 if the user asked for a change. */
export const withOwnerCommands = (
  outcome: Outcome,
  { action, owner, commands, caveats, uncopied = [] }: Handing,
  applies = false,
): Outcome => ({
  ...outcome,
  json: { ...outcome.json, handover: { commands, caveats, ...(action === 'prune' && { uncopied }) } },
  summary:
    uncopied.length > 0
      ? `The archive has no copy of ${sessionCount(uncopied.length)} that would go. Add --archive --apply to copy them first, which deletes nothing.`
      : undefined,
  verbatim: [
    `Nothing was changed: only ${owner} writes to this store. Run${commands.length > 1 ? ' these in turn' : ''}:`,
    indented(commands),
    caveats,
  ],
  troubled: applies || action === 'pin' || action === 'unpin',
});

export const trackedRefusal = (id: string, gitProblem: string | null): Setback => ({
  id,
  reason: 'tracked',
  message: `${gitProblem ?? 'Git tracks it.'} Add --include-tracked.`,
});

const MOST_PLACES = 5;

/** For a list or a search. The JSON has them all. */
export const passedOverLines = (places: readonly { message: string }[]): Lines => [
  places.slice(0, MOST_PLACES).map(({ message }) => `Passed over: ${message}`),
  places.length > MOST_PLACES && `Passed over ${places.length - MOST_PLACES} more, which --json lists.`,
];
