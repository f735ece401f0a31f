import { t } from '@vscode/l10n';
import { cancellation } from '../../core/errors';
import { countsAny, totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { takeInTurn, tierOf } from '../../core/space';
import { oneLine, sentences } from '../../core/text';
import { describeLoss } from '../../core/wording/losses';
import { offerLabel } from '../../core/wording/space';
import { describeDisk, formatAge, formatCount, titleWithKin } from '../../core/wording/words';
import type { Ticks } from '../../keeper/changes/previews';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { OpenOffer } from '../../keeper/space/space';
import { volumeOf } from '../../system/disk';
import type { KeeperClient } from '../../worker/client';
import type { Services } from '../invocation';
import { review } from '../removal/review';
import { describeCopy } from '../session-pick';
import { handleFor } from '../stores/store-model';
import { pickByName } from '../ui/name-pick';
import { facts } from '../ui/plain-text';
import { callWithProgress } from '../ui/progress';

/** The question names this many of the steps that lose nothing. */
const LOSSLESS_NAMED = 6;

/** An offer as the user has narrowed it. */
type Step = OpenOffer & { ticks?: Ticks };

/** Sessions and archives that would be deleted are chosen one by one. */
export async function reviewOffers(client: KeeperClient, offers: readonly OpenOffer[]): Promise<Step[]> {
  const steps: Step[] = [];
  for (const offer of offers) {
    const { kind, name, preview } = offer;
    const store = handleFor(client, offer.target);
    if (kind === 'sessions' && preview) {
      const choice = await review(store, preview, (amount) => t`${name}: permanently delete ${amount}`);
      if (!choice) throw cancellation();
      const { ticks } = choice;
      const bytes = Math.round((offer.bytes * choice.bytes) / Math.max(1, preview.bytes));
      if (countsAny(choice.counts)) steps.push({ ...offer, bytes, ticks });
    } else if (kind === 'archives') {
      const rows = await pickByName({
        title: t`${name}: permanently delete from the archive`,
        whenEmpty: t`The archive has no copy that can be deleted. Those of pinned and kept sessions stay.`,
        async load(page, options) {
          const { rows, total } = await store.call('archiveRows', { ...page, only: 'deletable' }, options);
          const lookOf = (row: ArchivedRow) => ({
            label: titleWithKin(row),
            description: facts(formatAge(row.updatedAt, Date.now()), formatSize(row.bytes), describeCopy(row)),
          });
          return { rows: rows.map((row) => ({ ...row, ...lookOf(row) })), total };
        },
      });
      const items = rows.map(({ id, generation }) => ({ id, generation }));
      const chosen = await store.call('openPreview', { of: 'archive', items });
      steps.push({ ...offer, bytes: chosen.bytes, preview: chosen });
    } else {
      steps.push(offer);
    }
  }
  return steps;
}

async function describeSteps(client: KeeperClient, steps: readonly Step[]): Promise<string[]> {
  const heading = (step: Step): string => oneLine(`${step.name}: ${offerLabel(step)} (${formatSize(step.bytes)}).`);
  const lines: string[] = [];
  for (const step of steps.filter((each) => tierOf(each) === 2)) {
    const { kind, target, preview, ticks } = step;
    const namesSessions = preview && ['sessions', 'archives', 'trash'].includes(kind);
    const loss = namesSessions && (await client.call('previewLoss', target, { token: preview.token, ticks }));
    // One question covers several stores, so show only three titles for each step.
    if (loss) lines.push(heading(step), ...describeLoss({ ...loss, titles: loss.titles.slice(0, 3) }));
    else lines.push(sentences(heading(step), step.loses));
  }
  const lossless = steps.filter((step) => tierOf(step) < 2).sort((a, b) => b.bytes - a.bytes);
  const unnamed = lossless.slice(LOSSLESS_NAMED);
  lines.push(...lossless.slice(0, LOSSLESS_NAMED).map(heading));
  if (unnamed.length > 0)
    lines.push(t`…and ${formatCount(unnamed.length)} more that lose nothing (${formatSize(totalBytes(unnamed))}).`);
  return lines;
}

/** `folder` is on the disk whose gain is reported. */
export async function confirmAndTake(
  { client, stores, messages }: Services,
  steps: readonly Step[],
  folder: string,
): Promise<void> {
  const lines = await describeSteps(client, steps);
  const question = t`Free about ${formatSize(totalBytes(steps))}?`;
  const isConfirmed = await (steps.some((step) => tierOf(step) === 2)
    ? messages.confirmDeletion(question, lines)
    : messages.confirm(
        question,
        [...lines, '', t`No conversation is lost. Nothing goes to the trash.`].join('\n'),
        t`Free Up Space`,
      ));
  if (!isConfirmed) return;

  const before = await volumeOf(folder);
  const report = await takeInTurn(steps, (offer) =>
    offer.kind === 'index'
      ? client.call('takeIndex', offer.target, undefined)
      : callWithProgress(handleFor(client, offer.target), `${offer.name}: ${offerLabel(offer)}`, 'takeOffer', {
          offer,
          ticks: offer.ticks,
        }),
  );
  // Other programs write too, and snapshots or hard links hold space, so only the disk knows what came back.
  const after = await volumeOf(folder);
  const gain =
    before &&
    after &&
    t`The disk gained ${formatSize(after.freeBytes - before.freeBytes)}, and has ${describeDisk(after)}.`;
  messages.report(sentences(t`Freed ${formatSize(report.freedBytes)}.`, gain), report);
  await stores.refresh({ fresh: true });
}
