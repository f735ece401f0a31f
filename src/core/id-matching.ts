import { t } from '@vscode/l10n';
import { KeeperError } from './errors';

/** Something that a user can name by its id. */
export interface Candidate {
  id: string;
  /** The sessions that it is a subagent of, as far as they are known. */
  parents?: readonly string[];
  /** The time that decides which one is `latest`. */
  time?: number | null;
}

export const LATEST = 'latest';
/** No id that we print is shorter. */
export const SHORTEST = 8;
/** Needs no quotes in a shell, and cannot be taken for a flag. */
const EASY_TO_TYPE = /^\w[\w.-]*$/;

/** What the user may mean: the one with that id, else the latest, else all whose id begins or ends that way. */
export function matchesOf<T extends Candidate>(given: string, candidates: readonly T[]): T[] {
  if (given === '') return [];
  const exact = candidates.find(({ id }) => id === given);
  if (exact) return [exact];
  if (given === LATEST) return latestOf(candidates);

  const matches = new Map<string, T>();
  for (const candidate of candidates) {
    const { id } = candidate;
    if ((id.startsWith(given) || id.endsWith(given)) && !matches.has(id)) matches.set(id, candidate);
  }
  // A subagent's id can begin with its parent's. A prefix that matches both means the parent.
  const matchesThroughParent = ({ id, parents = [] }: T): boolean =>
    !id.endsWith(given) && parents.some((parent) => parent !== id && id.startsWith(parent) && matches.has(parent));
  return [...matches.values()].filter((match) => !matchesThroughParent(match));
}

/** A subagent can write after its parent's last turn, but it is not the conversation that the user had last. */
function latestOf<T extends Candidate>(candidates: readonly T[]): T[] {
  const ids = new Set(candidates.map(({ id }) => id));
  return candidates
    .filter(({ time, parents = [] }) => time != null && !parents.some((parent) => ids.has(parent)))
    .sort((a, b) => (b.time ?? 0) - (a.time ?? 0))
    .slice(0, 1);
}

/** Shortens an id to the shortest suffix that no other id begins or ends with. `undefined` for an unknown id. */
export function shortenerFor(ids: ReadonlySet<string>): (id: string) => string | undefined {
  const byLength = new Map<number, Map<string, number>>();
  const countsAt = (length: number): Map<string, number> => {
    const counts = byLength.get(length) ?? new Map<string, number>();
    if (!byLength.has(length))
      for (const id of ids)
        for (const part of [id.slice(0, length), id.slice(-length)]) counts.set(part, (counts.get(part) ?? 0) + 1);
    byLength.set(length, counts);
    return counts;
  };
  return (id) => {
    if (!ids.has(id)) return undefined;
    for (let length = SHORTEST; length < id.length; length++) {
      const end = id.slice(-length);
      if (EASY_TO_TYPE.test(end) && countsAt(length).get(end) === 1) return end;
    }
    return id;
  };
}

export interface Titled extends Candidate {
  /** A title can cost a read of the log. */
  title: () => string | undefined;
}

export class AmbiguousId extends KeeperError {
  constructor(
    given: string,
    readonly matches: readonly Titled[],
  ) {
    super(
      'ambiguous',
      t`"${given}" matches ${matches.length} ids, so nothing was done. Give more of the one you mean.`,
    );
  }
}

export function onlyMatch<T extends Titled>(given: string, matches: readonly T[]): T | undefined {
  if (matches.length > 1) throw new AmbiguousId(given, matches);
  return matches[0];
}
