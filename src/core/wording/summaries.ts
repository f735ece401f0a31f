import { t } from '@vscode/l10n';
import { describeOutcomes, type OutcomeCounts } from '../backfill/outcomes';
import { countsAny, type KindCounts, type RowCounts, type SessionKind } from '../items';
import type { Report, Settled } from '../job';
import { formatSize } from '../sizes';
import { oneLine, sentences } from '../text';
import { formatLocalTime } from '../times';
import { describeReadOnlyCopies, describeRenewal, describeUnseenPin, type Agent } from './agents';
import { flatLines } from './layout';
import { describeForks } from './losses';
import {
  copyCount,
  countOf,
  describeKinds,
  describeRows,
  formatCount,
  itemCount,
  projectCount,
  rowCount,
  sessionCount,
} from './words';

// What an operation did, in the same words for the editor and the command line.

export function describeSetbacks(report: Report & { unrecorded?: string | null }): string {
  const { skipped, failed, cancelled, unrecorded } = report;
  const describe = (one: string, many: string, setbacks: Report['failed']): string | false => {
    const messages = new Set(setbacks.map(({ message }) => message));
    const count = setbacks.length === 1 ? one : many;
    return setbacks.length > 0 && (messages.size === 1 ? `${count}. ${[...messages].join()}` : `${count}.`);
  };
  return sentences(
    cancelled && t`Cancelled before the end.`,
    describe(t`1 item was skipped`, t`${itemCount(skipped.length)} were skipped`, skipped),
    describe(t`1 item failed`, t`${itemCount(failed.length)} failed`, failed),
    unrecorded && t`The journal could not be updated. ${unrecorded}`,
  );
}

interface Removed extends Report {
  counts: KindCounts;
  rows?: RowCounts;
  trashedBytes?: number;
  freedBytes: number;
  batch?: string | null;
  archivedBytes?: number | null;
  /** Rows were deleted from a database, whose file is as large as before. */
  awaitsCompacting?: boolean;
  backfilled?: OutcomeCounts | null;
}

export function describeRemoval(removal: Removed): string {
  if (removal.done.length === 0) return t`Nothing was removed.`;
  const { lock, ...others } = removal.counts;
  return sentences(
    countsAny(others) && describeFate({ ...removal, counts: { ...others, lock: 0 } }),
    lock > 0 && t`Deleted ${countOf('lock', lock)}.`,
    describeRows(removal.rows ?? {}),
    removal.backfilled && t`Backfilled first. ${describeOutcomes(removal.backfilled)}`,
  );
}

export const describeExpiry = (expired: Removed): string =>
  sentences(t`Some trash had expired.`, describeRemoval(expired));

function describeFate(removal: Removed): string {
  const { batch, trashedBytes = 0, freedBytes, archivedBytes, counts, awaitsCompacting } = removal;
  const what = describeKinds(counts);
  if (batch) {
    const moved = t`Moved ${what} (${formatSize(trashedBytes)}) to the trash.`;
    return sentences(moved, archivedBytes != null && t`The archive has a copy of each session.`);
  }
  if (awaitsCompacting)
    return sentences(
      archivedBytes == null ? t`Permanently deleted ${what}.` : t`Archived ${what} in ${formatSize(archivedBytes)}.`,
      t`The space returns when you compact the store.`,
    );
  if (archivedBytes == null) return t`Permanently deleted ${what}, freeing ${formatSize(freedBytes)}.`;
  const archived = t`Archived ${sessionCount(counts.session)} in ${formatSize(archivedBytes)}, freeing ${formatSize(freedBytes)}.`;
  return sentences(archived, counts.leftover > 0 && t`Deleted ${describeKinds({ ...counts, session: 0 })}.`);
}

export function describeCompaction(sizes: Record<'before' | 'after' | 'pendingBytes', number>): string {
  const { before, after, pendingBytes } = sizes;
  if (pendingBytes > 0)
    return t`Compacted to ${formatSize(after - pendingBytes)}, but the database takes ${formatSize(after)} for now.`;
  return after < before
    ? t`Compacted from ${formatSize(before)} to ${formatSize(after)}, freeing ${formatSize(before - after)}.`
    : t`Compacting freed nothing. The database takes ${formatSize(after)}.`;
}

