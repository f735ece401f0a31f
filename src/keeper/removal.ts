import { randomBytes } from 'node:crypto';
import { applyPins, withSubagents } from '../core/family';
import { indexById, oldestFirst, sessionItem, totalBytes, type Item, type Plan, type Session } from '../core/items';
import { emptyReport, mergeReports, noteSetback, type Report, type Setback } from '../core/job';
import { protectionOf, spare } from '../core/plan';
import type { Policy } from '../core/policy';
import { refusal } from '../core/refusals';
import { DAY, isoTime } from '../core/times';
import { changeStore, type Context } from './context';
import { select } from './selection';
import { strictSurvey } from './survey';
import { dropSpentRecords } from './trash';

const TRASH_DAYS = 7;

/** A plan as it was shown to the user, with the sessions that it was made from. */
export interface Proposal {
  policy: Policy;
  plan: Plan;
  sessions: Session[];
  /** Asked for by name, but protected or unknown. */
  refused: Setback[];
}

export interface Removal extends Report {
  /** The trash batch that Undo restores. `null` after permanent deletion, or if nothing was removed. */
  batch: string | null;
  trashedBytes: number;
  freedBytes: number;
}

export async function proposePrune(context: Context, { keep = [] }: { keep?: string[] } = {}): Promise<Proposal> {
  const { policy, plan, sessions } = await strictSurvey(context);
  return { policy, plan: spare(plan, new Set(keep)), sessions, refused: select(sessions, keep).report.skipped };
}

/** The named sessions and their subagents, whatever the policy says, unless they are protected. */
export async function proposeDelete(context: Context, { ids }: { ids: string[] }): Promise<Proposal> {
  const { policy, sessions } = await strictSurvey(context);
  const { chosen, report } = select(sessions, ids);
  const removable = (session: Session): boolean => {
    const protection = protectionOf(session);
    if (protection) noteSetback(report, session.id, refusal(protection));
    return protection === null;
  };
  const parents = new Set(chosen.filter(removable).map(({ id }) => id));
  const named = new Set(ids);
  const remove = withSubagents(sessions, parents)
    .filter((session) => parents.has(session.id) || (!named.has(session.id) && removable(session)))
    .sort(oldestFirst)
    .map((session) => sessionItem(session, ['chosen']));
  return { policy, plan: { keep: [], remove, sizeOutOfReach: null }, sessions, refused: report.skipped };
}

/** The one path by which anything leaves a store. */
export function applyProposal(context: Context, proposal: Proposal, permanent: boolean): Promise<Removal> {
  return changeStore(context, async () => {
    const { store, records, job } = context;
    const held = emptyReport();
    const current = indexById(applyPins(proposal.sessions, records.pins()));
    const items = proposal.plan.remove.filter(({ id }) => {
      const session = current.get(id);
      const protection = session && protectionOf(session);
      if (protection) noteSetback(held, id, refusal(protection));
      return !protection;
    });

    const batch = permanent || items.length === 0 ? null : recordIntent(context, items);
    const report = await store.remove(items, batch === null ? 'permanent' : { batch }, job);
    if (batch !== null && report.done.length === 0) dropSpentRecords(context);
    const gone = new Set(report.done);
    const bytes = totalBytes(items.filter(({ id }) => gone.has(id)));
    return {
      ...mergeReports(report, held),
      batch: gone.size > 0 ? batch : null,
      trashedBytes: permanent ? 0 : bytes,
      freedBytes: permanent ? bytes : 0,
    };
  });
}

/** Written before the first move, so that whatever a kill leaves in the trash is known, and Undo finds it. */
function recordIntent({ records }: Context, items: readonly Item[]): string {
  const now = Date.now();
  const batch = `${isoTime(now).replace(/[-:.]/g, '')}-${randomBytes(3).toString('hex')}`;
  records.removal(batch).write({
    removedAt: isoTime(now),
    expiresAt: isoTime(now + TRASH_DAYS * DAY),
    items: items.map(({ id, kind, bytes, reasons }) => ({ id, kind, bytes, reasons })),
  });
  return batch;
}
