import { t } from '@vscode/l10n';
import { oneLine } from '../text';
import { formatCount } from './words';

/** What a deletion would remove, for its confirmation dialog. */
export interface Loss {
  /** Subagents included. */
  count: number;
  /** The first few, without the subagents that go with their parents. */
  titles: string[];
  subagents: number;
  /** Sessions that hold work of which no copy will be left. */
  withoutCopy: number;
}

export function describeLoss({ count, titles, subagents, withoutCopy }: Loss): string[] {
  const unnamed = count - subagents - titles.length;
  return [
    ...titles.map((title) => `• ${oneLine(title, 80)}`),
    unnamed > 0 && t`…and ${formatCount(unnamed)} more`,
    subagents > 0 && (subagents === 1 ? t`…and 1 subagent` : t`…and ${formatCount(subagents)} subagents`),
    withoutCopy > 0 &&
      (withoutCopy === 1
        ? t`1 session has no other copy.`
        : t`${formatCount(withoutCopy)} sessions have no other copy.`),
  ].filter((line) => line !== false);
}

export const describeForks = (count: number): string =>
  count === 1
    ? t`1 fork holds the same text, and stays:`
    : t`${formatCount(count)} forks hold the same text, and stay:`;

export const describeFilesGoing = (count: number, owner: string): string =>
  count === 1
    ? t`1 other file of ${owner}'s holds the text, and is deleted:`
    : t`${formatCount(count)} other files of ${owner}'s hold the text, and are deleted:`;
