import * as fs from 'node:fs';
import * as path from 'node:path';
import { changeSeveral, uncancellable } from '../../core/job';
import { rename } from '../../system/entries';
import { statOf } from '../../system/files';
import { keepOwnership, temporaryNameFor } from '../../system/writing';
import { isHeldBy } from '../archive/comparing';
import { allCopies, spentAmong } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { deletionsOf, isForgottenBy, type Deletion } from '../archive/deletions';
import { archiveFolder } from '../archive/label';
import { isPromptHistory } from '../archive/prompts';
import { removeCopies, tidyArchive } from '../archive/removing';
import { tarFilesIn } from '../archive/version-1';
import { ArchiveWriter } from '../archive/writer';
import { forgetPrompts } from '../changes/traces';
import { joinRecords } from '../identity/joining';
import { idOf, noteArrival } from '../identity/locate';
import { NEVER_HERE, signsAt } from '../identity/signs';
import type { Context } from '../records/context';
import { withStoreLock } from '../records/locking';
import { readMachine } from '../records/machine-record';
import { makePrivateFolder } from '../records/record-file';
import { knownStores, recordsOf, type KnownStore, type PinRecord } from '../records/store-records';
import { groupBy } from '../../core/items';
import { isAgentHome } from '../../stores/agents';
import type { Source } from './sources';

/**
 * The id under which we know this store of another machine: of its own records here, or among a store's `formerIds`. Two
 * machines can have different repositories at one path.
 */
export const importIdOf = ({ records, identity: { store, signs } }: KnownStore): string =>
  idOf(`imported ${records.id} ${store.root} ${signs?.remote ?? ''}`);

export const hasImported = ({ records, identity }: KnownStore, source: KnownStore): boolean =>
  [records.id, ...(identity.formerIds ?? [])].includes(importIdOf(source));

/** What the user has forgotten in the receiving store, or in one on any machine that shares its history with the source. */
function forgetsAbout({ dataFolder, records }: Context, source: Source, all: readonly Source[]): Deletion[] {
  const kin = [...knownStores(dataFolder), ...all].filter(
    (other) => hasImported(other, source) || hasImported(source, other),
  );
  return [{ records }, ...kin].flatMap((each) => deletionsOf(each.records).read()?.sessions ?? []);
}

const keyOfPin = ({ id, pinnedAt }: PinRecord): string => `pin ${id} ${pinnedAt}`;
/** For a copy that is written anew once it is here, and so cannot be known by its name. */
const keyOfCopy = ({ id, label }: Copy): string => `copy ${id} ${label?.archivedAt ?? ''}`;

/** What the source has, and this store lacks or has damaged. The `forgotten` sessions stay out. */
export async function newsIn(context: Context, source: Source, all: readonly Source[]) {
  const { records, store, job } = context;
  const own = groupBy(allCopies(records), ({ id }) => id);
  const forgets = groupBy(forgetsAbout(context, source, all), ({ id }) => id);
  const [brought, pinned] = [new Set(records.imported.peek()?.keys), records.pinsForDisplay()];
  const wasForgotten = (copy: Copy): boolean =>
    [copy.id, store.archiving?.otherHistory?.about(copy.id)?.sessionId ?? copy.id].some((id) =>
      forgets.get(id)?.some((each) => isForgottenBy(each, copy)),
    );
  const [copies, forgotten] = [[] as Copy[], new Set<string>()];
  for (const copy of source.copies) {
    await job.pause();
    const ours = own.get(copy.id) ?? [];
    const same = ours.filter((each) => (copy.tar ? keyOfCopy(each) === keyOfCopy(copy) : each.file === copy.file));
    const isHeld = async (): Promise<boolean> =>
      brought.has(keyOfCopy(copy)) ||
      (!copy.tar && isHeldBy(context, ours, { elsewhere: archiveFolder(source.records), file: copy.file }));
    if (same.length > 0 ? same.some(({ problem }) => problem === null) : await isHeld()) continue;
    if (wasForgotten(copy)) forgotten.add(copy.id);
    else copies.push(copy);
  }
  const pins = source.pins.filter(
    (pin) => !pinned.has(pin.id) && !brought.has(keyOfPin(pin)) && !forgotten.has(pin.id),
  );
  return { copies, pins, forgotten: [...forgotten] };
}

