import { stat, statfs } from 'node:fs/promises';
import type { DiskSpace } from '../core/sizes';

export interface Volume extends DiskSpace {
  /** The same for all folders on one volume. */
  id: string;
}

export async function volumeOf(folder: string): Promise<Volume | null> {
  try {
    const [{ bavail, blocks, bsize }, { dev }] = await Promise.all([statfs(folder), stat(folder)]);
    return { id: String(dev), freeBytes: bavail * bsize, totalBytes: blocks * bsize };
  } catch {
    return null;
  }
}
