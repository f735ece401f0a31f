import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, Refusal, unlessDiskFull } from '../../core/errors';
import type { Pin } from '../../core/items';
import { KIB } from '../../core/sizes';
import { removeFile } from '../../system/entries';
import { childPath, decodeText, openFile, parseJson, peekJson, statOf } from '../../system/files';
import { keepOwnership } from '../../system/writing';
import { PIN } from './layout';
import { ownerTime } from './manifest';

const BLOCKER = 'unresolved-blocker';
const NO_REASON = 'Pinned with Session Keeper';
const INHERITED = 'Subagent of a session pinned with Session Keeper';
const MAX_MARKER_BYTES = 64 * KIB;

const markerSchema = z.object({ reason: z.string().optional() });

export const hasMarker = (folder: string): boolean => statOf(childPath(folder, PIN)) !== undefined;

function pinFrom(content: unknown): Pin {
  const marker = markerSchema.safeParse(content).data;
  // An unreadable marker could be a half-written blocker pin, so treat it as VT Code's.
  if (!marker) return { by: 'owner', reason: t`its pin file cannot be read` };
  if (marker.reason === BLOCKER) return { by: 'owner', reason: t`it has an unresolved blocker` };
  if (marker.reason === INHERITED) return { by: 'parent', reason: null };
  return { by: 'user', reason: marker.reason === NO_REASON ? null : (marker.reason ?? null) };
}

export const readMarker = (folder: string): Pin => pinFrom(peekJson(childPath(folder, PIN), MAX_MARKER_BYTES));

/**
 * Written in place, not by rename: VT Code looks only at whether the file exists, and a rename could replace
 * a blocker pin that it has just made.
 */
export function placeMarker(folder: string, pin: Pin): void {
  const given = pin.by === 'parent' ? INHERITED : (pin.reason ?? NO_REASON);
  const content = JSON.stringify({
    reason: given === BLOCKER ? `"${given}"` : given,
    pinned_at: ownerTime(Date.now()),
  });
  const fd = createMarker(folder) ?? (pin.by === 'user' ? reopenOwnMarker(folder) : null);
  if (fd === null) return;
  try {
    // An empty marker protects as well as a full one.
    unlessDiskFull(() => fs.ftruncateSync(fd, fs.writeSync(fd, content, 0)));
  } finally {
    fs.closeSync(fd);
  }
}

function createMarker(folder: string): number | null {
  try {
    const { fd } = openFile(childPath(folder, PIN), fs.constants.O_WRONLY | fs.constants.O_CREAT | fs.constants.O_EXCL);
    keepOwnership(fd, folder);
    return fd;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return null;
    throw error;
  }
}

function reopenOwnMarker(folder: string): number | null {
  if (readMarker(folder).by === 'owner') return null;
  const { fd, stats } = openFile(childPath(folder, PIN), fs.constants.O_RDWR);
  if (stats.nlink === 1 && pinFrom(parseJson(decodeText(fs.readFileSync(fd)))).by !== 'owner') return fd;
  fs.closeSync(fd);
  return null;
}

export function liftMarker(folder: string, evenOwners: boolean): void {
  if (!hasMarker(folder)) return;
  const { by, reason } = readMarker(folder);
  if (by === 'owner' && !evenOwners) throw new Refusal('owner-pin', t`VT Code's own pin stays: ${reason ?? ''}.`);
  removeFile(childPath(folder, PIN));
}
