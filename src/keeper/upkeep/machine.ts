import { throwIfCancelled } from '../../core/errors';
import { knownTargets, unlessUnknownKind } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { findAgain } from '../machine/finding';
import { listStores } from '../machine/listing';
import type { HomeContext, Target } from '../records/context';
import { changeMachine, withStoreLock } from '../records/locking';
import { readMachine } from '../records/machine-record';
import { upkeep } from './upkeep';

/** A new answer replaces what each store had said. Saying yes again leaves alone the stores that have opted out since. */
export async function answerForMachine(home: HomeContext, { on }: { on: boolean }): Promise<void> {
  if (on && readMachine(home.dataFolder).keepEverything) return;
  for (const target of knownTargets(home)) {
    const context = unlessUnknownKind(() => openContext(target, home.job));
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
  return count;
}
