import { isCancelled } from './errors';
import { totalBytes } from './items';
import { emptyReport, mergeReports, noteSetback, type Report } from './job';
import type { DiskSpace } from './sizes';

// What can be freed on one volume, and the cheapest way to a target.

/** The cheapest first: what loses nothing, then archiving, then what loses something. */
export const OFFER_TIERS = [
  ['leftovers', 'compact', 'index'],
  ['archive', 'archive-rest'],
  ['checkpoints', 'remnants', 'trash', 'sessions', 'archives'],
] as const;
export const OFFER_KINDS = OFFER_TIERS.flat();
export type OfferKind = (typeof OFFER_KINDS)[number];

export const tierOf = ({ kind }: Pick<Offer, 'kind'>): number =>
  OFFER_TIERS.findIndex((tier: readonly OfferKind[]) => tier.includes(kind));

export interface Offer {
  root: string;
  name: string;
  kind: OfferKind;
  count: number;
  /** What the disk gains. It is an estimate for archiving and for a database. */
  bytes: number;
  loses: string | null;
}

/** What we do not offer to remove. */
export interface Held {
  root: string;
  name: string;
  label: string;
  bytes: number;
  why: string;
  path: string;
}

export interface Space<O extends Offer = Offer> {
  disk: DiskSpace;
  /** The stores on the volume and our data folder, the largest first. */
  holders: { name: string; bytes: number }[];
  /** In the order of their tiers, the largest first. */
  offers: O[];
  /** The largest first. */
  held: Held[];
  /** Why a store is left out, in whole or in part. */
  problems: string[];
}

export const largestFirst = (a: { bytes: number }, b: { bytes: number }): number => b.bytes - a.bytes;

/** Due sessions can be archived or deleted, but not both. */
export const areRivals = (a: Offer, b: Offer): boolean =>
  a.root === b.root && [a.kind, b.kind].sort().join() === 'archive,sessions';

/** All the offers that can be taken together. Sessions are archived, unless only their deletion is `named`. */
export function withoutRivals<O extends Offer>(offers: readonly O[], named: readonly OfferKind[] = []): O[] {
  const loser = named.includes('sessions') && !named.includes('archive') ? 'archive' : 'sessions';
  return offers.filter((offer) => offer.kind !== loser || !offers.some((other) => areRivals(offer, other)));
}

/** The offers that free `target` at the least loss, or all if it is out of reach. `named` kinds count as cheap. */
export function cheapestWay<O extends Offer>(
  offers: readonly O[],
  target: number,
  named: readonly OfferKind[] = [],
): O[] {
  const isAllowed = (kind: OfferKind): boolean => tierOf({ kind }) === 0 || named.includes(kind);
  const kinds = OFFER_KINDS.toSorted((a, b) => Number(isAllowed(b)) - Number(isAllowed(a)));
  const picked: O[] = [];
  // Deleting sessions takes the place of archiving them.
  const settled = (some: readonly O[]): O[] => withoutRivals(some, ['sessions']);
  const missing = (some: readonly O[]): number => target - totalBytes(settled(some));
  for (const kind of kinds) {
    const left = offers.filter((offer) => offer.kind === kind).sort(largestFirst);
    for (let lack; left.length > 0 && (lack = missing(picked)) > 0;) {
      const needed = lack;
      // The smallest that is enough, or else the largest.
      picked.push(
        ...left.splice(
          Math.max(
            0,
            left.findLastIndex(({ bytes }) => bytes >= needed),
          ),
          1,
        ),
      );
    }
  }
  // A large offer can make earlier ones needless, and nothing is given up without need.
  const needed = picked.reduceRight((kept, offer) => {
    const others = kept.filter((each) => each !== offer);
    return tierOf(offer) === 2 && missing(others) <= 0 ? others : kept;
  }, picked);
  const chosen = new Set(settled(needed));
  return offers.filter((offer) => chosen.has(offer));
}

export type Freed = Report & { freedBytes: number; unrecorded?: string | null };

/** One offer's failure does not stop the others, but Cancel does. */
export async function takeInTurn<O extends Offer>(
  offers: readonly O[],
  take: (offer: O) => Promise<Freed>,
): Promise<Freed> {
  // Archiving needs room, so it comes after all deletions. That way no archive that it has just made is deleted either.
  // Copies go after the trash, whose offer counts on them.
  const rankOf = (offer: O): number => (tierOf(offer) === 1 ? 2 : Number(offer.kind === 'archives'));
  const archivingLast = offers.toSorted((a, b) => rankOf(a) - rankOf(b));
  let all: Freed = { ...emptyReport(), freedBytes: 0 };
  for (const offer of archivingLast) {
    try {
      const { freedBytes, unrecorded, ...report } = await take(offer);
      all = {
        ...mergeReports(all, report),
        freedBytes: all.freedBytes + freedBytes,
        unrecorded: all.unrecorded ?? unrecorded,
      };
    } catch (error) {
      if (isCancelled(error)) all.cancelled = true;
      else noteSetback(all, offer.name, error);
    }
    if (all.cancelled) break;
  }
  return all;
}
