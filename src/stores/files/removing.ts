import { unlessDiskFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { groupBy, indexById, isFromPile, type Item } from '../../core/items';
import type { Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { isRealFolder, stampOf, statOf } from '../../system/files';
import { assertNotOpen, openFileAt } from '../../system/open-files';
import type { Moment } from '../abilities';
import type { Disposal } from '../store';
import type { Dispose } from './folder-trash';
import { databaseOf, holdsFiles, pathInStore } from './moving';
import type { Parts } from './parts';
import { entriesInPile, itemInPile } from './piles';
import { isAsShown, type Scanned } from './scanner';

/** Knows which sessions point into which, and notices those that the agent starts during a removal. */
class Dependents {
  private readonly byNeeded = new Map<string, string[]>();
  private readonly seen = new Set<string>();
  private listing: unknown;
  private startStamp: string | undefined;

  constructor(private readonly parts: Parts) {}

  add({ id, description }: Scanned): void {
    // A log that has only just been made may still lack its first line.
    if (description.problem === null) this.seen.add(id);
    for (const needed of description.needs)
      if (needed !== id && !this.byNeeded.get(needed)?.push(id)) this.byNeeded.set(needed, [id]);
  }

  /** Those that are in the store now. */
  of(id: string): string[] {
    const { scanner, layout } = this.parts;
    const startStamp = layout.startStamp?.();
    const files = scanner.files({ fresh: startStamp !== this.startStamp });
    this.startStamp = startStamp;
    if (files !== this.listing)
      for (const each of files.values()) if (!this.seen.has(each.id)) this.add(scanner.read(each));
    this.listing = files;
    return (this.byNeeded.get(id) ?? []).filter((dependent) => files.has(dependent));
  }
}

/** Each session comes after those that need it, and after its subagents. */
function inOrder(items: readonly Item[], sessions: ReadonlyMap<string, Scanned>): Item[] {
  const depths = new Map<string, number>();
  const depthOf = (id: string): number => {
    const known = depths.get(id);
    if (known !== undefined) return known;
    // This also ends a loop in stored data.
    depths.set(id, 0);
    const { needs = [], parentId = null } = sessions.get(id)?.description ?? {};
    const depth = Math.max(0, ...[...needs, parentId ?? []].flat().map((above) => depthOf(above) + 1));
    return depths.set(id, depth).get(id) ?? 0;
  };
  return items
    .map((item) => ({ item, depth: depthOf(item.id) }))
    .sort((a, b) => b.depth - a.depth)
    .map(({ item }) => item);
}

function disposeFile(file: string, item: Item, dispose: Dispose): void {
  const database = databaseOf(file);
  if (database !== undefined && statOf(database)) throw refusal('needed');
  dispose(file, item);
}

/** Moves each item out under the agent's locks, after a last look at it. */
export async function removeItems(
  parts: Parts,
  items: readonly Item[],
  disposal: Disposal,
  moment: Moment,
  secure?: (item: Item) => Promise<void>,
): Promise<Report> {
  const { root, layout, scanner, mover, files } = parts;
  const { sessions: all, standingOf, blocker } = await parts.survey({ ...moment, now: Date.now() });
  if (blocker) throw blocker;
  const [sessions, asked, dependents] = [indexById(all), indexById(items), new Dependents(parts)];
  const subagents = groupBy(all, ({ description }) => description.parentId);
  const subagentsOf = (id: string): string[] => subagents.get(id)?.map((subagent) => subagent.id) ?? [];
  for (const session of all) dependents.add(session);
  // What cannot go keeps its whole family and all that it needs, so that no family is left half removed.
  const cannotGo = (session: Scanned): boolean =>
    !isAsShown(session, asked.get(session.id)?.fingerprint) ||
    standingOf(session).isLive ||
    session.paths.some(openFileAt);
  const staying = withNeeded(
    all.filter(cannotGo).map(({ id }) => id),
    (id) => {
      const { needs = [], parentId = null } = sessions.get(id)?.description ?? {};
      return asked.has(id) ? [...needs, ...subagentsOf(id), parentId ?? []].flat() : needs;
    },
  );

  const whileAsShown = async (item: Item, change: (session: Scanned) => void): Promise<void> => {
    const look = (): Scanned => {
      const session = scanner.find(item.id);
      if (!session) throw refusal('missing');
      if (!isAsShown(session, item.fingerprint)) throw refusal('changed');
      if ((session.description.problem ?? session.unmeasured) !== null) throw refusal('unreadable');
      return session;
    };
    await layout.whileIdle(item.id, look(), () => {
      const session = look();
      if (standingOf(session).isLive) throw refusal('live');
      session.paths.forEach(assertNotOpen);
      const hasSubagentLeft = subagentsOf(item.id).some((id) => asked.has(id) && scanner.files().has(id));
      if (staying.has(item.id) || hasSubagentLeft || dependents.of(item.id).length > 0) throw refusal('depended-on');
      change(session);
    });
  };
  const removeSession = async (item: Item, dispose: Dispose): Promise<void> => {
    // The agent's locks are held only briefly, so the copy is made between two looks.
    if (secure) await whileAsShown(item, () => undefined).then(() => secure(item));
    await whileAsShown(item, (session) => {
      mover.takeOut(session, parts.noteOf(session), dispose, disposal === 'permanent');
      scanner.unlist(item.id);
    });
  };
  const removeFile = (item: Item, dispose: Dispose): void => {
    const isInPlace = layout.isLeftoverPlace(item.id) && isRealFolder(root, item.id.split('/').slice(0, -1));
    if (!isInPlace || stampOf(statOf(pathInStore(root, item.id))) !== item.fingerprint) throw refusal('changed');
    disposeFile(pathInStore(root, item.id), item, dispose);
  };
  // The trash cannot put back what lies in a pile, so that goes for good or not at all.
  const rows = disposal === 'permanent' && items.some(isFromPile) ? await parts.pileRows() : [];
  const inPiles = indexById(rows.flatMap((row) => (row.rule ? entriesInPile(root, row) : [])));
  const removeFromPile = async (item: Item, dispose: Dispose): Promise<void> => {
    const entry = inPiles.get(item.id);
    if (!entry || (await itemInPile(entry, moment.job))?.item.fingerprint !== item.fingerprint)
      throw refusal('changed');
    const [{ sessionId }, change] = [entry, () => disposeFile(entry.path, item, dispose)];
    if (sessionId === undefined) change();
    else await layout.whileIdle(sessionId, sessions.get(sessionId), change);
  };

  const report = await files.disposeEach(inOrder(items, sessions), disposal, moment.job, (item, dispose) =>
    (item.kind === 'session' ? removeSession : isFromPile(item) ? removeFromPile : removeFile)(item, dispose),
  );
  // A deletion that failed in the background has left its files in a bundle.
  mover.recover();
  if (disposal === 'permanent' && !mover.unfinished().some(holdsFiles)) {
    // Where only the emptied bundle could not be deleted, the session is gone all the same.
    const isGone = ({ id }: { id: string }): boolean => sessions.get(id)?.paths.every((path) => !statOf(path)) ?? false;
    report.done.push(...report.failed.filter(isGone).map(({ id }) => id));
    report.failed = report.failed.filter((failure) => !isGone(failure));
  }
  scanner.relistNextTime();
  unlessDiskFails(() => parts.forgetReturnsOfAbsent());
  return report;
}
