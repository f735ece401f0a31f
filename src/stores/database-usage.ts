import { t } from '@vscode/l10n';
import { errorSentence } from '../core/errors';
import type { Job } from '../core/job';
import { formatSize, MIB } from '../core/sizes';
import { measure } from '../system/measure';
import type { Category, Note } from './store';

interface Size {
  bytes: number;
  slackBytes: number;
}

/** Splits a database's size into categories. What is neither content nor unused counts as indexes. */
export function shareOut(
  file: string,
  { bytes, slackBytes }: Size,
  sessionBytes: number,
  others: readonly Omit<Category, 'listed' | 'places'>[] = [],
): Category[] {
  let left = bytes;
  return [
    { id: 'unused', bytes: slackBytes, label: t`Unused space`, why: t`Compacting gives it back to the disk.` },
    { id: 'sessions', bytes: sessionBytes, label: t`Sessions`, why: t`Pruned by your limits.` },
    ...others,
    {
      id: 'indexes',
      bytes: Infinity,
      label: t`Indexes and the rest`,
      why: t`They shrink when you prune and then compact the store.`,
    },
  ].flatMap((category) => {
    const share = Math.min(category.bytes, left);
    left -= share;
    return share > 0
      ? { ...category, bytes: share, places: [{ path: file, bytes: share }], listed: category.id === 'sessions' }
      : [];
  });
}

/** With `stat` alone, so it is safe while the database is open. */
export async function measurePlaces(
  paths: readonly string[],
  job: Job,
): Promise<{ places: Category['places']; unmeasured: string | null }> {
  const places: Category['places'] = [];
  let unmeasured: string | null = null;
  for (const path of paths) {
    const { bytes, error } = await measure(path, job);
    if (bytes > 0) places.push({ path, bytes });
    if (error) unmeasured ??= errorSentence(error);
  }
  return { places, unmeasured };
}

export const compactionNotes = ({ bytes, slackBytes }: Size): Note[] =>
  slackBytes > Math.max(8 * MIB, bytes / 4)
    ? [{ text: t`Can be compacted`, detail: t`At least ${formatSize(slackBytes)} is unused.`, remedy: 'compact' }]
    : [];
