import * as z from 'zod';
import type { Setback } from '../../core/job';
import type { CopiesById } from '../archive/copies';
import { singleRow } from '../records/catalog';
import type { Context } from '../records/context';

const lastFailure = singleRow(
  'copy failure',
  z.object({ at: z.number(), ids: z.array(z.string()), message: z.string() }),
);

/** Replaces what the last pass over this store has noted. */
export function noteCopyFailures({ records: { catalog } }: Context, failed: readonly Setback[]): void {
  if (failed.length > 0 || lastFailure.read(catalog)?.ids.length)
    lastFailure.write(catalog, { at: Date.now(), ids: failed.map(({ id }) => id), message: failed[0]?.message ?? '' });
}

/** The failures that still stand: of things that are still `due` for a copy, and have had none since, by any route. */
export function standingCopyFailures(
  { records }: Context,
  due: readonly { id: string }[],
  copiesById: CopiesById,
): { ids: string[]; message: string } {
  const { at = 0, ids = [], message = '' } = lastFailure.read(records.catalog) ?? {};
  const stillDue = new Set(due.map(({ id }) => id));
  const wasCopiedSince = (id: string): boolean => {
    const label = copiesById.get(id)?.[0]?.label;
    return label != null && label.lacks === undefined && Date.parse(label.archivedAt) > at;
  };
  return { ids: ids.filter((id) => stillDue.has(id) && !wasCopiedSince(id)), message };
}
