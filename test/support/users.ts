import { execFileSync } from 'node:child_process';
import * as path from 'node:path';

const NOBODY = 65534;

/** Root ignores permissions, so tests of them hand their scratch folders to an ordinary user and run as that one. */
export async function asOrdinaryUser<T>(workspaces: string[], work: () => Promise<T>): Promise<T> {
  if (process.geteuid?.() !== 0) return work();
  execFileSync('chown', ['-R', `${NOBODY}`, process.env.HOME!, ...workspaces.map((folder) => path.dirname(folder))]);
  process.seteuid!(NOBODY);
  try {
    return await work();
  } finally {
    process.seteuid!(0);
  }
}
