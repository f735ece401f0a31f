import { t } from '@vscode/l10n';
import { COUNTED_KINDS, countKinds, isCheckpoints, isSession, totalBytes, type KindCounts } from '../../core/items';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { projectName } from '../../core/wording/agents';
import { flatLines } from '../../core/wording/layout';
import { describeAmount, describeReasons, describeRows, formatAge } from '../../core/wording/words';
import type { Preview, PreviewRow, Ticks } from '../../keeper/changes/previews';
import type { Manner } from '../../keeper/changes/proposals';
import { changeLimits } from '../auto-prune/limits';
import type { StoreHandle } from '../handles';
import type { Messages } from '../ui/messages';
import { pickFromPages, type Picked } from '../ui/paged-pick';
import { iconButton } from '../ui/picks';
import { facts } from '../ui/plain-text';

interface Choice {
  ticks: Ticks;
  counts: KindCounts;
  bytes: number;
  archive: boolean;
  backfill: boolean;
}

export const FOR_GOOD: Manner = { operation: 'delete', permanent: true };

export const reportNothingToRemove = (messages: Messages, summary: string, preview: Pick<Preview, 'refused'>): void =>
  messages.report(summary, { ...emptyReport(), skipped: preview.refused });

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

/** Lists what would go, for the user to untick what should stay. */
export async function review(
  store: StoreHandle,
  preview: Preview,
  title: (amount: string) => string,
  isPrune = false,
): Promise<Choice> {
  const { features, counts } = preview;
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
      detail: flatLines([
        row.parentTitle !== null && t`Subagent of "${oneLine(row.parentTitle, 50)}"`,
        describeReasons(row.reasons, preview.policy) || false,
        describeRows(row.rows ?? {}),
      ]).join('. '),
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
      isPrune && features.reads && counts.session > 0 && { id: 'backfill', ...iconButton('book', t`Backfill First`) },
      isPrune && features.restores && { id: 'archive', ...iconButton('archive', t`Archive Instead`) },
    ].filter((button) => button !== false),
    buttons: [{ ...iconButton('gear', t`Change Limits`), run: () => changeLimits(store, features) }],
  });
  return choiceFrom(preview, picked);
}
