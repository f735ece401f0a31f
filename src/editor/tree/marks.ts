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

/** A warning sign takes the place of a row's usual icon. */
export const iconOrWarning = (id: string, hasTrouble: boolean) => (hasTrouble ? iconOfMark('atRisk') : icon(id));

export const marksOf = (has: Partial<Record<Mark, boolean>>): Mark[] =>
  (Object.keys(MARKS) as Mark[]).filter((mark) => has[mark]);
export const iconOfMark = (mark: Mark): vscode.ThemeIcon => icon(MARKS[mark].icon, MARKS[mark].color);
export const wordsOfMarks = (marks: readonly Mark[]): string[] => marks.map((mark) => MARKS[mark].word());

/** The first two capitals of a name such as "Claude Code", or else its first two letters. */
export const badgeOf = (agent: string): string =>
  /^(\p{Lu}).*?(\p{Lu})/u.exec(agent)?.slice(1).join('') ?? agent.slice(0, 2);

/** A row can take a colour and a badge only through an address. This one names both, so it never needs an update. */
export function decorationOf(mark: Mark | undefined, badge = ''): vscode.Uri | undefined {
  const color = mark && MARKS[mark].color?.startsWith('list.') ? MARKS[mark].color : '';
  return color || badge ? vscode.Uri.from({ scheme: SCHEME, path: `/${color}:${badge}` }) : undefined;
}

export const registerMarks = (): vscode.Disposable =>
  vscode.window.registerFileDecorationProvider({
    provideFileDecoration({ scheme, path }) {
      const [color, badge] = scheme === SCHEME ? path.slice(1).split(':') : [];
      if (!color && !badge) return undefined;
      return { color: color ? new vscode.ThemeColor(color) : undefined, badge: badge || undefined };
    },
  });
