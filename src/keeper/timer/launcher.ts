import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { version } from '../../../package.json';
import { DAY } from '../../core/times';
import { entriesOf, realPathOf, subfoldersOf } from '../../system/files';
import { scriptIn, scriptText, writeScript } from '../../system/scripts';
import { removeStaleTemporaries, writeAtomically } from '../../system/writing';
import type { HomeContext } from '../records/context';
import { withFolderLock } from '../records/locking';
import { makePrivateFolder, RecordFile } from '../records/record-file';

// An update deletes the extension's folder. So the timer and the command on PATH start a copy of the command line in the
// data folder, through a launcher script whose path never changes.

const ENTRY = 'cli.js';
const NOT_NEEDED = /\.map$|^(extension|worker)\.js$/;

const launcherSchema = z.object({ build: z.string().regex(/^\d[\w.+-]*$/), node: z.string() });

const folderOf = ({ dataFolder }: HomeContext): string => path.join(dataFolder, 'command-line');
export const launcherOf = (home: HomeContext): string => scriptIn(folderOf(home), 'session-keeper');

/** One change at a time to the launcher, the timer's record and the schedule. */
export function withLauncherLock<T>(home: HomeContext, change: () => T | Promise<T>): Promise<T> {
  makePrivateFolder(folderOf(home));
  return withFolderLock(home, folderOf(home), change);
}

/** The name of the running build's copy. Newer builds sort later: by version, and then by the time of the file. */
function ownBuild(folder: string): string {
  if (realPathOf(path.dirname(__dirname)) === realPathOf(folder)) return path.basename(__dirname);
  return `${version}-${Math.floor(fs.statSync(path.join(__dirname, ENTRY)).mtimeMs)}`;
}

/** Each revision of a snap has its own folder, and `current` leads to the newest. */
const ownNode = (): string => process.execPath.replace(/^(\/snap\/[^/]+)\/x?\d+\//, '$1/current/');

/** The entry file is written last, so a copy that has it is whole. */
function copyBuild(from: string, to: string): void {
  makePrivateFolder(to);
  removeStaleTemporaries(to);
  const entries = entriesOf(from).filter(({ name }) => !NOT_NEEDED.test(name));
  for (const entry of entries.sort((a, b) => Number(a.name === ENTRY) - Number(b.name === ENTRY))) {
    const [source, copy] = [path.join(from, entry.name), path.join(to, entry.name)];
    if (entry.isDirectory()) copyBuild(source, copy);
    else writeAtomically(copy, fs.readFileSync(source));
  }
}

/** Points the launcher at the newest build that it has met, and at a Node that exists. The caller holds the lock. */
export function renewLauncher(home: HomeContext): void {
  const folder = folderOf(home);
  const record = new RecordFile(path.join(folder, 'launcher.json'), launcherSchema, { disposable: true });
  const isWhole = (build: string): boolean => fs.existsSync(path.join(folder, build, ENTRY));
  const [known, own] = [record.read(), ownBuild(folder)];
  const isCurrent = known && isWhole(known.build) && known.build.localeCompare(own, 'en', { numeric: true }) >= 0;
  const build = isCurrent ? known.build : own;
  const node = isCurrent && fs.existsSync(known.node) ? known.node : ownNode();
  const text = scriptText({
    program: node,
    fallback: 'node',
    args: [path.join(folder, build, ENTRY)],
    // The desktop editor's Node is Electron, which would otherwise open a window.
    variables: { ELECTRON_RUN_AS_NODE: '1' },
    defaults: { SESSION_KEEPER_HOME: home.dataFolder },
  });

  if (!isWhole(build)) {
    // A package.json further up, such as one in the home folder, could make Node take the copy for an ES module.
    writeAtomically(path.join(folder, 'package.json'), '{ "type": "commonjs" }\n');
    copyBuild(__dirname, path.join(folder, build));
  }
  if (build !== known?.build || node !== known.node) record.write({ build, node });
  writeScript(launcherOf(home), text);

  // A run that began before the switch still loads libraries from its own copy, so that stays for a day.
  if (home.now - fs.statSync(launcherOf(home)).mtimeMs < DAY) return;
  for (const old of subfoldersOf(folder).filter((name) => name !== build))
    fs.rmSync(path.join(folder, old), { recursive: true, force: true });
}

/** Leaves the folder itself, which is the lock that the caller holds. */
export function removeLauncher(home: HomeContext): void {
  for (const { name } of entriesOf(folderOf(home)))
    fs.rmSync(path.join(folderOf(home), name), { recursive: true, force: true });
}
