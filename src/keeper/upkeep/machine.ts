import { t } from '@vscode/l10n';
import { errorCode, errorSentence, throwIfCancelled } from '../../core/errors';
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

export interface OtherCopies {
  copied: number;
  failures: { root: string; name: string; message: string }[];
}

/** The editor's pass over the stores that its window does not have open. It copies and verifies, and removes nothing. */
export async function copyOtherStores(
  home: HomeContext,
  { first, unmanaged }: { first: Target[]; unmanaged: string[] },
): Promise<OtherCopies> {
  const result: OtherCopies = { copied: 0, failures: [] };
  await findAgain(home, { ifDue: true }).catch((error: unknown) => {
    throwIfCancelled(error);
    result.failures.push({ root: '', name: t`Other projects`, message: errorSentence(error) });
  });
  const open = new Set([...first.map(({ store }) => store.root), ...unmanaged]);
  const others = (await listStores(home, { first })).filter(
    ({ target, available }) => available && !open.has(target.store.root),
  );
  for (const [position, { target }] of others.entries()) {
    home.job.progress(position, others.length);
    const fail = (message: string) => result.failures.push({ ...target.store, message });
    try {
      // A copy only reads the store, so it is made even of a project that the user does not trust.
      const reading = { ...target, trusted: true, isOnlyFound: target.isOnlyFound ?? !target.trusted };
      const context = openContext(reading, { ...home.job, progress: () => undefined });
      const { copied, verified } = await upkeep(context, { prunes: 'never', skipsQuiet: true });
      result.copied += copied.done.length;
      const [failure] = [...copied.failed, ...verified.failed];
      if (failure) fail(failure.message);
    } catch (error) {
      throwIfCancelled(error);
      if (errorCode(error) !== 'busy') fail(errorSentence(error));
    }
  }
  return result;
}
