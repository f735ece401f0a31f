import { Command } from '@commander-js/extra-typings';
import { cancellation } from '../../core/errors';
import { describeKeepingOffer, lacksKeeping } from '../../core/wording/agents';
import { assertAllCopied } from '../../core/wording/refusals';
import { confirm, isAttended } from '../confirm';
import { inUnit } from '../durations';
import { withCleaningFlags } from '../flags';
import { usageError } from '../output';
import { inStore, type StoreRun } from '../running';
import { table } from '../tables';
import { autoPruneJson } from './status';

export const auto = withCleaningFlags(new Command('auto').arguments('[answer]'))
  .description('auto-prune: on (approves the policy), off, later, or approve')
  .option('--yes', 'for an agent that prunes by itself: turn on Keep Everything first, without asking')
  .action(
    inStore(async (run, given, { yes = false }) => {
      const { call, flags, owner, features } = run;
      const approves = given === 'on' || given === 'approve';
      if (!approves && Object.keys(flags.limits).length > 0)
        throw usageError('Limits can be given only with "auto on".');
      if (approves && features.prunesItself) {
        if (yes || (!flags.json && isAttended())) await offerKeeping(run, yes);
        assertAllCopied(await call('copyIfKept', undefined));
      }
      if (approves || given === 'off' || given === 'later') await call('answer', { given });
      else if (given !== undefined) throw usageError(`"${given}" is not an answer. Give on, off, later or approve.`);

      const { status, autoPrune } = await call('statusReport', undefined);
      const { on, description, hold } = status.auto;
      const advice =
        on && features.prunesItself && features.archives ? adviceFor(owner, lacksKeeping(status)) : undefined;
      const timer = hold === null && 'Without an editor, it needs the timer: run "session-keeper timer on".';
      const lines = [`Auto-prune: ${autoPrune}`, on && description, advice, timer];
      return { json: { autoPrune: autoPruneJson(status), policy: status.policy, advice }, lines };
    }),
  );

const adviceFor = (owner: string, isKeepingOff: boolean): string =>
  isKeepingOff
    ? `${describeKeepingOffer(owner)} Before ${owner} next starts, run "session-keeper keep-everything on".`
    : 'New sessions are copied only while the editor is open, or the timer is on.';

async function offerKeeping({ call, owner }: StoreRun, yes: boolean): Promise<void> {
  const { status } = await call('statusReport', undefined);
  if (!lacksKeeping(status) || status.auto.problem !== undefined) return;
  if (yes || (await confirm(`${status.auto.description}\n${describeKeepingOffer(owner)} Turn it on first?`)))
    assertAllCopied(await call('setKeepEverything', { on: true }));
  // Ctrl+C also reads as a no, and must not turn deletion on.
  else if (!(await confirm('Turn on auto-prune without it?'))) throw cancellation();
}

export const configure = new Command('configure')
  .arguments('[key=value...]')
  .description('Agent Zero: show or change its own retention settings')
  .action(
    inStore(async ({ call }, assignments) => {
      const { file, fields } = await call('configure', { changes: Object.fromEntries(assignments.map(settingOf)) });
      const rows = fields.map(({ key, value, label }) => ({ KEY: key, VALUE: String(value), MEANING: label }));
      const settings = Object.fromEntries(fields.map(({ key, value }) => [key, value]));
      return { json: { file, settings }, lines: () => [table(rows), file] };
    }),
  );

function settingOf(assignment: string): [key: string, value: unknown] {
  const [, key, value = ''] = /^(\w+)=(.*)$/.exec(assignment) ?? [];
  if (key === undefined) throw usageError(`"${assignment}" is not of the form key=value.`);
  // A duration's key ends in its unit, as `retention_max_age_days` does.
  const unit = (['days', 'hours', 'minutes'] as const).find((name) => key.endsWith(`_${name}`));
  if (unit) return [key, inUnit(unit, value)];
  return [key, value === 'true' || value === 'false' ? value === 'true' : value];
}
