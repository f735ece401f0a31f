import { execFile } from 'node:child_process';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError } from '../core/errors';
import { MIB } from '../core/sizes';
import { oneLine } from '../core/text';
import { decodeText, entriesOf, readBytes, realPathOf, statOf, unlessMissing } from './files';
import { isLocal } from './probes';
import { findProgram } from './programs';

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

function gitFolderOf(workTree: string): string {
  const link = /^gitdir: (.+)/.exec(readGitFile(path.join(workTree, '.git')))?.[1];
  return path.resolve(workTree, link ?? '.git');
}

/** The `.git` folder that all work trees of this one's repository share. */
function commonFolderOf(workTree: string): string {
  const own = gitFolderOf(workTree);
  return realPathOf(path.resolve(own, readGitFile(path.join(own, 'commondir')).trim()));
}

/** For a path in a linked work tree, the same path in the repository's main one. */
export function sameInMainWorkTree(file: string): string | undefined {
  const workTree = workTreeOf(path.dirname(file));
  return workTree && path.join(path.dirname(commonFolderOf(workTree)), path.relative(workTree, file));
}

/** The same folder in each work tree of its repository. Git lists a deleted work tree until it is pruned. */
export function sameInAllWorkTrees(folder: string): string[] {
  const workTree = workTreeOf(folder);
  if (workTree === undefined) return [];
  const common = commonFolderOf(workTree);
  const linked = entriesOf(path.join(common, 'worktrees')).flatMap(({ name }) => {
    const own = path.join(common, 'worktrees', name);
    const link = readGitFile(path.join(own, 'gitdir')).trim();
    return link === '' ? [] : path.dirname(path.resolve(own, link));
  });
  // The repository of a submodule, or a bare one, has no work tree around it.
  const main = path.basename(common) === '.git' ? [path.dirname(common)] : [];
  return [...main, ...linked].filter(isLocal).map((each) => path.join(each, path.relative(workTree, folder)));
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
async function git(folder: string, ...args: string[]): Promise<string> {
  const program = findProgram('git');
  if (!program) throw new KeeperError('git-failed', t`git is not installed`);
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(name));
  const env = { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_ALLOW_PROTOCOL: 'none' };
  // Windows looks for a program's libraries in the folder that it starts in.
  const options = { cwd: path.parse(program).root, env, maxBuffer: 256 * MIB, timeout: 30_000, windowsHide: true };
  return (await promisify(execFile)(program, ['-C', folder, '-c', 'core.fsmonitor=false', ...args], options)).stdout;
}

export const readPackedCommit = (repository: string, hash: string): Promise<string> =>
  git(repository, '--git-dir=.', 'cat-file', 'commit', hash);

const unknownTracking = (folder: string, cause: string): KeeperError =>
  new KeeperError('git-failed', t`It is unknown which files git tracks in ${folder} (${cause}).`);

async function namesFromGit(folder: string): Promise<string[]> {
  try {
    return (await git(folder, 'ls-files', '-z')).split('\0');
  } catch (error) {
    const said = error instanceof Error && 'stderr' in error ? String(error.stderr) : '';
    if (said.includes('not a git repository')) return [];
    throw unknownTracking(folder, oneLine(said.split('\n')[0] || errorSentence(error), 200));
  }
}

/** Versions 2 and 3 of git's index hold each path whole, ending in NUL. A chance match only keeps a file. */
function namesFromIndex(folder: string, workTree: string): string[] {
  const own = gitFolderOf(workTree);
  const index = unlessMissing(() => readBytes(path.join(own, 'index'), 256 * MIB))?.toString();
  if (index === undefined) return [];
  const isSplit = entriesOf(own).some(({ name }) => name.startsWith('sharedindex.'));
  if (isSplit || !['DIRC\0\0\0\x02', 'DIRC\0\0\0\x03'].includes(index.slice(0, 8)))
    throw unknownTracking(folder, t`git is run there only once you have opened the project`);
  const prefix = path.join(path.relative(workTree, folder), '/').replaceAll(path.sep, '/').replace(/^\//, '');
  return index
    .split('\0')
    .flatMap((text) => (text.includes(prefix) ? text.slice(text.indexOf(prefix) + prefix.length) : []));
}

/** The paths under `folder` that git tracks, with every folder on the way to one. Throws if that cannot be told. */
export async function trackedUnder(folder: string, { mayRunGit = true } = {}): Promise<Set<string>> {
  const tracked = new Set<string>();
  const workTree = workTreeOf(folder);
  if (workTree === undefined) return tracked;
  for (const name of mayRunGit ? await namesFromGit(folder) : namesFromIndex(folder, workTree)) {
    for (
      let file = path.join(folder, name);
      file.length > folder.length && !tracked.has(file);
      file = path.dirname(file)
    )
      tracked.add(file);
  }
  return tracked;
}
