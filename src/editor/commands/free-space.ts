import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, errorCode, errorSentence, KeeperError } from '../../core/errors';
import { totalBytes } from '../../core/items';
import { mergeReports, noteSetback, emptyReport, type Report } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeDisk, itemCount, sessionCount } from '../../core/words';
import type { Reclaimable } from '../../keeper/reclaimable';
import { volumeOf, type Volume } from '../../system/disk';
import { withoutIcons } from '../plain-text';
import { callerFromSettings } from '../settings';
import { handleFor, type StoreHandle } from '../store-model';
import { callWithProgress } from '../progress';
import { asSeen, pickArchived } from './archive';
import { handOverPrune } from './handover';
import type { Invocation } from './invocation';
import { describeAmount, isNothing, review } from './review';

/** Safest first. */
const SOURCES = ['index', 'trash', 'leftovers', 'sessions', 'archives', 'slack'] as const;
type Source = (typeof SOURCES)[number];

interface Offer {
  store: StoreHandle;
  found: Reclaimable;
  source: Source;
}

/** One deletion that the user has reviewed. */
interface Step {
  store: StoreHandle;
  description: string;
  bytes: number;
  canArchive?: boolean;
  losesNothing?: boolean;
  run(archive: boolean): Promise<Report & { freedBytes: number }>;
}

/** Choose sources, review what they hold, confirm once, delete for good, and report what the disk says. */
export async function freeUpSpace(invocation: Invocation): Promise<void> {
  const { client, store, messages } = invocation;
  const disk = await store.measureDisk();
  if (!disk) throw new KeeperError('no-disk', t`The disk of ${store.ref.root} cannot be measured.`);
  const closers: (() => Promise<unknown>)[] = [];
  await client.keepAlive(async () => {
    try {
      const offers = await chooseOffers(await findOffers(invocation, disk), disk);
      const isHanded = ({ found, source }: Offer): boolean => found.features.handsOver && source === 'sessions';
      const steps = await reviewOffers(
        offers.filter((offer) => !isHanded(offer)),
        closers,
      );
      if (steps.length > 0) await confirmAndRun(invocation, steps);
      for (const offer of offers.filter(isHanded)) await handOverPrune({ store: offer.store, messages });
    } finally {
      await Promise.all(closers.map((close) => close()));
    }
  });
}

async function confirmAndRun(invocation: Invocation, steps: readonly Step[]): Promise<void> {
  const lines = steps.map(({ description }) => description);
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

async function findOffers({ client, stores, messages, store: from }: Invocation, disk: Volume): Promise<Offer[]> {
  // On a full disk a store of this window may never have been recorded.
  // From a sample nothing real is offered, and the other way round.
  const here = stores.all.filter((store) => store.disk?.id === disk.id && store.place.sandbox === from.place.sandbox);
  const known = await client.call(
    'storesOnVolume',
    { ...callerFromSettings(), sandbox: from.place.sandbox },
    { volume: disk.id },
  );
  const elsewhere = known
    .filter(({ store }) => !here.some(({ ref }) => ref.root === store.root))
    .map((target) => handleFor(client, target));
  const offers: Offer[] = [];
  for (const store of [...here, ...elsewhere]) {
    try {
      const found = await callWithProgress(store, t`Reading ${store.ref.name}`, 'reclaimable', undefined);
      if (found?.blocked)
        messages.warn(t`Only the trash and archive of ${store.ref.name} can be offered. ${found.blocked}`);
      if (found)
        offers.push(...SOURCES.filter((source) => found[source].count > 0).map((source) => ({ store, found, source })));
    } catch (error) {
      if (errorCode(error) === 'cancelled') throw error;
      messages.warn(t`${store.ref.name} is left out. ${errorSentence(error)}`);
    }
  }
  if (offers.length > 0) return offers;
  throw new KeeperError(
    'nothing-to-do',
    t`No agent history on this disk can go under its present limits (${describeDisk(disk)}).`,
  );
}

async function chooseOffers(offers: Offer[], disk: Volume): Promise<Offer[]> {
  const looks: Record<Source, (found: Reclaimable) => [label: string, detail: string]> = {
    index: () => [t`Search index`, t`Nothing is lost. The next search builds it again.`],
    trash: () => [t`Trash`, t`Already removed. It can no longer be restored afterwards.`],
    leftovers: () => [t`Leftover files`, t`Old logs, tool output and files of sessions that are gone.`],
    sessions: ({ policyText, features }) => [
      features.removes && !features.archives ? t`All that is due for pruning` : t`Sessions due for pruning`,
      features.handsOver
        ? t`You get the agent's own command to send. Policy: ${policyText}.`
        : t`Policy: ${policyText}. Live and pinned ones stay.`,
    ],
    slack: () => [t`Compact the database`, t`Nothing is lost. Pruned rows give their space back only through this.`],
    archives: () => [t`Archived sessions`, t`Often the only copy that is left. You choose them one by one.`],
  };
  const items = SOURCES.flatMap((source) => offers.filter((offer) => offer.source === source)).map((offer) => {
    const { store, found, source } = offer;
    const [label, detail] = looks[source](found);
    return {
      label: source === 'slack' && found.slack.bytes === 0 ? label : `${label} · ${formatSize(found[source].bytes)}`,
      description: withoutIcons(
        source === 'slack' ? store.ref.name : `${store.ref.name} · ${itemCount(found[source].count)}`,
      ),
      detail,
      picked: source !== 'sessions' && source !== 'archives',
      offer,
    };
  });
  const chosen = await vscode.window.showQuickPick(items, {
    title: t`Free Up Space: ${describeDisk(disk)}`,
    placeHolder: t`Only permanent deletion returns space. Choose what to review`,
    canPickMany: true,
    ignoreFocusOut: true,
  });
  return chosen?.map(({ offer }) => offer) ?? [];
}

async function reviewOffers(offers: readonly Offer[], closers: (() => Promise<unknown>)[]): Promise<Step[]> {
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
    if (isNothing(choice)) continue;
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
      bytes: choice.bytes,
      canArchive,
      run,
    });
  }

  for (const { store } of offers.filter(({ source }) => source === 'archives')) {
    const rows = await pickArchived(store, t`${store.ref.name}: permanently delete from the archive`, 'deletable');
    const items = rows.map(asSeen);
    const description = t`${store.ref.name}: ${sessionCount(rows.length)} in the archive (${formatSize(totalBytes(rows))})`;
    // Before the sessions, whose new archives these must never be.
    steps.unshift({
      store,
      description,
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
