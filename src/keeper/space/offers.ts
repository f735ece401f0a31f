import { t } from '@vscode/l10n';
import { indexById, isCheckpoints, totalBytes, type Item } from '../../core/items';
import { emptyPlan, isWorkWithoutCopy } from '../../core/plan';
import { MIB } from '../../core/sizes';
import type { Offer, OfferKind } from '../../core/space';
import { sentences } from '../../core/text';
import { countOf, itemCount } from '../../core/wording/words';
import { sizeOfCopies } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { archiveGrowthOf } from '../archive/estimating';
import type { Doomed } from '../changes/deleting-copies';
import { proposeFrom, type Proposal } from '../changes/proposals';
import { listArchive } from '../library/archived';
import { estimateOf } from '../library/estimate';
import { setTrackedAside, type Survey } from '../library/survey';
import { isKeptElsewhere, listTrash, tallyTrash } from '../library/trash';
import type { Context } from '../records/context';

// What one store can give back to the disk.

export interface StoreOffer extends Omit<Offer, 'root' | 'name'> {
  /** The paths in the store that it empties. An offer has none if its rival has them. */
  takes: { path: string; bytes: number | null }[];
  proposal?: Proposal;
  batches?: string[];
  copies?: Doomed[];
}

/** The agent deletes such files by itself when it runs, or we have a copy. Any other leftover may be all that is left of something. */
const isDisposable = ({ reasons }: Item): boolean =>
  reasons.every((reason) => ['spool', 'temporary', 'copied', 'age', 'stale-lock'].includes(reason));

const describeUncopied = ({ store }: Context, count: number): string | false =>
  count > 0 && t`No other copy exists of ${countOf(store.sessionKind ?? 'session', count)}.`;

function removing(
  { store }: Context,
  { policy, sessions, notes }: Survey,
  kind: OfferKind,
  items: Item[],
  loses: string | null,
): StoreOffer {
  const plan = { ...emptyPlan(), remove: items };
  return {
    kind,
    loses,
    count: items.length,
    bytes: totalBytes(items),
    takes: items.map((item) => ({ path: store.pathOf(item), bytes: item.bytes })),
    proposal: { policy, sessions, notes, plan, refused: [], tracked: [], gitProblem: null },
  };
}

/** The survey must have no blocker. */
export async function leftoverOffers(context: Context, surveyed: Survey): Promise<StoreOffer[]> {
  const { plan } = await proposeFrom(context, surveyed, { sessions: true, leftovers: true, checkpoints: true });
  const due = new Set(surveyed.plan.remove);
  const files = plan.remove.filter((item) => !due.has(item) && !isCheckpoints(item));
  const remnants = files.filter((item) => !isDisposable(item));
  return [
    removing(context, surveyed, 'leftovers', files.filter(isDisposable), null),
    removing(context, surveyed, 'remnants', remnants, t`They may be all that is left of those conversations.`),
    removing(
      context,
      surveyed,
      'checkpoints',
      plan.remove.filter(isCheckpoints),
      t`Rewind will no longer work. They are deleted for good.`,
    ),
  ];
}

async function sessionOffers(context: Context, surveyed: Survey, archiveIsHere: boolean): Promise<StoreOffer[]> {
  const { archiving, needsCompacting } = context.store;
  const { plan } = surveyed;
  const byId = indexById(surveyed.sessions);
  const sessionsOf = (items: readonly Item[]) => items.flatMap(({ id }) => byId.get(id) ?? []);
  const uncopied = sessionsOf(plan.remove).filter(isWorkWithoutCopy).length;
  const loses = sentences(t`They are deleted for good.`, describeUncopied(context, uncopied));
  const deleting = removing(context, surveyed, 'sessions', plan.remove, loses);
  if (needsCompacting) {
    const bytes = estimateOf(surveyed).reclaimBytes;
    return [{ ...deleting, bytes, takes: deleting.takes.slice(0, 1).map(({ path }) => ({ path, bytes })) }];
  }
  if (!archiving) return [deleting];

  const archivingOf = async (kind: OfferKind, items: Item[]): Promise<StoreOffer> => {
    const offer = removing(
      context,
      surveyed,
      kind,
      items,
      t`They leave the project, and you can search and restore them.`,
    );
    return {
      ...offer,
      bytes: offer.bytes - (archiveIsHere ? await archiveGrowthOf(archiving, sessionsOf(items), context.job) : 0),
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
  const trash = await listTrash(context);
  const lastCopies = trash.filter(
    (item) =>
      item.kind !== 'leftover' &&
      item.kind !== 'rows' &&
      !item.reasons.includes('empty') &&
      !isKeptElsewhere(item, surveyed.copiesById),
  );
  const { count, bytes, batches } = tallyTrash(trash);
  const slack = store.compacting?.preview().slackBytes ?? 0;
  const unused = surveyed.categories.find(({ id }) => id === 'unused')?.places ?? [];
  return [
    {
      kind: 'trash',
      count,
      bytes,
      batches,
      loses: sentences(t`${itemCount(count)} can no longer be restored.`, describeUncopied(context, lastCopies.length)),
      takes: trash.map((item) => ({ path: store.trash.pathOf(item), bytes: item.bytes })),
    },
    { kind: 'compact', count: Number(slack >= MIB), bytes: slack, loses: null, takes: structuredClone(unused) },
    ...(surveyed.blocker
      ? []
      : [...(await leftoverOffers(context, surveyed)), ...(await sessionOffers(context, surveyed, archiveIsHere))]),
  ];
}

/** What can go from our data folder. */
export function offersInDataFolder(context: Context, { library, plan }: Survey): StoreOffer[] {
  // The offers for a session that is due count on its copy, so that copy is not offered too.
  const due = indexById(plan.remove);
  const rows = listArchive(context, library).filter(({ id, deletable }) => deletable && !due.has(id));
  const [all, offered] = [[...library.copies.values()].flat(), new Set(rows.map(({ path }) => path))];
  const isOffered = ({ path }: Copy): boolean => offered.has(path);
  const lastCopies = rows.filter(({ inStore, earlierParts }) => !inStore || earlierParts > 0);
  return [
    {
      kind: 'archives',
      count: rows.length,
      bytes: sizeOfCopies(
        all.filter(isOffered),
        all.filter((copy) => !isOffered(copy)),
      ),
      takes: [],
      loses: sentences(t`They are deleted for good.`, describeUncopied(context, lastCopies.length)),
      copies: rows.map(({ id, generation, archivedAt, inStore }) => ({
        id,
        generation,
        seen: { archivedAt, inStore },
      })),
    },
  ];
}
