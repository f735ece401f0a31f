import { Command } from '@commander-js/extra-typings';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeUnrestored } from '../../core/wording/importing';
import { describeRestore } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { callHome, type Run } from '../calling';
import { periodOf } from '../durations';
import { folderAt, storesAtStart } from '../find-store';
import { countArgument } from '../flags';
import { inStoresOf } from '../named-sessions';
import { pick, reported, usageError, type Outcome } from '../output';
import { anywhere } from '../running';

export const restore = new Command('restore')
  .arguments('[id...]')
  .description('put archived sessions back')
  .option('--with-resume', "put back VT Code's resume file even if that pushes out another")
  .option('--copy <number>', 'this archived copy, by its number in "list --archived"', countArgument)
  .option('--generation <number>', 'the same as --copy', countArgument)
  .option('--all', 'every session on this machine that is only in the archive')
  .option('--project <folder>', "with --all: only this project's, or this agent's home's")
  .option('--agent <kind>', 'with --all: only this agent, such as vtcode or codex')
  .option('--since <day>', 'with --all: last active on this day or later, such as 2026-12-01 or 30d')
  .option('--until <day>', 'with --all: last active up to and including this day')
  .action(
    anywhere((run, ids, { all, withResume, copy, generation = copy, project, agent, since, until }) => {
      const filters = { project, agent, since, until };
      if (all ? ids.length > 0 || generation !== undefined : ids.length === 0 || Object.values(filters).some(Boolean))
        throw usageError('Give either ids, or --all with its filters.');
      return all ? restoreAll(run, filters, withResume) : restoreNamed(run, ids, generation, withResume);
    }),
  );

const restoreNamed = (run: Run, typed: string[], generation?: number, withResume?: boolean): Promise<Outcome> =>
  inStoresOf(run, typed, { among: ['archive'], effect: 'restores' }, async ({ call, owner, features }, ids, from) => {
    const choice = { items: ids.map((id) => ({ id, generation })), from };
    const report = await call('restoreArchived', { ...choice, withResumeFiles: true, evenIfCrowded: withResume });
    const json = {
      ...pick(report, 'pinned', 'withOldPin', 'otherCopies', 'lacks', 'settled'),
      restored: report.done,
      resumeFilesRestored: report.resumeFiles.restored,
    };
    const lines = report.otherCopies.map(
      ({ id, copy, bytes, archivedAt }) =>
        `Copy ${copy} of ${id} is from ${archivedAt.slice(0, 10)} and has ${formatSize(bytes)}. Give "--copy ${copy}" to show or restore.`,
    );
    return reported(report, describeRestore(report, { owner, features }), json, { lines });
  });

async function restoreAll(
  run: Run,
  { project, agent = run.flags.kind, ...period }: Partial<Record<'project' | 'agent' | 'since' | 'until', string>>,
  evenIfCrowded?: boolean,
): Promise<Outcome> {
  const result = await callHome(run, 'restoreAll', {
    ...periodOf(period, run.flags.now),
    found: await storesAtStart(run.flags),
    project: project && folderAt(project),
    agent,
    evenIfCrowded,
    apply: true,
  });
  const { done: restored, pinned, stores, sessions, homeless, onlyReadable, settled } = result;
  const summary = sentences(
    sessions > 0 ? `Restored ${sessionCount(sessions)} in all.` : 'Nothing was restored.',
    describeUnrestored(result),
    homeless > 0 && 'Run "session-keeper relink OLD_PATH" where such a project is now.',
  );
  const lines = stores.map(({ root, summary: own }) => `${root}: ${own}`);
  return reported(result, summary, { restored, pinned, stores, homeless, onlyReadable, settled }, { lines });
}
