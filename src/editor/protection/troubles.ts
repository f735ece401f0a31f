import { t } from '@vscode/l10n';
import { copyCount } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import type { Overview } from '../../keeper/views/overview';
import type { StoreModel } from '../stores/store-model';

export const unacceptedRisk = (overview: Overview | undefined): number =>
  overview && !overview.ownerMayDelete ? overview.here.workAtRisk : 0;

/** Its agent deletes sessions, and none of them is at risk now. */
export const isSafe = ({ features, here }: Overview): boolean => features.savesAtRisk && here.workAtRisk === 0;

export interface Trouble {
  text: string;
  detail: string;
  command?: string;
}

/** What keeps a store's sessions from having good copies, for the sidebar and the status bar. */
export function keepingTroubles({ overview, copyFailure, place }: StoreModel): Trouble[] {
  if (!overview) return [];
  const { copiesDue, uncopyable, damaged, keepEverything } = overview.archive;
  const troubles: (Trouble | false)[] = [
    place.isMissed === true &&
      keepEverything && {
        text: t`Keeping has stopped`,
        detail: t`Its drive is not connected. If the project has moved, relink it.`,
        command: 'relink',
      },
    overview.missingRecords !== null && {
      text: t`Records are missing`,
      detail: overview.missingRecords,
      command: 'startAfresh',
    },
    copiesDue > 0 && copyFailure !== undefined && { text: t`Copying failed`, detail: copyFailure },
    uncopyable > 0 && {
      text: t`${sessionCount(uncopyable)} cannot be copied`,
      detail: t`See the rows marked unreadable.`,
    },
    damaged > 0 && {
      text: t`${copyCount(damaged)} damaged`,
      detail: t`Select this to repair what can be.`,
      command: 'verify',
    },
  ];
  return troubles.filter((trouble) => trouble !== false);
}
