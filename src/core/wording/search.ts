import { t } from '@vscode/l10n';
import type { Filters } from '../search-filters';
import { oneLine } from '../text';
import { formatLocalTime } from '../times';
import { flatLines } from './layout';
import { formatCount } from './words';

export const hitCount = (n: number): string => (n === 1 ? t`1 hit` : t`${formatCount(n)} hits`);

export function describeNoStore({ project, agent }: Filters): string {
  if (agent === undefined) return t`No known store has the project "${oneLine(project ?? '')}".`;
  if (project === undefined) return t`No known store has the agent "${oneLine(agent)}".`;
  return t`No known store has the agent "${oneLine(agent)}" and the project "${oneLine(project)}".`;
}

interface Origin {
  owner: string;
  project: string;
  at: number | null;
  turn: number;
  isTakenBack: boolean;
  archived: boolean;
}

/** Where and when a hit was said. */
export const factsOfHit = ({ owner, project, at, turn, isTakenBack, archived }: Origin): string[] =>
  flatLines([
    owner,
    project !== owner && project,
    at !== null && formatLocalTime(at).slice(0, 10),
    turn > 0 && t`turn ${turn}`,
    isTakenBack && t`taken back`,
    archived && t`archived`,
  ]);
