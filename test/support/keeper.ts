import * as path from 'node:path';
import type { Job } from '../../src/core/job';
import { applyProposal } from '../../src/keeper/changes/apply';
import { propose } from '../../src/keeper/changes/proposals';
import { openContext } from '../../src/keeper/identity/opening';
import { survey } from '../../src/keeper/library/survey';
import { perform, type Operation, type RequestOf } from '../../src/keeper/operations';
import type { Context, Target } from '../../src/keeper/records/context';
import { createJob } from '../../src/system/jobs';

type AnyStore = { kind?: string; root: string; workspace: string };

export const targetOf = (store: AnyStore, more: Partial<Target> = {}): Target => ({
  store: { kind: store.kind ?? 'vtcode', root: store.root, name: path.basename(store.workspace) },
  frontEnd: 'editor',
  limits: {},
  trusted: true,
  ...more,
});

export const contextOf = (store: AnyStore, more: Partial<Target> = {}, job: Job = createJob()): Context =>
  openContext(targetOf(store, more), job);

/** Asks the keeper as the editor does. */
export const ask = <K extends Operation>(store: AnyStore, name: K, request: RequestOf<K>, more: Partial<Target> = {}) =>
  perform(name, targetOf(store, more), request, { job: createJob() });

export async function sessionOf(store: AnyStore, id: string) {
  const session = (await survey(contextOf(store))).sessions.find((each) => each.id === id);
  if (!session) throw new Error(`${id} is not listed`);
  return session;
}

export async function pruneNow(
  store: AnyStore,
  { permanent = false, ...more }: Partial<Target> & { permanent?: boolean } = {},
) {
  const context = contextOf(store, more);
  return applyProposal(context, await proposePrune(context), { operation: 'prune', permanent });
}

/** A job that is cancelled when it reports having done `count` items. */
export function jobCancelledAfter(count: number): Job {
  const cancel = new AbortController();
  return { ...createJob(cancel.signal), progress: (done) => done >= count && cancel.abort() };
}

export const reasonsOf = (setbacks: { id: string; reason: string }[]): Record<string, string> =>
  Object.fromEntries(setbacks.map(({ id, reason }) => [id, reason]));

export const proposePrune = (context: Context) => propose(context, { sessions: true, leftovers: false });
