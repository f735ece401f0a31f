import { Command, Option } from '@commander-js/extra-typings';
import { isCheckpoints, type Item } from '../../core/items';
import { hasSessionLimit } from '../../core/policy';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeNoLimit, describeSecondCopy } from '../../core/wording/agents';
import { assertAllCopied } from '../../core/wording/refusals';
import { describeCopying, describeRemoval } from '../../core/wording/summaries';
import { describeAmount, describeOutOfReach, describeReasons, describeRows, itemCount } from '../../core/wording/words';
import type { Preview } from '../../keeper/changes/previews';
import { callHome } from '../calling';
import { includeTrackedFlag, withCleaningFlags, withPolicyFlags } from '../flags';
import { pick, reported, type Outcome } from '../output';
import { inStore, type StoreRun } from '../running';
import { tableOfIds } from '../tables';

const SESSION_LIMITS = ['maxSessions', 'maxAgeDays', 'maxSize'];

export const prune = withPolicyFlags(new Command('prune'))
  .description('preview the sessions that the policy removes')
  .option('--apply', 'move them to the trash')
  .option('--permanent', 'with --apply: delete for good')
  .addOption(includeTrackedFlag())
  .option('--keep <id...>', 'keep these sessions and their subagents')
  .option('--archive', 'with --apply: archive in place of the trash')
  .option('--backfill', 'with --apply: backfill each session first, and keep any for which that fails')
  .option('--only <part...>', 'tinyagents: any of sessions, run-events, telemetry and tool-calls')
  .addOption(
    new Option('--before <time>', 'tinyagents: a cutoff, as a time or an age such as 30d').conflicts(SESSION_LIMITS),
  )
  .action(inStore((run, flags) => previewOrApply(run, 'prune', flags)));

export const clean = withCleaningFlags(new Command('clean'))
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
  const rows = remove.map(({ id, bytes, reasons, title = id }) => ({
    ID: id,
    'SIZE>': formatSize(bytes),
    WHY: describeReasons(reasons, policy),
    TITLE: title === id ? '' : title,
  }));
  return tableOfIds(run, rows);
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
  const { token, policy, rows, gitProblem, cautions, tracked } = preview;
  const plan = await run.call('previewPlan', { token });
  const applied = Boolean(apply) && run.features.removes;
  const json = {
    ...pick(preview, 'policy', 'rows', 'sizeOutOfReach', 'gitProblem', 'cautions'),
    applied,
    keep: plan.keep.map(itemJson),
    remove: plan.remove.map(itemJson),
    copied: copies?.done,
  };
  const lacksLimit = isPrune && run.features.spansProjects && !hasSessionLimit(policy);
  const keepsCheckpoints = checkpoints && ![...plan.remove, ...plan.tracked].some(isCheckpoints);
  const heading = [
    `Policy: ${preview.policyText}.`,
    copies && describeCopying(copies, run.owner),
    lacksLimit && `${describeNoLimit(run.owner)} Choose one with --max-age-days, --max-sessions or --max-size.`,
    preview.counts.session > 0 && describeSecondCopy(run),
    describeOutOfReach(preview),
    cautions,
    keepsCheckpoints && 'No checkpoints can go: that needs the newest to be past the age limit, and no live session.',
    tracked > 0 &&
      `${gitProblem ?? `Git tracks ${itemCount(tracked)} that would go.`} Add --include-tracked to remove them too.`,
  ];

  if (applied) {
    const removal = await run.call('applyPreview', { token, ...manner });
    const { done: removed, rows: removedRows, backfilled, freedBytes, trashedBytes } = removal;
    const undo = removal.batch !== null && 'Run "session-keeper undo" to get it back.';
    const summary = sentences(describeRemoval(removal), undo);
    const results = { removed, removedRows, backfilled, freedBytes, trashedBytes };
    return reported(removal, summary, { ...json, ...results }, { named: false, lines: heading });
  }
  const amount = describeAmount(preview);
  const deletion = permanent ? `permanently delete ${amount}` : `move ${amount} to the trash`;
  const next = `Add --apply to ${archive ? `archive ${amount}` : deletion}.`;
  return {
    json: { ...json, ...(apply && { removed: [], skipped: [], failed: [], freedBytes: 0 }) },
    lines: async () => [heading, await planTable(run, preview)],
    summary: sentences(describeRows(rows), preview.count === 0 ? `Nothing to ${operation}.` : next),
  };
}
