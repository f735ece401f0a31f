import { Command, Option } from '@commander-js/extra-typings';
import { sentences } from '../../core/text';
import { describeVerification } from '../../core/wording/summaries';
import { formatCount, lineCount, sessionCount } from '../../core/wording/words';
import type { LogCheck } from '../../keeper/verdict/logs';
import { inOneOrAll } from '../all-stores';
import { allFlag } from '../flags';
import { reported, type Outcome } from '../output';
import { anywhere } from '../running';

const logsFlag = new Option('--logs', "read the agent's logs instead, and name the records of unknown types");

export const verify = new Command('verify')
  .description('read every archived copy in full, and make damaged ones again, also in the second place')
  .option('--delete-damaged', 'delete the damaged files that cannot be made again; this cannot be undone')
  .addOption(logsFlag.conflicts('deleteDamaged'))
  .addOption(allFlag())
  .action(
    anywhere((run, { deleteDamaged, logs }) =>
      inOneOrAll(run, async ({ call }) => {
        if (logs) return logsOutcome(await call('checkLogs', undefined));
        const report = await call('verify', { deleteDamaged });
        const { checked, repaired, damaged, deleted, mirror } = report;
        const advice =
          damaged.length > 0 && 'If you have no backup, "verify --delete-damaged" deletes what is damaged for good.';
        const json = { checked, repaired, damaged, deleted, mirror };
        const troubled = Boolean(mirror?.problem);
        return reported(report, sentences(describeVerification(report), advice), json, { troubled });
      }),
    ),
  );

function logsOutcome(check: LogCheck): Outcome {
  const { sessions, unknownTypes, unreadableLines, unreadable } = check;
  return {
    json: check,
    lines: [
      unknownTypes.map(
        ({ type, records, sessions: holders, example }) =>
          `Unknown type "${type}": ${formatCount(records)} in ${sessionCount(holders)}, such as ${example}`,
      ),
      unreadable.map(({ id, why }) => `Failed ${id}: ${why}`),
    ],
    summary: sentences(
      `Read ${sessionCount(sessions - unreadable.length)}.`,
      unreadableLines > 0 && `${lineCount(unreadableLines)} could not be read.`,
      unknownTypes.length > 0
        ? 'Records of unknown types are copied like all others, but may not be shown or searched. The agent may have changed its format.'
        : 'No record has an unknown type.',
    ),
    troubled: unknownTypes.length + unreadableLines + unreadable.length > 0,
  };
}
