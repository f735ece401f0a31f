import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { hasSessionLimit } from '../../core/policy';
import { oneLine, sentences } from '../../core/text';
import type { Problem } from '../../core/verdict';
import { describeMirror } from '../../core/wording/mirror';
import { describeProof } from '../../core/wording/summaries';
import { describeTimer } from '../../core/wording/timer';
import { labelOf } from '../../core/wording/verdict';
import { formatCount } from '../../core/wording/words';
import type { Features } from '../../keeper/records/features';
import type { Overview } from '../../keeper/views/overview';
import { isFile } from '../../system/probes';
import type { Services } from '../invocation';
import { SECTION } from '../settings';
import { subjectsOf } from '../subjects';
import type { TimerWatch } from '../timer/watch';
import { answerOf } from '../ui/button-pick';
import type { Messages } from '../ui/messages';
import { withoutIcons } from '../ui/plain-text';
import { updateMirror } from './mirror';
import { accept, mend, remedyTitle } from './remedies';
import { unacceptedRisk } from './risk';

/** It runs a `command` on the store that the list is about, or does something of its own. */
type Choice = vscode.QuickPickItem & {
  command?: string;
  inAllProjects?: boolean;
  run?: () => unknown;
  problem?: Problem;
};

/** A row is named after what choosing it does. */
const switchLabel = (name: string, isOn: boolean): string => (isOn ? t`Turn Off ${name}` : t`Turn On ${name}`);

const heading = (label: string, choices: Choice[]): Choice[] =>
  choices.length > 0 ? [{ label: withoutIcons(label), kind: vscode.QuickPickItemKind.Separator }, ...choices] : [];

/** The machine's problems, each with its remedy, and then the switches of a store and of the machine. */
export async function protection(services: Services, given: unknown[]): Promise<void> {
  const { stores, verdicts, timer } = services;
  await stores.found;
  await Promise.all([stores.others.listAgain(), verdicts.refresh()]);
  const [row] = subjectsOf(given).filter(({ root, roots }) => root !== '' || roots);
  const among = row ? stores.behind(row) : stores.here;
  await Promise.all(among.filter(({ overview }) => !overview).map((store) => store.refresh()));
  const risky = among.filter(({ overview }) => unacceptedRisk(overview) > 0);
  const store = [among, risky].find(({ length }) => length === 1)?.[0];
  const others = among
    .filter((each) => each !== store)
    .map((each): Choice => ({
      label: `$(database) ${withoutIcons(each.ref.name)}…`,
      description: withoutIcons(each.ref.root),
      run: () => protection(services, [{ root: each.ref.root }]),
    }));
  const keepsAll = verdicts.state.keepEverything ?? false;
  const verdict = store?.place.sandbox ? undefined : verdicts.verdict;
  const choices = [
    ...heading(t`Problems`, verdict?.problems.map((problem) => problemChoice(services, problem)) ?? []),
    ...heading(store?.ref.name ?? '', store?.overview ? storeChoices(services, store.overview, keepsAll) : []),
    ...heading(t`Stores`, others),
    ...heading(
      t`This machine`,
      store?.place.sandbox
        ? []
        : [...machineChoices(keepsAll, timer), ...mirrorChoices(services), ...restoringChoices()],
    ),
    ...heading(t`Accepted`, verdict?.accepted.map((problem) => acceptedChoice(services, problem)) ?? []),
  ];

  const pick = vscode.window.createQuickPick<Choice>();
  Object.assign(pick, {
    title: t`Protection`,
    placeholder: verdict?.summary ?? t`Choose what to change`,
    items: choices,
  });
  const { choice, byButton } = await answerOf(pick);
  const { command, run, problem, inAllProjects } = choice ?? {};
  if (byButton && problem) await accept(services, problem, true);
  else if (command)
    await vscode.commands.executeCommand(`${SECTION}.${command}`, { root: store?.ref.root, inAllProjects });
  else await run?.();
}

const problemChoice = (services: Services, problem: Problem): Choice => ({
  label: `$(warning) ${labelOf(problem)}`,
  description: remedyTitle(problem),
  detail: withoutIcons(oneLine(problem.message)),
  buttons: [{ iconPath: new vscode.ThemeIcon('bell-slash'), tooltip: t`Accept This Problem` }],
  problem,
  run: () => mend(services, problem),
});

const acceptedChoice = (services: Services, problem: Problem): Choice => ({
  label: `$(bell-slash) ${labelOf(problem)}`,
  description: t`Warn Again`,
  detail: withoutIcons(oneLine(problem.message)),
  run: () => accept(services, problem, false),
});

function storeChoices({ messages }: Services, overview: Overview, keepsAll: boolean): Choice[] {
  const { features, archive, owner } = overview;
  const hint = features.retentionHint;
  const hintChoice = hint && {
    label: `$(copy) ${t`Make ${owner} Keep Sessions Longer`}`,
    description: hint.line,
    detail: withoutIcons(t`Copy this line, for ${hint.file}.`),
    run: () => copyRetentionLine(hint, messages),
  };
  return [
    ...(features.archives ? [keepingChoice(overview, keepsAll)] : []),
    ...(hintChoice ? [hintChoice] : []),
    ...(archive.count > 0 ? [verifyingChoice(overview)] : []),
    ...(features.savesAtRisk ? riskChoices(overview) : []),
    ...autoPruneChoices(overview),
  ];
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
  {
    label: `$(vm) ${keepsAll ? t`Turn Off Keep Everything for This Machine` : t`Keep All Sessions…`}`,
    detail: keepsAll
      ? t`This covers every project. The copies made so far stay.`
      : t`Keep a copy of every session, of every agent and project. You see the details first.`,
    command: keepsAll ? 'stopKeepingOnMachine' : 'setUp',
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

function mirrorChoices(services: Services): Choice[] {
  const { mirror } = services.verdicts.state;
  if (!mirror?.folder)
    return [
      {
        label: `$(files) ${t`Choose a Second Place…`}`,
        detail: t`Keep the archive on another disk, a share or a synced folder too. Copies there are not encrypted.`,
        command: 'chooseMirror',
      },
    ];
  return [
    {
      label: `$(files) ${t`Update the Second Place`}`,
      detail: withoutIcons(describeMirror(mirror)),
      run: () => updateMirror(services),
    },
    {
      label: `$(circle-slash) ${switchLabel(t`the Second Place`, true)}`,
      detail: t`The copies there stay.`,
      command: 'turnOffMirror',
    },
  ];
}

const restoringChoices = (): Choice[] => [
  {
    label: `$(folder-opened) ${t`Restore from a Folder…`}`,
    detail: t`Bring in the copies and pins of a second place, or of another machine's data folder.`,
    command: 'restoreFromFolder',
  },
  {
    label: `$(history) ${t`Restore All…`}`,
    detail: t`Put every session that is only in the archive back where its agent looks.`,
    command: 'restoreAll',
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
