import type { Command } from '@commander-js/extra-typings';
import { helpsWith } from '../../core/advice';
import { timeOrNull } from '../../core/times';
import type { Status } from '../../keeper/views/status';
import { inOneOrAll } from '../all-stores';
import { allFlag, countArgument, withPolicyFlags } from '../flags';
import type { Outcome } from '../output';
import { anywhere, inStore, type StoreRun } from '../running';

export const status = (program: Command) =>
  withPolicyFlags(program.command('status'))
    .description('show the size, the free disk and what a prune would free')
    .addOption(allFlag())
    .action(anywhere((run) => inOneOrAll(run, showStatus)));

export const history = (program: Command) =>
  program
    .command('history')
    .description('show what was removed, restored or has vanished')
    .option('--limit <count>', 'only the latest entries', countArgument)
    .action(
      inStore(async (run, flags) => ({
        json: await run.call('history', flags),
        lines: () => run.call('historyReport', flags),
      })),
    );

async function showStatus(run: StoreRun): Promise<Outcome> {
  const { status: found, cleanable, lines } = await run.call('statusReport', undefined);
  const { disk, low, storeBytes, unmeasured, policy, workAtRisk, notes, readOnly, blocked } = found;
  const advice = { ...found.advice, ...cleanable, helps: helpsWith(found.advice, cleanable, disk) };
  const { kind, root } = run.target.store;
  const { count, verified, damaged, lastVerifiedAt } = found.archive;
  const json = {
    kind,
    root,
    freeBytes: disk?.freeBytes ?? null,
    totalBytes: disk?.totalBytes ?? null,
    low,
    storeBytes,
    unmeasured,
    sessionBytes: found.sessions.bytes,
    trashBytes: found.trash.bytes,
    archiveBytes: found.archive.bytes,
    keepEverything: found.archive.keepEverything,
    copies: { count, verified, damaged, lastVerifiedAt: timeOrNull(lastVerifiedAt) },
    relinkOffer: found.relinkOffer?.root ?? null,
    categories: found.categories.map(({ id, label, bytes, why, places }) => ({ id, label, bytes, why, places })),
    workAtRisk,
    policy,
    autoPrune: autoPruneJson(found),
    advice,
    notes,
    problems: found.state.faults.map(({ code, message }) => ({ code, message })),
    readOnly,
    blocked,
  };
  return { json, lines: () => lines };
}

export const autoPruneJson = ({ auto }: Status) => ({
  on: auto.on,
  origin: auto.origin,
  problem: auto.problem,
  approved: auto.hold === null,
  snoozedUntil: timeOrNull(auto.snoozedUntil),
  ranAt: auto.ranAt && timeOrNull(auto.ranAt),
});
