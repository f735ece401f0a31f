import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { StoreRef } from '../../stores/store';
import { statOf } from '../../system/files';
import { archivedIds } from '../archive/copies';
import type { Context } from '../records/context';
import { tryUnderLock, withStoreLock } from '../records/locking';
import { makePrivateFolder } from '../records/record-file';
import { knownStores, type KnownStore } from '../records/store-records';
import { joinRecords } from './joining';
import { holdsAnything, isPresumedInPlace } from './kinship';
import { noteArrival } from './locate';
import { missingRecordsOf } from './missing';
import { hasMark, isSameFolder, newMark, writeMark } from './signs';

/** A store that is gone and may be this one, though only a name, a git remote or a past copy says so. */
export function relinkOffer({ dataFolder, records, store }: Context): StoreRef | null {
  const own = records.identity.peek();
  if (!own || !statOf(store.ref.root)) return null;
  const declined = records.answers.peek()?.notRelinked ?? [];
  const isAlike = ({ records: { id }, identity }: KnownStore): boolean =>
    identity.store.kind === store.ref.kind &&
    (id === own.successorOf ||
      identity.store.name === own.store.name ||
      (own.signs?.remote !== undefined && own.signs.remote === identity.signs?.remote));
  const found = knownStores(dataFolder).find(
    (each) =>
      each.records !== records &&
      !declined.includes(each.records.id) &&
      isAlike(each) &&
      // A worktree that was deleted has its project's remote, and has not moved anywhere.
      (each.identity.signs?.mainProject === undefined || each.records.id === own.successorOf) &&
      // A project that has only lost its store's folder is not gone.
      !isSameFolder(each.identity, each.identity.store.root) &&
      !isPresumedInPlace(each) &&
      holdsAnything(each.records),
  );
  return found ? { ...found.identity.store, recordsId: found.records.id } : null;
}

export async function declineRelink(context: Context, { from }: { from: StoreRef }): Promise<void> {
  const { records } = context;
  await withStoreLock(context, () =>
    records.answer({ notRelinked: [...(records.answers.read()?.notRelinked ?? []), from.recordsId ?? ''] }),
  );
}

/** Gives this store the records of one that is gone, unless it has them already. Auto-prune waits for a new approval. */
export async function relink(context: Context, { from }: { from: StoreRef }) {
  const { dataFolder, records, store } = context;
  const old = knownStores(dataFolder).find((each) => each.records.id === from.recordsId);
  const isDone = !old && records.identity.peek()?.formerRoots?.includes(from.formerRoot ?? from.root);
  if (!isDone && (old?.identity.store.kind !== store.ref.kind || (old.records !== records && isPresumedInPlace(old))))
    throw new KeeperError('no-store', t`Session Keeper has no records of a store that is gone from ${from.root}.`);
  makePrivateFolder(records.folder);
  await withStoreLock(context, () => {
    noteArrival(records, store.ref);
    if (old && old.records !== records) joinRecords(records, old.records);
  });
  const { keepEverything = false, autoPrune, approved } = records.answers.read() ?? {};
  const needsApproval = autoPrune === true && approved?.lapsed === true;
  return { archived: new Set(archivedIds(records)).size, keepEverything, needsApproval };
}

/** Runs after a change that the user asked for. It writes our id into a store whose records are worth following. */
export async function markStore(context: Context): Promise<void> {
  const { records, store } = context;
  const { root } = store.ref;
  const known = records.identity.peek();
  if (!store.remove || !statOf(root) || known?.left || (known && hasMark(known, root)) || !holdsAnything(records))
    return;
  // A new id would hide that the records of the old one are missing.
  if (missingRecordsOf(context)) return;
  await tryUnderLock(context, () => {
    noteArrival(records, store.ref);
    const identity = records.identity.read();
    if (!identity) return;
    const mark = identity.mark ?? newMark();
    records.identity.write({ ...identity, mark });
    writeMark(root, mark);
  });
}
