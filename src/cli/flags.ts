import { InvalidArgumentError, type Command } from 'commander';
import * as z from 'zod';
import { KeeperError } from '../core/errors';
import { parseTime } from '../core/times';
import type { Caller } from '../keeper/context';
import { inUnit, parseDuration } from './durations';

const flagsSchema = z.object({
  dir: z.string().optional(),
  kind: z.string().optional(),
  now: z.number().optional(),
  json: z.boolean().default(false),
  maxSessions: z.string().optional(),
  maxAgeDays: z.string().optional(),
  maxSize: z.string().optional(),
  keep: z.array(z.string()).default([]),
  apply: z.boolean().default(false),
  permanent: z.boolean().default(false),
  empty: z.boolean().default(false),
  restore: z.array(z.string()).optional(),
  reason: z.string().optional(),
  atRisk: z.boolean().default(false),
  force: z.boolean().default(false),
  includeTracked: z.boolean().default(false),
  archive: z.boolean().default(false),
  archived: z.boolean().default(false),
  withResume: z.boolean().default(false),
  markdown: z.boolean().default(false),
  raw: z.number().optional(),
  generation: z.number().optional(),
  ifDue: z.boolean().default(false),
  orphanGraceHours: z.string().optional(),
  staleMinutes: z.string().optional(),
  limit: z.number().optional(),
  only: z.array(z.string()).optional(),
  state: z.array(z.string()).optional(),
  before: z.string().optional(),
  from: z.string().optional(),
  to: z.string().optional(),
  limitDays: z.number().optional(),
  timezone: z.string().optional(),
  file: z.array(z.string()).optional(),
  trust: z.boolean().default(false),
  oneBatch: z.boolean().default(false),
  digest: z.boolean().default(false),
  rollback: z.boolean().default(false),
  backfill: z.boolean().default(false),
  accept: z.array(z.string()).optional(),
  metadataOnly: z.boolean().default(false),
  restoreArchives: z.boolean().default(false),
  keepLast: z.number().optional(),
  snippetBytes: z.number().optional(),
});

export type Flags = z.infer<typeof flagsSchema>;

export const flagsOf = (command: Command): Flags => flagsSchema.parse(command.optsWithGlobals());

export const usageError = (message: string): KeeperError => new KeeperError('usage', message);

export function timeArgument(text: string): number {
  const time = parseTime(text);
  if (time === null) throw new InvalidArgumentError('Give a time such as 2026-12-25T08:00:00Z.');
  return time;
}

/** A time, or a duration back from `now`. */
export function cutoffOf(text: string, now = Date.now()): number {
  if (/^\s*\d+ ?m\s*$/.test(text))
    throw usageError(`"${text}" could mean minutes or months. Give an age such as 6min or 180d.`);
  const duration = parseDuration(text);
  const time = duration === undefined ? parseTime(text) : now - duration;
  if (time === null)
    throw usageError(`"${text}" is no cutoff. Give an age such as 30d, or a time such as 2026-12-25T08:00:00Z.`);
  return time;
}

export const withCommonFlags = (program: Command): Command =>
  program
    .option('--dir <folder>', 'the folder that holds the store (default: the nearest, from here upwards)')
    .option('--kind <kind>', 'which store, where the folder holds several')
    .option('--now <time>', 'judge as of another time', timeArgument)
    .option('--json', 'print one JSON object');

export const withPolicyFlags = (command: Command): Command =>
  command
    .option('--max-sessions <count>', 'keep at most this many sessions (0: no limit)')
    .option('--max-age-days <days>', 'keep sessions for this long, such as 30 or 30d (0: no limit)', (text) =>
      inUnit('days', text),
    )
    .option('--max-size <size>', 'keep at most this much, such as 2GB (0: no limit)');

export const withLeftoverFlags = (command: Command): Command =>
  command
    .option(
      '--orphan-grace-hours <hours>',
      'how old a file of a session that is gone must be (24h, at least 1h)',
      (text) => inUnit('hours', text),
    )
    .option('--stale-minutes <minutes>', 'how old a temporary file must be (30m, at least 5m)', (text) =>
      inUnit('minutes', text),
    );

export const withApplyFlags = (command: Command): Command =>
  command
    .option('--apply', 'move it to the trash')
    .option('--permanent', 'with --apply: delete for good')
    .option('--include-tracked', 'also take what git tracks');

export function countArgument(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

export const callerFor = ({ now }: Flags): Caller => ({ frontEnd: 'cli', now });

export function refuseFutureNow({ now }: Flags): void {
  if (now !== undefined && now > Date.now())
    throw new KeeperError('future-now', '--now is in the future, so the change is refused.');
}
