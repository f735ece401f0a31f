import type { Overview } from '../../keeper/views/overview';

export const unacceptedRisk = (overview: Overview | undefined): number =>
  overview && !overview.ownerMayDelete ? overview.here.workAtRisk : 0;

/** Its agent deletes sessions, and none of them is at risk now. */
export const isSafe = ({ features, here }: Overview): boolean => features.savesAtRisk && here.workAtRisk === 0;
