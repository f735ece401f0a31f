import { t } from '@vscode/l10n';
import * as z from 'zod';
import { newerFormat, Refusal, unlessItFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { childPath, parseJson, readTextOrNothing } from '../../system/files';

// Outside its store, a session's scattered files lie together in one folder, a bundle. See docs/formats.md.

export const NOTE = 'session.json';
export const LOG = 'log.jsonl';
/** Holds the session's other files, under the names that they have in the store. */
export const FILES = 'files';

const VERSION = 1;
const noteSchema = z.object({
  version: z.literal(VERSION),
  id: z.string(),
  /** The log's name in the store. */
  log: z.string().nullable(),
  title: z.string(),
  needs: z.array(z.string()),
  parentId: z.string().optional(),
  /** These two are the agent's, which keeps them outside the session's files. */
  name: z.string().optional(),
  isPinned: z.boolean().optional(),
});
export type BundleNote = z.infer<typeof noteSchema>;

export const noteBytes = (note: Omit<BundleNote, 'version'>): Buffer =>
  Buffer.from(`${JSON.stringify({ version: VERSION, ...note })}\n`);

export function readNote(bundle: string): BundleNote {
  const file = childPath(bundle, NOTE);
  const data = parseJson(readTextOrNothing(file, MIB));
  if (z.object({ version: z.number().gt(VERSION) }).safeParse(data).success) throw newerFormat(file);
  const note = noteSchema.safeParse(data).data;
  if (!note) throw new Refusal('unreadable', t`It does not say where its files belong: ${file}`);
  return note;
}

/** A restore names the cause if there is none. */
export const peekNote = (bundle: string): BundleNote | undefined => unlessItFails(() => readNote(bundle));

export const notItsFile = (name: string): Refusal =>
  new Refusal('unsafe-archive', t`It is not restored, since "${name}" does not belong to it.`);
