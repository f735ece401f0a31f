import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { sentences } from '../core/summaries';
import { describeAdvice, describeDisk } from '../core/words';
import type { Messages } from './messages';
import type { WorkspaceStores } from './workspace-stores';

/** Tells once for each volume that it is low, and what a prune would free. */
export class LowDiskNotice implements vscode.Disposable {
  private readonly told = new Set<string>();
  private readonly subscription: vscode.Disposable;

  constructor(stores: WorkspaceStores, messages: Messages) {
    this.subscription = stores.onDidChange(() => {
      for (const { ref, overview } of stores.all) {
        if (!overview?.low || !overview.disk || this.told.has(overview.disk.id)) continue;
        this.told.add(overview.disk.id);
        messages.warn(sentences(t`The disk is low: ${describeDisk(overview.disk)}.`, describeAdvice(overview.advice)), {
          [t`Review`]: () => vscode.commands.executeCommand('sessionKeeper.prune', { root: ref.root }),
        });
      }
    });
  }

  dispose(): void {
    this.subscription.dispose();
  }
}
