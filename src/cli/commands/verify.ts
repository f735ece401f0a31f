import type { Command } from '@commander-js/extra-typings';
import { describeVerification } from '../../core/wording/summaries';
import { sentences } from '../../core/text';
import { inOneOrAll } from '../all-stores';
import { allFlag } from '../flags';
import { reported } from '../output';
import { anywhere } from '../running';

export const verify = (program: Command) =>
  program
    .command('verify')
    .description('read every archived copy in full, and make damaged ones again')
    .option('--delete-damaged', 'delete the damaged files that cannot be made again; this cannot be undone')
    .addOption(allFlag())
    .action(
      anywhere((run, { deleteDamaged }) =>
        inOneOrAll(run, async ({ call }) => {
          const report = await call('verify', { deleteDamaged });
          const { checked, repaired, damaged, deleted } = report;
          const advice =
            damaged.length > 0 && 'If you have no backup, "verify --delete-damaged" deletes what is damaged for good.';
          return reported(report, sentences(describeVerification(report), advice), {
            checked,
            repaired,
            damaged,
            deleted,
          });
        }),
      ),
    );
