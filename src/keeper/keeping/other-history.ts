import { unlessItFails } from '../../core/errors';
import type { Session } from '../../core/items';
import { statOf } from '../../system/files';
import { archivingOf, manifestOf } from '../archive/contents';
import type { CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { isUpToDate } from '../archive/copying';
import { folderEntry } from '../archive/label';
import { keepsEverything } from '../archive/wanted';
import type { Context } from '../records/context';
import { machineFile } from '../records/machine-record';

/** The ids among `candidates` that are the remains of one of these sessions, or are such remains themselves. */
export function remainsAmong({ store }: Context, candidates: Iterable<string>, ids: ReadonlySet<string>): string[] {
  return [...candidates].filter((id) => {
    const sessionId = store.archiving?.otherHistory?.about(id)?.sessionId;
    return sessionId !== undefined && (ids.has(sessionId) || ids.has(id));
  });
}

/** What Keep Everything must copy besides the sessions. */
export function otherHistoryDue(context: Context, copiesById: CopiesById): Session[] {
  const { archiving } = context.store;
  const history = archiving?.otherHistory;
  if (!history || !keepsEverything(context) || !statOf(context.store.ref.root)) return [];
  const forgotten = new Set<string | undefined>(machineFile(context.dataFolder).peek()?.forgotten);
  return history.list().filter((thing) => {
    const { id } = thing;
    if (forgotten.has(history.about(id)?.sessionId)) return false;
    if (isUpToDate(archiving, thing, copiesById.get(id)?.[0])) return false;
    const ofSession = copiesById.has(id) ? [] : copiesById.get(history.about(id)?.sessionId ?? '');
    return !ofSession?.some((copy) => holdsRemains(context, copy, id));
  });
}

function holdsRemains(context: Context, copy: Copy, id: string): boolean {
  // A copy of version 1 would have to be read whole, so the answer waits until it is converted.
  if (copy.problem !== null || copy.tar) return copy.problem === null;
  const archiving = archivingOf(context);
  const holdsEach = (): boolean => {
    const { entries } = manifestOf(context, copy);
    for (const member of archiving.membersOf(id)) {
      if (member.type !== 'file' || !('path' in member) || archiving.isBookkeeping(member.name)) continue;
      if (entries.get(`${folderEntry(copy.id)}/${member.name}`)?.size !== statOf(member.path)?.size) return false;
    }
    return true;
  };
  return unlessItFails(holdsEach) ?? false;
}
