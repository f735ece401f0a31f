import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { countKinds } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback } from '../../core/job';
import { isEarlierCopy, listCopies } from '../archive/copies';
import { assertWhole, copySession } from '../archive/copying';
import { ArchiveWriter } from '../archive/writer';
import { changeStore } from '../library/intent';
import { survey } from '../library/survey';
import type { Context } from '../records/context';
import { deleteArchived, type Doomed } from './deleting-copies';
import { stepsErasingText } from './forget';
import type { Purge } from './trash';

/**
 * For someone who has blanked a key by hand: copies each session and its subagents as they are now, then deletes their
 * other copies, and all that our records took from them. Without `apply`, it only lists those copies.
 */
export async function forgetEarlierCopies(
  context: Context,
  { ids: named, apply }: { ids: string[]; apply?: boolean },
): Promise<Purge & { copies: Doomed[] }> {
  const { records } = context;
  const { library } = await survey(context, { firstHand: true });
  const ids = new Set([...named, ...library.family().subagentsOf(named)].filter((id) => library.copies.has(id)));
  const setbacks = emptyReport();
  for (const id of named)
    if (!ids.has(id)) noteSetback(setbacks, id, new Refusal('missing', t`It is not in the archive.`));
  const inStore = [...ids].flatMap((id) => library.session(id) ?? []);
  const earlierCopies = (): Doomed[] =>
    [...listCopies(records, ids).values()].flatMap((own) =>
      own.filter((copy) => isEarlierCopy(copy, own)).map(({ id, generation }) => ({ id, generation })),
    );
  if (!apply) {
    const behind = inStore
      .filter(({ copy }) => copy !== 'current')
      .flatMap(({ id }) => library.copies.get(id)?.slice(0, 1) ?? []);
    const copies = [...behind.map(({ id, generation }) => ({ id, generation })), ...earlierCopies()];
    return { ...setbacks, unrecorded: null, counts: countKinds([]), freedBytes: 0, copies };
  }
  return changeStore(context, async () => {
    const [writer, before] = [new ArchiveWriter(records), listCopies(records, ids)];
    const copied = await changeEach(inStore, context.job, async (session) =>
      assertWhole(
        await copySession(context, writer, session, before.get(session.id) ?? [], { whole: true, afresh: true }),
      ),
    );
    writer.finish();
    const done = new Set(copied.done);
    for (const { id } of inStore) if (!done.has(id)) ids.delete(id);
    const doomed = earlierCopies();
    const purge = await deleteArchived(context, { items: doomed });
    for (const step of stepsErasingText(context, ids))
      try {
        await step();
      } catch (error) {
        for (const id of ids) noteSetback(setbacks, id, error);
      }
    const deleted = new Set(purge.done);
    const copies = doomed.filter(({ id }) => deleted.has(id));
    return { ...purge, ...mergeReports(purge, { ...copied, done: [] }, setbacks), copies };
  });
}
