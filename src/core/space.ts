import { isCancelled } from './errors';
import { totalBytes } from './items';
import { emptyReport, mergeReports, noteSetback, type Report } from './job';
import { MIB, type DiskSpace } from './sizes';

// What can be freed on one volume, and the cheapest way to a target.

/** The cheapest first: what loses nothing, then archiving, then what loses something. */
export const OFFER_TIERS = [
  ['leftovers', 'compact', 'index'],
  ['archive', 'archive-rest'],
  ['output', 'checkpoints', 'remnants', 'trash', 'sessions', 'archives'],
] as const;
export const OFFER_KINDS = OFFER_TIERS.flat();
export type OfferKind = (typeof OFFER_KINDS)[number];

export const tierOf = ({ kind }: Pick<Offer, 'kind'>): number =>
  OFFER_TIERS.findIndex((tier: readonly OfferKind[]) => tier.includes(kind));

/** The least that can be taken of an offer: a file, or a session with its subagents and forks. */
export interface Unit {
  ids: string[];
  /** The sessions that it takes, or takes a part of. */
  sessions: string[];
  bytes: number;
  /** When it was last used, if that is known. */
  at: number | null;
}

export interface Offer {
  root: string;
  name: string;
  kind: OfferKind;
  /** In place of its kind's. */
  label?: string;
  count: number;
  /** What the disk gains. It is an estimate for archiving and for a database. */
  bytes: number;
  loses: string | null;
  /** These add up to `bytes`. */
  units: Unit[];
  /** It loses no conversation and no rewind, and can be taken as the disk is now. The notice promises these, and they start ticked. */
  isSuggested: boolean;
  /** For archiving: the room that it needs for its copies, if it lacks that. */
  lacksRoom?: number;
  /** For an archive: the size of all of it. */
  archiveBytes?: number;
}

/** What we do not offer to remove. */
export interface Held {
  root: string;
  name: string;
  label: string;
  bytes: number;
  why: string;
  path: string;
  /** The process that has it open, so that deleting it would free nothing. */
  openIn?: string;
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
  /** Whether no folder was ever searched for projects, and the agents whose homes we have not been asked to read. */
  unseen: { projects: boolean; agents: string[] };
}

export const largestFirst = (a: { bytes: number }, b: { bytes: number }): number => b.bytes - a.bytes;

export const oldestUnitFirst = (a: Unit, b: Unit): number => (a.at ?? 0) - (b.at ?? 0) || largestFirst(a, b);

/** Leaves out the rows that are too small to matter beside the others. */
export function worthShowing<T extends { bytes: number }>(rows: readonly T[]): T[] {
  const least = Math.min(MIB, totalBytes(rows) / 500);
  return rows.filter(({ bytes }) => bytes >= least);
}

export const withUnits = <O extends Pick<Offer, 'units' | 'bytes' | 'count'>>(offer: O, units: Unit[]): O => ({
  ...offer,
  units,
  bytes: totalBytes(units),
  count: units.flatMap(({ ids }) => ids).length,
});

/** The offer with only these of its units. */
export const narrowed = <O extends Offer>(offer: O, units: Unit[]): O =>
  units.length === offer.units.length ? offer : withUnits(offer, units);

const keeping = <O extends Offer>(offers: readonly O[], keeps: (unit: Unit, offer: O) => boolean): O[] =>
  offers
    .map((offer) =>
      narrowed(
        offer,
        offer.units.filter((unit) => keeps(unit, offer)),
      ),
    )
    .filter(({ units }) => units.length > 0);

/** A session counts in one offer only. Deleting it takes the place of archiving it, and either takes its rewind files along. */
const STRENGTHS: Partial<Record<OfferKind, number>> = { checkpoints: 1, archive: 2, 'archive-rest': 2, sessions: 3 };

/** Units that are taken together. */
class Choice {
  readonly units = new Set<Unit>();
  bytes = 0;
  private readonly claims = new Map<string, { unit: Unit; strength: number }>();

