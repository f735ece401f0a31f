import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { hasSessionLimit } from '../../core/policy';
import { sentences } from '../../core/text';
import type { Problem } from '../../core/verdict';
import { describeMirror } from '../../core/wording/mirror';
import { describeProof } from '../../core/wording/summaries';
import { describeTimer } from '../../core/wording/timer';
import { labelOf } from '../../core/wording/verdict';
import { formatCount } from '../../core/wording/words';
import type { Overview } from '../../keeper/views/overview';
import { isFile } from '../../system/probes';
import type { Services } from '../invocation';
import { namesStores, subjectsOf } from '../subjects';
import { command } from '../ui/messages';
import { iconButton, separator, showMenu, type MenuRow } from '../ui/picks';
import { openFile } from '../ui/workbench';
import { updateMirror } from './mirror';
import { accept, remedyOf } from './remedies';
import { unacceptedRisk } from './risk';

/** A row is named after what choosing it does. */
const switchLabel = (name: string, isOn: boolean): string => (isOn ? t`Turn Off ${name}` : t`Turn On ${name}`);

type Rows = (MenuRow | false)[];

const section = (heading: string, rows: Rows = []): Rows => (rows.length > 0 ? [separator(heading), ...rows] : []);

/** The machine's problems, each with its remedy, and then the switches of a store and of the machine. */
export async function protection(services: Services, given: unknown[]): Promise<void> {
  const { stores, verdicts } = services;
  await stores.found;
  await Promise.all([stores.others.listAgain(), verdicts.refresh()]);
  const row = subjectsOf(given).find(namesStores);
  const among = row ? stores.behind(row) : stores.here;
  await Promise.all(among.filter(({ overview }) => !overview).map((store) => store.refresh()));
  const risky = among.filter(({ overview }) => unacceptedRisk(overview) > 0);
  const store = [among, risky].find(({ length }) => length === 1)?.[0];
  const others = among
    .filter((each) => each !== store)
    .map(({ ref: { name, root } }) => ({
      icon: 'database',
      label: `${name}…`,
      description: root,
      run: () => protection(services, [{ root }]),
    }));
  const verdict = store?.place.sandbox ? undefined : verdicts.verdict;
  const { problems = [], accepted = [] } = verdict ?? {};
  await showMenu(t`Protection`, verdict?.summary ?? t`Choose what to change`, [
    ...section(
      t`Problems`,
      problems.map((each) => problemRow(services, each)),
    ),
    ...(store?.overview ? section(store.ref.name, storeRows(services, store.ref.root, store.overview)) : []),
    ...section(t`Stores`, others),
    ...(store?.place.sandbox ? [] : section(t`This machine`, machineRows(services))),
    ...section(
      t`Accepted`,
      accepted.map((each) => acceptedRow(services, each)),
    ),
  ]);
}

const problemRow = (services: Services, problem: Problem): MenuRow => ({
  icon: 'warning',
  label: labelOf(problem),
  detail: problem.message,
  buttons: [{ ...iconButton('bell-slash', t`Accept This Problem`), run: () => accept(services, problem, true) }],
  ...remedyOf(services, problem),
});

const acceptedRow = (services: Services, problem: Problem): MenuRow => ({
  icon: 'bell-slash',
  label: labelOf(problem),
  description: t`Warn Again`,
  detail: problem.message,
  run: () => accept(services, problem, false),
});

function storeRows({ messages, verdicts }: Services, root: string, overview: Overview): Rows {
  const { features, archive, owner } = overview;
  const { retentionHint: hint, spansProjects } = features;
  const isException = verdicts.state.keepEverything && !archive.keepEverything && !spansProjects;
  return [
    features.archives && {
      icon: 'shield',
      label: switchLabel(t`Keep Everything`, archive.keepEverything),
      description: isException ? t`Off for this project` : undefined,
      detail: archive.keepEverything
        ? spansProjects
          ? t`In all its projects, only pinned sessions will be copied. The copies made so far stay.`
          : t`In this project, only pinned sessions will be copied. The copies made so far stay.`
        : spansProjects
          ? t`Keep a compressed, searchable copy of every session, in all projects.`
          : t`Keep a compressed, searchable copy of every session.`,
      run: command(archive.keepEverything ? 'stopKeepingEverything' : 'keepEverything', { root }),
    },
    hint !== null && {
      icon: 'copy',
      label: t`Make ${owner} Keep Sessions Longer`,
      description: hint.line,
      detail: t`Copy this line, for ${hint.file}.`,
      async run() {
        await vscode.env.clipboard.writeText(hint.line);
        const open = (await isFile(hint.file)) && (() => openFile(hint.file));
        messages.info(sentences(hint.text, t`Copied: ${hint.line}`), { [t`Open the File`]: open });
      },
    },
    archive.count > 0 && {
      icon: 'verified',
      label: t`Verify Copies`,
      description: describeProof(archive),
      detail: t`Read every copy in full now, and make damaged ones again.`,
      run: command('verify', { root }),
    },
    ...(features.savesAtRisk ? riskRows(root, overview) : []),
    ...autoPruneRows(root, overview),
  ];
}

