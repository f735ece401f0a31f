import { t } from '@vscode/l10n';
import { sentences } from '../text';
import { formatLocalTime } from '../times';
import { copyCount } from './summaries';

export interface MirrorStatus {
  /** `null` if there is no second place. */
  folder: string | null;
  available: boolean;
  lastMirroredAt: number | null;
  /** How many copies it lacks. */
  pending: number;
  /** It may still hold copies that the user has deleted or forgotten. */
  pendingDeletions: boolean;
  failure: string | null;
}

export const describeAway = (folder: string): string => t`The second place ${folder} is not connected.`;

export const describeMirrorOffer = (): string =>
  t`A second place on another disk, a share or a synced folder keeps the archive if this machine is lost. Copies there are not encrypted.`;

export const describeMirrorOff = (folder: string): string =>
  t`There is no second place any more. The copies in ${folder} stay, and Forget no longer reaches them.`;

export function describeMirror(status: MirrorStatus): string {
  const { folder, available, lastMirroredAt, pending, pendingDeletions, failure } = status;
  if (folder === null) return t`There is no second place.`;
  const isBehind = pending > 0 || pendingDeletions;
  return sentences(
    failure !== null
      ? t`The second place ${folder} could not be brought up to date. ${failure}`
      : !available
        ? describeAway(folder)
        : isBehind
          ? t`The second place ${folder} is brought up to date in the next pass.`
          : t`The second place ${folder} is up to date.`,
    pending > 0 && t`It lacks ${copyCount(pending)}.`,
    pendingDeletions && t`Copies that you have deleted or forgotten are still there.`,
    isBehind && lastMirroredAt !== null && t`It last had everything on ${formatLocalTime(lastMirroredAt)}.`,
    !isBehind && !available && failure === null && t`It has every copy.`,
  );
}
