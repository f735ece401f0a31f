import { t } from '@vscode/l10n';
import * as vscode from 'vscode';

const SCHEME = 'session-keeper-row';

/** A row's states, the most pressing first. Each has an icon and a word, so that none relies on colour. */
const MARKS = {
  atRisk: { icon: 'warning', word: () => t`at risk`, color: 'list.warningForeground' },
  unreadable: { icon: 'question', word: () => t`unreadable`, color: 'list.errorForeground' },
  damaged: { icon: 'error', word: () => t`damaged copy`, color: 'list.errorForeground' },
  archived: { icon: 'archive', word: () => t`archived`, color: 'list.deemphasizedForeground' },
  pinned: { icon: 'pinned', word: () => t`pinned`, color: undefined },
  live: { icon: 'pulse', word: () => t`live`, color: 'charts.green' },
  kept: { icon: 'shield', word: () => t`kept`, color: undefined },
  due: { icon: 'watch', word: () => t`due for pruning`, color: undefined },
};
export type Mark = keyof typeof MARKS;

export const icon = (id: string, color?: string): vscode.ThemeIcon =>
  new vscode.ThemeIcon(id, color === undefined ? undefined : new vscode.ThemeColor(color));

export const marksOf = (has: Partial<Record<Mark, boolean>>): Mark[] =>
  (Object.keys(MARKS) as Mark[]).filter((mark) => has[mark]);
export const iconOfMark = (mark: Mark): vscode.ThemeIcon => icon(MARKS[mark].icon, MARKS[mark].color);
export const wordsOfMarks = (marks: readonly Mark[]): string[] => marks.map((mark) => MARKS[mark].word());

/** A row's text can take a colour only through an address. This one names the mark, so it never needs an update. */
export const uriOfMark = (mark: Mark | undefined): vscode.Uri | undefined =>
  mark && MARKS[mark].color?.startsWith('list.') ? vscode.Uri.from({ scheme: SCHEME, path: `/${mark}` }) : undefined;

export const registerMarks = (): vscode.Disposable =>
  vscode.window.registerFileDecorationProvider({
    provideFileDecoration({ scheme, path }) {
      const color = scheme === SCHEME && Object.entries(MARKS).find(([mark]) => path === `/${mark}`)?.[1].color;
      return color ? { color: new vscode.ThemeColor(color) } : undefined;
    },
  });
