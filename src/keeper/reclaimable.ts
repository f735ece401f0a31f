import type { Context } from './context';
import { readOnlyCause } from './locking';
import { propose } from './proposals';
import { tally, tallyTrash, type Status, type Tally } from './status';
import { listTrash } from './trash';

export interface Reclaimable {
  trash: Status['trash'];
  leftovers: Tally;
  sessions: Tally;
  policyText: string;
}

/** What Free Up Space can offer from this store. Nothing, if it is read-only. */
export async function reclaimable(context: Context): Promise<Reclaimable | null> {
  if (readOnlyCause(context) !== null) return null;
  const { plan, policy } = await propose(context, { sessions: true, leftovers: true });
  return {
    trash: tallyTrash(await listTrash(context)),
    leftovers: tally(plan.remove.filter(({ kind }) => kind === 'leftover')),
    sessions: tally(plan.remove.filter(({ kind }) => kind === 'session')),
    policyText: context.store.describePolicy(policy),
  };
}
