import { Command } from '@commander-js/extra-typings';
import { sentences } from '../../core/text';
import { describeReadOnlyCopies } from '../../core/wording/agents';
import {
  describeKeepEverything,
  describeKeepingOff,
  describeMachineKeeping,
  describeRemoval,
} from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { inAllStores } from '../all-stores';
import { callHome, type Run } from '../calling';
import { allFlag, includeTrackedFlag } from '../flags';
import { onSessions } from '../named-sessions';
import { reported, trackedRefusal, usageError, type Outcome } from '../output';
import { anywhere, inNamedStore, type Handler, type StoreRun } from '../running';

export const keepEverything = new Command('keep-everything')
  .arguments('<on|off>')
  .description('keep an archived copy of every session that is not empty')
  .addOption(allFlag())
  .action(
    anywhere((run, given, { all }) => {
      if (given !== 'on' && given !== 'off') throw usageError('Give on or off.');
      const on = given === 'on';
      return all ? keepOnMachine(run, on) : inNamedStore(run, (store) => keepInStore(store, on));
    }),
  );

async function keepInStore({ call, owner, features }: StoreRun, on: boolean): Promise<Outcome> {
  const report = await call('setKeepEverything', { on });
  const summary = on
    ? sentences(describeKeepEverything(report.done.length), !features.restores && describeReadOnlyCopies(owner))
    : describeKeepingOff();
  const hint = features.retentionHint ?? undefined;
  const lines = hint && [hint.text, `In ${hint.file}:`, `  ${hint.line}`];
  return reported(
    report,
    summary,
    { keepEverything: on, copied: report.done, retentionHint: hint },
    { named: false, lines },
  );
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

export const archive = new Command('archive')
  .arguments('<id...>')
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
