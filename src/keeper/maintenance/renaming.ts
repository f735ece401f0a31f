import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, Refusal, throwIfCancelled } from '../../core/errors';
import type { Placed } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import type { MovePreview, Moved } from '../../core/wording/moves';
import { moveInto } from '../../stores/files/folder-trash';
import { entriesOf, statOf } from '../../system/files';
import { isLocal, isSamePath, isWithin } from '../../system/probes';
import { copiesOf } from '../archive/copies';
import { isSessionId } from '../archive/wanted';
import { isGone, placesIn, relocate } from '../changes/settling';
import { openContext } from '../identity/opening';
import { folderSignOf } from '../identity/signs';
import { changeStore } from '../library/intent';
import { openLibrary } from '../library/opening';
import type { Context, HomeContext, Target } from '../records/context';
import { assertTrusted, tryUnderLock } from '../records/locking';
import {
  changeMoves,
  changeMovesRecord,
  follower,
  isSameMove,
  movesFile,
  movesIn,
  type Move,
} from '../records/moved-projects';

// Brings the sessions of a project that was renamed or moved to its new folder.

export interface Renaming {
  from: string;
  to: string;
  /** The agents' homes and the project's own stores. */
  stores: Target[];
}

const contextsOf = (home: HomeContext, { to, stores }: Omit<Renaming, 'from'>): Context[] =>
  stores
    .filter(({ store }) => store.recordsId === undefined)
    .map((target) => openContext(target, home.job))
    .filter(({ store }) => store.relocating && (store.spansProjects ?? isSamePath(path.dirname(store.ref.root), to)));

/** Adds the renaming, or extends it if it is being repeated. What lies at the old path now keeps the sessions since it was made. */
function withRenaming(moves: readonly Move[], { from, to }: Renaming): { moves: Move[]; move: Move } {
  const there = isLocal(from) ? statOf(from) : undefined;
  const last = moves.findLast((each) => [each.from, each.to].some((end) => isWithin(end, from) || isWithin(end, to)));
  const repeated = last && !last.ids && isSameMove(last, { from, to }) ? last : undefined;
  const move = { ...repeated, from, to, at: Math.max(repeated?.at ?? 0, there?.birthtimeMs ?? Date.now()) };
  return { moves: [...moves.filter((each) => each !== repeated), move], move };
}

async function planRenaming(home: HomeContext, renaming: Renaming) {
  const { from, to } = renaming;
  if (isSamePath(from, to))
    throw new KeeperError('usage', t`${from} is the project's present folder. Give its old one.`);
  const known = movesFile(home.dataFolder).read()?.moves ?? [];
  const { moves, move } = withRenaming(known, renaming);
  const [before, after] = [follower(known), follower(moves)];
  const shares = [];
  for (const context of contextsOf(home, renaming)) {
    const { store, records } = context;
    const sessions = (await placesIn(context)).flatMap((placed) => {
      const [was, now] = [placed.project, after(placed)];
      const belongs = now !== null && (store.spansProjects ? isWithin : isSamePath)(now, to);
      return was && belongs && !isSamePath(was, now) ? { id: placed.id, from: was, to: now } : [];
    });
    const folders = new Map([[from, to], ...sessions.map((each) => [each.from, each.to] as const)]);
    const files = [...folders]
      .flatMap(([old, now]) => store.relocating?.memoryFiles?.(old, now) ?? [])
      .filter(([file]) => (statOf(file)?.mtimeMs ?? Infinity) < move.at);
    const archived = [...copiesOf(records)].filter(
      ([id, [copy]]) =>
        copy?.label &&
        isSessionId(context, id) &&
        before(copy.label) !== after(copy.label) &&
        !store.has({ id, kind: 'session' }),
    );
    shares.push({ context, sessions, files, archived: archived.length });
  }
  return shares.filter(({ sessions, files, archived }) => sessions.length + files.length + archived > 0);
}

