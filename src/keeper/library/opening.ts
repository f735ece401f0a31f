import { asError, errorCode } from '../../core/errors';
import { applyCopyingPins, applyPins } from '../../core/family';
import type { Session } from '../../core/items';
import type { Scan } from '../../stores/store';
import { statOf } from '../../system/files';
import { loadSqlJs } from '../../system/sql-js';
import { archivedIds, copiesOf, isCurrent, isDamaged, type CopiesById } from '../archive/copies';
import { fallbackPolicyOf, momentOf, type Context } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';
import { Library } from './library';
import { withNotedParents } from './parents';
import { resumeOnlyIn } from './resume-only';
import { countedTurns } from './turns';

export interface ScanOptions {
  /** The paths that a watcher saw change since the last scan. */
  changed?: readonly string[];
  /** Nothing is taken from the catalog that this process has not read itself. Every deletion needs that. */
  firstHand?: boolean;
}

export interface OpenLibrary {
  /** Its sessions have only the store's own pins. What it passed over includes resume files. */
  scan: Scan;
  library: Library;
  /** Why our pins or the archive could not be read, and are taken to be empty. */
  unreadable: { pins?: Error; archive?: Error };
}

const NOTHING: Scan = { sessions: [], bytes: 0, unmeasured: null, categories: [] };

/** The one place that scans a store. It changes nothing, neither there nor in our records. */
export async function openLibrary(
  context: Context,
  { changed, firstHand = false }: ScanOptions = {},
  policy = fallbackPolicyOf(context),
): Promise<OpenLibrary> {
  const { store, records } = context;
  await loadSqlJs();
  const moment = { ...momentOf(context, policy, { isOnlyALook: !firstHand }), changed };
  const isGone = store.ref.recordsId !== undefined && !statOf(store.ref.root);
  const scan = isGone ? NOTHING : await store.scan(moment);
  const unreadable: OpenLibrary['unreadable'] = {};
  const orEmpty = <T>(part: keyof typeof unreadable, read: () => ReadonlyMap<string, T>): ReadonlyMap<string, T> => {
    try {
      return read();
    } catch (error) {
      unreadable[part] = asError(error);
      return new Map();
    }
  };
  const [pins, copies] = [orEmpty('pins', () => records.pins()), orEmpty('archive', () => copiesOf(records))];
  const outside = await resumeOnlyIn(context, scan.sessions, copies);
  const follow = follower(movesIn(context.dataFolder));
  const all = [...withNotedParents(records, scan.sessions), ...outside.sessions].map((session) => {
    const project = follow(session);
    return project === (session.project ?? null) ? session : { ...session, project, loggedProject: session.project };
  });
  const sessions = (store.remove ? applyPins : applyCopyingPins)(all, pins).map((session) =>
    withOurFacts(context, session, copies),
  );
  records.catalog.remember('sessions', store.ref.root, sessions);
  const passedOver = [...(scan.passedOver ?? []), ...outside.passedOver];
  return { scan: { ...scan, passedOver }, library: new Library(context, sessions, copies), unreadable };
}

/** Copies are needed most when the agent's database is gone or ruined. Any other failure is thrown again. */
export function archiveAloneAfter(context: Context, failure: unknown): Library {
  const library = new Library(context);
  if (errorCode(failure) === 'unavailable' || (isRuined(failure) && library.copies.size > 0)) return library;
  throw failure;
}

/** Whether the store has the session. One that is gone or ruined has none, if the archive has it. */
export function isInStore({ store, records }: Context, id: string): boolean {
  try {
    return store.has({ id, kind: 'session' });
  } catch (error) {
    if ((errorCode(error) === 'unavailable' || isRuined(error)) && archivedIds(records).includes(id)) return false;
    throw error;
  }
}

const isRuined = (error: unknown): boolean => ['damaged', 'foreign'].includes(errorCode(error));

/** The library with the store as it was last scanned, for what is asked too often to scan each time. */
export async function recentLibrary(context: Context): Promise<Library> {
  const sessions = context.records.catalog.recall<Session[]>('sessions', context.store.ref.root);
  return sessions ? new Library(context, sessions) : (await openLibrary(context)).library;
}

function withOurFacts({ records, store }: Context, scanned: Session, all: CopiesById): Session {
  const isUncounted = scanned.turns === null && store.spansProjects;
  const session = isUncounted ? { ...scanned, turns: countedTurns(records, scanned.id, scanned.updatedAt) } : scanned;
  const copies = all.get(session.id);
  if (!copies) return session;
  const [latest] = copies;
  const copyProblem = copies.find(isDamaged)?.problem ?? latest?.label?.lacks;
  return {
    ...session,
    ...(latest?.label && latest.problem === null && { copy: isCurrent(latest, session) ? 'current' : 'behind' }),
    ...(copyProblem !== undefined && { copyProblem }),
  };
}

/** Differs once a session or a resume file has changed. It costs much less than a scan. */
export const changeStampOfStore = async (context: Context): Promise<string | undefined> =>
  context.store.archiving?.changeStamp(momentOf(context, {}, { isOnlyALook: true }));
