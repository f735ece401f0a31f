import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { sentences } from '../../core/text';
import { describeReadOnlyCopies } from '../../core/wording/agents';
import {
  describeKeepEverything,
  describeMachineKeeping,
  describeRestore,
  describeVerification,
} from '../../core/wording/summaries';
import type { ArchiveChoice } from '../../keeper/changes/restoring';
import { isFolder } from '../../system/probes';
import { assertTrusted, type Invocation, type Services } from '../invocation';
import { callerFromSettings, SECTION } from '../settings';
import { callWithProgress, withProgress } from '../ui/progress';
import { pickNewHome } from './relink';

export const archivedItems = ({ subjects }: Invocation): ArchiveChoice['items'] =>
  subjects.flatMap(({ id, generation }) => (id !== undefined && generation !== undefined ? { id, generation } : []));

export const restoreArchived = (invocation: Invocation): Promise<void> =>
  restoreItems(invocation, archivedItems(invocation));

export async function restoreItems(
  invocation: Invocation,
  items: ArchiveChoice['items'],
  isUndo = false,
): Promise<void> {
  const { store, stores, messages, overview } = invocation;
  const choice = { items, latest: isUndo, withResumeFiles: !isUndo, from: store.ref };
  const into = (await isFolder(path.dirname(store.ref.root)))
    ? store
    : await pickNewHome(invocation, t`Restore into which folder?`);
  const report = await callWithProgress(into, t`Restoring`, 'restoreArchived', choice);
  messages.report(describeRestore(report, overview), report);
  await stores.refresh();
}

export async function keepEverything({ store, stores, messages, overview }: Invocation): Promise<void> {
  const report = await callWithProgress(store, t`Copying sessions of ${store.ref.name}`, 'setKeepEverything', {
    on: true,
  });
  const inContainer = vscode.env.remoteName?.includes('container') || vscode.env.remoteName === 'codespaces';
  const caveat =
    inContainer && t`Rebuilding this container may delete the copies, unless the data folder is on a volume.`;
  const everywhere = { [t`Do So for All Projects`]: () => vscode.commands.executeCommand(`${SECTION}.setUp`) };
  const actions = store.place.sandbox || stores.others.machine?.keepEverything ? {} : everywhere;
  const readOnly = !overview.features.restores && describeReadOnlyCopies(overview.owner);
  messages.report(sentences(describeKeepEverything(report.done.length), readOnly, caveat), report, { actions });
}

export async function stopKeepingEverything({ store, messages }: Invocation): Promise<void> {
  await store.call('setKeepEverything', { on: false });
  messages.info(t`Keep Everything is off. The copies made so far stay.`);
}

/** Unlike Set Up, it adds no store and asks nothing. */
export async function keepOnMachine(
  { client, stores, verdicts, messages, scheduler }: Services,
  on: boolean,
): Promise<void> {
  assertTrusted();
  await client.call('answerForMachine', callerFromSettings(), { on });
  if (on) await withProgress(t`Copying sessions`, (options) => scheduler.copyAll(options));
  await stores.refresh();
  await verdicts.refresh();
  const problems = on && verdicts.verdict?.safe === false && `${verdicts.verdict.summary}.`;
  const show = { [t`Show Problems`]: () => vscode.commands.executeCommand(`${SECTION}.protection`) };
  messages.info(sentences(describeMachineKeeping(on), problems), problems ? show : {});
}

export async function verify({ store, messages }: Invocation): Promise<void> {
  const report = await callWithProgress(store, t`Verifying the copies of ${store.ref.name}`, 'verify', {});
  messages.report(describeVerification(report), report);
}
