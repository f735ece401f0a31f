import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { isPlainPath, nameForThisSystem } from '../../system/files';
import { ensureFolders, keepOwnership } from '../../system/writing';
import { openCopy, type Reading } from './contents';
import type { Copy } from './copy';
import { CUT_FRONT_ENTRY, damageAt, folderEntry, resumeFileEntry, type Entry } from './label';

/** The entry's path in the session, or `null` for what lies beside the session. Throws for any other entry. */
export function placeInSession({ name, type }: Entry, { id, path: file }: Copy): string[] | null {
  const isPlain = type !== 'other' && isPlainPath(name);
  if (isPlain && (name === folderEntry(id) ? type === 'directory' : name.startsWith(`${folderEntry(id)}/`)))
    return name.split('/').slice(2);
  if (isPlain && [resumeFileEntry(id), CUT_FRONT_ENTRY].includes(name)) return null;
  throw new KeeperError(
    'unsafe-archive',
    t`The archive is refused, since "${name}" is a link or leads outside its session: ${file}`,
  );
}

export async function unpack(reading: Reading, copy: Copy, folder: string): Promise<void> {
  const [parent, own] = [path.dirname(folder), path.basename(folder)];
  const unpacked: [file: string, entry: Entry][] = [];
  for await (const { body, ...entry } of openCopy(reading, copy).entries()) {
    const names = placeInSession(entry, copy)?.map(nameForThisSystem);
    if (!names) continue;
    const holder = ensureFolders(parent, [own, ...(entry.type === 'directory' ? names : names.slice(0, -1))]);
    const target = path.join(folder, ...names);
    if (entry.type === 'file') {
      await fs.promises.writeFile(target, body, { flag: 'wx', flush: true });
      keepOwnership(target, holder);
    }
    unpacked.push([target, entry]);
  }
  if (unpacked.length === 0) throw damageAt(copy.path, t`it holds no session`);
  for (const [file, { type, mode, modifiedAt }] of unpacked) {
    // Keep full access to folders, so that we can still enter and move them.
    fs.chmodSync(file, (mode & 0o777) | (type === 'directory' ? 0o700 : 0));
    fs.utimesSync(file, Math.floor(modifiedAt) / 1000, Math.floor(modifiedAt) / 1000);
  }
}
