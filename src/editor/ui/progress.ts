import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { formatCount } from '../../core/wording/words';
import type { Handing } from '../../keeper/maintenance/owner-commands';
import type { Operation, RequestOf, ResultOf } from '../../keeper/operations';
import type { CallOptions } from '../../worker/client';
import type { StoreHandle } from '../stores/store-model';
import { withoutLinks } from './plain-text';

/** Progress is delayed so that quick work does not flash a notification. */
const PROGRESS_AFTER_MS = 400;

/** Ends a command whose change only the agent may make. `showingOwnerCommands` catches it. */
export class HandedOver extends Error {
  constructor(
    readonly store: StoreHandle,
    readonly handover: Handing,
  ) {
    super();
  }
}

export async function callWithProgress<K extends Operation>(
  store: StoreHandle,
  title: string,
  operation: K,
  request: RequestOf<K>,
  signal?: AbortSignal,
): Promise<ResultOf<K>> {
  const result = await withProgress(title, (options) => store.call(operation, request, options), signal);
  const { handover } = Object(result) as { handover?: Handing };
  if (handover) throw new HandedOver(store, handover);
  return result;
}

/** Calls the keeper, with progress and Cancel if it takes a while. */
export function withProgress<T>(
  title: string,
  call: (options: CallOptions) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const cancel = new AbortController();
  let show: ((done: number, total: number) => void) | undefined;
  const result = call({
    signal: signal ? AbortSignal.any([signal, cancel.signal]) : cancel.signal,
    onProgress: (done, total) => show?.(done, total),
  });
  const timer = setTimeout(() => {
    const options = { location: vscode.ProgressLocation.Notification, title: withoutLinks(title), cancellable: true };
    void vscode.window.withProgress(options, (progress, token) => {
      let shown = 0;
      show = (done, total) => {
        const percent = Math.max(shown, (100 * done) / total);
        progress.report({
          increment: percent - shown,
          message: t`${formatCount(Math.floor(done))} of ${formatCount(total)}`,
        });
        shown = percent;
      };
      token.onCancellationRequested(() => cancel.abort());
      return result.catch(() => undefined);
    });
  }, PROGRESS_AFTER_MS);
  return result.finally(() => clearTimeout(timer));
}
