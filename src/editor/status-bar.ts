import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isCritical } from '../core/advice';
import { formatSize } from '../core/sizes';
import { describeVerdict, isUrgent } from '../core/verdict';
import { labelOf } from '../core/wording/verdict';
import { countOf } from '../core/wording/words';
import type { Overview } from '../keeper/views/overview';
import type { VerdictWatch } from './protection/verdict-watch';
import type { WorkspaceStores } from './stores/workspace-stores';
import { withoutIcons } from './ui/plain-text';

function describeStore(name: string, { owner, features, here, storeBytes, unmeasured }: Overview): string {
  const [size, count] = [
    formatSize(here.bytes) + (unmeasured === null ? '' : '+'),
    countOf(features.sessionKind, here.count),
  ];
  return features.spansProjects
    ? t`${owner} history of this workspace: ${size}, ${count}. Its whole folder takes ${formatSize(storeBytes)}.`
    : t`${owner} history of ${name}: ${size}, ${count}.`;
}

/** Shows the verdict, and in its tooltip every problem and the size of this workspace's history. */
export class StatusBar implements vscode.Disposable {
  readonly item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly verdicts: VerdictWatch,
  ) {
    this.item.name = 'Session Keeper';
    this.subscription = vscode.Disposable.from(
      ...[stores, verdicts].map((source) => source.onDidChange(() => this.update())),
    );
  }

  dispose(): void {
    this.subscription.dispose();
    this.item.dispose();
  }

  private update(): void {
    const { item } = this;
    const { verdict, hasSubject, state } = this.verdicts;
    if (!hasSubject) return item.hide();

    const [worst] = verdict?.problems ?? [];
    const icon = !verdict ? 'sync~spin' : worst ? 'warning' : 'shield';
    // A low disk stays in view beside a worse problem, since its notice can be silenced.
    const lowDisk = verdict?.problems.find(({ code }) => code === 'low-disk');
    const also = lowDisk && lowDisk !== worst ? ` · ${labelOf(lowDisk)}` : '';
    item.text = `$(${icon}) ${verdict?.headline ?? t`Checking history`}${also}`;
    const stopsWork = lowDisk && state.disks.some(isCritical);
    const background = stopsWork ? 'statusBarItem.errorBackground' : 'statusBarItem.warningBackground';
    item.backgroundColor = worst && isUrgent(worst) ? new vscode.ThemeColor(background) : undefined;
    // A command without arguments still works if it is clicked while the item is being updated.
    item.command = `sessionKeeper.${worst?.code === 'low-disk' ? 'freeUpSpace' : 'protection'}`;
    const sizes = this.stores.here.flatMap(({ ref, overview }) => (overview ? describeStore(ref.name, overview) : []));
    item.tooltip = [...(verdict ? describeVerdict(verdict) : []), ...sizes].map(withoutIcons).join('\n');
    item.accessibilityInformation = { label: `Session Keeper: ${verdict?.summary ?? t`Checking history`}` };
    item.show();
  }
}
