import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import { isScratch } from './scratch';

const NOBODY = 65534;

/** Root ignores permissions, so tests of them hand their scratch folders to an ordinary user. Gives that user's id. */
export function handToOrdinaryUser(workspaces: string[]): number | undefined {
  if (process.geteuid?.() !== 0) return undefined;
  const folders = [process.env.HOME!, ...workspaces.map((folder) => path.dirname(folder))];
  const outside = folders.find((folder) => !isScratch(folder));
  if (outside) throw new Error(`${outside} is not in a scratch folder, so it is not handed to another user.`);
  execFileSync('chown', ['-R', `${NOBODY}`, ...folders]);
  return NOBODY;
}

export async function asOrdinaryUser<T>(workspaces: string[], work: () => Promise<T>): Promise<T> {
  if (handToOrdinaryUser(workspaces) === undefined) return work();
  process.seteuid!(NOBODY);
  try {
    return await work();
  } finally {
    process.seteuid!(0);
  }
}
