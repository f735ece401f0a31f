import { t } from '@vscode/l10n';
import { withSubagents } from '../../core/family';
import {
  CHECKPOINTS,
  isCheckpoints,
  oldestFirst,
  sessionItem,
  type Item,
  type Plan,
  type RemoveReason,
  type Session,
} from '../../core/items';
import { noteSetback, type Setback } from '../../core/job';
import { emptyPlan, protectionOf, spare } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { oneLine } from '../../core/text';
import { isoTime } from '../../core/times';
import { refusal } from '../../core/wording/refusals';
import type { Choices } from '../../stores/abilities';
import type { LeftoverSearch, Note, Pile } from '../../stores/store';
import { hashChunks } from '../../system/chunks';
import { openCopy } from '../archive/contents';
import type { Copy } from '../archive/copy';
import { folderEntry, type Contents } from '../archive/label';
import { select } from '../library/ids';
import type { Place } from '../library/library';
import { setTrackedAside, strictSurvey, type SortedPlan, type Survey } from '../library/survey';
import { absentFrom, chooseTrash, listTrash, type TrashChoice, type TrashItem } from '../library/trash';
import { momentOf, type Context } from '../records/context';
import { onlyByOwner, unsupported } from '../records/features';
import { expiredBatches } from './batches';

/** An item in the trash names its batch, and a copy its file in the archive. Neither ever changes under that name. */
export interface Doomed extends Item {
  batch?: string;
  copy?: string;
}

/** What a deletion would take from one place. Every route makes one, and only `applyProposal` carries it out. */
export interface Proposal extends SortedPlan {
  from: Place;
  plan: Plan & { remove: Doomed[] };
  policy: Policy;
  /** The sessions that it was made from. */
  sessions: Session[];
  /** What was asked for by name, but is protected or unknown. */
  refused: Setback[];
  notes?: Note[];
  /** Set once it has been shown: the items of which the user was told that no copy would be left. */
  shownAsLost?: ReadonlySet<Doomed>;
  /** For Forget: every session that goes, in the store or not, with its title, and the agent's other files that go with them. */
  forgets?: { titles: Map<string, string | null>; files: string[] };
  /** For Stop Managing: the pins that are lifted. */
  unpins?: string[];
}

export const proposalOf = (context: Context, from: Place, remove: Doomed[], more?: Partial<Proposal>): Proposal => ({
  from,
  plan: { ...emptyPlan(), remove },
  policy: context.store.parsePolicy({}),
  sessions: [],
  refused: [],
  tracked: [],
  gitProblem: null,
  ...more,
});

export interface Manner {
  operation: 'prune' | 'delete' | 'clean' | 'sweep' | 'free-space' | 'archive' | 'forget' | 'trim' | 'expire';
  /** Only what leaves the store can go to the trash. */
  permanent: boolean;
  /** Each session is archived and verified first, and stays if that fails. */
  archive?: boolean;
  /** Each session is backfilled first, and stays if that fails. */
  backfill?: boolean;
}

export interface Scope {
  sessions: boolean;
  leftovers: boolean;
  /** Includes the checkpoints, where they may go. `unticked` lists them with what goes only if the user ticks it. */
  checkpoints?: boolean | 'unticked';
}

export const findPiles = async (context: Context, surveyed: Survey, { forRemoval = false } = {}): Promise<Pile[]> =>
  (await context.store.piles?.(leftoverSearch(context, surveyed, { forRemoval }))) ?? [];

export const findLeftovers = async (...search: Parameters<typeof leftoverSearch>): Promise<Item[]> =>
  (await search[0].store.leftovers?.(leftoverSearch(...search))) ?? [];

function leftoverSearch(
  context: Context,
  { sessions, policy, copiesById }: Survey,
  { forRemoval = false, withCheckpoints = false } = {},
): LeftoverSearch {
  const { store } = context;
  const keptElsewhere = [
    ...copiesById.keys(),
    ...store.trash.list().flatMap(({ id, kind }) => (kind === 'session' ? id : [])),
  ];
  const archivedHash = async (id: string, name: string): Promise<string | undefined> => {
    const copy = copiesById.get(id)?.[0];
    const [contents, entry] = [copy && openCopy(context, copy), `${folderEntry(id)}/${name}`];
    return (await contents?.names())?.includes(entry) ? hashChunks((contents as Contents).read(entry)) : undefined;
  };
  const moment = momentOf(context, policy, { isOnlyALook: !forRemoval });
  return { ...moment, sessions, keptElsewhere, archivedHash, forRemoval, withCheckpoints };
}

export async function propose(context: Context, scope: Scope): Promise<Proposal> {
  return proposeFrom(context, await strictSurvey(context), scope);
}

