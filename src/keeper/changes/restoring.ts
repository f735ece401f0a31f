import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, Refusal } from '../../core/errors';
import { countKinds, indexById } from '../../core/items';
import { changeEach, mergeReports, noteSetback, uncancellable, type Report } from '../../core/job';
import { describeReadOnlyCopies } from '../../core/wording/agents';
import { refusal } from '../../core/wording/refusals';
import { describeUnavailable } from '../../core/wording/summaries';
import type { ShieldedReport } from '../../stores/abilities';
import type { StoreRef } from '../../stores/store';
import { entriesOf, statOf } from '../../system/files';
import { ensureFolders, writeAtomically } from '../../system/writing';
import { archivingOf, copiesBefore, firstTurnOf, resumeFileInCopy } from '../archive/contents';
import { copiesOf, isDamaged, pickCopy } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { unpack } from '../archive/unpacking';
import { isSessionId } from '../archive/wanted';
import { recordShieldingPins } from '../keeping/markers';
import { changeStore, journaled, type Intent } from '../library/intent';
import { Library } from '../library/library';
import { openLibrary } from '../library/opening';
import { momentOf, type Context } from '../records/context';
import { makePrivateFolder } from '../records/record-file';
import { recordsOf } from '../records/store-records';
import { displacement, projectMissing, restoreMemory } from './displaced';
import { settleSessions } from './settling';
import { spareFromSweeps } from './spared';

export interface ArchiveChoice {
  /** Without a generation, the copy with the most history is used. */
  items: { id: string; generation?: number }[];
  /** Use the latest copy instead, as Undo must. */
  latest?: boolean;
  /** The store whose archive holds the items, if that store is gone. */
  from?: StoreRef;
  /** Also put back the items' resume files. A copy that holds nothing else always does. */
  withResumeFiles?: boolean;
  /** Put a resume file back even if the agent will then delete another to make room. */
  evenIfCrowded?: boolean;
}

const notArchived = (): Refusal => new Refusal('missing', t`It is not in the archive.`);

/** Reads the archive that holds the items. */
const readingFor = (context: Context, { from }: ArchiveChoice): Context =>
  from?.recordsId === undefined ? context : { ...context, records: recordsOf(context.dataFolder, from.recordsId) };

export function chooseCopies(context: Context, choice: ArchiveChoice): Copy[] {
  const [{ items }, copiesById] = [choice, copiesOf(readingFor(context, choice).records)];
  return items.flatMap(
    ({ id, generation }) => pickCopy(copiesById.get(id)?.slice(0, choice.latest ? 1 : Infinity), generation) ?? [],
  );
}

/** The chosen copies and those of their kin. A copy of a resume file alone puts nothing into the store. */
function copiesToRestore(context: Context, choice: ArchiveChoice) {
  const [chosen, placeOf] = [chooseCopies(context, choice), displacement(context)];
  const copies = indexById(chosen.filter((copy) => placeOf(copy) === undefined));
  const library = new Library(readingFor(context, choice));
  const related = library
    .family(['archive'])
    .withAbsentKin(copies.keys(), (id) => !context.store.has({ id, kind: 'session' }))
    .slice(copies.size)
    .sort();
  for (const copy of chooseCopies(context, { ...choice, items: related.map((id) => ({ id })) }))
    copies.set(copy.id, copy);
  const resumeOnly = [...copies.values()].filter(({ label }) => label?.isResumeOnly);
  for (const { id } of resumeOnly) copies.delete(id);
  return {
    copiesById: library.copies,
    copies,
    resumeOnly,
    displaced: chosen.filter((copy) => placeOf(copy) !== undefined),
  };
}

function restoreDisplaced(context: Context, choice: ArchiveChoice, copies: readonly Copy[]): Promise<Report> {
  const placeOf = displacement(context);
  return changeEach(copies, context.job, (copy) => {
    const project = placeOf(copy);
    if (!project) throw projectMissing(copy);
    return restoreMemory(readingFor(context, choice), copy, project);
  });
}

