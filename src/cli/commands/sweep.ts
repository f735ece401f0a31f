import { isatty } from 'node:tty';
import { Command } from '@commander-js/extra-typings';
import { errorSentence, throwIfCancelled } from '../../core/errors';
import { totalBytes, type Plan } from '../../core/items';
import { emptyReport, mergeReports } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { describeExpiry, describeRemoval, describeSetbacks, describeVerification } from '../../core/wording/summaries';
import { describeAmount, describeOutOfReach, itemCount, sessionCount } from '../../core/wording/words';
import { failure, inAllStores } from '../all-stores';
import { callHome, type Run } from '../calling';
import { allFlag } from '../flags';
import { pick, reported, safeLines, type Outcome } from '../output';
import { anywhere, inNamedStore, type Handler, type StoreRun } from '../running';
import { verdictJson, verdictLines } from './check';
import { itemJson, planTable } from './prune';

export const sweep = new Command('sweep')
  .description('preview one scheduled run: copies and their checks, trash expiry and auto-prune')
  .option('--apply', 'run it')
  .option('--archive', 'archive the sessions that go')
  .option('--if-due', 'prune and clean only if the interval has passed')
  .addOption(allFlag())
  .action(
    anywhere((run, { all, apply, ifDue = false }) => {
      const handler: Handler = (store) => (apply ? applySweep(store, ifDue) : previewSweep(store));
      return all ? sweepAll(run, handler, ifDue) : inNamedStore(run, handler);
    }),
  );

async function sweepAll(run: Run, handler: Handler, ifDue: boolean): Promise<Outcome> {
  const { flags, job } = run;
  // The known stores are served even if the search for new ones fails.
  const searchFailure = await callHome(run, 'findAgain', { ifDue }).then(() => undefined, errorSentence);
  const pass = await inAllStores(run, handler, { upkeep: true }).catch((error: unknown) => {
    if (!flags.apply) throw error;
    return { ...failure(error), failedRoots: [''] };
  });
  const complaint = pass.complaint ?? searchFailure;
  const outcome = {
    ...pass,
    json: { ...pass.json, searchFailure },
    complaint,
    summary: sentences(pass.summary, searchFailure !== pass.summary && searchFailure),
    troubled: pass.troubled || complaint !== undefined,
  };
  if (!flags.apply || job.signal.aborted) return outcome;
  await callHome(run, 'mirrorAll', {}).catch(throwIfCancelled);
  const failedRoots = searchFailure === undefined ? pass.failedRoots : [...pass.failedRoots, ''];
  // A run by hand does not show that the scheduler works.
  const isByHand = !flags.unlessLocked || isatty(1);
  const verdict = await callHome(run, 'checkAfterRun', { failure: complaint ?? null, failedRoots, isByHand });
  // This is the timer's command, whose exit code is the verdict.
  const ending = ifDue && { troubled: !verdict.safe, complaint: verdict.problems[0]?.message };
  const json = { ...outcome.json, ...verdictJson(verdict) };
  return { ...outcome, ...ending, json, verbatim: safeLines(verdictLines(verdict)) };
}

const planJson = (plan: Plan | undefined) => ({
  keep: plan?.keep.map(itemJson) ?? [],
  remove: plan?.remove.map(itemJson) ?? [],
  sizeOutOfReach: plan?.sizeOutOfReach ?? null,
});

async function applySweep({ call, flags }: StoreRun, ifDue: boolean): Promise<Outcome> {
  const swept = await call('upkeep', { prunes: ifDue ? 'ifDue' : 'now', skipsQuiet: flags.all });
  const { copied, verified, expired, hold, policy, plan, removal } = swept;
  const json = {
    policy,
    applied: true,
    swept: hold === null,
    hold,
    ...planJson(plan),
    removed: removal?.done ?? [],
    copied: copied.done,
    expired: expired.done,
    ...pick(verified, 'checked', 'repaired', 'damaged'),
    trashedBytes: removal?.trashedBytes ?? 0,
    freedBytes: expired.freedBytes,
  };
  const summary = sentences(
    verified.repaired.length + verified.damaged.length > 0 && describeVerification(verified),
    copied.done.length > 0 && `Copied ${sessionCount(copied.done.length)} to the archive.`,
    expired.done.length > 0 && describeExpiry(expired),
    swept.explanation,
    plan && describeOutOfReach(plan),
    removal && describeRemoval(removal),
  );
  const unrecorded = expired.unrecorded ?? removal?.unrecorded;
  const report = { ...mergeReports(verified, copied, expired, removal ?? emptyReport()), unrecorded };
  const complaint = report.failed.length > 0 ? oneLine(describeSetbacks({ ...report, skipped: [] })) : undefined;
  return { ...reported(report, summary, json, { named: false }), complaint };
}

async function previewSweep(run: StoreRun): Promise<Outcome> {
  const { policy, hold, explanation, expired } = await run.call('previewSweep', undefined);
  const preview = hold ? undefined : await run.call('openPreview', { of: 'sweep' });
  const plan = preview && (await run.call('previewPlan', { token: preview.token }));
  const verdict =
    preview &&
    sentences(
      describeOutOfReach(preview),
      preview.gitProblem ?? `Auto-prune would move ${describeAmount(preview)} to the trash.`,
      ...preview.cautions,
    );
  return {
    json: { policy, applied: false, hold, ...planJson(plan), expired: expired.map(({ id }) => id) },
    lines: async () => [explanation, preview && (await planTable(run, preview)), verdict],
    summary: sentences(
      expired.length > 0 &&
        `A sweep would delete ${itemCount(expired.length)} (${formatSize(totalBytes(expired))}) whose time in the trash is up.`,
      'Add --apply to run it.',
    ),
  };
}
