import { homedir } from 'node:os';
import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import { groupBy } from '../../core/items';
import type { Whereabouts } from '../../core/wording/importing';
import { locatorOf } from '../../stores/agents';
import { realPathOf, statOf } from '../../system/files';
import { searchFolders } from '../../system/folder-search';
import { sameInMainWorkTree } from '../../system/git';
import { isLocal, isSamePath, isWithin } from '../../system/probes';
import { isPrivateToHome } from '../machine/finding';
import type { HomeContext } from '../records/context';
import { readMachine } from '../records/machine-record';
import { remoteSignOf } from '../records/remotes';
import type { Source } from './sources';

/** The folder and those above it, the nearest first. */
const upFrom = (folder: string): string[] =>
  path.dirname(folder) === folder ? [folder] : [folder, ...upFrom(path.dirname(folder))];

function existing(folder: string): string | undefined {
  const real = isLocal(folder) ? realPathOf(folder) : undefined;
  return real !== undefined && unlessItFails(() => statOf(real))?.isDirectory() ? real : undefined;
}

/** The same path below this machine's home folder, or the very same path for what lay outside the old one. */
const twinOf = ({ home }: Source, old: string): string =>
  home !== undefined && isWithin(old, home) ? path.join(realPathOf(homedir()), path.relative(home, old)) : old;

/** Proposes where the folders of another machine lie on this one. */
export class Proposer {
  private repositories: Promise<Map<string | undefined, string[]>> | undefined;

  constructor(
    private readonly home: HomeContext,
    private readonly hints: {
      given: ReadonlyMap<string, string>;
      shown: readonly Whereabouts[];
      openFolders: readonly string[];
    },
  ) {}

  /** `before` is where an earlier import put it. */
  async project(source: Source, from: string, before?: string): Promise<Whereabouts> {
    const [shown, named] = [this.hints.shown.filter((each) => each.from === from), this.named(from)];
    if (shown.length === 1 && shown[0]) return shown[0];
    if (named !== undefined) return { from, to: named, by: 'given' };
    if (before !== undefined && existing(before)) return { from, to: before, by: 'earlier import' };
    const top = upFrom(from).find((folder) => source.remotes.has(folder));
    const clone = top && (await this.cloneOf(source, top));
    if (top && clone) return { from, to: path.join(clone, path.relative(top, from)), by: 'remote' };
    const twin = existing(twinOf(source, from));
    // Another repository that merely has the same path is not that project.
    const isAnother =
      source.missing.has(from) || (top !== undefined && twin !== undefined && remoteSignOf(twin) !== undefined);
    return twin === undefined || isAnother ? { from, to: null, by: null } : { from, to: twin, by: 'path' };
  }

  /** An agent's home need not exist yet, since the agent may not be installed. */
  async agentHome(source: Source): Promise<string> {
    const { root, identity } = source;
    const locator = locatorOf(identity.store);
    const usual = locator?.isSharedHome
      ? ((await locator.usualFolders?.()) ?? []).map((each) =>
          path.join(realPathOf(path.dirname(each)), path.basename(each)),
        )
      : [];
    const twin = twinOf(source, root);
    const [first = twin] = usual;
    // A second home that the user made stays a second one.
    const isSecond = !usual.includes(twin) && (twin !== root || existing(twin) !== undefined);
    return this.named(root) ?? (isSecond ? twin : (existing(first) ?? existing(twin) ?? first));
  }

  private named(from: string): string | undefined {
    for (const top of upFrom(from))
      for (const [old, now] of this.hints.given)
        if (isSamePath(old, top)) return path.join(now, path.relative(top, from));
    return undefined;
  }

  /** Of several clones it prefers the one at the same path, then one that is open, one of the same name, and no worktree. */
  private async cloneOf(source: Source, top: string): Promise<string | undefined> {
    const [sign, twin] = [source.remotes.get(top), existing(twinOf(source, top))];
    const likely = [twin ?? [], this.hints.openFolders].flat().find((folder) => remoteSignOf(folder) === sign);
    if (likely !== undefined) return likely;
    const isWorktree = (folder: string): boolean =>
      sameInMainWorkTree(path.join(folder, '.git')) !== path.join(folder, '.git');
    const rank = (folder: string): number =>
      (path.basename(folder) === path.basename(top) ? 0 : 2) + Number(isWorktree(folder));
    return (await (this.repositories ??= this.findRepositories())).get(sign)?.sort((a, b) => rank(a) - rank(b))[0];
  }

  private async findRepositories(): Promise<Map<string | undefined, string[]>> {
    const [found, userHome] = [new Set<string>(), realPathOf(homedir())];
    const search = {
      names: new Set(['.git']),
      enters: (folder: string, name: string): boolean => !(folder === userHome && isPrivateToHome(name)),
      onMatch(folder: string): Promise<string[]> {
        found.add(folder);
        return Promise.resolve([]);
      },
    };
    const others = readMachine(this.home.dataFolder).folders.filter((folder) => !isWithin(folder, userHome));
    for (const top of [userHome, ...others]) await searchFolders(top, search, this.home.job);
    return groupBy([...found].sort(), remoteSignOf);
  }
}
