import { randomUUID } from 'node:crypto';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { ancestorsOf, withNeeded, withSubagents } from '../../core/family';
import { countKinds, countRows, groupBy, indexById, isSession, tally, type Item, type Plan } from '../../core/items';
import { spare } from '../../core/plan';
import type { PolicyInput } from '../../core/policy';
import type { Loss } from '../../core/wording/losses';
import type { Choices } from '../../stores/abilities';
import { copyPinned } from '../keeping/refreshing';
import { select } from '../library/ids';
import { changeStore } from '../library/intent';
import { Library } from '../library/library';
import { pageOf, titleOfItem, type PageRequest } from '../library/pages';
import type { TrashChoice } from '../library/trash';
import { scheduleOf, type Context, type HomeContext } from '../records/context';
import { featuresOf } from '../records/features';
import { applyProposal, type Removal } from './apply';
import { approve, describeSchedule } from './approval';
import { applySweep, proposeSweep } from './auto-prune';
import { settled } from './objections';
import {
  cautionsOf,
  describeScope,
  includingTracked,
  propose,
  proposeDelete,
  proposeDeletingCopies,
  proposeEmptying,
  proposeTrim,
  type Doomed,
  type Manner,
  type Proposal,
  type Scope,
} from './proposals';
import { chooseCopies, type ArchiveChoice } from './restoring';
import { spareFromSweeps } from './spared';

/** The proposal stays in this process and the caller holds a token, so exactly what was shown is applied. */
export type Preview = ReturnType<typeof previewOf>;
export type PreviewRow = Awaited<ReturnType<typeof previewRows>>['rows'][number];

/** The user's ticks: the listed rows by id, and whether all that were not listed yet go too. */
export interface Ticks {
  listed: number;
  unticked: string[];
  rest: boolean;
}

/** What to preview. `keep` and `includeTracked` do on the command line what ticks do in the editor. */
export type Subject = { keep?: string[]; includeTracked?: boolean; manner?: Partial<Manner> } & (
  | ({ of: 'policy'; choices?: Choices; trial?: PolicyInput } & Scope)
  | { of: 'delete'; ids: string[] }
  | { of: 'trim'; id: string; keepLast: number }
  | { of: 'sweep' }
  | ({ of: 'trash' } & TrashChoice)
  | ({ of: 'archive' } & Pick<ArchiveChoice, 'items'>)
);

const proposals = new Map<string, Proposal>();

async function proposeFor(context: Context, subject: Subject): Promise<Proposal> {
  switch (subject.of) {
    case 'policy': {
      const { choices, trial } = subject;
      return propose({ ...context, target: { ...context.target, choices, trial } }, subject);
    }
    case 'delete':
      return proposeDelete(context, subject);
    case 'trim':
      return proposeTrim(context, subject.id, subject.keepLast);
    case 'sweep':
      return proposeSweep(context);
    case 'trash':
      return proposeEmptying(context, subject);
    case 'archive': {
      const latest = subject.items.every(({ generation }) => generation === undefined);
      return proposeDeletingCopies(context, chooseCopies(context, { ...subject, latest }));
    }
  }
}

/** What the user keeps stays with its subagents. */
function sparing(proposal: Proposal, ids: readonly string[]): Proposal {
  const subagents = withSubagents(proposal.sessions, new Set(ids)).map(({ id }) => id);
  return { ...proposal, plan: spare(proposal.plan, new Set([...ids, ...subagents])) };
}

function narrowed(offered: Proposal, { keep = [], includeTracked }: Subject): Proposal {
  // A mistyped id would otherwise remove the very session that the user meant to keep.
  const [unknown] = select(offered.sessions, keep).report.skipped;
  if (unknown)
    throw new KeeperError('missing', t`Nothing was removed, because there is no session ${unknown.id} to keep.`);
  return sparing(includeTracked ? includingTracked(offered) : offered, keep);
}

export async function openPreview(context: Context, subject: Subject): Promise<Preview> {
  const proposal = narrowed(await proposeFor(context, subject), subject);
  const shown = subject.of === 'sweep' ? proposal : await settled(context, proposal, subject.manner);
  return previewOf(context, shown, subject.of === 'policy' ? subject.choices : undefined);
}

export function previewOf(context: Context, proposal: Proposal, choices?: Choices) {
  const { policy, plan, refused, gitProblem, tracked } = proposal;
  const policyText = describeScope(context, policy, choices);
  return {
    ...tally(plan.remove),
    counts: countKinds(plan.remove),
    rows: countRows(plan.remove),
    token: holdProposal(proposal),
    policy,
    policyText,
    // An invalid setting blocks pruning, but not the deletion of trash or copies.
    scheduleText: proposal.from === 'store' ? describeSchedule(context, scheduleOf(context), policy) : '',
    refused,
    gitProblem,
    /** Why less is offered than the policy would take. */
    cautions: cautionsOf(proposal),
    features: featuresOf(context.store),
    sizeOutOfReach: plan.sizeOutOfReach,
    /** How many items git tracks. They are listed first, start unticked, and are not part of the tally. */
    tracked: tracked.length,
  };
}

export function holdProposal(proposal: Proposal): string {
  const token = randomUUID();
  proposals.set(token, proposal);
  return token;
}

export function closePreview(_: HomeContext, { token }: { token: string }): void {
  proposals.delete(token);
}

export function proposalFor(token: string): Proposal {
  const proposal = proposals.get(token);
  if (!proposal)
    throw new KeeperError('expired', t`The preview is no longer valid, and nothing was removed. Open it again.`);
  return proposal;
}

