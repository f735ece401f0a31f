import * as fs from 'node:fs';
import { uptime } from 'node:os';
import { unlessItFails } from '../core/errors';
import { HOUR, MINUTE } from '../core/times';

/** One run of the system, and when it began by the clock. Only Linux names its runs, and elsewhere `id` is empty. */
export interface Boot {
  id: string;
  at: number;
}

/** Setting the clock does not change it, and it goes on while the machine sleeps. */
export const uptimeMs = (): number => Math.round(uptime() * 1000);

export const bootNow = (now = Date.now()): Boot => ({
  id: unlessItFails(() => fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()) ?? '',
  at: now - uptimeMs(),
});

/** How far the clock has jumped ahead since, which is negative if it went back. It is 0 if it has not or that cannot be told. */
export function clockGainSince(then: Boot | undefined): number {
  const now = then?.id ? bootNow() : undefined;
  return then && now?.id === then.id && Math.abs(now.at - then.at) > HOUR ? now.at - then.at : 0;
}

/** The least time that can lie between two readings of the uptime, whether or not the system has restarted. */
export function runningTime(then: number, now: number): number {
  // Readings are coarse, so a slightly lower one is no restart.
  return now < then - MINUTE ? now : Math.max(0, now - then);
}
