import { randomBytes, randomUUID } from 'node:crypto';
import { homedir, hostname } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { describeAway } from '../../core/wording/mirror';
import { realPathOf, statOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { ensureFolders, removeStaleTemporaries } from '../../system/writing';
import type { HomeContext } from '../records/context';
import { changeMachine } from '../records/locking';
import { machineFile, readMachine } from '../records/machine-record';
import { RecordFile } from '../records/record-file';

// The second place has a folder for each machine, laid out like a data folder. A machine writes only to its own.

const markerSchema = z.object({ id: z.string(), home: z.string() });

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

export function placeOf(dataFolder: string): Place | undefined {
  const { folder, name = '' } = machineFile(dataFolder).peek()?.mirror ?? {};
  if (folder === undefined) return undefined;
  const own = path.join(folder, name);
  try {
    return { folder, own, id: markerIn(own).read()?.id };
  } catch (problem) {
    return { folder, own, id: undefined, problem };
  }
}

/** Only this makes our folder there, so that nothing is ever made under the mount point of a disk that is away. */
export async function setMirror(home: HomeContext, { folder: given }: { folder: string | null }): Promise<void> {
  const { dataFolder } = home;
  const before = readMachine(dataFolder).mirror;
  const name = before?.name ?? `${hostname().replace(/\W+/g, '-').slice(0, 40)}-${randomBytes(4).toString('hex')}`;
  if (given === null) return before && changeMachine(home, () => ({ mirror: { name } }));

  const folder = realPathOf(path.resolve(given));
  if (folder === before?.folder) {
    if (markerIn(path.join(folder, name)).read()) return;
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
  const own = ensureFolders(folder, [name]);
  removeStaleTemporaries(own);
  markerIn(own).write({ id: randomUUID(), home: realPathOf(homedir()) });
  await changeMachine(home, () => ({ mirror: { folder, name } }));
}
