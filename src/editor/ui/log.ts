import * as vscode from 'vscode';
import { errorSentence, isCancelled } from '../../core/errors';

export type Log = Pick<vscode.LogOutputChannel, 'info' | 'warn' | 'error' | 'dispose'> & {
  show(): void;
  /** For background work, whose errors nobody waits for. A cancellation is none. */
  failure: (error: unknown) => void;
};

/** The channel is made at the first message, which keeps it out of activation. */
export function createLog(): Log {
  let channel: vscode.LogOutputChannel | undefined;
  const open = (): vscode.LogOutputChannel =>
    (channel ??= vscode.window.createOutputChannel('Session Keeper', { log: true }));
  return {
    info: (message) => open().info(message),
    warn: (message) => open().warn(message),
    error: (message, ...details: unknown[]) => open().error(message, ...details),
    failure(error) {
      if (!isCancelled(error)) open().error(errorSentence(error));
    },
    show: () => open().show(),
    dispose: () => channel?.dispose(),
  };
}
