import { t } from '@vscode/l10n';
import { indexById, isCheckpoints, isSession, totalBytes, type Item } from '../../core/items';
import { emptyPlan } from '../../core/plan';
import { MIB } from '../../core/sizes';
import { tierOf, type Offer, type OfferKind } from '../../core/space';
import { sentences } from '../../core/text';
import { countOf, itemCount } from '../../core/wording/words';
import { sizeOfCopies } from '../archive/copies';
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

// What one store can give back to the disk.

export interface StoreOffer extends Omit<Offer, 'root' | 'name'> {
  /** The paths in the store that it empties. An offer has none if its rival has them. */
  takes: { path: string; bytes: number | null }[];
  proposal?: Proposal;
}

/** The agent deletes such files by itself when it runs, or we have a copy. Any other leftover may be all that is left of something. */
const isDisposable = ({ reasons }: Item): boolean =>
  reasons.every((reason) => ['spool', 'temporary', 'copied', 'age', 'stale-lock'].includes(reason));

/** `loses` is given the sentence about work that has no other copy, if there is any. */
async function offering(
  context: Context,
  kind: OfferKind,
  proposed: Proposal,
  loses: (uncopied: string | false, count: number) => string | null,
): Promise<StoreOffer & { proposal: Proposal }> {
  const { store } = context;
  const manner = { permanent: true, archive: tierOf({ kind }) === 1 };
  const proposal = { ...(await settled(context, proposed, manner)), refused: [] };
  const { from, plan, shownAsLost = [] } = proposal;
  const uncopied = indexById([...shownAsLost].filter(isSession)).size;
  const pathOf = ({ batch, ...item }: Doomed): string =>
    batch === undefined ? store.pathOf(item) : store.trash.pathOf({ ...item, batch });
  return {
    kind,
    proposal,
    count: plan.remove.length,
    bytes: totalBytes(plan.remove),
    takes: from === 'archive' ? [] : plan.remove.map((item) => ({ path: pathOf(item), bytes: item.bytes })),
    loses: loses(
      uncopied > 0 && t`No other copy exists of ${countOf(store.sessionKind ?? 'session', uncopied)}.`,
      plan.remove.length,
    ),
  };
}

const forGood = (uncopied: string | false): string => sentences(t`They are deleted for good.`, uncopied);

const removing = (
  context: Context,
  { policy, sessions, notes }: Survey,
  kind: OfferKind,
  items: Item[],
  loses: string | null | typeof forGood,
) =>
  offering(
    context,
    kind,
    proposalOf(context, 'store', items, { policy, sessions, notes }),
    typeof loses === 'function' ? loses : () => loses,
  );

/** The survey must have no blocker. */
export async function leftoverOffers(context: Context, surveyed: Survey): Promise<StoreOffer[]> {
  const { plan } = await proposeFrom(context, surveyed, { sessions: true, leftovers: true, checkpoints: true });
  const due = new Set(surveyed.plan.remove);
  const files = plan.remove.filter((item) => !due.has(item) && !isCheckpoints(item));
  const remnants = files.filter((item) => !isDisposable(item));
  return Promise.all([
    removing(context, surveyed, 'leftovers', files.filter(isDisposable), null),
    removing(context, surveyed, 'remnants', remnants, t`They may be all that is left of those conversations.`),
    removing(
      context,
      surveyed,
      'checkpoints',
      plan.remove.filter(isCheckpoints),
      t`Rewind will no longer work. They are deleted for good.`,
    ),
  ]);
}

async function sessionOffers(context: Context, surveyed: Survey, archiveIsHere: boolean): Promise<StoreOffer[]> {
  const { archiving, needsCompacting } = context.store;
  const { plan } = surveyed;
  const byId = indexById(surveyed.sessions);
  const sessionsOf = (items: readonly Item[]) => items.flatMap(({ id }) => byId.get(id) ?? []);
  const deleting = await removing(
    context,
    surveyed,
    'sessions',
    plan.remove,
    guardsWork(context) ? t`They leave the project for good. The archive keeps a copy of each.` : forGood,
  );
  if (needsCompacting) {
    const bytes = estimateOf(surveyed).reclaimBytes;
    return [{ ...deleting, bytes, takes: deleting.takes.slice(0, 1).map(({ path }) => ({ path, bytes })) }];
  }
  if (!archiving) return [deleting];

  const archivingOf = async (kind: OfferKind, items: Item[]): Promise<StoreOffer> => {
    const offer = await removing(
      context,
      surveyed,
      kind,
      items,
      t`They leave the project, and you can search and restore them.`,
    );
    return {
      ...offer,
      bytes:
        offer.bytes -
        (archiveIsHere ? await archiveGrowthOf(archiving, sessionsOf(offer.proposal.plan.remove), context.job) : 0),
    };
  };
  const closed = plan.keep.filter(({ reasons }) => reasons.includes('within-limits'));
  const rest = await setTrackedAside(context, { ...emptyPlan(), remove: closed });
  return [
    deleting,
    { ...(await archivingOf('archive', plan.remove)), takes: [] },
    // Archiving logs that do not shrink would take the user's recent work away for nothing.
    ...[await archivingOf('archive-rest', rest.plan.remove)].filter(
      ({ bytes, takes }) => bytes >= Math.max(MIB, totalBytes(takes) / 10),
    ),
  ];
}

/** What can go from the store's own folder. `archiveIsHere` if new archives would take room on the same volume. */
export async function offersInStore(context: Context, surveyed: Survey, archiveIsHere: boolean): Promise<StoreOffer[]> {
  const { store } = context;
  const slack = store.compacting?.preview().slackBytes ?? 0;
  const unused = surveyed.categories.find(({ id }) => id === 'unused')?.places ?? [];
  return [
    await offering(context, 'trash', await proposeEmptying(context, {}), (uncopied, count) =>
      sentences(t`${itemCount(count)} can no longer be restored.`, uncopied),
    ),
    { kind: 'compact', count: Number(slack >= MIB), bytes: slack, loses: null, takes: structuredClone(unused) },
    ...(surveyed.blocker
      ? []
      : [...(await leftoverOffers(context, surveyed)), ...(await sessionOffers(context, surveyed, archiveIsHere))]),
  ];
}

/** What can go from our data folder. */
export async function offersInDataFolder(context: Context, { library, plan }: Survey): Promise<StoreOffer[]> {
  // The offers for a session that is due count on its copy, so that copy is not offered too.
  const due = indexById(plan.remove);
  const rows = listArchive(context, library).filter(({ id, deletable }) => deletable && !due.has(id));
  const [all, deletable] = [[...library.copies.values()].flat(), new Set(rows.map(({ path }) => path))];
  const proposed = proposeDeletingCopies(
    context,
    all.filter(({ path }) => deletable.has(path)),
  );
  const offer = await offering(context, 'archives', proposed, forGood);
  const going = new Set(offer.proposal.plan.remove.map(({ copy }: Doomed) => copy));
  const bytes = sizeOfCopies(
    all.filter(({ file }) => going.has(file)),
    all.filter(({ file }) => !going.has(file)),
  );
  return [{ ...offer, bytes }];
}
