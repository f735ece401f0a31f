import { createHash, type Hash } from 'node:crypto';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { isoTime } from '../../core/times';
import { FILES } from '../../stores/files/bundle';
import { PROMPTS } from '../../stores/files/other-history';
import { hashChunks, type Chunks } from '../../system/chunks';
import type { Context } from '../records/context';
import { withMaskedTitle } from '../records/store-records';
import { holdsFile, type Side } from './comparing';
import { archivingOf, manifestOf, openCopy } from './contents';
import { everyCopy, nextGeneration } from './copies';
import type { Copy } from './copy';
import { contentsOf } from './copy-file';
import { Gathering } from './gathering';
import { folderEntry, labelSchema, logEntry, unlessDamaged, type Label } from './label';
import { sessionsInPrompts, withoutPromptsOf } from './prompts';
import { placeInSession } from './unpacking';
import { olderStatesOf } from './version-1';
import { ArchiveWriter } from './writer';

/** Writes what another copy holds as a new one, which takes its place once every byte has been read back and compared. */
function rewrite(
  context: Context,
  writer: ArchiveWriter,
  copy: Copy,
  label: Label,
  { isLenient = false, isOlderState = false, edit = (body: Chunks) => body } = {},
): Promise<Copy> {
  return writer.add(async (keep, stored) => {
    const [files, hashes] = [new Gathering(keep, context.job), new Map<string, Hash>()];
    async function* hashing(name: string, body: Chunks): Chunks {
      for await (const chunk of body) {
        hashes.get(name)?.update(chunk);
        yield chunk;
      }
    }
    for await (const entry of openCopy(context, copy, { isLenient }).entries()) {
      placeInSession(entry, copy);
      hashes.set(entry.name, createHash('sha256'));
      await files.add({ ...entry, body: hashing(entry.name, edit(entry.body)) });
    }
    await stored();
    const { entries, rest } = files;
    const manifest = { generation: copy.generation, label: withMaskedTitle(labelSchema.parse(label)), entries, rest };
    const written = contentsOf(writer.folder, manifest, context.job);
    for (const [name, hash] of hashes)
      if ((await hashChunks(written.read(name))) !== hash.digest('hex'))
        throw new KeeperError('not-verified', t`The new archive does not match the old one: ${copy.path}`);
    if (isOlderState) return { manifest };
    await keepOlderStates(context, writer, copy, { entries, contents: written });
    return { manifest, replaced: copy };
  });
}

/** An older file of version 1 may be the last to hold a side file that was emptied since. Then it becomes an earlier copy. */
async function keepOlderStates(context: Context, writer: ArchiveWriter, copy: Copy, latest: Side): Promise<void> {
  const archiving = archivingOf(context);
  let later = latest;
  for (const older of olderStatesOf(copy)) {
    const contents = openCopy(context, older);
    for await (const entry of contents.entries()) {
      // The log comes last, and the latest copy has all of it.
      if (entry.name === logEntry(archiving, copy.id)) break;
      if (await holdsFile(archiving, copy.id, later, contents, entry)) continue;
      const all = everyCopy(context.records, new Set([copy.id]));
      const [numbered, label] = [{ ...older, generation: nextGeneration(all) }, older.label as Label];
      // A run that was killed may have written it already.
      const kept =
        all.find((each) => !each.tar && each.problem === null && each.label?.archivedAt === label.archivedAt) ??
        (await rewrite(context, writer, numbered, label, { isOlderState: true }));
      later = { entries: manifestOf(context, kept).entries, contents: openCopy(context, kept) };
      break;
    }
  }
}

/** Turns a sound copy of version 1 into the present format. */
export const convert = (context: Context, writer: ArchiveWriter, copy: Copy): Promise<Copy> =>
  rewrite(context, writer, copy, copy.label as Label);

/** The label of a copy that takes the place of this one. */
const succeeding = (label: Label): Label => ({
  ...label,
  archivedAt: isoTime(Date.parse(label.archivedAt) + 1),
  replaces: label.archivedAt,
});

/** Keeps what can still be read of a damaged copy. Nothing if its own file is lost. */
export async function salvage(context: Context, writer: ArchiveWriter, copy: Copy): Promise<Copy | undefined> {
  if (!copy.label) return undefined;
  const label = { ...succeeding(copy.label), lacks: t`Part of it was lost to damage in the archive.` };
  return unlessDamaged(rewrite(context, writer, copy, label, { isLenient: true }));
}

/** Writes a copy of the prompt history anew if it has prompts of these sessions. Gives it if it has prompts of no known session. */
export async function dropPromptsOf(
  context: Context,
  writer: ArchiveWriter,
  copy: Copy,
  ids: ReadonlySet<string>,
): Promise<Copy | undefined> {
  const read = () => openCopy(context, copy).read(`${folderEntry(copy.id)}/${FILES}/${PROMPTS.name}`);
  const sessions = await sessionsInPrompts(read());
  let current = copy;
  if (copy.label && [...ids].some((id) => sessions.has(id))) {
    const label = { ...succeeding(copy.label), bytes: (await withoutPromptsOf(ids, read())).length };
    async function* edit(body: Chunks): Chunks {
      yield await withoutPromptsOf(ids, body);
    }
    current = await rewrite(context, writer, copy, label, { edit });
  }
  return sessions.has(undefined) ? current : undefined;
}
