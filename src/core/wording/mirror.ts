import { t } from '@vscode/l10n';
import { sentences } from '../text';
import { formatLocalTime } from '../times';
import { copyCount } from './words';

export interface MirrorStatus {
  /** `null` if there is no second place. */
  folder: string | null;
  available: boolean;
  lastMirroredAt: number | null;
  /** How many copies it lacks. */
  pending: number;
  /** When the oldest of those was made. */
  pendingSince: number | null;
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
  // How far behind it is comes first, since a list shows only the start.
  return sentences(
    pending > 0 && t`The second place lacks ${copyCount(pending)}.`,
    pendingDeletions && t`The second place may still hold copies that you have deleted or forgotten.`,
    failure !== null && t`${folder} could not be brought up to date. ${failure}`,
    failure === null && !available && (isBehind ? t`${folder} is not connected.` : describeAway(folder)),
    failure === null &&
      available &&
      (isBehind ? t`The next pass brings ${folder} up to date.` : t`The second place ${folder} is up to date.`),
    isBehind && lastMirroredAt !== null && t`It last had everything on ${formatLocalTime(lastMirroredAt)}.`,
    !isBehind && !available && failure === null && t`It has every copy.`,
  );
}
