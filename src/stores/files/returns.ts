import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { removeFile } from '../../system/entries';
import { isRealFolder, peekJson } from '../../system/files';
import { ensureFolders, writeAtomically } from '../../system/writing';
import { NOTE } from './bundle';
import { KEEPER_FOLDER, makeKeeperFolder, removeIfEmpty } from './folder-trash';
import { membersAt, namesIn } from './members';

// What we know of restored sessions that their own files do not say. Losing it loses no history.

const FOLDER = [KEEPER_FOLDER, 'restored'];

const returnSchema = z.object({
  version: z.literal(1),
  /** The modification time that we gave its files, and the latest one that they had before. */
  renewed: z.object({ at: z.number(), from: z.number() }).optional(),
  /** The agent may have forgotten it, and we never write to the agent's own records. */
  name: z.string().optional(),
});
export type Return = z.infer<typeof returnSchema>;

/** Gives every file and folder of a bundle the present time. */
export function renew(bundle: string): Return['renewed'] {
  const at = Math.floor(Date.now() / 1000);
  let from = 0;
  for (const member of membersAt(bundle, '')) {
    if (member.type !== 'directory' && member.name !== NOTE) from = Math.max(from, fs.lstatSync(member.path).mtimeMs);
    fs.lutimesSync(member.path, at, at);
  }
  return { at: at * 1000, from };
}

const fileOf = (root: string, id: string): string => path.join(root, ...FOLDER, `${id}.json`);

export const returnedIds = (root: string): string[] =>
  namesIn(root, FOLDER.join('/')).map((name) => path.basename(name, '.json'));

export const readReturn = (root: string, id: string): Return | undefined =>
  returnSchema.safeParse(peekJson(fileOf(root, id), 64 * KIB)).data;

export function writeReturn(root: string, id: string, facts: Omit<Return, 'version'>): void {
  unlessDiskFails(() => {
    makeKeeperFolder(root);
    ensureFolders(root, FOLDER);
    writeAtomically(fileOf(root, id), JSON.stringify({ version: 1, ...facts }));
  });
}

/** Deletes what is noted of all sessions but these. */
export function keepReturnsOf(root: string, isKept: (id: string) => boolean): void {
  if (!isRealFolder(root, FOLDER)) return;
  for (const name of namesIn(root, FOLDER.join('/')))
    if (!isKept(path.basename(name, '.json'))) unlessDiskFails(() => removeFile(path.join(root, name)));
  removeIfEmpty(path.join(root, ...FOLDER));
}
