import { t } from '@vscode/l10n';
import { cancellation } from '../../core/errors';
import { countsAny, totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { takeInTurn, tierOf, trimmed, type Trim } from '../../core/space';
import { oneLine, sentences } from '../../core/text';
import { DAY } from '../../core/times';
import { paragraphs } from '../../core/wording/layout';
import { describeLoss } from '../../core/wording/losses';
import { offerLabel } from '../../core/wording/space';
import { describeDisk, formatAge, formatCount, titleWithKin } from '../../core/wording/words';
import type { Ticks } from '../../keeper/changes/previews';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { OpenOffer } from '../../keeper/space/space';
import { volumeOf } from '../../system/disk';
import { PlainHandle, type Keeper, type StoreHandle } from '../handles';
import type { Services } from '../invocation';
import { review } from '../removal/review';
import { describeCopy } from '../session-pick';
import { pickByName } from '../ui/name-pick';
import { choose, type PickRow } from '../ui/picks';
import { facts } from '../ui/plain-text';
import { askForSize } from './offers';

/** The question names this many of the steps that lose nothing. */
const LOSSLESS_NAMED = 6;

/** An offer as the user has narrowed it. */
type Step = OpenOffer & { ticks?: Ticks };

/** How much of an archive goes. Nothing means that the user picks its sessions one by one. */
async function askForTrim({ name, count, archiveBytes = 0 }: OpenOffer): Promise<Trim | undefined> {
  const choices: (PickRow & { trim?: Trim; asksSize?: true })[] = [
    { label: t`Choose them one by one…` },
    ...[30, 90, 180, 365].map((days) => ({
      label: t`Those not used for ${formatCount(days)} days`,
      trim: { before: Date.now() - days * DAY },
    })),
    { label: t`The oldest, down to a size…`, description: t`It is ${formatSize(archiveBytes)} now`, asksSize: true },
    { label: t`All that were ticked (${formatCount(count)})`, trim: {} },
  ];
  const title = t`${name}: which archived sessions should be deleted?`;
  const { trim, asksSize } = await choose(choices, { title, ignoreFocusOut: true });
  if (!asksSize) return trim;
  const toBytes = await askForSize(t`How large may this archive stay?`);
  if (toBytes === null) throw cancellation();
  return { toBytes };
}

async function pickCopies(store: StoreHandle, offer: OpenOffer): Promise<Step> {
  const rows = await pickByName({
    title: t`${offer.name}: permanently delete from the archive`,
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
  const preview = await store.call('openPreview', { of: 'archive', items });
  const unit = { ids: items.map(({ id }) => id), sessions: [], bytes: preview.bytes, at: null };
  return { ...offer, bytes: preview.bytes, units: [unit], preview };
}

/** Each session that would be deleted, from a store or from its archive, is listed and can be unticked. */
export async function reviewOffers(keeper: Keeper, offers: readonly OpenOffer[]): Promise<Step[]> {
  const steps: Step[] = [];
  for (const ticked of offers) {
    const store = new PlainHandle(keeper, ticked.target);
    const trim = ticked.kind === 'archives' ? await askForTrim(ticked) : {};
    if (!trim) steps.push(await pickCopies(store, ticked));
    for (const offer of trim ? trimmed([ticked], trim) : []) {
      const preview = offer.preview && (await store.call('previewOffer', { offer }));
      if (!preview || !['sessions', 'archives'].includes(offer.kind)) {
        steps.push({ ...offer, preview });
        continue;
      }
      const choice = await review(store, preview, (amount) => t`${offer.name}: permanently delete ${amount}`);

      const bytes = Math.round((offer.bytes * choice.bytes) / Math.max(1, preview.bytes));
      if (countsAny(choice.counts)) steps.push({ ...offer, preview, bytes, ticks: choice.ticks });
    }
  }
  return steps;
}

async function describeSteps(keeper: Keeper, steps: readonly Step[]): Promise<string[]> {
  const heading = (step: Step): string => oneLine(`${step.name}: ${offerLabel(step)} (${formatSize(step.bytes)}).`);
  const lines: string[] = [];
  for (const step of steps.filter((each) => tierOf(each) === 2)) {
    const { kind, target, preview, ticks } = step;
    const namesSessions = preview && ['sessions', 'archives', 'trash'].includes(kind);
    const loss = namesSessions && (await keeper.client.call('previewLoss', target, { token: preview.token, ticks }));
    // One question covers several stores, so show only three titles for each step.
    if (loss) lines.push(heading(step), ...describeLoss({ ...loss, titles: loss.titles.slice(0, 3) }));
    else lines.push(sentences(heading(step), step.loses));
  }
  const lossless = steps.filter((step) => tierOf(step) < 2).sort((a, b) => b.bytes - a.bytes);
  const archiving = lossless.find((step) => tierOf(step) === 1);
  const unnamed = lossless.slice(LOSSLESS_NAMED);
  lines.push(...lossless.slice(0, LOSSLESS_NAMED).map(heading));
  if (unnamed.length > 0)
    lines.push(t`…and ${formatCount(unnamed.length)} more (${formatSize(totalBytes(unnamed))}), with nothing lost.`);
  if (archiving) lines.push('', sentences(t`Archived sessions are kept.`, archiving.loses));
  return lines;
}

/** `folder` is on the disk whose gain is reported. */
export async function confirmAndTake(services: Services, steps: readonly Step[], folder: string): Promise<void> {
  const { keeper, stores, messages } = services;
  const lines = await describeSteps(keeper, steps);
  const question = t`Free about ${formatSize(totalBytes(steps))}?`;
  const reassurance = t`No conversation is lost. Nothing goes to the trash.`;
  if (steps.some((step) => tierOf(step) === 2 && !step.isSuggested)) await messages.confirmDeletion(question, lines);
  else await messages.confirm(question, paragraphs(lines, reassurance), t`Free Up Space`);

  const before = await volumeOf(folder);
  const report = await takeInTurn(steps, (offer) => {
    const [store, title] = [new PlainHandle(keeper, offer.target), `${offer.name}: ${offerLabel(offer)}`];
    if (offer.kind === 'index') return store.call('takeIndex', undefined);
    return store.callWithProgress(title, 'takeOffer', { offer, ticks: offer.ticks });
  });
  // Other programs write too, and snapshots or hard links hold space, so only the disk knows what came back.
  const after = await volumeOf(folder);
  const gain =
    before &&
    after &&
    t`The disk gained ${formatSize(after.freeBytes - before.freeBytes)}, and has ${describeDisk(after)}.`;
  messages.report(sentences(t`Freed ${formatSize(report.freedBytes)}.`, gain), report);
  await stores.refresh({ fresh: true });
}
