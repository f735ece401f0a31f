import { t } from '@vscode/l10n';
import { describeCompletion, describeReindex } from '../../core/wording/summaries';
import { namedSessions, sessionIds, type Invocation } from '../invocation';

export async function reindex(invocation: Invocation): Promise<void> {
  const { store, messages, overview } = invocation;
  const ids = namedSessions(invocation);
  const report = await store.callWithProgress(t`Reindexing ${store.ref.name}`, 'reindex', ids[0] ? { ids } : {});
  // When reindexing a whole store, do not report live sessions: the agent maintains their metadata.
  const skipped = report.skipped.filter(({ reason }) => ids.length > 0 || reason !== 'live');
  messages.report(describeReindex({ ...report, skipped }, overview.owner), { ...report, skipped });
}

export const markCompleted = (invocation: Invocation): Promise<void> => complete(invocation, sessionIds(invocation));

export async function markAllCompleted(invocation: Invocation): Promise<void> {
  if (invocation.overview.abandoned === 0) invocation.messages.info(t`No session is abandoned.`);
  else await complete(invocation, undefined);
}

async function complete({ store, messages, overview }: Invocation, ids: string[] | undefined): Promise<void> {
  const report = await store.callWithProgress(t`Marking as completed`, 'markCompleted', { ids });
  messages.report(describeCompletion(report, overview.owner), report);
}
