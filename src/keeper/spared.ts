import * as z from 'zod';
import { unlessDiskFull } from '../core/errors';
import { DAY, isoTime } from '../core/times';
import type { Context } from './context';
import { time } from './records';

const SPARED_DAYS = 30;

const sparedSchema = z.object({ items: z.array(z.object({ id: z.string(), until: time })) });

const sparedFile = ({ records }: Context) => records.file('spared.json', sparedSchema);
const current = (context: Context) =>
  (sparedFile(context).read()?.items ?? []).filter(({ until }) => Date.parse(until) > context.now);

/** What the user restored, or unticked in a preview. Sweeps leave it alone for a while. */
export const sparedIds = (context: Context): Set<string> => new Set(current(context).map(({ id }) => id));

/** The caller holds the store's lock. */
export function spareFromSweeps(context: Context, ids: readonly string[]): void {
  if (ids.length === 0) return;
  const until = isoTime(Date.now() + SPARED_DAYS * DAY);
  const added = new Set(ids);
  const items = [...current(context).filter(({ id }) => !added.has(id)), ...[...added].map((id) => ({ id, until }))];
  // Undo and Free Up Space must work on a full disk.
  unlessDiskFull(() => sparedFile(context).write({ items }));
}
