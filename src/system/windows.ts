import * as path from 'node:path';

export const isWindows = process.platform === 'win32';

/** One of Windows' own programs. */
export const systemProgram = (...names: string[]): string =>
  path.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', ...names);
