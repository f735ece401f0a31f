import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, newerFormat } from '../../core/errors';
import type { Job } from '../../core/job';
import { readTar, type TarEntry } from '../../system/tar';
import { ensureFolders, keepOwnership } from '../../system/writing';
import { companionEntry, folderEntry, LABEL_ENTRY, type Copy } from './catalog';
import { asDamage } from './contents';

/** Returns the entry's path in the session, or `null` for the label or resume file. Throws for unexpected entries. */
function placeOf({ name, type }: TarEntry, { id, path: file }: Copy): string[] | null {
  const names = name.split('/');
  const isPlain =
    type !== 'other' &&
    names.every((part) => part !== '' && part !== '.' && part !== '..' && path.basename(part) === part);
  if (isPlain && (name === folderEntry(id) ? type === 'directory' : name.startsWith(`${folderEntry(id)}/`)))
    return names.slice(2);
  if (isPlain && [LABEL_ENTRY, companionEntry(id), 'sessions', 'resume'].includes(name)) return null;
  throw new KeeperError(
    'unsafe-archive',
    t`The archive is refused, since "${name}" is a link or leads outside its session: ${file}`,
  );
}

export async function unpack(copy: Copy, folder: string, job: Job): Promise<void> {
  if (copy.isNewer) throw newerFormat(copy.path);
  const [parent, own] = [path.dirname(folder), path.basename(folder)];
  const unpacked: [file: string, entry: TarEntry][] = [];
  try {
    for await (const entry of readTar(copy.path, job)) {
      const names = placeOf(entry, copy);
      if (!names) continue;
      const holder = ensureFolders(parent, [own, ...(entry.type === 'directory' ? names : names.slice(0, -1))]);
      const target = path.join(folder, ...names);
      if (entry.type === 'file') {
        await fs.promises.writeFile(target, entry.body, { flag: 'wx', flush: true });
        keepOwnership(target, holder);
      }
      unpacked.push([target, entry]);
    }
    if (unpacked.length === 0) throw new Error(t`it holds no session`);
  } catch (error) {
    throw asDamage(error, copy.path);
  }
  for (const [file, { type, mode, modifiedAt }] of unpacked) {
    // Keep full access to folders, so that we can still enter and move them.
    fs.chmodSync(file, (mode & 0o777) | (type === 'directory' ? 0o700 : 0));
    fs.utimesSync(file, modifiedAt / 1000, modifiedAt / 1000);
  }
}
