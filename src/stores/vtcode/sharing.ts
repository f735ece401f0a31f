import { KIB } from '../../core/sizes';
import { readLines } from '../../system/lines';
import type { Sharing } from '../files/layout';
import { pathInStore } from '../files/moving';
import { leftoverPlaceOf } from './leftover-places';

/** Long outputs, and what VT Code saves in `history/` when it compacts or summarises a conversation. */
export const SHARING: Sharing = {
  folders: ['context/tool_outputs', 'tool-output', 'history'],
  mention: /"(?:spool_path|history_artifact_path)": ?"(?:[^"]{0,2000}[\\/])?([\w.:-]{1,255})"/g,
  isPlace: (name) => ['spool', 'compacted', 'envelope'].includes(leftoverPlaceOf(name) ?? ''),
  keysOf(name, root) {
    const baseName = name.slice(name.lastIndexOf('/') + 1);
    if (!name.startsWith('history/')) return [baseName];
    // A name has only the beginning of an id, which all sessions of a project with a long name share.
    return [baseName, ...ownerOf(pathInStore(root, name.replace(/\.jsonl$/, '.memory.json')))];
  },
};

/** A file in `history/` begins with its session's id, and can be torn further on. */
export function ownerOf(file: string): string[] {
  try {
    for (const { bytes } of readLines(file, 0, 4 * KIB)) {
      const id = /"session_id": ?"([^"]+)"/.exec(bytes.toString())?.[1];
      if (id !== undefined) return [id];
    }
  } catch {
    // Only a log that names the file can select it then.
  }
  return [];
}
