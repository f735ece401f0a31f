import { Command } from '@commander-js/extra-typings';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { timeOrNull } from '../../core/times';
import { describeRemoval, describeRestore } from '../../core/wording/summaries';
import { itemCount } from '../../core/wording/words';
import type { Restoration } from '../../keeper/changes/trash';
import { inStoresOf } from '../named-sessions';
import { reported, usageError, type Outcome } from '../output';
import { anywhere, inNamedStore, inStore, type StoreRun } from '../running';
import { tableOfIds } from '../tables';

export const undo = new Command('undo')
  .description('restore the last removal')
  .action(inStore(async (run) => restoredOutcome(run, await run.call('undo', undefined))));

export const trash = new Command('trash')
  .description('list the trash')
  .option('--empty', 'delete all of it for good')
  .option('--restore <id...>', 'put these items back')
  .action(
    anywhere((run, { empty, restore }) => {
      if (empty && restore) throw usageError('Give either --empty or --restore.');
      return restore
        ? inStoresOf(run, restore, { among: ['trash'] }, restoreItems)
        : inNamedStore(run, empty ? emptyTrash : listTrash);
    }),
  );

const restoreItems = async (run: StoreRun, ids: string[]): Promise<Outcome> =>
  restoredOutcome(run, await run.call('restoreFromTrash', { items: ids.map((id) => ({ id })) }));

async function emptyTrash({ call }: StoreRun): Promise<Outcome> {
  const { token } = await call('openPreview', { of: 'trash' });
  const purge = await call('applyPreview', { token, operation: 'delete', permanent: true });
  return reported(purge, describeRemoval(purge), { removed: purge.done, freedBytes: purge.freedBytes });
}

function restoredOutcome(run: StoreRun, report: Restoration): Outcome {
  const { done: restored, pinned, stillAtRisk } = report;
  return reported(report, describeRestore(report, run), { restored, pinned, stillAtRisk });
}

async function listTrash(run: StoreRun): Promise<Outcome> {
  const { rows } = await run.call('trashRows', { offset: 0, limit: Infinity });
  const items = rows.map((row) => ({
    ...row,
    removedAt: timeOrNull(row.removedAt),
    expiresAt: timeOrNull(row.expiresAt),
  }));
  const cells = items.map(({ id, bytes, removedAt, expiresAt, title }) => ({
    ID: id,
    'SIZE>': formatSize(bytes),
    REMOVED: removedAt?.slice(0, 10) ?? 'unknown',
    EXPIRES: expiresAt?.slice(0, 10) ?? 'never',
    TITLE: title,
  }));
  return {
    json: { items, bytes: totalBytes(items) },
    lines: () => tableOfIds(run, cells),
    summary:
      items.length === 0 ? 'The trash is empty.' : `${itemCount(items.length)}, ${formatSize(totalBytes(items))}.`,
  };
}
