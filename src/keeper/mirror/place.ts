import { createHash, randomBytes, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { homedir, hostname } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError, unlessItFails } from '../../core/errors';
import { describeAway } from '../../core/wording/mirror';
import { realPathOf, statOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { ensureFolders, removeStaleTemporaries } from '../../system/writing';
import type { HomeContext } from '../records/context';
import { changeMachine } from '../records/locking';
import { machineFile, readMachine } from '../records/machine-record';
import { RecordFile } from '../records/record-file';

// The second place has a folder for each machine, laid out like a data folder. A machine writes only to its own.

const markerSchema = z.object({
  id: z.string(),
  home: z.string(),
  /** The data folder that writes here, and the sign of the one from which it took over. */
  writer: z
    .object({ host: z.string(), dataFolder: z.string(), sign: z.string(), former: z.string().optional() })
    .optional(),
});
type Marker = z.infer<typeof markerSchema>;

/** Shows that the disk is there. `id` tells two disks apart that take turns at one path. */
export const markerIn = (own: string) => new RecordFile(path.join(own, 'mirror.json'), markerSchema);

export interface Place {
  /** As the user named it. */
  folder: string;
  /** This machine's folder in it. */
  own: string;
  /** `undefined` while it is away. */
  id: string | undefined;
  /** Why it cannot be used although it may be there. */
  problem?: unknown;
}

/** A copy of a folder has another one. It leaves out the device, whose number can change at a restart. */
function signOf(dataFolder: string): string {
  const { ino, birthtimeNs } = fs.statSync(dataFolder, { bigint: true });
  return createHash('sha256').update(`${ino}:${birthtimeNs}`).digest('hex').slice(0, 8);
}

/** A data folder that was moved, or put back from a backup, takes over from the one that has gone. Any other is a copy. */
function isAnothers({ writer }: Marker, sign: string): boolean {
  if (!writer || writer.sign === sign) return false;
  // Two machines can have one name. Then the one that was taken for gone gives way when it comes back.
  return (
    writer.host !== hostname() ||
    unlessItFails(() => signOf(writer.dataFolder)) === writer.sign ||
    writer.former === sign
  );
}

/** A copied data folder has its original's `name`, so it gets a folder beside that one's. `claimPlace` makes it. */
function placeIn(dataFolder: string, folder: string, name: string): Place {
  const [usual, sign] = [path.join(folder, name), signOf(dataFolder)];
  const beside = `${usual}-${sign}`;
  const ours = markerIn(beside).read();
  if (ours) return { folder, own: beside, id: ours.id };
  const marker = markerIn(usual).read();
  return marker && isAnothers(marker, sign)
    ? { folder, own: beside, id: `${marker.id}-${sign}` }
    : { folder, own: usual, id: marker?.id };
}

export function placeOf(dataFolder: string): Place | undefined {
  const { folder, name = '' } = machineFile(dataFolder).peek()?.mirror ?? {};
  if (folder === undefined) return undefined;
  try {
    return placeIn(dataFolder, folder, name);
  } catch (problem) {
    return { folder, own: path.join(folder, name), id: undefined, problem };
  }
}

function writeMarker(dataFolder: string, { folder, own }: Place, id: string): void {
  const [former, sign] = [markerIn(own).peek()?.writer?.sign, signOf(dataFolder)];
  removeStaleTemporaries(ensureFolders(folder, [path.basename(own)]));
  const writer = { host: hostname(), dataFolder, sign, former: former === sign ? undefined : former };
  markerIn(own).write({ id, home: realPathOf(homedir()), writer });
}

/** Comes before each write there. It looks again, since the disk may have gone. */
export function claimPlace(dataFolder: string): void {
  const place = placeOf(dataFolder);
  if (place?.id !== undefined && markerIn(place.own).read()?.writer?.sign !== signOf(dataFolder))
    writeMarker(dataFolder, place, place.id);
}

/** Gives the place before. Only this makes the first folder there, so that nothing is made under the mount point of a disk that is away. */
export async function setMirror(
  home: HomeContext,
  { folder: given }: { folder: string | null },
): Promise<string | null> {
  const { dataFolder } = home;
  const before = readMachine(dataFolder).mirror;
  const name = before?.name ?? `${hostname().replace(/\W+/g, '-').slice(0, 40)}-${randomBytes(4).toString('hex')}`;
  if (given === null) {
    if (before) await changeMachine(home, () => ({ mirror: { name } }));
    return before?.folder ?? null;
  }

  const folder = realPathOf(path.resolve(given));
  if (folder === before?.folder) {
    if (placeIn(dataFolder, folder, name).id !== undefined) return folder;
    throw new KeeperError(
      'no-mirror',
      t`${describeAway(folder)} If this is a new disk, turn the second place off, and name it again.`,
    );
  }
  if (!statOf(folder)?.isDirectory())
    throw new KeeperError('no-folder', t`${folder} is not a folder. Connect its disk, or make the folder first.`);
  if (isWithin(folder, realPathOf(dataFolder)))
    throw new KeeperError('no-folder', t`${folder} lies in the data folder, so it would be lost together with it.`);
  // The name is saved first, so that a kill leaves no folder there under a name that we have lost.
  if (!before) await changeMachine(home, () => ({ mirror: { name } }));
  writeMarker(dataFolder, placeIn(dataFolder, folder, name), randomUUID());
  await changeMachine(home, () => ({ mirror: { folder, name } }));
  return before?.folder ?? null;
}
