import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { FILES } from '../../stores/files/bundle';
import { doomedPath, eraseDoomed } from '../../stores/files/eraser';
import { moveInto } from '../../stores/files/folder-trash';
import { membersAt } from '../../stores/files/members';
import { statOf } from '../../system/files';
import { isSamePath } from '../../system/probes';
import { openCopy, type Reading } from '../archive/contents';
import type { Copy } from '../archive/copy';
import { folderEntry } from '../archive/label';
import { unpack } from '../archive/unpacking';
import type { Context } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';

// Copies that must not go back to where they came from, since another project may lie at that path now.

/**
 * Returns a function that gives the project in which a copy belongs instead, or `null` if an import did not find that.
 * It gives nothing for a session that has merely moved, since its agent learns of that once it is back.
 */
export function displacement({ store, dataFolder }: Context): (copy: Copy) => string | null | undefined {
  const follow = follower(movesIn(dataFolder));
  return ({ id, label }) => {
    if (label?.project === undefined) return undefined;
    const now = follow(label);
    const isMemory = store.archiving?.otherHistory?.about(id)?.kind === 'memory';
    return now === null || (isMemory && !isSamePath(now, label.project)) ? now : undefined;
  };
}

export const projectMissing = ({ label }: Copy): Refusal =>
  new Refusal(
    'no-project',
    t`It stays in the archive, since its project was not found and another one lies at ${label?.project ?? ''}. Import again, and say where it belongs.`,
  );

/** Where each file of a memory belongs in this project, by its name in the store. */
async function memoryPlaces(reading: Reading, copy: Copy, project: string): Promise<Map<string, string>> {
  const prefix = `${folderEntry(copy.id)}/${FILES}/`;
  const names = (await openCopy(reading, copy).names()).flatMap((name) =>
    name.startsWith(prefix) ? name.slice(prefix.length) : [],
  );
  return new Map(names.map((name) => [name, reading.store.relocating?.memoryPathOf?.(project, name) ?? '']));
}

export const lacksMemory = async (reading: Reading, copy: Copy, project: string): Promise<boolean> =>
  [...(await memoryPlaces(reading, copy, project)).values()].some((place) => !statOf(place));

/** Gives the project the files of this memory that it lacks. The caller holds the store's lock. */
export async function restoreMemory(reading: Reading, copy: Copy, project: string): Promise<void> {
  const { root } = reading.store.ref;
  if (!(await lacksMemory(reading, copy, project)))
    throw new Refusal('exists', t`The memory of ${project} has each of its files already, and none is overwritten.`);
  const [places, bundle] = [await memoryPlaces(reading, copy, project), doomedPath(root)];
  try {
    await unpack(reading, copy, bundle);
    for (const { name, path: file } of [...membersAt(path.join(bundle, FILES), '')]) {
      const place = places.get(name);
      if (place !== undefined && !statOf(place)) moveInto(root, file, place);
    }
  } finally {
    eraseDoomed(root);
  }
}
