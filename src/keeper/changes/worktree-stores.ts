import type { StoreRef } from '../../stores/store';
import { isWithin } from '../../system/probes';
import { knownTargets } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { namedIn } from '../library/ids';
import { Library } from '../library/library';
import { adopt, storesInside } from '../machine/finding';
import type { Context } from '../records/context';
import { unlessItFails } from '../../core/errors';
import { statOf } from '../../system/files';

// A subagent in a worktree of its own is in that worktree's store, which lies inside its parent's. Once the worktree is
// gone, its parent's store has it too. So either of them, or both, may hold it.

/** Whether one of the two stores lies inside the other. A former place counts only while no other project has taken it. */
export function isNested(
  { store: { ref }, records }: Context,
  { kind, root }: Pick<StoreRef, 'kind' | 'root'>,
): boolean {
  const own = ref.formerRoot ?? ref.root;
  const vacated = (records.identity.peek()?.formerRoots ?? []).filter((former) => !statOf(former));
  const isInside = [own, ...vacated].some((outer) => root !== outer && isWithin(root, outer));
  return kind === ref.kind && (isInside || (root !== own && isWithin(own, root)));
}

/** It needs no scan, since a project can have had hundreds of worktrees. */
function idsKnownTo(context: Context): Set<string> {
  const recorded = namedIn(context, new Library(context), ['archive', 'trash', 'past']).map(({ id }) => id);
  return new Set([...(context.store.sessionIds?.() ?? []), ...recorded]);
}

/** The subagents that are among `going`, or under one of those, in each store that is nested with this one and can be read. */
export async function subagentsInNestedStores(context: Context, going: ReadonlySet<string>) {
  const { store, target: own, job } = context;
  if (!store.archiving?.parentsOf || store.spansProjects || going.size === 0) return [];
  adopt(context, await storesInside(store.ref));
  let ours: Set<string> | undefined;
  return knownTargets(context).flatMap((target) => {
    const { kind, root, formerRoot = root } = target.store;
    if (!isNested(context, { kind, root: formerRoot })) return [];
    const other = openContext({ ...target, trusted: target.trusted && own.trusted }, job);
    const theirs = unlessItFails(() => idsKnownTo(other));
    if (!theirs) return [];
    const isOuter = isWithin(store.ref.formerRoot ?? store.ref.root, formerRoot);
    const inWorktree = isOuter ? (ours ??= idsKnownTo(context)) : theirs;
    const ids = [...theirs].filter((id) => {
      const parents = store.archiving?.parentsOf?.(id) ?? [];
      const first = parents.at(-1);
      // A worktree that has the whole family is a copy of the project, as when git tracks the sessions.
      return first !== undefined && !inWorktree.has(first) && [id, ...parents].some((each) => going.has(each));
    });
    return ids.length > 0 ? { other, ids } : [];
  });
}
