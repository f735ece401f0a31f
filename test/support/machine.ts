import { randomBytes } from 'node:crypto';
import * as path from 'node:path';
import { cli } from './cli';
import { scratchFolder, writeFile } from './scratch';
import { DAY, type TestStore } from './vtcode-store';

/** Runs the command line from a folder that holds no store. */
export const onMachine = (...args: string[]) => cli({ workspace: scratchFolder() }, ...args);

/** Writes a file of noise at a path inside the store. */
export const addFile = ({ root }: TestStore, name: string, bytes: number, daysOld = 90): string =>
  writeFile(path.join(root, name), randomBytes(bytes), Date.now() - daysOld * DAY);

/** A turn of about this size, which compresses as prose does. */
export function wordyTurn(prompt: string, bytes: number) {
  const words = Array.from({ length: 300 }, () => randomBytes(4).toString('hex'));
  const reply = Array.from(randomBytes(Math.round(bytes / 9)), (byte) => words[byte]).join(' ');
  return { prompt, reply };
}
