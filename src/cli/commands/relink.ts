import * as path from 'node:path';
import type { Command } from '@commander-js/extra-typings';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { describeFreshStart, describeRelink } from '../../core/wording/summaries';
import { perform } from '../../keeper/operations';
import type { StoreRef } from '../../stores/store';
import { realPathOf, statOf } from '../../system/files';
import { isSamePath, withHome } from '../../system/probes';
import { callerFor, nearestOf, startOf, storesFor } from '../find-store';
import { usageError, type StoreFlags } from '../flags';
import type { Outcome } from '../output';
import { anywhere, callHome, inNamedStore, type Run } from '../running';

export const relink = (program: Command) =>
  program
    .command('relink [old-path]')
    .description('give this store the archive, pins and choices of the one that was at an old path')
    .option('--afresh', "go on without a missing data folder or this store's missing records, and the pins in them")
    .action(
      anywhere(async (run, typed, { afresh }) => {
        const { flags, job } = run;
        if ((typed === undefined) === (afresh === undefined)) throw usageError('Give either the old path or --afresh.');
        if (typed === undefined) return startAfresh(run);
        const [caller, given] = [callerFor(flags), path.resolve(withHome(typed))];
        const spellings = [given, path.join(realPathOf(path.dirname(given)), path.basename(given))];
        const wasThere = ({ root, formerRoot = root, kind }: StoreRef): boolean =>
          (flags.kind ?? kind) === kind &&
          spellings.some((each) => isSamePath(each, formerRoot) || isSamePath(each, path.dirname(formerRoot)));
        const gone = (await perform('goneStores', caller, undefined, { job }))
          .map(({ store }) => store)
          .filter(wasThere);
        const from = gone[0] ?? (await alreadyHere(given, flags, job));
        if (gone.some(({ kind }) => kind !== from.kind))
          throw usageError('Several stores were there. Choose one with --kind.');

        // A fresh clone has no store of its own yet.
        const folder = startOf(flags);
        if (!statOf(folder)?.isDirectory()) throw new KeeperError('no-store', `${folder} is not a folder.`);
        const [found] = nearestOf(await storesFor({ ...flags, kind: from.kind }, job), flags);
        const store = found ?? {
          kind: from.kind,
          root: path.join(folder, path.basename(from.root)),
          name: path.basename(folder),
        };
        const result = await perform('relink', { ...caller, store, limits: {}, trusted: true }, { from }, { job });
        const oldRoot = from.formerRoot ?? from.root;
        return { json: { root: store.root, from: oldRoot, ...result }, summary: describeRelink(oldRoot, result) };
      }),
    );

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
async function alreadyHere(oldPath: string, flags: StoreFlags, job: Job): Promise<StoreRef> {
  const stores = await storesFor(flags, job);
  const moved = await perform('movedTo', callerFor(flags), { folder: oldPath }, { job });
  const store = stores.find(({ root }) => root === moved?.root);
  if (moved && store) return { ...store, root: moved.formerRoot, recordsId: undefined };
  throw new KeeperError(
    'no-store',
    moved === null
      ? `Session Keeper has no records of a store that is gone from ${oldPath}.`
      : `The records of ${oldPath} already belong to ${moved.root}.`,
  );
}
