import { fileURLToPath } from 'node:url';
import { t } from '@vscode/l10n';
import { Backlog, drain } from '../../core/backfill/batches';
import { calendarOf, type Calendar, type Range } from '../../core/backfill/calendar';
import { byDay, oldestLineFirst, snippetOf, type Candidate, type Pending } from '../../core/backfill/candidates';
import { digestBlock, TOP_LINES } from '../../core/backfill/diary';
import { isFileSource } from '../../core/backfill/links';
import { OUTCOMES, type Outcome, type OutcomeCounts } from '../../core/backfill/outcomes';
import { ranked } from '../../core/backfill/scoring';
import { isCancelled, KeeperError } from '../../core/errors';
import { compareText } from '../../core/items';
import { statOf } from '../../system/files';
import { copiesOf } from '../archive/copies';
import { BackfillFiles, type Cursor } from '../records/backfill-files';
import type { Ledger } from '../records/backfill-ledger';
import type { Context } from '../records/context';
import { assertTrusted, withFolderLock } from '../records/locking';
import { makePrivateFolder } from '../records/record-file';
import { sourcesFor, type Vouching } from './named-files';
import { failedReading, readSource, withoutReworded, type Source } from './sources';

export interface BackfillRequest extends Range, Vouching {
  mode: 'preview' | 'digest' | 'apply';
  oneBatch?: boolean;
  ids?: string[];
}

export interface Backfill {
  mode: BackfillRequest['mode'];
  days: { day: string; candidateCount: number; topCandidates: string[] }[];
  candidateCount: number;
  batchCount: number;
  stagedEntries: number;
  writtenDiaryEntries: number;
  /** Lines in the range are still waiting, beyond the day limit or the last batch. */
  hasMore: boolean;
  cancelled: boolean;
  sources: { id: string; outcome: Outcome; why: string | null }[];
  outcomes: OutcomeCounts;
  diary: string;
}

interface Examined extends Omit<Cursor, 'stamp'> {
  id: string;
  stamp: string | null;
  unstored: Pending[];
}

/** Backfill has its own lock, so that reading many logs does not block pinning or pruning. */
function changeBackfill<T>(
  context: Context,
  change: (files: BackfillFiles, ledger: Ledger) => T | Promise<T>,
): Promise<T> {
  assertTrusted(context);
  const files = new BackfillFiles(context.records);
  makePrivateFolder(files.folder);
  return withFolderLock(context, files.folder, () => {
    files.tidy();
    if (files.state.read()?.rollingBack) files.erase(files.openLedger());
    return change(files, files.openLedger());
  });
}

export function backfill(context: Context, request: BackfillRequest): Promise<Backfill> {
  if (!context.store.transcripts)
    throw new KeeperError('unsupported', t`${context.store.owner} keeps no transcripts in this store.`);
  const calendar = calendarOf(request);
  if (request.mode !== 'preview')
    return changeBackfill(context, (files, ledger) => run(context, request, calendar, files, ledger));
  const files = new BackfillFiles(context.records);
  return run(context, request, calendar, files, files.openLedger());
}

async function run(
  context: Context,
  request: BackfillRequest,
  calendar: Calendar,
  files: BackfillFiles,
  ledger: Ledger,
): Promise<Backfill> {
  const { mode, ids, oneBatch } = request;
  files.assertWhole(ledger);
  const state = files.state.read();
  const stored = state?.rollingBack ? [] : ledger.batches.flat();
  const cursors = new Map(state?.cursors.map((cursor) => [cursor.key, cursor]));
  const named = ids && new Set(ids);
  const sources = (await sourcesFor(context, request))
    .filter(({ id }) => named?.has(id) ?? true)
    .sort((a, b) => compareText(a.key, b.key));
  const examined = await examine(context, sources, calendar, cursors, stored);
  const waiting = examined.map(({ unstored }) => unstored.filter(({ day }) => calendar.includes(day)));
  const result = { batchCount: 0, stagedEntries: 0, writtenDiaryEntries: 0, cancelled: false };

  let shown: [string, Candidate[]][];
  let hasMore: boolean;
  if (mode === 'apply') {
    const backlog = new Backlog(waiting, calendar.limitDays);
    const [total, before] = [backlog.remaining, ledger.batches.length];
    await drain(backlog, oneBatch ? 1 : Infinity, async (batch) => {
      context.job.progress(total - backlog.remaining, total);
      await context.job.pause();
      return ledger.append(batch) - before;
    }).catch((error: unknown) => {
      if (!isCancelled(error)) throw error;
      result.cancelled = true;
    });
    const kept = ledger.batches.slice(before).flat();
    const hashes = new Set(kept.map(({ hash }) => hash));
    for (const source of examined) {
      source.unstored = source.unstored.filter(({ hash }) => !hashes.has(hash));
      const { key, stamp, outcome, why, unstored } = source;
      if (stamp !== null && unstored.length === 0 && outcome !== 'unreadable')
        cursors.set(key, { key, stamp, outcome, why });
      else cursors.delete(key);
    }
    Object.assign(result, files.publish(ledger, [...cursors.values()]), { batchCount: ledger.batches.length - before });
    [shown, hasMore] = [byDay(kept), kept.length < total];
  } else {
    // A digest covers the whole day, so it includes stored lines, whose sessions may be gone.
    const earlier = mode === 'digest' ? stored.filter(({ day }) => calendar.includes(day)) : [];
    const days = byDay([...earlier, ...waiting.flat().sort(oldestLineFirst)]);
    [shown, hasMore] = [days.slice(0, calendar.limitDays), days.length > calendar.limitDays];
    if (mode === 'digest') result.writtenDiaryEntries = files.addToDiary(await eachDay(context, shown, digestBlock));
  }

  const days = await eachDay(result.cancelled ? undefined : context, shown, (day, lines) => ({
    day,
    candidateCount: lines.length,
    topCandidates: ranked(lines)
      .slice(0, TOP_LINES)
      .map(({ line }) => snippetOf(line)),
  }));
  const candidateCount = days.reduce((sum, day) => sum + day.candidateCount, 0);
  return { ...result, ...outcomesOf(examined), mode, days, candidateCount, hasMore, diary: files.diary };
}

