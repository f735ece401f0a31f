import { t } from '@vscode/l10n';
import type { OutcomeCounts } from '../../core/backfill/outcomes';
import { cancellation, KeeperError } from '../../core/errors';
import { indexById, isSession, type Item } from '../../core/items';
import { noteSetback, type Report } from '../../core/job';
import type { Context } from '../records/context';
import { backfill } from '.';

/** Returns the items that may still be removed. The removal itself skips a session that changes after this. */
export async function backfillFirst(
  context: Context,
  items: readonly Item[],
  held: Report,
): Promise<{ items: Item[]; backfilled: OutcomeCounts }> {
  const ids = items.filter(isSession).map(({ id }) => id);
  const { sources, outcomes, cancelled } = await backfill(context, { mode: 'apply', ids });
  if (cancelled) throw cancellation();
  const byId = indexById(sources);
  const done = items.filter((item) => {
    const { outcome = 'pending', why = null } = byId.get(item.id) ?? {};
    const hasFailed = isSession(item) && (outcome === 'unreadable' || outcome === 'pending');
    if (hasFailed)
      noteSetback(
        held,
        item.id,
        new KeeperError('backfill-failed', t`The session was not removed, because its backfill failed. ${why ?? ''}`),
      );
    return !hasFailed;
  });
  return { items: done, backfilled: outcomes };
}
