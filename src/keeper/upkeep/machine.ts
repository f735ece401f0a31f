import { throwIfCancelled, unlessDiskFails, unlessItFails } from '../../core/errors';
import type { MirrorStatus } from '../../core/wording/mirror';
import { openStore } from '../../stores/open-store';
import { namesIn } from '../archive/copies';
import { archiveFolder } from '../archive/label';
import { parseTarName } from '../archive/version-1';
import { knownTargets } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { findAgain } from '../machine/finding';
import { listStores } from '../machine/listing';
import { mirrorStore } from '../mirror/mirroring';
import { claimPlace, placeOf } from '../mirror/place';
import { copyRecord } from '../mirror/shelf';
import { mirrorStatus } from '../mirror/status';
import type { HomeContext, Target } from '../records/context';
import { changeMachine, withStoreLock } from '../records/locking';
import { readMachine } from '../records/machine-record';
import { movesFile } from '../records/moved-projects';
import { knownStores } from '../records/store-records';
import { upkeep } from './upkeep';
import { verify } from './verifying';

/** A new answer replaces what each store had said. Saying yes again leaves alone the stores that have opted out since. */
export async function answerForMachine(home: HomeContext, { on }: { on: boolean }): Promise<void> {
  if (on && readMachine(home.dataFolder).keepEverything) return;
  for (const target of knownTargets(home)) {
    const context = unlessItFails(() => openContext(target, home.job));
    if (context?.records.answers.peek()?.keepEverything === !on)
      await withStoreLock(context, () => context.records.answer({ keepEverything: undefined }));
  }
  // This comes last, so that giving the answer again after a kill still reaches every store.
  await changeMachine(home, () => ({ keepEverything: on }));
}

/**
 * Copies and verifies in every store, removes nothing, and returns how many sessions it copied. The verdict tells what
 * failed. The editor leaves out its `first` stores, which it serves itself.
 */
export async function copyAllStores(
  home: HomeContext,
  { first = [], unmanaged = [] }: { first?: Target[]; unmanaged?: string[] },
): Promise<number> {
  await findAgain(home, { ifDue: true }).catch(throwIfCancelled);
  const open = new Set([...first.map(({ store }) => store.root), ...unmanaged]);
  const others = (await listStores(home, { first })).filter(
    ({ target, available }) => available && !open.has(target.store.root),
  );
  let count = 0;
  for (const [position, { target }] of others.entries()) {
    // One store can hold nearly all of the work, so its own progress fills its share.
    const progress = (done: number, total: number): void => home.job.progress(position + done / total, others.length);
    progress(0, 1);
    try {
      // A copy only reads the store, so it is made even of a project that the user does not trust.
      const reading = { ...target, trusted: true, isOnlyFound: target.isOnlyFound ?? !target.trusted };
      const { copied } = await upkeep(openContext(reading, { ...home.job, progress }), {
        prunes: 'never',
        skipsQuiet: true,
      });
      count += copied.done.length;
    } catch (error) {
      throwIfCancelled(error);
    }
    await home.job.pause();
  }
  await mirrorAll(home);
  return count;
}

/** Also serves the archives of stores that are gone or left. With `converts`, copies of version 1 do not wait their turn. */
export async function mirrorAll(home: HomeContext, { converts = false } = {}): Promise<MirrorStatus> {
  const place = placeOf(home.dataFolder);
  const isThere = place?.id !== undefined;
  for (const target of isThere && converts ? knownTargets(home, { withDropped: true, withLeft: true }) : []) {
    const context = unlessItFails(() => openContext({ ...target, trusted: true, isOnlyFound: true }, home.job));
    if (context && [...namesIn(archiveFolder(context.records))].some(parseTarName))
      await verify(context, {}).catch(throwIfCancelled);
  }
  // A failure here comes again for each store, which reports it.
  unlessItFails(() => claimPlace(home.dataFolder));
  const failures: (string | null)[] = [];
  for (const { records, identity } of isThere ? knownStores(home.dataFolder) : []) {
    const store = unlessItFails(() => openStore(identity.store));
    if (store) failures.push(await mirrorStore({ ...home, store, records }));
  }
  // An import needs it to tell where the sessions of a renamed project belong.
  if (place?.id !== undefined) unlessDiskFails(() => copyRecord(movesFile(home.dataFolder), place.own));
  const status = mirrorStatus(home);
  return { ...status, failure: failures.find(Boolean) ?? status.failure };
}
