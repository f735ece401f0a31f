import { InvalidArgumentError, Option, type CommandUnknownOpts } from '@commander-js/extra-typings';
import * as z from 'zod';
import { KeeperError } from '../core/errors';
import { parseTime } from '../core/times';
import { inUnit } from './durations';

/** The flags that say which store is meant, and under which limits. Each command declares those that it takes. */
const storeFlagsSchema = () =>
  z
    .object({
      dir: z.string(),
      kind: z.string(),
      now: z.number(),
      json: z.boolean(),
      unlessLocked: z.boolean(),
      apply: z.boolean(),
      all: z.boolean(),
      archive: z.boolean(),
      before: z.string(),
      only: z.array(z.string()),
      snippetBytes: z.number(),
    })
    .partial();
const limitsSchema = () =>
  z
    .object({
      maxSessions: z.string(),
      maxAgeDays: z.string(),
      maxSize: z.string(),
      orphanGraceHours: z.string(),
      staleMinutes: z.string(),
    })
    .partial();

export type StoreFlags = ReturnType<typeof storeFlagsOf>;

export function storeFlagsOf(command: CommandUnknownOpts) {
  const given = command.optsWithGlobals();
  return { ...storeFlagsSchema().parse(given), limits: limitsSchema().parse(given) };
}

export const usageError = (message: string): KeeperError => new KeeperError('usage', message);

export function timeArgument(text: string): number {
  const time = parseTime(text);
  if (time === null) throw new InvalidArgumentError('Give a time such as 2026-12-25T08:00:00Z.');
  return time;
}

export function countArgument(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

export const allFlag = () => new Option('--all', 'every known store on this machine');
export const includeTrackedFlag = () => new Option('--include-tracked', 'also remove files that git tracks');

export function withPolicyFlags<C extends CommandUnknownOpts>(command: C): C {
  command
    .option('--max-sessions <count>', 'keep at most this many sessions (0: no limit)')
    .option('--max-age-days <days>', 'keep sessions for this long, such as 30 or 30d (0: no limit)', (text) =>
      inUnit('days', text),
    )
    .option('--max-size <size>', 'keep at most this much, such as 2GB (0: no limit)');
  return command;
}

export function withCleaningFlags<C extends CommandUnknownOpts>(command: C): C {
  withPolicyFlags(command)
    .option(
      '--orphan-grace-hours <hours>',
      'how old a file must be once its session is gone (24h, at least 1h)',
      (text) => inUnit('hours', text),
    )
    .option('--stale-minutes <minutes>', 'how old a temporary file must be (30m, at least 5m)', (text) =>
      inUnit('minutes', text),
    );
  return command;
}

export function refuseFutureNow({ now }: StoreFlags): void {
  if (now !== undefined && now > Date.now())
    throw new KeeperError('future-now', '--now is in the future, so the change is refused.');
}
