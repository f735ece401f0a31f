import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { filesIn } from './archive';
import { scratchEnvironment, scratchFolder } from './scratch';

/** A turn that is long enough for its copy to have parts. */
export const longTurn = (prompt: string) => ({ prompt, reply: `${prompt} ${randomBytes(60_000).toString('hex')}` });

/** The copies' own files, or their parts, anywhere under a data folder or a second place. */
export const archiveFiles = (folder: string, kind: 'copies' | 'parts', id = ''): string[] =>
  filesIn(folder).filter((file) => path.basename(path.dirname(file)) === kind && path.basename(file).startsWith(id));

/** Leaves an empty folder, as a mount point is. Returns the function that plugs it in again. */
export function unplug(disk: string): () => void {
  fs.renameSync(disk, `${disk}-away`);
  fs.mkdirSync(disk);
  return () => {
    fs.rmdirSync(disk);
    fs.renameSync(`${disk}-away`, disk);
  };
}

export function newDisk(): string {
  const disk = path.join(scratchFolder(), 'disk');
  fs.mkdirSync(disk);
  return disk;
}

/** Makes all later commands run under another home and data folder. Returns that home. */
export function switchMachine(home = scratchFolder()): string {
  Object.assign(process.env, scratchEnvironment(home));
  return home;
}