  add({ root, kind }: Offer, unit: Unit): void {
    const strength = STRENGTHS[kind] ?? 0;
    const keys = strength > 0 ? unit.sessions.map((id) => `${root} ${id}`) : [];
    const rivals = keys.flatMap((key) => this.claims.get(key) ?? []);
    if (rivals.some((rival) => rival.strength > strength)) return;
    for (const rival of rivals) if (rival.strength < strength) this.drop(rival.unit);
    for (const key of keys) this.claims.set(key, { unit, strength });
    this.units.add(unit);
    this.bytes += unit.bytes;
  }

  drop(unit: Unit): void {
    if (this.units.delete(unit)) this.bytes -= unit.bytes;
  }
}

/** The same sessions can be archived or deleted, but not both. */
export function areRivals(a: Offer, b: Offer): boolean {
  if (a.root !== b.root || [a.kind, b.kind].sort().join() !== 'archive,sessions') return false;
  const ids = new Set(a.units.flatMap(({ sessions }) => sessions));
  return b.units.some(({ sessions }) => sessions.some((id) => ids.has(id)));
}

/** All the offers that can be taken together. Sessions are archived, unless only their deletion is `named`. */
export function withoutRivals<O extends Offer>(offers: readonly O[], named: readonly OfferKind[] = []): O[] {
  const loser = named.includes('sessions') && !named.includes('archive') ? 'archive' : 'sessions';
  return offers.filter((offer) => offer.kind !== loser || !offers.some((other) => areRivals(offer, other)));
}

/** What each of these offers comes to when all of them are taken. */
export function takenTogether<O extends Offer>(offers: readonly O[]): O[] {
  const choice = new Choice();
  for (const offer of offers) for (const unit of offer.units) choice.add(offer, unit);
  return keeping(offers, (unit) => choice.units.has(unit));
}

/**
 * The units that free `target` at the least loss, or all if it is out of reach. `named` kinds count as cheap. Within a
 * kind the oldest go first, whatever their store.
 */
export function cheapestWay<O extends Offer>(
  offers: readonly O[],
  target: number,
  named: readonly OfferKind[] = [],
): O[] {
  const isAllowed = (kind: OfferKind): boolean => tierOf({ kind }) === 0 || named.includes(kind);
  const queue = OFFER_KINDS.toSorted((a, b) => Number(isAllowed(b)) - Number(isAllowed(a))).flatMap((kind) =>
    offers
      .filter((offer) => offer.kind === kind)
      .flatMap((offer) => offer.units.map((unit) => ({ offer, unit })))
      .sort((a, b) => oldestUnitFirst(a.unit, b.unit)),
  );
  const choice = new Choice();
  for (const { offer, unit } of queue) if (choice.bytes < target) choice.add(offer, unit);
  // A large unit can make earlier ones needless, and nothing is given up without need. Copies share parts, so all of those stay.
  for (const { offer, unit } of queue.toReversed())
    if (tierOf(offer) === 2 && offer.kind !== 'archives' && choice.bytes - unit.bytes >= target) choice.drop(unit);
  return keeping(offers, (unit) => choice.units.has(unit));
}

/** How to trim each store's archive: what was last used before a time goes, and the oldest until it fits a size. */
export interface Trim {
  before?: number;
  toBytes?: number;
}

/** Narrows the offers of archived sessions, and leaves the others alone. */
export function trimmed<O extends Offer>(offers: readonly O[], { before, toBytes }: Trim): O[] {
  const sizes = new Map(offers.map((offer) => [offer, offer.archiveBytes ?? 0]));
  return keeping(offers, ({ at, bytes }, offer) => {
    if (offer.kind !== 'archives' || (before ?? toBytes) === undefined) return true;
    const size = sizes.get(offer) ?? 0;
    const goes = at !== null && (at < (before ?? -Infinity) || size > (toBytes ?? Infinity));
    if (goes) sizes.set(offer, size - bytes);
    return goes;
  });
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
