import { t } from '@vscode/l10n';
import type { Report } from '../job';
import { sentences } from '../text';
import { formatCount, listOf, sessionCount } from './words';

export interface MovePreview {
  from: string;
  to: string;
  /** Another folder lies at the old path now. */
  isTaken: boolean;
  sessions: { id: string; owner: string; title: string; from: string; to: string; isInUse: boolean }[];
  memoryFiles: number;
  /** How many are only in the archive. */
  archived: number;
  caveats: string[];
}

export type Moved = Report & { memoryFiles: number; whyNothing?: string };

const memoryCount = (count: number): string => (count === 1 ? t`1 memory file` : t`${formatCount(count)} memory files`);

export const movesNothing = ({ sessions, memoryFiles, archived }: MovePreview): boolean =>
  sessions.length + memoryFiles + archived === 0;

export function askAboutMove({ sessions }: MovePreview): string {
  if (sessions.length === 0) return t`Bring the history of an earlier folder to this one?`;
  const [count, agents] = [
    formatCount(sessions.length),
    listOf([...new Set(sessions.map(({ owner }) => owner))].sort()),
  ];
  return sessions.length === 1
    ? t`Bring 1 ${agents} session to this folder?`
    : t`Bring ${count} ${agents} sessions to this folder?`;
}

/** What else will happen, and what will not carry over. */
export function describeMove(preview: MovePreview): string[] {
  const { from, isTaken, sessions, memoryFiles, archived, caveats } = preview;
  const inUse = sessions.filter(({ isInUse }) => isInUse).length;
  const facts = sentences(
    movesNothing(preview) && t`There is no session to bring from ${from}.`,
    isTaken && t`A folder lies at ${from}, and the sessions since it was made stay with it.`,
    memoryFiles > 0 && t`The project's memory comes along (${memoryCount(memoryFiles)}).`,
    archived > 0 && t`What is only in the archive (${formatCount(archived)}) will be restored to the new folder.`,
    inUse > 0 && t`What is in use (${sessionCount(inUse)}) is skipped, and moves at Session Keeper's Resume.`,
  );
  return [facts || [], caveats].flat();
}

export function describeMoved({ done, memoryFiles, whyNothing }: Moved, folder: string): string {
  const what = listOf([sessionCount(done.length), ...(memoryFiles > 0 ? [memoryCount(memoryFiles)] : [])]);
  return whyNothing ?? t`Moved ${what} to ${folder}.`;
}
