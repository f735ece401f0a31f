import * as path from 'node:path';
import { errorSentence, KeeperError } from '../core/errors';
import type { Job } from '../core/job';
import { lostStores } from '../keeper/archive/listing';
import { openContext, openHome, type Context } from '../keeper/context';
import { findStores } from '../stores/discovery';
import type { StoreRef } from '../stores/store';
import { realPathOf } from '../system/files';
import { callerFor, refuseFutureNow, usageError, type Flags } from './flags';

/** The stores in `--dir`, or those that were there, of which our records are left. */
export async function storesFor(flags: Flags, job: Job): Promise<StoreRef[]> {
  const { dir, kind } = flags;
  const folder = realPathOf(path.resolve(dir));
  const lost = (): StoreRef[] =>
    lostStores(openHome(callerFor(flags), job)).flatMap(({ store }) =>
      path.dirname(store.root) === folder ? store : [],
    );
  const ofKind = (stores: StoreRef[]): StoreRef[] =>
    stores.filter((store) => kind === undefined || store.kind === kind);
  // A weaker sign of a store counts only where there is no stronger one.
  const found = ofKind(await findStores(dir));
  const sure = found.filter(({ unsure }) => !unsure);
  if (sure.length > 0) return sure;
  const named = ofKind(await findStores(dir, { named: true }));
  return named.length > 0 ? named : ofKind(lost());
}

export async function contextFor(flags: Flags, job: Job): Promise<Context> {
  const { dir, kind, maxSessions, maxAgeDays, maxSize, orphanGraceHours, staleMinutes } = flags;
  const found = await storesFor(flags, job);
  // A store in the folder itself is meant before one that is deeper, as other profiles are, or that encloses it.
  const folder = realPathOf(path.resolve(dir));
  const near = found.filter(({ root }) => root === folder || path.dirname(root) === folder);
  const stores = near.length > 0 ? near : found;
  const [store] = stores;
  if (!store) throw new KeeperError('no-store', `No ${kind === undefined ? '' : `${kind} `}store was found in ${dir}.`);
  if (stores.length > 1)
    throw usageError(
      `Choose a store with --kind or --dir: ${stores.map((each) => `${each.kind} in ${each.root}`).join(', ')}.`,
    );
  if (flags.apply) refuseFutureNow(flags);

  const limits = Object.fromEntries(
    Object.entries({ maxSessions, maxAgeDays, maxSize, orphanGraceHours, staleMinutes }).filter(
      ([, value]) => value !== undefined,
    ),
  );
  const schedule = flags.archive ? { archiveOnSweep: true } : {};
  const { before, snippetBytes } = flags;
  const choices = { before, snippetBytes, only: flags.only?.flatMap((names) => names.split(',')) };
  const context = openContext({ ...callerFor(flags), store, limits, schedule, choices, trusted: true }, job);
  if ((choices.only ?? before) !== undefined && !context.store.parts)
    throw usageError(`--only and --before do not apply to the stores of ${context.store.owner}.`);
  try {
    context.store.parsePolicy(limits);
  } catch (error) {
    throw usageError(errorSentence(error));
  }
  return context;
}