/** Puts sessions back into the store, with their subagents and the sessions that they need. Their archives stay. */
export async function restoreArchived(context: Context, choice: ArchiveChoice) {
  const { store } = context;
  const archiving = archivingOf(context);
  const receive = archiving.receive?.bind(archiving);
  if (!receive) throw new KeeperError('unsupported', describeReadOnlyCopies(store.owner));
  const project = path.dirname(store.ref.root);
  if (!statOf(project))
    throw new KeeperError(
      'no-project',
      t`${path.dirname(store.ref.formerRoot ?? store.ref.root)} is gone. Open the project where it is now, and restore into that.`,
    );
  // The project's folder may be only the place where its drive is mounted.
  if (context.records.identity.peek()?.signs?.isWholeDrive && entriesOf(project).length === 0)
    throw new KeeperError('no-store', describeUnavailable(store.ref));
  if (!statOf(store.ref.root)) {
    const { copies, displaced } = copiesToRestore(context, choice);
    if (copies.size + displaced.length > 0) ensureFolders(project, [path.basename(store.ref.root)]);
  }

  return changeStore(context, async () => {
    // These are chosen under the lock, since another process may replace a copy while we wait for it.
    const { copiesById, copies, resumeOnly, displaced } = copiesToRestore(context, choice);
    const ids = [...copies.keys()];
    spareFromSweeps(context, ids);
    const reason = t`${store.owner} would have deleted it after it was restored from the archive`;
    const items: Intent['items'] = [...copies.values()]
      .filter(({ id }) => isSessionId(context, id) && !store.has({ id, kind: 'session' }))
      .map(({ id, label }) => ({
        id,
        kind: 'session',
        bytes: label?.bytes ?? null,
        reasons: ['chosen'],
        title: label?.title,
      }));
    const unpackCopy = (id: string, folder: string) =>
      unpack(readingFor(context, choice), copies.get(id) as Copy, folder);
    const { moved, ...report } = await journaled(context, { operation: 'restore', to: 'store', items }, () =>
      receive(ids, unpackCopy, reason, momentOf(context, store.parsePolicy({}))),
    );
    // Asking again for a session that is already back still brings its resume file.
    const withFile = ({ id }: { id: string }): boolean =>
      copies.has(id) ? choice.withResumeFiles === true && store.has({ id, kind: 'session' }) : true;
    const files = await restoreResumeFiles(context, { ...choice, items: choice.items.filter(withFile) });
    // Where the resume file is all that a copy holds, what became of that file is what became of the session.
    const alone = files.done.filter((id) => !copies.has(id));
    report.done.push(...alone);
    report.skipped = [
      ...report.skipped.filter(({ id }) => !files.done.includes(id) && !files.skipped.some((each) => each.id === id)),
      ...files.skipped.filter(({ id }) => !report.done.includes(id)),
    ];
    report.failed.push(...files.failed);
    report.cancelled ||= files.cancelled;
    Object.assign(report, mergeReports(report, await restoreDisplaced(context, choice, displaced)));
    const answered = new Set([...report.done, ...[...report.skipped, ...report.failed].map(({ id }) => id), ...ids]);
    for (const { id } of choice.items.filter((item) => !answered.has(item.id)))
      noteSetback(report, id, resumeOnly.some((copy) => copy.id === id) ? refusal('exists') : notArchived());
    recordShieldingPins(context, report.pinned, reason);
    const [absent, used] = [indexById(items), indexById([...displaced, ...copies.values()])];
    const restored = report.done.flatMap((id) => used.get(id) ?? []);
    const idsWhere = (test: (copy: Copy, all: readonly Copy[]) => boolean): string[] =>
      restored.flatMap((copy) => (test(copy, copiesById.get(copy.id) ?? []) ? copy.id : []));
    return {
      ...report,
      settled: await settleSessions(context, [...new Set([...report.done, ...files.done])]),
      counts: countKinds([...moved, ...alone.map((id) => ({ id, kind: 'session' as const }))]),
      resumeFiles: { restored: files.done, left: files.skipped.map(({ id }) => id) },
      /** The titles of what only got files back: other history, and sessions that were still in the store. */
      filledIn: restored.flatMap(({ id, label }) => (absent.has(id) ? [] : (label?.title ?? []))),
      /** Their earliest turns exist only in the archive, because the agent cut them from the log. */
      withEarlierTurns: idsWhere(
        (copy, all) => copy.label?.cutFront !== undefined || cutCopiesOf(copy, all).length > 0,
      ),
      otherCopies: restored.flatMap((copy) => fullerCopies(copy, copiesById.get(copy.id))),
      /** Why the copies that were restored are not whole. */
      lacks: [...new Set(restored.flatMap(({ label }) => label?.lacks ?? []))],
      /** They have a damaged copy which may hold more. */
      withDamagedCopy: idsWhere(({ label }, all) =>
        all.some((other) => isDamaged(other) && (other.label?.turns ?? Infinity) > (label?.turns ?? 0)),
      ),
      withOldPin: await withOldPin(context, report),
    };
  });
}

