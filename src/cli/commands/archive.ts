import type { Command } from '@commander-js/extra-typings';
import { oneLine, sentences } from '../../core/text';
import { describeReadOnlyCopies } from '../../core/wording/agents';
import { describeKeepEverything, describeMachineKeeping, describeRemoval } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { inAllStores } from '../all-stores';
import { allFlag, includeTrackedFlag, usageError } from '../flags';
import { onSessions } from '../named-sessions';
import { reported, trackedRefusal, type Outcome } from '../output';
import { anywhere, callHome, inNamedStore, type Handler, type Run, type StoreRun } from '../running';

export const keepEverything = (program: Command) =>
  program
    .command('keep-everything <on|off>')
    .description('keep an archived copy of every session that is not empty')
    .addOption(allFlag())
    .action(
      anywhere((run, given, { all }) => {
        if (given !== 'on' && given !== 'off') throw usageError('Give on or off.');
        const on = given === 'on';
        return all ? keepOnMachine(run, on) : inNamedStore(run, (store) => keepInStore(store, on));
      }),
    );

async function keepInStore(
  { call, owner, features: { retentionHint, restores } }: StoreRun,
  on: boolean,
): Promise<Outcome> {
  const report = await call('setKeepEverything', { on });
  const summary = on
    ? sentences(describeKeepEverything(report.done.length), !restores && describeReadOnlyCopies(owner))
    : 'Keep Everything is off. The copies made so far stay.';
  const json = { keepEverything: on, copied: report.done, retentionHint: retentionHint ?? undefined };
  const lines = (): string[] =>
    retentionHint ? [oneLine(retentionHint.text), oneLine(`In ${retentionHint.file}:`), `  ${retentionHint.line}`] : [];
  return reported(report, summary, json, { named: false, lines });
}

async function keepOnMachine(run: Run, on: boolean): Promise<Outcome> {
  if (run.flags.kind !== undefined)
    throw usageError('The answer for the machine covers every kind of store, so leave out --kind.');
  await callHome(run, 'answerForMachine', { on });
  const copy: Handler = async ({ call, features, owner }) => {
    const { keepEverything: isOn, ...report } = await call('copyIfKept', undefined);
    const summary = isOn
      ? `Copied ${sessionCount(report.done.length)}.`
      : features.archives
        ? 'Keep Everything is off here.'
        : `The history of ${owner} cannot be copied.`;
    return reported(report, summary, { keepEverything: isOn, copied: report.done }, { named: false });
  };
  const outcome = await inAllStores(run, copy, { upkeep: true });
  const timer = on && 'Nothing is copied while the editor is closed, unless you run "session-keeper timer on".';
  const summary = sentences(outcome.summary, describeMachineKeeping(on), timer);
  return { ...outcome, json: { keepEverything: on, ...outcome.json }, summary };
}

export const archive = (program: Command) =>
  program
    .command('archive <id...>')
    .description('move sessions and their subagents into the archive')
    .addOption(includeTrackedFlag())
    .action(
      onSessions({ among: ['store'] }, async ({ call }, ids, { includeTracked }) => {
        const manner = { operation: 'archive', permanent: true, archive: true } as const;
        const { token, gitProblem } = await call('openPreview', { of: 'delete', ids, includeTracked, manner });
        const { tracked } = await call('previewPlan', { token });
        const removal = await call('applyPreview', { token, ...manner });
        const skipped = [...removal.skipped, ...tracked.map(({ id }) => trackedRefusal(id, gitProblem))];
        const { done: archived, archivedBytes, freedBytes } = removal;
        return reported({ ...removal, skipped }, describeRemoval(removal), { archived, archivedBytes, freedBytes });
      }),
    );
