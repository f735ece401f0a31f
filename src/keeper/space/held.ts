import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { groupBy, totalBytes } from '../../core/items';
import type { Held } from '../../core/space';
import { folderOfCategory, type Category, type Pile } from '../../stores/store';
import type { DiskTally } from '../../system/measure';
import type { Context } from '../records/context';

// What stays of a store once all its offers are taken.

export type Staying = Category & Pick<Held, 'openIn'> & Pick<Pile, 'isUncertain'>;

/** What the `tally` has not counted yet of these places. */
async function rest(
  places: readonly { path: string }[],
  tally: DiskTally,
): Promise<Pick<Category, 'places' | 'bytes'>> {
  const measured: Category['places'] = [];
  for (const place of places) measured.push({ path: place.path, bytes: await tally.add(place.path) });
  return { places: measured, bytes: totalBytes(measured) };
}

/** A row for each pile, and one more for each process that has a part of it open. */
export async function restOfPiles(piles: readonly Pile[], tally: DiskTally): Promise<Staying[]> {
  const rows: Staying[] = [];
  for (const { entries, ...pile } of piles)
    for (const [openIn, places] of groupBy(entries, (entry) => entry.openIn)) {
      const why = openIn && t`It is open in ${openIn}, so deleting it would free nothing. Close that first.`;
      rows.push({ ...pile, ...(await rest(places, tally)), why: why ?? pile.why, openIn, listed: false });
    }
  return rows;
}

/** The sessions come last, since they get all that no other category names, and the `passedOver` bytes that no offer took. */
export async function restOfStore(
  root: string,
  categories: readonly Category[],
  tally: DiskTally,
  passedOver: number,
): Promise<Staying[]> {
  const rows: Staying[] = [];
  for (const category of categories)
    if (category.id !== 'sessions') rows.push({ ...category, ...(await rest(category.places, tally)) });
  const bytes = passedOver + (await tally.add(root)) + tally.addLinked();
  const folders = {
    id: 'folders',
    label: t`Folders`,
    why: t`They hold the rest.`,
    listed: false,
    places: [{ path: root, bytes }],
  };
  return [...rows, { ...(categories.find(({ id }) => id === 'sessions') ?? folders), bytes }];
}

export function heldIn(category: Staying, { store }: Context): Omit<Held, 'root' | 'name'>[] {
  const { id, label, why, bytes, places, itemised, openIn } = category;
  if (itemised) return places.map((place) => ({ ...place, why, label: `${label} / ${path.basename(place.path)}` }));
  const reasons: Record<string, string> = {
    sessions: t`They are in use, pinned or tracked by git, or archiving them would free too little.`,
    trash: t`Our own small files in the store.`,
    indexes: t`The database needs them for what stays.`,
  };
  const reason = store.prunesByOwnRules ? why : (reasons[id] ?? why);
  return [{ label, why: reason, bytes, openIn, path: folderOfCategory(category) }];
}
