import { errorCode, KeeperError } from '../core/errors';
import { groupBy } from '../core/items';
import { emptyReport, noteSetback } from '../core/job';
import { oneLine } from '../core/text';
import type { FoundId, IdSearch } from '../keeper/library/ids';
import type { Target } from '../keeper/records/context';
import type { StoreRef } from '../stores/store';
import { asNamed, nearestOf, storesFor, targetOf, whyNoSingleStore } from './find-store';
import { linesOf, reported, type Outcome } from './output';
import { anywhere, callHome, inNamedStore, runOn, type Run, type StoreRun } from './running';

type Scope = Pick<IdSearch, 'among' | 'effect'>;

/** Without `--dir`, an id that the nearest store lacks is looked for in every known store. */
export async function sessionsNamed(
  run: Run,
  typed: string[],
  scope: Scope,
): Promise<{ nearest: Target[]; found: FoundId[] }> {
  const { flags, job } = run;
  const nearest = nearestOf(await storesFor(flags, job), flags).map((store) => targetOf(store, flags));
  const beyond = flags.dir === undefined || scope.effect === 'reads' ? 'known stores' : scope.effect && 'gone stores';
  const found = await callHome(run, 'findIds', { ...scope, typed, nearest, beyond, kind: flags.kind });
  return { nearest, found: found.map(({ id, target }) => ({ id, target: target && asNamed(target, flags) })) };
}

/** Runs a command once in each store that has some of the named sessions, and joins the outcomes. */
export async function inStoresOf(
  run: Run,
  typed: string[],
  scope: Scope,
  handler: (run: StoreRun, ids: string[], from?: StoreRef) => Promise<Outcome>,
): Promise<Outcome> {
  if (typed.length === 0) return inNamedStore(run, (store) => handler(store, []));
  const { nearest, found } = await sessionsNamed(run, typed, scope);
  const stray = found.find(({ target }) => !target);
  const [own] = nearest;
  // The nearest store reports what no store has.
  if (stray && nearest.length !== 1)
    throw run.flags.dir === undefined
      ? notFound(stray.id)
      : await whyNoSingleStore(
          nearest.map(({ store }) => store),
          run.flags,
          run.job,
        );
  const outcomes: Outcome[] = [];
  const groups = groupBy(found, ({ target = own }) => target?.store.root);
  for (const named of groups.values()) {
    const holder = (named[0]?.target ?? own) as Target;
    // What a project that is gone left in its archive is restored into the project where the user stands.
    const heir =
      scope.effect === 'restores' && holder.store.recordsId !== undefined
        ? nearest.find(({ store }) => store.kind === holder.store.kind)
        : undefined;
    const { root, formerRoot = root } = (heir ?? holder).store;
    if (!nearest.some(({ store }) => store.root === root)) process.stderr.write(`Using ${oneLine(formerRoot)}\n`);
    const ids = named.map(({ id }) => id);
    const outcome = await runOn(heir ?? holder, run, (store) => handler(store, ids, heir && holder.store)).catch(
      (error: unknown) => {
        // An error in one store must not hide what was done in another.
        if (groups.size === 1 || errorCode(error) === 'usage') throw error;
        const report = emptyReport();
        for (const id of ids) noteSetback(report, id, error);
        return reported(report, '', {});
      },
    );
    outcomes.push(outcome);
  }
  return outcomes.reduce(joinOutcomes);
}

export const notFound = (id: string): KeeperError =>
  new KeeperError('missing', `No known store or archive has "${id}".`);

/** Lists and counts add up, so the JSON has the same shape as for one store. */
function joinJson(one: unknown, other: unknown): unknown {
  if (Array.isArray(one) && Array.isArray(other)) return [one, other].flat();
  if (typeof one === 'number' && typeof other === 'number') return one + other;
  if (!isPlainObject(one) || !isPlainObject(other)) return one === false ? other : (one ?? other);
  return Object.fromEntries(Object.keys({ ...one, ...other }).map((key) => [key, joinJson(one[key], other[key])]));
}

const isPlainObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

const joinOutcomes = (one: Outcome, other: Outcome): Outcome => ({
  json: joinJson(one.json, other.json) as object,
  lines: async () => [...(await linesOf(one)), ...(await linesOf(other))],
  troubled: one.troubled === true || other.troubled,
  complaint: one.complaint ?? other.complaint,
});

/** The action of a command whose first argument names sessions. */
export const onSessions = <F>(
  scope: Scope,
  handler: (run: StoreRun, ids: string[], flags: F, from?: StoreRef) => Promise<Outcome>,
) =>
  anywhere((run, typed: string | string[], flags: F) =>
    inStoresOf(run, [typed].flat(), scope, (store, ids, from) => handler(store, ids, flags, from)),
  );
