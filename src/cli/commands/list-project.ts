import { homedir } from 'node:os';
import * as path from 'node:path';
import { sentences } from '../../core/text';
import { formatCount, sessionCount } from '../../core/wording/words';
import type { TimelineRow } from '../../keeper/views/lists';
import { findHistory, isSharedHome } from '../../stores/agents';
import { realPathOf } from '../../system/files';
import { workTreeOf } from '../../system/git';
import { isWithin } from '../../system/probes';
import { callHome, type Run } from '../calling';
import { periodOf } from '../durations';
import { folderAt, nearestStores, startOf } from '../find-store';
import { passedOverLines, type Outcome } from '../output';
import type { StoreRun } from '../running';
import { cellsOf, copyJson, narrowed, outOf, rowLimit, sessionJson, type Narrowing } from '../session-rows';
import { tableOfIds } from '../tables';

/** The project of the nearest store, or else the repository or the folder where the user stands. */
async function projectHere(run: Run): Promise<string> {
  const { flags } = run;
  const store = (await nearestStores(run)).find((each) => !isSharedHome(each));
  const top = workTreeOf(startOf(flags));
  if (store && isWithin(startOf(flags), path.dirname(store.root))) return path.dirname(store.root);
  // People who keep their home folder in git do not mean it as a project.
  return top === undefined || top === realPathOf(homedir()) ? startOf(flags) : top;
}

export async function listProject(
  run: Run,
  flags: Narrowing & { project?: string | true; agent?: string; since?: string; archived?: true },
): Promise<Outcome> {
  const { now, kind } = run.flags;
  const folder = typeof flags.project === 'string' ? folderAt(flags.project) : await projectHere(run);
  const [agent, limit] = [flags.agent ?? kind, flags.archived ? Infinity : rowLimit(flags)];
  const request = { folder, agent, limit, ...periodOf(flags, now) };
  const { rows, total, stores, problems, passedOver } = await callHome(run, 'listProject', request);
  const wanted = rows.filter((row) => !flags.archived || 'copy' in row || row.session.copy !== undefined);
  const shown = narrowed(wanted, flags);
  const rowOf = (row: TimelineRow) => {
    const cells = cellsOf(row, now);
    const place = isSharedHome(row.store) ? cells.PROJECT : row.store.name;
    return { ...cells, AGENT: row.owner, FOLDER: place === path.basename(folder) ? '' : place };
  };
  const sessions = shown.map((row) =>
    'copy' in row ? copyJson(row.copy, row.store) : { ...sessionJson(row.session, row.store), inStore: true },
  );
  const headings = ['ID', 'AGENT', 'STATE', 'FLAGS', 'AGE>', 'SIZE>', 'TURNS>', 'FOLDER', 'TITLE'];
  const unread = agent === undefined && !stores.some(({ store }) => isSharedHome(store)) ? await findHistory() : [];
  return {
    json: { project: folder, sessions, problems, passedOver },
    lines: async () => [
      await tableOfIds({ ...run, stores }, shown.map(rowOf), headings),
      problems.map((problem) => `Some sessions could not be listed. ${problem}`),
      passedOverLines(passedOver),
    ],
    summary: sentences(
      `${outOf(shown.length, total)}${sessionCount(total)} in ${folder}.`,
      ...unread
        .filter(isSharedHome)
        .map(({ root }) => `To include ${root}, run "session-keeper stores --dir" with that path.`),
    ),
    troubled: problems.length > 0,
  };
}

/** How many sessions the project's other agents and worktrees have. */
export async function describeRestOfProject(run: StoreRun): Promise<string | false> {
  const more = (run.flags.all ?? run.features.spansProjects) ? 0 : await run.call('countRestOfProject', undefined);
  const advice = 'Add --project to list them all.';
  return more > 0 && `This project has about ${formatCount(more)} more in other agents and worktrees. ${advice}`;
}
