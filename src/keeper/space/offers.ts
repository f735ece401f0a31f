import { t } from '@vscode/l10n';
import { indexById, isCheckpoints, isSession, totalBytes, type Item } from '../../core/items';
import { emptyPlan } from '../../core/plan';
import { KIB, MIB } from '../../core/sizes';
import { tierOf, withUnits, type Offer, type OfferKind, type Unit } from '../../core/space';
import { sentences } from '../../core/text';
import { DAY } from '../../core/times';
import { countOf, itemCount } from '../../core/wording/words';
import type { Archiving } from '../../stores/abilities';
import type { Pile } from '../../stores/store';
import type { DiskTally } from '../../system/measure';
import { blocksOfCopies } from '../archive/copies';
import { archiveGrowthOf } from '../archive/estimating';
import { guardsWork, settled } from '../changes/objections';
import {
  proposalOf,
  proposeDeletingCopies,
  proposeEmptying,
  proposeFrom,
  type Doomed,
  type Proposal,
} from '../changes/proposals';
import { listArchive } from '../library/archived';
import { estimateOf } from '../library/estimate';
import { setTrackedAside, type Survey } from '../library/survey';
import type { Context } from '../records/context';
import { asOneUnit, headsAmong, scaledTo, unitsOf } from './units';
import { isInContainer } from '../../system/container';

// What one store can give back to the disk.

/** Sessions that were used within this time are archived only if the user ticks them. */
const RECENT_MS = 7 * DAY;
/** What an archive needs beside its copies: its folders, its README and its list of copies. */
const ARCHIVE_BYTES = 64 * KIB;

export interface StoreOffer extends Omit<Offer, 'root' | 'name'> {
  /** The paths in the store that it empties. An offer has none if its rival has them. */
  takes: { path: string; bytes: number | null }[];
  proposal?: Proposal;
  /** For archiving: the room that the archive's disk must have at the start. */
  needsRoom?: number;
}
type Removing = StoreOffer & { proposal: Proposal };

/** The agent deletes or remakes such files by itself, or we have a copy. Any other leftover may be all that is left of something. */
const isDisposable = ({ reasons }: Item): boolean =>
  reasons.every((reason) => ['spool', 'temporary', 'copied', 'age', 'stale-lock', 'remade'].includes(reason));

const forGood = (uncopied: string | false): string => sentences(t`They are deleted for good.`, uncopied);

