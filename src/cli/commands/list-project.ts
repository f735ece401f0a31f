import { homedir } from 'node:os';
import * as path from 'node:path';
import { dayOf } from '../../core/search-filters';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { projectName } from '../../core/wording/agents';
import { formatAge, formatCount, sessionCount } from '../../core/wording/words';
import type { TimelineRow } from '../../keeper/views/lists';
import { findHistory, isSharedHome } from '../../stores/agents';
import { realPathOf } from '../../system/files';
import { workTreeOf } from '../../system/git';
import { isWithin, withHome } from '../../system/probes';
import { cutoffOf } from '../durations';
import { nearestOf, startOf, storesFor } from '../find-store';
import { passedOverLines, type Outcome } from '../output';
import { callHome, type Run, type StoreRun } from '../running';
import {
  copyJson,
  marksOf,
  marksOfCopy,
  narrowed,
  outOf,
  rowLimit,
  sessionJson,
  statesOf,
  statesOfCopy,
  stateWord,
  type Narrowing,
} from '../session-rows';
import { tableOfIds } from '../tables';

/** The project of the nearest store, or else the repository or the folder where the user stands. */
async function projectHere({ flags, job }: Run): Promise<string> {
  const [store] = nearestOf(await storesFor(flags, job), flags).filter((each) => !isSharedHome(each));
  const top = workTreeOf(startOf(flags));
  if (store && isWithin(startOf(flags), path.dirname(store.root))) return path.dirname(store.root);
  // People who keep their home folder in git do not mean it as a project.
  return top === undefined || top === realPathOf(homedir()) ? startOf(flags) : top;
}

export async function listProject(
  run: Run,
  flags: Narrowing & { project?: string | true; agent?: string; since?: string; archived?: true },
): Promise<Outcome> {
  const { now = Date.now(), kind } = run.flags;
  const folder =
    typeof flags.project === 'string' ? realPathOf(path.resolve(withHome(flags.project))) : await projectHere(run);
  const since = flags.since === undefined ? undefined : (dayOf(flags.since, now)?.start ?? cutoffOf(flags.since, now));
  const limit = flags.archived ? Infinity : rowLimit(flags);
  const { rows, total, stores, problems, passedOver } = await callHome(run, 'listProject', {
    folder,
    agent: flags.agent ?? kind,
    since,
    limit,
  });
  const shown = narrowed(
    rows.filter((row) => !flags.archived || 'copy' in row || row.session.copy !== undefined),
    flags,
    (row) => ('copy' in row ? statesOfCopy(row.copy) : statesOf(row.session)),
  );
  const cellsOf = (row: TimelineRow): string[] => {
    const { id, updatedAt, bytes, turns, title, project } = 'copy' in row ? row.copy : row.session;
    const [state, marks] =
      'copy' in row ? ['archived', marksOfCopy(row.copy)] : [stateWord(row.session), marksOf(row.session)];
    const place = isSharedHome(row.store) ? projectName(project ?? null) : row.store.name;
    return [
      id,
      row.owner,
      state,
      marks.join(','),
      formatAge(updatedAt, now),
      formatSize(bytes),
      String(turns ?? '?'),
      place === path.basename(folder) ? '' : place,
      title,
    ];
  };
  const sessions = shown.map((row) =>
    'copy' in row ? copyJson(row.copy, row.store) : { ...sessionJson(row.session, row.store), inStore: true },
  );
  const headings = ['ID', 'AGENT', 'STATE', 'FLAGS', 'AGE>', 'SIZE>', 'TURNS>', 'FOLDER', 'TITLE'];
  return {
    json: { project: folder, sessions, problems, passedOver },
    lines: async () => [
      ...(await tableOfIds({ ...run, stores }, headings, shown.map(cellsOf))),
      ...problems.map((problem) => oneLine(`Some sessions could not be listed. ${problem}`)),
      ...passedOverLines(passedOver),
    ],
    summary: sentences(
      oneLine(`${outOf(shown.length, total)}${sessionCount(total)} in ${folder}.`),
      (flags.agent ?? kind) === undefined &&
        !stores.some(({ store }) => isSharedHome(store)) &&
        (await findHistory())
          .filter(isSharedHome)
          .map(({ root }) => oneLine(`To include ${root}, run "session-keeper stores --dir" with that path.`))
          .join(' '),
    ),
    troubled: problems.length > 0,
  };
}

/** How many sessions the project's other agents and worktrees have. */
export async function describeRestOfProject(run: StoreRun): Promise<string[]> {
  if (run.flags.all ?? run.features.spansProjects) return [];
  const more = await run.call('countRestOfProject', undefined);
  return more === 0
    ? []
    : [
        `This project has about ${formatCount(more)} more in other agents and worktrees. Add --project to list them all.`,
      ];
}
