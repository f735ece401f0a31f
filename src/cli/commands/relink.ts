import * as path from 'node:path';
import type { Command } from '@commander-js/extra-typings';
import { KeeperError } from '../../core/errors';
import { describeRelink } from '../../core/wording/summaries';
import { perform } from '../../keeper/operations';
import type { StoreRef } from '../../stores/store';
import { realPathOf, statOf } from '../../system/files';
import { withHome } from '../../system/probes';
import { callerFor, nearestOf, startOf, storesFor } from '../find-store';
import { usageError } from '../flags';
import { anywhere } from '../running';

export const relink = (program: Command) =>
  program
    .command('relink <old-path>')
    .description('give this store the archive, pins and choices of the one that was at an old path')
    .action(
      anywhere(async ({ flags, job }, typed) => {
        const [caller, given] = [callerFor(flags), path.resolve(withHome(typed))];
        const spellings = [given, path.join(realPathOf(path.dirname(given)), path.basename(given))];
        const wasThere = ({ root, formerRoot = root, kind }: StoreRef): boolean =>
          (flags.kind ?? kind) === kind &&
          spellings.some((each) => each === formerRoot || each === path.dirname(formerRoot));
        const gone = (await perform('goneStores', caller, undefined, { job }))
          .map(({ store }) => store)
          .filter(wasThere);
        const [from] = gone;
        if (!from) {
          const moved = await perform('movedTo', caller, { folder: given }, { job });
          throw new KeeperError(
            'no-store',
            moved === null
              ? `Session Keeper has no records of a store that is gone from ${given}.`
              : `The records of ${given} already belong to ${moved}.`,
          );
        }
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
