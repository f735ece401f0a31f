import { errorSentence } from '../core/errors';
import { listArchive } from './archive/listing';
import type { Context } from './context';
import { readOnlyCause } from './locking';
import { propose } from './proposals';
import { tally, tallyTrash, type Status, type Tally } from './status';
import { survey } from './survey';
import { listTrash } from './trash';

export interface Reclaimable {
  trash: Status['trash'];
  leftovers: Tally;
  sessions: Tally;
  archives: Tally;
  policyText: string;
  canArchive: boolean;
  /** Why no session or leftover is offered, if so. */
  blocked: string | null;
}

/** What Free Up Space can offer from this store. Nothing, if it is read-only. */
export async function reclaimable(context: Context): Promise<Reclaimable | null> {
  if (readOnlyCause(context) !== null) return null;
  const { sessions, catalog, policy, blocker } = await survey(context);
  const proposal = blocker ? undefined : await propose(context, { sessions: true, leftovers: true });
  const offered = [...(proposal?.plan.remove ?? []), ...(proposal?.tracked ?? [])];
  return {
    trash: tallyTrash(await listTrash(context)),
    leftovers: tally(offered.filter(({ kind }) => kind === 'leftover')),
    sessions: tally(offered.filter(({ kind }) => kind === 'session')),
    archives: tally(listArchive(context, sessions, catalog).filter(({ deletable }) => deletable)),
    policyText: context.store.describePolicy(policy),
    canArchive: context.store.archiving !== undefined,
    blocked: blocker && errorSentence(blocker),
  };
}
