import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { asError, errorCode } from '../../core/errors';
import { statOf } from '../../system/files';
import type { Context } from '../records/context';
import { freshStart } from '../records/data-folder-use';
import { assertTrusted, withStoreLock } from '../records/locking';
import { missingRecords } from '../records/record-file';
import { knownStores } from '../records/store-records';
import { isInPlace } from './kinship';
import { noteArrival } from './locate';
import { markFile, markIn, newMark } from './signs';

/** Set if the store bears our id, but the records with its pins and choices are not here, or are another path's. */
export function missingRecordsOf({ dataFolder, records, store }: Context): Error | null {
  try {
    records.pins();
    records.answers.read();
  } catch (error) {
    if (errorCode(error) === 'missing-records') return asError(error);
  }
  const mark = records.identity.peek()?.mark === undefined ? markIn(store.ref.root) : undefined;
  if (mark === undefined) return null;
  const owner = knownStores(dataFolder).find(({ identity }) => identity.mark === mark);
  // Giving up a data folder answers for every store that had an id by then. A store that arrives later has a newer ctime.
  const markedAt = statOf(markFile(store.ref.root).path)?.ctimeMs ?? Infinity;
  if (!owner && markedAt < (freshStart(dataFolder).peek()?.at ?? 0)) return null;
  if (!owner)
    return missingRecords(
      t`Session Keeper has looked after this store before, but the record of its pins and choices is not in ${dataFolder}. Connect that disk, or set the right data folder.`,
    );
  // A copy of a store that is still in its place is a new store.
  if (isInPlace(owner) || records.answers.peek()?.notRelinked?.includes(owner.records.id)) return null;
  return missingRecords(
    t`The record of this store's pins and choices is that of ${path.dirname(owner.identity.store.root)}, which is not there now. If the project has moved, relink it.`,
  );
}

export function assertRecordsAtHand(context: Context): void {
  const missing = missingRecordsOf(context);
  if (missing) throw missing;
}

/** The user's word that the missing records will not come back. */
export async function startAfresh(context: Context): Promise<{ wasMissing: boolean }> {
  const { records, store } = context;
  assertTrusted(context);
  if (!missingRecordsOf(context)) return { wasMissing: false };
  await withStoreLock(context, () => {
    noteArrival(records, store.ref, { expects: undefined, mark: records.identity.read()?.mark ?? newMark() });
    records.noteExpected();
  });
  return { wasMissing: true };
}
