import { errorCode, KeeperError } from '../core/errors';
import { groupBy } from '../core/items';
import { emptyReport, noteSetback } from '../core/job';
import { oneLine } from '../core/text';
import type { IdSearch } from '../keeper/library/ids';
import type { Target } from '../keeper/records/context';
import type { StoreRef } from '../stores/store';
import { callHome, type Run } from './calling';
import { asNamed, nearestStores, targetOf, whyNoSingleStore } from './find-store';
import { bodyOf, reported, type Outcome } from './output';
import { anywhere, inNamedStore, runOn, type StoreRun } from './running';

type Scope = Pick<IdSearch, 'among' | 'effect'>;

/** Without `--dir`, an id that the nearest store lacks is looked for in every known store. */
export async function sessionsNamed(run: Run, typed: string[], scope: Scope) {
  const { flags } = run;
  const nearest = (await nearestStores(run)).map((store) => targetOf(store, flags));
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
  if (stray && nearest.length !== 1) {
    const stores = nearest.map(({ store }) => store);
    throw run.flags.dir === undefined ? notFound(stray.id) : await whyNoSingleStore(run, stores);
  }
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
    try {
      outcomes.push(await runOn(heir ?? holder, run, (store) => handler(store, ids, heir && holder.store)));
    } catch (error) {
      // An error in one store must not hide what was done in another.
      if (groups.size === 1 || errorCode(error) === 'usage') throw error;
      const report = emptyReport();
      for (const id of ids) noteSetback(report, id, error);
      outcomes.push(reported(report, '', {}));
    }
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
  lines: async () => [await bodyOf(one), one.summary, await bodyOf(other), other.summary],
  verbatim: [one.verbatim, other.verbatim],
  troubled: one.troubled === true || other.troubled,
  complaint: one.complaint ?? other.complaint,
});

/** The action of a command whose first argument names sessions. */
export const onSessions = <F>(scope: Scope, handler: (run: StoreRun, ids: string[], flags: F) => Promise<Outcome>) =>
  anywhere((run, typed: string | string[], flags: F) =>
    inStoresOf(run, [typed].flat(), scope, (store, ids) => handler(store, ids, flags)),
  );
