import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, isCancelled, KeeperError } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import {
  describeArrivals,
  describeClue,
  describeUnrestored,
  describeImport,
  describeLeftOut,
  type Imported,
  type Whereabouts,
} from '../../core/wording/importing';
import { describeSetbacks } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { assertTrusted, type Services } from '../invocation';
import { callerFromSettings } from '../settings';
import { pickFolder } from '../ui/folder-pick';
import { withoutIcons } from '../ui/plain-text';
import { withProgress } from '../ui/progress';

const STORES_SHOWN = 8;
const SUMMARIES_SHOWN = 3;

/** Gives the project that the user wants to place elsewhere, or nothing once they accept the plan. */
async function review(plan: Imported): Promise<Whereabouts | undefined> {
  const choice = await vscode.window.showQuickPick<vscode.QuickPickItem & { project?: Whereabouts }>(
    [
      {
        label: `$(check) ${t`Import ${describeArrivals(plan)}`}`,
        detail: describeLeftOut(plan) || t`They go into the archive. No approval comes along.`,
      },
      { label: t`Choose a project to change its folder`, kind: vscode.QuickPickItemKind.Separator },
      ...plan.projects.map((project) => ({
        label: project.to === null ? `$(question) ${t`No folder`}` : `$(folder) ${withoutIcons(project.to)}`,
        description: describeClue(project),
        detail: withoutIcons(t`Was ${project.from}`),
        project,
      })),
    ],
    {
      title: withoutIcons(t`Restore from ${plan.folder}`),
      placeHolder: t`That folder is only read`,
      ignoreFocusOut: true,
    },
  );
  if (!choice) throw cancellation();
  return choice.project;
}

export async function restoreFromFolder(services: Services, given?: unknown): Promise<void> {
  const { client, stores, messages } = services;
  assertTrusted();
  const folder = await pickFolder(t`Choose a second place, or a data folder`, t`Read`, given);
  const [map, folders] = [{} as Record<string, string>, stores.folders.map(({ real }) => real)];
  const run = (title: string, more?: { apply: true; shown: Whereabouts[] }) =>
    withProgress(title, (options) =>
      client.call('importFolder', callerFromSettings(), { folder, map, folders, ...more }, options),
    );
  let plan = await run(t`Reading ${folder}`);
  for (let project; (project = await review(plan));) {
    try {
      map[project.from] = await pickFolder(t`Where is ${project.from} now?`, t`Choose`);
      plan = await run(t`Reading ${folder}`);
    } catch (error) {
      if (!isCancelled(error)) throw error;
    }
  }
  const result = await run(t`Importing`, { apply: true, shown: plan.projects }).finally(() => showNews(services));
  if (result.problems.length > 0) messages.log.warn(result.problems.join('\n'));
  messages.report(describeImport(result, true), result, { actions: { [t`Restore All…`]: () => restoreAll(services) } });
}

async function showNews({ stores, verdicts }: Services): Promise<void> {
  await stores.others.listAgain();
  await stores.refresh({ fresh: true });
  await verdicts.refresh();
}

export async function restoreAll(services: Services): Promise<void> {
  const { client, stores, messages } = services;
  assertTrusted();
  const first = stores.all.flatMap(({ target, place }) => (place.sandbox ? [] : target));
  const run = (title: string, request: { apply: boolean; project?: string }) =>
    withProgress(title, (options) => client.call('restoreAll', callerFromSettings(), { ...request, first }, options));
  const plan = await run(t`Reading the archive`, { apply: false });
  const caveats = sentences(describeUnrestored(plan), describeSetbacks(plan));
  if (plan.stores.length === 0)
    throw new KeeperError('nothing-to-do', sentences(t`There is nothing to restore from the archive.`, caveats));
  const lines = plan.stores.map(({ owner, root, sessions }) => t`${sessionCount(sessions)} of ${owner} to ${root}`);
  const [everything, onlyHere] = [t`Restore All`, t`Only This Project`];
  const project = stores.folders.length === 1 ? stores.folders[0]?.real : undefined;
  const answer = await messages.ask(
    t`Restore ${sessionCount(plan.sessions)} (${formatSize(plan.bytes)}) to where their agents look?`,
    [
      ...lines.slice(0, STORES_SHOWN),
      lines.length > STORES_SHOWN ? t`and ${lines.length - STORES_SHOWN} more stores` : [],
      caveats || [],
    ]
      .flat()
      .join('\n'),
    everything,
    ...(project === undefined ? [] : [onlyHere]),
  );
  if (answer === undefined) return;
  const request = { apply: true, project: answer === onlyHere ? project : undefined };
  const result = await run(t`Restoring`, request).finally(() => showNews(services));
  const summaries = result.stores.map(({ owner, summary }) => `${owner}: ${summary}`);
  messages.log.info(summaries.join('\n'));
  const summary =
    summaries.length > SUMMARIES_SHOWN ? t`Restored ${sessionCount(result.sessions)}.` : sentences(...summaries);
  messages.report(summary || t`Nothing was restored.`, result);
}
