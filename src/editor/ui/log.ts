import * as vscode from 'vscode';

export type Log = Pick<vscode.LogOutputChannel, 'info' | 'warn' | 'error' | 'dispose'> & { show(): void };

/** The channel is made at the first message, which keeps it out of activation. */
export function createLog(): Log {
  let channel: vscode.LogOutputChannel | undefined;
  const open = (): vscode.LogOutputChannel =>
    (channel ??= vscode.window.createOutputChannel('Session Keeper', { log: true }));
  return {
    info: (message) => open().info(message),
    warn: (message) => open().warn(message),
    error: (message, ...details: unknown[]) => open().error(message, ...details),
    show: () => open().show(),
    dispose: () => channel?.dispose(),
  };
}
