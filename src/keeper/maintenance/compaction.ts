import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { isoTime } from '../../core/times';
import type { Compacting, CompactionPreview } from '../../stores/abilities';
import type { Context } from '../context';
import { unsupported } from '../features';
import { countingSpace, type Journaled } from '../records/intent';
import { appendToJournal, type JournalEntry } from '../records/journal';
import { changeStore } from '../locking';

function compactingOf({ store }: Context): Compacting {
  if (!store.compacting) throw unsupported(store, t`compacted`);
  return store.compacting;
}

export const previewCompaction = (context: Context): CompactionPreview => compactingOf(context).preview();

export interface Compaction extends Journaled {
  before: number;
  after: number;
  freedBytes: number;
}

export function compact(context: Context): Promise<Compaction> {
  return changeStore(context, async () => {
    const sizes = await countingSpace(context, () => compactingOf(context).run(context.job));
    const freedBytes = Math.max(0, sizes.before - sizes.after);
    const entry: JournalEntry = { at: isoTime(Date.now()), operation: 'compact', to: 'nowhere', items: [], freedBytes };
    try {
      appendToJournal(context.records, entry);
      return { ...sizes, freedBytes, unrecorded: null };
    } catch (error) {
      return { ...sizes, freedBytes, unrecorded: errorSentence(error) };
    }
  });
}
