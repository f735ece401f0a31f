import { errorSentence, throwIfCancelled } from '../../core/errors';
import { compareText } from '../../core/items';
import { documentsOf } from '../library/documents';
import type { Context } from '../records/context';

export type LogCheck = Awaited<ReturnType<typeof checkLogs>>;

/** Reads every log of the store, so that a change in the agent's format is noticed and not silently skipped. */
export async function checkLogs(context: Context) {
  const documents = (await documentsOf(context)).filter(({ generation }) => generation === null);
  const types = new Map<string, { records: number; ids: Set<string> }>();
  /** The sessions that could not be read to their end. */
  const unreadable: { id: string; why: string }[] = [];
  let unreadableLines = 0;
  for (const [place, document] of documents.entries()) {
    context.job.progress(place, documents.length);
    try {
      if (document.problem !== null) throw new Error(document.problem);
      for await (const { unknownTypes = [], badLines } of document.open().read()) {
        // The last line of a live session may be half written.
        unreadableLines += document.isLive ? 0 : badLines;
        for (const type of unknownTypes) {
          const { records = 0, ids = new Set<string>() } = types.get(type) ?? {};
          types.set(type, { records: records + 1, ids: ids.add(document.id) });
        }
      }
    } catch (error) {
      throwIfCancelled(error);
      unreadable.push({ id: document.id, why: errorSentence(error) });
    }
  }
  /** The commonest first. `example` is a session that has one. */
  const unknownTypes = Array.from(types, ([type, { records, ids }]) => {
    const [example = ''] = ids;
    return { type, records, sessions: ids.size, example };
  }).sort((a, b) => b.records - a.records || compareText(a.type, b.type));
  return { sessions: documents.length, unknownTypes, unreadableLines, unreadable };
}
