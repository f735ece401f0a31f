import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isLow } from '../../core/advice';
import { hasSessionLimit } from '../../core/policy';
import { sentences } from '../../core/text';
import { describeRisk } from '../../core/wording/agents';
import { describeProof } from '../../core/wording/summaries';
import { describeTimer } from '../../core/wording/timer';
import { describeDisk, formatCount } from '../../core/wording/words';
import type { Features } from '../../keeper/records/features';
import type { Overview } from '../../keeper/views/overview';
import { isFile } from '../../system/probes';
import type { Invocation } from '../invocation';
import { SECTION } from '../settings';
import type { TimerWatch } from '../timer/watch';
import type { Messages } from '../ui/messages';
import { withoutIcons } from '../ui/plain-text';

type Choice = vscode.QuickPickItem & { command?: string; root?: string; inAllProjects?: boolean };

/** A row is named after what choosing it does. */
const switchLabel = (name: string, isOn: boolean): string => (isOn ? t`Turn Off ${name}` : t`Turn On ${name}`);

export async function protection({ store, stores, overview, timer, messages }: Invocation): Promise<void> {
  await Promise.all([stores.others.listAgain(), timer.refresh()]);
  const keepsAll = stores.others.machine?.keepEverything ?? false;
  const { workAtRisk, features } = overview;
  const hint = features.retentionHint;
  const low = [store, ...stores.all].find(({ disk }) => isLow(disk));
  const hintChoice = {
    label: `$(copy) ${t`Make ${overview.owner} Keep Sessions Longer`}`,
    description: hint?.line,
    detail: withoutIcons(t`Copy this line, for ${hint?.file ?? ''}.`),
  };
  const choices: Choice[] = [
    ...(features.archives ? [keepingChoice(overview, keepsAll)] : []),
    ...(hint ? [hintChoice] : []),
    ...(overview.archive.count > 0 ? [verifyingChoice(overview)] : []),
    ...(features.savesAtRisk ? riskChoices(overview) : []),
    ...autoPruneChoices(overview),
  ];
  if (low?.disk) {
    const detail = t`The disk is low: ${describeDisk(low.disk)}.`;
    choices.push({ label: `$(clear-all) ${t`Free Up Space…`}`, detail, command: 'freeUpSpace', root: low.ref.root });
  }
  if (!store.place.sandbox) choices.push(...machineChoices(keepsAll, timer));
  const choice = await vscode.window.showQuickPick(choices, {
    title: withoutIcons(t`Protection of ${store.ref.name}`),
    placeHolder:
      workAtRisk > 0 && (features.savesAtRisk || features.prunesItself)
        ? describeRisk(workAtRisk, overview)
        : t`Choose what to change`,
  });
  if (hint && choice === hintChoice) return copyRetentionLine(hint, messages);
  const { command, root = store.ref.root, inAllProjects } = choice ?? {};
  if (command) await vscode.commands.executeCommand(`${SECTION}.${command}`, { root, inAllProjects });
}

async function copyRetentionLine(
  { text, line, file }: NonNullable<Features['retentionHint']>,
  messages: Messages,
): Promise<void> {
  await vscode.env.clipboard.writeText(line);
  const open = { [t`Open the File`]: () => vscode.commands.executeCommand('vscode.open', vscode.Uri.file(file)) };
  messages.info(sentences(text, t`Copied: ${line}`), (await isFile(file)) ? open : {});
}

const keepingChoice = ({ archive: { keepEverything }, features }: Overview, keepsAll: boolean): Choice => ({
  label: `$(shield) ${switchLabel(t`Keep Everything`, keepEverything)}`,
  description: keepsAll && !keepEverything && !features.spansProjects ? t`Off for this project` : undefined,
  detail: keepEverything
    ? features.spansProjects
      ? t`In all its projects, only pinned sessions will be copied. The copies made so far stay.`
      : t`In this project, only pinned sessions will be copied. The copies made so far stay.`
    : features.spansProjects
      ? t`Keep a compressed, searchable copy of every session, in all projects.`
      : t`Keep a compressed, searchable copy of every session.`,
  command: keepEverything ? 'stopKeepingEverything' : 'keepEverything',
});

