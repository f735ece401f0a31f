import { t } from '@vscode/l10n';
import { copyCount } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import type { StoreModel } from '../stores/store-model';

export interface Trouble {
  text: string;
  detail: string;
  command?: string;
}

/** What keeps a store's sessions from having good copies, for the sidebar and the status bar. */
export function keepingTroubles({ overview, copyFailure, ref }: StoreModel): Trouble[] {
  if (!overview) return [];
  const { copiesDue, uncopyable, damaged, keepEverything } = overview.archive;
  const troubles: (Trouble | false)[] = [
    ref.recordsId !== undefined &&
      keepEverything && {
        text: t`Keeping has stopped`,
        detail: t`The store is missing. Open it where it is now, or relink it.`,
        command: 'relink',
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