/** Makes the offers of one store. With a `tally`, the files of a store that is made of files are measured in the disk's blocks. */
export class Offers {
  /** The paths in piles that lose nothing. They go before all else, so no other offer counts them. */
  private readonly takenFirst = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly surveyed: Survey,
    private readonly tally?: DiskTally,
  ) {}

  async ofPiles(piles: readonly Pile[]): Promise<StoreOffer[]> {
    const offers: StoreOffer[] = [];
    for (const { label, loses = null, entries } of this.surveyed.blocker ? [] : piles) {
      const items = entries.flatMap(({ item }) => item ?? []);
      const kind = loses === null ? 'leftovers' : items[0]?.reasons.includes('rewind') ? 'checkpoints' : 'output';
      const offer = await this.removing(kind, await this.untracked(items), () => loses);
      if (loses === null) for (const { path } of offer.takes) this.takenFirst.add(path);
      offers.push({ ...offer, label });
    }
    return offers;
  }

  /** The files that nothing uses, besides those in piles. */
  async ofLeftovers(): Promise<StoreOffer[]> {
    const { context, surveyed } = this;
    if (surveyed.blocker) return [];
    const { plan } = await proposeFrom(context, surveyed, { sessions: true, leftovers: true, checkpoints: true });
    const due = new Set(surveyed.plan.remove);
    const files = plan.remove.filter(
      (item) => !due.has(item) && !isCheckpoints(item) && this.takenWith(item).length > 0,
    );
    const [remnants, checkpoints] = [files.filter((item) => !isDisposable(item)), plan.remove.filter(isCheckpoints)];
    return [
      await this.removing('leftovers', files.filter(isDisposable), () => null),
      await this.removing('remnants', remnants, () => t`They may be all that is left of those conversations.`),
      await this.removing('checkpoints', checkpoints, () => t`Rewind will no longer work. They are deleted for good.`),
    ];
  }

  /** The trash, the slack of a database and the sessions. `archiveIsHere` if new copies would take room on the same volume. */
  async ofHistory(archiveIsHere: boolean): Promise<StoreOffer[]> {
    const { context, surveyed } = this;
    const slack = context.store.compacting?.preview().slackBytes ?? 0;
    const takes = structuredClone(surveyed.categories.find(({ id }) => id === 'unused')?.places ?? []);
    const compacting = { count: Number(slack >= MIB), bytes: slack, units: asOneUnit(slack), takes };
    return [
      await this.offering('trash', await proposeEmptying(context, {}), (uncopied, count) =>
        sentences(t`${itemCount(count)} can no longer be restored.`, uncopied),
      ),
      { ...compacting, kind: 'compact', loses: null, isSuggested: true },
      ...(surveyed.blocker ? [] : await this.ofSessions(archiveIsHere)),
    ];
  }

  /** What can go from our data folder. */
  async ofArchive(): Promise<StoreOffer> {
    const { library, plan } = this.surveyed;
    // The offers for a session that is due count on its copy, so that copy is not offered too.
    const due = indexById(plan.remove);
    const rows = listArchive(this.context, library).filter(({ id, deletable }) => deletable && !due.has(id));
    const [all, deletable] = [[...library.copies.values()].flat(), new Set(rows.map(({ path }) => path))];
    const proposed = proposeDeletingCopies(
      this.context,
      all.filter(({ path }) => deletable.has(path)),
    );
    const offer = await this.offering('archives', proposed, forGood);
    const going = new Set(offer.proposal.plan.remove.map(({ copy }: Doomed) => copy));
    // A part that copies share is freed with the newest of them, and never if one of them stays.
    const counted = new Set<string>();
    blocksOfCopies(
      all.filter(({ file }) => !going.has(file)),
      counted,
    );
    const units = offer.units.toReversed().map((unit) => {
      const copies = unit.ids.flatMap((id) => library.copies.get(id) ?? []);
      return { ...unit, bytes: blocksOfCopies(copies, counted) };
    });
    return { ...withUnits(offer, units.reverse()), archiveBytes: blocksOfCopies(all) };
  }

  private async ofSessions(archiveIsHere: boolean): Promise<StoreOffer[]> {
    const { context, surveyed } = this;
    const { plan, sessions, library } = surveyed;
    const { archiving, needsCompacting } = context.store;
    let deleting = await this.removing('sessions', plan.remove, (uncopied) =>
      guardsWork(context) ? t`They leave the project for good. The archive keeps a copy of each.` : forGood(uncopied),
    );
    if (needsCompacting) {
      const bytes = estimateOf(surveyed).reclaimBytes;
      const takes = deleting.takes.slice(0, 1).map(({ path }) => ({ path, bytes }));
      deleting = { ...deleting, bytes, takes, units: scaledTo(deleting.units, bytes) };
    }
    if (!archiving || !context.store.remove) return [deleting];

    // A subagent stays for as long as anything in its family has to.
    const isClosed = ({ reasons }: Item): boolean => reasons.includes('within-limits') || reasons.includes('no-limit');
    const headOf = headsAmong(
      sessions.map(({ id }) => id),
      (id) => library.parentsOf(id),
    );
    const staying = new Set(plan.keep.filter((item) => !isClosed(item)).map(({ id }) => headOf(id)));
    const closed = plan.keep.filter((item) => item.kind === 'session' && !staying.has(headOf(item.id)));
    const leaves = (): string => t`They leave the agent's list. You can still read and restore them.`;
    const due = await this.removing('archive', plan.remove.filter(isSession), leaves);
    const rest = await this.removing('archive-rest', await this.untracked(closed), leaves);
    const isRecent = ({ at }: Unit): boolean => at === null || context.now - at < RECENT_MS;
    const [idle, recent] = [rest.units.filter((unit) => !isRecent(unit)), rest.units.filter(isRecent)];
    const offers = [deleting, { ...(await this.lessCopies(due, archiving, archiveIsHere)), takes: [] }];
    for (const gross of [
      { ...withUnits(rest, idle), label: t`Archive the sessions not used for a week` },
      { ...withUnits(rest, recent), label: t`Archive the sessions of the last week`, isSuggested: false },
    ]) {
      const offer = await this.lessCopies(gross, archiving, archiveIsHere);
      // Archiving logs that do not shrink would take the user's work away for nothing.
      if (offer.bytes >= Math.max(MIB, gross.bytes / 10)) offers.push(offer);
    }
    return offers;
  }

  /** Takes the size of the new copies off what archiving frees, and works out the room that they need. */
  private async lessCopies(offer: Removing, archiving: Archiving, archiveIsHere: boolean): Promise<Removing> {
    const { store, job } = this.context;
    const ids = new Set(offer.units.flatMap((unit) => unit.ids));
    const items = offer.proposal.plan.remove.filter(({ id }) => ids.has(id));
    const sessions = items.flatMap(({ id, bytes }) => {
      const session = this.surveyed.library.session(id);
      return session ? { ...session, bytes: Math.min(bytes ?? 0, session.bytes ?? 0) } : [];
    });
    const growth = await archiveGrowthOf(archiving, sessions, job);
    const { reclaimOf } = this.surveyed;
    const gross = reclaimOf && items.length > 0 ? scaledTo(offer.units, reclaimOf(items)) : offer.units;
    const growthOf = (id: string): number => growth.get(id) ?? 0;
    const net = (unit: Unit): number => unit.ids.reduce((bytes, id) => bytes - growthOf(id), unit.bytes);

    // In a container, a project that is mounted from outside can outlast our data folder.
    const mayBeLost = !archiveIsHere && isInContainer();

    // The smallest go first, and on one disk each makes room for the next. A database shrinks only at the end.
    let [needsRoom, taken] = [0, 0];
    for (const { id, bytes } of items.toSorted((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0))) {
      if (growth.has(id)) needsRoom = Math.max(needsRoom, (taken += growthOf(id)) + ARCHIVE_BYTES);
      if (archiveIsHere && !store.needsCompacting) taken -= bytes ?? 0;
    }
    return {
      ...withUnits(
        offer,
        gross.map((unit) => ({ ...unit, bytes: archiveIsHere ? net(unit) : unit.bytes })),
      ),
      takes: items.flatMap((item) => this.takenWith(item)),
      isSuggested: offer.isSuggested && !store.needsCompacting && !mayBeLost,
      loses: sentences(
        offer.loses,
        mayBeLost && t`A rebuild of this container deletes the archive, unless its folder is on a volume.`,
      ),
      needsRoom,
    };
  }

  private async untracked(remove: Item[]): Promise<Item[]> {
    return (await setTrackedAside(this.context, { ...emptyPlan(), remove })).plan.remove;
  }

  private removing(kind: OfferKind, items: Item[], loses: Parameters<Offers['offering']>[2]): Promise<Removing> {
    const { policy, sessions, notes } = this.surveyed;
    // They get their size on the disk, which the survey's own items must not.
    const own = items.map((item) => ({ ...item }));
    return this.offering(kind, proposalOf(this.context, 'store', own, { policy, sessions, notes }), loses);
  }

  /** `loses` is given the sentence about work that has no other copy, if there is any. */
  private async offering(
    kind: OfferKind,
    proposed: Proposal,
    loses: (uncopied: string | false, count: number) => string | null,
  ): Promise<Removing> {
    const { context, tally } = this;
    const { store } = context;
    const { library } = this.surveyed;
    const manner = { permanent: true, archive: tierOf({ kind }) === 1 };
    const proposal = { ...(await settled(context, proposed, manner)), refused: [] };
    const { from, plan, shownAsLost = [] } = proposal;
    const takes: StoreOffer['takes'] = [];
    // Hard links give their room back only together.
    const [itemAt, ties] = [new Map<string, Doomed>(), new Map<Doomed, Doomed[]>()];
    for (const item of from === 'archive' ? [] : plan.remove) {
      const taken = this.takenWith(item);
      if (tally && store.filesOf) {
        for (const each of taken) {
          each.bytes = await tally.sizeOf(each.path);
          itemAt.set(each.path, item);
        }
        item.bytes = totalBytes(taken);
        ties.set(
          item,
          taken.flatMap(({ path }) => tally.tiesOf(path)).flatMap((path) => itemAt.get(path) ?? []),
        );
      }
      takes.push(...taken);
    }
    const timeOf = ({ id, holder = id, copy }: Doomed) =>
      copy === undefined
        ? library.session(holder)?.updatedAt
        : library.copies.get(id)?.find(({ file }) => file === copy)?.label?.updatedAt;
    const uncopied = indexById([...shownAsLost].filter(isSession)).size;
    return {
      kind,
      proposal,
      takes,
      count: plan.remove.length,
      bytes: totalBytes(plan.remove),
      units: unitsOf(
        plan.remove,
        (id) => [...library.parentsOf(id), ...library.needsOf(id, [from])],
        (item) => ties.get(item) ?? [],
        timeOf,
      ),
      isSuggested: tierOf({ kind }) < 2 || kind === 'output',
      loses: loses(
        uncopied > 0 && t`No other copy exists of ${countOf(store.sessionKind ?? 'session', uncopied)}.`,
        plan.remove.length,
      ),
    };
  }

  private takenWith({ batch, ...item }: Doomed): StoreOffer['takes'] {
    const { store } = this.context;
    const paths =
      batch === undefined ? (store.filesOf?.(item) ?? [store.pathOf(item)]) : [store.trash.pathOf({ ...item, batch })];
    return paths.filter((path) => !this.takenFirst.has(path)).map((path) => ({ path, bytes: item.bytes }));
  }
}
