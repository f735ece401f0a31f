import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { childPath, entriesOf, isRealFolder } from '../../system/files';
import type { MeasurementCache } from '../../system/measure';
import type { Category, CategoryKind, Scan } from '../store';
import { KEEPER_FOLDER, TRASH, trashCategory } from './folder-trash';
import type { Scanned } from './measuring';
import { PROMPTS } from './other-history';
import type { Parts } from './parts';
import { entriesInPile } from './piles';

/** The paths under `root` that are not `counted`. A folder is entered only if something in it is. */
export function uncountedIn(root: string, counted: readonly string[]): string[] {
  const [isCounted, holders] = [new Set(counted), new Set([root])];
  for (const place of counted)
    for (let above = path.dirname(place); !holders.has(above); above = path.dirname(above)) holders.add(above);
  const under = (folder: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const place = childPath(folder, entry.name);
      if (isCounted.has(place)) return [];
      return entry.isDirectory() && holders.has(place) ? under(place) : place;
    });
  return under(root);
}

/** Accounts for every byte of a store: its `sessions`, and the `others` by their absolute paths. */
export async function usageOf(
  root: string,
  {
    sessions,
    others,
    kindOf,
  }: { sessions: Category['places']; others: string[]; kindOf: (name: string) => CategoryKind },
  sizes: MeasurementCache,
  job: Job,
): Promise<Pick<Scan, 'bytes' | 'categories' | 'unmeasured'>> {
  let unmeasured: string | null = null;
  const listed = { id: 'sessions', label: t`Sessions`, why: t`Pruned by your limits.`, listed: true };
  const categories = new Map<string, Category>([
    [listed.id, { ...listed, places: sessions, bytes: totalBytes(sessions) }],
  ]);
  for (const place of others) {
    await job.pause();
    const { bytes, error } = await sizes.measure(place, job);
    if (error) unmeasured ??= errorSentence(error);
    const { id, label, why, itemised, command } = kindOf(path.relative(root, place).replaceAll(path.sep, '/'));
    const category = categories.get(id) ?? {
      id,
      label,
      why,
      itemised,
      command,
      listed: id === 'trash',
      bytes: 0,
      places: [],
    };
    categories.set(id, category);
    category.bytes += bytes;
    if (bytes > 0) category.places.push({ path: place, bytes });
  }
  const all = [...categories.values()].filter(({ bytes }) => bytes > 0);
  for (const { itemised, places } of all) if (itemised) places.sort((a, b) => b.bytes - a.bytes);
  return { bytes: totalBytes(all), categories: all, unmeasured };
}

/** What an agent's home consists of. */
export function placesInHome({ root, layout }: Parts, scanned: readonly Scanned[]): Parameters<typeof usageOf>[1] {
  const rows = layout.piles([]).filter(({ outside, inSessions }) => !outside && !inSessions);
  const named = new Map<string, CategoryKind>(
    rows.flatMap((row) => entriesInPile(root, row).map(({ id }) => [id, row])),
  );
  if (isRealFolder(root, TRASH)) named.set(TRASH.join('/'), trashCategory([]));
  const ours = {
    id: 'keeper',
    label: t`Session Keeper's own files`,
    why: t`Its notes on this store, and unfinished moves.`,
  };
  const others = Array.from(named.keys(), (name) => path.join(root, name));
  const prompts = { id: PROMPTS.id, label: t`Prompt history`, why: t`Never removed. Keep Everything copies it.` };
  named.set(PROMPTS.name, prompts);
  return {
    sessions: scanned.map(({ paths: [first = root], bytes }) => ({ path: first, bytes })),
    others: [...others, ...uncountedIn(root, [...others, ...scanned.flatMap(({ paths }) => paths)])],
    kindOf: (name) => named.get(name) ?? (name.startsWith(KEEPER_FOLDER) ? ours : layout.categoryOf(name)),
  };
}
