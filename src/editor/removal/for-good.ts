import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { describeSecondCopy } from '../../core/wording/agents';
import { paragraphs } from '../../core/wording/layout';
import { describeFilesGoing, describeForks, describeLoss } from '../../core/wording/losses';
import { describeForgetting, describeRemoval } from '../../core/wording/summaries';
import { countOf, sessionCount } from '../../core/wording/words';
import { idsOf, type Invocation } from '../invocation';
import { archivedItems } from '../protection/archive';
import { typeInTerminal } from '../ui/workbench';
import { FOR_GOOD, reportNothingToRemove } from './review';

export async function deleteArchived(invocation: Invocation): Promise<void> {
  const { store, messages, subjects, wasPicked, overview } = invocation;
  const items = archivedItems(invocation);
  await using preview = await store.preview('openPreview', { of: 'archive', items });
  const { token, count } = preview;
  if (count === 0) {
    reportNothingToRemove(messages, t`Nothing was removed.`, preview);
    return;
  }
  const loss = await store.call('previewLoss', { token });
  // Forget is not offered for an earlier copy, since it would also delete the current session.
  const mayForget = overview.features.removes && !wasPicked && !subjects.some(({ isEarlier }) => isEarlier);
  const areEarlier = subjects.every(({ isEarlier }) => isEarlier);
  const question = !areEarlier
    ? t`Permanently delete ${sessionCount(count)} from the archive?`
    : count === 1
      ? t`Permanently delete this earlier copy?`
      : t`Permanently delete ${count} earlier copies?`;
  const lines = areEarlier
    ? [describeLoss({ ...loss, withoutCopy: 0 }), t`The session stays, but text that it no longer has is lost.`]
    : describeLoss(loss);
  const ids = items.map(({ id }) => id);
  await messages.ask(question, paragraphs(lines, t`This cannot be undone.`), {
    [t`Delete Permanently`]: async () => {
      const report = await store.callWithProgress(t`Deleting`, 'applyPreview', { token, ...FOR_GOOD });
      const earlierSummary = t`Freed ${formatSize(report.freedBytes)}. The session itself stays.`;
      messages.report(areEarlier && report.done.length > 0 ? earlierSummary : describeRemoval(report), report);
    },
    [t`Forget Everywhere…`]: mayForget && (() => forget(invocation, ids)),
  });
}

const MOST_NAMED = 5;

export async function forget(invocation: Invocation, ids = idsOf(invocation)): Promise<void> {
  const { store, messages, overview } = invocation;
  await using preview = await store.preview('previewForgetting', { ids });
  const { token, loss, forks, files, refused } = preview;
  const isHeldByForks = forks.length > 0 && refused.some(({ reason }) => reason === 'depended-on');
  if (loss.count === 0 && !isHeldByForks) {
    reportNothingToRemove(messages, t`Nothing was forgotten.`, preview);
    return;
  }
  const forkNames = forks.slice(0, MOST_NAMED).map(({ id, title }) => `• ${oneLine(title ?? id, 80)}`);
  const fileNames = files
    .slice(0, MOST_NAMED)
    .map((file) => `• ${oneLine(path.join(path.basename(path.dirname(file)), path.basename(file)))}`);
  const detail = paragraphs(
    describeLoss(loss),
    forks.length > 0 && [describeForks(forks.length), forkNames],
    sentences(
      t`Archived copies, trash, search entries and backfilled lines are deleted too.`,
      describeSecondCopy(overview),
    ),
    files.length > 0 && [describeFilesGoing(files.length, overview.owner), fileNames],
    t`This cannot be undone.`,
  );
  const question =
    loss.count > 0
      ? t`Forget ${countOf(overview.features.sessionKind, loss.count)} everywhere?`
      : t`It can be forgotten only together with its forks.`;
  await messages.ask(question, detail, {
    [t`Forget`]: loss.count > 0 && (() => forgetNow(invocation, token)),
    [t`Include the Forks…`]: forks.length > 0 && (() => forget(invocation, [...ids, ...forks.map(({ id }) => id)])),
  });
}

async function forgetNow({ store, messages, overview, transcripts }: Invocation, token: string): Promise<void> {
  const report = await store.callWithProgress(t`Forgetting`, 'forget', { token });
  const gone = [...report.done, ...report.partlyForgotten];
  transcripts.closeIfShowing(gone);
  const erasing = await store.call('erasingCommands', { ids: gone });
  if (erasing) typeInTerminal(overview.owner, erasing.commands.join('; '));
  messages.report(describeForgetting(report, overview.owner), report);
  if (erasing) messages.info(sentences(...erasing.caveats, t`Its command is in the terminal: press Enter to send it.`));
}
