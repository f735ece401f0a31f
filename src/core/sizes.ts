import { t } from '@vscode/l10n';

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

/** Most disks give a file its room in blocks of this size. */
const BLOCK_BYTES = 4 * KIB;
export const inWholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return value % 1 === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

/** Binary units, with ties rounded to even so that our figures match Hermes' for the same store. */
export function formatSize(bytes: number | null): string {
  if (bytes === null) return t`unknown size`;
  if (bytes >= GIB) return `${(roundHalfEven((bytes * 10) / GIB) / 10).toFixed(1)} GB`;
  if (bytes >= MIB) return `${roundHalfEven(bytes / MIB)} MB`;
  if (bytes >= KIB) return `${roundHalfEven(bytes / KIB)} KB`;
  return `${Math.max(0, Math.round(bytes))} B`;
}

/** A smaller number without a unit, such as 500, is more likely meant as megabytes. */
const FEWEST_BARE_BYTES = 1_000_000;

/** Reads `2GB`, `1.5 gib` or `500M`, in binary units. Only 0 and a large number of bytes need no unit. */
export function parseSize(text: string): number | null {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([KMGT])(?:i?B)?|B)?$/i.exec(text.trim());
  if (!match || (Number(text) > 0 && Number(text) < FEWEST_BARE_BYTES)) return null;
  const power = match[2] ? 'KMGT'.indexOf(match[2].toUpperCase()) + 1 : 0;
  const bytes = Math.ceil(Number(match[1]) * KIB ** power);
  return Number.isSafeInteger(bytes) ? bytes : null;
}

export interface DiskSpace {
  /** Available to this user. */
  freeBytes: number;
  totalBytes: number;
  /** What macOS would clear by itself to make room, such as caches and local snapshots. Asked only of a disk that looks low. */
  purgeableBytes?: number;
}
