import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeRisk } from '../../core/wording/agents';
import { countOf, formatCount } from '../../core/wording/words';
import type { Overview } from '../../keeper/views/overview';
import { SECTION } from '../settings';
import { unacceptedRisk } from '../status-bar';
import { icon, iconOfMark } from './marks';
import type { NodeOf } from './nodes';
import { abilities, facts, tooltip } from './session-item';

function remedyFor({ features }: Overview): string {
  if (features.retentionHint) return t`Pin them, or turn on Keep Everything, to keep a copy.`;
  return features.prunesItself
    ? t`To keep them, pin them or turn off auto-prune.`
    : t`To keep them, pin them or turn on Keep Everything.`;
}

/** Says how many sessions are at risk and how many are pinned. A click shows only those, and another shows all again. */
export function summaryItem({ filter }: NodeOf<'summary'>, overview: Overview): vscode.TreeItem {
  const { here, features, readOnly, archive } = overview;
  const atRisk = unacceptedRisk(overview);
  const tellsOfRisk = atRisk > 0 || (features.savesAtRisk && here.workAtRisk === 0);
  const item = new vscode.TreeItem(
    atRisk > 0
      ? t`${countOf(features.sessionKind, atRisk)} at risk`
      : tellsOfRisk
        ? t`No sessions at risk`
        : t`${countOf(features.sessionKind, here.pinned)} pinned`,
  );
  item.description = facts(tellsOfRisk && here.pinned > 0 && t`${formatCount(here.pinned)} pinned`);
  item.iconPath = atRisk > 0 ? iconOfMark('atRisk') : icon(tellsOfRisk ? 'shield' : 'pinned');
  const [command, title] = filter
    ? ['showAll', t`Select this to show all sessions again.`]
    : atRisk > 0
      ? ['showAtRisk', t`Select this to show only the sessions at risk.`]
      : here.pinned > 0
        ? ['showPinned', t`Select this to show only the pinned sessions.`]
        : [];
  if (command && title) item.command = { title, command: `${SECTION}.${command}` };
  item.tooltip = tooltip(atRisk > 0 ? [describeRisk(atRisk, overview), remedyFor(overview)] : [], [title]);
  const canHelp = readOnly === null && atRisk > 0;
  item.contextValue = abilities('summary', {
    savable: canHelp && features.savesAtRisk,
    keepsSome: canHelp && features.archives && !archive.keepEverything,
  });
  return item;
}
