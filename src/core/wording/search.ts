import { t } from '@vscode/l10n';
import type { Filters } from '../search-filters';
import { oneLine } from '../text';
import { formatCount } from './words';

export const hitCount = (n: number): string => (n === 1 ? t`1 hit` : t`${formatCount(n)} hits`);

export function describeNoStore({ project, agent }: Filters): string {
  if (agent === undefined) return t`No known store has the project "${oneLine(project ?? '')}".`;
  if (project === undefined) return t`No known store has the agent "${oneLine(agent)}".`;
  return t`No known store has the agent "${oneLine(agent)}" and the project "${oneLine(project)}".`;
}
