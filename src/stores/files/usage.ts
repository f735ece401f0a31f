import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { childPath, entriesOf, isRealFolder } from '../../system/files';
import type { MeasurementCache } from '../../system/measure';
import type { Category, Scan } from '../store';
import { KEEPER_FOLDER, TRASH, trashCategory } from './folder-trash';
import type { Parts } from './parts';
import { entriesInPile } from './piles';
import type { Scanned } from './scanner';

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

/** Accounts for every byte of the store. */
export async function usageOf(
  { root, layout }: Parts,
  sessions: readonly Scanned[],
  sizes: MeasurementCache,
  job: Job,
): Promise<Pick<Scan, 'bytes' | 'categories' | 'unmeasured'>> {
  let unmeasured = sessions.find((session) => session.unmeasured !== null)?.unmeasured ?? null;
  const places = sessions.map(({ paths: [first = root], bytes }) => ({ path: first, bytes }));
  const listed = { id: 'sessions', label: t`Sessions`, why: t`Pruned by your limits.`, listed: true };
  const categories = new Map<string, Category>([['sessions', { ...listed, places, bytes: totalBytes(places) }]]);
  const trash = isRealFolder(root, TRASH) ? [path.join(root, ...TRASH)] : [];
  const ours = {
    id: 'keeper',
    label: t`Session Keeper's own files`,
    why: t`Its notes on this store, and unfinished moves.`,
  };
  const rows = layout.piles([]).filter(({ outside, inSessions }) => !outside && !inSessions);
  const piles = new Map(rows.flatMap((row) => entriesInPile(root, row).map((entry) => [entry.path, row])));
  const named = [...trash, ...piles.keys()];
  for (const place of [...named, ...uncountedIn(root, [...named, ...sessions.flatMap(({ paths }) => paths)])]) {
    await job.pause();
    const { bytes, error } = await sizes.measure(place, job);
    if (error) unmeasured ??= errorSentence(error);
    const name = path.relative(root, place).split(path.sep).join('/');
    const { id, label, why, itemised }: Pick<Category, 'id' | 'label' | 'why' | 'itemised'> =
      piles.get(place) ?? (name.startsWith(KEEPER_FOLDER) ? ours : layout.categoryOf(name));
    const kind = trash.includes(place) ? trashCategory([]) : { id, label, why, itemised, listed: false };
    const category = categories.get(kind.id) ?? { ...kind, bytes: 0, places: [] };
    categories.set(kind.id, category);
    category.bytes += bytes;
    if (bytes > 0) category.places.push({ path: place, bytes });
  }
  const all = [...categories.values()].filter(({ bytes }) => bytes > 0);
  return { bytes: totalBytes(all), categories: all, unmeasured };
}
