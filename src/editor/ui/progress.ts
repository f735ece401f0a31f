import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { formatCount } from '../../core/wording/words';
import type { CallOptions } from '../../worker/client';
import { withoutLinks } from './plain-text';

/** Progress is delayed so that quick work does not flash a notification. */
const PROGRESS_AFTER_MS = 400;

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
