import type { Command } from '@commander-js/extra-typings';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { oneLine, sentences } from '../../core/text';
import { describeReadOnlyCopies, formatTimeLeft, projectName } from '../../core/wording/agents';
import { copyCount } from '../../core/wording/summaries';
import { countOf, formatAge, sessionCount } from '../../core/wording/words';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { Row } from '../../keeper/library/rows';
import { inOneOrAll } from '../all-stores';
import { allFlag, countArgument, usageError } from '../flags';
import { passedOverLines, type Outcome } from '../output';
import { anywhere, type StoreRun } from '../running';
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
import { describeRestOfProject, listProject } from './list-project';

export const list = (program: Command) =>
  program
    .command('list')
    .description('list the sessions, newest first')
    .option('--project [path]', "one timeline over all of a project's agents and worktrees (default: this project)")
    .option('--agent <kind>', 'with --project: only this agent, such as vtcode or codex')
    .option('--since <day>', 'with --project: from this day on, such as 2026-12-01 or 30d')
    .option('--archived', 'list the archive')
    .option('--state <state...>', 'only these, such as completed, abandoned, empty, pinned or at-risk')
    .option('--limit <count>', 'how many to show', countArgument)
    .addOption(allFlag())
    .action(
      anywhere((run, flags) => {
        if (flags.project !== undefined && flags.all) throw usageError('Give either --project or --all.');
        if (flags.project !== undefined) return listProject(run, flags);
        if ((flags.agent ?? flags.since) !== undefined) throw usageError('--agent and --since need --project.');
        return inOneOrAll(run, (store) => (flags.archived ? listArchive : listStore)(store, flags));
      }),
    );

const projectHeading = ({ features }: StoreRun): string[] => (features.spansProjects ? ['PROJECT'] : []);
const projectCell = ({ features }: StoreRun, { project = null }: { project?: string | null }): string[] =>
  features.spansProjects ? [projectName(project)] : [];

async function listStore(run: StoreRun, narrowing: Narrowing): Promise<Outcome> {
  const { retentionHint, sessionKind } = run.features;
  const now = run.flags.now ?? Date.now();
  const { policy, readOnly, blocked, notes, passedOver, rows, total } = await run.call('listStore', {
    limit: rowLimit(narrowing),
  });
  const shown = narrowed(rows, narrowing, statesOf);
  const sessions = shown.map((row) => sessionJson(row, run.target.store));
  const cellsOf = (row: Row): string[] => [
    row.id,
    stateWord(row),
    marksOf(row).join(','),
    formatAge(row.updatedAt, now),
    formatSize(row.bytes),
    String(row.turns ?? '?'),
    ...(retentionHint ? [row.risk !== null && row.deletesAt != null ? formatTimeLeft(row.deletesAt, now) : ''] : []),
    ...projectCell(run, row),
    row.title,
  ];
  const headings = ['ID', 'STATE', 'FLAGS', 'AGE>', 'SIZE>', 'TURNS>', ...(retentionHint ? ['RISK'] : [])];
  return {
    json: { policy, readOnly, blocked, notes, passedOver, sessions },
    lines: async () => [
      ...(await tableOfIds(run, [...headings, ...projectHeading(run), 'TITLE'], shown.map(cellsOf))),
      ...shown.flatMap(({ id, problem }) => (problem === null ? [] : oneLine(`${id}: ${problem}`))),
      ...[readOnly, blocked].filter((note) => note !== null),
      ...notes.map(({ text, detail }) => oneLine(`${text}. ${detail}`)),
      ...passedOverLines(passedOver),
      `${outOf(shown.length, total)}${countOf(sessionKind, total)} from ${run.owner}.`,
      ...(await describeRestOfProject(run)),
    ],
  };
}

async function listArchive(run: StoreRun, narrowing: Narrowing): Promise<Outcome> {
  const all = await run.call('archiveRows', { offset: 0, limit: Infinity });
  const rows = narrowed(all.rows, narrowing, statesOfCopy);
  const count = all.rows.every(({ holds }) => holds === 'session') ? sessionCount : copyCount;
  const sessions = rows.map((row) => copyJson(row, run.target.store));
  const cellsOf = (row: ArchivedRow): string[] => [
    row.id,
    String(row.generation),
    marksOfCopy(row).join(','),
    formatAge(row.updatedAt, run.flags.now ?? Date.now()),
    formatSize(row.bytes),
    ...projectCell(run, row),
    row.problem ?? row.title,
  ];
  return {
    json: { sessions },
    lines: () =>
      tableOfIds(run, ['ID', 'COPY>', 'FLAGS', 'AGE>', 'SIZE>', ...projectHeading(run), 'TITLE'], rows.map(cellsOf)),
    summary: sentences(
      `${outOf(rows.length, all.total)}${count(all.total)}, ${formatSize(totalBytes(rows))}.`,
      all.total > 0 && !run.features.restores && describeReadOnlyCopies(run.owner),
    ),
  };
}
