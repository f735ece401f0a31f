import { execFile } from 'node:child_process';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence, KeeperError } from '../core/errors';
import { MIB } from '../core/sizes';
import { oneLine } from '../core/text';
import { decodeText, readBytes, realPathOf, statOf } from './files';

/** The top folder of the work tree that `folder` is in, if any. */
export function workTreeOf(folder: string): string | undefined {
  if (statOf(path.join(folder, '.git'))) return folder;
  const parent = path.dirname(folder);
  return parent === folder ? undefined : workTreeOf(parent);
}

// These read git's files and do not run git, since they also serve untrusted workspaces.

function readGitFile(file: string): string {
  try {
    return decodeText(readBytes(file, MIB));
  } catch {
    return '';
  }
}

/** The `.git` folder that all work trees of this one's repository share. */
function commonFolderOf(workTree: string): string {
  const link = /^gitdir: (.+)/.exec(readGitFile(path.join(workTree, '.git')))?.[1];
  const own = path.resolve(workTree, link ?? '.git');
  return realPathOf(path.resolve(own, readGitFile(path.join(own, 'commondir')).trim()));
}

/** For a path in a linked work tree, the same path in the repository's main one. */
export function sameInMainWorkTree(file: string): string | undefined {
  const workTree = workTreeOf(path.dirname(file));
  return workTree && path.join(path.dirname(commonFolderOf(workTree)), path.relative(workTree, file));
}

/** The host and path of the first remote, the same for SSH and HTTPS, followed by the folder's place in the repository. */
export function remoteOf(folder: string): string | undefined {
  const workTree = workTreeOf(folder);
  const config = workTree && readGitFile(path.join(commonFolderOf(workTree), 'config'));
  const url = /^\[remote .*\][^[]*?^\s*url\s*=\s*(\S+)/m.exec(config ?? '')?.[1];
  const address = url?.replace(/^(\w+:\/\/)?([^/@]*@)?|(\.git)?\/?$/g, '').replace(':', '/');
  return address && `${address} ${path.relative(workTree ?? folder, folder)}`;
}

/** Drops a hook's variables, which name another repository. Disables fsmonitor and fetching, which can run programs. */
async function git(cwd: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(name));
  const env = { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_ALLOW_PROTOCOL: 'none' };
  const options = { cwd, env, maxBuffer: 256 * MIB, timeout: 30_000, windowsHide: true };
  return (await promisify(execFile)('git', ['-c', 'core.fsmonitor=false', ...args], options)).stdout;
}

export const readPackedCommit = (repository: string, hash: string): Promise<string> =>
  git(repository, '--git-dir=.', 'cat-file', 'commit', hash);

/** The paths under `folder` that git tracks, with every folder on the way to one. Throws if git cannot tell. */
export async function trackedUnder(folder: string): Promise<Set<string>> {
  const tracked = new Set<string>();
  if (workTreeOf(folder) === undefined) return tracked;
  let listing: string;
  try {
    listing = await git(folder, 'ls-files', '-z');
  } catch (error) {
    const said = error instanceof Error && 'stderr' in error ? String(error.stderr) : '';
    if (said.includes('not a git repository')) return tracked;
    const cause =
      errorCode(error) === 'ENOENT'
        ? t`git is not installed`
        : oneLine(said.split('\n')[0] || errorSentence(error), 200);
    throw new KeeperError('git-failed', t`It is unknown which files git tracks in ${folder} (${cause}).`);
  }
  for (const name of listing.split('\0')) {
    for (
      let file = path.join(folder, name);
      file.length > folder.length && !tracked.has(file);
      file = path.dirname(file)
    )
      tracked.add(file);
  }
  return tracked;
}
