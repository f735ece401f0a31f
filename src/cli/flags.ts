import { InvalidArgumentError, Option, type CommandUnknownOpts } from '@commander-js/extra-typings';
import { KeeperError } from '../core/errors';
import { parseTime, type UNITS } from '../core/times';
import { inUnit } from './durations';
import { usageError } from './output';

/** The flags that say which store is meant, and under which limits. Each command declares those that it takes. */
export interface StoreFlags {
  dir?: string;
  kind?: string;
  now?: number;
  json?: boolean;
  unlessLocked?: boolean;
  apply?: boolean;
  all?: boolean;
  archive?: boolean;
  before?: string;
  only?: string[];
  snippetBytes?: number;
  limits: Record<string, unknown>;
}

const LIMITS = ['maxSessions', 'maxAgeDays', 'maxSize', 'orphanGraceHours', 'staleMinutes'];

/** Commander has checked each flag already, and the keeper checks the limits. */
export function storeFlagsOf(command: CommandUnknownOpts): StoreFlags {
  const given = command.optsWithGlobals();
  return { ...given, limits: Object.fromEntries(Object.entries(given).filter(([name]) => LIMITS.includes(name))) };
}

/** The values of a flag that takes several, which may also be joined by commas. Throws unless each is one of `known`. */
export const wordsAmong = <T extends string>(given: readonly string[], known: readonly T[], what: string): T[] =>
  given
    .flatMap((words) => words.split(','))
    .map((word) => {
      const found = known.find((each) => each === word);
      if (!found) throw usageError(`"${word}" is not ${what}. Give any of: ${known.join(', ')}.`);
      return found;
    });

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

const durationIn = (unit: keyof typeof UNITS) => (text: string) => inUnit(unit, text);

export function withPolicyFlags<C extends CommandUnknownOpts>(command: C): C {
  command
    .option('--max-sessions <count>', 'keep at most this many sessions (0: no limit)')
    .option('--max-age-days <days>', 'keep sessions for this long, such as 30 or 30d (0: no limit)', durationIn('days'))
    .option('--max-size <size>', 'keep at most this much, such as 2GB (0: no limit)');
  return command;
}

export function withCleaningFlags<C extends CommandUnknownOpts>(command: C): C {
  const grace = 'how old a file must be once its session is gone (24h, at least 1h)';
  withPolicyFlags(command)
    .option('--orphan-grace-hours <hours>', grace, durationIn('hours'))
    .option('--stale-minutes <minutes>', 'how old a temporary file must be (30m, at least 5m)', durationIn('minutes'));
  return command;
}

export function refuseFutureNow({ now }: StoreFlags): void {
  if (now !== undefined && now > Date.now())
    throw new KeeperError('future-now', '--now is in the future, so the change is refused.');
}
