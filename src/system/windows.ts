import * as path from 'node:path';

export const isWindows = process.platform === 'win32';

/** A flag for `open`. With it, opening fails with EBUSY while another program has the file open, and keeps others out. */
export const NO_SHARING = 0x10000000;

/** One of Windows' own programs. */
export const systemProgram = (...names: string[]): string =>
  path.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', ...names);

/**
 * On Windows an agent's commands are written for PowerShell, which unlike cmd.exe never takes a bare name for a program
 * in the working folder. Elsewhere the usual shell serves.
 */
export const agentShell = (): string | undefined =>
  isWindows ? systemProgram('WindowsPowerShell', 'v1.0', 'powershell.exe') : undefined;
