import { t } from '@vscode/l10n';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { DAY, parseTime } from '../../core/times';
import { describeCompaction } from '../../core/wording/summaries';
import { describeRows, formatCount } from '../../core/wording/words';
import { sessionIds, type Invocation } from '../invocation';
import { apply, prune } from '../removal/prune-and-delete';
import { reportNothingToRemove } from '../removal/review';
import { askForText, tickSome } from '../ui/picks';

const isCount = (text: string): boolean => /^\s*\d{1,9}\s*$/.test(text);

/** One prune of the chosen parts, by an age or an exact cutoff. It changes no setting. */
export async function pruneParts(invocation: Invocation): Promise<void> {
  const { store, overview } = invocation;
  const title = t`Prune ${store.ref.name} by part or date`;
  const rows = overview.features.parts.map((part) => ({ ...part, picked: part.usual }));
  const parts = await tickSome(rows, { title, placeHolder: t`Choose what to prune` });
  const cutoffOf = (text: string): number | null =>
    isCount(text) && Number(text) < 100_000 ? Date.now() - Number(text) * DAY : parseTime(text);
  const given = await askForText({
    title,
    prompt: t`Prune what is older than this many days, or from before this date (UTC, unless it has an offset).`,
    placeHolder: t`90, or 2026-07-03, or 2026-07-03T09:00+02:00`,
    value: String(overview.policy.maxAgeDays ?? ''),
    validateInput: (text) => (cutoffOf(text) === null ? t`Give a number of days, or a date such as 2026-07-03.` : null),
  });
  const before = cutoffOf(given ?? '');
  if (before !== null) await prune(invocation, { only: parts.map(({ id }) => id), before });
}

export async function trim(invocation: Invocation): Promise<void> {
  const { store, messages } = invocation;
  const [id] = sessionIds(invocation);
  const given = await askForText({
    title: t`Trim Session`,
    prompt: t`How many of its last messages should stay?`,
    validateInput: (text) => (isCount(text) ? null : t`Give a whole number.`),
  });
  if (given === undefined) return;
  const keepLast = Number(given);
  await using preview = await store.preview('openPreview', { of: 'trim', id, keepLast });
  const [row] = (await store.call('previewRows', { token: preview.token, offset: 0, limit: 1 })).rows;
  if (!row) {
    reportNothingToRemove(messages, t`Nothing was trimmed.`, preview);
    return;
  }
  const detail = sentences(
    `${oneLine(row.title, 80)} (${formatSize(row.bytes)}).`,
    describeRows(row.rows ?? {}),
    row.tracked && t`Git tracks this database.`,
  );
  const question = t`Move all but the last ${formatCount(keepLast)} messages to the trash?`;
  await messages.confirm(question, detail, t`Move to Trash`);
  await apply(invocation, preview, { listed: 1, unticked: [], rest: false }, { operation: 'trim', permanent: false });
}

export async function compact({ store, messages }: Invocation): Promise<void> {
  const preview = await store.callWithProgress(t`Reading ${store.ref.name}`, 'previewCompaction', undefined);
  const { bytes, slackBytes, roomNeeded } = preview;
  const detail = sentences(
    t`It takes ${formatSize(bytes)}, of which at least ${formatSize(slackBytes)} is unused. No history is removed.`,
    t`It needs ${formatSize(roomNeeded)} of free space while it runs, and the agent cannot write meanwhile.`,
  );
  await messages.confirm(t`Compact the database of ${store.ref.name}?`, detail, t`Compact`);
  const result = await store.callWithProgress(t`Compacting ${store.ref.name}`, 'compact', undefined);
  messages.report(describeCompaction(result), result);
}
