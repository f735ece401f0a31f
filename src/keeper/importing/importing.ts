import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { isCancelled, KeeperError } from '../../core/errors';
import { compareText } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import type { Imported, Whereabouts } from '../../core/wording/importing';
import { isAgentHome, isSharedHome } from '../../stores/agents';
import type { StoreRef } from '../../stores/store';
import { statOf } from '../../system/files';
import { isSamePath, isWithin } from '../../system/probes';
import { allCopies, archivedIds } from '../archive/copies';
import { isSessionId } from '../archive/wanted';
import { isGone } from '../changes/settling';
import { openContext } from '../identity/opening';
import { existingFolders } from '../machine/finding';
import type { Context, HomeContext } from '../records/context';
import { changeMoves, copyKey, follower, lastPlaceFollower, movesIn, type Move } from '../records/moved-projects';
import { knownStores, recordsOf, type KnownStore } from '../records/store-records';
import { verifyAndConvert } from '../upkeep/verifying';
import { hasImported, importIdOf, newsIn, receive } from './receiving';
import { localForm, readSources, type Source } from './sources';
import { Proposer } from './whereabouts';

export interface ImportRequest {
  folder: string;
  /** Where the user says that old folders lie now, each with all below it. */
  map?: Record<string, string>;
  /** The projects as a preview showed them, so that the import puts each where the user has seen it. */
  shown?: Whereabouts[];
  /** The folders that the user has open. */
  folders?: string[];
  apply?: boolean;
}

/** The store that an earlier import made of this one, or this very store if the source is our own backup. */
function knownAs({ dataFolder }: HomeContext, source: Source): KnownStore | undefined {
  const { mark, signs } = source.identity;
  return knownStores(dataFolder).find(
    ({ records, identity }) =>
      hasImported({ records, identity }, source) ||
      (records.id === source.records.id &&
        ((mark !== undefined && identity.mark === mark) ||
          (signs?.folder !== undefined && identity.signs?.folder === signs.folder))),
  );
}

interface Destination {
  store: StoreRef;
  projects: Whereabouts[];
}

async function destinationOf(home: HomeContext, proposer: Proposer, source: Source): Promise<Destination> {
  const { store } = source.identity;
  if (isAgentHome(store)) {
    const [follow, earlier] = [follower(movesIn(home.dataFolder)), new Map<string, string | undefined>()];
    for (const copy of isSharedHome(store) ? source.copies : []) {
      const [from, now] = [source.projectOf(copy), copy.label && follow(copy.label)];
      if (from !== undefined) earlier.set(from, now && now !== copy.label?.project ? now : earlier.get(from));
    }
    const projects: Whereabouts[] = [];
    for (const [from, before] of earlier) projects.push(await proposer.project(source, from, before));
    return { store: { ...store, root: await proposer.agentHome(source) }, projects };
  }
  const known = knownAs(home, source);
  const [from, own] = [path.dirname(source.root), path.basename(source.root)];
  const before = known && known.records.id !== importIdOf(source) ? path.dirname(known.identity.store.root) : undefined;
  const project = await proposer.project(source, from, before);
  if (project.to !== null && statOf(project.to)) {
    const name = store.name === path.basename(from) ? path.basename(project.to) : store.name;
    return { store: { ...store, root: path.join(project.to, own), name }, projects: [project] };
  }
  // It becomes a store that is gone, whose archive can be read and searched.
  const records = known?.records ?? recordsOf(home.dataFolder, importIdOf(source));
  return {
    store: { ...store, root: records.pathOf('gone', own), formerRoot: source.root, recordsId: records.id },
    projects: [{ from, to: null, by: null }],
  };
}

