import type { Command } from '@commander-js/extra-typings';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { timeOrNull } from '../../core/times';
import { formatTimeLeft, projectName } from '../../core/wording/agents';
import { countOf, formatAge, formatCount, sessionCount } from '../../core/wording/words';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { Row } from '../../keeper/views/browse';
import { inOneOrAll } from '../all-stores';
import { allFlag, countArgument, usageError } from '../flags';
import type { Outcome } from '../output';
import { anywhere, type StoreRun } from '../running';
import { tableOfIds } from '../tables';

export const list = (program: Command) =>
  program
    .command('list')
    .description('list the sessions, newest first')
    .option('--archived', 'list the archive')
    .option('--state <state...>', 'only these, such as completed, abandoned, empty, pinned or at-risk')
    .option('--limit <count>', 'how many to show', countArgument)
    .addOption(allFlag())
    .action(
      anywhere((run, flags) => inOneOrAll(run, (store) => (flags.archived ? listArchive : listStore)(store, flags))),
    );

interface Narrowing {
  state?: string[];
  limit?: number;
}

/** Every word that `list` shows as a state or a flag. */
const STATES = [
  ...['live', 'active', 'abandoned', 'completed', 'empty', 'unreadable'],
  ...['attached', 'blocked', 'orphaned', 'unknown'],
  ...['pinned', 'at-risk', 'due', 'archived', 'in-store', 'damaged', 'resume-only'],
];

function narrowed<T>(all: T[], { state, limit }: Narrowing, statesOf: (row: T) => (string | undefined)[]): T[] {
  const wanted = state?.flatMap((words) => words.split(','));
  const unknown = wanted?.find((word) => !STATES.includes(word));
  if (unknown !== undefined) throw usageError(`"${unknown}" is not a state. Give any of: ${STATES.join(', ')}.`);
  return all.filter((row) => wanted?.some((word) => statesOf(row).includes(word)) ?? true).slice(0, limit);
}

const outOf = (shown: number, total: number): string => (shown < total ? `${formatCount(shown)} of ` : '');

const projectHeading = ({ features }: StoreRun): string[] => (features.spansProjects ? ['PROJECT'] : []);
const projectCell = ({ features }: StoreRun, { project = null }: { project?: string | null }): string[] =>
  features.spansProjects ? [projectName(project)] : [];

async function listStore(run: StoreRun, narrowing: Narrowing): Promise<Outcome> {
  const marksOf = ({ pin, risk, due, copy, copyProblem, isResumeOnly }: Row): string[] =>
    [
      pin && 'pinned',
      risk && 'at-risk',
      due && 'due',
      copy && 'archived',
      copyProblem && 'damaged',
      isResumeOnly && 'resume-only',
    ].filter((mark) => typeof mark === 'string');
  const { spansProjects, retentionHint } = run.features;
  const now = run.flags.now ?? Date.now();
  const { policy, readOnly, blocked, notes } = await run.call('overview', {});
  // Each row costs a read for its title, so no more are fetched than can be shown.
  const limit = narrowing.state ? Infinity : (narrowing.limit ?? Infinity);
  const page = await run.call('rows', { offset: 0, limit, source: { filter: 'all' }, order: 'age' });
  const shown = narrowed(page.rows, narrowing, (row) => [row.state, row.condition, ...marksOf(row)]);
  const sessions = shown.map((row) => ({
    id: row.id,
    state: row.state,
    condition: row.condition,
    pinned: row.pin !== null,
    atRisk: row.risk !== null,
    bytes: row.bytes,
    turns: row.turns,
    updatedAt: timeOrNull(row.updatedAt),
    title: row.title,
    project: spansProjects ? (row.project ?? null) : run.target.store.name,
    deletesAt: timeOrNull(row.deletesAt ?? null),
    archived: row.copy !== undefined,
    kept: row.copy === 'current',
    resumeOnly: row.isResumeOnly ?? false,
    parentId: row.parentId,
    holdsWork: row.holdsWork,
    pin: row.pin,
    risk: row.risk,
    due: row.due,
    reasons: row.reasons,
    problem: row.problem,
    copyProblem: row.copyProblem ?? null,
  }));
  const cellsOf = (row: Row): string[] => [
    row.id,
    row.state === 'active' || row.state === 'abandoned' ? (row.condition ?? row.state) : row.state,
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
    json: { policy, readOnly, blocked, notes, sessions },
    lines: async () => [
      ...(await tableOfIds(run, [...headings, ...projectHeading(run), 'TITLE'], shown.map(cellsOf))),
      ...shown.flatMap(({ id, problem }) => (problem === null ? [] : oneLine(`${id}: ${problem}`))),
      ...[readOnly, blocked].filter((note) => note !== null),
      ...notes.map(({ text, detail }) => oneLine(`${text}. ${detail}`)),
    ],
    summary: `${outOf(shown.length, page.total)}${countOf(run.features.sessionKind, page.total)}.`,
  };
}

async function listArchive(run: StoreRun, narrowing: Narrowing): Promise<Outcome> {
  const marksOf = (row: ArchivedRow): string[] =>
    [row.pinned && 'pinned', row.inStore && 'in-store', row.isDamaged && 'damaged'].filter((mark) => mark !== false);
  const all = await run.call('archiveRows', { offset: 0, limit: Infinity });
  const rows = narrowed(all.rows, narrowing, (row) => [row.state, 'archived', ...marksOf(row)]);
  const sessions = rows.map((row) => ({
    ...row,
    archived: true,
    atRisk: false,
    project: run.features.spansProjects ? row.project : run.target.store.name,
    deletesAt: null,
    updatedAt: timeOrNull(row.updatedAt),
    archivedAt: timeOrNull(row.archivedAt),
  }));
  const cellsOf = (row: ArchivedRow): string[] => [
    row.id,
    String(row.generation),
    marksOf(row).join(','),
    formatAge(row.updatedAt, run.flags.now ?? Date.now()),
    formatSize(row.bytes),
    ...projectCell(run, row),
    row.problem ?? row.title,
  ];
  return {
    json: { sessions },
    lines: () =>
      tableOfIds(run, ['ID', 'COPY>', 'FLAGS', 'AGE>', 'SIZE>', ...projectHeading(run), 'TITLE'], rows.map(cellsOf)),
    summary: `${outOf(rows.length, all.total)}${sessionCount(all.total)}, ${formatSize(totalBytes(rows))}.`,
  };
}
