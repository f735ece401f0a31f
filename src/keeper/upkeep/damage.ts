import { t } from '@vscode/l10n';
import { indexById, type Session } from '../../core/items';
import type { Setback } from '../../core/job';
import { removeArchiveFile, type ArchiveFile } from '../archive/archive-file';
import { isDamaged, listCopies, problemOf, type CopiesById, type Copy } from '../archive/copies';
import { deleteArchived } from '../changes/deleting-copies';
import type { Context } from '../records/context';
import { withStoreLock } from '../records/locking';

// What the user is told, and can do, about damage that we cannot repair.

/** The pieces before the first damaged or missing one. They are the copy as it was at an earlier time. */
function soundStartOf({ pieces, path }: Copy): ArchiveFile[] {
  const firstBad = pieces.findIndex(
    (piece, position) =>
      piece.problem !== null ||
      (position === 0 ? piece.path !== path : piece.label?.logFrom !== pieces[position - 1]?.label?.logBytes),
  );
  return firstBad === -1 ? pieces : pieces.slice(0, firstBad);
}

/** The damaged files go first. Sound ones that a gap cuts off go only in a later run, after the user is told of them. */
function filesToDelete(copy: Copy): ArchiveFile[] {
  const files = [...copy.earlier, ...copy.pieces];
  const damaged = files.filter(({ problem }) => problem !== null);
  if (damaged.length > 0) return damaged;
  const { length: sound } = soundStartOf(copy);
  return sound > 0 ? copy.pieces.slice(sound) : files;
}

/** Returns the ids of the sessions that lost a file. */
export function deleteDamage(context: Context, found: readonly Copy[]): Promise<string[]> {
  return withStoreLock(context, async () => {
    // Another process may have made a copy again since it was found damaged.
    const paths = new Set(found.map(({ path }) => path));
    const copies = [...listCopies(context.records, new Set(found.map(({ id }) => id))).values()]
      .flat()
      .filter((copy) => paths.has(copy.path) && isDamaged(copy));
    const goesWhole = (copy: Copy): boolean => filesToDelete(copy).length === copy.earlier.length + copy.pieces.length;
    const partial = copies.filter((copy) => !goesWhole(copy));
    for (const { path } of partial.flatMap(filesToDelete)) removeArchiveFile(path);
    const { done } = await deleteArchived(context, { items: copies.filter(goesWhole) });
    return [...new Set([...done, ...partial.map(({ id }) => id)])];
  });
}

export function lossesOf(
  { store }: Context,
  damaged: readonly Copy[],
  sessions: readonly Session[],
  copiesById: CopiesById,
): Setback[] {
  if (damaged.length === 0) return [];
  const [present, trashed] = [indexById(sessions), new Set(store.trash.list().map(({ id }) => id))];
  const meaningOf = (copy: Copy): string => {
    const { id, problem, earlier, pieces } = copy;
    if (problem === null) return t`Early turns that ${store.owner} cut from its log may be lost.`;
    if (trashed.has(id)) return t`The session is in the trash. Restore it from there, and verify again.`;
    if (filesToDelete(copy).every((file) => file.problem === null))
      return t`Some of its sound files cannot be restored without the missing one. Open them with tar before you delete them.`;
    if (soundStartOf(copy).length > 0)
      return t`Its latest turns may be lost. The earlier ones can be restored once the damaged file is deleted.`;
    if (present.get(id)?.isResumeOnly)
      return t`Its prompts and replies are in its resume file, but its log may be lost.`;
    if (present.has(id)) return t`The session is still in the store, but what only this copy held may be lost.`;
    if ([...earlier, ...pieces].some((file) => file.problem === null))
      return t`Part of it is lost unless you have a backup of this file. Its other files can be opened with tar.`;
    return copiesById.get(id)?.some((other) => other.problem === null)
      ? t`Another copy is sound, but what only this one held may be lost.`
      : t`It has no other copy, so it is lost unless you have a backup of this file.`;
  };
  return damaged.map((copy) => ({
    id: copy.id,
    reason: 'damaged-archive',
    message: t`"${copy.label?.title ?? copy.id}" has a damaged copy. ${meaningOf(copy)} ${problemOf(copy) ?? ''}`,
  }));
}
