import { t } from '@vscode/l10n';
import { totalBytes } from '../items';
import { formatSize, type DiskSpace } from '../sizes';
import { tierOf, withoutRivals, type Held, type Offer, type OfferKind, type Space } from '../space';
import { sentences } from '../text';
import { listOf } from './words';

const HELD_NAMED = 3;

export function offerLabel({ kind }: Pick<Offer, 'kind'>): string {
  const labels: Record<OfferKind, string> = {
    leftovers: t`Unused files`,
    compact: t`Compact the database`,
    index: t`Search index`,
    archive: t`Archive the sessions due for pruning`,
    'archive-rest': t`Archive the other closed sessions`,
    checkpoints: t`Checkpoints`,
    remnants: t`Last remains of sessions that are gone`,
    trash: t`Trash`,
    sessions: t`Delete what is due for pruning`,
    archives: t`Archived sessions`,
  };
  return labels[kind];
}

export const describeHolders = ({ holders }: Pick<Space, 'holders'>): string => {
  const [total, [largest, ...others]] = [formatSize(totalBytes(holders)), holders];
  return largest && others.length > 0
    ? t`Agent history takes ${total}, and ${largest.name} has the most (${formatSize(largest.bytes)}).`
    : t`Agent history takes ${total}.`;
};

export function describeHeld(held: readonly Held[]): string | false {
  const named = held
    .slice(0, HELD_NAMED)
    .map(({ name, label, bytes }) => t`${label} in ${name} (${formatSize(bytes)})`);
  const where = held.length > HELD_NAMED ? t`The largest parts are ${listOf(named)}.` : t`That is ${listOf(named)}.`;
  return held.length > 0 && sentences(t`${formatSize(totalBytes(held))} cannot be freed.`, where);
}

/** What Free Up Space can do about a low disk. `isEnough` tells whether the disk would then no longer be low. */
export function describeFreeable(space: Space, isEnough: (disk: DiskSpace) => boolean): string {
  const { offers, held, disk, problems } = space;
  const all = totalBytes(withoutRivals(offers));
  const lossless = totalBytes(offers.filter((offer) => tierOf(offer) < 2));
  const unknown = problems.length > 0 && t`Some stores could not be counted in full.`;
  if (offers.length === 0) return sentences(t`None of it can be freed.`, describeHeld(held), unknown);
  const [size, part] = [formatSize(all), formatSize(lossless)];
  return sentences(
    lossless === 0
      ? t`About ${size} can be freed, by deleting for good.`
      : lossless >= all
        ? t`About ${size} can be freed with nothing lost.`
        : t`About ${size} can be freed, ${part} of it with nothing lost.`,
    !isEnough({ ...disk, freeBytes: disk.freeBytes + all }) && t`That is not enough to end this warning.`,
    unknown,
  );
}
