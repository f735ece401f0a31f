import { LATEST } from '../../core/id-matching';
import { totalBytes } from '../../core/items';
import { emptyReport, mergeReports, noteSetback } from '../../core/job';
import { formatSize } from '../../core/sizes';
import {
  describeForgetting,
  describeKeepEverything,
  describeRemoval,
  describeRestore,
} from '../../core/wording/summaries';
import { oneLine, sentences } from '../../core/text';
import { formatAge, sessionCount } from '../../core/wording/words';
import { readCatalog } from '../../keeper/archive/catalog';
import { lostStores, type ArchivedRow } from '../../keeper/archive/listing';
import { restoreArchived, restoreCompanions, type ArchiveChoice } from '../../keeper/archive/restoring';
import { refreshCopies, setKeepEverything } from '../../keeper/archive/upkeep';
import { archiveRows } from '../../keeper/views/browse';
import { openContext, type Context } from '../../keeper/context';
import { onlyByOwner } from '../../keeper/features';
import * as forgetting from '../../keeper/removal/forget';
import { EVERYWHERE, resolveIds } from '../../keeper/ids/resolve';
import { includingTracked, proposeDelete } from '../../keeper/removal/proposals';
import { applyProposal } from '../../keeper/removal/apply';
import { copyingPinned } from '../copying';
import { usageError, type Flags } from '../flags';
import { reported, trackedRefusal, type Outcome } from '../output';
import { EVERYTHING, narrowed, outOf, timeOrNull } from './list';
import { tableOfIds } from '../tables';

const marksOf = ({ pinned, inStore }: ArchivedRow): string[] =>
  [pinned && 'pinned', inStore && 'in-store'].filter((mark) => mark !== false);

export async function listArchived(context: Context, flags: Flags): Promise<Outcome> {
  const all = await archiveRows(context, EVERYTHING);
  const rows = narrowed(all.rows, flags, (row) => [row.state, 'archived', ...marksOf(row)]);
  const table = await tableOfIds(context);
  const sessions = rows.map((row) => ({
    ...row,
    archived: true,
    atRisk: false,
    updatedAt: timeOrNull(row.updatedAt),
    archivedAt: timeOrNull(row.archivedAt),
  }));
  const lines = (): string[] => [
    ...table(
      ['ID', 'COPY>', 'FLAGS', 'AGE>', 'SIZE>', 'TITLE'],
      rows.map((row) => [
        row.id,
        String(row.generation),
        marksOf(row).join(','),
        formatAge(row.updatedAt, context.now),
        formatSize(row.bytes),
        row.problem ?? row.title,
      ]),
    ),
    `${outOf(rows.length, all.total)}${sessionCount(all.total)}, ${formatSize(totalBytes(rows))}.`,
  ];
  return { json: { sessions }, lines };
}

export async function archive(context: Context, flags: Flags, ids: string[]): Promise<Outcome> {
  const offered = await proposeDelete(context, { ids });
  const proposal = flags.includeTracked ? includingTracked(offered) : offered;
  const held = { ...emptyReport(), skipped: [...proposal.refused] };
  for (const { id } of proposal.tracked) noteSetback(held, id, trackedRefusal(proposal.gitProblem));
  const removal = await applyProposal(context, proposal, { operation: 'archive', permanent: true, archive: true });
  // A pinned session stays in the store, but still gets its copy.
  if (held.skipped.some(({ reason }) => reason === 'pinned')) await refreshCopies(context);
  const { done: archived, archivedBytes, freedBytes } = removal;
  return reported(
    { ...removal, ...mergeReports(removal, held) },
    describeRemoval(removal),
    { archived, archivedBytes, freedBytes },
    true,
  );
}

