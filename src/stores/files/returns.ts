import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { removeFile } from '../../system/entries';
import { childPath, entriesOf, isRealFolder, peekJson } from '../../system/files';
import { ensureFolders, writeAtomically } from '../../system/writing';
import { NOTE } from './bundle';
import { KEEPER_FOLDER, makeKeeperFolder, removeIfEmpty } from './folder-trash';
import { membersAt } from './members';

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

/** What we know of restored sessions that their own files do not say. Losing it loses no history. */
export class Returns {
  private readonly folder: string;

  constructor(private readonly root: string) {
    this.folder = path.join(root, ...FOLDER);
  }

  ids(): string[] {
    return isRealFolder(this.root, FOLDER) ? entriesOf(this.folder).map(({ name }) => name.replace(/\.json$/, '')) : [];
  }

  read(id: string): Return | undefined {
    return returnSchema.safeParse(peekJson(this.fileOf(id), 64 * KIB)).data;
  }

  write(id: string, facts: Omit<Return, 'version'>): void {
    unlessDiskFails(() => {
      makeKeeperFolder(this.root);
      ensureFolders(this.root, FOLDER);
      writeAtomically(this.fileOf(id), JSON.stringify({ version: 1, ...facts }));
    });
  }

  /** Deletes what is noted of all sessions but these. */
  keepOnly(isKept: (id: string) => boolean): void {
    if (!isRealFolder(this.root, FOLDER)) return;
    for (const { name } of entriesOf(this.folder))
      if (!isKept(name.replace(/\.json$/, ''))) unlessDiskFails(() => removeFile(childPath(this.folder, name)));
    removeIfEmpty(this.folder);
  }

  private fileOf(id: string): string {
    return childPath(this.folder, `${id}.json`);
  }
}
