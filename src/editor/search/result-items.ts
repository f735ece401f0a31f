import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { groupBy } from '../../core/items';
import { oneLine } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import { hitCount } from '../../core/wording/search';
import type { Hit } from '../../keeper/search';
import { icon } from '../tree/marks';
import { facts } from '../ui/plain-text';
import { onClick } from '../ui/workbench';

const COUNT_SCHEME = 'session-keeper-hits';
/** A sidebar is narrow, so a row has only this much of what precedes its match. */
const LEAD_LENGTH = 10;

export interface ResultNode {
  item: vscode.TreeItem;
  hit?: Hit;
  parent?: ResultNode;
  children?: ResultNode[];
}

const sessionKeyOf = ({ target, id }: Hit): string => JSON.stringify([target.store.root, id]);
export const keyOf = (hit: Hit): string => `${sessionKeyOf(hit)} ${hit.turn} ${hit.snippet}`;

/** The date and the icon for a turn that was taken back go in front, where a narrow view still shows them. */
function hitItem(hit: Hit): vscode.TreeItem {
  const { snippet, marks, turn, at, isTakenBack } = hit;
  const time = at !== null && formatLocalTime(at);
  const [matchAt = 0] = marks[0] ?? [];
  const space = snippet.slice(0, matchAt).indexOf(' ', matchAt - LEAD_LENGTH - 1);
  const from = matchAt <= LEAD_LENGTH ? 0 : space < 0 ? matchAt : space + 1;
  const front = `${time ? `${time.slice(0, 10)} · ` : ''}${from > 0 ? '…' : ''}`;
  const shift = front.length - from;
  return {
    id: keyOf(hit),
    label: {
      label: front + snippet.slice(from),
      highlights: marks.map(([start, end]) => [start + shift, end + shift]),
    },
    iconPath: isTakenBack ? icon('discard') : undefined,
    description: facts(turn > 0 && t`turn ${turn}`, isTakenBack && t`taken back`),
    tooltip: [snippet, facts(turn > 0 && t`Turn ${turn}`, time, isTakenBack && t`taken back`)].join('\n'),
    command: onClick('openHit', t`Open`, keyOf(hit)),
  };
}

function sessionItem(hit: Hit, count: number): vscode.TreeItem {
  const { title, owner, project, archived } = hit;
  const description = oneLine(facts(project !== owner && project, owner, archived && t`archived`));
  return {
    id: sessionKeyOf(hit),
    label: oneLine(title),
    description,
    tooltip: [oneLine(title), description].join('\n'),
    iconPath: icon(archived ? 'archive' : 'comment-discussion'),
    resourceUri: vscode.Uri.from({ scheme: COUNT_SCHEME, path: `/${count}` }),
    accessibilityInformation: { label: [oneLine(title), description, hitCount(count)].join(', ') },
    collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
  };
}

/** Sessions keep the order of their best hits. Within one, exact hits come first, in the order of the conversation. */
export const sessionNodes = (hits: readonly Hit[]): ResultNode[] =>
  [...groupBy(hits, sessionKeyOf).values()].flatMap((own) => {
    if (!own[0]) return [];
    const parent: ResultNode = { item: sessionItem(own[0], own.length) };
    parent.children = own
      .toSorted((a, b) => Number(b.isExact) - Number(a.isExact) || a.turn - b.turn || a.cursor.offset - b.cursor.offset)
      .map((hit) => ({ item: hitItem(hit), hit, parent }));
    return parent;
  });

export const moreNode = (): ResultNode => ({
  item: { label: t`Show More`, iconPath: icon('ellipsis'), command: onClick('showMoreHits', t`Show More`) },
});

/** Draws each session's count at the right edge, where a long title cannot push it out. A badge has two characters. */
export const registerCounts = (): vscode.Disposable =>
  vscode.window.registerFileDecorationProvider({
    provideFileDecoration({ scheme, path }) {
      if (scheme !== COUNT_SCHEME) return undefined;
      const count = Number(path.slice(1));
      return { badge: count > 99 ? '++' : String(count), tooltip: hitCount(count) };
    },
  });
