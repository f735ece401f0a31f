import type { Passage } from '../../src/core/transcript/model';
import type { Subject } from '../../src/keeper/changes/previews';
import { createJob } from '../../src/system/jobs';
import { ask, contextOf, pruneNow } from './keeper';

type AnyStore = Parameters<typeof ask>[0];

/** Previews the removal of these sessions, runs `meanwhile`, and applies it. */
export async function removeNow(
  store: AnyStore,
  ids: string[],
  operation: 'delete' | 'archive' = 'delete',
  meanwhile?: () => unknown,
) {
  const { token } = await ask(store, 'openPreview', { of: 'delete', ids });
  await meanwhile?.();
  const archive = operation === 'archive';
  return ask(store, 'applyPreview', { token, operation, permanent: archive, archive });
}

/** Previews a deletion for good, runs `meanwhile`, and applies it. */
export async function deleteNow(store: AnyStore, subject: Subject, meanwhile?: () => unknown) {
  const { token } = await ask(store, 'openPreview', subject);
  await meanwhile?.();
  return ask(store, 'applyPreview', { token, operation: 'delete', permanent: true });
}

export const forgetNow = async (store: AnyStore, ids: string[]) =>
  ask(store, 'forget', await ask(store, 'previewForgetting', { ids }));

/** Tries every way to take sessions out of a store, under limits that leave one in each project. */
export async function tryEveryRoute(store: AnyStore, ids: string[], afterEach: (route: string) => void): Promise<void> {
  const target = { limits: { maxSessions: 1 } };
  const routes = {
    prune: () => pruneNow(store, target),
    delete: () => removeNow(store, ids),
    archive: () => removeNow(store, ids, 'archive'),
    forget: () => forgetNow(store, ids),
    async sweep() {
      await ask(store, 'answer', { given: 'on' }, target);
      await ask(store, 'upkeep', { prunes: 'ifDue' }, target);
    },
    async free() {
      const { offers } = await ask(store, 'spaceOn', { folder: store.root, toTake: true }, target);
      for (const offer of offers) await ask(store, 'takeOffer', { offer }, target);
    },
  };
  for (const [name, route] of Object.entries(routes)) {
    await route();
    afterEach(name);
  }
}

export async function passagesOf(store: AnyStore, id: string, from?: Passage['cursor']): Promise<Passage[]> {
  const passages: Passage[] = [];
  for await (const passage of contextOf(store).store.transcripts!.open(id, createJob()).read(from))
    passages.push(passage);
  return passages;
}
