import { t } from '@vscode/l10n';
import { errorSentence, Refusal } from '../../core/errors';
import { emptyReport, noteSetback } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { isoTime } from '../../core/times';
import type { Compacting, CompactionPreview } from '../../stores/abilities';
import { changeStore, countingSpace } from '../library/intent';
import type { Context } from '../records/context';
import { unsupported } from '../records/features';
import { appendToJournal, type JournalEntry } from '../records/journal';

function compactingOf({ store }: Context): Compacting {
  if (!store.compacting) throw unsupported(store, t`compacted`);
  return store.compacting;
}

export const previewCompaction = (context: Context): CompactionPreview => compactingOf(context).preview();

/** Space that is still pending counts as skipped, so that every route reports it. */
export function compact(context: Context) {
  return changeStore(context, async () => {
    const sizes = await countingSpace(context, () => compactingOf(context).run(context.job));
    const freedBytes = Math.max(0, sizes.before - sizes.after);
    const result = { ...emptyReport(), ...sizes, freedBytes };
    if (sizes.pendingBytes > 0) {
      const message = t`Another program began to read the database, which holds back ${formatSize(sizes.pendingBytes)}. Close that program, and compact again if the space does not return.`;
      noteSetback(result, context.store.ref.name, new Refusal('pending', message));
    }
    const entry: JournalEntry = { at: isoTime(Date.now()), operation: 'compact', to: 'nowhere', items: [], freedBytes };
    try {
      appendToJournal(context.records, entry);
      return { ...result, unrecorded: null };
    } catch (error) {
      return { ...result, unrecorded: errorSentence(error) };
    }
  });
}
