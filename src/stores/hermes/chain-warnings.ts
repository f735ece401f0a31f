import { t } from '@vscode/l10n';
import { oneLine } from '../../core/text';
import { formatCount, sessionCount } from '../../core/wording/words';
import type { Note } from '../store';
import type { Selection } from './selection';

// Some builds judge each session by its own pin and age, and overlook its chain. No help text tells them apart.

/** More would not fit a dialog. The count in the first check covers the rest. */
const MOST_NAMED = 8;

/** By id first, as Hermes' dry run lists them. */
function named(chained: Selection['chained']): string[] {
  const lines = chained
    .slice(0, MOST_NAMED)
    .map(({ id, title, isPinned }) => `${oneLine(id)}${isPinned ? ` (${t`pinned`})` : ''}: ${oneLine(title, 36)}`);
  return chained.length > MOST_NAMED ? [...lines, t`and ${formatCount(chained.length - MOST_NAMED)} more`] : lines;
}

/** The count also catches builds that ignore pins, or that measure age in another way. */
export function dryRunChecks({ dueCount, chained }: Selection): string[] {
  const tooMany = t`Stop if the dry run lists more than ${sessionCount(dueCount)}: some Hermes builds delete what this preview keeps.`;
  if (chained.length === 0) return [tooMany];
  const any = t`Stop also if it lists any of these. They stay only as parts of a compressed conversation that is pinned or still in use:`;
  return [tooMany, [any, ...named(chained).map((line) => `• ${line}`)].join('\n')];
}

/** For Hermes' auto-prune, which has no dry run. */
export const chainNotes = ({ chained }: Selection): Note[] =>
  chained.length === 0
    ? []
    : [
        {
          text: t`Hermes may delete ${sessionCount(chained.length)} that Prune keeps`,
          detail: t`In some builds, auto-prune also deletes the old parts of a compressed conversation that is pinned or still in use. Turn it off to be sure of keeping ${named(chained).join('; ')}.`,
        },
      ];