function riskRows(root: string, { owner, workAtRisk, here, ownerMayDelete, features }: Overview): Rows {
  const pin = (count: number, inAllProjects: boolean): MenuRow => ({
    icon: 'pin',
    label: count === 1 ? t`Pin the Session at Risk` : t`Pin the ${formatCount(count)} Sessions at Risk`,
    description: inAllProjects ? t`in all projects` : features.spansProjects ? t`in this workspace` : undefined,
    detail: features.marksPins
      ? t`A pinned session stays in the store and gets a copy. Others will be at risk later.`
      : t`Each gets a copy that outlives ${owner}'s cleanup. Others will be at risk later.`,
    run: command('pinAtRisk', { root, inAllProjects }),
  });
  return [
    here.workAtRisk > 0 && pin(here.workAtRisk, false),
    workAtRisk > here.workAtRisk && pin(workAtRisk, true),
    {
      icon: 'bell',
      label: switchLabel(t`the At-Risk Warning`, !ownerMayDelete),
      detail: ownerMayDelete
        ? t`Warn before ${owner} deletes work that has no copy.`
        : t`Let ${owner} delete old sessions without a warning.`,
      run: command(ownerMayDelete ? 'warnAboutRisk' : 'letOwnerDelete', { root }),
    },
  ];
}

function autoPruneRows(root: string, { auto, policy, policyText, features }: Overview): Rows {
  const description = auto.origin === 'administrator' ? t`set by an administrator` : undefined;
  const turnOn = {
    icon: 'sync',
    label: switchLabel(t`Auto-Prune`, false),
    description,
    detail:
      features.spansProjects && !hasSessionLimit(policy)
        ? t`You choose a limit and see a preview first.`
        : t`You see a preview first. Its policy: ${policyText}.`,
    run: command('turnOnAutoPrune', { root }),
  };
  const turnOff = {
    icon: 'sync-ignored',
    label: switchLabel(t`Auto-Prune`, true),
    description,
    detail: t`Remove sessions only when you say so.`,
    run: command('turnOffAutoPrune', { root }),
  };
  if (auto.problem !== undefined) return [{ ...turnOn, detail: auto.problem }];
  if (auto.hold !== 'needs-approval') return [auto.on ? turnOff : turnOn];
  return [{ ...turnOn, label: t`Approve the Limits of Auto-Prune`, description: t`It is paused until then` }, turnOff];
}

function machineRows(services: Services): Rows {
  const { keepEverything } = services.verdicts.state;
  const { status, trouble } = services.timer;
  const hasTimer = status?.installed ?? false;
  return [
    {
      icon: 'vm',
      label: keepEverything ? t`Turn Off Keep Everything for This Machine` : t`Keep All Sessions…`,
      detail: keepEverything
        ? t`This covers every project. The copies made so far stay.`
        : t`Keep a copy of every session, of every agent and project. You see the details first.`,
      run: command(keepEverything ? 'stopKeepingOnMachine' : 'setUp'),
    },
    {
      icon: 'watch',
      label: switchLabel(t`the Timer`, hasTimer),
      description: hasTimer ? describeTimer(status) : undefined,
      detail:
        trouble ??
        (hasTimer
          ? t`Copy and auto-prune only while the editor is open.`
          : t`Copy and auto-prune while the editor is closed too.`),
      run: command(hasTimer ? 'turnOffTimer' : 'turnOnTimer'),
    },
    ...mirrorRows(services),
    {
      icon: 'folder-opened',
      label: t`Restore from a Folder…`,
      detail: t`Bring in the copies and pins of a second place, or of another machine's data folder.`,
      run: command('restoreFromFolder'),
    },
    {
      icon: 'history',
      label: t`Restore All…`,
      detail: t`Put every session that is only in the archive back where its agent looks.`,
      run: command('restoreAll'),
    },
  ];
}

function mirrorRows(services: Services): Rows {
  const { mirror } = services.verdicts.state;
  const offer = t`Keep the archive on another disk, a share or a synced folder too. Copies there are not encrypted.`;
  if (!mirror?.folder)
    return [{ icon: 'files', label: t`Choose a Second Place…`, detail: offer, run: command('chooseMirror') }];
  const turnOff = switchLabel(t`the Second Place`, true);
  return [
    {
      icon: 'files',
      label: t`Update the Second Place`,
      detail: describeMirror(mirror),
      run: () => updateMirror(services),
    },
    { icon: 'circle-slash', label: turnOff, detail: t`The copies there stay.`, run: command('turnOffMirror') },
  ];
}
