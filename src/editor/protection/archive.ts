import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { sentences } from '../../core/text';
import { describeReadOnlyCopies } from '../../core/wording/agents';
import { describeContainerRisk } from '../../core/wording/setup';
import {
  describeKeepEverything,
  describeKeepingOff,
  describeMachineKeeping,
  describeRestore,
  describeVerification,
} from '../../core/wording/summaries';
import type { ArchiveChoice } from '../../keeper/changes/restoring';
import { goesWithContainer } from '../../system/container';
import { isFolder } from '../../system/probes';
import { assertTrusted, type Invocation, type Services } from '../invocation';
import { dataFolder } from '../settings';
import { command } from '../ui/messages';
import { pickNewHome } from './relink';

export const archivedItems = ({ subjects }: Invocation): ArchiveChoice['items'] =>
  subjects.flatMap(({ id, generation }) => (id !== undefined && generation !== undefined ? { id, generation } : []));

export const restoreArchived = (invocation: Invocation): Promise<void> =>
  restoreItems(invocation, archivedItems(invocation));

export async function restoreItems(invocation: Invocation, items: ArchiveChoice['items'], isUndo = false) {
  const { store, stores, messages, overview } = invocation;
  const choice = { items, latest: isUndo, withResumeFiles: !isUndo, from: store.ref };
  const into = (await isFolder(path.dirname(store.ref.root)))
    ? store
    : await pickNewHome(invocation, t`Restore into which folder?`);
  const report = await into.callWithProgress(t`Restoring`, 'restoreArchived', choice);
  messages.report(describeRestore(report, overview), report);
  await stores.refresh();
}

export async function keepEverything({ store, stores, messages, overview }: Invocation): Promise<void> {
  const report = await store.callWithProgress(t`Copying sessions of ${store.ref.name}`, 'setKeepEverything', {
    on: true,
  });
  const caveat = !store.place.sandbox && goesWithContainer(dataFolder()) && describeContainerRisk();
  const offersAll = !store.place.sandbox && !stores.others.machine?.keepEverything;
  const readOnly = !overview.features.restores && describeReadOnlyCopies(overview.owner);
  messages.report(sentences(describeKeepEverything(report.done.length), readOnly, caveat), report, {
    [t`Do So for All Projects`]: offersAll && command('setUp'),
  });
}

export async function stopKeepingEverything({ store, messages }: Invocation): Promise<void> {
  await store.call('setKeepEverything', { on: false });
  messages.info(describeKeepingOff());
}

/** Unlike Set Up, it adds no store and asks nothing. */
export async function keepOnMachine(services: Services, on: boolean): Promise<void> {
  const { keeper, stores, verdicts, messages, scheduler } = services;
  assertTrusted();
  await keeper.call('answerForMachine', { on });
  await (on ? scheduler.copyNow() : stores.refresh());
  await verdicts.refresh();
  const problems = on && verdicts.verdict?.safe === false && `${verdicts.verdict.summary}.`;
  messages.info(
    sentences(describeMachineKeeping(on), problems),
    problems ? { [t`Show Problems`]: command('protection') } : {},
  );
}

export async function verify({ store, messages }: Invocation): Promise<void> {
  const report = await store.callWithProgress(t`Verifying the copies of ${store.ref.name}`, 'verify', {});
  messages.report(describeVerification(report), report);
}
