import { t } from '@vscode/l10n';
import { mergeReports } from '../../core/job';
import { describePinning, describeUnpinning } from '../../core/wording/summaries';
import { countOf, sessionCount } from '../../core/wording/words';
import { idsOf, type Invocation } from '../invocation';
import { nothingToDo } from '../ui/messages';
import { answered, askForText } from '../ui/picks';

/** A row shows its own pin, so a notification would only get in the way of the next click. */
const isOnRows = ({ subjects, wasPicked }: Invocation): boolean =>
  !wasPicked && subjects.some(({ id }) => id !== undefined);

async function pinIds(invocation: Invocation, ids: string[] | 'at-risk', reason?: string): Promise<void> {
  const { store, messages, overview } = invocation;
  const report = await store.callWithProgress(t`Pinning`, 'pin', { ids, reason });
  const { marksPins, sessionKind } = overview.features;
  const summary = describePinning(report.done.length, sessionKind, overview);
  messages.report(summary, report, {}, { quiet: marksPins && isOnRows(invocation) });
  if (report.copies && (report.copies.cancelled || report.copies.failed.length > 0))
    messages.report(t`Not every pinned session has an archived copy yet.`, { ...report.copies, skipped: [] });
}

/** Pins tree rows at once. From the palette, asks for the sessions and a reason. */
export const pin = (invocation: Invocation): Promise<void> =>
  invocation.wasPicked ? pinWithReason(invocation) : pinIds(invocation, idsOf(invocation));

export async function pinWithReason(invocation: Invocation): Promise<void> {
  const { overview, selection, answers } = invocation;
  if (!overview.features.removes) return pinIds(invocation, idsOf(invocation));
  const title = t`Pin ${countOf(overview.features.sessionKind, selection.length)}`;
  answers.reason ??= await answered(askForText({ title, placeHolder: t`Reason (optional)` }));
  await pinIds(invocation, idsOf(invocation), answers.reason);
}

export async function unpin(invocation: Invocation): Promise<void> {
  const { store, messages, overview } = invocation;
  // A pin outlives its session's folder, and then protects the archived copy.
  let report = await store.callWithProgress(t`Unpinning`, 'unpin', { ids: idsOf(invocation) });
  const owners = report.skipped.filter(({ reason }) => reason === 'owner-pin');
  if (owners.length > 0 && overview.features.marksPins) {
    report.skipped = report.skipped.filter(({ reason }) => reason !== 'owner-pin');
    const question = t`Remove ${overview.owner}'s own pin from ${sessionCount(owners.length)}?`;
    const detail = t`${overview.owner} pins a session while it has an unresolved blocker. Without the pin, it may delete the session at its next start.`;
    if (await messages.agrees(question, detail, t`Remove Pin`))
      report = mergeReports(report, await store.call('unpin', { ids: owners.map(({ id }) => id), evenOwners: true }));
  }
  messages.report(
    describeUnpinning(report, overview.features.sessionKind),
    report,
    {},
    { quiet: isOnRows(invocation) },
  );
}

/** In a store that spans projects, it pins those of this workspace, unless it is asked for all. */
export async function pinAtRisk(invocation: Invocation): Promise<void> {
  const { store, overview, subjects } = invocation;
  if (overview.workAtRisk === 0) throw nothingToDo(t`No session is at risk.`);
  if (!overview.features.spansProjects || subjects[0]?.inAllProjects) return pinIds(invocation, 'at-risk');
  const source = { filter: 'atRisk' } as const;
  const { rows } = await store.call('sidebarRows', { source, order: 'age', limit: Number.MAX_SAFE_INTEGER });
  const ids = rows.flatMap((row) => ('session' in row ? row.session.id : []));
  await pinIds(invocation, ids);
}

const placeOf = ({ store, overview }: Invocation): string =>
  overview.features.spansProjects ? t`any project` : store.ref.name;

export async function letOwnerDelete(invocation: Invocation): Promise<void> {
  const { store, messages, overview } = invocation;
  await store.call('setOwnerMayDelete', { accepted: true });
  messages.info(
    t`You will not be warned again when ${overview.owner} is about to delete sessions of ${placeOf(invocation)}.`,
    { [t`Undo`]: () => warnAboutRisk(invocation) },
  );
}

export async function warnAboutRisk(invocation: Invocation): Promise<void> {
  const { store, messages, overview } = invocation;
  await store.call('setOwnerMayDelete', { accepted: false });
  messages.info(t`You will be warned before ${overview.owner} deletes sessions of ${placeOf(invocation)}.`);
}
