import * as path from 'node:path';
import { unlessDiskFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { groupBy, indexById, isFromPile, type Item } from '../../core/items';
import type { Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import { assertNotOpen, openFileAt } from '../../system/open-files';
import type { Removal } from '../store';
import { assertFileAsShown, FolderTrash, type Dispose } from './folder-trash';
import { isAsShown, type Scanned } from './measuring';
import { databaseOf, holdsFiles } from './moving';
import type { Parts } from './parts';
import { entriesInPile, itemInPile } from './piles';

/** Tells which sessions in the store point into one, and notices those that the agent starts during a removal. */
function dependentsAmong(sessions: readonly Scanned[], { scanner, layout }: Parts): (id: string) => string[] {
  const [byNeeded, seen] = [new Map<string, string[]>(), new Set<string>()];
  const add = ({ id, description }: Scanned): void => {
    // A log that has only just been made may still lack its first line.
    if (description.problem === null) seen.add(id);
    for (const needed of description.needs)
      if (needed !== id && !byNeeded.get(needed)?.push(id)) byNeeded.set(needed, [id]);
  };
  sessions.forEach(add);
  let last: { files: unknown; startStamp: string | undefined } | undefined;
  return (id) => {
    const startStamp = layout.startStamp?.();
    const files = scanner.files({ fresh: startStamp !== last?.startStamp });
    if (files !== last?.files) for (const each of files.values()) if (!seen.has(each.id)) add(scanner.read(each));
    last = { files, startStamp };
    return (byNeeded.get(id) ?? []).filter((dependent) => files.has(dependent));
  };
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
  return items.toSorted((a, b) => depthOf(b.id) - depthOf(a.id));
}

function disposeFile(file: string, item: Item, dispose: Dispose): void {
  const database = databaseOf(file);
  if (database !== undefined && statOf(database)) throw refusal('needed');
  dispose(file, item);
}

/** Moves each item out under the agent's locks, after a last look at it. */
export async function removeItems(parts: Parts, ...[items, disposal, moment, secure]: Removal): Promise<Report> {
  const { root, layout, scanner, mover } = parts;
  const { sessions: all, standingOf, blocker } = await parts.survey({ ...moment, now: Date.now() });
  if (blocker) throw blocker;
  const [sessions, asked, dependentsOf] = [indexById(all), indexById(items), dependentsAmong(all, parts)];
  const subagents = groupBy(all, ({ description }) => description.parentId);
  const subagentsOf = (id: string): string[] => subagents.get(id)?.map((subagent) => subagent.id) ?? [];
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
      if (staying.has(item.id) || hasSubagentLeft || dependentsOf(item.id).length > 0) throw refusal('depended-on');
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
    if (!layout.isLeftoverPlace(item.id)) throw refusal('changed');
    assertFileAsShown(root, item);
    disposeFile(path.join(root, item.id), item, dispose);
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

  const report = await new FolderTrash(root).disposeEach(
    inOrder(items, sessions),
    disposal,
    moment.job,
    (item, dispose) =>
      (item.kind === 'session' ? removeSession : isFromPile(item) ? removeFromPile : removeFile)(item, dispose),
  );
  // A deletion that failed in the background has left its files in a bundle.
  mover.recover();
  if (disposal === 'permanent' && !mover.unfinished().some(holdsFiles)) {
    // Where only the emptied bundle could not be deleted, the session is gone all the same.
    const isGone = ({ id }: { id: string }): boolean => sessions.get(id)?.paths.every((file) => !statOf(file)) ?? false;
    report.done.push(...report.failed.filter(isGone).map(({ id }) => id));
    report.failed = report.failed.filter((failure) => !isGone(failure));
  }
  scanner.relistNextTime();
  unlessDiskFails(() => parts.forgetReturnsOfAbsent());
  return report;
}