/** Makes the store known, and takes in the records that an earlier import made while its project was not here. */
function introduce({ dataFolder, records, store: { ref } }: Context, source: Source): void {
  const [importId, { signs, mark }] = [importIdOf(source), source.identity];
  const { kind, name, root, formerRoot = root } = ref;
  if (!records.identity.read()) {
    const found = !isAgentHome(ref) || undefined;
    const signsHere = ref.recordsId === undefined ? signsAt(root) : { remote: signs?.remote };
    if (statOf(root)) noteArrival(records, ref, { found });
    else
      records.identity.write({
        store: { kind, name, root: formerRoot },
        signs: { ...signsHere, folder: NEVER_HERE },
        found,
      });
  }
  if (records.id === importId) return;
  const earlier = recordsOf(dataFolder, importId);
  if (earlier.identity.read()) joinRecords(records, earlier);
  const identity = records.identity.read();
  if (!identity || identity.formerIds?.includes(importId)) return;
  // A project that was copied over bears our id from the old machine, and would miss its records.
  const isMarkFree = !knownStores(dataFolder).some((each) => each.identity.mark === mark);
  records.identity.write({
    ...identity,
    mark: identity.mark ?? (isMarkFree ? mark : undefined),
    formerIds: [...(identity.formerIds ?? []), importId],
    formerRoots: [...new Set([source.root, ...(identity.formerRoots ?? [])])].filter(
      (each) => each !== identity.store.root,
    ),
  });
}

/** It is read only once it is here. Reading it in the source could leave a note of damage there. */
function takeTar({ records }: Context, source: Source, copy: Copy): void {
  const target = archiveFolder(records);
  makePrivateFolder(target);
  for (const [name, place] of tarFilesIn(target, copy)) {
    const temporary = temporaryNameFor(place);
    fs.copyFileSync(path.join(archiveFolder(source.records), name), temporary);
    keepOwnership(temporary, target);
    rename(temporary, place);
  }
}

/** Each step can be repeated, so the next import finishes one that was interrupted. */
export function receive(context: Context, source: Source, all: readonly Source[]) {
  const { records, job } = context;
  makePrivateFolder(records.folder);
  return withStoreLock(context, async () => {
    introduce(context, source);
    tidyArchive(records);
    const news = await newsIn(context, source, all);
    // Pins come first, since they protect sessions that may be in the store already.
    if (news.pins.length > 0)
      records.savePins(new Map([...records.pins(), ...news.pins.map((pin) => [pin.id, pin] as const)]));
    const links = records.parents.peek()?.links ?? [];
    const linked = new Set(links.map(({ id }) => id));
    const added = source.records.parents.peek()?.links.filter(({ id }) => !linked.has(id)) ?? [];
    if (added.length > 0) records.parents.write({ links: [...links, ...added] });

    const [writer, keys] = [new ArchiveWriter(records), source.pins.map(keyOfPin)];
    const report = await changeSeveral(news.copies, job, async (copy) => {
      if (!copy.tar) return writer.take(archiveFolder(source.records), copy, job);
      takeTar(context, source, copy);
      keys.push(keyOfCopy(copy));
    }).finally(() => {
      // A copy that a later one replaces would count again, with all that is forgotten by then, once that one goes.
      writer.flush();
      const spent = news.copies.length > 0 ? [...spentAmong(allCopies(records))] : [];
      if (spent.length > 0) removeCopies(records, spent);
      writer.finish();
    });
    const known = new Set(records.imported.peek()?.keys);
    const prompts = source.copies.filter(({ id }) => isPromptHistory(context, id));
    if (prompts.some((copy) => !known.has(keyOfCopy(copy)))) {
      const forgets = forgetsAbout(context, source, all).filter(({ isWhole }) => isWhole);
      const ids = [...forgets.map(({ id }) => id), ...(readMachine(context.dataFolder).forgotten ?? [])];
      await forgetPrompts({ ...context, job: uncancellable }, new Set(ids));
      const hasFailed = [...report.failed, ...report.skipped].some(({ id }) => isPromptHistory(context, id));
      if (!report.cancelled && !hasFailed) keys.push(...prompts.map(keyOfCopy));
    }
    if (keys.some((key) => !known.has(key))) records.imported.write({ keys: [...new Set([...known, ...keys])] });
    return { ...news, report };
  });
}
