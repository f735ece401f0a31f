import * as fs from 'node:fs';
import { uptime } from 'node:os';
import { HOUR } from '../core/times';

/** One run of the system, and when it began by the clock. Within it, a jump of the clock can be told from time that passes. */
export interface Boot {
  id: string;
  at: number;
}

/** Only Linux names its runs. */
export function bootNow(now = Date.now()): Boot | undefined {
  try {
    return {
      id: fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
      at: Math.round(now - uptime() * 1000),
    };
  } catch {
    return undefined;
  }
}

/** How far the clock has jumped ahead since, which is negative if it went back. It is 0 if it has not or that cannot be told. */
export function clockGainSince(then: Boot | undefined): number {
  const now = then && bootNow();
  return then && now?.id === then.id && Math.abs(now.at - then.at) > HOUR ? now.at - then.at : 0;
}
