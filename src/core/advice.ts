import { totalBytes, type Plan } from './items';
import { GIB } from './sizes';

export interface DiskSpace {
  /** Available to this user. */
  freeBytes: number;
  totalBytes: number;
}

export interface Advice {
  prunableSessions: number;
  totalSessions: number;
  reclaimBytes: number;
  helps: boolean;
}

/** A volume that cannot be measured is not low. */
export function isLow(disk: DiskSpace | null): boolean {
  if (!disk || disk.totalBytes <= 0) return false;
  return disk.freeBytes < 2 * GIB || (disk.freeBytes < disk.totalBytes / 10 && disk.freeBytes < 20 * GIB);
}

export function adviceFor(plan: Plan, disk: DiskSpace | null): Advice {
  const reclaimBytes = totalBytes(plan.remove);
  const lowAfterwards = isLow(disk && { ...disk, freeBytes: disk.freeBytes + reclaimBytes });
  return {
    prunableSessions: plan.remove.length,
    totalSessions: plan.keep.length + plan.remove.length,
    reclaimBytes,
    helps: plan.remove.length > 0 && (reclaimBytes >= GIB || !lowAfterwards),
  };
}
