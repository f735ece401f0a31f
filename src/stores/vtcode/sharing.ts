import * as path from 'node:path';
import { KIB } from '../../core/sizes';
import type { Sharing } from '../files/layout';
import { firstMatchIn } from '../files/mentions';
import { leftoverPlaceOf, OUTPUT_FOLDERS } from './leftover-places';

/** Long outputs, and what VT Code saves in `history/` when it compacts or summarises a conversation. */
export const sharingOf = (root: string): Sharing => ({
  folders: [...OUTPUT_FOLDERS, 'history'],
  mention: /"(?:spool_path|history_artifact_path)": ?"(?:[^"]{0,2000}[\\/])?([\w.:-]{1,255})"/g,
  isPlace: (name) => ['spool', 'compacted', 'envelope'].includes(leftoverPlaceOf(name) ?? ''),
  keysOf(name) {
    const baseName = name.slice(name.lastIndexOf('/') + 1);
    if (!name.startsWith('history/')) return [baseName];
    // A name has only the beginning of an id, which all sessions of a project with a long name share.
    return [baseName, ownerOf(path.join(root, name.replace(/\.jsonl$/, '.memory.json'))) ?? []].flat();
  },
});

/** A file in `history/` begins with its session's id, and can be torn further on. Without one, only a log can select it. */
export const ownerOf = (file: string): string | undefined => firstMatchIn(file, /"session_id": ?"([^"]+)"/, 4 * KIB);
