import { t } from '@vscode/l10n';
import { oneLine } from '../../core/text';
import { formatCount, sessionCount } from '../../core/wording/words';
import type { Note } from '../store';
import type { Build } from './schema';
import type { Named, Selection } from './selection';

// Some builds with pins ignore them, or judge each session by its own pin and age. Their columns do not tell them apart.

export const pinWarning = ({ hasPins }: Build): string =>
  hasPins
    ? t`Older Hermes builds ignore pins: yours does if "hermes sessions prune --help" lacks --include-pinned.`
    : t`This build of Hermes has no pins, so it deletes pinned sessions too.`;

/** More would not fit a dialog. The count in the first check covers the rest. */
const MOST_NAMED = 8;

/** By id first, as Hermes' dry run lists them. */
function named(sessions: Named[]): string[] {
  const lines = sessions
    .slice(0, MOST_NAMED)
    .map(({ id, title, isPinned }) => `${oneLine(id)}${isPinned ? ` (${t`pinned`})` : ''}: ${oneLine(title, 36)}`);
  return sessions.length > MOST_NAMED ? [...lines, t`and ${formatCount(sessions.length - MOST_NAMED)} more`] : lines;
}

/** The count also catches builds that ignore pins, or that measure age in another way. */
export function dryRunChecks({ dueCount, chained, stillUsed }: Selection): string[] {
  const list = (heading: string, sessions: Named[]): string[] =>
    sessions.length === 0 ? [] : [[heading, ...named(sessions).map((line) => `• ${line}`)].join('\n')];
  return [
    ...list(
      t`This build of Hermes goes by the day a session began. These would go, although they were used or continued lately:`,
      stillUsed,
    ),
    t`Stop if the dry run lists more than ${sessionCount(dueCount)}: some Hermes builds delete what this preview keeps.`,
    ...list(
      t`Stop also if it lists any of these. They stay only as parts of a compressed conversation that is pinned or still in use:`,
      chained,
    ),
  ];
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
