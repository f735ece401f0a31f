import { ancestorsOf, withSubagents } from '../../core/family';
import { indexById, type Session } from '../../core/items';
import { changeEach, mergeReports, noteSetback, type Report } from '../../core/job';
import { isWorkAtRisk } from '../../core/plan';
import { refusal } from '../../core/wording/refusals';
import { removeStaleTemporaries } from '../../system/writing';
import type { Context } from '../context';
import { changeStore, withStoreLock } from '../locking';
import { coverSubagents, recordPins } from './markers';
import { select } from '../ids/select';
import { survey } from '../survey';

export async function pin(context: Context, request: { ids: string[] | 'at-risk'; reason?: string }): Promise<Report> {
  const { sessions } = await survey(context);
  const ids = request.ids === 'at-risk' ? sessions.filter(isWorkAtRisk).map(({ id }) => id) : request.ids;
  const { chosen, report: unknown } = select(sessions, ids);
  const reason = request.reason?.trim() || null;

  // Markers come before our lock: a prune in another window must see them at once, not when it has finished.
  const report = await changeEach(chosen, context.job, ({ id, pin: current }) => {
    const kept = current?.by === 'user' ? current.reason : null;
    context.store.pinMarkers?.place(id, { by: 'user', reason: reason ?? kept });
  });
  // Not `changeStore`, whose tidying can fail: the record must follow the marker.
  await withStoreLock(context, () => {
    removeStaleTemporaries(context.records.folder);
    // Where our record is the only pin, a prune that held the lock meanwhile could not see it.
    const gone = new Set(report.done.filter((id) => !context.store.has({ id, kind: 'session' })));
    for (const id of gone) noteSetback(report, id, refusal('missing'));
    report.done = report.done.filter((id) => !gone.has(id));
    recordPins(context, report.done, reason);
  });
  await coverSubagents(context, report.done);
  return mergeReports(report, unknown);
}

export async function unpin(context: Context, request: { ids: string[]; evenOwners?: boolean }): Promise<Report> {
  const { store, records, job } = context;
  const { sessions } = await survey(context);
  const byId = indexById(sessions);

  return changeStore(context, async () => {
    const pins = records.pins();
    const named = new Set(request.ids);
    const stillCovered = (session: Session | undefined): boolean =>
      session !== undefined &&
      ancestorsOf(session, byId).some(({ id, pin }) => !named.has(id) && pin !== null && pin.by !== 'parent');
    // The record goes first, or upkeep would put the marker back.
    const forgotten = new Set(request.ids.filter((id) => !stillCovered(byId.get(id)) && pins.delete(id)));
    if (forgotten.size > 0) records.savePins(pins);

    const report = await changeEach(
      [...named].map((id) => ({ id })),
      job,
      ({ id }) => {
        const session = byId.get(id);
        if (!session && !forgotten.has(id)) throw refusal('missing');
        if (stillCovered(session)) throw refusal('pinned-by-parent');
        if (session?.pin) store.pinMarkers?.lift(id, request.evenOwners ?? false);
        return forgotten.has(id) || Boolean(session?.pin);
      },
    );
    const uncovered = withSubagents(sessions, named).filter(
      (session) => !named.has(session.id) && session.pin?.by === 'parent' && !stillCovered(session),
    );
    const subagents = await changeEach(uncovered, job, ({ id }) => store.pinMarkers?.lift(id, false));
    return mergeReports(report, { ...subagents, done: [] });
  });
}

/** Whether the user has accepted the owner's deletions, which ends the warning for this store. */
export async function setOwnerMayDelete(context: Context, { accepted }: { accepted: boolean }): Promise<void> {
  await withStoreLock(context, () => context.records.answer({ ownerMayDelete: accepted }));
}
