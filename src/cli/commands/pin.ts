import { Command } from '@commander-js/extra-typings';
import { sentences } from '../../core/text';
import { describePinning, describeUnpinning } from '../../core/wording/summaries';
import { onSessions } from '../named-sessions';
import { reported, usageError } from '../output';

export const pin = new Command('pin')
  .arguments('[id...]')
  .description('protect sessions from our removals, and keep a copy of each')
  .option('--reason <text>', 'why')
  .option('--at-risk', 'all work that the agent is about to delete')
  .action(
    onSessions({ among: ['store'] }, async ({ call, owner, features }, ids, { atRisk = false, reason }) => {
      if (atRisk === ids.length > 0) throw usageError('Give either session ids or --at-risk.');
      const { copies, ...report } = await call('pin', { ids: atRisk ? 'at-risk' : ids, reason });
      report.failed.push(...(copies?.failed ?? []));
      report.cancelled ||= copies?.cancelled ?? false;
      const summary = describePinning(report.done.length, features.sessionKind, { owner, features });
      return reported(report, summary, { pinned: report.done, copied: copies?.done ?? [] });
    }),
  );

export const unpin = new Command('unpin')
  .arguments('<id...>')
  .description('remove pins')
  .option('--force', "remove the agent's own blocker pin too")
  .action(
    onSessions({ among: ['store', 'pins'] }, async ({ call, features }, ids, { force }) => {
      const report = await call('unpin', { ids, evenOwners: force });
      const summary = sentences(
        describeUnpinning(report, features.sessionKind),
        features.marksPins &&
          report.skipped.some(({ reason }) => reason === 'owner-pin') &&
          "Add --force to remove the agent's own pin.",
      );
      return reported(report, summary, { unpinned: report.done });
    }),
  );
