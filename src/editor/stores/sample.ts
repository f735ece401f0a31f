import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { VIEW_ID } from '../tree';
import type { Services } from '../invocation';

export async function trySample({ stores, messages }: Services): Promise<void> {
  await stores.setSample(true);
  await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
  messages.info(
    t`The Sample store is invented and temporary. Pin, prune and undo as you like: nothing real is touched.`,
  );
}