const describeSettled = ({ moved, left }: Settled = { moved: [], left: [] }, owner: string): string =>
  sentences(
    moved.length > 0 && t`${owner} now finds ${sessionCount(moved.length)} in the project's new folder.`,
    left[0] && sentences(t`${owner} may not list ${itemCount(left.length)} in the project yet.`, left[0].message),
  );

/** Only a restore from the archive has the lists that are optional here. */
interface Restored extends Report {
  pinned: string[];
  counts: KindCounts;
  filledIn?: string[];
  withEarlierTurns?: string[];
  withDamagedCopy?: string[];
  otherCopies?: unknown[];
  lacks?: string[];
  withOldPin?: string[];
  stillAtRisk?: number;
  whyNothing?: string;
  settled?: Settled;
  resumeFiles?: { restored: string[]; left: string[] };
}

export function describeRestore(report: Restored, agent: Agent): string {
  const { done, pinned, counts, settled, whyNothing, stillAtRisk = 0 } = report;
  const {
    filledIn = [],
    withEarlierTurns = [],
    withDamagedCopy = [],
    otherCopies = [],
    lacks = [],
    withOldPin = [],
  } = report;
  const { restored = [], left = [] } = report.resumeFiles ?? {};
  const { owner } = agent;
  const resumable = restored.length > 0 && t`${owner} can resume ${sessionCount(restored.length)} again.`;
  if (done.length === 0) return resumable || (whyNothing ?? t`Nothing was restored.`);
  return sentences(
    (countsAny(counts) || filledIn.length === 0) && t`Restored ${describeKinds(counts)}.`,
    filledIn.length === 1 && t`Put back the missing files of "${oneLine(filledIn.join())}".`,
    filledIn.length > 1 && t`Put back the missing files of ${copyCount(filledIn.length)}.`,
    describeRenewal(agent),
    describePinned(pinned, owner),
    resumable,
    describeSettled(settled, owner),
    left.some((id) => done.includes(id)) &&
      t`${owner} has no room for more resume files, so use Session Keeper's Resume to go on with a restored session.`,
    withOldPin.length > 0 && t`Restored the earlier pin of ${sessionCount(withOldPin.length)}.`,
    stillAtRisk > 0 &&
      t`${owner}'s own cleanup will delete ${formatCount(stillAtRisk)} of them for good, unless its retention settings change or the workspace comes back.`,
    withEarlierTurns.length > 0 && t`The early turns that ${owner} had cut from the log are still in the transcript.`,
    lacks[0] !== undefined && t`Its copy was not whole. ${lacks[0]}`,
    otherCopies.length > 0 &&
      t`Another copy in the archive holds text that this one lacks. You can read it there, or archive this session again and restore that copy.`,
    withDamagedCopy.length > 0 &&
      t`A copy that may hold more turns is damaged, so another was used for ${sessionCount(withDamagedCopy.length)}.`,
  );
}

interface Resumable {
  restored: string[];
  pinned: string[];
  settled: Settled;
  notFound: string | null;
  resumeFile: string | null;
  leftOut: number;
}

/** What had to be done before the agent could resume a session. Empty if nothing was. */
export function describeResumption(resumable: Resumable, owner: string): string {
  const { restored, pinned, resumeFile, leftOut, settled, notFound } = resumable;
  return sentences(
    restored.length > 0 && t`Restored ${sessionCount(restored.length)} first.`,
    describePinned(pinned, owner),
    describeSettled(settled, owner),
    resumeFile === 'restored' && t`Put back the file that ${owner} resumes from.`,
    resumeFile === 'rebuilt' &&
      t`${owner} had deleted the file that it resumes from, so it was rebuilt. Turns taken from the log have prompts and replies, also rewound ones, but no tool calls.`,
    leftOut > 0 && t`The conversation is very long, so its middle is left out.`,
    notFound !== null &&
      t`"${notFound}" was not found. If your shell does not know it either, install ${owner} and try again.`,
  );
}