/** Notes where the sessions of a store that spans projects belong, for Restore and Resume. */
async function noteMoves(context: Context, source: Source, { projects }: Destination): Promise<void> {
  const [places, known] = [new Map(projects.map(({ from, to }) => [from, to])), movesIn(context.dataFolder)];
  const [follow, lastPlaceOf] = [follower(known), lastPlaceFollower(known)];
  const archived = new Set(archivedIds(context.records));
  const wasMissing = new Set(known.flatMap(({ isMissing, ids = [] }) => (isMissing ? ids : [])));
  const isForeign = (id: string): boolean =>
    (wasMissing.has(id) || !archived.has(id)) && !context.store.has({ id, kind: 'session' });
  const moves = new Map<string, Move & { ids: string[] }>();
  for (const copy of source.copies) {
    // Starting from where an earlier import put it lets the user correct that one.
    const [from, place] = [copy.label && lastPlaceOf(copy.label), places.get(source.projectOf(copy) ?? '')];
    if (!from || !copy.label) continue;
    const id = context.store.isCommonId?.(copy.id) ? copyKey(copy.id, copy.label.archivedAt) : copy.id;
    // A project that was not found must not leave its sessions to another one at its path.
    const isMissing = (place === null && !isGone(from) && isForeign(id)) || undefined;
    const [to, now] = [isMissing ? from : place, follow(copy.label)];
    if (!to || (isMissing ? now === null : now !== null && isSamePath(now, to))) continue;
    const key = [from, to, isMissing].join('\0');
    const move = moves.get(key) ?? { from, to, isMissing, at: Date.now(), ids: [] };
    moves.set(key, move);
    move.ids.push(id);
    // The other machine's clock may be ahead, and a move passes over what was active after it.
    move.at = Math.max(move.at, (copy.label.updatedAt ?? 0) + 1, (copy.label.placedAt ?? 0) + 1);
  }
  if (moves.size > 0) await changeMoves(context, (latest) => [...latest, ...moves.values()]);
}

/** Brings in the copies and pins of a second place or a data folder, which it only reads. Without `apply`, it counts them. */
export async function importFolder(home: HomeContext, request: ImportRequest): Promise<Imported & Report> {
  const { map = {}, shown = [], folders = [], apply = false } = request;
  const given = Object.entries(map).map(
    ([from, to]) => [localForm(from), ...existingFolders([to])] as [string, string],
  );
  const proposer = new Proposer(home, { given: new Map(given), shown, openFolders: folders });
  const { folder, sources, problems } = await readSources(home, request.folder);
  const olds = sources.flatMap((source) => [
    source.root,
    ...source.copies.flatMap((copy) => source.projectOf(copy) ?? []),
  ]);
  const stray = given.find(([from]) => !olds.some((old) => isWithin(old, from)));
  if (stray && stray[0] !== path.dirname(stray[0]))
    throw new KeeperError('no-folder', t`No project or agent in ${folder} lay at ${stray[0]}, or below it.`);
  const result: Imported = { folder, problems, imported: [], pins: 0, forgotten: [], projects: [], homes: [] };
  let report = emptyReport();
  for (const source of sources.filter(({ copies, pins }) => copies.length + pins.length > 0)) {
    if (report.cancelled) break;
    try {
      const destination = await destinationOf(home, proposer, source);
      const { store, projects } = destination;
      result.projects.push(...projects);
      if (isAgentHome(store)) result.homes.push({ from: source.root, to: store.root });
      const context = openContext({ ...home.caller, store, limits: {}, trusted: true, isOnlyFound: true }, home.job);
      if (apply) await noteMoves(context, source, destination);
      const taken = apply ? await receive(context, source, sources) : undefined;
      const { copies, pins, forgotten } = taken ?? (await newsIn(context, source, sources));
      const sessionsAmong = (ids: string[]): string[] => ids.filter((id) => isSessionId(context, id));
      result.imported.push(...sessionsAmong(taken?.report.done ?? copies.map(({ id }) => id)));
      result.forgotten.push(...sessionsAmong(forgotten));
      result.pins += pins.length;
      report = mergeReports(report, taken?.report ?? emptyReport());
      // Only reading a copy of version 1 shows whether it is sound, and the user may discard the source next.
      const unread = new Set(taken?.copies.flatMap(({ id, tar }) => (tar ? id : [])));
      if (unread.size === 0 || report.cancelled) continue;
      const tars = allCopies(context.records, unread).filter(({ tar }) => tar);
      const read = await changeEach(tars, home.job, (copy) => verifyAndConvert(context, copy));
      report = mergeReports(report, { ...read, done: [] });
    } catch (error) {
      if (isCancelled(error) && !apply) throw error;
      if (isCancelled(error)) report.cancelled = true;
      else noteSetback(report, source.root, error);
    }
  }
  const once = <T extends Pick<Whereabouts, 'from' | 'to'>>(all: T[]): T[] =>
    [...new Map(all.map((each) => [`${each.from}\0${each.to ?? ''}`, each])).values()].sort((a, b) =>
      compareText(a.from, b.from),
    );
  const [imported, forgotten] = [[...new Set(result.imported)].sort(), [...new Set(result.forgotten)].sort()];
  return { ...result, ...report, imported, forgotten, projects: once(result.projects), homes: once(result.homes) };
}
