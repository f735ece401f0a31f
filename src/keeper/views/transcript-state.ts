import { pickCopy, readCopies } from '../archive/copies';
import type { Context } from '../records/context';
import { featuresOf } from '../records/features';
import { readOnlyCause } from '../records/locking';
import { isResumeOnly, type TranscriptRef } from '../transcripts/transcripts';
import { sidebarRows } from './browse';

/** What an open transcript needs to know to follow its session. None of it costs a read of the log. */
export interface TranscriptState {
  /** Changes when there is something new to read. `null` if there is nothing left to read. */
  stamp: string | null;
  place: 'store' | 'archive' | 'trash' | 'nowhere';
  isGrowing: boolean;
  pinning: 'pin' | 'unpin' | null;
  /** What Restore would bring back. */
  restores: { batch: string } | { generation: number } | null;
  resumes: boolean;
}

export async function transcriptState(context: Context, ref: TranscriptRef): Promise<TranscriptState> {
  const { store, records, job } = context;
  const { id, generation } = ref;
  const isWritable = readOnlyCause(context) === null;
  const copy = pickCopy(readCopies(records, id), generation ?? undefined);
  const copyStamp = copy ? `${copy.generation}@${copy.bytes}` : null;

  if (store.has({ id, kind: 'session' }) || (generation == null && (await isResumeOnly(context, id)))) {
    const { rows } = await sidebarRows(context, { source: { ids: [id] }, order: 'age', limit: 1 });
    const [row] = rows.flatMap((each) => ('session' in each ? each.session : []));
    const reader = store.transcripts?.open(id, job);
    // As in the sidebar, a pin whose marker is gone is worth placing again.
    const isPinned = row?.pin && !(store.pinMarkers && row.risk !== null && !row.isResumeOnly);
    return {
      stamp: generation == null ? [reader?.end, reader?.bytes, row?.fingerprint].join() : copyStamp,
      place: 'store',
      isGrowing: row?.isGrowing ?? false,
      pinning: isWritable && featuresOf(store).pins ? (isPinned ? 'unpin' : 'pin') : null,
      restores: null,
      resumes: row?.resumable ?? false,
    };
  }

  const trashed =
    generation == null ? store.trash.list().filter((entry) => entry.id === id && entry.kind === 'session') : [];
  const batch = trashed
    .map((entry) => entry.batch)
    .sort()
    .at(-1);
  const restores = batch ? { batch } : copy ? { generation: copy.generation } : null;
  return {
    stamp: copyStamp,
    place: batch ? 'trash' : copy ? 'archive' : 'nowhere',
    isGrowing: false,
    pinning: isWritable && copy && records.pinsForDisplay().has(id) ? 'unpin' : null,
    restores: isWritable ? restores : null,
    resumes: restores !== null && isWritable && featuresOf(store).resumes,
  };
}
