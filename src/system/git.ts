import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError, unlessItFails } from '../core/errors';
import { MIB } from '../core/sizes';
import { oneLine } from '../core/text';
import { decodeText, entriesOf, readBytes, realPathOf, statOf, subfoldersOf, unlessMissing } from './files';
import { isLocal } from './probes';
import { findProgram } from './programs';

/** The top folder of the work tree that `folder` is in, if any. */
export function workTreeOf(folder: string): string | undefined {
  if (statOf(path.join(folder, '.git'))) return folder;
  const parent = path.dirname(folder);
  return parent === folder ? undefined : workTreeOf(parent);
}

// These read git's files and do not run git, since they also serve untrusted workspaces.

const readGitFile = (file: string): string => unlessItFails(() => decodeText(readBytes(file, MIB))) ?? '';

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

/** `rev-list` runs no program that the repository's settings name, as `log` can for a signature. */
export const readPackedMessages = (repository: string, hash: string, count: number): Promise<string> =>
  git(repository, '--git-dir=.', 'rev-list', `--max-count=${count}`, '--format=%B', hash);

const unknownTracking = (folder: string, cause: string): KeeperError =>
  new KeeperError('git-failed', t`It is unknown which files git tracks in ${folder} (${cause}).`);

async function namesFromGit(folder: string): Promise<string[]> {
  try {
    return (await git(folder, 'ls-files', '-z')).split('\0').filter(Boolean);
  } catch (error) {
    const said = error instanceof Error && 'stderr' in error ? String(error.stderr) : '';
    if (said.includes('not a git repository')) return [];
    throw unknownTracking(folder, oneLine(said.split('\n')[0] || errorSentence(error), 200));
  }
}

/** The paths in version 2 or 3 of git's index. `undefined` if its entries do not fit a hash of this length. */
function pathsInIndex(index: Buffer, hashBytes: number): string[] | undefined {
  const paths: string[] = [];
  for (let at = 12, left = index.readUInt32BE(8); left > 0; left--) {
    const flagsAt = at + 40 + hashBytes;
    if (flagsAt + 2 > index.length) return undefined;
    const flags = index.readUInt16BE(flagsAt);
    const start = flagsAt + (flags & 0x4000 ? 4 : 2);
    const end = index.indexOf(0, start);
    if (end <= start || Math.min(end - start, 0xfff) !== (flags & 0xfff)) return undefined;
    paths.push(index.toString('utf8', start, end));
    // Each entry is padded to a multiple of 8 bytes.
    at += (end - at + 8) & ~7;
  }
  return paths;
}

function namesFromIndex(folder: string, workTree: string): string[] {
  const own = gitFolderOf(workTree);
  const index = unlessMissing(() => readBytes(path.join(own, 'index'), 256 * MIB));
  if (index === undefined) return [];
  const isSplit = entriesOf(own).some(({ name }) => name.startsWith('sharedindex.'));
  const isKnown =
    !isSplit && index.length > 12 && ['DIRC\0\0\0\x02', 'DIRC\0\0\0\x03'].includes(index.toString('latin1', 0, 8));
  const paths = isKnown ? (pathsInIndex(index, 20) ?? pathsInIndex(index, 32)) : undefined;
  if (!paths) throw unknownTracking(folder, t`git is run there only once you have opened the project`);
  const prefix = path.join(path.relative(workTree, folder), '/').replaceAll(path.sep, '/').replace(/^\//, '');
  return paths.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
}

async function namesUnder(folder: string, mayRunGit: boolean): Promise<string[]> {
  const workTree = workTreeOf(folder);
  if (workTree === undefined) return [];
  return mayRunGit ? namesFromGit(folder) : namesFromIndex(folder, workTree);
}

/** The paths under `folder` that git tracks, with every folder on the way to one. Throws if that cannot be told. */
export async function trackedUnder(folder: string, { mayRunGit = true } = {}): Promise<Set<string>> {
  const tracked = new Set<string>();
  let names = await namesUnder(folder, mayRunGit);
  // A user who backs up only the sessions makes their folder the top of a repository.
  for (const top of subfoldersOf(folder).filter((name) => existsSync(path.join(folder, name, '.git'))))
    names = names.concat((await namesUnder(path.join(folder, top), mayRunGit)).map((name) => `${top}/${name}`));
  for (const name of names) {
    for (
      let file = path.join(folder, name);
      file.length > folder.length && !tracked.has(file);
      file = path.dirname(file)
    )
      tracked.add(file);
  }
  return tracked;
}