const describePinned = (pinned: readonly string[], owner: string): string | false =>
  pinned.length > 0 &&
  t`Pinned ${sessionCount(pinned.length)} so that ${owner} does not delete ${pinned.length === 1 ? t`it` : t`them`}.`;

export const describePinning = (count: number, kind: SessionKind, agent: Agent): string =>
  count === 0 ? t`Nothing was pinned.` : sentences(t`Pinned ${countOf(kind, count)}.`, describeUnseenPin(agent));

export const describeCopying = ({ done }: Report, owner: string): string =>
  sentences(t`Copied ${sessionCount(done.length)}.`, describeReadOnlyCopies(owner));

export function describeUnpinning(report: Report, kind: SessionKind): string {
  if (report.done.length > 0) return t`Unpinned ${countOf(kind, report.done.length)}.`;
  return describeSetbacks(report) ? t`Nothing was unpinned.` : t`Nothing was unpinned, because there was no pin.`;
}

export function describeReindex(
  report: Report & {
    pinned: string[];
    indexedRows: number;
    indexSaved: boolean;
    isOurIndexOnly?: boolean;
    ownerIndexRows?: number;
    updated?: string[];
  },
  owner: string,
): string {
  const nothing = report.isOurIndexOnly
    ? t`Rebuilt our search index, and left the files of ${owner} as they are.`
    : describeSetbacks(report)
      ? t`Nothing was repaired.`
      : t`Nothing needed repair.`;
  const { ownerIndexRows, updated = [] } = report;
  if (ownerIndexRows !== undefined) return t`Rebuilt the index of ${owner}, with ${rowCount(ownerIndexRows)}.`;
  return sentences(
    report.done.length > 0 ? t`Repaired ${sessionCount(report.done.length)}.` : nothing,
    updated.length > 0 && t`Brought ${sessionCount(updated.length)} up to date.`,
    describePinned(report.pinned, owner),
    !report.cancelled && report.indexedRows > 0 && t`The search index is up to date.`,
    !report.indexSaved && t`The search index could not be saved, so searching reads the sessions themselves.`,
  );
}

export const describeCompletion = ({ done, pinned }: Report & { pinned: string[] }, owner: string): string =>
  sentences(t`Marked ${sessionCount(done.length)} as completed.`, describePinned(pinned, owner));

export const describePendingIn = (folder: string | null | undefined): string | false =>
  Boolean(folder) && t`The second place ${folder ?? ''} could not be reached. Its copies are deleted once it can be.`;

interface Forgotten extends Report {
  partlyForgotten: string[];
  resumeFiles: string[];
  otherFiles: string[];
  forks?: string[];
  awaitsCompacting?: boolean;
  pendingIn?: string | null;
}

export function describeForgetting(report: Forgotten, owner: string): string {
  const { done, partlyForgotten, resumeFiles, otherFiles, forks = [], awaitsCompacting, pendingIn } = report;
  return sentences(
    done.length > 0 && t`Forgot ${sessionCount(done.length)}.`,
    partlyForgotten.length > 0 &&
      t`Deleted ${sessionCount(partlyForgotten.length)} from the store, but Session Keeper still has copies. Run "session-keeper forget" to delete those.`,
    done.length + partlyForgotten.length === 0 && t`Nothing was forgotten.`,
    describePendingIn(pendingIn),
    awaitsCompacting && t`Deleted text can stay in the database file until you compact the store.`,
    resumeFiles.length > 0 && t`${owner}'s resume file still contains the conversation: ${resumeFiles.join(', ')}`,
    forks.length > 0 && `${describeForks(forks.length)} ${forks.join(', ')}.`,
    otherFiles.length > 0 && t`These files may contain parts of the conversation too: ${otherFiles.join(', ')}`,
  );
}

export const describeKeepEverything = (copied: number): string =>
  t`Keep Everything is on, and has copied ${sessionCount(copied)}. Nothing is copied while the editor is closed, unless the timer is on.`;

export const describeKeepingOff = (): string => t`Keep Everything is off. The copies made so far stay.`;

