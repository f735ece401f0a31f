import { t } from '@vscode/l10n';
import { totalBytes } from '../items';
import { formatSize, type DiskSpace } from '../sizes';
import {
  takenTogether,
  tierOf,
  withoutRivals,
  worthShowing,
  type Held,
  type Offer,
  type OfferKind,
  type Space,
} from '../space';
import { sentences } from '../text';
import { listOf } from './words';

const HELD_NAMED = 3;

export function offerLabel({ kind, label }: Pick<Offer, 'kind' | 'label'>): string {
  const labels: Record<OfferKind, string> = {
    leftovers: t`Unused files`,
    compact: t`Compact the database`,
    index: t`Search index`,
    archive: t`Archive the sessions due for pruning`,
    'archive-rest': t`Archive the other closed sessions`,
    output: t`Output of background tasks`,
    checkpoints: t`Checkpoints`,
    remnants: t`Last remains of sessions that are gone`,
    trash: t`Trash`,
    sessions: t`Delete what is due for pruning`,
    archives: t`Archived sessions`,
  };
  return label ?? labels[kind];
}

export const describeHolders = ({ holders }: Pick<Space, 'holders'>): string => {
  const [total, [largest, ...others]] = [formatSize(totalBytes(holders)), holders];
  return largest && others.length > 0
    ? t`Agent history takes ${total}, and ${largest.name} has the most (${formatSize(largest.bytes)}).`
    : t`Agent history takes ${total}.`;
};

export function describeHeld(held: readonly Held[]): string | false {
  const named = worthShowing(held)
    .slice(0, HELD_NAMED)
    .map(({ name, label, bytes, openIn }) =>
      openIn === undefined
        ? t`${label} in ${name} (${formatSize(bytes)})`
        : t`${label} in ${name} (${formatSize(bytes)}), open in ${openIn}`,
    );
  const where = held.length > named.length ? t`The largest parts are ${listOf(named)}.` : t`That is ${listOf(named)}.`;
  return held.length > 0 && sentences(t`${formatSize(totalBytes(held))} cannot be freed.`, where);
}

export function describeUnseen({ unseen: { projects, agents } }: Pick<Space, 'unseen'>): string | false {
  const names = [...agents, ...(projects ? [t`your other projects`] : [])];
  return names.length > 0 && t`Not looked at yet: ${listOf(names)}.`;
}

export const describeLackOfRoom = ({ lacksRoom }: Pick<Offer, 'lacksRoom'>): string | false =>
  lacksRoom !== undefined && t`Archiving first needs about ${formatSize(lacksRoom)} of room for its copies.`;

/** Promises what the list of Free Up Space opens with. `isEnough` tells whether a disk would no longer be low. */
export function describeFreeable(space: Space, isEnough: (disk: DiskSpace) => boolean): string {
  const { offers, held, disk, problems } = space;
  const all = totalBytes(takenTogether(withoutRivals(offers)));
  const suggested = offers.filter(({ isSuggested }) => isSuggested);
  const unknown = problems.length > 0 && t`Some stores could not be counted in full.`;
  if (offers.length === 0) return sentences(t`None of it can be freed.`, describeHeld(held), unknown);
  const [size, more] = [formatSize(totalBytes(suggested)), formatSize(all - totalBytes(suggested))];
  return sentences(
    suggested.length === 0
      ? t`Free Up Space lists up to ${more} that you can choose to give up.`
      : suggested.some((offer) => tierOf(offer) === 1)
        ? t`Free Up Space frees about ${size}, partly by archiving, and loses no conversation.`
        : t`Free Up Space frees about ${size}, and loses no conversation.`,
    suggested.length > 0 && all > totalBytes(suggested) && t`You can choose up to ${more} more.`,
    suggested.length === 0 && describeLackOfRoom(offers.find(({ lacksRoom }) => lacksRoom) ?? {}),
    !isEnough({ ...disk, freeBytes: disk.freeBytes + all }) && t`That is not enough to end this warning.`,
    unknown,
  );
}
