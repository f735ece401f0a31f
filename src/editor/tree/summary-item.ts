import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeVerdict, isUrgent } from '../../core/verdict';
import { describeRisk } from '../../core/wording/agents';
import { problemCount } from '../../core/wording/verdict';
import { countOf, formatCount } from '../../core/wording/words';
import type { Overview } from '../../keeper/views/overview';
import { isSafe, unacceptedRisk } from '../protection/risk';
import { SECTION } from '../settings';
import { facts } from '../ui/plain-text';
import { icon, iconOfMark } from './marks';
import type { NodeOf } from './nodes';
import { abilities, tooltip } from './session-item';

/** The sidebar's first row. A click opens Protection, which has a remedy for each problem. */
export function verdictItem({ verdict }: NodeOf<'verdict'>): vscode.TreeItem {
  const command = { title: t`Protection`, command: `${SECTION}.protection` };
  if (!verdict) return { label: t`Checking history…`, iconPath: icon('loading~spin'), command };
  const { safe, headline, details, problems } = verdict;
  return {
    label: safe ? headline : problemCount(problems.length),
    description: facts(...(safe ? details : [headline, ...details])),
    iconPath: safe ? icon('verified') : icon('warning', problems.some(isUrgent) ? 'list.warningForeground' : undefined),
    tooltip: tooltip(...describeVerdict(verdict).map((line) => [line])),
    contextValue: 'verdict',
    command,
  };
}

function remedyFor({ features }: Overview): string {
  if (features.savesAtRisk && !features.marksPins) return t`Pin them, or turn on Keep Everything, to keep a copy.`;
  return features.prunesItself
    ? t`To keep them, pin them or turn off auto-prune.`
    : t`To keep them, pin them or turn on Keep Everything.`;
}

/** Says how many sessions are at risk and how many are pinned. A click shows only those, and another shows all again. */
export function summaryItem({ filter }: NodeOf<'summary'>, overviews: Overview[]): vscode.TreeItem {
  const risky = overviews.filter((overview) => unacceptedRisk(overview) > 0);
  const atRisk = risky.reduce((sum, overview) => sum + unacceptedRisk(overview), 0);
  const pinned = overviews.reduce((sum, { here }) => sum + here.pinned, 0);
  const kind = overviews.every(({ features }) => features.sessionKind === 'history') ? 'history' : 'session';
  // Where the user has turned the warning off, sessions may be at risk all the same.
  const tellsOfRisk = atRisk > 0 || (overviews.some(isSafe) && overviews.every(({ here }) => here.workAtRisk === 0));
  const item = new vscode.TreeItem(
    atRisk > 0
      ? t`${countOf(kind, atRisk)} at risk`
      : tellsOfRisk
        ? t`No sessions at risk`
        : t`${countOf(kind, pinned)} pinned`,
  );
  item.description = facts(tellsOfRisk && pinned > 0 && t`${formatCount(pinned)} pinned`);
  item.iconPath = atRisk > 0 ? iconOfMark('atRisk') : icon(tellsOfRisk ? 'shield' : 'pinned');
  const [command, title] = filter
    ? ['showAll', t`Select this to show all sessions again.`]
    : atRisk > 0
      ? ['showAtRisk', t`Select this to show only the sessions at risk.`]
      : pinned > 0
        ? ['showPinned', t`Select this to show only the pinned sessions.`]
        : [];
  if (command && title) item.command = { title, command: `${SECTION}.${command}` };
  const risks = risky.map((overview) => [describeRisk(unacceptedRisk(overview), overview), remedyFor(overview)]);
  item.tooltip = tooltip(...risks, [title]);
  const writable = risky.filter(({ readOnly }) => readOnly === null);
  item.contextValue = abilities('summary', {
    savable: writable.some(({ features }) => features.savesAtRisk),
    keepsSome: writable.some(({ features, archive }) => features.archives && !archive.keepEverything),
  });
  return item;
}
