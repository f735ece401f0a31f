import { t } from '@vscode/l10n';
import type { SessionKind } from './items';
import { formatSize, GIB, MIB, type DiskSpace } from './sizes';
import type { Space } from './space';
import { sentences } from './text';
import { DAY, isInFuture } from './times';
import { describeFreeable, describeHolders, describeUnseen } from './wording/space';
import { countOf, describeDisk, formatCount } from './wording/words';

export const SNOOZE_MS = 7 * DAY;

/** A snooze with longer to run than we ever give was written by a clock that was ahead, and does not count. */
export const snoozeEndOf = (until: number, now: number): number | null =>
  now < until && !isInFuture(until - SNOOZE_MS, now) ? until : null;

const CRITICAL_BYTES = 500 * MIB;

/** What a prune would give back. */
export interface Estimate {
  prunableSessions: number;
  totalSessions: number;
  /** What else a prune would take, such as old records of a database. */
  prunableOthers: number;
  reclaimBytes: number;
}

/** A volume that cannot be measured is not low. */
export function isLow(disk: DiskSpace | null): boolean {
  if (!disk || disk.totalBytes <= 0) return false;
  // Half the volume at most, or an empty 1 GB volume would always count as low.
  const floor = Math.min(2 * GIB, disk.totalBytes / 2);
  // Purging takes time, and an agent's write does not wait for it. So the floor must be really free.
  const withPurgeable = disk.freeBytes + (disk.purgeableBytes ?? 0);
  return disk.freeBytes < floor || withPurgeable < Math.min(disk.totalBytes / 10, 20 * GIB);
}

export const isCritical = (disk: DiskSpace | null): boolean => isLow(disk) && (disk?.freeBytes ?? 0) < CRITICAL_BYTES;

export function helps({ prunableSessions, prunableOthers, reclaimBytes }: Estimate, disk: DiskSpace | null): boolean {
  const lowAfterwards = isLow(disk && { ...disk, freeBytes: disk.freeBytes + reclaimBytes });
  return prunableSessions + prunableOthers > 0 && (reclaimBytes >= GIB || !lowAfterwards);
}

/** floor(value × now ÷ then), exact even where the product passes 2^53. */
export const scale = (value: number, now: number, then: number): number =>
  Number((BigInt(value) * BigInt(now)) / BigInt(Math.max(then, 1)));

/** The prunable share of the content, applied to the store's size on disk. */
export const reclaimOf = (storeBytes: number, prunableWeight: number, totalWeight: number): number =>
  totalWeight <= 0 ? 0 : scale(storeBytes, prunableWeight, Math.max(totalWeight, prunableWeight));

/** What can go besides what a prune takes. */
export interface Cleanable {
  leftoverBytes: number;
  checkpointBytes: number;
  /** What only Free Up Space takes. */
  piles: { label: string; bytes: number }[];
}

export function helpsWith(
  estimate: Estimate,
  { leftoverBytes, checkpointBytes }: Cleanable,
  disk: DiskSpace | null,
): boolean {
  const more = leftoverBytes + checkpointBytes;
  return helps(
    {
      ...estimate,
      prunableOthers: estimate.prunableOthers + Math.sign(more),
      reclaimBytes: estimate.reclaimBytes + more,
    },
    disk,
  );
}

export interface LowDiskFacts {
  disk: DiskSpace;
  /** The machine's name, where it is not the one that the user sits at. */
  host?: string;
  storeName: string;
  storeBytes: number | null;
  /** `null` if the store could not be read. */
  estimate: Estimate | null;
  needsCompacting: boolean;
  prunesByOwnRules?: boolean;
  sessionKind?: SessionKind;
  /** What auto-prune would do. `null` once the user has turned it on or off. */
  offer: string | null;
  /** All stores on the volume. Without it, the advice speaks of this store alone. */
  space?: Space;
}

export function describeLowDisk(facts: LowDiskFacts): string {
  const { disk, host, storeName, storeBytes, offer, space } = facts;
  return sentences(
    host === undefined
      ? t`The disk is low: ${describeDisk(disk)}.`
      : t`The disk of ${host} is low: ${describeDisk(disk)}.`,
    space
      ? describeHolders(space)
      : storeBytes !== null && t`The history of ${storeName} takes ${formatSize(storeBytes)}.`,
    space ? describeFreeable(space, (after) => !isLow(after)) : describeEstimate(facts),
    space && describeUnseen(space),
    offer !== null && space && t`In ${storeName}: ${describeEstimate(facts)}`,
    offer,
  );
}

type Advised = Pick<LowDiskFacts, 'estimate' | 'needsCompacting' | 'prunesByOwnRules' | 'sessionKind'> & {
  disk: DiskSpace | null;
};

/** Says what pruning and cleaning would free, or that they would not help. */
export function describeEstimate(
  facts: Advised,
  cleanable: Cleanable = { leftoverBytes: 0, checkpointBytes: 0, piles: [] },
): string {
  const { estimate, disk } = facts;
  const { leftoverBytes, checkpointBytes } = cleanable;
  if (!estimate || leftoverBytes + checkpointBytes === 0) return describePruning(facts);
  return sentences(
    // Whether it is enough is said once, of all parts together.
    describePruning({ ...facts, disk: null }),
    leftoverBytes > 0 && t`Cleaning unused files can free ${formatSize(leftoverBytes)}.`,
    checkpointBytes > 0 &&
      t`Removing the old checkpoints can free ${formatSize(checkpointBytes)}, but rewind will no longer work.`,
    !helpsWith(estimate, cleanable, disk) && t`That is not enough.`,
  );
}

export const describeOwnRules = (): string =>
  t`Only the agent knows what its cleanup would remove. Prune gives you its dry run.`;

function describePruning(facts: Advised): string {
  const { estimate, disk, needsCompacting, sessionKind = 'session' } = facts;
  const count = (n: number): string => countOf(sessionKind, n);
  if (!estimate) return t`The store could not be read, so what pruning would free is unknown.`;
  if (facts.prunesByOwnRules) return describeOwnRules();
  const { prunableSessions, prunableOthers, totalSessions, reclaimBytes } = estimate;
  const size = formatSize(reclaimBytes);
  const compacting = needsCompacting && t`To get the space back, close the agent and compact the store.`;
  if (prunableSessions === 0 && prunableOthers > 0) {
    const frees = helps(estimate, disk)
      ? t`Only old records and unused files can be pruned. That would free about ${size}.`
      : t`Only old records and unused files can be pruned. That would free about ${size}, which is not enough.`;
    return sentences(frees, compacting);
  }
  const elsewhere = isLow(disk) && t`Pruning will not help, but Free Up Space shows what else can go.`;
  if (totalSessions === 0)
    return sentences(
      sessionKind === 'history' ? t`The store has no histories.` : t`The store has no sessions.`,
      elsewhere,
    );
  if (prunableSessions === 0) {
    const none =
      totalSessions === 1
        ? t`Its ${count(1)} is not due for pruning.`
        : t`None of its ${count(totalSessions)} is due for pruning.`;
    return sentences(none, elsewhere);
  }
  return sentences(
    helps(estimate, disk)
      ? t`Pruning ${formatCount(prunableSessions)} of ${count(totalSessions)} can free about ${size}.`
      : t`Pruning can free about ${size} from ${count(prunableSessions)}, which is not enough.`,
    compacting,
  );
}
