import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { describeSecondCopy } from '../../core/wording/agents';
import { describeFilesGoing, describeForks, describeLoss } from '../../core/wording/losses';
import { describeForgetting, describeRemoval } from '../../core/wording/summaries';
import { countOf, sessionCount } from '../../core/wording/words';
import { idsOf, type Invocation } from '../invocation';
import { typeInTerminal } from '../maintenance/owner-commands';
import { archivedItems } from '../protection/archive';
import { callWithProgress } from '../ui/progress';
import { FOR_GOOD, reportNothingToRemove, whileShown, withPreview } from './review';

export function deleteArchived(invocation: Invocation): Promise<void> {
  const { client, store, messages, subjects, wasPicked, overview } = invocation;
  const items = archivedItems(invocation);
  return withPreview(client, store, { of: 'archive', items }, async (preview) => {
    const { token, count } = preview;
    if (count === 0) {
      reportNothingToRemove(messages, t`Nothing was removed.`, preview);
      return;
    }
    const loss = await store.call('previewLoss', { token });
    const [deleting, forgetting] = [t`Delete Permanently`, t`Forget Everywhere…`];
    // Forget is not offered for an earlier copy, since it would also delete the current session.
    const mayForget = overview.features.removes && !wasPicked && !subjects.some(({ isEarlier }) => isEarlier);
    const buttons = mayForget ? [deleting, forgetting] : [deleting];
    const areEarlier = subjects.every(({ isEarlier }) => isEarlier);
    const question = !areEarlier
      ? t`Permanently delete ${sessionCount(count)} from the archive?`
      : count === 1
        ? t`Permanently delete this earlier copy?`
        : t`Permanently delete ${count} earlier copies?`;
    const lines = areEarlier
      ? [...describeLoss({ ...loss, withoutCopy: 0 }), t`The session stays, but text that it no longer has is lost.`]
      : describeLoss(loss);
    const chosen = await messages.ask(question, [...lines, '', t`This cannot be undone.`].join('\n'), ...buttons);
    if (chosen === forgetting)
      await forgetSessions(
        invocation,
        items.map(({ id }) => id),
      );
    if (chosen !== deleting) return;
    const report = await callWithProgress(store, t`Deleting`, 'applyPreview', { token, ...FOR_GOOD });
    const earlierSummary = t`Freed ${formatSize(report.freedBytes)}. The session itself stays.`;
    messages.report(areEarlier && report.done.length > 0 ? earlierSummary : describeRemoval(report), report);
  });
}

export const forget = (invocation: Invocation): Promise<void> => forgetSessions(invocation, idsOf(invocation));

const MOST_NAMED = 5;

export function forgetSessions(invocation: Invocation, ids: string[]): Promise<void> {
  const { store, messages, overview, transcripts } = invocation;
  const open = () => callWithProgress(store, t`Reading ${store.ref.name}`, 'previewForgetting', { ids });
  return whileShown(invocation, open, async (preview) => {
    const { token, loss, forks, files, refused } = preview;
    const isHeldByForks = forks.length > 0 && refused.some(({ reason }) => reason === 'depended-on');
    if (loss.count === 0 && !isHeldByForks) {
      reportNothingToRemove(messages, t`Nothing was forgotten.`, preview);
      return;
    }
    const [forgetting, withForks] = [t`Forget`, t`Include the Forks…`];
    const lines = [
      ...describeLoss(loss),
      ...(forks.length > 0 ? ['', describeForks(forks.length)] : []),
      ...forks.slice(0, MOST_NAMED).map(({ id, title }) => `• ${oneLine(title ?? id, 80)}`),
      '',
      sentences(
        t`Archived copies, trash, search entries and backfilled lines are deleted too.`,
        describeSecondCopy(overview),
      ),
      ...(files.length > 0 ? ['', describeFilesGoing(files.length, overview.owner)] : []),
      ...files
        .slice(0, MOST_NAMED)
        .map((file) => `• ${oneLine(path.join(path.basename(path.dirname(file)), path.basename(file)))}`),
      '',
      t`This cannot be undone.`,
    ];
    const chosen = await messages.ask(
      loss.count > 0
        ? t`Forget ${countOf(overview.features.sessionKind, loss.count)} everywhere?`
        : t`It can be forgotten only together with its forks.`,
      lines.join('\n').trim(),
      ...(loss.count > 0 ? [forgetting] : []),
      ...(forks.length > 0 ? [withForks] : []),
    );
    if (chosen === withForks) await forgetSessions(invocation, [...ids, ...forks.map(({ id }) => id)]);
    if (chosen !== forgetting) return;
    const report = await callWithProgress(store, t`Forgetting`, 'forget', { token });
    const gone = [...report.done, ...report.partlyForgotten];
    transcripts.closeIfShowing(gone);
    const erasing = await store.call('erasingCommands', { ids: gone });
    if (erasing) typeInTerminal(overview.owner, erasing.commands.join('; '));
    messages.report(describeForgetting(report, overview.owner), report);
    if (erasing)
      messages.info(sentences(...erasing.caveats, t`Its command is in the terminal: press Enter to send it.`));
  });
}