export async function previewRenaming(home: HomeContext, renaming: Renaming): Promise<MovePreview> {
  const { from, to } = renaming;
  const preview = { sessions: [] as MovePreview['sessions'], memoryFiles: 0, archived: 0 };
  const caveats = new Set<string>();
  for (const { context, sessions, files, archived } of await planRenaming(home, renaming)) {
    const [{ library }, { owner, relocating }] = [await openLibrary(context), context.store];
    for (const session of sessions) {
      await home.job.pause();
      const isInUse = library.session(session.id)?.state === 'live';
      preview.sessions.push({ ...session, owner, title: library.titleOf(session.id), isInUse });
    }
    preview.memoryFiles += files.length;
    preview.archived += archived;
    if (relocating && sessions.length > 0) caveats.add(relocating.caveat);
  }
  return { from, to, isTaken: !isGone(from), ...preview, caveats: [...caveats] };
}

/** Never overwrites. */
function moveFiles({ store, job }: Context, files: readonly [string, string][]): Promise<Report> {
  const moves = files.map(([id, target]) => ({ id, target }));
  return changeEach(moves, job, ({ id, target }) => {
    if (!statOf(id)) return false;
    if (statOf(target)) throw new Refusal('exists', t`This memory file stays where it is, since ${target} exists.`);
    moveInto(store.ref.root, id, target);
    return true;
  });
}

/** One store that fails does not stop the others. */
async function moveAll(
  shares: { context: Context; sessions: { id: string; to: string }[]; files: [string, string][] }[],
): Promise<Moved> {
  let [report, memories] = [emptyReport(), emptyReport()];
  for (const { context, sessions, files } of shares)
    try {
      if (files.length > 0)
        memories = mergeReports(memories, await changeStore(context, () => moveFiles(context, files)));
      report = mergeReports(report, await relocate(context, sessions));
    } catch (error) {
      if (context.job.signal.aborted) report.cancelled = true;
      else noteSetback(report, context.store.ref.name, error);
    }
  return { ...mergeReports(report, { ...memories, done: [] }), memoryFiles: memories.done.length };
}

const idsInUse = ({ skipped }: Report): string[] => skipped.flatMap(({ id, reason }) => (reason === 'live' ? id : []));

const latestOf = (moves: readonly Move[], renaming: Renaming): Move | undefined =>
  moves.findLast((move) => !move.ids && isSameMove(move, renaming));

/** Taking a store's lock clears away what a killed run left, also where nothing remains to be moved. */
async function tidyStores(home: HomeContext, renaming: Renaming): Promise<void> {
  for (const context of contextsOf(home, renaming)) {
    assertTrusted(context);
    await tryUnderLock(context, () => undefined);
  }
}

/** The record comes first. So after a kill the sessions are listed in the new folder, and both a second run and Undo work. */
export async function applyRenaming(home: HomeContext, renaming: Renaming): Promise<Moved> {
  await tidyStores(home, renaming);
  const shares = await planRenaming(home, renaming);
  if (shares.length > 0)
    await changeMoves(home, (known) => {
      const { moves, move } = withRenaming(known, renaming);
      for (const { context, sessions, files } of shares) {
        const { root } = context.store.ref;
        const earlier = move.brought?.[root];
        const brought = {
          sessions: { ...earlier?.sessions, ...Object.fromEntries(sessions.map(({ id, from }) => [id, from])) },
          files: { ...earlier?.files, ...Object.fromEntries(files.filter(([, target]) => !statOf(target))) },
        };
        move.brought = { ...move.brought, [root]: brought };
      }
      return moves;
    });
  const report = await moveAll(shares);
  const inUse = idsInUse(report);
  if (inUse.length > 0)
    await changeMoves(home, (moves) => {
      const move = latestOf(moves, renaming);
      return moves.map((each) => (each === move ? { ...each, inUse } : each));
    }).catch((error: unknown) => noteSetback(report, home.dataFolder, error));
  return report;
}