const cutCopiesOf = (copy: Copy, all: readonly Copy[]): Copy[] =>
  copy.label ? copiesBefore({ ...copy.label, firstTurn: firstTurnOf(copy) }, all) : [];

/** A copy stays only while it holds something that the later ones lack. Cut turns are named apart, since the transcript shows them. */
function fullerCopies(restored: Copy, all: readonly Copy[] = []) {
  const others = all.filter((copy) => copy.file !== restored.file && !cutCopiesOf(restored, all).includes(copy));
  return others.flatMap(({ id, generation, label, problem }) =>
    label && problem === null && !label.isResumeOnly
      ? { id, copy: generation, turns: label.turns, bytes: label.bytes, archivedAt: label.archivedAt }
      : [],
  );
}

/** The sessions that had been unpinned, but whose copy brought an old pin marker back. */
async function withOldPin(context: Context, { done, pinned }: ShieldedReport): Promise<string[]> {
  const known = new Set([...pinned, ...context.records.pinsForDisplay().keys()]);
  const unknown = new Set(done.filter((id) => !known.has(id)));
  if (unknown.size === 0) return [];
  const { sessions } = (await openLibrary({ ...context, job: uncancellable })).scan;
  return sessions.filter(({ id, pin }) => pin?.by === 'user' && unknown.has(id)).map(({ id }) => id);
}

/** A conversation can go on in its resume file after its log was last copied, so a later copy of that file alone wins. */
export function copyWithResumeFile(copies: readonly Copy[] = [], generation?: number): Copy | undefined {
  const [latest] = copies;
  const goesOn = generation === undefined && latest?.label?.isResumeOnly && !latest.problem;
  const copy = goesOn ? latest : pickCopy(copies, generation);
  return copy?.label?.companionStamp ? copy : undefined;
}

export function writeResumeFile(file: string, bytes: Buffer): void {
  makePrivateFolder(path.dirname(file));
  writeAtomically(file, bytes);
}

/** Puts back the agent's resume files, which live outside the store. Never overwrites one. */
export function restoreResumeFiles(context: Context, choice: ArchiveChoice): Promise<Report> {
  const { resumeFiles, archiving, owner } = context.store;
  const copiesById = copiesOf(readingFor(context, choice).records);
  return changeEach(choice.items, context.job, async ({ id, generation }) => {
    const copy = archiving?.accepts(id) && copyWithResumeFile(copiesById.get(id), generation);
    const bytes =
      resumeFiles &&
      copy &&
      !statOf(resumeFiles.pathOf(id)) &&
      (await resumeFileInCopy(readingFor(context, choice), copy));
    if (!bytes) return false;
    if (!choice.evenIfCrowded && !resumeFiles.hasRoomFor(bytes.length))
      throw new Refusal(
        'no-room',
        t`${owner} would delete another conversation's resume file to make room for this one. Resume puts it back when you need it.`,
      );
    writeResumeFile(resumeFiles.pathOf(id), bytes);
    return true;
  });
}
