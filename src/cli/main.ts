#!/usr/bin/env node
import { once } from 'node:events';
import { Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { errorCode, errorSentence } from '../core/errors';
import type { Job } from '../core/job';
import { oneLine } from '../core/text';
import type { Context } from '../keeper/context';
import { AmbiguousId, resolveIds, type Place } from '../keeper/ids/resolve';
import { createJob } from '../system/jobs';
import {
  countArgument,
  flagsOf,
  withApplyFlags,
  withCommonFlags,
  withLeftoverFlags,
  withPolicyFlags,
  type Flags,
} from './flags';
import { archive, forget, keepEverything, listArchived, restore } from './commands/archive';
import { backfill, memories } from './commands/backfill';
import { contextFor } from './find-store';
import { compact, trim } from './commands/database';
import { inUnit } from './durations';
import { search, show } from './commands/show';
import { complete, configure, pin, reindex, unpin } from './commands/pin';
import { leave } from './commands/leave';
import type { Outcome, Stream } from './output';
import { history, list, status } from './commands/list';
import { clean, prune, trash, undo } from './commands/prune';
import { auto, sweep } from './commands/auto-prune';

type Handler<Scope> = (scope: Scope, flags: Flags, operands: string[]) => Promise<Outcome | Stream>;

const MATCHES_SHOWN = 10;

const program = withCommonFlags(new Command('session-keeper'))
  .description('Looks after the history that coding agents leave on disk.')
  .version(version)
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', '\nAn id can be a unique beginning or end of one, or "latest".')
  .exitOverride();

/** A command that needs no store in `--dir`. */
function freeCommand(usage: string, description: string, handler: Handler<Job>): Command {
  const added = program.command(usage).description(description);
  return added.action(() => run(handler, flagsOf(added), added.args));
}

const command = (usage: string, description: string, handler: Handler<Context>): Command =>
  freeCommand(usage, description, async (job, flags, operands) =>
    handler(await contextFor(flags, job), flags, operands),
  );

/** Gives a command whole ids, from the places that it acts on. */
const withIds =
  (among: readonly Place[], handler: Handler<Context>): Handler<Context> =>
  async (context, flags, typed) =>
    handler(context, flags, await resolveIds([context], typed, among));

program.commandsGroup('Look at history:');
command('list', 'list the sessions, newest first', (context, flags) =>
  (flags.archived ? listArchived : list)(context, flags),
)
  .option('--archived', 'list the archive')
  .option('--state <state...>', 'only these, such as completed, abandoned, empty, pinned or at-risk')
  .option('--limit <count>', 'only the first so many', countArgument);
withPolicyFlags(command('status', 'show the size, the free disk and what a prune would free', status));
freeCommand('search <text...>', 'search every known store and its archive', search).option(
  '--limit <count>',
  'the most hits to show (20)',
  countArgument,
);
freeCommand('show <id>', 'print a transcript', show)
  .option('--markdown', 'as Markdown')
  .option('--raw <byte>', "only the log's line at this offset", countArgument)
  .option('--generation <number>', 'this archived copy', countArgument);
command('history', 'show what was removed, restored or has vanished', history).option(
  '--limit <count>',
  'only the latest entries',
  countArgument,
);

program.commandsGroup('Keep sessions:');
command('pin [id...]', 'protect sessions from every removal', withIds(['store'], pin))
  .option('--reason <text>', 'why')
  .option('--at-risk', 'all work that the agent would delete at its next start');
command('unpin <id...>', 'remove pins', withIds(['store', 'pins'], unpin)).option(
  '--force',
  "remove the agent's own blocker pin too",
);
command('keep-everything <on|off>', 'keep an archived copy of every session that holds work', keepEverything);
command('archive <id...>', 'move sessions and their subagents into the archive', withIds(['store'], archive)).option(
  '--include-tracked',
  'also take what git tracks',
);
command('restore <id...>', 'put archived sessions back', restore)
  .option('--with-resume', "also put back the agent's resume file")
  .option('--generation <number>', 'this archived copy', countArgument);

program.commandsGroup('Free space:');
withApplyFlags(withPolicyFlags(command('prune', 'preview the sessions that the policy removes', prune)))
  .option('--keep <id...>', 'spare these sessions and their subagents')
  .option('--archive', 'with --apply: archive in place of the trash')
  .option('--backfill', 'with --apply: backfill each session first, and keep any for which that fails')
  .option('--only <part...>', 'tinyagents: any of sessions, run-events, telemetry and tool-calls')
  .addOption(
    new Option('--before <time>', 'tinyagents: a cutoff, as a time or an age such as 30d').conflicts([
      'maxSessions',
      'maxAgeDays',
      'maxSize',
    ]),
  );
withApplyFlags(
  withLeftoverFlags(withPolicyFlags(command('clean', 'preview the dead files outside the sessions', clean))),
);
withApplyFlags(
  command('trim <id>', 'preview cutting a session down to its last messages', withIds(['store'], trim)),
).option('--keep-last <count>', 'how many messages stay', countArgument);
command('compact', "preview giving a database's unused space back to the disk", compact).option('--apply', 'do it');

program.commandsGroup('Undo a removal, or delete for good:');
command('undo', 'restore the last removal', (context) => undo(context));
command('trash', 'list the trash', trash)
  .option('--empty', 'delete all of it for good')
  .option('--restore <id...>', 'put these items back');
command('forget <id...>', 'delete sessions with their copies and index entries', forget).option(
  '--apply',
  'do it; there is no undo',
);

program.commandsGroup('Prune on a schedule:');
withLeftoverFlags(
  withPolicyFlags(command('auto [answer]', 'auto-prune: on (approves the policy), off, later, or approve', auto)),
);
command('sweep', 'preview one scheduled pass: trash expiry, prune and clean', sweep)
  .option('--apply', 'run it')
  .option('--archive', 'archive the sessions that go')
  .option('--if-due', 'prune and clean only if the interval has passed');
command('configure [key=value...]', 'Agent Zero: show or change its own retention settings', configure);

program.commandsGroup('Repair:');
command('reindex [id...]', "rebuild the agent's own indexes, and our search index", withIds(['store'], reindex))
  .option('--metadata-only', 'leave our search index to the next search')
  .option('--snippet-bytes <count>', 'tinyagents: how much of each message is indexed (2000)', countArgument);
command('complete [id...]', 'mark abandoned sessions as completed', withIds(['store'], complete));

program.commandsGroup('Turn history into memories:');
command('backfill', 'preview the lines worth keeping from old sessions', backfill)
  .option('--from <day>', 'the first day, as YYYY-MM-DD or an age such as 30d')
  .option('--to <day>', 'the last day')
  .option('--limit-days <count>', 'the most days in a preview, a digest or one batch (92)', (text) =>
    countArgument(inUnit('days', text)),
  )
  .option('--timezone <zone>', "such as Europe/Paris (default: this machine's)")
  .option('--file <file...>', 'also read these OpenClaw transcripts')
  .option('--trust', 'vouch for the owner marks in those files')
  .option('--digest', 'write only the diary, with facts, reflections and likely rules')
  .option('--apply', 'write the corpus, the diary and the staged memories')
  .option('--one-batch', 'with --apply: stop after one batch')
  .option('--rollback', 'remove all that backfill wrote');
command('memories', 'list the staged memories, best first', memories)
  .option('--limit <count>', 'the most to show (30)', countArgument)
  .option('--accept <id...>', "add these to the project's instructions");

program.commandsGroup('Other:');
command('leave', 'preview removing our trash, pins and records of this store', leave)
  .option('--apply', 'do it')
  .option('--restore-archives', 'first put back the sessions that only the archive has');
program.helpCommand('help [command]', 'show the flags of a command');

async function run(handler: Handler<Job>, flags: Flags, operands: string[]): Promise<void> {
  const cancel = new AbortController();
  // The first Ctrl+C stops at a safe point and reports; a second one kills.
  process.once('SIGINT', () => cancel.abort());
  const showProgress = (text: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  };
  const job = createJob(cancel.signal, (done, total) => showProgress(`${done} of ${total}`));
  const outcome = await handler(job, flags, operands).finally(() => showProgress(''));
  if ('stream' in outcome) {
    for await (const text of outcome.stream) {
      showProgress('');
      if (!process.stdout.write(text)) await once(process.stdout, 'drain');
    }
    return;
  }
  process.stdout.write(`${flags.json ? JSON.stringify(outcome.json) : outcome.lines().join('\n')}\n`);
  process.exitCode = outcome.troubled ? 1 : 0;
}

function fail(error: unknown): void {
  const fromCommander = error instanceof CommanderError;
  if ((fromCommander && error.exitCode === 0) || errorCode(error) === 'EPIPE') return;
  const code = fromCommander ? 'usage' : errorCode(error);
  const message = errorSentence(error);
  const matches = error instanceof AmbiguousId ? error.matches : undefined;
  const lines = [
    `session-keeper: ${oneLine(message)}`,
    ...(matches ?? [])
      .slice(0, MATCHES_SHOWN)
      .map(({ id, title }) => `  ${oneLine(id)}\n    ${oneLine(title() ?? '', 56)}`.trimEnd()),
    ...(matches && matches.length > MATCHES_SHOWN ? [`  …and ${matches.length - MATCHES_SHOWN} more`] : []),
  ];
  if (!fromCommander) process.stderr.write(`${lines.join('\n')}\n`);
  if (process.argv.includes('--json'))
    process.stdout.write(`${JSON.stringify({ error: { code, message, matches: matches?.map(({ id }) => id) } })}\n`);
  process.exitCode = code === 'usage' ? 2 : 1;
}

// Piping into `head` closes the pipe early, which is no failure.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') throw error;
});
program.parseAsync().catch(fail);