/** Takes back only what the renaming brought. Its record stays until all of that is back, so that Undo can be repeated. */
export async function undoRenaming(home: HomeContext, renaming: Renaming): Promise<Moved> {
  const { from, to } = renaming;
  await tidyStores(home, renaming);
  const move = latestOf(movesFile(home.dataFolder).read()?.moves ?? [], renaming);
  const whyNothing = t`There is nothing to undo: no sessions were brought from ${from} to ${to}.`;
  if (!move) return { ...emptyReport(), memoryFiles: 0, whyNothing };
  const shares = [];
  for (const context of contextsOf(home, renaming)) {
    const { sessions = {}, files = {} } = move.brought?.[context.store.ref.root] ?? {};
    const places = await placesIn(context, Object.keys(sessions));
    shares.push({
      context,
      // One that a kill left half moved still names its old folder. One that has moved on since stays where it is.
      sessions: places.flatMap(({ id, project }) => {
        const was = sessions[id] ?? from;
        return project && (isWithin(project, to) || isSamePath(project, was)) ? { id, to: was } : [];
      }),
      files: Object.entries(files).map(([was, now]): [string, string] => [now, was]),
    });
  }
  const report = await moveAll(shares);
  if (!report.cancelled && report.failed.length + idsInUse(report).length === 0)
    await changeMoves(home, (moves) => moves.filter((each) => each !== latestOf(moves, renaming)));
  return report;
}

/**
 * Finds an earlier folder of this project that still has sessions, unless the user has been asked about it. The agents note
 * only paths, so this also notes which very folder lies at each, by which a later renaming is recognised.
 */
export async function findRenaming(
  home: HomeContext,
  { to, stores }: Omit<Renaming, 'from'>,
): Promise<MovePreview | null> {
  const { folders: seen = [], asked = [] } = movesFile(home.dataFolder).peek() ?? {};
  const follow = follower(movesIn(home.dataFolder));
  const ownSign = folderSignOf(to);
  const candidates = new Set(seen.flatMap((each) => (each.sign === ownSign ? each.path : [])));
  const projects = new Set<string>();
  for (const context of contextsOf(home, { to, stores })) {
    const { store, records } = context;
    const places = await placesIn(context).catch((error: unknown): Placed[] => {
      // The sidebar says why a store cannot be read.
      throwIfCancelled(error);
      return [];
    });
    if (store.spansProjects) for (const placed of places) projects.add(follow(placed) ?? '');
    else {
      const own = places.flatMap(({ id, project }) => (project && store.has({ id, kind: 'session' }) ? project : []));
      for (const root of records.identity.peek()?.formerRoots ?? []) candidates.add(path.dirname(root));
      for (const project of own.filter(isGone)) candidates.add(project);
    }
  }
  const local = [...projects].filter(isLocal);
  // Where the folder above is empty or missing too, the project may only be on a drive that is away.
  for (const project of local.filter((each) => path.basename(each) === path.basename(to)))
    if (isGone(project) && entriesOf(path.dirname(project)).length > 0) candidates.add(project);

  const isUsed = (folder: string): boolean => local.some((project) => isWithin(project, folder));
  const added = [...new Set([...local, to])].flatMap((folder) => {
    const sign = folderSignOf(folder);
    const isNew = sign !== undefined && !seen.some((each) => each.sign === sign && each.path === folder);
    return isNew && isUsed(folder) ? { path: folder, sign } : [];
  });
  if (added.length > 0) await changeMovesRecord(home, ({ folders = [] }) => ({ folders: [...folders, ...added] }));

  for (const from of candidates) {
    if (isSamePath(from, to) || asked.some((each) => isSameMove(each, { from, to }))) continue;
    const preview = await previewRenaming(home, { from, to, stores });
    if (preview.sessions.length + preview.archived > 0) return preview;
  }
  return null;
}

export const noteRenamingAsked = (home: HomeContext, { from, to }: Omit<Renaming, 'stores'>): Promise<void> =>
  changeMovesRecord(home, ({ asked = [] }) => ({ asked: [...asked, { from, to }] }));
