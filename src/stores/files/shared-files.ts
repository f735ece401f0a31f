import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { asError, errorCode, Refusal, throwIfCancelled, unlessDiskFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { refusal } from '../../core/wording/refusals';
import { removeTree } from '../../system/entries';
import { childPath, entriesOf, isPlainPath, isRealFolder, stampOf, statOf } from '../../system/files';
import { measure } from '../../system/measure';
import type { Member, Moment } from '../abilities';
import type { Topic } from '../learning';
import { linksAmong, type PassedOver } from '../passed-over';
import { moveInto } from './folder-trash';
import type { Sharing } from './layout';
import { membersAt } from './members';
import { bookmarkSchema, searchLog } from './mentions';
import { pathInStore } from './moving';

// Some of a session's files lie in folders that all sessions share. A copy holds them, and a removal leaves them.

/** The folder of a copy that holds them, under the names that they have in the store. */
export const SHARED = '.keeper-shared';

/** While the shared folders are empty, only what a log's end mentions can still come to be there. */
const END_BYTES = MIB;

const mentionsSchema = z.object({
  fingerprint: z.string(),
  keys: z.array(z.string()),
  bookmarks: z.record(z.string(), bookmarkSchema),
});
type Mentions = z.infer<typeof mentionsSchema>;
const UNSEARCHED: Mentions = { fingerprint: '', keys: [], bookmarks: {} };

interface Listing {
  stamp: string;
  names: string[];
  byKey?: Map<string, string[]>;
  /** Why a folder could not be listed. */
  error?: Error;
}

/** Knows which shared files each session has. A key only selects among directory entries, and is never a path. */
export class SharedFiles {
  private listing: Listing | undefined;
  private readonly mentions = new Map<string, Mentions>();

  constructor(
    private readonly root: string,
    private readonly sharing: Sharing,
    /** By their names in the store. */
    private readonly logsOf: (id: string) => string[],
  ) {}

  /** For a scan, so it reads no log. Gives what to add to the content stamp of each session that `follow` has seen. */
  async stampsOf(ids: readonly string[], moment: Pick<Moment, 'learn'>): Promise<(id: string) => string> {
    this.listing = undefined;
    if (this.listed().names.length === 0) return () => '';
    await this.learn(ids, new Set(), moment);
    return (id) => this.stampOf(id);
  }

  /** Searches what the `wanted` sessions' logs have gained. Returns whether that changes a content stamp. */
  async follow(ids: readonly string[], wanted: ReadonlySet<string>, moment: Pick<Moment, 'learn'>): Promise<boolean> {
    const stamps = (): string => [...wanted].map((id) => this.stampOf(id)).join();
    const before = stamps();
    await this.learn(ids, wanted, moment);
    return stamps() !== before;
  }

  /** The folders that are links, whose files no copy gets. */
  passedOver(): PassedOver[] {
    return linksAmong(this.sharing.folders.map((folder) => pathInStore(this.root, folder)));
  }

  /** Differs once any shared file has changed. */
  async changeStamp({ job }: Pick<Moment, 'job'>): Promise<string> {
    const sizes = [];
    for (const folder of this.sharing.folders) sizes.push(await measure(pathInStore(this.root, folder), job));
    return JSON.stringify([sizes, this.passedOver()]);
  }

  *membersOf(id: string): Generator<Member> {
    if (this.listing?.stamp !== this.stampOfFolders()) this.listing = undefined;
    const { names, error } = this.listed();
    if (names.length === 0 && !error) return;
    const search = this.search(id, this.mentions.get(id) ?? UNSEARCHED);
    let step = search.next();
    while (!step.done) step = search.next();
    if (error && step.value.keys.length > 0) throw error;
    for (const file of this.filesOf(id, step.value)) yield { ...file, name: `${SHARED}/${file.name}` };
  }

  /** Takes the shared files out of an unpacked copy, and puts back those that the store lacks. Returns whether any was. */
  putBack(copy: string): boolean {
    const folder = childPath(copy, SHARED);
    const files = [...membersAt(folder, '')].filter(({ type }) => type !== 'directory');
    const stray = files.find(({ name, type }) => type !== 'file' || !isPlainPath(name) || !this.sharing.isPlace(name));
    if (stray) throw new Refusal('unsafe-archive', t`It is not restored, since "${stray.name}" does not belong to it.`);
    const restored = files.filter(({ name, path }) => {
      try {
        // The agents delete these by their age.
        moveInto(this.root, path, pathInStore(this.root, name), () => fs.utimesSync(path, new Date(), new Date()));
        return true;
      } catch (error) {
        if (['exists', 'not-a-folder'].includes(errorCode(error))) return false;
        throw error;
      }
    });
    removeTree(folder);
    return restored.length > 0;
  }

  /** For a session that is still in the store, and may have lost its shared files. The rest of the copy is deleted. */
  putBackAlone(copy: string): true {
    const isAnyBack = this.putBack(copy);
    removeTree(copy);
    if (!isAnyBack) throw refusal('exists');
    return true;
  }

  private async learn(ids: readonly string[], wanted: ReadonlySet<string>, { learn }: Pick<Moment, 'learn'>) {
    const topic: Topic<{ id: string }, Mentions> = {
      name: 'mentions',
      schema: mentionsSchema,
      fingerprintOf: ({ id }, earlier) => (wanted.has(id) ? this.fingerprintOf(id) : earlier.fingerprint),
      isLasting: ({ fingerprint }) => fingerprint !== '',
      describe: async ({ id }, job, earlier = UNSEARCHED) => {
        if (!wanted.has(id)) return earlier;
        const search = this.search(id, earlier);
        try {
          for (let step = search.next(); ; step = search.next()) {
            if (step.done) return step.value;
            await job.pause();
          }
        } catch (error) {
          // This closes the log. Copying the session names the cause.
          search.return(earlier);
          throwIfCancelled(error);
          return earlier;
        }
      },
    };
    const things = ids.map((id) => ({ id }));
    const learnt = await learn(topic, things);
    this.mentions.clear();
    for (const [place, id] of ids.entries()) this.mentions.set(id, learnt[place] ?? UNSEARCHED);
  }

  private fingerprintOf(id: string): string {
    return this.stampOfAll(() => this.logsOf(id));
  }

  private *search(id: string, earlier: Mentions): Generator<void, Mentions> {
    const { names, error } = this.listed();
    const maxBytes = names.length === 0 && !error ? END_BYTES : Infinity;
    const logs = this.logsOf(id).flatMap((name) => {
      const stats = statOf(pathInStore(this.root, name));
      return stats?.isFile() ? { name, size: stats.size } : [];
    });
    // A short log can wait until there is something to select.
    if (maxBytes === END_BYTES && logs.every(({ size }) => size <= END_BYTES)) return earlier;
    const [fingerprint, found] = [this.fingerprintOf(id), new Set(earlier.keys)];
    const search = { pattern: this.sharing.mention, found, maxBytes };
    const bookmarks: Mentions['bookmarks'] = {};
    for (const { name } of logs) {
      try {
        bookmarks[name] = yield* searchLog(pathInStore(this.root, name), earlier.bookmarks[name], search);
      } catch (error) {
        // A compressed log that is damaged must still be copied.
        if (errorCode(error) !== 'damaged') throw error;
      }
    }
    return { fingerprint, keys: [...found], bookmarks };
  }

  private stampOf(id: string): string {
    const mentions = this.mentions.get(id);
    if (!mentions?.fingerprint) return '';
    const stamps: string[] = [];
    unlessDiskFails(() => {
      for (const { name, path } of this.filesOf(id, mentions)) {
        const stats = statOf(path);
        stamps.push([name, stats?.size, stats?.mtimeMs].join());
      }
    });
    return stamps.length === 0 ? '' : `+${createHash('sha1').update(stamps.join()).digest('base64url')}`;
  }

  private *filesOf(id: string, { keys }: Mentions): Generator<Member & { path: string }> {
    const listing = this.listed();
    if (!listing.byKey) {
      listing.byKey = new Map();
      for (const name of listing.names)
        for (const key of this.sharing.keysOf(name, this.root))
          if (!listing.byKey.get(key)?.push(name)) listing.byKey.set(key, [name]);
    }
    const selected = new Set([id, ...keys].flatMap((key) => listing.byKey?.get(key) ?? []));
    for (const name of [...selected].sort())
      for (const file of membersAt(pathInStore(this.root, name), name))
        if (file.type === 'file' && isPlainPath(file.name) && this.sharing.isPlace(file.name)) yield file;
  }

  private listed(): Listing {
    if (this.listing) return this.listing;
    const listing: Listing = { stamp: this.stampOfFolders(), names: [] };
    for (const folder of this.sharing.folders) {
      try {
        const entries = isRealFolder(this.root, folder.split('/')) ? entriesOf(pathInStore(this.root, folder)) : [];
        for (const { name } of entries) listing.names.push(`${folder}/${name}`);
      } catch (error) {
        listing.error ??= asError(error);
      }
    }
    return (this.listing = listing);
  }

  private stampOfFolders(): string {
    return this.stampOfAll(() => this.sharing.folders);
  }

  private stampOfAll(names: () => readonly string[]): string {
    try {
      return `[${names()
        .map((name) => stampOf(statOf(pathInStore(this.root, name))))
        .join()}]`;
    } catch {
      return 'unreadable';
    }
  }
}
