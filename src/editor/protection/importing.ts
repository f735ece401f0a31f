import { t } from '@vscode/l10n';
import { isCancelled } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import {
  describeArrivals,
  describeClue,
  describeImport,
  describeLeftOut,
  describeUnrestored,
  type Imported,
  type Whereabouts,
} from '../../core/wording/importing';
import { firstFew, paragraphs } from '../../core/wording/layout';
import { describeSetbacks } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { assertTrusted, showNews, type Services } from '../invocation';
import { nothingToDo } from '../ui/messages';
import { answered, choose, folderUnlessGiven, pickFolder, separator, type PickRow } from '../ui/picks';

const STORES_SHOWN = 8;
const SUMMARIES_SHOWN = 3;

/** Gives the project that the user wants to place elsewhere, or nothing once they accept the plan. */
async function review(plan: Imported): Promise<Whereabouts | undefined> {
  const rows: (PickRow & { project?: Whereabouts })[] = [
    {
      icon: 'check',
      label: t`Import ${describeArrivals(plan)}`,
      detail: describeLeftOut(plan) || t`They go into the archive. No approval comes along.`,
    },
    separator(t`Choose a project to change its folder`),
    ...plan.projects.map((project) => ({
      icon: project.to === null ? 'question' : 'folder',
      label: project.to ?? t`No folder`,
      description: describeClue(project),
      detail: t`Was ${project.from}`,
      project,
    })),
  ];
  const title = t`Restore from ${plan.folder}`;
  return (await choose(rows, { title, placeHolder: t`That folder is only read`, ignoreFocusOut: true })).project;
}

export async function restoreFromFolder(services: Services, given?: unknown): Promise<void> {
  const { keeper, stores, messages } = services;
  assertTrusted();
  const folder = await folderUnlessGiven(given, t`Choose a second place, or a data folder`, t`Read`);
  const [map, folders] = [{} as Record<string, string>, stores.folders.map(({ real }) => real)];
  const run = (title: string, more?: { apply: true; shown: Whereabouts[] }) =>
    keeper.callWithProgress(title, 'importFolder', { folder, map, folders, ...more });
  let plan = await run(t`Reading ${folder}`);
  for (let project; (project = await review(plan));) {
    try {
      map[project.from] = (await answered(pickFolder(t`Where is ${project.from} now?`, t`Choose`))).fsPath;
      plan = await run(t`Reading ${folder}`);
    } catch (error) {
      if (!isCancelled(error)) throw error;
    }
  }
  const result = await run(t`Importing`, { apply: true, shown: plan.projects }).finally(() => showNews(services));
  if (result.problems.length > 0) messages.log.warn(result.problems.join('\n'));
  messages.report(describeImport(result, true), result, { [t`Restore All…`]: () => restoreAll(services) });
}

export async function restoreAll(services: Services): Promise<void> {
  const { keeper, stores, messages } = services;
  assertTrusted();
  const run = (title: string, request: { apply: boolean; project?: string }) =>
    keeper.callWithProgress(title, 'restoreAll', { ...request, first: stores.ownTargets });
  const plan = await run(t`Reading the archive`, { apply: false });
  const caveats = sentences(describeUnrestored(plan), describeSetbacks(plan));
  if (plan.stores.length === 0) throw nothingToDo(sentences(t`There is nothing to restore from the archive.`, caveats));
  const lines = plan.stores.map(({ owner, root, sessions }) => t`${sessionCount(sessions)} of ${owner} to ${root}`);
  const question = t`Restore ${sessionCount(plan.sessions)} (${formatSize(plan.bytes)}) to where their agents look?`;
  const project = await messages.ask(question, paragraphs([firstFew(lines, STORES_SHOWN), caveats || []]), {
    [t`Restore All`]: () => undefined,
    [t`Only This Project`]: stores.folders.length === 1 && (() => stores.folders[0]?.real),
  });
  const result = await run(t`Restoring`, { apply: true, project }).finally(() => showNews(services));
  const summaries = result.stores.map(({ owner, summary }) => `${owner}: ${summary}`);
  messages.log.info(summaries.join('\n'));
  const summary =
    summaries.length > SUMMARIES_SHOWN ? t`Restored ${sessionCount(result.sessions)}.` : sentences(...summaries);
  messages.report(summary || t`Nothing was restored.`, result);
}
