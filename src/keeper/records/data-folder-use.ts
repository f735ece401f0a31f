import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import { removeTree } from '../../system/entries';
import { isWithin } from '../../system/probes';
import { removeStaleTemporaries } from '../../system/writing';
import { cacheFolderOf } from './cache-folder';
import type { HomeContext } from './context';
import { holdsRecords, missingDataFolder, usageNoteOf } from './missing-data-folder';
import { RecordFile } from './record-file';

const noteSchema = z.object({ dataFolder: z.string() });
const freshStartSchema = z.object({ at: z.number() });

const usageNote = (dataFolder: string) => new RecordFile(usageNoteOf(dataFolder), noteSchema);

/** When the user gave up the data folder that was here before. */
export const freshStart = (dataFolder: string) =>
  new RecordFile(path.join(dataFolder, 'fresh-start.json'), freshStartSchema, { disposable: true });

/** Remembers a data folder that holds something. A sample's or another temporary one leaves no trace in a lasting home. */
export function noteDataFolder({ dataFolder, caller }: HomeContext): void {
  if (caller.sandbox || (isWithin(dataFolder, tmpdir()) && !isWithin(homedir(), tmpdir()))) return;
  if (fs.existsSync(usageNoteOf(dataFolder)) || !holdsRecords(dataFolder)) return;
  removeStaleTemporaries(path.dirname(usageNoteOf(dataFolder)));
  unlessDiskFails(() => usageNote(dataFolder).write({ dataFolder }));
}

/** The user's word that a missing data folder will not come back. `missing` says what they give up, if anything. */
export function giveUpDataFolder(
  { dataFolder }: HomeContext,
  { apply }: { apply: boolean },
): { missing: string | null } {
  const missing = missingDataFolder(dataFolder)?.message ?? null;
  if (missing === null || !apply) return { missing };
  // The caches hold text of sessions that the new records know nothing of.
  removeTree(cacheFolderOf(dataFolder));
  usageNote(dataFolder).delete();
  try {
    freshStart(dataFolder).write({ at: Date.now() });
  } catch (error) {
    usageNote(dataFolder).write({ dataFolder });
    throw error;
  }
  return { missing };
}
