import { Command } from '@commander-js/extra-typings';
import { describeLeaving, describeLeft } from '../../core/wording/stop-managing';
import { reported } from '../output';
import { inStore } from '../running';

export const leave = new Command('leave')
  .description('preview removing our trash, pins and records of this store')
  .option('--apply', 'do it')
  .option('--restore-archives', 'first put back the sessions that only the archive has')
  .action(
    inStore(async ({ call, owner }, { apply, restoreArchives }) => {
      const { token, ...preview } = await call('previewLeaving', undefined);
      const lines = describeLeaving(preview, owner);
      if (!apply) return { json: { applied: false, ...preview }, lines, summary: 'Add --apply to do it.' };
      const restore = restoreArchives ? preview.restorable : [];
      const report = await call('leave', { token, restore });
      const json = { applied: true, restored: report.done, pinned: report.pinned };
      return reported(report, describeLeft(report, owner), json);
    }),
  );
