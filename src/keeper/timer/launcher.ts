import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { version } from '../../../package.json';
import { unlessDiskFails } from '../../core/errors';
import { DAY } from '../../core/times';
import { localFolderOf } from '../../system/data-folder';
import { removeTree } from '../../system/entries';
import { entriesOf, realPathOf, statOf, subfoldersOf } from '../../system/files';
import { scriptIn, scriptText, writeScript } from '../../system/scripts';
import { removeStaleTemporaries, writeAtomically } from '../../system/writing';
import type { HomeContext } from '../records/context';
import { withFolderLock } from '../records/locking';
import { makePrivateFolder, RecordFile } from '../records/record-file';
import { timerRecord } from './records';

// An update deletes the extension's folder. So the timer and the command on PATH start a copy of the command line,
// through a launcher script whose path never changes. Neither lies among the caches, which the system may wipe.

const ENTRY = 'cli.js';
const NOT_NEEDED = /\.map$|^(extension|worker)\.js$/;

const launcherSchema = z.object({ build: z.string().regex(/^\d[\w.+-]*$/), node: z.string() });

const folderOf = ({ dataFolder }: HomeContext): string => path.join(localFolderOf(dataFolder), 'command-line');
/** Where release 0.2.0 kept them. A crontab line or a command on PATH may still lead there. */
const formerFolderOf = ({ dataFolder }: HomeContext): string => path.join(dataFolder, 'command-line');
const launcherIn = (folder: string): string => scriptIn(folder, 'session-keeper');
export const launcherOf = (home: HomeContext): string => launcherIn(folderOf(home));

/** One change at a time to the launcher, the timer's record and the schedule. A first one that fails leaves no copy. */
export function withLauncherLock<T>(home: HomeContext, change: () => T | Promise<T>): Promise<T> {
  makePrivateFolder(folderOf(home));
  return withFolderLock(home, folderOf(home), async () => {
    const isFirst = !fs.existsSync(launcherOf(home));
    try {
      return await change();
    } catch (error) {
      if (isFirst && !fs.existsSync(timerRecord(home).path)) unlessDiskFails(() => removeLauncher(home));
      throw error;
    }
  });
}

/** The name of the running build's copy. Newer builds sort later: by version, and then by the time of the file. */
function ownBuild(folder: string): string {
  if (realPathOf(path.dirname(__dirname)) === realPathOf(folder)) return path.basename(__dirname);
  return `${version}-${Math.floor(fs.statSync(path.join(__dirname, ENTRY)).mtimeMs)}`;
}

/** Each revision of a snap has its own folder, and `current` leads to the newest. */
const ownNode = (): string => process.execPath.replace(/^(\/snap\/[^/]+)\/x?\d+\//, '$1/current/');

/** Both native libraries have a folder for each platform, and in Linux's a binary for each C library. */
function isNeeded(file: string): boolean {
  const name = path.basename(file);
  const platform = /^(?:koffi-)?((?:linux|darwin|win32)-\w+)$/.exec(name)?.[1];
  if (platform !== undefined) return platform === `${process.platform}-${process.arch}`;
  if (!name.endsWith('.node')) return !NOT_NEEDED.test(name);
  // This is the test by which SQLite's loader chooses.
  return `${path.basename(path.dirname(file))}/${name}`.includes('musl') === fs.existsSync('/etc/alpine-release');
}

/** The entry file is written last, so a copy that has it is whole. Only a kill leaves a part, which the next run completes. */
function copyBuild(from: string, to: string): void {
  try {
    makePrivateFolder(to);
    removeStaleTemporaries(to);
    const entries = entriesOf(from).filter(({ name }) => isNeeded(path.join(from, name)));
    for (const entry of entries.sort((a, b) => Number(a.name === ENTRY) - Number(b.name === ENTRY))) {
      const [source, copy] = [path.join(from, entry.name), path.join(to, entry.name)];
      if (entry.isDirectory()) copyBuild(source, copy);
      else writeAtomically(copy, fs.readFileSync(source));
    }
  } catch (error) {
    removeTree(to);
    throw error;
  }
}

/** A run that began before the launcher was switched still loads libraries from its own copy, so that stays for a day. */
function removeOldBuilds({ now }: HomeContext, folder: string, current?: string): void {
  if (now - fs.statSync(launcherIn(folder)).mtimeMs < DAY) return;
  for (const old of subfoldersOf(folder).filter((name) => name !== current)) removeTree(path.join(folder, old));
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
  removeOldBuilds(home, folder, build);

  // Another user, such as root, must not point it into a home that its owner cannot enter.
  const former = formerFolderOf(home);
  if (statOf(launcherIn(former))?.uid !== fs.statSync(folder).uid) return;
  writeScript(launcherIn(former), scriptText({ program: launcherOf(home) }));
  removeOldBuilds(home, former);
}

/** Leaves the folder itself, which is the lock that the caller holds. */
export function removeLauncher(home: HomeContext): void {
  for (const { name } of entriesOf(folderOf(home))) removeTree(path.join(folderOf(home), name));
}

export const removeFormerLauncher = (home: HomeContext): void => removeTree(formerFolderOf(home));
