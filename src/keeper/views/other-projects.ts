import type { Placeable, Placement } from '../../core/groups';
import { compareText, groupBy, totalBytes } from '../../core/items';
import { inProject } from '../library/projects';
import type { Context } from '../records/context';

/** A row of the sidebar, for a project outside the workspace that has sessions in a shared store. */
export interface ProjectRow {
  /** `null` stands for all sessions that name no project. */
  folder: string | null;
  count: number;
  bytes: number;
  atRisk: number;
  updatedAt: number;
}

type Placed = Placeable & { project: string | null; isAtRisk: boolean };

/** Sets apart the sessions of other projects. A subagent counts towards the project of the row that it is under. */
export function splitByProject<T extends Placed>(
  { store, target, dataFolder }: Context,
  placements: Placement<T>[],
): { here: Placement<T>[]; elsewhere: Map<string | null, Placement<T>[]> } {
  if (!store.spansProjects) return { here: placements, elsewhere: new Map() };
  const isHere = inProject(dataFolder, target.folders);
  const byId = new Map(placements.map((placement) => [placement.member.id, placement]));
  const projectOf = ({ member, under }: Placement<T>): string | null => {
    const above = under === null ? undefined : byId.get(under);
    return above ? projectOf(above) : member.project;
  };
  const elsewhere = groupBy(placements, projectOf);
  const here = placements.filter((placement) => isHere(projectOf(placement)));
  for (const project of elsewhere.keys()) if (isHere(project)) elsewhere.delete(project);
  return { here, elsewhere };
}

/** The project that was last worked in comes first. */
export const projectRows = (elsewhere: ReadonlyMap<string | null, Placement<Placed>[]>): ProjectRow[] =>
  Array.from(elsewhere, ([folder, placements]) => {
    const members = placements.map(({ member }) => member);
    return {
      folder,
      count: members.length,
      bytes: totalBytes(members),
      atRisk: members.filter(({ isAtRisk }) => isAtRisk).length,
      updatedAt: members.reduce((latest, { updatedAt }) => Math.max(latest, updatedAt ?? 0), 0),
    };
  }).sort((a, b) => b.updatedAt - a.updatedAt || compareText(a.folder ?? '', b.folder ?? ''));
