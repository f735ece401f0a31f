import { t } from '@vscode/l10n';
import { DAY } from '../times';
import { dayCount, sessionCount } from './words';

// What an agent does by itself with its history, and what that means for a pin, a restore or a removal.

/** The part of a store's status that these sentences depend on. */
export interface Agent {
  owner: string;
  features: {
    marksPins: boolean;
    removes: boolean;
    spansProjects: boolean;
    keepsSecondCopy: boolean;
    retentionHint: { text: string; line: string; file: string } | null;
  };
}

export const projectName = (folder: string | null): string =>
  folder === null ? t`Unknown project` : (folder.split(/[\\/]/).findLast(Boolean) ?? folder);

export function describeRisk(count: number, { owner, features }: Agent): string {
  const [sessions, them] = [sessionCount(count), count === 1 ? t`it` : t`them`];
  return features.retentionHint
    ? t`${owner} can delete ${sessions} with work in ${them} within a week.`
    : t`${owner} will delete ${sessions} with work in ${them} at its next start.`;
}

/** Short enough for a row in the sidebar. */
export function formatTimeLeft(deletesAt: number, now: number): string {
  if (deletesAt <= now) return t`goes at the next start`;
  return deletesAt - now < DAY ? t`goes within a day` : t`goes in ${dayCount(Math.round((deletesAt - now) / DAY))}`;
}

/** What a pin amounts to where the agent cannot see it. */
export function describeUnseenPin({ owner, features }: Agent): string | false {
  if (features.marksPins) return false;
  if (!features.removes)
    return t`${owner} does not know of this pin, and can still delete the original. The pin keeps a copy for reading.`;
  if (features.retentionHint)
    return t`A pin is Session Keeper's record and a copy. ${owner} still deletes the original, which you can then restore.`;
  return features.spansProjects
    ? t`A pin is Session Keeper's record and a copy. ${owner} does not know of it.`
    : t`Only Session Keeper respects this pin. ${owner}'s own cleanup does not know of it.`;
}

export const describeRenewal = ({ owner, features }: Agent): string | false =>
  features.retentionHint !== null && t`The files got today's date, so ${owner}'s cleanup counts from today.`;

export const describeSecondCopy = ({ owner, features }: Agent): string | false =>
  features.keepsSecondCopy &&
  t`${owner}'s own database keeps a second copy of the text. Forget gives you the command that erases it.`;

export const describeNoLimit = (owner: string): string =>
  t`No limit is set for ${owner}, so nothing is due. A limit applies to each project separately.`;

export const describeReadOnlyCopies = (owner: string): string =>
  t`The copies are for reading, and cannot be put back into ${owner}.`;

/** The agent's own auto-prune has no undo, and we could keep copies but do not. */
export const lacksKeeping = (status: {
  features: { prunesItself: boolean; archives: boolean };
  archive: { keepEverything: boolean };
}): boolean => status.features.prunesItself && status.features.archives && !status.archive.keepEverything;

export const describeKeepingOffer = (owner: string): string =>
  t`Keep Everything is off, so only pinned sessions get a copy before ${owner} deletes them.`;