/** Returns the whole plan. Each title costs a read, so titles are included only on request. */
export function previewPlan(
  context: Context,
  { token, titled }: { token: string; titled?: boolean },
): Plan & { tracked: Item[] } {
  const { plan, tracked } = proposalFor(token);
  return {
    ...plan,
    tracked,
    remove: titled ? plan.remove.map((item) => ({ ...item, title: titleOfItem(context, item) })) : plan.remove,
  };
}

/** Newest first, since a user is likeliest to untick those, and each session just before its subagents. */
function familiesIn({ plan, tracked, sessions }: Proposal): Item[][] {
  const items = [...plan.remove, ...tracked].reverse();
  const [offered, byId] = [indexById(items), indexById(sessions)];
  const headOf = ({ id }: Item): string => {
    const session = byId.get(id);
    return (session && ancestorsOf(session, byId).findLast((ancestor) => offered.has(ancestor.id))?.id) ?? id;
  };
  return Array.from(groupBy(items, headOf), ([head, family]) =>
    family.sort((a, b) => Number(b.id === head) - Number(a.id === head)),
  );
}

/** Extends the page if needed, so that a session and its subagents are never split. */
export function previewRows(context: Context, request: PageRequest & { token: string }) {
  const proposal = proposalFor(request.token);
  const sessions = indexById(proposal.sessions);
  const tracked = new Set(proposal.tracked);
  const families = familiesIn(proposal);
  const heads = new Map(families.flatMap((family) => family.map(({ id }) => [id, family[0]?.id])));
  const needsOf = (id: string) => withNeeded(sessions.get(id)?.needs ?? [], (each) => sessions.get(each)?.needs);
  const links = [...heads.keys()].flatMap((id) =>
    Array.from(needsOf(id), (needed) => ({ id, head: heads.get(needed) })),
  );
  const forksByHead = groupBy(
    links.filter(({ id, head }) => heads.get(id) !== head),
    ({ head }) => head,
  );
  const end = families.reduce((sum, { length }) => (sum < request.offset + request.limit ? sum + length : sum), 0);
  return pageOf(context, families.flat(), { offset: request.offset, limit: end - request.offset }, (item) => {
    const session = sessions.get(item.id);
    const ancestors = session ? ancestorsOf(session, sessions).map(({ id }) => id) : [];
    return {
      ...item,
      title: titleOfItem(context, item),
      updatedAt: session?.updatedAt ?? null,
      tracked: tracked.has(item),
      /** For a session that holds work: whether the archive has a current copy of it. */
      kept: session?.holdsWork ? session.copy === 'current' : null,
      /** The sessions that it is a subagent of, the nearest first. */
      ancestors,
      /** The forks that point into it, or into its family. Unticking one keeps it. */
      neededBy: forksByHead.get(heads.get(item.id))?.map(({ id }) => id) ?? [],
      /** Only in a store that spans projects. */
      project: session?.project,
      parentTitle: ancestors[0] === undefined ? null : titleOfItem(context, { id: ancestors[0], kind: 'session' }),
    };
  });
}

function asTicked(proposal: Proposal, { listed, unticked, rest }: Ticks): Proposal {
  const tracked = new Set(proposal.tracked);
  const unlisted = familiesIn(proposal)
    .flat()
    .slice(listed)
    .filter((item) => !rest || tracked.has(item));
  return sparing(includingTracked(proposal), [...unticked, ...unlisted.map(({ id }) => id)]);
}

const TITLES_SHOWN = 8;

/** Names what a deletion would take, for the question before it. */
export function lossOf<T extends Pick<Doomed, 'id' | 'kind' | 'title' | 'batch'>>(
  context: Context,
  library: Library,
  items: readonly T[],
  lost?: ReadonlySet<T>,
): Loss {
  const ids = indexById(items);
  const named = items.filter(({ id }) => !library.parentsOf(id).some((parent) => ids.has(parent)));
  return {
    count: items.length,
    titles: named
      .sort((a, b) => Number(isSession(b)) - Number(isSession(a)))
      .slice(0, TITLES_SHOWN)
      .map((item) => titleOfItem(context, item)),
    subagents: items.length - named.length,
    withoutCopy: items.filter((item) => isSession(item) && lost?.has(item)).length,
  };
}

export async function previewLoss(context: Context, { token, ticks }: { token: string; ticks?: Ticks }): Promise<Loss> {
  const shown = proposalFor(token);
  const { from, plan, sessions, shownAsLost } = ticks ? await settled(context, asTicked(shown, ticks)) : shown;
  const newestFirst = from === 'store' ? plan.remove.toReversed() : plan.remove;
  return lossOf(context, new Library(context, sessions), newestFirst, shownAsLost);
}

/** Without `ticks`, removes everything that the preview offered. */
export async function applyPreview(
  context: Context,
  { token, ticks, ...manner }: { token: string; ticks?: Ticks } & Manner,
): Promise<Removal> {
  const proposal = ticks ? asTicked(proposalFor(token), ticks) : proposalFor(token);
  const removal = await applyProposal(context, proposal, manner);
  // A pinned session that was to be archived stays in the store, but still gets its copy.
  if (manner.operation === 'archive' && proposal.refused.some(({ reason }) => reason === 'pinned'))
    await copyPinned(context);
  return { ...removal, skipped: [...removal.skipped, ...proposal.refused] };
}

/** Turns auto-prune on under the policy that the preview showed, and runs it as the first sweep. */
export function approvePreview(context: Context, { token, ticks }: { token: string; ticks: Ticks }): Promise<Removal> {
  const shown = proposalFor(token);
  const proposal = asTicked(shown, ticks);
  return changeStore(context, async () => {
    const going = new Set(proposal.plan.remove);
    const unticked = shown.plan.remove.flatMap((item) => (going.has(item) ? [] : item.id));
    spareFromSweeps(context, unticked);
    await approve(context, proposal.policy);
    return applySweep(context, proposal);
  });
}
