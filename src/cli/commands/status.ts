import { Command } from '@commander-js/extra-typings';
import { helpsWith } from '../../core/advice';
import { timeOrNull } from '../../core/times';
import type { Status } from '../../keeper/views/status';
import { inOneOrAll } from '../all-stores';
import { allFlag, countArgument, withPolicyFlags } from '../flags';
import { pick, type Outcome } from '../output';
import { anywhere, inStore, type StoreRun } from '../running';

export const status = withPolicyFlags(new Command('status'))
  .description('show the size, the free disk and what a prune would free')
  .addOption(allFlag())
  .action(anywhere((run) => inOneOrAll(run, showStatus)));

export const history = new Command('history')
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
  const { disk, archive } = found;
  const json = {
    ...pick(run.target.store, 'kind', 'root'),
    ...pick(found, 'low', 'storeBytes', 'unmeasured', 'workAtRisk', 'policy', 'notes', 'readOnly', 'blocked'),
    freeBytes: disk?.freeBytes ?? null,
    totalBytes: disk?.totalBytes ?? null,
    sessionBytes: found.sessions.bytes,
    trashBytes: found.trash.bytes,
    archiveBytes: archive.bytes,
    keepEverything: archive.keepEverything,
    copies: { ...pick(archive, 'count', 'verified', 'damaged'), lastVerifiedAt: timeOrNull(archive.lastVerifiedAt) },
    relinkOffer: found.relinkOffer?.root ?? null,
    categories: found.categories.map((category) => pick(category, 'id', 'label', 'bytes', 'why', 'places')),
    autoPrune: autoPruneJson(found),
    advice: { ...found.advice, ...cleanable, helps: helpsWith(found.advice, cleanable, disk) },
    problems: found.state.faults.map((fault) => pick(fault, 'code', 'message')),
  };
  return { json, lines };
}

export const autoPruneJson = ({ auto }: Status) => ({
  ...pick(auto, 'on', 'origin', 'problem'),
  approved: auto.hold === null,
  snoozedUntil: timeOrNull(auto.snoozedUntil),
  ranAt: auto.ranAt && timeOrNull(auto.ranAt),
});
