import * as path from 'node:path';
import * as z from 'zod';
import { runningTime } from '../../system/clock';
import { timerRecordIn } from '../../system/data-folder';
import type { HomeContext } from '../records/context';
import { RecordFile } from '../records/record-file';

const momentSchema = z.object({ at: z.number(), awakeMs: z.number() });
/** `turnedOn` is `null` if the launcher serves only the command on PATH, or a scheduler of the user's own. */
const timerSchema = z.object({ turnedOn: momentSchema.nullable() });
const runSchema = momentSchema.extend({
  failure: z.string().nullable(),
  isExplained: z.boolean().optional(),
  /** Set after a run by hand: the last one that a scheduler started, if any. */
  scheduled: momentSchema.nullable().optional(),
});

export type Moment = z.infer<typeof momentSchema>;

export const lastScheduled = (run: z.infer<typeof runSchema> | undefined): Moment | null =>
  run?.scheduled === undefined ? (run ? { at: run.at, awakeMs: run.awakeMs } : null) : run.scheduled;

/** On Linux, Node's steady clock starts at boot and stands still while the machine sleeps. Elsewhere it may run on. */
export const CLOCK_SKIPS_SLEEP = process.platform === 'linux';

/** A pretended `now` moves both clocks. */
export const momentNow = ({ now }: HomeContext): Moment => ({
  at: now,
  awakeMs: Number(process.hrtime.bigint() / 1_000_000n) + now - Date.now(),
});

/** Never more than the true time, even if the machine has restarted since. */
export const awakeBetween = (then: Moment, now: Moment): number =>
  Math.min(now.at - then.at, runningTime(then.awakeMs, now.awakeMs));

export const timerFolder = ({ dataFolder }: HomeContext): string => path.dirname(timerRecordIn(dataFolder));

export const timerRecord = ({ dataFolder }: HomeContext) =>
  new RecordFile(timerRecordIn(dataFolder), timerSchema, { disposable: true });

/** A file of its own, so that a run that ends just as the timer is turned off cannot turn it on again. */
export const lastRunRecord = (home: HomeContext) =>
  new RecordFile(path.join(timerFolder(home), 'last-run.json'), runSchema, { disposable: true });
