import type { CopyRecord } from './inventory';
import type { Label } from './label';

/** A session as it was at one time. */
export interface Copy extends Omit<CopyRecord, 'label'> {
  id: string;
  path: string;
  /** `null` if the copy is from a newer release, or was damaged before we first read it. */
  label: Label | null;
  /** All of its files on disk, with the parts that it shares. */
  bytes: number;
  problem: string | null;
  isNewer: boolean;
  /** Set for version 1. */
  tar?: TarCopy;
}

/** One file of a copy of version 1. It holds the log from the byte `logFrom` on. */
export interface TarFile {
  name: string;
  bytes: number;
  label: (Label & { logFrom?: number }) | null;
  verifiedAt: number | null;
  problem?: string;
  isNewer?: boolean;
}

export interface TarCopy {
  /** The main file, then those that add to its log. Each has the session's other files as they were at its time. */
  pieces: TarFile[];
  /** What the agent cut from the front of the log. */
  earlier: TarFile[];
}
