import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { totalBytes } from '../../core/items';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeRemoval, sentences } from '../../core/summaries';
import { oneLine } from '../../core/text';
import { describeOutOfReach, describeReasons, formatAge, formatCount, sessionCount } from '../../core/words';
import type { Preview, PreviewRow, Subject, Unticked } from '../../keeper/previews';
import { pickFromPages, type Picked } from '../paged-pick';
import { openSettings } from '../settings';
import { callWithProgress, sessionIds, type Invocation } from './invocation';
import { undoAction } from './trash';

const NAMED_IN_CONFIRMATION = 8;

export function prune(invocation: Invocation): Promise<void> {
  const { messages, store } = invocation;
  return withPreview(invocation, { of: 'prune' }, async (preview) => {
    const outOfReach = describeOutOfReach(preview);
    const limits = { [t`Change Limits`]: openSettings };
    if (preview.count === 0) {
      messages.info(sentences(t`Nothing to prune. Policy: ${preview.policyText}.`, outOfReach), limits);
      return;
    }
    if (outOfReach) messages.warn(outOfReach, limits);
    const unticked = await review(
      invocation,
      preview,
      (amount) => t`Prune ${store.ref.name}: move ${amount} to the trash`,
    );
    if (unticked) await moveToTrash(invocation, preview, unticked);
  });
}

export async function deleteSessions(invocation: Invocation): Promise<void> {
  const { messages, store } = invocation;
  const ids = await sessionIds(invocation, t`Delete Sessions`, 'removable');
  await withPreview(invocation, { of: 'delete', ids }, async (preview) => {
    if (preview.count === 0) {
      messages.report(t`Nothing was removed.`, { ...emptyReport(), skipped: preview.refused });
      return;
    }
    const { rows } = await store.call('previewRows', { token: preview.token, offset: 0, limit: NAMED_IN_CONFIRMATION });
    const detail = rows.map(({ title, bytes }) => `${oneLine(title, 60)} (${formatSize(bytes)})`);
    if (preview.count > rows.length) detail.push(t`…and ${formatCount(preview.count - rows.length)} more`);
    const question = t`Move ${sessionCount(preview.count)} to the trash?`;
    if (await messages.confirm(question, detail.join('\n'), t`Move to Trash`))
      await moveToTrash(invocation, preview, { ids: [] });
  });
}

function withPreview(
  { client, store }: Invocation,
  subject: Subject,
  use: (preview: Preview) => Promise<void>,
): Promise<void> {
  return client.keepAlive(async () => {
    const preview = await callWithProgress(store, t`Reading ${store.ref.name}`, 'openPreview', subject);
    try {
      await use(preview);
    } finally {
      await store.call('closePreview', { token: preview.token });
    }
  });
}

/** Shows each removal with its reason and size. `undefined` if the user leaves, or unticks everything. */
async function review(
  { store }: Invocation,
  preview: Preview,
  title: (amount: string) => string,
): Promise<Unticked | undefined> {
  const chosen = ({ ticked, unticked, rest }: Picked<PreviewRow>) =>
    rest
      ? { count: preview.count - unticked.length, bytes: preview.bytes - totalBytes(unticked) }
      : { count: ticked.length, bytes: totalBytes(ticked) };
  const picked = await pickFromPages<PreviewRow>({
    load: (page) => store.call('previewRows', { ...page, token: preview.token }),
    look: (row) => ({
      label: row.title,
      description: `${formatAge(row.updatedAt, Date.now())} · ${formatSize(row.bytes)}`,
      detail: describeReasons(row.reasons, preview.policy),
    }),
    startsTicked: () => true,
    title: (current) => title(`${sessionCount(chosen(current).count)} (${formatSize(chosen(current).bytes)})`),
    placeholder: t`Untick what should stay. Policy: ${preview.policyText}`,
    buttons: [{ iconPath: new vscode.ThemeIcon('gear'), tooltip: t`Change Limits`, run: openSettings }],
  });
  if (!picked || chosen(picked).count === 0) return undefined;
  const listed = picked.ticked.length + picked.unticked.length;
  return { ids: picked.unticked.map(({ id }) => id), from: picked.rest ? undefined : listed };
}

async function moveToTrash(invocation: Invocation, { token, refused }: Preview, unticked: Unticked): Promise<void> {
  const request = { token, unticked, permanent: false };
  const removal = await callWithProgress(invocation.store, t`Moving to the trash`, 'applyPreview', request);
  const report = { ...removal, skipped: [...removal.skipped, ...refused] };
  invocation.messages.report(describeRemoval(removal), report, { actions: undoAction(invocation, removal.batch) });
}
