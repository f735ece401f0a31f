import { indexById, isSession, type Item } from '../../core/items';
import { isWorkWithoutCopy } from '../../core/plan';
import type { Loss } from '../../core/wording/losses';
import type { Copy } from '../archive/copy';
import { Library } from '../library/library';
import { titleOfItem } from '../library/pages';
import { survey } from '../library/survey';
import { isKeptElsewhere, listTrash } from '../library/trash';
import type { Context } from '../records/context';
import { previewForgetting } from './forget';
import { tickedIn, type Ticks } from './previews';
import { chooseCopies, type ArchiveChoice } from './restoring';
import { chooseTrash, type TrashChoice } from './trash';

const TITLES_SHOWN = 8;

export type Deletion =
  | { of: 'preview'; token: string; ticks: Ticks }
  | { of: 'due' }
  | { of: 'forget'; ids: string[] }
  | ({ of: 'trash' } & TrashChoice)
  | ({ of: 'archive' } & ArchiveChoice);

interface Doomed extends Pick<Item, 'id' | 'kind' | 'title'> {
  batch?: string;
  isLastCopy: boolean;
}

/** Names what a deletion would take. `copiesGoing` are sessions whose archived copies are deleted along with it. */
export async function lossOf(context: Context, deletion: Deletion & { copiesGoing?: string[] }): Promise<Loss> {
  const { library, doomed } = await doomedBy(context, deletion);
  const copiesGoing = new Set(deletion.copiesGoing);
  const ids = indexById(doomed);
  const named = doomed.filter(({ id }) => !library.parentsOf(id).some((parent) => ids.has(parent)));
  return {
    count: doomed.length,
    titles: named
      .sort((a, b) => Number(isSession(b)) - Number(isSession(a)))
      .slice(0, TITLES_SHOWN)
      .map((item) => titleOfItem(context, item)),
    subagents: doomed.length - named.length,
    withoutCopy: doomed.filter(({ id, isLastCopy }) => isLastCopy || copiesGoing.has(id)).length,
  };
}

async function doomedBy(context: Context, deletion: Deletion): Promise<{ library: Library; doomed: Doomed[] }> {
  if (deletion.of === 'due' || deletion.of === 'preview') {
    const { plan, sessions } = deletion.of === 'due' ? await survey(context) : tickedIn(deletion.token, deletion.ticks);
    const withoutCopy = indexById(sessions.filter(isWorkWithoutCopy));
    const doomed = plan.remove.toReversed().map((item) => ({ ...item, isLastCopy: withoutCopy.has(item.id) }));
    return { library: new Library(context, sessions), doomed };
  }
  const library = new Library(context);
  const isLastOfSession = ({ id, label, generation }: Copy): boolean =>
    label?.cutFront !== undefined ||
    generation !== library.copies.get(id)?.[0]?.generation ||
    !context.store.has({ id, kind: 'session' });
  const session = (id: string, title: string | null | undefined, isLastCopy: boolean): Doomed => ({
    id,
    kind: 'session',
    title: title ?? id,
    isLastCopy,
  });
  const doomed =
    deletion.of === 'archive'
      ? chooseCopies(context, deletion).map((copy) => session(copy.id, copy.label?.title, isLastOfSession(copy)))
      : deletion.of === 'forget'
        ? (await previewForgetting(context, deletion)).sessions.map(({ id, title }) => session(id, title, false))
        : chooseTrash(await listTrash(context), deletion).map((item) => ({
            ...item,
            isLastCopy: isSession(item) && !item.reasons.includes('empty') && !isKeptElsewhere(item, library.copies),
          }));
  return { library, doomed };
}
