import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { changeEach, emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import { isEarlierCopy, listCopies } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { assertWhole, copySession } from '../archive/copying';
import { withWriter } from '../archive/writer';
import { changeStore, type Journaled } from '../library/intent';
import { survey } from '../library/survey';
import { owedDeletions } from '../mirror/mirroring';
import type { Context } from '../records/context';
import { applyProposal } from './apply';
import { eraseText, FORGET } from './forget';
import { proposeDeletingCopies } from './proposals';

type Earlier = Report &
  Journaled & { freedBytes: number; copies: { id: string; generation: number }[]; pendingIn?: string | null };

/**
 * For someone who has blanked a key by hand: copies each session and its subagents as they are now, then deletes their
 * other copies, and all that our records took from them. Without `apply`, it only lists those copies.
 */
export async function forgetEarlierCopies(
  context: Context,
  { ids: named, apply }: { ids: string[]; apply?: boolean },
): Promise<Earlier> {
  const { records } = context;
  const { library } = await survey(context, { firstHand: true });
  const ids = new Set([...named, ...library.family().subagentsOf(named)].filter((id) => library.copies.has(id)));
  const setbacks = emptyReport();
  for (const id of named)
    if (!ids.has(id)) noteSetback(setbacks, id, new Refusal('missing', t`It is not in the archive.`));
  const inStore = [...ids].flatMap((id) => library.session(id) ?? []);
  const earlierCopies = (): Copy[] =>
    [...listCopies(records, ids).values()].flatMap((own) => own.filter((copy) => isEarlierCopy(copy, own)));
  const numbered = (copies: Copy[]): Earlier['copies'] => copies.map(({ id, generation }) => ({ id, generation }));
  if (!apply) {
    const behind = inStore
      .filter(({ copy }) => copy !== 'current')
      .flatMap(({ id }) => library.copies.get(id)?.slice(0, 1) ?? []);
    return { ...setbacks, unrecorded: null, freedBytes: 0, copies: numbered([...behind, ...earlierCopies()]) };
  }
  return changeStore(context, async () => {
    const before = listCopies(records, ids);
    const copied = await withWriter(records, (writer) =>
      changeEach(inStore, context.job, (session) =>
        copySession(context, writer, session, before.get(session.id) ?? [], { whole: true, afresh: true }).then(
          assertWhole,
        ),
      ),
    );
    const done = new Set(copied.done);
    for (const { id } of inStore) if (!done.has(id)) ids.delete(id);
    const doomed = earlierCopies();
    const purge = await applyProposal(context, proposeDeletingCopies(context, doomed), FORGET);
    const deleted = new Set(purge.done);
    const report = mergeReports(purge, { ...copied, done: [] }, setbacks, await eraseText(context, ids));
    const copies = numbered(doomed.filter(({ id }) => deleted.has(id)));
    return { ...purge, ...report, copies, pendingIn: owedDeletions(context) };
  });
}
