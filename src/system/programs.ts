import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import * as path from 'node:path';
import which from 'which';
import { unquotable, type Invocation } from '../core/shell';
import { oneLine } from '../core/text';
import { MINUTE } from '../core/times';
import { subfoldersOf } from './files';
import { isWindows } from './windows';

const EDITOR_FOLDERS = ['.vscode', '.vscode-server', '.vscode-insiders', '.vscode-oss', '.cursor', '.cursor-server'];

/** A relative entry is left out, since it would find programs in whichever project is the working folder. */
export const foldersOnPath = (): string[] =>
  (process.env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => folder.replace(/^"(.*)"$/, '$1'))
    .filter((folder) => path.isAbsolute(folder));

/**
 * On Windows, `which` would look for a bare name in the working folder first. Only an `.exe` starts there without a
 * shell, so batch files count only with `orScript`.
 */
export const findProgram = (name: string, { orScript = false, folders = foldersOnPath() } = {}): string | undefined =>
  folders
    .map((folder) => which.sync(path.join(folder, name), { nothrow: true, pathExt: orScript ? undefined : '.exe' }))
    .find((found) => found !== null);

/** The agent's program on the PATH, or else where its own installer or its editor extension puts it, which is on none. */
export function findAgent(
  name: string,
  { folders = [], extension, inExtension }: { folders?: string[]; extension: string; inExtension: string },
): string | undefined {
  const home = homedir();
  const bundled = (): string[] =>
    EDITOR_FOLDERS.map((editor) => path.join(home, editor, 'extensions'))
      .flatMap((folder) =>
        subfoldersOf(folder).flatMap((each) =>
          each.startsWith(`${extension}-`) ? path.join(folder, each, inExtension) : [],
        ),
      )
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      // An extension can have a folder for each system.
      .flatMap((folder) => [folder, ...subfoldersOf(folder).map((each) => path.join(folder, each))]);
  return (
    findProgram(name, { orScript: true }) ??
    findProgram(name, { folders: [path.join(home, '.local', 'bin'), ...folders, ...bundled()] })
  );
}

/** Runs a program outside any project, with messages in English. `failure` is what it said if it did not succeed. */
export function runProgram(
  program: string,
  args: string[],
  { input, variables, timeout = MINUTE }: { input?: Buffer; variables?: Record<string, string>; timeout?: number } = {},
): Promise<{ output: Buffer; failure: string | null }> {
  const env = { ...process.env, ...variables, LC_ALL: 'C' };
  const options = { cwd: path.parse(program).root, env, timeout, windowsHide: true };
  return new Promise((resolve) => {
    const { stdin } = execFile(
      program,
      args,
      { ...options, encoding: 'buffer', maxBuffer: Infinity },
      (error, output, said) =>
        resolve({ output, failure: error && oneLine(said.toString().trim() || error.message, 300) }),
    );
    // A program that refuses does not read its input, and its exit code tells us so.
    stdin?.on('error', () => undefined).end(input);
  });
}

/**
 * For a bare name PowerShell takes npm's `.ps1` file, which its default policy refuses. The `.cmd` beside it runs, but
 * cmd.exe then reads the arguments a second time.
 */
export function asTyped(invocation: Invocation): Invocation {
  const { program, args } = invocation;
  if (!isWindows || !/\.cmd$/i.test(findProgram(program, { orScript: true }) ?? '')) return invocation;
  const unsafe = args.find((arg) => /[&|<>^%!]/.test(arg));
  if (unsafe !== undefined) throw unquotable(unsafe);
  return { ...invocation, program: `${program}.cmd` };
}
