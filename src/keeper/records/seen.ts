import * as path from 'node:path';
import * as z from 'zod';
import type { Store } from '../../stores/store';
import { compiled } from '../../system/compiled';
import type { TableKind } from './catalog';
import { RecordFile } from './record-file';
import { withMaskedTitle, type StoreRecords } from './store-records';

const seenSchema = z.object({
  /** When the scan that first saw it began. */
  since: z.number(),
  bytes: z.number().nullable(),
  updatedAt: z.number().nullable(),
  empty: z.boolean(),
  title: z.string().optional(),
  project: z.string().nullish(),
});
export type Seen = z.infer<typeof seenSchema>;

const formerSchema = z.object({
  sessions: z.array(seenSchema.pick({ bytes: true, empty: true, title: true }).extend({ id: z.string() })),
});

/** The sessions that the last scan saw, which lets us notice those that vanish, and know a store that has moved. */
export const SEEN: TableKind<Seen> = {
  name: 'seen',
  schema: compiled(seenSchema),
  seed: (folder) =>
    (new RecordFile(path.join(folder, 'seen.json'), formerSchema).peek()?.sessions ?? []).map(({ id, ...session }) => [
      id,
      { ...withMaskedTitle(session), since: 0, updatedAt: null },
    ]),
};

export const seenIn = ({ catalog }: StoreRecords): ReadonlyMap<string, Seen> => catalog.table(SEEN).rows;

/** Returns a test for whether the store has a session. It lists the store at most once. */
export function presenceIn(store: Store): (id: string) => boolean {
  let listed: Set<string> | undefined;
  return (id) => (listed ??= store.sessionIds?.())?.has(id) ?? store.has({ id, kind: 'session' });
}
