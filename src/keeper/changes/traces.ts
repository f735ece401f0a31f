import { isCheckpoints } from '../../core/items';
import { PROMPTS } from '../../stores/files/other-history';
import { openStore } from '../../stores/open-store';
import type { TrashEntry } from '../../stores/store';
import { statOf } from '../../system/files';
import { everyCopy } from '../archive/copies';
import { noteDeletion } from '../archive/deletions';
import { isPromptHistory } from '../archive/prompts';
import { dropPromptsOf } from '../archive/rewriting';
import { withWriter, type ArchiveWriter } from '../archive/writer';
import { Library } from '../library/library';
import { BackfillFiles } from '../records/backfill-files';
import type { Context } from '../records/context';
import { journalPath, readJournal } from '../records/journal';
import { changeMachine } from '../records/locking';
import { seenIn } from '../records/seen';
import { knownStores, type StoreRecords } from '../records/store-records';

// Where else the text of a forgotten session can be.

/** Returns a test for trashed files that are named after one of these sessions, and after no session that stays. */
export function ownTraceTest({ store, records }: Context, ids: ReadonlySet<string>): (entry: TrashEntry) => boolean {
  const { archiving } = store;
  const sessions = (): string[] => [
    ...(store.sessionIds?.() ?? []),
    ...new Library({ store, records }).idsIn('archive', 'trash'),
  ];
  let staying: string[] | undefined;
  return ({ id: file, kind }) => {
    const isNamedAfter = (id: string): boolean => archiving?.isTraceOf?.(file, id) ?? false;
    if (kind !== 'leftover' || ![...ids].some(isNamedAfter)) return false;
    return !(staying ??= sessions().filter((id) => !ids.has(id))).some(isNamedAfter);
  };
}

/** The files in our trash that are named after these sessions, and any trashed checkpoints. */
export function tracesInTrash({ store }: Context, ids: ReadonlySet<string>): string[] {
  const { archiving, trash } = store;
  if (!archiving) return [];
  const isTrace = (entry: TrashEntry) =>
    [...ids].some((id) => isCheckpoints(entry) || archiving.isTraceOf?.(entry.id, id));
  return trash.list().flatMap((entry) => (entry.kind === 'leftover' && isTrace(entry) ? trash.pathOf(entry) : []));
}

/** A copy of the project is another store, so Forget names what we hold for it and deletes none of that. */
export function tracesInOtherRecords(
  { dataFolder, records, store }: Context,
  ids: ReadonlySet<string>,
  among = knownStores(dataFolder),
): string[] {
  const telling = new Set([...ids].filter((id) => !store.isCommonId?.(id)));
  return among
    .filter((other) => other.records !== records && other.identity.store.kind === store.ref.kind)
    .flatMap((other) => {
      try {
        const { trash } = openStore(other.identity.store);
        const trashed = other.identity.store.root === store.ref.root ? [] : trash.list();
        return [
          ...filesHolding(other.records, telling),
          ...trashed.filter(({ id }) => telling.has(id)).map((entry) => trash.pathOf(entry)),
        ];
      } catch {
        return other.records.folder;
      }
    });
}

function filesHolding(records: StoreRecords, ids: ReadonlySet<string>): string[] {
  const backfill = new BackfillFiles(records);
  const isTitled = ({ id, title }: { id: string; title?: string }): boolean => title !== undefined && ids.has(id);
  const holders: [string, boolean][] = [
    [records.catalog.path, [...ids].some((id) => seenIn(records).has(id))],
    [journalPath(records), readJournal(records).entries.some(({ items }) => items.some(isTitled))],
    [backfill.folder, statOf(backfill.folder) !== undefined && [...backfill.sources()].some((id) => ids.has(id))],
  ];
  const copies = everyCopy(records, ids);
  return [...copies.map(({ path }) => path), ...holders.flatMap(([file, holds]) => (holds ? file : []))];
}

/** Takes these sessions out of our copies of the prompt history, now and later. Gives the copies that may still hold them. */
export async function forgetPrompts(context: Context, ids: ReadonlySet<string>): Promise<string[]> {
  const { store, records } = context;
  const sessions = new Set([...ids].map((id) => store.archiving?.otherHistory?.about(id)?.sessionId ?? id));
  sessions.delete(PROMPTS.id);
  if (sessions.size === 0 || !isPromptHistory(context, PROMPTS.id)) return [];
  await changeMachine(context, ({ forgotten = [] }) => ({ forgotten: [...new Set([...forgotten, ...sessions])] }));
  const doubtful: string[] = [];
  const dropAll = async (writer: ArchiveWriter): Promise<void> => {
    for (const copy of everyCopy(records, new Set([PROMPTS.id]))) {
      const left = copy.problem === null ? await dropPromptsOf(context, writer, copy, sessions) : copy;
      if (left) doubtful.push(left.path);
    }
  };
  await withWriter(records, dropAll, { makesRoom: true });
  noteDeletion(records, new Set([PROMPTS.id]), {});
  return doubtful;
}
