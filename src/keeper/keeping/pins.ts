import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { ancestorsOf, withSubagents } from '../../core/family';
import { indexById, type Session } from '../../core/items';
import { changeEach, mergeReports, noteSetback, type Report } from '../../core/job';
import { isWorkAtRisk } from '../../core/plan';
import { refusal } from '../../core/wording/refusals';
import { select } from '../library/ids';
import { changeStore } from '../library/intent';
import { survey } from '../library/survey';
import type { Context } from '../records/context';
import { withStoreLock } from '../records/locking';
import { coverSubagents, recordPins } from './markers';

export async function pin(context: Context, request: { ids: string[] | 'at-risk'; reason?: string }): Promise<Report> {
  const { sessions } = await survey(context);
  const ids = request.ids === 'at-risk' ? sessions.filter(isWorkAtRisk).map(({ id }) => id) : request.ids;
  const { chosen, report: unknown } = select(sessions, ids);
  const reason = request.reason?.trim() || null;

  // Place markers before taking the lock, so that a prune running in another window sees them at once.
  const report = await changeEach(chosen, context.job, ({ id, pin: current, isResumeOnly }) => {
    // Without a folder there is nowhere to put a marker. The pin's copy is what keeps it.
    if (isResumeOnly) return;
    const kept = current?.by === 'user' ? current.reason : null;
    context.store.pinMarkers?.place(id, { by: 'user', reason: reason ?? kept });
  });
  // Avoid `changeStore`: its clean-up can fail, and the placed markers must be recorded.
  await withStoreLock(context, () => {
    // In a store without markers, a prune may have removed the session while we waited for the lock.
    const byId = indexById(chosen);
    const gone = new Set(
      report.done.filter((id) => !byId.get(id)?.isResumeOnly && !context.store.has({ id, kind: 'session' })),
    );
    for (const id of gone) noteSetback(report, id, refusal('missing'));
    report.done = report.done.filter((id) => !gone.has(id));
    recordPins(context, report.done, reason, request.ids === 'at-risk' || undefined);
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
    // Undo and Pin Sessions at Risk pin a whole family. Subagents that the user never named are unpinned with their parent.
    const unnamed = withSubagents(sessions, new Set(request.ids)).filter(({ id }) => pins.get(id)?.isAutomatic);
    const named = new Set([...request.ids, ...unnamed.map(({ id }) => id)]);
    const stillCovered = (session: Session | undefined): boolean =>
      session !== undefined &&
      ancestorsOf(session, byId).some(({ id, pin }) => !named.has(id) && pin !== null && pin.by !== 'parent');
    // Delete the record first, or the next survey would put the marker back.
    const forgotten = new Set([...named].filter((id) => !stillCovered(byId.get(id)) && pins.delete(id)));
    if (forgotten.size > 0) records.savePins(pins);

    const report = await changeEach(
      [...named].map((id) => ({ id })),
      job,
      ({ id }) => {
        const session = byId.get(id);
        if (!session && !forgotten.has(id)) throw refusal('missing');
        if (stillCovered(session)) throw refusal('pinned-by-parent');
        if (session?.pin?.by === 'owner' && !store.pinMarkers)
          throw new Refusal('owner-pin', t`It is pinned in ${store.owner}, so unpin it there.`);
        if (session?.pin && !session.isResumeOnly) store.pinMarkers?.lift(id, request.evenOwners ?? false);
        return forgotten.has(id) || Boolean(session?.pin);
      },
    );
    const uncovered = withSubagents(sessions, named).filter(
      (session) =>
        !named.has(session.id) && session.pin?.by === 'parent' && !session.isResumeOnly && !stillCovered(session),
    );
    const subagents = await changeEach(uncovered, job, ({ id }) => store.pinMarkers?.lift(id, false));
    return mergeReports(report, { ...subagents, done: [] });
  });
}

/** Records whether the user accepts the agent's deletions, which silences the at-risk warning. */
export async function setOwnerMayDelete(context: Context, { accepted }: { accepted: boolean }): Promise<void> {
  await withStoreLock(context, () => context.records.answer({ ownerMayDelete: accepted }));
}