/** This store's own archive, else that of a project which has moved or is gone. */
async function choiceOf(context: Context, typed: string[], generation: number | undefined): Promise<ArchiveChoice> {
  const lost = lostStores(context)
    .filter(({ store }) => store.kind === context.store.ref.kind)
    .map((target) => openContext(target, context.job));
  const ids = await resolveIds([context], typed, ['archive'], lost);
  const holds = ({ records }: Context): boolean => readCatalog(records, new Set(ids)).size > 0;
  const from = holds(context) ? undefined : lost.find(holds);
  return { items: ids.map((id) => ({ id, generation })), from: from?.store.ref };
}

export async function restore(context: Context, { withResume, generation }: Flags, typed: string[]): Promise<Outcome> {
  const choice = await choiceOf(context, typed, generation);
  const report = await restoreArchived(context, choice);
  const companions = withResume
    ? await restoreCompanions(context, {
        ...choice,
        items: [...choice.items, ...report.resumable.map((id) => ({ id }))],
      })
    : emptyReport();
  const { owner } = context.store;
  const summary = sentences(
    describeRestore(report, owner),
    companions.done.length > 0 && `Put back the resume file of ${sessionCount(companions.done.length)}.`,
    !withResume &&
      report.resumable.length > 0 &&
      `Run it again with --with-resume to put back ${owner}'s resume file too.`,
  );
  const skipped = report.skipped.filter(({ id }) => !companions.done.includes(id));
  const json = {
    restored: report.done,
    pinned: report.pinned,
    withOldPin: report.withOldPin,
    resumeFilesRestored: companions.done,
  };
  const outcome = reported({ ...report, ...mergeReports({ ...report, skipped }, companions) }, summary, json, true);
  // From the archive of a project that has moved, they have no copy in this one's.
  return copyingPinned(context, outcome);
}

export async function keepEverything(context: Context, _: Flags, [given]: string[]): Promise<Outcome> {
  if (given !== 'on' && given !== 'off') throw usageError('Give on or off.');
  const report = await setKeepEverything(context, { on: given === 'on' });
  const summary =
    given === 'on'
      ? describeKeepEverything(report.done.length)
      : 'Keep Everything is off. The copies made so far stay.';
  return reported(report, summary, { keepEverything: given === 'on', copied: report.done }, false);
}

async function previewForgetting(context: Context, ids: string[]): Promise<Outcome> {
  const { sessions, ...report } = await forgetting.previewForgetting(context, { ids });
  const subagents = sessions.filter(({ id }) => !ids.includes(id)).length;
  const named = sessionCount(sessions.length - subagents);
  const amount = subagents === 0 ? named : `${named} and ${subagents} subagent${subagents === 1 ? '' : 's'}`;
  const summary =
    sessions.length === 0
      ? 'Nothing to forget.'
      : `Add --apply to delete ${amount} for good, with archived copies, trash and index entries.`;
  const outcome = reported(report, summary, { applied: false, forgotten: [], sessions }, true);
  const table = await tableOfIds(context);
  const rows = sessions.map(({ id, title }) => [id, ids.includes(id) ? '' : 'subagent', title ?? '']);
  return { ...outcome, lines: () => [...table(['ID', 'FLAGS', 'TITLE'], rows), ...outcome.lines()] };
}

export async function forget(context: Context, { apply }: Flags, typed: string[]): Promise<Outcome> {
  if (context.store.handover) throw onlyByOwner(context.store);
  if (apply && typed.includes(LATEST))
    throw usageError(
      '"latest" may now be another session than the one that you saw. Give its id, which "forget latest" shows.',
    );
  const ids = await resolveIds([context], typed, EVERYWHERE);
  if (!apply) return previewForgetting(context, ids);
  const report = await forgetting.forget(context, { ids });
  const { done: forgotten, partlyForgotten, resumeFiles, otherFiles, freedBytes } = report;
  const outcome = reported(
    report,
    oneLine(describeForgetting(report, context.store.owner)),
    { applied: true, forgotten, partlyForgotten, resumeFiles, otherFiles, freedBytes },
    true,
  );
  return { ...outcome, lines: () => [...forgotten.map((id) => oneLine(`Forgot ${id}`)), ...outcome.lines()] };
}
