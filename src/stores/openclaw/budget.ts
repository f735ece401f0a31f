import { t } from '@vscode/l10n';
import json5 from 'json5';
import * as z from 'zod';
import { totalBytes, type Session } from '../../core/items';
import { formatSize, KIB } from '../../core/sizes';
import { DAY, daysAfter, HOUR, MINUTE } from '../../core/times';
import { dayCount } from '../../core/wording/words';
import { readSettingsText } from '../../system/settings-files';
import type { Note } from '../store';
import type { Transcript } from './census';

const DEFAULT_BYTES = 10 * KIB ** 3;
/** OpenClaw cleans down to this share of its budget. It does so as soon as that is used up, so we warn from there on. */
const HIGH_WATER = 0.8;
const WARNING_MS = 7 * DAY;
const SIZES = Object.fromEntries(
  ['', 'k', 'm', 'g', 't'].flatMap((unit, power) => [unit, `${unit}b`].map((name) => [name, KIB ** power])),
);
const DAYS = { '': 1, d: 1, h: HOUR / DAY, m: MINUTE / DAY, s: 1000 / DAY, ms: 1 / DAY };

/** Such as `500mb` or `30d`. `false` means 0, which turns the limit off. */
const amountIn = (units: Record<string, number>) =>
  z
    .union([z.literal(false), z.number(), z.string()])
    .transform((given) => {
      const [, number, unit = ''] =
        /^([\d.]+) ?([a-z]*)$/.exec(
          String(given || 0)
            .trim()
            .toLowerCase(),
        ) ?? [];
      return Number(number) * (units[unit] ?? NaN);
    })
    .pipe(z.number())
    .optional();
/** An included file could set any limit. */
const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.object({ ...shape, $include: z.never().optional() });
const limitsSchema = section({
  mode: z.string().optional(),
  maxDiskBytes: amountIn(SIZES),
  highWaterBytes: amountIn(SIZES),
  resetArchiveRetention: amountIn(DAYS),
});
const configSchema = section({ session: section({ maintenance: limitsSchema.optional() }).optional() });

/** `undefined` if they are unknown. The file holds credentials too, so nothing else of it is kept, not even in an error. */
function limitsIn(file: string): z.infer<typeof limitsSchema> | undefined {
  try {
    return configSchema.parse(json5.parse(readSettingsText(file)?.trim() || '{}')).session?.maintenance ?? {};
  } catch {
    return undefined;
  }
}

const ARCHIVES = 0;

/** The order in which the budget takes transcripts. It never takes one that has none. */
function tierOf(transcript: Transcript): number | undefined {
  const { form, info } = transcript.live;
  if (form === 'reset' || form === 'deleted') return ARCHIVES;
  if (form !== 'database') return undefined;
  return !info.isCurrent ? 1 : info.isOverCap && !info.isPinned ? 2 : undefined;
}

type Fate = Pick<Session, 'risk' | 'deletesAt'>;

/** What OpenClaw's own cleanup will delete, by the settings in `file`. `usedBytes` are those that its budget counts. */
export function foresee(
  transcripts: readonly Transcript[],
  { file, usedBytes, now }: { file: string; usedBytes: () => number; now: number },
): { fates: Map<string, Fate>; notes: Note[] } {
  const exposed = transcripts
    .flatMap((each) => {
      const [tier, at] = [tierOf(each), each.live.changedAt];
      return tier === undefined
        ? []
        : { id: each.id, tier, at, bytes: totalBytes(each.copies.map((copy) => copy.summary)) };
    })
    .sort((a, b) => a.tier - b.tier || (a.at ?? 0) - (b.at ?? 0));
  const fates = new Map<string, Fate>();
  const limits = exposed.length > 0 ? limitsIn(file) : { mode: 'warn' };
  if (!limits) {
    for (const { id } of exposed) fates.set(id, { risk: t`its limits are unknown, so that can happen at any time` });
    const detail = t`session.maintenance cannot be read from ${file}: the file is unreadable or invalid, or uses $include. So all that OpenClaw's cleanup may take counts as at risk.`;
    return { fates, notes: [{ text: t`OpenClaw's limits are unknown`, detail }] };
  }
  if (limits.mode === 'warn') return { fates, notes: [] };
  const { maxDiskBytes: budget = DEFAULT_BYTES, highWaterBytes, resetArchiveRetention: days = 0 } = limits;
  const used = budget > 0 ? usedBytes() : 0;
  let excess = used > budget * HIGH_WATER ? Math.max(used, budget) - (highWaterBytes || budget * HIGH_WATER) : 0;
  for (const { id, tier, at, bytes } of exposed) {
    const deletesAt = tier === ARCHIVES && days > 0 && at !== null ? daysAfter(at, days) : null;
    const isNear = deletesAt !== null && deletesAt - now <= WARNING_MS;
    if (excess > 0)
      fates.set(id, { risk: t`${formatSize(used)} of its disk budget of ${formatSize(budget)} are used` });
    else
      fates.set(id, { deletesAt, risk: isNear ? t`archived transcripts go after ${dayCount(Math.ceil(days))}` : null });
    excess -= bytes;
  }
  return { fates, notes: [] };
}
