import * as path from 'node:path';
import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { entriesOf, isRealFolder, peekJson } from '../../system/files';
import { isHistoryOf } from './traces';

const checkpointSchema = z.object({ metadata: z.object({ session_id: z.string() }) });

/** VT Code's files outside the sessions' folders that can hold their text: saved history, blockers and rewind points. */
export function findTraces(root: string, ids: readonly string[]): string[] {
  const find = (folder: string[], holds: (name: string) => boolean): string[] =>
    (ids.length > 0 && isRealFolder(root, folder) ? entriesOf(path.join(root, ...folder)) : [])
      .filter(({ name }) => holds(name))
      .map(({ name }) => path.join(root, ...folder, name));
  const isCheckpoint = (name: string): boolean =>
    /^turn_\d+\.json$/.test(name)
      ? ids.includes(
          checkpointSchema.safeParse(peekJson(path.join(root, 'checkpoints', name), 128 * MIB)).data?.metadata
            .session_id ?? '',
        )
      : ids.some((id) => name.split(/[_.]/).includes(Buffer.from(id).toString('hex')));
  return [
    ...find(['history'], (name) => ids.some((id) => isHistoryOf(`history/${name}`, id))),
    ...find(['tasks', 'blockers'], (name) => ids.some((id) => name.startsWith(`${id.toLowerCase()}-`))),
    ...find(['checkpoints'], isCheckpoint),
  ];
}
