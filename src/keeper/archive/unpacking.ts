import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, newerFormat } from '../../core/errors';
import type { Job } from '../../core/job';
import type { Archiving } from '../../stores/abilities';
import { readTar, type TarEntry } from '../../system/tar';
import { ensureFolders, keepOwnership } from '../../system/writing';
import { folderEntry, LABEL_ENTRY, resumeFileEntry } from './archive-file';
import { asDamage, logEntry, logOf } from './contents';
import { newestPathOf, type Copy } from './copies';
import { sizeCheck } from './packing';

/** Returns the entry's path in the session, or `null` for the label or resume file. Throws for unexpected entries. */
function namesInSession({ name, type }: TarEntry, { id, path: file }: Copy): string[] | null {
  const names = name.split('/');
  const isPlain =
    type !== 'other' &&
    names.every((part) => part !== '' && part !== '.' && part !== '..' && path.basename(part) === part);
  if (isPlain && (name === folderEntry(id) ? type === 'directory' : name.startsWith(`${folderEntry(id)}/`)))
    return names.slice(2);
  if (isPlain && [LABEL_ENTRY, resumeFileEntry(id), 'sessions', 'resume'].includes(name)) return null;
  throw new KeeperError(
    'unsafe-archive',
    t`The archive is refused, since "${name}" is a link or leads outside its session: ${file}`,
  );
}

/** Takes the files of the copy's newest piece, and the log of all its pieces. */
export async function unpack(archiving: Archiving, copy: Copy, folder: string, job: Job): Promise<void> {
  if (copy.isNewer) throw newerFormat(copy.path);
  // Every file of the copy is sound, yet it has a problem, so a file is missing.
  if (copy.problem !== null && copy.pieces.every(({ problem }) => problem === null))
    throw new KeeperError('damaged-archive', copy.problem);
  const fits = sizeCheck(copy.label);
  const tooLarge = (): Error => new Error(t`it holds more than its label says`);
  async function* wholeLog({ name, body }: TarEntry): AsyncGenerator<Buffer> {
    let size = 0;
    for (const chunks of [logOf(copy.pieces.slice(0, -1), name, job), body])
      for await (const chunk of chunks) {
        if (!fits(true, (size += chunk.length))) throw tooLarge();
        yield chunk;
      }
  }
  const [parent, own] = [path.dirname(folder), path.basename(folder)];
  const unpacked: [file: string, entry: TarEntry][] = [];
  try {
    for await (const entry of readTar(newestPathOf(copy), job)) {
      const names = namesInSession(entry, copy);
      if (!names) continue;
      const holder = ensureFolders(parent, [own, ...(entry.type === 'directory' ? names : names.slice(0, -1))]);
      const target = path.join(folder, ...names);
      if (entry.type === 'file') {
        const isLog = entry.name === logEntry(archiving, copy.id);
        if (!fits(isLog, entry.size)) throw tooLarge();
        await fs.promises.writeFile(target, isLog ? wholeLog(entry) : entry.body, { flag: 'wx', flush: true });
        keepOwnership(target, holder);
      }
      unpacked.push([target, entry]);
    }
    if (unpacked.length === 0) throw new Error(t`it holds no session`);
  } catch (error) {
    throw asDamage(error, newestPathOf(copy));
  }
  for (const [file, { type, mode, modifiedAt }] of unpacked) {
    // Keep full access to folders, so that we can still enter and move them.
    fs.chmodSync(file, (mode & 0o777) | (type === 'directory' ? 0o700 : 0));
    fs.utimesSync(file, modifiedAt / 1000, modifiedAt / 1000);
  }
}
