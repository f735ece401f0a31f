import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { asError, errorCode, throwIfCancelled, unlessDiskFails, unlessItFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { refusal } from '../../core/wording/refusals';
import { removeTree } from '../../system/entries';
import { childPath, isPlainPath, readBytes, stampOf, statOf } from '../../system/files';
import { measure } from '../../system/measure';
import type { Member, Moment } from '../abilities';
import type { Topic } from '../learning';
import { linksAmong, type PassedOver } from '../passed-over';
import { notItsFile } from './bundle';
import { doomedPath } from './eraser';
import { moveInto } from './folder-trash';
import type { SharedEntry, Sharing } from './layout';
import { membersAt, namesIn, type OnDisk } from './members';
import { endingAt, isPacked, OVERLAP_BYTES, searchLog } from './mentions';

// Some of a session's files lie in folders that all sessions share. A copy holds them, and a removal leaves them.

/** The folder of a copy that holds them, under the names that they have in the store. */
export const SHARED = '.keeper-shared';

/** While the shared folders are empty, only what a log's end mentions can still come to be there. */
const END_BYTES = MIB;

const mentionsSchema = z.object({
  fingerprint: z.string(),
  keys: z.array(z.string()),
  /** How far each log has been searched. */
  bookmarks: z.record(z.string(), z.object({ end: z.number(), ending: z.string() })),
});
type Mentions = z.infer<typeof mentionsSchema>;
const UNSEARCHED: Mentions = { fingerprint: '', keys: [], bookmarks: {} };

export type Project = string | null | undefined;
type ByKey = Map<string, SharedEntry[]>;

/** The entries of the shared folders, and why any of those could not be listed. */
export function listShared(root: string, sharing: Sharing) {
  const [paths, errors] = [new Map<string, string>(), new Map<string, Error>()];
  for (const folder of sharing.folders) {
    try {
      for (const name of namesIn(root, folder)) paths.set(name, path.join(root, name));
    } catch (error) {
      errors.set(path.join(root, folder), asError(error));
    }
  }
  return { paths, errors, isEmpty: paths.size + errors.size === 0 };
}

/** Knows which shared files each session has. A key only selects among directory entries, and is never a path. */
export class SharedFiles {
  private listing:
    (ReturnType<typeof listShared> & { stamp: string; byKey?: ByKey; moved: Map<Project, ByKey> }) | undefined;
  private mentions = new Map<string, Mentions>();

  constructor(
    private readonly root: string,
    private readonly sharing: Sharing,
    /** By their names in the store. */
    private readonly logsOf: (id: string) => string[],
    /** Of a session in the store, or of one in an unpacked copy. */
    private readonly projectOf: (id: string, copy?: string) => Project = () => null,
  ) {}

  /** For a scan, so it reads no log. Gives what to add to the content stamp of each session that `follow` has seen. */
  async stampsOf(sessions: readonly { id: string }[], moment: Pick<Moment, 'learn'>): Promise<(id: string) => string> {
    this.listing = undefined;
    if (this.listed().paths.size === 0 && sessions.every(({ id }) => this.movedOf(id).size === 0)) return () => '';
    await this.learn(sessions, new Set(), moment);
    return (id) => this.stampOf(id);
  }

  /** Searches what the `wanted` sessions' logs have gained. Returns whether that changes a content stamp. */
  async follow(ids: readonly string[], wanted: ReadonlySet<string>, moment: Pick<Moment, 'learn'>): Promise<boolean> {
    const stamps = (): string => [...wanted].map((id) => this.stampOf(id)).join();
    const before = stamps();
    const sessions = ids.map((id) => ({ id }));
    await this.learn(sessions, wanted, moment);
    return stamps() !== before;
  }

  /** The folders that are links, whose files no copy gets. */
  passedOver(): PassedOver[] {
    return linksAmong(this.sharing.folders.map((folder) => path.join(this.root, folder)));
  }

  /** The files that this project's settings have put into it. */
  movedIn(project: Project): SharedEntry[] {
    return (project && this.sharing.moved?.filesIn(project)) || [];
  }

  /** Where the shared files among a copy's members may lie now: in the store, or in the session's project. */
  pathsOf(members: readonly string[], project: Project): string[] {
    const shared = members.flatMap((name) => (name.startsWith(`${SHARED}/`) ? name.slice(SHARED.length + 1) : []));
    const names = new Set(
      shared.filter((name) => this.isShared({ name, type: 'file' })).flatMap((name) => [name, this.usualNameOf(name)]),
    );
    const moved = this.movedIn(project).flatMap(([name, file]) => (names.has(this.usualNameOf(name)) ? file : []));
    return [...Array.from(names, (name) => path.join(this.root, name)), ...moved];
  }

  /** Differs once any shared file has changed. */
  async changeStamp({ job }: Pick<Moment, 'job'>, projects: readonly Project[] = []): Promise<string> {
    const folders = this.sharing.folders.map((folder) => path.join(this.root, folder));
    const moved = [...new Set(projects)].flatMap((project) => this.movedIn(project)).map(([, file]) => file);
    const sizes = [];
    for (const place of [...folders, ...moved]) sizes.push(await measure(place, job));
    return JSON.stringify([sizes, this.passedOver()]);
  }

  *membersOf(id: string): Generator<Member> {
    if (this.listing?.stamp !== this.stampOfAll(this.sharing.folders)) this.listing = undefined;
    if (this.isEmptyFor(id)) return;
    let mentions = this.mentions.get(id) ?? UNSEARCHED;
    for (mentions of this.search(id, mentions));
    if (mentions.keys.length > 0) for (const error of this.listed().errors.values()) throw error;
    for (const file of this.filesOf(id, mentions)) yield { ...file, name: `${SHARED}/${file.name}` };
  }

  /**
   * Unpacks a copy beside the store, puts back the shared files that the store lacks, and gives the folder with the rest.
   * For a session that is still in the store, those files are all that there is to restore.
   */
  async unpack(id: string, unpackInto: (id: string, folder: string) => Promise<void>, isInStore: () => unknown) {
    const copy = doomedPath(this.root);
    await unpackInto(id, copy);
    const files = [...membersAt(childPath(copy, SHARED), '')].filter(({ type }) => type !== 'directory');
    const stray = files.find((file) => !this.isShared(file));
    if (stray) throw notItsFile(stray.name);
    const isRestWanted = !isInStore();
    // The store's own files go first, so that a moved one takes the name of none of them.
    const moved = files.filter(({ name }) => name !== this.usualNameOf(name));
    const inProject = new Map(
      moved.length > 0 ? this.movedIn(this.projectOf(id, isRestWanted ? copy : undefined)) : [],
    );
    const restored = [
      ...files.filter((file) => !moved.includes(file) && this.putBack(file.path, file.name)),
      ...moved.filter((file) => !inProject.has(file.name) && this.putBackMoved(file)),
    ];
    removeTree(isRestWanted ? childPath(copy, SHARED) : copy);
    if (!isRestWanted && restored.length === 0) throw refusal('exists');
    return isRestWanted ? copy : undefined;
  }

  /** We never write into a project. So the file gets its usual name in the store, unless a different one has that. */
  private putBackMoved({ name, path: file }: OnDisk): boolean {
    const usual = this.usualNameOf(name);
    const bytesOf = (each: string): Buffer => readBytes(each, fs.statSync(file).size);
    const isThere = unlessItFails(() => bytesOf(path.join(this.root, usual)).equals(bytesOf(file)));
    return !isThere && (this.putBack(file, usual) || this.putBack(file, name));
  }

  private putBack(file: string, name: string): boolean {
    try {
      // The agents delete these by their age.
      moveInto(this.root, file, path.join(this.root, name), () => fs.utimesSync(file, new Date(), new Date()));
      return true;
    } catch (error) {
      if (['exists', 'not-a-folder'].includes(errorCode(error))) return false;
      throw error;
    }
  }

  private usualNameOf(name: string): string {
    return this.sharing.moved?.usualNameOf(name) ?? name;
  }

  private isShared({ name, type }: Pick<Member, 'name' | 'type'>): boolean {
    return type === 'file' && isPlainPath(name) && this.sharing.isPlace(name);
  }

  private async learn(sessions: readonly { id: string }[], wanted: ReadonlySet<string>, moment: Pick<Moment, 'learn'>) {
    const topic: Topic<{ id: string }, Mentions> = {
      name: 'mentions',
      schema: mentionsSchema,
      fingerprintOf: ({ id }, earlier) => (wanted.has(id) ? this.fingerprintOf(id) : earlier.fingerprint),
      isLasting: ({ fingerprint }) => fingerprint !== '',
      describe: async ({ id }, job, earlier = UNSEARCHED) => {
        let mentions = earlier;
        try {
          for (mentions of wanted.has(id) ? this.search(id, earlier) : []) await job.pause();
        } catch (error) {
          // Copying the session names the cause.
          throwIfCancelled(error);
        }
        return mentions;
      },
    };
    const learnt = await moment.learn(topic, sessions);
    this.mentions = new Map(sessions.map(({ id }, place) => [id, learnt[place] ?? UNSEARCHED]));
  }

  private fingerprintOf(id: string): string {
    return unlessItFails(() => this.stampOfAll(this.logsOf(id))) ?? 'unreadable';
  }

  /** Searches what the session's logs have gained. It yields `earlier` after each step, and the result at the end. */
  private *search(id: string, earlier: Mentions): Generator<Mentions> {
    const maxBytes = this.isEmptyFor(id) ? END_BYTES : Infinity;
    const logs = this.logsOf(id).flatMap((name) => {
      const stats = statOf(path.join(this.root, name));
      return stats?.isFile() ? { name, file: path.join(this.root, name), end: stats.size } : [];
    });
    // A short log can wait until there is something to select.
    if (maxBytes === END_BYTES && logs.every(({ end }) => end <= END_BYTES)) return;
    const [fingerprint, keys] = [this.fingerprintOf(id), new Set(earlier.keys)];
    const bookmarks: Mentions['bookmarks'] = {};
    for (const { name, file, end } of logs) {
      const bookmark = earlier.bookmarks[name];
      const searched = bookmark && endingAt(file, bookmark.end) === bookmark.ending ? bookmark.end : 0;
      bookmarks[name] = { end, ending: endingAt(file, end) };
      if (searched === end || (isPacked(name) && end > maxBytes)) continue;
      try {
        for (const words of searchLog(
          file,
          this.sharing.mention,
          Math.max(0, searched - OVERLAP_BYTES, end - maxBytes),
        )) {
          for (const word of words) keys.add(word);
          yield earlier;
        }
      } catch (error) {
        // A compressed log that is damaged must still be copied.
        if (errorCode(error) !== 'damaged') throw error;
      }
    }
    yield { fingerprint, keys: [...keys], bookmarks };
  }

  private stampOf(id: string): string {
    const mentions = this.mentions.get(id);
    if (!mentions?.fingerprint) return '';
    const stamps: string[] = [];
    unlessDiskFails(() => {
      for (const { name, path: file } of this.filesOf(id, mentions)) {
        const stats = statOf(file);
        stamps.push([name, stats?.size, stats?.mtimeMs].join());
      }
    });
    return stamps.length === 0 ? '' : `+${createHash('sha1').update(stamps.join()).digest('base64url')}`;
  }

  private filesOf(id: string, { keys }: Mentions): OnDisk[] {
    const listing = this.listed();
    const indexes = [(listing.byKey ??= this.byKey(listing.paths)), this.movedOf(id)];
    const selected = new Map(indexes.flatMap((byKey) => [id, ...keys].flatMap((key) => byKey.get(key) ?? [])));
    const members = [...selected.keys()].sort().flatMap((name) => [...membersAt(selected.get(name) ?? '', name)]);
    return members.filter((member) => this.isShared(member));
  }

  private byKey(entries: Iterable<SharedEntry>): ByKey {
    const byKey: ByKey = new Map();
    for (const entry of entries)
      for (const key of this.sharing.keysOf(entry[0])) if (!byKey.get(key)?.push(entry)) byKey.set(key, [entry]);
    return byKey;
  }

  /** Only the session's own project counts, since another checkout can have files of the same names. */
  private movedOf(id: string): ByKey {
    const [{ moved }, project] = [this.listed(), this.sharing.moved && this.projectOf(id)];
    const byKey = moved.get(project) ?? this.byKey(this.movedIn(project));
    moved.set(project, byKey);
    return byKey;
  }

  private isEmptyFor(id: string): boolean {
    return this.listed().isEmpty && this.movedOf(id).size === 0;
  }

  private listed() {
    return (this.listing ??= {
      stamp: this.stampOfAll(this.sharing.folders),
      moved: new Map<Project, ByKey>(),
      ...listShared(this.root, this.sharing),
    });
  }

  private stampOfAll(names: readonly string[]): string {
    return `[${names.map((name) => unlessItFails(() => stampOf(statOf(path.join(this.root, name))))).join()}]`;
  }
}