const machineChoices = (keepsAll: boolean, { status, trouble }: TimerWatch): Choice[] => [
  { label: t`This machine`, kind: vscode.QuickPickItemKind.Separator, command: '' },
  {
    label: `$(vm) ${switchLabel(t`Keep Everything for This Machine`, keepsAll)}`,
    detail: keepsAll
      ? t`This covers every project. The copies made so far stay.`
      : t`This covers every project, future ones too. A project can opt out.`,
    command: keepsAll ? 'stopKeepingOnMachine' : 'keepOnMachine',
  },
  {
    label: `$(watch) ${switchLabel(t`the Timer`, status?.installed ?? false)}`,
    description: status?.installed ? describeTimer(status) : undefined,
    detail: withoutIcons(
      trouble ??
        (status?.installed
          ? t`Copy and auto-prune only while the editor is open.`
          : t`Copy and auto-prune while the editor is closed too.`),
    ),
    command: status?.installed ? 'turnOffTimer' : 'turnOnTimer',
  },
];

const verifyingChoice = ({ archive }: Overview): Choice => ({
  label: `$(verified) ${t`Verify Copies`}`,
  description: describeProof(archive),
  detail: t`Read every copy in full now, and make damaged ones again.`,
  command: 'verify',
});

function riskChoices(overview: Overview): Choice[] {
  const { owner, workAtRisk, here, ownerMayDelete, features } = overview;
  const pin = (count: number, inAllProjects: boolean): Choice => ({
    label: `$(pin) ${count === 1 ? t`Pin the Session at Risk` : t`Pin the ${formatCount(count)} Sessions at Risk`}`,
    description: inAllProjects ? t`in all projects` : features.spansProjects ? t`in this workspace` : undefined,
    detail: features.marksPins
      ? t`A pinned session stays in the store and gets a copy. Others will be at risk later.`
      : t`Each gets a copy that outlives ${owner}'s cleanup. Others will be at risk later.`,
    command: 'pinAtRisk',
    inAllProjects,
  });
  return [
    ...(here.workAtRisk > 0 ? [pin(here.workAtRisk, false)] : []),
    ...(workAtRisk > here.workAtRisk ? [pin(workAtRisk, true)] : []),
    {
      label: `$(bell) ${switchLabel(t`the At-Risk Warning`, !ownerMayDelete)}`,
      detail: ownerMayDelete
        ? t`Warn before ${owner} deletes work that has no copy.`
        : t`Let ${owner} delete old sessions without a warning.`,
      command: ownerMayDelete ? 'warnAboutRisk' : 'letOwnerDelete',
    },
  ];
}

function autoPruneChoices({ auto, policy, policyText, features }: Overview): Choice[] {
  const description = auto.origin === 'administrator' ? t`set by an administrator` : undefined;
  const turnOn = {
    label: `$(sync) ${switchLabel(t`Auto-Prune`, false)}`,
    description,
    detail:
      features.spansProjects && !hasSessionLimit(policy)
        ? t`You choose a limit and see a preview first.`
        : t`You see a preview first. Its policy: ${policyText}.`,
    command: 'turnOnAutoPrune',
  };
  const turnOff = {
    label: `$(sync-ignored) ${switchLabel(t`Auto-Prune`, true)}`,
    description,
    detail: t`Remove sessions only when you say so.`,
    command: 'turnOffAutoPrune',
  };
  if (auto.problem !== undefined) return [{ ...turnOn, detail: withoutIcons(auto.problem) }];
  if (auto.hold !== 'needs-approval') return [auto.on ? turnOff : turnOn];
  return [
    { ...turnOn, label: `$(sync) ${t`Approve the Limits of Auto-Prune`}`, description: t`It is paused until then` },
    turnOff,
  ];
}
