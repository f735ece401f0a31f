import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import { describeEstimate, type Cleanable } from '../../core/advice';
import { countKinds, isSession, totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { largestFirst } from '../../core/space';
import { oneLine } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import { describeReadOnlyCopies, describeRisk } from '../../core/wording/agents';
import { describeProof } from '../../core/wording/summaries';
import {
  copyCount,
  countOf,
  describeAmount,
  describeDisk,
  describeKinds,
  describeOutOfReach,
  describePastReasons,
  formatCount,
  itemCount,
  lineCount,
} from '../../core/wording/words';
import { statOf } from '../../system/files';
import { archiveFolder } from '../archive/label';
import { managedProblem } from '../changes/approval';
import { describeHold } from '../changes/auto-prune';
import { findPiles } from '../changes/proposals';
import { surveyAndRestorePins } from '../keeping/markers';
import { survey, type Survey } from '../library/survey';
import { listTrash } from '../library/trash';
import type { Context } from '../records/context';
import { indexFile } from '../records/index-files';
import { journalPath, readJournal, readTotals, type JournalEntry, type Totals } from '../records/journal';
import { Offers } from '../space/offers';
import { statusOf, type Status } from './status';

// Plain-text reports, the same in a terminal and in the editor.

const ITEMS_SHOWN = 50;

function describeAuto({ auto, owner }: Pick<Status, 'auto' | 'owner'>): string {
  if (auto.problem !== undefined) return t`Unknown. ${auto.problem}`;
  const origins = { default: t`the default`, user: t`your choice`, administrator: t`set by an administrator` };
  const state = `${auto.on ? t`On` : t`Off`} (${origins[auto.origin]}).`;
  if (auto.on && auto.ranAt !== undefined)
    return t`On, although you have not turned it on: ${owner} last pruned by itself on ${formatLocalTime(auto.ranAt)}. Turn auto-prune off to stop that.`;
  if (auto.hold !== null && auto.hold !== 'off') return `${state} ${describeHold(auto.hold)}`;
  if (auto.on)
    return auto.nextSweepAt > Date.now()
      ? t`${state} The next run is after ${formatLocalTime(auto.nextSweepAt)}.`
      : t`${state} A run is due.`;
  return auto.snoozedUntil === null ? state : t`${state} Not asking until ${formatLocalTime(auto.snoozedUntil)}.`;
}

export function statusFacts(
  { store, records }: Context,
  status: Status,
  cleanable: Cleanable,
): [label: string, value: string][] {
  const { disk, storeBytes, unmeasured, sessions, trash, workAtRisk, owner, archive, relinkOffer } = status;
  const hint = status.features.retentionHint;
  const index = statOf(indexFile(records.dataFolder));
  const facts: [string, string | false | null][] = [
    [t`Store`, `${store.ref.formerRoot ?? store.ref.root} (${owner})`],
    [t`Size`, unmeasured === null ? formatSize(storeBytes) : t`at least ${formatSize(storeBytes)}. ${unmeasured}`],
    [t`Contents`, `${countOf(status.features.sessionKind, sessions.count)}, ${formatSize(sessions.bytes)}`],
    [t`Trash`, status.features.removes && `${itemCount(trash.count)}, ${formatSize(trash.bytes)}`],
    [
      t`Archive`,
      archive.count > 0 && `${copyCount(archive.count)}, ${formatSize(archive.bytes)}, ${archiveFolder(records)}`,
    ],
    [t`Verified`, archive.count > 0 && describeProof(archive)],
    [
      t`Relink`,
      relinkOffer &&
        t`If this project was at ${relinkOffer.root}, "session-keeper relink" with that path brings back its archive and choices.`,
    ],
    [t`Index`, index !== undefined && t`${formatSize(index.size)}, for all stores`],
    [
      t`Copies`,
      status.features.archives &&
        status.readOnly === null &&
        (archive.keepEverything ? t`Every session that is not empty is copied` : t`Only pinned sessions are copied`),
    ],
    [t`Restore`, archive.count > 0 && !status.features.restores && describeReadOnlyCopies(status.owner)],
    [
      t`Disk`,
      disk ? (status.low ? t`${describeDisk(disk)}, which is low` : describeDisk(disk)) : t`cannot be measured`,
    ],
    [t`Policy`, status.policyText],
    [t`Auto-prune`, describeAuto(status)],
    [t`Managed`, managedProblem()],
    [
      t`Advice`,
      describeEstimate(
        {
          estimate: status.advice,
          disk,
          sessionKind: store.sessionKind,
          needsCompacting: store.needsCompacting ?? false,
          prunesByOwnRules: store.prunesByOwnRules,
        },
        cleanable,
      ),
    ],
    [
      t`Also`,
      cleanable.piles.length > 0 &&
        t`Free Up Space can take: ${cleanable.piles.map(({ label, bytes }) => `${label} (${formatSize(bytes)})`).join(', ')}.`,
    ],
    [
      t`At risk`,
      workAtRisk > 0 &&
        (status.features.savesAtRisk || status.features.prunesItself) &&
        describeRisk(workAtRisk, status),
    ],
    [t`Retention`, hint && `${hint.text} ${hint.line}`],
    [t`Size limit`, describeOutOfReach(status)],
    ...status.state.faults.map(({ message }): [string, string] => [t`Problem`, message]),
    ...status.notes.map(({ text, detail }): [string, string] => [t`Note`, `${text}. ${detail}`]),
    [t`Git`, status.gitProblem],
    [t`Read-only`, status.readOnly],
    [t`Blocked`, status.blocked],
  ];
  return facts.flatMap(([label, value]) => (value ? [[label, oneLine(value)]] : []));
}

export async function cleanableIn(context: Context, surveyed: Survey): Promise<Cleanable> {
  const maker = new Offers(context, surveyed);
  const [inPiles, offers] = [await maker.ofPiles(await findPiles(context, surveyed)), await maker.ofLeftovers()];
  // What is left of a session is history, and is not advised away as unused.
  const unused = offers.filter(
    ({ kind }) => kind === 'leftovers' || (kind === 'remnants' && !context.store.transcripts?.remains),
  );
  const checkpointBytes = totalBytes(offers.filter(({ kind }) => kind === 'checkpoints'));
  const piles = inPiles.flatMap(({ label = '', bytes }) => (bytes > 0 ? { label, bytes } : []));
  return { leftoverBytes: totalBytes(unused), checkpointBytes, piles };
}

export async function statusReport(
  context: Context,
): Promise<{ status: Status; cleanable: Cleanable; lines: string[]; autoPrune: string }> {
  const surveyed = await surveyAndRestorePins(context);
  const status = await statusOf(context, surveyed, await listTrash(context));
  const cleanable = await cleanableIn(context, surveyed);
  const rows = status.categories
    .toSorted(largestFirst)
    .flatMap(({ label, bytes, why, places, itemised }) => [
      { label, bytes, why },
      ...(itemised ? places.map(({ path, bytes }) => ({ label: `  ${oneLine(basename(path))}`, bytes, why: '' })) : []),
    ]);
  const width = rows.reduce((most, { label }) => Math.max(most, label.length), 0);
  const lines = [
    ...statusFacts(context, status, cleanable).map(([label, value]) => `${label.padEnd(11)} ${value}`),
    '',
    ...rows.map(({ label, bytes, why }) => `${label.padEnd(width)}${formatSize(bytes).padStart(9)}  ${why}`.trimEnd()),
  ];
  return { status, cleanable, lines, autoPrune: describeAuto(status) };
}

export interface History {
  journal: string;
  totals: Totals;
  entries: JournalEntry[];
  unreadableLines: number;
}

export async function history(context: Context, { limit }: { limit?: number } = {}): Promise<History> {
  // The survey journals any sessions that have vanished since the last one.
  await survey(context);
  return {
    journal: journalPath(context.records),
    totals: { ...readTotals(context.records), counted: undefined },
    ...readJournal(context.records, limit),
  };
}

function headline({ operation, to, items, freedBytes, interrupted }: JournalEntry, owner: string): string {
  if (operation === 'compact') return t`Compact: freed ${formatSize(freedBytes ?? 0)}`;
  const amountOf = (some: typeof items): string =>
    describeAmount({ counts: countKinds(some), bytes: totalBytes(some) });
  const [what, leftovers] = [amountOf(items), items.filter((item) => !isSession(item))];
  const names: Record<typeof operation, string> = {
    prune: t`Prune`,
    delete: t`Delete`,
    clean: t`Clean`,
    sweep: t`Auto-prune`,
    'free-space': t`Free Up Space`,
    restore: t`Restore`,
    'empty-trash': t`Empty Trash`,
    expire: t`Trash expiry`,
    vanished: t`Vanished`,
    archive: t`Archive`,
    'delete-archive': t`Delete from Archive`,
    forget: t`Forget`,
    trim: t`Trim`,
  };
  const effects: Record<JournalEntry['to'], string> = {
    trash: items.some(({ kind }) => kind === 'lock')
      ? t`moved ${what} to the trash, except stale locks, which were deleted`
      : t`moved ${what} to the trash`,
    archive:
      leftovers.length === 0
        ? t`archived and removed ${what}`
        : t`archived and removed ${amountOf(items.filter(isSession))}, and permanently deleted ${amountOf(leftovers)}`,
    store: t`put back ${what}`,
    nowhere: t`permanently deleted ${what}`,
    unknown: t`${what} disappeared, most likely deleted by ${owner}`,
  };
  return `${names[operation]}: ${effects[to]}${interrupted ? t`, and was interrupted` : ''}`;
}

/** A heading for a journal entry, and a line for each of its first items. */
export function describeEntry(entry: JournalEntry, owner: string): { heading: string; lines: string[] } {
  const lines = entry.items.slice(0, ITEMS_SHOWN).flatMap(({ id, bytes, reasons, title }) => {
    const why = describePastReasons(reasons);
    const first = `  ${formatSize(bytes).padStart(7)}  ${oneLine(title ?? id, 120)}${why && ` (${why})`}`;
    return title === undefined ? first : [first, `${' '.repeat(11)}${oneLine(id)}`];
  });
  if (entry.items.length > ITEMS_SHOWN)
    lines.push(t`  …and ${formatCount(entry.items.length - ITEMS_SHOWN)} more, all named in the journal`);
  return { heading: `${formatLocalTime(Date.parse(entry.at))}  ${headline(entry, owner)}`, lines };
}

function historyLines({ store }: Context, { journal, totals, entries, unreadableLines }: History): string[] {
  const removed = describeKinds({
    [store.sessionKind ?? 'session']: totals.removedSessions,
    leftover: totals.removedLeftovers,
    rows: totals.removedRows,
  });
  const entryLines = (entry: JournalEntry): string[] => {
    const { heading, lines } = describeEntry(entry, store.owner);
    return ['', heading, ...lines];
  };
  return [
    oneLine(store.spansProjects ? t`History of ${store.ref.name}` : t`History of ${store.ref.name} (${store.owner})`),
    '',
    t`Removed   ${removed}; ${formatCount(totals.restored)} restored since`,
    t`Freed     ${formatSize(totals.freedBytes)}`,
    t`Runs      ${formatCount(totals.sweeps)} of auto-prune`,
    t`Vanished  ${countOf(store.sessionKind ?? 'session', totals.vanished)}`,
    t`Journal   ${oneLine(journal)}`,
    ...(unreadableLines > 0 ? [t`          ${lineCount(unreadableLines)} of the journal could not be read.`] : []),
    ...(entries.length === 0 ? ['', t`Nothing has been removed or restored yet.`] : entries.flatMap(entryLines)),
  ];
}

export const historyReport = async (context: Context, request: { limit?: number }): Promise<string[]> =>
  historyLines(context, await history(context, request));
