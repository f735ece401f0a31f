import { t } from '@vscode/l10n';
import * as vscode from 'vscode';

const SCHEME = 'session-keeper-row';

/** A row's states, the most pressing first. Each has an icon, a letter and a word, so that none relies on colour. */
const MARKS = {
  live: { icon: 'pulse', letter: 'L', word: () => t`live`, color: 'charts.green' },
  atRisk: { icon: 'warning', letter: '!', word: () => t`at risk`, color: 'list.warningForeground' },
  unreadable: { icon: 'question', letter: '?', word: () => t`unreadable`, color: 'list.errorForeground' },
  damaged: { icon: 'error', letter: 'X', word: () => t`damaged copy`, color: 'list.errorForeground' },
  archived: { icon: 'archive', letter: 'A', word: () => t`archived`, color: 'list.deemphasizedForeground' },
  kept: { icon: 'shield', letter: 'K', word: () => t`kept`, color: undefined },
  due: { icon: 'watch', letter: 'D', word: () => t`due`, color: undefined },
};
export type Mark = keyof typeof MARKS;

export const icon = (id: string, color?: string): vscode.ThemeIcon =>
  new vscode.ThemeIcon(id, color === undefined ? undefined : new vscode.ThemeColor(color));

export const marksOf = (has: Partial<Record<Mark, boolean>>): Mark[] =>
  (Object.keys(MARKS) as Mark[]).filter((mark) => has[mark]);
export const iconOfMark = (mark: Mark): vscode.ThemeIcon => icon(MARKS[mark].icon, MARKS[mark].color);
export const describeMarks = (marks: readonly Mark[]): string => marks.map((mark) => MARKS[mark].word()).join(', ');

/** The address holds the marks themselves, so a decoration never needs to be updated. */
export const uriOfMarks = (marks: readonly Mark[]): vscode.Uri | undefined =>
  marks.length === 0 ? undefined : vscode.Uri.from({ scheme: SCHEME, path: `/${marks.join('/')}` });

export const registerMarks = (): vscode.Disposable =>
  vscode.window.registerFileDecorationProvider({
    provideFileDecoration({ scheme, path }) {
      if (scheme !== SCHEME) return undefined;
      const marks = (Object.keys(MARKS) as Mark[]).filter((mark) => path.split('/').includes(mark));
      // The editor shows at most two characters.
      const badge = marks
        .slice(0, 2)
        .map((mark) => MARKS[mark].letter)
        .join('');
      const dimmed = marks.includes('archived') ? new vscode.ThemeColor(MARKS.archived.color) : undefined;
      return { badge, tooltip: describeMarks(marks), color: dimmed };
    },
  });
