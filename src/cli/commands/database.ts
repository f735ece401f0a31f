import { countKinds } from '../../core/items';
import { emptyReport, noteSetback } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeCompaction, describeRemoval } from '../../core/wording/summaries';
import { formatCount } from '../../core/wording/words';
import * as compaction from '../../keeper/maintenance/compaction';
import type { Context } from '../../keeper/context';
import { includingTracked, proposeTrim } from '../../keeper/removal/proposals';
import { applyProposal } from '../../keeper/removal/apply';
import { usageError, type Flags } from '../flags';
import { handedOver } from '../handover';
import { reported, trackedRefusal, type Outcome } from '../output';

export async function trim(context: Context, flags: Flags, [id = '']: string[]): Promise<Outcome> {
  const { keepLast, apply, permanent } = flags;
  if (keepLast === undefined) throw usageError('Give --keep-last.');
  const offered = await proposeTrim(context, { id, keepLast });
  const proposal = flags.includeTracked ? includingTracked(offered) : offered;
  const held = { ...emptyReport(), skipped: [...proposal.refused] };
  if (proposal.tracked.length > 0) noteSetback(held, id, trackedRefusal(proposal.gitProblem));
  if (!apply) {
    const count = countKinds(proposal.plan.remove).rows;
    const summary =
      count === 0 ? 'Nothing to trim.' : `Add --apply to remove the first ${formatCount(count)} of its messages.`;
    return reported(held, summary, { applied: false, removedMessages: count }, true);
  }
  const removal = await applyProposal(context, proposal, { operation: 'trim', permanent });
  const { counts, trashedBytes, freedBytes } = removal;
  const json = { applied: true, removedMessages: counts.rows, trashedBytes, freedBytes };
  return reported({ ...removal, skipped: [...removal.skipped, ...held.skipped] }, describeRemoval(removal), json, true);
}

export async function compact(context: Context, { apply }: Flags): Promise<Outcome> {
  if (context.store.handover) return handedOver(context, 'compact', [], { applied: false, freedBytes: 0 }, apply);
  if (apply) {
    const { before, after, freedBytes, unrecorded } = await compaction.compact(context);
    const json = { applied: true, bytesBefore: before, bytesAfter: after, freedBytes };
    return reported({ ...emptyReport(), unrecorded }, describeCompaction({ before, after }), json, true);
  }
  const { bytes, slackBytes, roomNeeded } = compaction.previewCompaction(context);
  return {
    json: { applied: false, bytesBefore: bytes, unusedBytes: slackBytes, roomNeeded, freedBytes: 0 },
    lines: () => [
      `The database takes ${formatSize(bytes)}, of which at least ${formatSize(slackBytes)} is unused.`,
      `Add --apply to compact it. That needs ${formatSize(roomNeeded)} of free space, and an idle agent.`,
    ],
  };
}
