import * as path from 'node:path';
import { indexById, oldestFirst, type Session } from '../../core/items';
import { isoTime } from '../../core/times';
import { statOf } from '../../system/files';
import type { Context } from '../records/context';
import { addToTotals, appendToJournal, type JournalEntry } from '../records/journal';
import { tryUnderLock } from '../records/locking';
import { presenceIn, readRoster, saveRoster, viewRoster, type RosterEntry } from '../records/seen';
import { withMaskedTitle } from '../records/store-records';
import { hasOpenIntent, settleIntent } from './intent';

/** Each title costs a read of a log. A store that its agent still prunes has far fewer sessions than this. */
const TITLES_AT_A_TIME = 200;

/** Journals the sessions that something else removed, and remembers the present ones for next time. */
export async function noteVanished(
  context: Context,
  sessions: readonly Session[],
  archived: ReadonlyMap<string, unknown>,
): Promise<void> {
  const { store, records, job } = context;
  const isNews = ({ id, turns, state }: Session, roster: ReadonlyMap<string, RosterEntry>): boolean => {
    const known = roster.get(id);
    return known?.turns !== turns || known.empty !== (state === 'empty');
  };
  // The sessions of a project that has moved did not vanish, and their ids help us to find it again.
  if (!statOf(path.dirname(store.ref.root))) return;
  const seen = viewRoster(records);
  if (seen.size === sessions.length && !sessions.some((session) => isNews(session, seen)) && !hasOpenIntent(context))
    return;

  const present = indexById(sessions);
  await tryUnderLock(context, async () => {
    settleIntent(context);
    // The scan was made without the lock, so each difference is checked against the store.
    const exists = presenceIn(store);
    const roster = readRoster(records);
    const gone = [...roster.values()].filter(({ id }) => !present.has(id) && !exists(id));
    const changed = sessions.filter((session) => isNews(session, roster)).sort((a, b) => oldestFirst(b, a));
    for (const { id } of gone) roster.delete(id);
    for (const [rank, { id, bytes, turns, state }] of changed.entries()) {
      await job.pause();
      const title = rank < TITLES_AT_A_TIME ? store.titleOf(id) : undefined;
      if (exists(id)) roster.set(id, withMaskedTitle({ id, bytes, turns, empty: state === 'empty', title }));
    }

    const trashed = new Set(gone.length > 0 ? store.trash.list().map(({ id }) => id) : []);
    const items = gone
      .filter(({ id, empty }) => !empty && !trashed.has(id))
      .map(({ id, bytes, title }) => ({
        id,
        kind: store.sessionKind ?? 'session',
        bytes,
        reasons: archived.has(id) ? ['archived'] : [],
        title,
      }));
    const entry: JournalEntry = { at: isoTime(Date.now()), operation: 'vanished', to: 'unknown', items };
    if (hasOpenIntent(context)) return;
    saveRoster(records, roster);
    appendToJournal(records, entry);
    addToTotals(records, entry);
  });
}
