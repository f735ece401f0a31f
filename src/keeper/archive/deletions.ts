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
  /** No copy stayed then, so the conversation itself was forgotten. */
  isWhole: z.boolean().optional(),
});
export type Deletion = z.infer<typeof deletionSchema>;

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
    const [before, except] = [sessions.get(id), staying.get(id)?.map(({ file }) => file) ?? []];
    const upTo = Math.max(latest, before?.upTo ?? 0);
    const forgotten = isForget && { forgottenUpTo: upTo, isWhole: except.length === 0 };
    sessions.set(id, { ...before, id, upTo, except, ...forgotten });
  }
  deletionsOf(records).write({ sessions: [...sessions.values()] });
}

/** Returns a test for copies that the user has deleted. */
export function deletedTest(records: StoreRecords): (copy: Pick<Copy, 'id' | 'file'>) => boolean {
  const sessions = byId(records);
  return ({ id, file }) =>
    timeOfCopyFile(file) <= (sessions.get(id)?.upTo ?? 0) && !sessions.get(id)?.except.includes(file);
}

/** Another machine may have copied a forgotten conversation again since, so for that its start counts. */
export function isForgottenBy({ forgottenUpTo = 0, isWhole, except }: Deletion, { file, label }: Copy): boolean {
  const time = (isWhole ? label?.startedAt : null) ?? Date.parse(label?.archivedAt ?? '');
  return time <= forgottenUpTo && !except.includes(file);
}

export function joinDeletions(into: StoreRecords, from: StoreRecords): void {
  const sessions = [...byId(from).values(), ...byId(into).values()].sort((a, b) => a.upTo - b.upTo);
  if (sessions.length > 0) deletionsOf(into).write({ sessions: [...indexById(sessions).values()] });
}
