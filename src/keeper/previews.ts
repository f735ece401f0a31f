import { randomUUID } from 'node:crypto';
import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import { indexById, type Item, type Plan } from '../core/items';
import type { Setback } from '../core/job';
import { spare } from '../core/plan';
import type { Policy } from '../core/policy';
import { pageOf, type Page, type PageRequest } from './browse';
import type { Context } from './context';
import { applyProposal, proposeDelete, proposePrune, type Proposal, type Removal } from './removal';
import { tally, type Tally } from './status';

/** A proposal stays in this process, and the editor holds a token: so what is applied is what was shown. */
export interface Preview extends Tally {
  token: string;
  policy: Policy;
  policyText: string;
  refused: Setback[];
  sizeOutOfReach: Plan['sizeOutOfReach'];
}

export interface PreviewRow extends Item {
  title: string;
  updatedAt: number | null;
}

/** What the user left unticked: items by id, and everything from a position in the preview on. */
export interface Unticked {
  ids: string[];
  from?: number;
}

export type Subject = { of: 'prune' } | { of: 'delete'; ids: string[] };

const proposals = new Map<string, Proposal>();

export async function openPreview(context: Context, subject: Subject): Promise<Preview> {
  const proposal = await (subject.of === 'prune' ? proposePrune(context) : proposeDelete(context, subject));
  const { policy, plan, refused } = proposal;
  const token = randomUUID();
  proposals.set(token, proposal);
  const policyText = context.store.describePolicy(policy);
  return { token, ...tally(plan.remove), policy, policyText, refused, sizeOutOfReach: plan.sizeOutOfReach };
}

export function closePreview(_: Context, { token }: { token: string }): void {
  proposals.delete(token);
}

function proposalFor(token: string): Proposal {
  const proposal = proposals.get(token);
  if (!proposal)
    throw new KeeperError('expired', t`The preview is no longer valid, and nothing was removed. Open it again.`);
  return proposal;
}

/** Newest first: those are the ones that a user is likeliest to untick. */
const shownOrder = ({ plan }: Proposal): Item[] => plan.remove.toReversed();

export function previewRows(context: Context, request: PageRequest & { token: string }): Promise<Page<PreviewRow>> {
  const proposal = proposalFor(request.token);
  const sessions = indexById(proposal.sessions);
  return pageOf(context, shownOrder(proposal), request, (item) => ({
    ...item,
    title: context.store.titleOf(item.id),
    updatedAt: sessions.get(item.id)?.updatedAt ?? null,
  }));
}

export function applyPreview(
  context: Context,
  { token, unticked, permanent }: { token: string; unticked: Unticked; permanent: boolean },
): Promise<Removal> {
  const proposal = proposalFor(token);
  const unlisted = shownOrder(proposal).slice(unticked.from ?? Infinity);
  const plan = spare(proposal.plan, new Set([...unticked.ids, ...unlisted.map(({ id }) => id)]));
  return applyProposal(context, { ...proposal, plan }, permanent);
}
