import * as z from 'zod';
import { compiled } from '../../system/compiled';
import type { TableKind } from '../records/catalog';
import { StoreRecords } from '../records/store-records';

// A scan reads only the ends of a long log, so its turns are known once something else has read it through.

const countSchema = z.object({ updatedAt: z.number(), turns: z.number() });
const TURNS: TableKind<z.infer<typeof countSchema>> = {
  name: 'turns',
  schema: compiled(countSchema),
  outlivesRemoval: true,
};

/** `updatedAt` is the time of the last record that was read. The count of an earlier copy does not replace a later one. */
export function noteTurns({ catalog }: StoreRecords, id: string, count: z.infer<typeof countSchema>): void {
  const counts = catalog.table(TURNS);
  if (count.updatedAt >= (counts.get(id)?.updatedAt ?? 0)) counts.set(id, count);
}

export function countedTurns({ catalog }: StoreRecords, id: string, updatedAt: number | null): number | null {
  const count = catalog.table(TURNS).get(id);
  return count?.updatedAt === updatedAt ? count.turns : null;
}
