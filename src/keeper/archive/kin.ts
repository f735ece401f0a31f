import { withNeeded } from '../../core/family';
import type { Context } from '../context';
import type { Catalog } from './catalog';

/** The ids that this session's parent could have, whether the session is in the store or only in the archive. */
export function parentsOf({ store }: Context, catalog: Catalog, id: string): string[] {
  const labelled = catalog.get(id)?.[0]?.label?.parentId;
  return labelled === undefined ? (store.archiving?.parentsOf(id) ?? []) : [labelled];
}

export const needsOfCopies = (catalog: Catalog, id: string): string[] =>
  (catalog.get(id) ?? []).flatMap(({ label }) => label?.needs ?? []);

/** Of these sessions, those that some copy which stays points into. */
export function neededByOtherCopies(catalog: Catalog, going: ReadonlySet<string>): Set<string> {
  const staying = [...catalog.keys()].filter((id) => !going.has(id));
  return new Set([...withNeeded(staying, (id) => needsOfCopies(catalog, id))].filter((id) => going.has(id)));
}
