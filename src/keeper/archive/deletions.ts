import * as z from 'zod';
import { indexById } from '../../core/items';
import type { StoreRecords } from '../records/store-records';
import { listCopies } from './copies';
import type { Copy } from './copy';
import { timeOfCopyFile } from './copy-file';

// The copies that the user has deleted. Only this record tells them from copies that were lost, which a second place
// must keep and give back.

const deletionSchema = z.object({
  id: z.string(),
  /** The session's copies up to this time were deleted, but for the files in `except`. */
  upTo: z.number(),
  except: z.array(z.string()),
  /** Those up to this time were forgotten, so no import brings them back either. */
  forgottenUpTo: z.number().optional(),
});
type Deletion = z.infer<typeof deletionSchema>;

const deletionsSchema = z.object({ sessions: z.array(deletionSchema) });
export const deletionsOf = (records: StoreRecords) => records.file('deleted.json', deletionsSchema);

const byId = (records: StoreRecords): Map<string, Deletion> => indexById(deletionsOf(records).read()?.sessions ?? []);

/** Follows the deletion, so that it takes no space before. The caller holds the store's lock. */
export function noteDeletion(
  records: StoreRecords,
  ids: ReadonlySet<string>,
  { copies = [], isForget = false }: { copies?: readonly Copy[]; isForget?: boolean },
): void {
  if (ids.size === 0) return;
  const [sessions, staying] = [byId(records), listCopies(records, ids)];
  // A copy can be dated ahead of the clock.
  const latest = copies.reduce((time, { file }) => Math.max(time, timeOfCopyFile(file) || 0), Date.now());
  for (const id of ids) {
    const upTo = Math.max(latest, sessions.get(id)?.upTo ?? 0);
    const forgottenUpTo = isForget ? upTo : sessions.get(id)?.forgottenUpTo;
    sessions.set(id, { id, upTo, forgottenUpTo, except: staying.get(id)?.map(({ file }) => file) ?? [] });
  }
  deletionsOf(records).write({ sessions: [...sessions.values()] });
}

/** Returns a test for copies that the user has deleted, or only for those that they have forgotten. */
export function deletedTest(
  records: StoreRecords,
  limit: 'upTo' | 'forgottenUpTo' = 'upTo',
): (copy: Pick<Copy, 'id' | 'file'> & Partial<Pick<Copy, 'label'>>) => boolean {
  const sessions = byId(records);
  return ({ id, file, label }) => {
    const deletion = sessions.get(id);
    const time = label ? Date.parse(label.archivedAt) : timeOfCopyFile(file);
    return time <= (deletion?.[limit] ?? 0) && !deletion?.except.includes(file);
  };
}

export function joinDeletions(into: StoreRecords, from: StoreRecords): void {
  const sessions = [...byId(from).values(), ...byId(into).values()].sort((a, b) => a.upTo - b.upTo);
  if (sessions.length > 0) deletionsOf(into).write({ sessions: [...indexById(sessions).values()] });
}
