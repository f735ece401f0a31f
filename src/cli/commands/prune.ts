import { Option, type Command } from '@commander-js/extra-typings';
import { isCheckpoints, type Item } from '../../core/items';
import { hasSessionLimit } from '../../core/policy';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeNoLimit, describeSecondCopy } from '../../core/wording/agents';
import { assertAllCopied, describeCopying, describeRemoval } from '../../core/wording/summaries';
import { describeAmount, describeOutOfReach, describeReasons, describeRows, itemCount } from '../../core/wording/words';
import type { Preview } from '../../keeper/changes/previews';
import { includeTrackedFlag, withCleaningFlags, withPolicyFlags } from '../flags';
import { reported, type Outcome } from '../output';
import { callHome, inStore, type StoreRun } from '../running';
import { tableOfIds } from '../tables';

export const prune = (program: Command) =>
  withPolicyFlags(program.command('prune'))
    .description('preview the sessions that the policy removes')
    .option('--apply', 'move them to the trash')
    .option('--permanent', 'with --apply: delete for good')
    .addOption(includeTrackedFlag())
    .option('--keep <id...>', 'keep these sessions and their subagents')
    .option('--archive', 'with --apply: archive in place of the trash')
    .option('--backfill', 'with --apply: backfill each session first, and keep any for which that fails')
    .option('--only <part...>', 'tinyagents: any of sessions, run-events, telemetry and tool-calls')
    .addOption(
      new Option('--before <time>', 'tinyagents: a cutoff, as a time or an age such as 30d').conflicts([
        'maxSessions',
        'maxAgeDays',
        'maxSize',
      ]),
    )
    .action(inStore((run, flags) => previewOrApply(run, 'prune', flags)));

export const clean = (program: Command) =>
  withCleaningFlags(program.command('clean'))
    .description('preview the leftover files outside the sessions')
    .option('--apply', 'move them to the trash')
    .option('--permanent', 'with --apply: delete for good')
    .option('--checkpoints', 'also all checkpoints, if they are old and no session is live; rewind will no longer work')
    .addOption(includeTrackedFlag())
    .action(inStore((run, flags) => previewOrApply(run, 'clean', flags)));

export const itemJson = ({ id, kind, reasons, bytes, rows }: Item) => ({
  id,
  kind,
  ...((kind === 'leftover' || kind === 'lock') && { path: id }),
  reasons,
  bytes,
  rows,
});

export async function planTable(run: StoreRun, { token, policy }: Preview): Promise<string[]> {
  const { remove } = await run.call('previewPlan', { token, titled: true });
  const rows = remove.map(({ id, bytes, reasons, title = id }) => [
    id,
    formatSize(bytes),
    describeReasons(reasons, policy),
    title === id ? '' : title,
  ]);
  return tableOfIds(run, ['ID', 'SIZE>', 'WHY', 'TITLE'], rows);
}

type Flags = { keep?: string[] } & Partial<
  Record<'apply' | 'permanent' | 'includeTracked' | 'archive' | 'backfill' | 'checkpoints', boolean>
>;

async function previewOrApply(run: StoreRun, operation: 'prune' | 'clean', flags: Flags): Promise<Outcome> {
  const { apply, permanent = false, includeTracked, archive = false, backfill, checkpoints } = flags;
  const named =
    flags.keep && (await callHome(run, 'findIds', { typed: flags.keep, among: ['store'], nearest: [run.target] }));
  const keep = named?.map(({ id }) => id);
  const isPrune = operation === 'prune';
  const scope = { sessions: isPrune, leftovers: !isPrune, choices: run.target.choices };
  const manner = { operation, permanent: permanent || archive, archive, backfill };
  const open = () => run.call('openPreview', { of: 'policy', ...scope, checkpoints, keep, includeTracked, manner });
  let preview = await open();
  const uncopied = (apply && archive && preview.handover?.uncopied) || [];
  const copies = uncopied.length > 0 ? await run.call('copySessions', { ids: uncopied }) : undefined;
  if (copies) {
    assertAllCopied(copies);
    preview = await open();
  }
  const { token, policy, rows, sizeOutOfReach, gitProblem, cautions, tracked } = preview;
  const plan = await run.call('previewPlan', { token });
  const applied = Boolean(apply) && run.features.removes;
  const json = {
    policy,
    applied,
    keep: plan.keep.map(itemJson),
    remove: plan.remove.map(itemJson),
    rows,
    sizeOutOfReach,
    gitProblem,
    cautions,
    copied: copies?.done,
  };
  const heading = [
    `Policy: ${preview.policyText}.`,
    copies ? describeCopying(copies, run.owner) : [],
    isPrune && run.features.spansProjects && !hasSessionLimit(policy)
      ? `${describeNoLimit(run.owner)} Choose one with --max-age-days, --max-sessions or --max-size.`
      : [],
    (preview.counts.session > 0 && describeSecondCopy(run)) || [],
    describeOutOfReach(preview) ?? [],
    cautions,
    checkpoints && ![...plan.remove, ...plan.tracked].some(isCheckpoints)
      ? 'No checkpoints can go: that needs the newest to be past the age limit, and no live session.'
      : [],
    tracked > 0
      ? `${gitProblem ?? `Git tracks ${itemCount(tracked)} that would go.`} Add --include-tracked to remove them too.`
      : [],
  ].flat();

  if (applied) {
    const removal = await run.call('applyPreview', { token, ...manner });
    const { done: removed, rows: removedRows, backfilled, freedBytes, trashedBytes } = removal;
    const summary = sentences(
      describeRemoval(removal),
      removal.batch !== null && 'Run "session-keeper undo" to get it back.',
    );
    const results = { removed, removedRows, backfilled, freedBytes, trashedBytes };
    return reported(removal, summary, { ...json, ...results }, { named: false, lines: () => heading });
  }
  const amount = describeAmount(preview);
  const action = archive
    ? `archive ${amount}`
    : permanent
      ? `permanently delete ${amount}`
      : `move ${amount} to the trash`;
  return {
    json: { ...json, ...(apply && { removed: [], skipped: [], failed: [], freedBytes: 0 }) },
    lines: async () => [...heading, ...(await planTable(run, preview))],
    summary: sentences(
      describeRows(rows),
      preview.count === 0 ? `Nothing to ${operation}.` : `Add --apply to ${action}.`,
    ),
  };
}
