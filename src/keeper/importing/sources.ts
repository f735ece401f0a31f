import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError, unlessItFails } from '../../core/errors';
import { isSharedHome, locatorOf } from '../../stores/agents';
import { realPathOf, statOf, subfoldersOf } from '../../system/files';
import { isSamePath } from '../../system/probes';
import { allCopies, spentAmong } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { markerIn } from '../mirror/place';
import type { HomeContext } from '../records/context';
import { lastPlaceFollower, movesIn } from '../records/moved-projects';
import { remotesOf } from '../records/remotes';
import { StoreRecords, type Identity, type KnownStore, type PinRecord } from '../records/store-records';

// Reads a second place or a data folder. Nothing here writes: these records are not among the open ones, so their
// catalogs are never saved.

/** One store of another machine. Its paths are in `localForm`. */
export interface Source {
  records: StoreRecords;
  identity: Identity;
  root: string;
  copies: Copy[];
  pins: PinRecord[];
  /** That machine's home folder, if it can be told. */
  home: string | undefined;
  /** The sign of each repository's remote, by its folder. */
  remotes: Map<string, string>;
  /** The projects that were not found on that machine either, where others had their paths. */
  missing: Set<string>;
  /** Where a session's project lay last, in a store that spans projects. */
  projectOf(copy: Copy): string | undefined;
}

/** A path of any system as an absolute one of this system, so that it can be compared and cut into folders. */
export const localForm = (given: string): string =>
  path.resolve(path.isAbsolute(given) ? given : `/${given.replaceAll('\\', '/')}`);

const USUAL_HOME = /^((?:[\\/]?[a-z]:)?[\\/](?:root|(?:var[\\/])?(?:home|Users)[\\/][^\\/]+))[\\/]/i;

/** A data folder does not say whose it was, but the agents' homes in it do. */
function homeAmong(identities: readonly Identity[]): string | undefined {
  const roots = identities.map(({ store }) => localForm(store.root));
  const homes = identities.flatMap(({ store }) => (isSharedHome(store) ? localForm(store.root) : []));
  const agentHome = homes.find((root) => path.basename(root).startsWith('.'));
  return roots.map((root) => USUAL_HOME.exec(root)?.[1]).find(Boolean) ?? (agentHome && path.dirname(agentHome));
}

/** Releases before 0.3.0 noted a remote only for a store that lies in its project. It serves that project's other agents too. */
function remotesIn({ records, identity: { store, signs } }: KnownStore): [string, string][] {
  const remotes = Object.entries(remotesOf(records).peek()?.remotes ?? {});
  if (signs?.remote !== undefined && !isSharedHome(store))
    remotes.push([path.dirname(localForm(store.root)), signs.remote]);
  return remotes.map(([top, sign]) => [localForm(top), sign]);
}

function attempt<T>(problems: string[], read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    problems.push(errorSentence(error));
    return undefined;
  }
}

function sourceOf(known: KnownStore, machine: Pick<Source, 'home' | 'remotes'>, problems: string[]): Source {
  const { records, identity } = known;
  const { store } = identity;
  if (!locatorOf(store)) throw new Error(t`A newer Session Keeper knows the agent of ${records.folder}.`);
  const [root, all] = [localForm(store.root), allCopies(records)];
  const spent = spentAmong(all);
  const wanted = all.filter((copy) => !spent.has(copy));
  problems.push(...wanted.flatMap(({ problem }) => problem ?? []));
  const moves = movesIn(records.dataFolder);
  const follow = lastPlaceFollower(moves);
  return {
    records,
    identity,
    root,
    pins: attempt(problems, () => [...records.pins().values()]) ?? [],
    home: machine.home,
    copies: wanted.filter(({ problem }) => problem === null),
    remotes: new Map([...machine.remotes, ...remotesIn(known)]),
    missing: new Set(moves.flatMap(({ from, isMissing }) => (isMissing ? localForm(from) : []))),
    projectOf({ label }) {
      const project = label && follow(label);
      return project ? localForm(project) : undefined;
    },
  };
}

/** `problems` are what could not be read. A sync client may not have delivered it yet. */
export async function readSources({ dataFolder, job }: HomeContext, given: string) {
  const folder = realPathOf(path.resolve(given));
  const [sources, problems] = [[] as Source[], [] as string[]];
  // A disk's own folders, such as lost+found, are closed to its user.
  const holdsStores = (each: string) => unlessItFails(() => statOf(path.join(each, 'stores')))?.isDirectory();
  const machines = (holdsStores(folder) ? [folder] : subfoldersOf(folder).map((name) => path.join(folder, name)))
    .filter((each) => holdsStores(each) && !isSamePath(each, realPathOf(dataFolder)))
    .sort();
  if (machines.length === 0)
    throw new KeeperError(
      'no-folder',
      t`${folder} is neither a second place nor another data folder of Session Keeper.`,
    );
  for (const machine of machines) {
    const known = subfoldersOf(path.join(machine, 'stores')).flatMap((id) => {
      const records = new StoreRecords(machine, id);
      if (!statOf(records.identity.path) && statOf(records.pathOf('archive')))
        problems.push(t`This file is missing, so nothing says whose copies lie beside it: ${records.identity.path}`);
      const identity = attempt(problems, () => records.identity.read());
      return identity ? { records, identity } : [];
    });
    const stated = attempt(problems, () => markerIn(machine).read())?.home;
    const home = stated === undefined ? homeAmong(known.map(({ identity }) => identity)) : localForm(stated);
    const remotes = new Map(known.flatMap(remotesIn));
    for (const [position, each] of known.entries()) {
      job.progress(position, known.length);
      await job.pause();
      const source = attempt(problems, () => sourceOf(each, { home, remotes }, problems));
      if (source) sources.push(source);
    }
  }
  return { folder, sources, problems };
}
