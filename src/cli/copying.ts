import { errorSentence } from '../core/errors';
import { describeSetbacks } from '../core/wording/summaries';
import { oneLine } from '../core/text';
import { refreshCopies } from '../keeper/archive/upkeep';
import type { Context } from '../keeper/context';
import type { Outcome } from './output';

/** After a command that can pin by itself, in this run or in one that was killed. No editor may be open to make the copy. */
export async function copyingPinned(context: Context, outcome: Outcome): Promise<Outcome> {
  if (!context.store.archiving || context.job.signal.aborted) return outcome;
  const uncopied = await refreshCopies(context).then(
    (report) => describeSetbacks({ ...report, skipped: [] }),
    errorSentence,
  );
  if (uncopied === '') return outcome;
  return {
    json: { ...outcome.json, uncopied },
    lines: () => [...outcome.lines(), oneLine(`Not all pinned sessions have an archived copy yet. ${uncopied}`)],
    troubled: outcome.troubled,
  };
}