async function eachDay<T>(
  context: Context | undefined,
  days: [string, Candidate[]][],
  make: (day: string, lines: Candidate[]) => T,
): Promise<T[]> {
  const made: T[] = [];
  for (const [day, lines] of days) {
    await context?.job.pause();
    made.push(make(day, lines));
  }
  return made;
}

/** Skips reading a source whose stamp still matches its cursor. */
async function examine(
  { job }: Context,
  sources: readonly Source[],
  calendar: Calendar,
  cursors: ReadonlyMap<string, Cursor>,
  stored: readonly Candidate[],
): Promise<Examined[]> {
  const [isStored, met] = [new Set(stored.map(({ hash }) => hash)), new Set<string>()];
  const wording = ({ source, text }: Candidate): string => `${source}\n${text}`;
  const said = new Set(stored.filter(({ role }) => role === 'user').map(wording));
  const ofFiles = new Map(sources.flatMap(({ id }) => (isFileSource(id) ? [[id, [] as Candidate[]]] : [])));
  for (const line of stored) ofFiles.get(line.source)?.push(line);
  const examined: Examined[] = [];
  for (const [position, source] of sources.entries()) {
    job.progress(position, sources.length);
    await job.pause();
    const { id, key } = source;
    let stamp: string | null = null;
    const read = async () => {
      const cursor = cursors.get(key);
      stamp = source.stamp();
      return cursor?.stamp === stamp ? { ...cursor, lines: [] } : readSource(source, calendar);
    };
    const { outcome, why, lines: all } = await read().catch(failedReading);
    // A prompt from the resume file gets a new hash when the log grows or is cut, so compare it by text.
    const lines = withoutReworded(all, ofFiles.get(id) ?? []).filter(
      (line) => !(line.isRecalled && said.has(wording(line))),
    );
    const unstored = lines.filter(({ hash }) => !isStored.has(hash) && !met.has(hash) && met.add(hash));
    const own = new Set(unstored.map(({ hash }) => hash));
    // If a line is waiting under another copy of this session, this source must not be marked as finished.
    const sharesLines = lines.some(({ hash }) => !isStored.has(hash) && !own.has(hash));
    examined.push({ id, key, stamp: sharesLines ? null : stamp, outcome, why, unstored });
  }
  return examined;
}

/** A session and its archived copies are reported as one source, with the worst of their outcomes. */
function outcomesOf(examined: readonly Examined[]): Pick<Backfill, 'sources' | 'outcomes'> {
  const order: Outcome[] = ['nothing', 'untrusted', 'captured', 'pending', 'unreadable'];
  const worst = new Map<string, Backfill['sources'][number]>();
  for (const { id, why, unstored, outcome: read } of examined) {
    const outcome = unstored.length > 0 && read !== 'unreadable' ? 'pending' : read;
    if (order.indexOf(outcome) >= order.indexOf(worst.get(id)?.outcome ?? 'nothing'))
      worst.set(id, { id, outcome, why });
  }
  const sources = [...worst.values()];
  const counts = OUTCOMES.map((outcome) => [outcome, sources.filter((source) => source.outcome === outcome).length]);
  return { sources, outcomes: Object.fromEntries(counts) as OutcomeCounts };
}

/** The sources of stored or quoted lines that are neither in the store nor in the archive. */
export function lostSources({ store, records }: Context): string[] {
  const copiesById = copiesOf(records);
  const exists = (id: string): boolean =>
    isFileSource(id)
      ? statOf(fileURLToPath(id)) !== undefined
      : copiesById.has(id) || (statOf(store.ref.root) !== undefined && store.has({ id, kind: 'session' }));
  return [...new BackfillFiles(records).sources()].filter((id) => !exists(id));
}

export function rollBack(context: Context): Promise<ReturnType<BackfillFiles['erase']> & { missingSources: string[] }> {
  return changeBackfill(context, (files, ledger) => ({ missingSources: lostSources(context), ...files.erase(ledger) }));
}

/** Removes these sessions' lines from every backfill file. */
export async function forgetInBackfill(context: Context, ids: ReadonlySet<string>): Promise<void> {
  if (ids.size > 0 && statOf(new BackfillFiles(context.records).folder))
    await changeBackfill(context, (files, ledger) => files.forget(ledger, ids));
}
