import { t } from '@vscode/l10n';
import { cancellation, errorCode } from '../../core/errors';
import { countsAny, totalBytes } from '../../core/items';
import { emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import { describeLoss } from '../../core/wording/losses';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeAmount, describeDisk, itemCount, sessionCount } from '../../core/wording/words';
import type { Deletion } from '../../keeper/removal/losses';
import { volumeOf } from '../../system/disk';
import type { StoreHandle } from '../stores/store-model';
import { callWithProgress } from '../ui/progress';
import { asSeen, pickArchived } from '../protection/archive';
import type { Offer, Source } from './offers';
import type { Invocation } from '../invocation';
import { review } from '../removal/review';

interface Step {
  store: StoreHandle;
  description: string;
  /** What it deletes, to be named in the question. */
  deletion?: Deletion;
  bytes: number;
  canArchive?: boolean;
  losesNothing?: boolean;
  run(archive: boolean): Promise<Report & { freedBytes: number }>;
}

export async function confirmAndRun(invocation: Invocation, steps: readonly Step[]): Promise<void> {
  const lines: string[] = [];
  for (const { store, description, deletion } of steps) {
    const copiesGoing = steps.flatMap((other) =>
      other.store === store && other.deletion !== deletion && other.deletion?.of === 'archive'
        ? other.deletion.items.map(({ id }) => id)
        : [],
    );
    const loss = deletion && (await store.call('lossOf', { ...deletion, copiesGoing }));
    // One question covers several stores, so show only three titles for each step.
    lines.push(description, ...(loss ? describeLoss({ ...loss, titles: loss.titles.slice(0, 3) }) : []));
  }
  const losses = steps.filter(({ losesNothing }) => !losesNothing);
  const [deleting, archiving] = [t`Delete Permanently`, t`Archive Sessions Instead`];
  const buttons = steps.some(({ canArchive }) => canArchive) ? [deleting, archiving] : [deleting];
  const chosen = await (losses.length === 0
    ? invocation.messages.ask(t`Compact now?`, lines.join('\n'), t`Compact`)
    : invocation.messages.ask(
        t`Permanently delete ${formatSize(totalBytes(losses))}?`,
        [...lines, '', t`This cannot be undone.`].join('\n'),
        ...buttons,
      ));
  if (chosen === undefined) throw cancellation();
  await runSteps(invocation, steps, chosen === archiving);
}

export async function reviewOffers(offers: readonly Offer[], closers: (() => Promise<unknown>)[]): Promise<Step[]> {
  const steps: Step[] = [];
  for (const { store, found, source } of offers) {
    const { bytes } = found[source];
    if (source === 'index') {
      const description = t`${store.ref.name}: the search index (${formatSize(bytes)})`;
      steps.push({ store, description, bytes, run: () => store.call('deleteIndex', undefined) });
    } else if (source === 'trash') {
      const description = t`${store.ref.name}: ${itemCount(found.trash.count)} in the trash (${formatSize(bytes)})`;
      steps.push({
        store,
        description,
        deletion: { of: 'trash', batches: found.trash.batches },
        bytes,
        run: () => callWithProgress(store, t`Emptying the trash`, 'emptyTrash', { batches: found.trash.batches }),
      });
    }
  }

  for (const store of new Set(
    offers.filter(({ source }) => source === 'leftovers' || source === 'sessions').map((offer) => offer.store),
  )) {
    const wants = (source: Source): boolean => offers.some((offer) => offer.store === store && offer.source === source);
    const subject = { of: 'policy', sessions: wants('sessions'), leftovers: wants('leftovers') } as const;
    const preview = await callWithProgress(store, t`Reading ${store.ref.name}`, 'openPreview', subject);
    closers.push(() => store.call('closePreview', { token: preview.token }));
    const choice = await review(store, preview, (amount) => t`${store.ref.name}: permanently delete ${amount}`);
    if (!choice) throw cancellation();
    if (!countsAny(choice.counts)) continue;
    const request = { token: preview.token, ticks: choice.ticks, operation: 'free-space', permanent: true } as const;
    const canArchive =
      choice.counts.session > 0 && offers.some((offer) => offer.store === store && offer.found.features.archives);
    const run = (archive: boolean) =>
      callWithProgress(store, archive ? t`Archiving` : t`Deleting`, 'applyPreview', {
        ...request,
        archive: archive && canArchive,
      });
    steps.push({
      store,
      description: `${store.ref.name}: ${describeAmount(choice)}`,
      deletion: { of: 'preview', token: preview.token, ticks: choice.ticks },
      bytes: choice.bytes,
      canArchive,
      run,
    });
  }

  for (const { store } of offers.filter(({ source }) => source === 'archives')) {
    const rows = await pickArchived(store, t`${store.ref.name}: permanently delete from the archive`, 'deletable');
    const items = rows.map(asSeen);
    const description = t`${store.ref.name}: ${sessionCount(rows.length)} in the archive (${formatSize(totalBytes(rows))})`;
    // Delete archives first, so that we never delete one that a later step has just made.
    steps.unshift({
      store,
      description,
      deletion: { of: 'archive', items },
      bytes: totalBytes(rows),
      run: () => callWithProgress(store, t`Deleting`, 'deleteArchived', { items }),
    });
  }

  for (const { store, found } of offers.filter(({ source }) => source === 'slack')) {
    steps.push({
      store,
      description: t`${store.ref.name}: compact the database`,
      bytes: found.slack.bytes,
      losesNothing: true,
      run: async () => ({ ...emptyReport(), ...(await callWithProgress(store, t`Compacting`, 'compact', undefined)) }),
    });
  }
  return steps;
}

async function runSteps(
  { store, stores, messages }: Invocation,
  steps: readonly Step[],
  archive: boolean,
): Promise<void> {
  const before = await volumeOf(store.ref.root);
  let report: Report & { unrecorded?: string | null } = emptyReport();
  let deletedBytes = 0;
  for (const step of steps) {
    try {
      const result = await step.run(archive);
      report = { ...result, ...mergeReports(report, result) };
      deletedBytes += result.freedBytes;
    } catch (error) {
      if (errorCode(error) === 'cancelled') report.cancelled = true;
      else noteSetback(report, step.store.ref.root, error);
    }
    if (report.cancelled) break;
  }

  // Other programs write too, and snapshots or hard links hold space, so only the disk knows what came back.
  const after = await volumeOf(store.ref.root);
  const summary = sentences(
    archive
      ? t`Archived or deleted ${itemCount(report.done.length)}.`
      : steps.some(({ losesNothing }) => !losesNothing) &&
          t`Permanently deleted ${itemCount(report.done.length)} (${formatSize(deletedBytes)}).`,
    before &&
      after &&
      t`The disk gained ${formatSize(after.freeBytes - before.freeBytes)}, and has ${describeDisk(after)}.`,
  );
  messages.report(summary, report);
  for (const each of stores.all) each.refreshSoon(0);
}
