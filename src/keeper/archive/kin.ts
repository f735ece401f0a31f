import { withNeeded } from '../../core/family';
import type { Context } from '../records/context';
import type { CopiesById } from './copies';

/** The ids that this session's parent could have, whether the session is in the store or only in the archive. */
export function parentsOf({ store }: Context, catalog: CopiesById, id: string): string[] {
  const labelled = catalog.get(id)?.[0]?.label?.parentId;
  return labelled === undefined ? (store.archiving?.parentsOf(id) ?? []) : [labelled];
}

const needsOfCopies = (catalog: CopiesById, id: string): string[] =>
  (catalog.get(id) ?? []).flatMap(({ label }) => label?.needs ?? []);

/** A session somewhere, and those that it points into. */
interface Needy {
  id: string;
  needs?: readonly string[];
}

export const kinInArchive = (catalog: CopiesById): Needy[] =>
  [...catalog.keys()].map((id) => ({ id, needs: needsOfCopies(catalog, id) }));

export const kinInTrash = ({ store: { trash } }: Context) =>
  (trash.kinOf ? trash.list() : []).map((entry) => {
    const { needs = [], parentId } = trash.kinOf?.(entry) ?? {};
    return { ...entry, needs, parentId };
  });

/** Of the sessions that are `going`, those that one which stays points into, at any remove. */
export function neededAmong(going: ReadonlySet<string>, all: readonly Needy[]): Set<string> {
  const needsById = new Map<string, string[]>();
  for (const { id, needs = [] } of all) needsById.set(id, [...(needsById.get(id) ?? []), ...needs]);
  const staying = [...needsById.keys()].filter((id) => !going.has(id));
  return new Set([...withNeeded(staying, (id) => needsById.get(id))].filter((id) => going.has(id)));
}

/** Returns a function that gives the subagents of some sessions, at any depth. */
export function subagentFinder(
  ids: Iterable<string>,
  parentsOf: (id: string) => string[],
): (parents: Iterable<string>) => Set<string> {
  const subagents = new Map<string, string[]>();
  for (const id of ids)
    for (const parent of parentsOf(id)) if (!subagents.get(parent)?.push(id)) subagents.set(parent, [id]);
  return (parents) =>
    withNeeded(
      [...parents].flatMap((id) => subagents.get(id) ?? []),
      (id) => subagents.get(id),
    );
}

/** The archived subagents of these sessions and the sessions that they need, at any remove, that the store lacks. */
export function absentKinOf(context: Context, catalog: CopiesById, ids: readonly string[]): string[] {
  const subagentsOf = subagentFinder(catalog.keys(), (id) => parentsOf(context, catalog, id));
  const isAbsent = (id: string): boolean => !context.store.has({ id, kind: 'session' });
  const all = withNeeded(ids, (id) => [...needsOfCopies(catalog, id), ...subagentsOf([id])].filter(isAbsent));
  return [...all].slice(ids.length).sort();
}
