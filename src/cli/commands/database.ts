import type { Command } from '@commander-js/extra-typings';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeCompaction, describeRemoval } from '../../core/wording/summaries';
import { formatCount } from '../../core/wording/words';
import { countArgument, includeTrackedFlag, usageError } from '../flags';
import { onSessions } from '../named-sessions';
import { reported, trackedRefusal } from '../output';
import { inStore } from '../running';

export const trim = (program: Command) =>
  program
    .command('trim <id>')
    .description('preview cutting a session down to its last messages')
    .option('--apply', 'move the earlier messages to the trash')
    .option('--permanent', 'with --apply: delete them for good')
    .addOption(includeTrackedFlag())
    .option('--keep-last <count>', 'how many messages stay', countArgument)
    .action(
      onSessions(
        { among: ['store'] },
        async ({ call }, [id = ''], { keepLast, apply, permanent = false, includeTracked }) => {
          if (keepLast === undefined) throw usageError('Give --keep-last.');
          const preview = await call('openPreview', { of: 'trim', id, keepLast, includeTracked });
          const tracked = preview.tracked > 0 ? [trackedRefusal(id, preview.gitProblem)] : [];
          if (!apply) {
            const skipped = [...preview.refused, ...tracked];
            const count = preview.counts.rows;
            const summary =
              count === 0
                ? 'Nothing to trim.'
                : `Add --apply to remove the first ${formatCount(count)} of its messages.`;
            return reported({ ...emptyReport(), skipped }, summary, { applied: false, removedMessages: count });
          }
          const removal = await call('applyPreview', { token: preview.token, operation: 'trim', permanent });
          const { counts, trashedBytes, freedBytes } = removal;
          const json = { applied: true, removedMessages: counts.rows, trashedBytes, freedBytes };
          return reported({ ...removal, skipped: [...removal.skipped, ...tracked] }, describeRemoval(removal), json);
        },
      ),
    );

export const compact = (program: Command) =>
  program
    .command('compact')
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
          summary: [
            `The database takes ${formatSize(bytes)}, of which at least ${formatSize(slackBytes)} is unused.`,
            `Add --apply to compact it. That needs ${formatSize(roomNeeded)} of free space, and an idle agent.`,
          ].join('\n'),
        };
      }),
    );
