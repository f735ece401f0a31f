import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeReadOnlyCopies, describeSecondCopy } from '../../core/wording/agents';
import { describeLoss } from '../../core/wording/losses';
import {
  describeForgetting,
  describeKeepEverything,
  describeMachineKeeping,
  describeRemoval,
  describeRestore,
  describeVerification,
} from '../../core/wording/summaries';
import { countOf, sessionCount } from '../../core/wording/words';
import type { Doomed } from '../../keeper/changes/deleting-copies';
import type { ArchiveChoice } from '../../keeper/changes/restoring';
import { isFolder } from '../../system/probes';
import { assertTrusted, idsOf, type Invocation, type Services } from '../invocation';
import { typeInTerminal } from '../maintenance/owner-commands';
import { callerFromSettings, SECTION } from '../settings';
import { callWithProgress, withProgress } from '../ui/progress';
import { pickNewHome } from './relink';

const archivedItems = ({ subjects }: Invocation): Doomed[] =>
  subjects.flatMap(({ id, generation, seen }) =>
    id !== undefined && generation !== undefined ? { id, generation, seen } : [],
  );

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

export async function deleteArchived(invocation: Invocation): Promise<void> {
  const { store, messages, subjects, wasPicked, overview } = invocation;
  const items = archivedItems(invocation);
  const loss = await store.call('lossOf', { of: 'archive', items });
  const [deleting, forgetting] = [t`Delete Permanently`, t`Forget Everywhere…`];
  // Forget is not offered for an earlier copy, since it would also delete the current session.
  const mayForget = overview.features.removes && !wasPicked && !subjects.some(({ isEarlier }) => isEarlier);
  const buttons = mayForget ? [deleting, forgetting] : [deleting];
  const areEarlier = subjects.every(({ isEarlier }) => isEarlier);
  const question = !areEarlier
    ? t`Permanently delete ${sessionCount(items.length)} from the archive?`
    : items.length === 1
      ? t`Permanently delete this earlier copy?`
      : t`Permanently delete ${items.length} earlier copies?`;
  const lines = areEarlier
    ? [...describeLoss({ ...loss, withoutCopy: 0 }), t`The session stays, but text that it no longer has is lost.`]
    : describeLoss(loss);
  const chosen = await messages.ask(question, [...lines, '', t`This cannot be undone.`].join('\n'), ...buttons);
  if (chosen === forgetting)
    await forgetSessions(
      invocation,
      items.map(({ id }) => id),
    );
  if (chosen !== deleting) return;
  const report = await callWithProgress(store, t`Deleting`, 'deleteArchived', { items });
  const earlierSummary = t`Freed ${formatSize(report.freedBytes)}. The session itself stays.`;
  messages.report(areEarlier && report.done.length > 0 ? earlierSummary : describeRemoval(report), report);
}

export const forget = (invocation: Invocation): Promise<void> => forgetSessions(invocation, idsOf(invocation));

export async function forgetSessions(
  { store, messages, overview, transcripts }: Invocation,
  ids: string[],
): Promise<void> {
  const loss = await store.call('lossOf', { of: 'forget', ids });
  if (loss.count === 0) {
    messages.report(t`Nothing was forgotten.`, await store.call('previewForgetting', { ids }));
    return;
  }
  const traces = t`Archived copies, trash, search entries and backfilled lines are deleted too.`;
  const question = t`Forget ${countOf(overview.features.sessionKind, loss.count)} everywhere?`;
  if (
    !(await messages.confirmDeletion(
      question,
      [...describeLoss(loss), '', sentences(traces, describeSecondCopy(overview))],
      t`Forget`,
    ))
  )
    return;
  const report = await callWithProgress(store, t`Forgetting`, 'forget', { ids });
  const gone = [...report.done, ...report.partlyForgotten];
  transcripts.closeIfShowing(gone);
  const erasing = await store.call('erasingCommands', { ids: gone });
  if (erasing) typeInTerminal(overview.owner, erasing.commands.join('; '));
  const handedOver =
    erasing && sentences(...erasing.caveats, t`Its command is in the terminal: press Enter to send it.`);
  messages.report(describeForgetting(report, overview.owner), report);
  if (handedOver) messages.info(handedOver);
}

export async function keepEverything({ store, stores, messages, overview }: Invocation): Promise<void> {
  const report = await callWithProgress(store, t`Copying sessions of ${store.ref.name}`, 'setKeepEverything', {
    on: true,
  });
  const inContainer = vscode.env.remoteName?.includes('container') || vscode.env.remoteName === 'codespaces';
  const caveat =
    inContainer && t`Rebuilding this container may delete the copies, unless the data folder is on a volume.`;
  const everywhere = { [t`Do So for All Projects`]: () => vscode.commands.executeCommand(`${SECTION}.keepOnMachine`) };
  const actions = store.place.sandbox || stores.others.machine?.keepEverything ? {} : everywhere;
  const readOnly = !overview.features.restores && describeReadOnlyCopies(overview.owner);
  messages.report(sentences(describeKeepEverything(report.done.length), readOnly, caveat), report, { actions });
}

export async function stopKeepingEverything({ store, messages }: Invocation): Promise<void> {
  await store.call('setKeepEverything', { on: false });
  messages.info(t`Keep Everything is off. The copies made so far stay.`);
}

export async function keepOnMachine(
  { client, stores, messages, timer, scheduler }: Services,
  on: boolean,
): Promise<void> {
  assertTrusted();
  await client.call('answerForMachine', callerFromSettings(), { on });
  await stores.refresh();
  if (!on) {
    messages.info(describeMachineKeeping(false));
    return;
  }
  await timer.refresh();
  const run = (command: string) => () => vscode.commands.executeCommand(`${SECTION}.${command}`);
  const needsTimer = !timer.status?.installed;
  messages.info(
    sentences(
      describeMachineKeeping(true),
      needsTimer && t`Nothing is copied while the editor is closed, unless the timer is on.`,
    ),
    {
      ...(needsTimer && { [t`Turn On the Timer`]: run('turnOnTimer') }),
      ...(!stores.others.machine?.folders.length && { [t`Find Projects…`]: run('findProjects') }),
    },
  );
  await withProgress(t`Copying the sessions of other projects`, (options) => scheduler.copyOthers(options));
}

export async function verify({ store, messages }: Invocation): Promise<void> {
  const report = await callWithProgress(store, t`Verifying the copies of ${store.ref.name}`, 'verify', {});
  messages.report(describeVerification(report), report);
}
