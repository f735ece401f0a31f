import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isCritical, isLow } from '../core/advice';
import { formatSize } from '../core/sizes';
import { describeRisk } from '../core/wording/agents';
import { countOf, describeDisk, sessionCount } from '../core/wording/words';
import type { Overview } from '../keeper/views/overview';
import { keepingTroubles, unacceptedRisk } from './protection/troubles';
import type { TimerWatch } from './timer/watch';
import { facts, withoutIcons } from './ui/plain-text';
import type { WorkspaceStores } from './stores/workspace-stores';

function describeStore(name: string, { owner, features, here, storeBytes }: Overview): string {
  const [size, count] = [formatSize(here.bytes), countOf(features.sessionKind, here.count)];
  return features.spansProjects
    ? t`${owner} history of this workspace: ${size}, ${count}. Its whole folder takes ${formatSize(storeBytes)}.`
    : t`${owner} history of ${name}: ${size}, ${count}.`;
}

export class StatusBar implements vscode.Disposable {
  readonly item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly timer: TimerWatch,
  ) {
    this.item.name = 'Session Keeper';
    this.subscription = vscode.Disposable.from(
      ...[stores, timer].map((source) => source.onDidChange(() => this.update())),
    );
  }

  dispose(): void {
    this.subscription.dispose();
    this.item.dispose();
  }

  private update(): void {
    const { item } = this;
    const scanned = this.stores.here.flatMap(({ ref, overview }) => (overview ? { ref, overview } : []));
    const failures = this.stores.here.flatMap(({ error }) => error ?? []);
    if (scanned.length + failures.length === 0) return item.hide();

    const sum = (count: (overview: Overview) => number): number =>
      scanned.reduce((total, { overview }) => total + count(overview), 0);
    const isPartial = failures.length > 0 || scanned.some(({ overview }) => overview.unmeasured !== null);
    const size =
      scanned.length === 0
        ? t`History unreadable`
        : t`${formatSize(sum(({ here }) => here.bytes)) + (isPartial ? '+' : '')} of history`;
    const low = this.stores.here.find(({ disk }) => isLow(disk));
    const atRisk = sum(unacceptedRisk);
    const troubles = [
      ...this.stores.here.flatMap((store) => keepingTroubles(store).map(({ text }) => `${store.ref.name}: ${text}.`)),
      ...this.stores.others.copyFailures.map(({ name, message }) => `${name}: ${message}`),
      ...(this.timer.trouble === null ? [] : [this.timer.trouble]),
    ];
    const warning = facts(
      low && t`Low disk`,
      atRisk > 0 && t`${sessionCount(atRisk)} at risk`,
      troubles.length > 0 && t`Copies need attention`,
    );

    item.text = warning ? `$(warning) ${warning}` : `$(history) ${size}`;
    const background = isCritical(low?.disk ?? null)
      ? 'statusBarItem.errorBackground'
      : 'statusBarItem.warningBackground';
    item.backgroundColor = warning ? new vscode.ThemeColor(background) : undefined;
    // `reviewAtRisk` opens the Protection picker, which also offers Free Up Space on a low disk.
    const remedy =
      atRisk > 0 ? 'reviewAtRisk' : low ? 'freeUpSpace' : troubles.length > 0 ? 'protection' : 'showStorage';
    // A command without arguments still works if it is clicked while the item is being updated.
    item.command = `sessionKeeper.${remedy}`;
    const lines = scanned.flatMap(({ ref, overview }) => [
      describeStore(ref.name, overview),
      ...(unacceptedRisk(overview) > 0 ? [describeRisk(overview.here.workAtRisk, overview)] : []),
    ]);
    if (low?.disk) lines.unshift(t`The disk is low: ${describeDisk(low.disk)}.`);
    item.tooltip = [...lines, ...troubles, ...failures].map(withoutIcons).join('\n');
    item.accessibilityInformation = { label: `Session Keeper: ${warning || size}` };
    item.show();
  }
}
