import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { scale, type Estimate } from '../../core/advice';
import type { Policy } from '../../core/policy';
import { KIB } from '../../core/sizes';
import { peekJson } from '../../system/files';
import { writeAtomically } from '../../system/writing';
import type { SharedEstimate } from '../abilities';
import { anyFields } from '../fields';

const whole = z.int().min(0);
const adviceSchema = z.object({
  advice: z.object({ retention_days: whole, prunable: whole, total: whole, db_bytes: whole, reclaim_bytes: whole }),
  advice_at: z.number(),
});

/** Where Hermes keeps what a prune would free, so that its own question needs no scan of the database. */
export class EstimateFile implements SharedEstimate {
  private readonly file: string;

  constructor(
    private readonly database: string,
    /** The weight of all messages at the last scan. */
    private readonly totalWeight: () => number | undefined,
  ) {
    this.file = path.join(path.dirname(database), '.auto_prune_estimate.json');
  }

  read({ retentionDays }: Policy): ReturnType<SharedEstimate['read']> {
    const saved = adviceSchema.safeParse(peekJson(this.file, 64 * KIB)).data;
    if (!saved || saved.advice.retention_days !== retentionDays) return undefined;
    const { prunable, total, db_bytes, reclaim_bytes } = saved.advice;
    const storeBytes = fs.statSync(this.database).size;
    const reclaimBytes = Math.min(storeBytes, scale(reclaim_bytes, storeBytes, db_bytes));
    return {
      estimate: { prunableSessions: prunable, prunableOthers: 0, totalSessions: total, reclaimBytes },
      storeBytes,
      at: saved.advice_at * 1000,
    };
  }

  save({ prunableSessions, totalSessions, reclaimBytes }: Estimate, { retentionDays }: Policy, now: number): void {
    const bytes = fs.statSync(this.database).size;
    const fields = {
      total_bytes: this.totalWeight(),
      total_at_db_bytes: bytes,
      advice: {
        retention_days: retentionDays,
        prunable: prunableSessions,
        total: totalSessions,
        db_bytes: bytes,
        reclaim_bytes: reclaimBytes,
      },
    };
    const times = Object.fromEntries(Object.keys(fields).map((key) => [`${key}_at`, now / 1000]));
    writeAtomically(
      this.file,
      JSON.stringify({ ...anyFields.safeParse(peekJson(this.file, 64 * KIB)).data, ...fields, ...times }),
    );
  }
}
