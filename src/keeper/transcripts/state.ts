import { pickCopy } from '../archive/copies';
import { isSessionId } from '../archive/wanted';
import { archiveAloneAfter, isInStore, recentLibrary } from '../library/opening';
import { isGrowing, isResumable } from '../library/rows';
import type { Context } from '../records/context';
import { featuresOf } from '../records/features';
import { readOnlyCause } from '../records/locking';
import { isResumeOnly, type TranscriptRef } from './transcripts';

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
  const { store, job } = context;
  const { id, generation } = ref;
  const isWritable = readOnlyCause(context) === null;
  const library = await recentLibrary(context).catch((failure: unknown) => archiveAloneAfter(context, failure));
  const { inStore: session, copies, trashed, isPinned } = library.find(id);
  const copy = pickCopy(copies, generation ?? undefined);
  const copyStamp = copy ? `${copy.generation}@${copy.bytes}` : null;

  if (isInStore(context, id) || (generation == null && (await isResumeOnly(context, id)))) {
    const reader = store.transcripts?.open(id, job);
    // As in the sidebar, a pin whose marker is gone is worth placing again.
    const holdsPin = session?.pin && !(store.pinMarkers && session.risk !== null && !session.isResumeOnly);
    return {
      stamp: generation == null ? [reader?.end, reader?.bytes, session?.fingerprint].join() : copyStamp,
      place: 'store',
      isGrowing: session !== undefined && isGrowing(session, context.now),
      pinning: isWritable && featuresOf(store).pins && isSessionId(context, id) ? (holdsPin ? 'unpin' : 'pin') : null,
      restores: null,
      resumes: session !== undefined && isResumable(context, session),
    };
  }

  const batch = generation == null ? trashed[0]?.batch : undefined;
  const restores = batch ? { batch } : copy && featuresOf(store).restores ? { generation: copy.generation } : null;
  return {
    stamp: copyStamp,
    place: batch ? 'trash' : copy ? 'archive' : 'nowhere',
    isGrowing: false,
    pinning: isWritable && copy && isPinned ? 'unpin' : null,
    restores: isWritable ? restores : null,
    resumes: restores !== null && isWritable && featuresOf(store).resumes,
  };
}
