import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { COUNTED_KINDS, countKinds, isCheckpoints, isSession, totalBytes, type KindCounts } from '../../core/items';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { projectName } from '../../core/wording/agents';
import { describeAmount, describeReasons, describeRows, formatAge } from '../../core/wording/words';
import type { Preview, PreviewRow, Subject, Ticks } from '../../keeper/changes/previews';
import type { Manner } from '../../keeper/changes/proposals';
import type { KeeperClient } from '../../worker/client';
import { changeLimits } from '../auto-prune/limits';
import type { StoreHandle } from '../stores/store-model';
import { Messages } from '../ui/messages';
import { pickFromPages, type Picked } from '../ui/paged-pick';
import { facts } from '../ui/plain-text';
import { callWithProgress } from '../ui/progress';

export interface Choice {
  ticks: Ticks;
  counts: KindCounts;
  bytes: number;
  archive: boolean;
  backfill: boolean;
}

/** A preview lives in the worker, which is kept running while it is in use. */
export function whileShown<P extends { token: string }, T>(
  { client, store }: { client: KeeperClient; store: StoreHandle },
  open: () => Promise<P>,
  use: (preview: P) => Promise<T>,
): Promise<T> {
  return client.keepAlive(async () => {
    const preview = await open();
    try {
      return await use(preview);
    } finally {
      await store.call('closePreview', { token: preview.token });
    }
  });
}

export const withPreview = <T>(
  client: KeeperClient,
  store: StoreHandle,
  subject: Subject,
  use: (preview: Preview) => Promise<T>,
): Promise<T> =>
  whileShown(
    { client, store },
    () => callWithProgress(store, t`Reading ${store.ref.name}`, 'openPreview', subject),
    use,
  );

export const FOR_GOOD: Manner = { operation: 'delete', permanent: true };

export const reportNothingToRemove = (
  messages: Messages,
  summary: string,
  { refused }: Pick<Preview, 'refused'>,
): void => messages.report(summary, { ...emptyReport(), skipped: refused });

function choiceFrom(preview: Preview, { ticked, unticked, rest, alternative }: Picked<PreviewRow>): Choice {
  const counts = countKinds(ticked);
  let bytes = totalBytes(ticked);
  if (rest) {
    const listed = [...ticked, ...unticked].filter(({ tracked }) => !tracked);
    const listedCounts = countKinds(listed);
    for (const kind of COUNTED_KINDS) counts[kind] += preview.counts[kind] - listedCounts[kind];
    bytes += preview.bytes - totalBytes(listed);
  }
  return {
    counts,
    bytes,
    archive: alternative === 'archive',
    backfill: alternative === 'backfill',
    ticks: { listed: ticked.length + unticked.length, unticked: unticked.map(({ id }) => id), rest },
  };
}

/** Returns `undefined` if the user dismisses the picker. */
export async function review(
  store: StoreHandle,
  preview: Preview,
  title: (amount: string) => string,
  isPrune = false,
): Promise<Choice | undefined> {
  const picked = await pickFromPages<PreviewRow>({
    load: (page) => store.call('previewRows', { ...page, token: preview.token }),
    look: (row) => ({
      label: row.title,
      description: facts(
        row.project !== undefined && projectName(row.project),
        isSession(row) && formatAge(row.updatedAt, Date.now()),
        formatSize(row.bytes),
        row.kept !== null && (row.kept ? t`kept` : t`no copy`),
        row.tracked &&
          !isCheckpoints(row) &&
          (preview.gitProblem === null ? t`tracked by git` : t`git could not be asked`),
      ),
      detail: [
        row.parentTitle !== null && t`Subagent of "${oneLine(row.parentTitle, 50)}"`,
        describeReasons(row.reasons, preview.policy),
        describeRows(row.rows ?? {}),
      ]
        .filter(Boolean)
        .join('. '),
    }),
    startsTicked: ({ tracked }) => !tracked,
    parentsOf: ({ ancestors, neededBy }) => [...ancestors, ...neededBy],
    title: (current) => title(describeAmount(choiceFrom(preview, current))),
    heading: sentences(...preview.cautions, describeRows(preview.rows)) || undefined,
    placeholder:
      preview.count > preview.counts.leftover
        ? t`Untick what should stay. Policy: ${preview.policyText}`
        : t`Untick what should stay`,
    alternatives: [
      ...(isPrune && preview.features.reads && preview.counts.session > 0
        ? [{ id: 'backfill', iconPath: new vscode.ThemeIcon('book'), tooltip: t`Backfill First` }]
        : []),
      ...(isPrune && preview.features.restores
        ? [{ id: 'archive', iconPath: new vscode.ThemeIcon('archive'), tooltip: t`Archive Instead` }]
        : []),
    ],
    buttons: [
      {
        iconPath: new vscode.ThemeIcon('gear'),
        tooltip: t`Change Limits`,
        run: () => changeLimits(store, preview.features),
      },
    ],
  });
  return picked && choiceFrom(preview, picked);
}
