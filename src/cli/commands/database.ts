import { Command } from '@commander-js/extra-typings';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeCompaction, describeRemoval } from '../../core/wording/summaries';
import { formatCount } from '../../core/wording/words';
import { countArgument, includeTrackedFlag } from '../flags';
import { onSessions } from '../named-sessions';
import { reported, trackedRefusal, usageError } from '../output';
import { inStore } from '../running';

export const trim = new Command('trim')
  .arguments('<id>')
  .description('preview cutting a session down to its last messages')
  .option('--apply', 'move the earlier messages to the trash')
  .option('--permanent', 'with --apply: delete them for good')
  .addOption(includeTrackedFlag())
  .option('--keep-last <count>', 'how many messages stay', countArgument)
  .action(
    onSessions({ among: ['store'] }, async ({ call }, [id = ''], flags) => {
      const { keepLast, apply, permanent = false, includeTracked } = flags;
      if (keepLast === undefined) throw usageError('Give --keep-last.');
      const preview = await call('openPreview', { of: 'trim', id, keepLast, includeTracked });
      const tracked = preview.tracked > 0 ? [trackedRefusal(id, preview.gitProblem)] : [];
      if (!apply) {
        const skipped = [...preview.refused, ...tracked];
        const count = preview.counts.rows;
        const summary =
          count === 0 ? 'Nothing to trim.' : `Add --apply to remove the first ${formatCount(count)} of its messages.`;
        return reported({ ...emptyReport(), skipped }, summary, { applied: false, removedMessages: count });
      }
      const removal = await call('applyPreview', { token: preview.token, operation: 'trim', permanent });
      const { counts, trashedBytes, freedBytes } = removal;
      const json = { applied: true, removedMessages: counts.rows, trashedBytes, freedBytes };
      return reported({ ...removal, skipped: [...removal.skipped, ...tracked] }, describeRemoval(removal), json);
    }),
  );

export const compact = new Command('compact')
  .description("preview giving a database's unused space back to the disk")
  .option('--apply', 'do it')
  .action(
    inStore(async ({ call, features }, { apply }) => {
      if (apply && features.removes) {
        const result = await call('compact', undefined);
        const { before, after, freedBytes, pendingBytes } = result;
        const json = { applied: true, bytesBefore: before, bytesAfter: after, freedBytes, pendingBytes };
        return reported(result, describeCompaction(result), json);
      }
      const { bytes, slackBytes, roomNeeded } = await call('previewCompaction', undefined);
      return {
        json: { applied: false, bytesBefore: bytes, unusedBytes: slackBytes, roomNeeded, freedBytes: 0 },
        lines: `The database takes ${formatSize(bytes)}, of which at least ${formatSize(slackBytes)} is unused.`,
        summary: `Add --apply to compact it. That needs ${formatSize(roomNeeded)} of free space, and an idle agent.`,
      };
    }),
  );
