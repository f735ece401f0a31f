import { indexById, isSession, type Item, type Session } from '../../core/items';
import { isWorkWithoutCopy } from '../../core/plan';
import type { Loss } from '../../core/wording/losses';
import { copiesOf } from '../archive/copies';
import { parentsOf } from '../archive/kin';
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

interface Doomed {
  id: string;
  isSession: boolean;
  parents: string[];
  isLastCopy: boolean;
  title(): string;
}

/** Names what a deletion would take. `copiesGoing` are sessions whose archived copies are deleted along with it. */
export async function lossOf(context: Context, deletion: Deletion & { copiesGoing?: string[] }): Promise<Loss> {
  const doomed = await doomedBy(context, deletion);
  const copiesGoing = new Set(deletion.copiesGoing);
  const ids = new Set(doomed.map(({ id }) => id));
  const named = doomed.filter(({ parents }) => !parents.some((id) => ids.has(id)));
  return {
    count: doomed.length,
    titles: named
      .sort((a, b) => Number(b.isSession) - Number(a.isSession))
      .slice(0, TITLES_SHOWN)
      .map((each) => each.title()),
    subagents: doomed.length - named.length,
    withoutCopy: doomed.filter(({ id, isLastCopy }) => isLastCopy || copiesGoing.has(id)).length,
  };
}

async function doomedBy(context: Context, deletion: Deletion): Promise<Doomed[]> {
  const { store, records } = context;
  const catalog = copiesOf(records);
  if (deletion.of === 'archive') {
    return chooseCopies(context, deletion).map(({ id, label, generation, earlier }) => ({
      id,
      isSession: true,
      parents: parentsOf(context, catalog, id),
      isLastCopy:
        earlier.length > 0 || generation !== catalog.get(id)?.[0]?.generation || !store.has({ id, kind: 'session' }),
      title: () => label?.title ?? id,
    }));
  }
  if (deletion.of === 'forget') {
    const { sessions } = await previewForgetting(context, deletion);
    return sessions.map(({ id, title }) => ({
      id,
      isSession: true,
      parents: parentsOf(context, catalog, id),
      isLastCopy: false,
      title: () => title ?? id,
    }));
  }
  if (deletion.of === 'trash') {
    return chooseTrash(await listTrash(context), deletion).map((item) => ({
      id: item.id,
      isSession: isSession(item),
      parents: parentsOf(context, catalog, item.id),
      isLastCopy: isSession(item) && !item.reasons.includes('empty') && !isKeptElsewhere(item, catalog),
      title: () => titleOfItem(context, item),
    }));
  }
  const { plan, sessions } = deletion.of === 'due' ? await survey(context) : tickedIn(deletion.token, deletion.ticks);
  return inStore(context, plan.remove.toReversed(), indexById(sessions));
}

const inStore = (context: Context, items: readonly Item[], sessions: ReadonlyMap<string, Session>): Doomed[] =>
  items.map((item) => {
    const session = sessions.get(item.id);
    return {
      id: item.id,
      isSession: isSession(item),
      parents: session?.parentId ? [session.parentId] : [],
      isLastCopy: session !== undefined && isWorkWithoutCopy(session),
      title: () => titleOfItem(context, item),
    };
  });
