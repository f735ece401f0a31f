import { uncancellable } from '../../src/core/job';
import type { Filters } from '../../src/core/search-filters';
import { TotalsCounter, type Cursor, type EntryKind, type Passage } from '../../src/core/transcript/model';
import { openTranscript } from '../../src/keeper/transcripts/transcripts';
import { idsOf } from './cli';
import { ask, contextOf, targetOf } from './keeper';
import { snapshot } from './scratch';

type AnyStore = Parameters<typeof contextOf>[0];

export async function passagesIn(store: AnyStore, id: string, from?: Cursor): Promise<Passage[]> {
  const passages = [];
  const transcript = await openTranscript(contextOf(store, {}, uncancellable), { id });
  for await (const passage of transcript.read(from)) passages.push(passage);
  return passages;
}

export const textsOf = (passages: Passage[], wanted: EntryKind): string[] =>
  passages.flatMap(({ entries }) => entries.flatMap(({ kind, text }) => (kind === wanted ? text : [])));

export function totalsOf(passages: Passage[]) {
  const counter = new TotalsCounter();
  for (const passage of passages) counter.add(passage);
  return counter.totals;
}

/** Like `snapshot`, but without our own folder and without times, which a restore renews. */
export const contentsOf = (root: string): Record<string, string> =>
  Object.fromEntries(
    Object.entries(snapshot(root, /^\.keeper$/)).map(([name, facts]) => [name, facts.replace(/ [\d.]+ /, ' ')]),
  );

/** Deletes or archives sessions by name, as the editor does. */
export async function takeAway(store: AnyStore, operation: 'delete' | 'archive', ...ids: string[]) {
  const { token, refused } = await ask(store, 'openPreview', { of: 'delete', ids });
  const archive = operation === 'archive';
  const removal = await ask(store, 'applyPreview', { token, operation, permanent: archive, archive });
  return { ...removal, skipped: [...refused, ...removal.skipped] };
}

export const bringBack = (store: AnyStore, id: string) => ask(store, 'restoreArchived', { items: [{ id }] });

export async function hitsIn(store: AnyStore, text: string, filters: Filters = {}): Promise<string[]> {
  const first = [targetOf(store)];
  await ask(store, 'prepareSearch', { first });
  const { hits } = await ask(store, 'search', { first, text, filters, limit: 50 });
  return [...new Set(idsOf(hits))];
}
