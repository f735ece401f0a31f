import { indexById, type Reason, type Session } from '../../core/items';
import { MINUTE } from '../../core/times';
import { isKeptCopied } from '../archive/wanted';
import type { Context } from '../records/context';
import type { Survey } from './survey';

export const isGrowing = ({ state, updatedAt }: Session, now: number): boolean =>
  state === 'live' || Math.abs(now - (updatedAt ?? 0)) < MINUTE;

export const isResumable = ({ store }: Context, { id, holdsWork, state }: Session): boolean =>
  holdsWork && !(state === 'live' && store.locksSessions) && Boolean(store.transcripts?.resumeCommand?.(id));

export interface Row extends Session {
  title: string;
  isFork: boolean;
  path: string;
  due: boolean;
  /** The archive has a current copy, or the session is live and its copy is kept up to date. */
  kept: boolean;
  isGrowing: boolean;
  reasons: Reason[];
  resumable: boolean;
}

/** Returns a function that gives a session its title and its verdict. */
export function rowMaker(context: Context, surveyed: Survey): (session: Session) => Row {
  const { library, plan, blocker } = surveyed;
  const { store } = context;
  // The sidebar asks once for each group and for each session with subagents.
  const { kept, going } = (surveyed.verdicts ??= { kept: indexById(plan.keep), going: indexById(plan.remove) });
  const isCopiedAgain = isKeptCopied(context);
  return (session) => {
    const { id, copy, state } = session;
    const { title, isFork } = library.nameOf(id);
    return {
      ...session,
      title,
      isFork,
      path:
        (session.isResumeOnly ? store.archiving?.findResumeFile?.(id) : undefined) ??
        store.pathOf({ id, kind: 'session' }),
      resumable: isResumable(context, session),
      due: !blocker && going.has(id),
      isGrowing: isGrowing(session, context.now),
      kept: copy === 'current' || (copy === 'behind' && state === 'live' && isCopiedAgain(session)),
      reasons: (going.get(id) ?? kept.get(id))?.reasons ?? [],
    };
  };
}
