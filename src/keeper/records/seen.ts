import * as z from 'zod';
import { indexById } from '../../core/items';
import type { Store } from '../../stores/store';
import type { StoreRecords } from './store-records';

const rosterSchema = z.object({
  sessions: z.array(
    z.object({
      id: z.string(),
      bytes: z.number().nullable(),
      turns: z.number().nullable(),
      empty: z.boolean(),
      title: z.string().optional(),
    }),
  ),
});

export type RosterEntry = z.infer<typeof rosterSchema>['sessions'][number];

const rosterFile = (records: StoreRecords) => records.file('seen.json', rosterSchema, { disposable: true });

export const rosterPath = (records: StoreRecords): string => rosterFile(records).path;

const views = new WeakMap<RosterEntry[], Map<string, RosterEntry>>();

/** The sessions that the last scan saw, which lets us notice those that vanish. */
export function viewRoster(records: StoreRecords): ReadonlyMap<string, RosterEntry> {
  const sessions = rosterFile(records).peek()?.sessions ?? [];
  const view = views.get(sessions) ?? indexById(sessions);
  views.set(sessions, view);
  return view;
}

/** Returns a copy that the caller may change. */
export const readRoster = (records: StoreRecords): Map<string, RosterEntry> => new Map(viewRoster(records));

export function saveRoster(records: StoreRecords, roster: ReadonlyMap<string, RosterEntry>): void {
  rosterFile(records).writeAndKeep({ sessions: [...roster.values()] });
}

/** Returns a test for whether the store has a session. It lists the store at most once. */
export function presenceIn(store: Store): (id: string) => boolean {
  let listed: Set<string> | undefined;
  return (id) => (listed ??= store.sessionIds?.())?.has(id) ?? store.has({ id, kind: 'session' });
}
