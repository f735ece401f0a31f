import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isCritical } from '../core/advice';
import { formatSize } from '../core/sizes';
import { describeVerdict, isUrgent } from '../core/verdict';
import { labelOf } from '../core/wording/verdict';
import { countOf } from '../core/wording/words';
import type { Overview } from '../keeper/views/overview';
import type { Services } from './invocation';
import { withoutIcons } from './ui/plain-text';

function describeStore(name: string, { owner, features, here, storeBytes, unmeasured }: Overview): string {
  const size = formatSize(here.bytes) + (unmeasured === null ? '' : '+');
  const count = countOf(features.sessionKind, here.count);
  return features.spansProjects
    ? t`${owner} history of this workspace: ${size}, ${count}. Its whole folder takes ${formatSize(storeBytes)}.`
    : t`${owner} history of ${name}: ${size}, ${count}.`;
}

/** Shows the verdict, and in its tooltip every problem and the size of this workspace's history. */
export function showStatusBar({ stores, verdicts }: Services): vscode.Disposable & { item: vscode.StatusBarItem } {
  const item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  item.name = 'Session Keeper';
  function update(): void {
    const { verdict, hasSubject, state } = verdicts;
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
    const sizes = stores.here.flatMap(({ ref, overview }) => (overview ? describeStore(ref.name, overview) : []));
    item.tooltip = [...(verdict ? describeVerdict(verdict) : []), ...sizes].map(withoutIcons).join('\n');
    item.accessibilityInformation = { label: `Session Keeper: ${verdict?.summary ?? t`Checking history`}` };
    item.show();
  }
  return Object.assign(vscode.Disposable.from(stores.onDidChange(update), verdicts.onDidChange(update), item), {
    item,
  });
}