/** The survey must have no blocker. */
export async function proposeFrom(context: Context, surveyed: Survey, scope: Scope): Promise<Proposal> {
  const { policy, sessions } = surveyed;
  const nothing: SortedPlan = { plan: emptyPlan(), tracked: [], gitProblem: null };
  const pruned = scope.sessions ? surveyed : nothing;

  // Skip leftover files inside a session that is being removed anyway.
  const going = new Set([...pruned.plan.remove, ...pruned.tracked].map(({ id }) => id));
  const found = scope.leftovers
    ? await findLeftovers(context, surveyed, { withCheckpoints: Boolean(scope.checkpoints) })
    : [];
  const remove = found.filter(({ id }) => !going.has(id) && !id.split('/').some((part) => going.has(part)));
  const cleaned = await setTrackedAside(context, { ...nothing.plan, remove });
  if (scope.checkpoints === 'unticked') {
    cleaned.tracked = [
      ...cleaned.tracked.filter((item) => !isCheckpoints(item)),
      ...cleaned.plan.remove.filter(isCheckpoints),
    ];
    cleaned.plan = spare(cleaned.plan, new Set([CHECKPOINTS]), 'tracked');
  }
  return {
    from: 'store',
    policy,
    sessions,
    refused: [],
    notes: surveyed.notes,
    plan: {
      ...pruned.plan,
      keep: [...pruned.plan.keep, ...cleaned.plan.keep],
      remove: [...cleaned.plan.remove, ...pruned.plan.remove],
    },
    tracked: [...cleaned.tracked, ...pruned.tracked],
    gitProblem: pruned.gitProblem ?? cleaned.gitProblem,
  };
}

/** Of the named sessions, those that are unknown or protected are refused. `isFree` does the same for any other. */
async function proposeNamed(
  context: Context,
  ids: string[],
  itemsOf: (free: Session[], all: Session[], isFree: (session: Session) => boolean) => Item[],
): Promise<Proposal> {
  const { policy, sessions } = await strictSurvey(context);
  const { chosen, report } = select(sessions, ids);
  const isFree = (session: Session): boolean => {
    const protection = protectionOf(session);
    if (protection) noteSetback(report, session.id, refusal(protection));
    return protection === null;
  };
  const remove = itemsOf(chosen.filter(isFree), sessions, isFree);
  const sorted = await setTrackedAside(context, { ...emptyPlan(), remove });
  return { ...sorted, from: 'store', policy, sessions, refused: report.skipped };
}

/** Proposes removing the named sessions and their subagents, whatever the policy says. */
export async function proposeDelete(context: Context, { ids }: { ids: string[] }): Promise<Proposal> {
  if (!context.store.remove) throw onlyByOwner(context.store);
  return proposeNamed(context, ids, (free, all, isFree) => {
    const [parents, named] = [new Set(free.map(({ id }) => id)), new Set(ids)];
    return withSubagents(all, parents)
      .filter((session) => parents.has(session.id) || (!named.has(session.id) && isFree(session)))
      .sort(oldestFirst)
      .map((session) => sessionItem(session, ['chosen']));
  });
}

/** Proposes removing all but the last messages of one session, unless it is protected. */
export async function proposeTrim(context: Context, id: string, keepLast: number): Promise<Proposal> {
  const { store } = context;
  if (!store.trim) throw unsupported(store, t`trimmed`);
  return proposeNamed(context, [id], (free) => free.flatMap(() => store.trim?.(id, keepLast) ?? []));
}

const TITLED_IN_JOURNAL = 50;

/** Titles are read now, while the files still exist. */
export const trashItemsOf = ({ store }: Context, chosen: readonly TrashItem[], reason: RemoveReason): Doomed[] =>
  chosen.map(({ id, kind, bytes, batch, holder, rows, title }, position) => ({
    id,
    kind,
    bytes,
    batch,
    holder,
    rows,
    reasons: [reason],
    fingerprint: batch,
    title: title ?? (kind === 'session' && position < TITLED_IN_JOURNAL ? store.titleOf(id, batch) : undefined),
  }));

export async function proposeEmptying(context: Context, choice: TrashChoice): Promise<Proposal> {
  const chosen = chooseTrash(await listTrash(context), choice);
  return proposalOf(context, 'trash', trashItemsOf(context, chosen, 'chosen'), { refused: absentFrom(chosen, choice) });
}

export async function proposeExpiry(context: Context): Promise<Proposal> {
  const expired = new Set(expiredBatches(context));
  const due = (await listTrash(context)).filter(({ batch, expiresAt }) => expiresAt !== null && expired.has(batch));
  return proposalOf(context, 'trash', trashItemsOf(context, due, 'expired'));
}

export const proposeDeletingCopies = (context: Context, copies: readonly Copy[]): Proposal =>
  proposalOf(
    context,
    'archive',
    copies.map(({ id, file, bytes, label }) => ({
      id,
      kind: 'session',
      bytes,
      copy: file,
      reasons: ['chosen'],
      fingerprint: file,
      title: label?.title,
    })),
  );

export function includingTracked(proposal: Proposal): Proposal {
  const { plan, tracked } = proposal;
  const keep = plan.keep.filter(({ reasons }) => !reasons.includes('tracked'));
  return { ...proposal, tracked: [], plan: { ...plan, keep, remove: [...plan.remove, ...tracked] } };
}

/** Describes the policy, or the cutoff and parts that replace it for this prune. */
export function describeScope({ store }: Context, policy: Policy, { before, only }: Choices = {}): string {
  const limits = before === undefined ? store.describePolicy(policy) : t`keep what is from ${isoTime(before)} or later`;
  const parts = store.parts?.filter(({ id }) => only?.includes(id)).map(({ label }) => label.toLowerCase());
  return parts?.length ? t`${limits}; only ${parts.join(', ')}` : limits;
}

/** A note without a remedy explains why something is kept, so it is shown as a caution. */
export const cautionsOf = ({ notes = [], plan }: { notes?: Note[]; plan: Plan }): string[] => [
  ...notes.flatMap(({ text, detail, remedy }) => (remedy ? [] : oneLine(`${text}. ${detail}`))),
  ...(plan.remove.some(({ kind }) => kind === 'lock')
    ? [t`Stale locks are deleted at once, and Undo does not bring them back.`]
    : []),
];
