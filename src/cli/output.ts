import { Refusal } from '../core/errors';
import type { Report } from '../core/job';
import { describeSetbacks } from '../core/wording/summaries';
import { oneLine, sentences } from '../core/text';

/** What a command has to say, in both forms. Only the one asked for is built. */
export interface Outcome {
  json: object;
  lines: () => string[];
  /** Something failed or was refused: exit code 1. */
  troubled?: boolean;
}

/** Output that may be larger than memory. */
export interface Stream {
  stream: AsyncIterable<string> | Iterable<string>;
}

/** A change's outcome. Skipping is a refusal only for things that the user asked for by name. */
export function reported(
  report: Report & { unrecorded?: string | null },
  summary: string,
  json: object,
  named: boolean,
): Outcome {
  const { skipped, failed, cancelled, unrecorded } = report;
  return {
    json: { ...json, skipped, failed, cancelled, unrecorded },
    lines: () => [
      ...skipped.map(({ id, message }) => oneLine(`Skipped ${id}: ${message}`)),
      ...failed.map(({ id, message }) => oneLine(`Failed ${id}: ${message}`)),
      sentences(summary, describeSetbacks({ ...report, skipped: [], failed: [] })),
    ],
    troubled: failed.length > 0 || cancelled || (named && skipped.length > 0),
  };
}

export const trackedRefusal = (gitProblem: string | null): Refusal =>
  new Refusal('tracked', `${gitProblem ?? 'Git tracks it.'} Add --include-tracked.`);