export const describeMachineKeeping = (on: boolean): string =>
  on
    ? t`Keep Everything is on for every known store, and for those found or opened later.`
    : t`Keep Everything is off for every project on this machine. The copies made so far stay.`;

export const describeUnavailable = (store: { name: string; root: string; formerRoot?: string }): string =>
  t`${store.name} is unavailable: ${store.formerRoot ?? store.root} may be on a drive that is not connected.`;

export function describeFinding(finding: { count: number; added: unknown[]; unreadable: string[] }): string {
  const { count, added, unreadable } = finding;
  return sentences(
    count === 0
      ? t`Found no project with agent history.`
      : added.length === 0
        ? t`Found ${projectCount(count)}, and none is new.`
        : added.length === count
          ? t`Found ${count === 1 ? t`1 new project` : t`${formatCount(count)} new projects`}.`
          : t`Found ${projectCount(count)}, ${formatCount(added.length)} of them new.`,
    unreadable.length === 1 && t`${unreadable[0] ?? ''} could not be read.`,
    unreadable.length > 1 &&
      t`${formatCount(unreadable.length)} folders could not be read, such as ${unreadable[0] ?? ''}.`,
  );
}

export const describeDropping = (place: string, { what, archive }: { what: string; archive: string | null }): string =>
  what === 'folder'
    ? t`${place} is no longer looked through. The stores found there stay on the list.`
    : sentences(
        what === 'gone'
          ? t`${place} is off the list until it comes back.`
          : t`${place} is off the list, and is no longer read, copied or pruned. Nothing in it was changed.`,
        archive !== null && t`Its archived sessions stay in ${archive}.`,
      );

export function describeProof(
  proof: Record<'count' | 'verified' | 'damaged', number> & { lastVerifiedAt: number | null },
): string {
  const { count, verified, damaged, lastVerifiedAt } = proof;
  return flatLines([
    t`${formatCount(verified)} of ${copyCount(count)} verified`,
    damaged > 0 && t`${formatCount(damaged)} damaged`,
    lastVerifiedAt !== null && t`last at ${formatLocalTime(lastVerifiedAt)}`,
  ]).join(', ');
}

export function describeVerification(found: {
  checked: number;
  repaired: string[];
  damaged: string[];
  deleted: string[];
  mirror: { restored: string[]; resent: string[]; problem: string | null } | null;
}): string {
  const { checked, repaired, damaged, deleted, mirror } = found;
  const [restored, resent] = [new Set(mirror?.restored), mirror?.resent ?? []];
  const remade = repaired.filter((id) => !restored.has(id));
  return sentences(
    mirror?.problem === null
      ? t`Checked ${copyCount(checked)}, here and in the second place.`
      : t`Checked ${copyCount(checked)}.`,
    restored.size > 0 && t`Repaired ${sessionCount(restored.size)} from the second place.`,
    resent.length > 0 && t`Repaired ${sessionCount(resent.length)} in the second place.`,
    remade.length > 0 && t`Made a new copy of ${sessionCount(remade.length)}, in place of a damaged one.`,
    deleted.length > 0 && t`Deleted the damaged files of ${sessionCount(deleted.length)}.`,
    damaged.length > 0 && t`Damage remains in ${sessionCount(damaged.length)}.`,
    checked > 0 && [repaired, resent, deleted, damaged].flat().length === 0 && t`No damage was found.`,
    mirror?.problem,
  );
}

export const describeRelink = (
  oldRoot: string,
  { archived, keepEverything, needsApproval }: { archived: number; keepEverything: boolean; needsApproval: boolean },
): string =>
  sentences(
    t`This store now has the records of ${oldRoot}, with ${sessionCount(archived)} in the archive.`,
    keepEverything && t`Keep Everything is on.`,
    needsApproval && t`Auto-prune is paused until you approve it again.`,
  );

export const describeFreshStart = (): string =>
  t`Session Keeper goes on without the missing records. Check the pins and Keep Everything before you prune.`;

export function describeReplaced(exports: readonly { replaced: number }[]): string | false {
  const count = exports.reduce((total, { replaced }) => total + replaced, 0);
  return count > 0 && t`This replaced the earlier export of ${sessionCount(count)}.`;
}
