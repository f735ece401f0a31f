import { Command } from '@commander-js/extra-typings';
import { LATEST } from '../../core/id-matching';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeSecondCopy } from '../../core/wording/agents';
import { describeForgetting, describePendingIn } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { inStoresOf } from '../named-sessions';
import { indented, pick, reported, usageError, type Outcome } from '../output';
import { anywhere, type StoreRun } from '../running';
import { tableOfIds } from '../tables';

export const forget = new Command('forget')
  .arguments('<id...>')
  .description('delete sessions with their copies and index entries')
  .option('--apply', 'delete them; this cannot be undone')
  .option('--earlier-copies', 'keep the sessions as they are now, and delete only their earlier copies')
  .action(
    anywhere((run, typed, { apply, earlierCopies }) => {
      if (apply && typed.includes(LATEST))
        throw usageError(
          '"latest" may now be another session than the one that you saw. Give its id, which "forget latest" shows.',
        );
      return inStoresOf(run, typed, {}, earlierCopies ? forgetEarlier : apply ? forgetNow : preview);
    }),
  );

async function forgetNow(run: StoreRun, ids: string[]): Promise<Outcome> {
  const { token } = await run.call('previewForgetting', { ids });
  const report = await run.call('forget', { token });
  const { done: forgotten, partlyForgotten, deletedFiles } = report;
  const remains = pick(report, 'resumeFiles', 'otherFiles', 'forks', 'freedBytes', 'pendingIn');
  const json = { applied: true, forgotten, partlyForgotten, deletedFiles, ...remains };
  const lines = [forgotten.map((id) => `Forgot ${id}`), deletedFiles.map((file) => `Deleted ${file}`)];
  const outcome = reported(report, describeForgetting(report, run.owner), json, { lines });
  const handover = await run.call('erasingCommands', { ids: [...forgotten, ...partlyForgotten] });
  if (!handover) return outcome;
  const verbatim = [handover.caveats, 'To erase it, run:', indented(handover.commands)];
  return { ...outcome, json: { ...outcome.json, handover }, verbatim };
}

async function preview(run: StoreRun, ids: string[]): Promise<Outcome> {
  const { sessions, refused, forks, files } = await run.call('previewForgetting', { ids });
  const subagents = sessions.filter(({ id }) => !ids.includes(id)).length;
  const named = sessionCount(sessions.length - subagents);
  const amount = subagents === 0 ? named : `${named} and ${subagents} subagent${subagents === 1 ? '' : 's'}`;
  const summary =
    sessions.length === 0
      ? 'Nothing to forget.'
      : sentences(
          `Add --apply to delete ${amount} for good, with archived copies, trash and index entries.`,
          describeSecondCopy(run),
        );
  const rows = [
    ...sessions.map(({ id, title }) => ({ ID: id, FLAGS: ids.includes(id) ? '' : 'subagent', TITLE: title ?? '' })),
    ...forks.map(({ id, title }) => ({ ID: id, FLAGS: 'fork, stays', TITLE: title ?? '' })),
  ];
  const lines = async () => [await tableOfIds(run, rows), files.map((file) => `Goes too: ${file}`)];
  const offer = forks.length > 0 && 'A fork holds the same text. Add its id to forget it too.';
  const json = { applied: false, forgotten: [], sessions, files, forks: forks.map(({ id }) => id) };
  return reported({ ...emptyReport(), skipped: refused }, sentences(summary, offer), json, { lines });
}

async function forgetEarlier({ call, flags: { apply = false } }: StoreRun, ids: string[]): Promise<Outcome> {
  const { copies, ...report } = await call('forgetEarlierCopies', { ids, apply });
  const amount = copies.length === 1 ? '1 earlier copy' : `${copies.length} earlier copies`;
  const summary = apply
    ? `Deleted ${amount}, which freed ${formatSize(report.freedBytes)}.`
    : copies.length === 0
      ? 'There is no earlier copy.'
      : `Add --apply to delete ${amount} for good. Whatever only they hold is lost, such as turns that the agent has cut.`;
  const json = {
    applied: apply,
    copies: copies.map(({ id, generation }) => ({ id, copy: generation })),
    freedBytes: report.freedBytes,
    pendingIn: report.pendingIn ?? null,
  };
  return reported(report, sentences(summary, describePendingIn(report.pendingIn)), json);
}
