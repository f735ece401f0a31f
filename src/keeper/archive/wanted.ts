import { withNeeded } from '../../core/family';
import { indexById, type Session } from '../../core/items';
import type { Context } from '../records/context';
import { machineFile } from '../records/machine-record';
import type { CopiesById } from './copies';
import { isUpToDate } from './copying';

/** The store's own answer, or else the machine's. */
export const keepsEverything = ({ store, records, dataFolder }: Context): boolean =>
  store.archiving !== undefined &&
  (records.answers.peek()?.keepEverything ?? machineFile(dataFolder).peek()?.keepEverything ?? false);

/** False for history that is no session, such as a project's memory. */
export const isSessionId = ({ store }: Pick<Context, 'store'>, id: string): boolean =>
  !store.archiving?.otherHistory?.about(id);

const wantsCopy = ({ pin, holdsWork }: Session, everything: boolean): boolean =>
  pin !== null || (everything && holdsWork);

/** An empty stamp means that the session's folder cannot be read. */
const canBeCopied = ({ store }: Context, { id, contentStamp }: Session): boolean =>
  contentStamp !== '' && (store.archiving?.accepts(id) ?? false);

/** Whether the session is copied automatically. */
export const isKeptCopied =
  (context: Context, everything = keepsEverything(context)) =>
  (session: Session): boolean =>
    wantsCopy(session, everything) && canBeCopied(context, session);

/** The sessions that should have a copy, but cannot be read. */
export function uncopyableAmong(context: Context, sessions: readonly Session[]): Session[] {
  const everything = keepsEverything(context);
  return context.store.archiving
    ? sessions.filter((session) => wantsCopy(session, everything) && !canBeCopied(context, session))
    : [];
}

export function keptAmong(context: Context, sessions: readonly Session[]): Session[] {
  // A copy is of no use to the agent without the sessions that it points into.
  const byId = indexById(sessions);
  const kept = withNeeded(
    sessions.filter(isKeptCopied(context)).map(({ id }) => id),
    (id) => byId.get(id)?.needs,
  );
  return sessions.filter((session) => kept.has(session.id) && canBeCopied(context, session));
}

export function dueForCopy(context: Context, sessions: readonly Session[], copiesById: CopiesById): Session[] {
  const { archiving } = context.store;
  if (!archiving) return [];
  return keptAmong(context, sessions).filter(
    (session) => !isUpToDate(archiving, session, copiesById.get(session.id)?.[0]),
  );
}
