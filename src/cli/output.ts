import type { Report, Setback } from '../core/job';
import { oneLine, sentences } from '../core/text';
import { describeSetbacks } from '../core/wording/summaries';
import { sessionCount } from '../core/wording/words';
import type { Handing } from '../keeper/maintenance/owner-commands';

/** A command's output, as JSON and as text. The lines are built only if they are printed. */
export interface Outcome {
  json: object;
  lines?: () => string[] | Promise<string[]>;
  /** The closing sentence, on what was done or what to do next. */
  summary?: string;
  /** Something failed or was refused: exit code 1. */
  troubled?: boolean;
  /** Repeated on standard error if the output is redirected, since cron lines often discard the output. */
  complaint?: string;
}

export const linesOf = async ({ lines, summary }: Outcome): Promise<string[]> =>
  [(await lines?.()) ?? [], summary ?? []].flat();

/** A change's outcome. A skipped item is a failure only if the user `named` it. */
export function reported(
  report: Report & { unrecorded?: string | null; copies?: Report },
  summary: string,
  json: object,
  { named = true, lines }: { named?: boolean } & Pick<Outcome, 'lines'> = {},
): Outcome {
  const { skipped, failed, cancelled, unrecorded, copies } = report;
  const uncopied = (copies && describeSetbacks({ ...copies, skipped: [] })) || undefined;
  return {
    json: { ...json, skipped, failed, cancelled, unrecorded, uncopied },
    lines: async () => [
      ...((await lines?.()) ?? []),
      ...skipped.map(({ id, message }) => oneLine(`Skipped ${id}: ${message}`)),
      ...failed.map(({ id, message }) => oneLine(`Failed ${id}: ${message}`)),
    ],
    summary: sentences(
      summary,
      describeSetbacks({ ...report, skipped: [], failed: [] }),
      uncopied && oneLine(`Not every pinned session has an archived copy yet. ${uncopied}`),
    ),
    troubled: failed.length > 0 || cancelled || (named && skipped.length > 0),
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
  summary: [
    ...(uncopied.length > 0
      ? [
          `The archive has no copy of ${sessionCount(uncopied.length)} that would go. Add --archive --apply to copy them first, which deletes nothing.`,
        ]
      : []),
    `Nothing was changed: only ${owner} writes to this store. Run${commands.length > 1 ? ' these in turn' : ''}:`,
    ...commands.map((command) => `  ${command}`),
    ...caveats,
  ].join('\n'),
  troubled: applies || action === 'pin' || action === 'unpin',
});

export const trackedRefusal = (id: string, gitProblem: string | null): Setback => ({
  id,
  reason: 'tracked',
  message: `${gitProblem ?? 'Git tracks it.'} Add --include-tracked.`,
});

const MOST_PLACES = 5;

/** For a list or a search. The JSON has them all. */
export const passedOverLines = (places: readonly { message: string }[]): string[] => [
  ...places.slice(0, MOST_PLACES).map(({ message }) => oneLine(`Passed over: ${message}`)),
  ...(places.length > MOST_PLACES ? [`Passed over ${places.length - MOST_PLACES} more, which --json lists.`] : []),
];
