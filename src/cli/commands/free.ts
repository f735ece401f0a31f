import { Command, InvalidArgumentError } from '@commander-js/extra-typings';
import { totalBytes } from '../../core/items';
import { formatSize, parseSize } from '../../core/sizes';
import {
  cheapestWay,
  largestFirst,
  OFFER_KINDS,
  takeInTurn,
  takenTogether,
  tierOf,
  trimmed,
  withoutRivals,
  worthShowing,
  type Held,
} from '../../core/space';
import { sentences } from '../../core/text';
import { describeHolders, describeLackOfRoom, describeUnseen, offerLabel } from '../../core/wording/space';
import { describeDisk } from '../../core/wording/words';
import { perform } from '../../keeper/operations';
import type { OpenOffer } from '../../keeper/space/space';
import { volumeOf } from '../../system/disk';
import { callHome, type Run } from '../calling';
import { cutoffOf } from '../durations';
import { isOfKind, startOf, storesAtStart } from '../find-store';
import { refuseFutureNow, wordsAmong } from '../flags';
import { pick, reported, type Outcome } from '../output';
import { anywhere } from '../running';
import { table } from '../tables';

const HELD_SHOWN = 10;

function sizeArgument(text: string): number {
  const bytes = parseSize(text);
  if (!bytes || !/[a-z]/i.test(text)) throw new InvalidArgumentError('Give a size such as 5GB.');
  return bytes;
}

export const free = new Command('free')
  .description("preview what can be freed from every known store on this folder's disk")
  .option('--target <size>', 'only the cheapest way to free this much, such as 5GB', sizeArgument)
  .option('--apply', 'take what loses nothing')
  .option('--also <kind...>', 'with --apply: take these kinds too, such as archive, checkpoints or trash')
  .option('--archive-before <cutoff>', 'of each archive, only sessions last used before this, such as 180d')
  .option('--archive-size <size>', 'of each archive, only the oldest sessions, until it is this small', sizeArgument)
  .action(anywhere(freeSpace));

const heldByOwner = ({ root, name, bytes, label, loses, command }: OpenOffer): Held => ({
  root,
  name,
  bytes,
  path: root,
  label: label ?? 'Due for pruning',
  why: (command && loses) ?? 'Only the agent removes these. "session-keeper prune" in this store gives its command.',
});

interface Asked {
  target?: number;
  apply?: boolean;
  also?: string[];
  archiveBefore?: string;
  archiveSize?: number;
}

async function freeSpace(run: Run, { target, apply, also = [], archiveBefore, archiveSize }: Asked): Promise<Outcome> {
  const { flags, job } = run;
  const named = wordsAmong(also, OFFER_KINDS, 'a kind of offer');
  const before = archiveBefore === undefined ? undefined : cutoffOf(archiveBefore, flags.now);
  const trim = { before, toBytes: archiveSize };
  if (apply) refuseFutureNow(flags);
  const folder = startOf(flags);
  const space = await callHome(run, 'spaceOn', { folder, found: await storesAtStart(flags), toTake: apply });
  const ours = trimmed(space.offers, trim).filter((each) => !each.isForOwner && isOfKind(flags, each.target.store));
  const held = [...space.held, ...space.offers.filter((each) => each.isForOwner).map(heldByOwner)].sort(largestFirst);
  const wayAmong = (some: OpenOffer[]): OpenOffer[] =>
    target === undefined ? withoutRivals(some, named) : cheapestWay(some, target, named);
  const isAllowed = ({ loses, kind }: OpenOffer): boolean => loses === null || named.includes(kind);
  // What is allowed is chosen alone, so that a deletion which was not named cannot take an archiving's place.
  const allowed = takenTogether(wayAmong(ours.filter(isAllowed)));
  const isMet = totalBytes(allowed) >= (target ?? Infinity);
  const withheld = isMet ? [] : wayAmong(ours).filter((offer) => !isAllowed(offer));
  const offers = [...allowed, ...withheld].sort((a, b) => tierOf(a) - tierOf(b) || largestFirst(a, b));
  const reach = totalBytes(takenTogether(offers));
  const isInReach = target === undefined ? null : reach >= target;

  const json = {
    applied: apply ?? false,
    target: target ?? null,
    isInReach,
    freedBytes: 0,
    problems: space.problems,
    offers: offers.map((offer) => ({
      ...pick(offer, 'root', 'name', 'kind', 'count', 'bytes', 'loses'),
      label: offerLabel(offer),
    })),
    unseen: space.unseen,
    held,
  };
  const rows = (apply ? allowed : worthShowing(offers)).map((offer, place, shown) => ({
    KIND: offer.kind,
    'FREES>': formatSize(offer.bytes),
    'TOTAL>': formatSize(totalBytes(takenTogether(shown.slice(0, place + 1)))),
    WHAT: `${offer.name}: ${offerLabel(offer)}`,
    LOSES: sentences(offer.loses ?? 'nothing', describeLackOfRoom(offer)),
  }));
  const heldRows = worthShowing(isInReach ? [] : held)
    .slice(0, HELD_SHOWN)
    .map(({ name, label, bytes, why }) => ({ 'STAYS>': formatSize(bytes), WHAT: `${name}: ${label}`, WHY: why }));
  const lines = [
    `${describeDisk(space.disk)}. ${describeHolders(space)}`,
    [rows, heldRows].map((part) => part.length > 0 && ['', table(part)]),
    '',
    space.problems.map((problem) => `Some space could not be counted. ${problem}`),
  ];
  const outOfReach =
    isInReach === false && `${formatSize(target ?? 0)} is out of reach: at most ${formatSize(reach)} can be freed.`;
  // Archiving is named apart, so that pasting one hint cannot delete by mistake.
  const hintFor = (tier: number): string | false => {
    const some = withheld.filter((offer) => tierOf(offer) === tier);
    const size = formatSize(totalBytes(takenTogether([...allowed, ...some])) - totalBytes(allowed));
    const kinds = [...new Set(some.map(({ kind }) => kind))];
    if (some.length === 0) return false;
    return tier === 1
      ? `Add --also ${kinds.join(',')} to archive, which frees ${size} more.`
      : `Another ${size} can be deleted for good by naming any of these with --also: ${kinds.join(', ')}.`;
  };
  const unseen = !isInReach && describeUnseen(space);
  const more = sentences(hintFor(1), hintFor(2), unseen && `${unseen} Run "session-keeper setup" to count them too.`);
  if (!apply) {
    const next =
      allowed.length > 0
        ? `Add --apply to free about ${formatSize(totalBytes(allowed))}.`
        : '--apply would free nothing.';
    return { json, lines, summary: sentences(outOfReach, next, more) };
  }

  const report = await takeInTurn(allowed, (offer) =>
    offer.kind === 'index'
      ? callHome(run, 'takeIndex', undefined)
      : perform('takeOffer', offer.target, { offer }, { job }),
  );
  const after = await volumeOf(folder);
  const { done: removed, freedBytes } = report;
  const summary = sentences(
    `Freed ${formatSize(freedBytes)}.`,
    after && `The disk has ${describeDisk(after)}.`,
    outOfReach,
    more,
  );
  return reported(report, summary, { ...json, removed, freedBytes }, { named: false, lines });
}
