import type { Command } from '@commander-js/extra-typings';
import { oneLine } from '../../core/text';
import { describeLeaving, describeLeft } from '../../core/wording/stop-managing';
import { reported } from '../output';
import { inStore } from '../running';

export const leave = (program: Command) =>
  program
    .command('leave')
    .description('preview removing our trash, pins and records of this store')
    .option('--apply', 'do it')
    .option('--restore-archives', 'first put back the sessions that only the archive has')
    .action(
      inStore(async ({ call, owner }, { apply, restoreArchives }) => {
        const { token, ...preview } = await call('previewLeaving', undefined);
        const lines = (): string[] => describeLeaving(preview, owner).map((line) => oneLine(line));
        if (!apply) return { json: { applied: false, ...preview }, lines, summary: 'Add --apply to do it.' };
        const restore = restoreArchives ? preview.restorable : [];
        const report = await call('leave', { token, restore });
        return reported(report, describeLeft(report, owner), {
          applied: true,
          restored: report.done,
          pinned: report.pinned,
        });
      }),
    );
