import { homedir } from 'node:os';
import * as path from 'node:path';
import { Command } from '@commander-js/extra-typings';
import { KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { describeMove, describeMoved, movesNothing } from '../../core/wording/moves';
import { describeFreshStart, describeRelink } from '../../core/wording/summaries';
import { perform } from '../../keeper/operations';
import { findHistory, isSharedHome } from '../../stores/agents';
import type { StoreRef } from '../../stores/store';
import { realPathOf, statOf } from '../../system/files';
import { isSamePath, withHome } from '../../system/probes';
import { callerFor, callHome, type Run } from '../calling';
import { isOfKind, nearestStores, startOf, storesFor, targetOf } from '../find-store';
import { reported, usageError, type Outcome } from '../output';
import { anywhere, inNamedStore } from '../running';
import { table } from '../tables';

export const relink = new Command('relink')
  .arguments('[old-path]')
  .description('give this store the archive, pins and choices of the one that was at an old path')
  .option('--afresh', "go on without a missing data folder or this store's missing records, and the pins in them")
  .option('--with-sessions', "also bring the agents' sessions from the old path to the project at --dir")
  .option('--apply', 'with --with-sessions: do it, instead of showing what would move')
  .option('--undo', 'with --with-sessions: put those sessions back')
  .action(
    anywhere(async (run, typed, { afresh, withSessions, apply, undo }) => {
      if ((typed === undefined) === (afresh === undefined)) throw usageError('Give either the old path or --afresh.');
      if ((apply ?? undo) && !withSessions) throw usageError('--apply and --undo go with --with-sessions.');
      if (typed === undefined) return startAfresh(run);
      if (!statOf(startOf(run.flags))?.isDirectory())
        throw new KeeperError('no-store', `${startOf(run.flags)} is not a folder.`);
      const given = path.resolve(withHome(typed));
      // A link may have been left at the old path itself.
      const real = path.join(realPathOf(path.dirname(given)), path.basename(given));
      const gone = await goneFrom(run, [given, real]);
      if (withSessions) return relinkWithSessions(run, real, gone, undo);
      const from = gone[0] ?? (await alreadyHere(run, given));
      if (gone.some(({ kind }) => kind !== from.kind))
        throw usageError('Several stores were there. Choose one with --kind.');
      return relinkStore(run, from);
    }),
  );

async function goneFrom(run: Run, spellings: string[]): Promise<StoreRef[]> {
  const wasThere = ({ root, formerRoot = root, kind }: StoreRef): boolean =>
    isOfKind(run.flags, { kind }) &&
    spellings.some((each) => isSamePath(each, formerRoot) || isSamePath(each, path.dirname(formerRoot)));
  return (await callHome(run, 'goneStores', undefined)).map(({ store }) => store).filter(wasThere);
}

async function relinkStore({ flags, job }: Run, from: StoreRef): Promise<Outcome> {
  const [folder, oldRoot] = [startOf(flags), from.formerRoot ?? from.root];
  const [found] = await nearestStores({ flags: { ...flags, kind: from.kind }, job });
  // A fresh clone has no store of its own yet, and a new home of an agent has nothing to be known by.
  const isHome = isSharedHome(from) && folder !== realPathOf(homedir());
  const store = found ?? {
    kind: from.kind,
    root: isHome ? folder : path.join(folder, path.basename(oldRoot)),
    name: isSharedHome(from) ? from.name : path.basename(folder),
  };
  const result = await perform('relink', { ...callerFor(flags), store, limits: {}, trusted: true }, { from }, { job });
  return { json: { root: store.root, from: oldRoot, ...result }, summary: describeRelink(oldRoot, result) };
}

async function relinkWithSessions(run: Run, from: string, gone: StoreRef[], undo = false): Promise<Outcome> {
  const { flags } = run;
  const to = startOf(flags);
  const known = await callHome(run, 'storesOfProject', { folders: [to] });
  const stores = known.flatMap(({ store }) => (isOfKind(flags, store) ? targetOf(store, flags) : []));
  const lost = gone.filter((store) => !isSharedHome(store));
  if (undo) {
    const undone = await callHome(run, 'undoRenaming', { from, to, stores });
    const json = { from, to, moved: undone.done, memoryFiles: undone.memoryFiles };
    return reported(undone, describeMoved(undone, from), json);
  }
  const preview = await callHome(run, 'previewRenaming', { from, to, stores });
  const unread = (await findHistory())
    .filter((home) => isSharedHome(home) && !known.some(({ store }) => store.root === home.root))
    .map(({ root }) => `${root} was not read, since it has not been added. "session-keeper setup" adds it.`);
  const notes = [...describeMove(preview), ...unread];
  const json = { ...preview, applied: flags.apply ?? false, moved: [] };
  if (!flags.apply) {
    const rows = preview.sessions.map(({ id, owner, title, isInUse }) => ({
      ID: id,
      AGENT: owner,
      FLAGS: isInUse ? 'in use' : '',
      TITLE: title,
    }));
    const records = lost.map(
      (each) => `It also gets the archive, pins and choices of ${each.formerRoot ?? each.root}.`,
    );
    const summary = movesNothing(preview) && lost.length === 0 ? undefined : `Add --apply to bring all this to ${to}.`;
    return { json, lines: () => [table(rows), notes, records], summary };
  }
  for (const store of lost) notes.push((await relinkStore(run, store)).summary ?? '');
  const moved = await callHome(run, 'applyRenaming', { from, to, stores });
  const summary = movesNothing(preview)
    ? ''
    : sentences(describeMoved(moved, to), '--undo in place of --apply takes that back.');
  return reported(moved, summary, { ...json, moved: moved.done, memoryFiles: moved.memoryFiles }, { lines: notes });
}

async function startAfresh(run: Run): Promise<Outcome> {
  const outcome = ({ wasMissing }: { wasMissing: boolean }): Outcome => ({
    json: { wasMissing },
    summary: wasMissing ? describeFreshStart() : 'No record of this store is missing.',
  });
  const { missing } = await callHome(run, 'giveUpDataFolder', { apply: true });
  if (missing !== null) return outcome({ wasMissing: true });
  return inNamedStore(run, async ({ call }) => outcome(await call('startAfresh', undefined)));
}

/** Running the command twice is no error. Throws unless the store at `--dir` is the one that was at the old path. */
async function alreadyHere(run: Run, oldPath: string): Promise<StoreRef> {
  const stores = await storesFor(run);
  const moved = await callHome(run, 'movedTo', { folder: oldPath });
  const store = stores.find(({ root }) => root === moved?.root);
  if (moved && store) return { ...store, root: moved.formerRoot, recordsId: undefined };
  throw new KeeperError(
    'no-store',
    moved === null
      ? `Session Keeper has no records of a store that is gone from ${oldPath}.`
      : `The records of ${oldPath} already belong to ${moved.root}.`,
  );
}
