import { t } from '@vscode/l10n';
import { applyPins, Family, withNeeded } from '../../core/family';
import { indexById, isSession, type Session } from '../../core/items';
import { emptyReport, noteSetback } from '../../core/job';
import { protectionOf, protectionOfPart } from '../../core/plan';
import { refusal, type RefusalCode } from '../../core/wording/refusals';
import { formatCount } from '../../core/wording/words';
import { FILES } from '../../stores/files/bundle';
import { isCurrent, isEarlierCopy, pickCopy, type CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { keepsEverything } from '../archive/wanted';
import { Library } from '../library/library';
import { isInStore } from '../library/opening';
import { isKeptElsewhere, listTrash, type TrashItem } from '../library/trash';
import type { Context } from '../records/context';
import { machineFile } from '../records/machine-record';
import type { Doomed, Manner, Proposal } from './proposals';
import { archiveHolds, canCopyFromTrash, copiesOfWork, type Work } from './securing';

// What a deletion would lose, and what it must leave alone. A preview asks here, and so does `applyProposal` under the lock.

/** In a store that keeps everything, only Forget may take the last copy of work. */
export function guardsWork(context: Context, { operation }: Partial<Manner> = {}): boolean {
  // A record that cannot be read must not pass for "off".
  context.records.answers.read();
  machineFile(context.dataFolder).read();
  return operation !== 'forget' && keepsEverything(context);
}

/** What is left of a conversation whose session is gone, or the earlier versions of the files that one edited. */
const isRemains = ({ store }: Context, { id, reasons }: { id: string; reasons: readonly string[] }): boolean =>
  reasons.includes('rewind') || (reasons.includes('orphan') && !store.archiving?.isBookkeeping(`${FILES}/${id}`));

export const holdsWork = (context: Context, item: TrashItem): boolean =>
  isSession(item)
    ? !item.reasons.includes('empty')
    : isRemains(context, item) || item.reasons.includes('trimmed') || item.copied === true;

const hasSoundCopy = (work: Work, copies: CopiesById): boolean =>
  copiesOfWork(work, copies).some(({ problem }) => problem === null);

/** Whether a kept store's trash must hold on to it. */
export const isOnlyCopy = (context: Context, item: TrashItem, copies: CopiesById): boolean =>
  holdsWork(context, item) && !canCopyFromTrash(context, item) && !hasSoundCopy(item, copies);

export const keyInTrash = ({ batch = '', id }: Pick<Doomed, 'batch' | 'id'>): string => `${batch}/${id}`;

export interface Judge {
  objectionTo(item: Doomed): RefusalCode | false | null | undefined;
  /** Whether no sound copy of its work would be left. */
  losesWork(item: Doomed): boolean;
  /** For an item that may go only because the archive seems to hold it: reads the archive to make sure. */
  proofOf?(item: Doomed): (() => Promise<boolean>) | false;
}

function inStore(context: Context, { plan, sessions: shown }: Proposal, manner: Partial<Manner>): Judge {
  // Where only the agent removes, only its own pins count.
  const sessions = context.store.remove ? applyPins(shown, context.records.pins()) : shown;
  const [library, byId, isGuarded] = [new Library(context, sessions), indexById(sessions), guardsWork(context, manner)];
  const isCopiedFirst = isGuarded || manner.archive === true;
  const soundCopyOf = ({ id }: Session) =>
    library.copies.get(id)?.find(({ problem }, place) => place === 0 && !problem);
  const isCopied = (session: Session): boolean => {
    const copy = soundCopyOf(session);
    return copy !== undefined && isCurrent(copy, session);
  };
  // A fork in the archive or the trash needs the session that it points into, or a copy of it.
  const mayBeLastSource = context.store.trash.kinOf && !isCopiedFirst && manner.operation !== 'forget';
  const byArchive = library.family(mayBeLastSource ? ['archive'] : []).neededWithout();
  const byTrash = library.family(mayBeLastSource && manner.permanent ? ['trash'] : []).neededWithout();
  const ownObjection = (session: Session) =>
    protectionOf(session) ??
    (((byArchive.has(session.id) && !soundCopyOf(session)) || (byTrash.has(session.id) && !isCopied(session))) &&
      'depended-on');

  // A fork that stays keeps what it points into, with that session's whole family.
  const going = indexById(plan.remove.filter(({ id }) => byId.has(id) && !ownObjection(byId.get(id) as Session)));
  const family = library.family(context.store.remove ? ['store'] : []);
  const needed = withNeeded(family.neededWithout(new Set(going.keys())), (id) =>
    going.has(id) ? [...family.needsOf(id), ...family.subagentsOf([id]), ...library.parentsOf(id)] : family.needsOf(id),
  );
  const needsCopy = (item: Doomed): boolean => isGuarded && isRemains(context, item);
  const sessionOf = (item: Doomed): Session | undefined => (isSession(item) ? byId.get(item.id) : undefined);
  return {
    objectionTo(item) {
      const session = sessionOf(item);
      if (session) return ownObjection(session) || (needed.has(item.id) && 'depended-on');
      if (item.kind === 'rows' && manner.archive && manner.permanent) return 'not-a-session';
      return protectionOfPart(item, byId) ?? (needsCopy(item) && !hasSoundCopy(item, library.copies) && 'only-copy');
    },
    proofOf: (item) =>
      needsCopy(item) && (() => archiveHolds(context, item, context.store.pathOf(item), library.copies)),
    losesWork(item) {
      const session = sessionOf(item);
      return !isCopiedFirst && session?.holdsWork === true && !isCopied(session);
    },
  };
}

async function inTrash(context: Context, { plan }: Proposal, manner: Partial<Manner>): Promise<Judge> {
  const [library, isGuarded] = [new Library(context), guardsWork(context, manner)];
  const present = new Map((await listTrash(context)).map((item) => [keyInTrash(item), item]));
  const ownObjection = (doomed: Doomed) => {
    const item = present.get(keyInTrash(doomed));
    if (!item) return 'changed';
    return isGuarded && isOnlyCopy(context, item, library.copies) && 'only-copy';
  };
  // A fork that stays in the trash cannot be restored without what it points into.
  const going = new Set(plan.remove.flatMap((item) => (ownObjection(item) ? [] : item.id)));
  const needed = library.family(['trash']).neededWithout(going);
  return {
    objectionTo: (item) => ownObjection(item) || (needed.has(item.id) && 'depended-on'),
    losesWork(doomed) {
      const item = present.get(keyInTrash(doomed));
      return !isGuarded && item !== undefined && holdsWork(context, item) && !isKeptElsewhere(item, library.copies);
    },
    proofOf(doomed) {
      const item = present.get(keyInTrash(doomed));
      if (!isGuarded || !item || !holdsWork(context, item)) return false;
      return () => archiveHolds(context, item, context.store.trash.pathOf(item), library.copies);
    },
  };
}

function inArchive(context: Context, { plan }: Proposal): Judge {
  const [library, pins] = [new Library(context), context.records.pins()];
  const copiesOf = (id: string): readonly Copy[] => library.copies.get(id) ?? [];
  const copyOf = ({ id, copy }: Doomed): Copy | undefined => copiesOf(id).find(({ file }) => file === copy);
  const ownObjection = (item: Doomed) => {
    const copy = copyOf(item);
    if (!copy) return 'changed';
    return pins.has(copy.id) && copy.problem === null && !isEarlierCopy(copy, copiesOf(copy.id)) && 'pinned';
  };
  const doomed = new Set(plan.remove.flatMap((item) => (ownObjection(item) ? [] : (copyOf(item) ?? []))));
  // An earlier copy may end before the place that a fork points to.
  const losesFullest = (id: string): boolean => {
    const sound = copiesOf(id).filter(({ problem }) => problem === null);
    const longest = sound.toSorted((a, b) => (b.label?.logBytes ?? 0) - (a.label?.logBytes ?? 0))[0];
    return [pickCopy(sound), longest].some((copy) => copy && doomed.has(copy));
  };
  const going = new Set(plan.remove.flatMap(({ id }) => (copiesOf(id).every((copy) => doomed.has(copy)) ? id : [])));
  // A fork in the trash needs no copy of a session that is still in the store.
  const isAbsent = (id: string): boolean => !isInStore(context, id);
  const wantedByTrash = [...library.idsIn('trash')].flatMap((id) => library.needsOf(id, ['trash']).filter(isAbsent));
  const archived = library.family(['archive']);
  const needed = withNeeded([...wantedByTrash, ...archived.neededWithout(going)], archived.needsOf);
  return {
    objectionTo: (item) =>
      ownObjection(item) ||
      (needed.has(item.id) && losesFullest(item.id) && copyOf(item)?.problem === null && 'depended-on'),
    // The trash does not count as a copy, since it expires.
    losesWork: (item) =>
      copyOf(item)?.label?.cutFront !== undefined || copyOf(item) !== copiesOf(item.id)[0] || isAbsent(item.id),
  };
}

/** `manner` may be partly unknown at a preview. The items are then taken to go to the trash. */
export const judge = async (context: Context, proposal: Proposal, manner: Partial<Manner> = {}): Promise<Judge> =>
  proposal.plan.remove.length === 0
    ? { objectionTo: () => null, losesWork: () => false }
    : { store: inStore, trash: inTrash, archive: inArchive }[proposal.from](context, proposal, manner);

const KEEP_REASONS = ['only-copy', 'pinned', 'live', 'unreadable'] as const;

/** Leaves out what would be refused, so that a preview counts only what will go, and notes what each item would lose. */
export async function settled(context: Context, proposal: Proposal, manner?: Partial<Manner>): Promise<Proposal> {
  const { from, plan, tracked } = proposal;
  const now = await judge(context, proposal, manner);
  const [remove, keep, report] = [[] as Doomed[], [...plan.keep], emptyReport()];
  for (const item of plan.remove) {
    const objection = now.objectionTo(item);
    // Rows that cannot be archived stay in the plan, so that the user hears why they did not go.
    if (!objection || objection === 'not-a-session') remove.push(item);
    else keep.push({ ...item, reasons: [KEEP_REASONS.find((reason) => reason === objection) ?? 'needed'] });
    if (objection && item.reasons.includes('chosen')) noteSetback(report, item.id, refusal(objection));
  }
  const uncopied = keep.filter(({ reasons }) => reasons.includes('only-copy')).length;
  const staysInArchive =
    (from === 'trash' || (from === 'store' && manner?.permanent && !manner.archive)) && remove.some(isSession);
  const details = [
    uncopied === 1 && t`1 item stays, since the archive has no copy of it.`,
    uncopied > 1 && t`${formatCount(uncopied)} items stay, since the archive has no copy of them.`,
    staysInArchive &&
      guardsWork(context, manner) &&
      t`The archive keeps a copy of each session. Only Forget deletes that too.`,
  ];
  return {
    ...proposal,
    notes: [
      ...(proposal.notes ?? []),
      ...details.flatMap((detail) => (detail ? { text: t`Keep Everything is on`, detail } : [])),
    ],
    plan: { ...plan, keep, remove },
    refused: [...proposal.refused, ...report.skipped],
    shownAsLost: new Set([...remove.filter((item) => now.losesWork(item)), ...tracked]),
  };
}

/** Of the named sessions and their subagents, those that Forget may take, wherever they are. */
export function forgettable(context: Context, library: Library, family: Family, named: readonly string[]) {
  const pins = context.records.pins();
  const objections = new Map<string, RefusalCode>();
  const isFree = (id: string): boolean => {
    const session = library.session(id);
    const protection = pins.has(id) ? 'pinned' : session && protectionOf(session);
    if (protection && protection !== 'resume-only') objections.set(id, protection);
    return !objections.has(id);
  };
  // Each session that is passed over may in turn need another.
  for (;;) {
    const heads = named.filter(isFree);
    const going = new Set([...heads, ...family.subagentsOf(heads)].filter(isFree));
    const needed = family.neededWithout(going);
    const isNeeded = (id: string): boolean => going.has(id) && needed.has(id);
    const blocked = heads.filter((id) => [id, ...family.subagentsOf([id])].some(isNeeded));
    for (const id of blocked) objections.set(id, 'depended-on');
    if (blocked.length > 0) continue;
    const report = emptyReport();
    for (const [id, objection] of objections) noteSetback(report, id, refusal(objection));
    return { going, refused: report.skipped };
  }
}
