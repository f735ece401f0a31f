import { Command } from '@commander-js/extra-typings';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeReadOnlyCopies, formatTimeLeft } from '../../core/wording/agents';
import { flatLines } from '../../core/wording/layout';
import { copyCount, countOf, sessionCount } from '../../core/wording/words';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { Row } from '../../keeper/library/rows';
import { inOneOrAll } from '../all-stores';
import { allFlag, countArgument } from '../flags';
import { passedOverLines, usageError, type Outcome } from '../output';
import { anywhere, type StoreRun } from '../running';
import { cellsOf, copyJson, narrowed, outOf, rowLimit, sessionJson, type Narrowing } from '../session-rows';
import { tableOfIds } from '../tables';
import { describeRestOfProject, listProject } from './list-project';

export const list = new Command('list')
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

async function listStore(run: StoreRun, narrowing: Narrowing): Promise<Outcome> {
  const { retentionHint, sessionKind, spansProjects } = run.features;
  const { now = Date.now() } = run.flags;
  const listing = await run.call('listStore', { limit: rowLimit(narrowing) });
  const { policy, readOnly, blocked, notes, passedOver, total } = listing;
  const all = listing.rows.map((session) => ({ session }));
  const shown = narrowed(all, narrowing);
  const sessions = shown.map(({ session }) => sessionJson(session, run.target.store));
  const rowOf = ({ session }: { session: Row }) => ({
    ...cellsOf({ session }, now),
    RISK: session.risk !== null && session.deletesAt != null ? formatTimeLeft(session.deletesAt, now) : '',
  });
  const headings = ['ID', 'STATE', 'FLAGS', 'AGE>', 'SIZE>', 'TURNS>', retentionHint && 'RISK'];
  return {
    json: { policy, readOnly, blocked, notes, passedOver, sessions },
    lines: async () => [
      await tableOfIds(run, shown.map(rowOf), flatLines([headings, spansProjects && 'PROJECT', 'TITLE'])),
      sessions.map(({ id, problem }) => problem !== null && `${id}: ${problem}`),
      readOnly,
      blocked,
      notes.map(({ text, detail }) => `${text}. ${detail}`),
      passedOverLines(passedOver),
      `${outOf(shown.length, total)}${countOf(sessionKind, total)} from ${run.owner}.`,
      await describeRestOfProject(run),
    ],
  };
}

async function listArchive(run: StoreRun, narrowing: Narrowing): Promise<Outcome> {
  const { rows, total } = await run.call('archiveRows', { offset: 0, limit: Infinity });
  const all = rows.map((copy) => ({ copy }));
  const shown = narrowed(all, narrowing);
  const sessions = shown.map(({ copy }) => copyJson(copy, run.target.store));
  const count = rows.every(({ holds }) => holds === 'session') ? sessionCount : copyCount;
  const rowOf = ({ copy }: { copy: ArchivedRow }) => ({
    ...cellsOf({ copy }, run.flags.now),
    'COPY>': String(copy.generation),
    TITLE: copy.problem ?? copy.title,
  });
  const headings = flatLines([
    'ID',
    'COPY>',
    'FLAGS',
    'AGE>',
    'SIZE>',
    run.features.spansProjects && 'PROJECT',
    'TITLE',
  ]);
  return {
    json: { sessions },
    lines: () => tableOfIds(run, shown.map(rowOf), headings),
    summary: sentences(
      `${outOf(shown.length, total)}${count(total)}, ${formatSize(totalBytes(sessions))}.`,
      total > 0 && !run.features.restores && describeReadOnlyCopies(run.owner),
    ),
  };
}
