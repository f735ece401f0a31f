import { t } from '@vscode/l10n';
import { indexById, type Session } from '../../core/items';
import type { Setback } from '../../core/job';
import { everyCopy, isDamaged, type CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { removeCopies } from '../archive/removing';
import { salvage } from '../archive/rewriting';
import { unusableTarFiles } from '../archive/version-1';
import { withWriter } from '../archive/writer';
import { applyProposal } from '../changes/apply';
import { proposeDeletingCopies } from '../changes/proposals';
import { changeStore } from '../library/intent';
import type { Context } from '../records/context';

// What the user is told, and can do, about damage that we cannot repair.

/** Gives up what cannot be read, and keeps the rest. Returns the ids of the sessions that lost something. */
export function deleteDamage(context: Context, found: readonly Copy[]): Promise<string[]> {
  const { records } = context;
  return changeStore(context, async () => {
    // Another process may have made a copy again since it was found damaged.
    const [files, ids] = [new Set(found.map(({ file }) => file)), new Set(found.map(({ id }) => id))];
    const copies = everyCopy(records, ids).filter((copy) => files.has(copy.file) && isDamaged(copy));
    const lost: Copy[] = [];
    await withWriter(records, async (writer) => {
      for (const copy of copies) {
        const unusable = copy.tar && unusableTarFiles(copy.tar);
        if (!unusable) {
          if (!(await salvage(context, writer, copy))) lost.push(copy);
        } else if (Object.keys(copy.sizes).every((name) => unusable.includes(name))) lost.push(copy);
        else removeCopies(records, [{ ...copy, sizes: Object.fromEntries(unusable.map((name) => [name, 0])) }]);
      }
    });
    const manner = { operation: 'delete', permanent: true } as const;
    const { done } = await applyProposal(context, proposeDeletingCopies(context, lost), manner);
    return [...new Set([...done, ...copies.filter((copy) => !lost.includes(copy)).map(({ id }) => id)])];
  });
}

export function lossesOf(
  { store }: Context,
  damaged: readonly Copy[],
  sessions: readonly Session[],
  copiesById: CopiesById,
  mirrorProblem?: string | null,
): Setback[] {
  if (damaged.length === 0) return [];
  const [present, trashed] = [indexById(sessions), new Set(store.trash.list().map(({ id }) => id))];
  const meaningOf = ({ id, path, sizes, tar, problem }: Copy): string => {
    if (mirrorProblem) return t`The second place may have a sound one. ${mirrorProblem}`;
    if (trashed.has(id)) return t`The session is in the trash. Restore it from there, and verify again.`;
    if (present.get(id)?.isResumeOnly)
      return t`Its prompts and replies are in its resume file, but its log may be lost.`;
    if (present.has(id)) return t`The session is still in the store, but what only this copy held may be lost.`;
    const hasSoundFiles = tar
      ? tar.pieces.length + tar.earlier.length > 1
      : Object.keys(sizes).length > 1 && !problem?.includes(path);
    if (hasSoundFiles)
      return t`Part of it is lost unless you have a backup of this file. The rest can be read, and restored once the damage is deleted.`;
    return copiesById.get(id)?.some((other) => other.problem === null)
      ? t`Another copy is sound, but what only this one held may be lost.`
      : t`It has no other copy, so it is lost unless you have a backup of this file.`;
  };
  return damaged.map((copy) => ({
    id: copy.id,
    reason: 'damaged-archive',
    message: t`"${copy.label?.title ?? copy.id}" has a damaged copy. ${meaningOf(copy)} ${copy.problem ?? ''}`,
  }));
}
