#!/usr/bin/env node
import { once } from 'node:events';
import { Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { errorCode, errorSentence } from '../core/errors';
import type { Job } from '../core/job';
import { oneLine } from '../core/text';
import type { Context } from '../keeper/context';
import { createJob } from '../system/jobs';
import {
  countArgument,
  flagsOf,
  timeArgument,
  withApplyFlags,
  withCommonFlags,
  withLeftoverFlags,
  withPolicyFlags,
  type Flags,
} from './flags';
import { archive, forget, keepEverything, listArchived, restore } from './archiving';
import { backfill, memories } from './backfilling';
import { contextFor } from './choosing';
import { compact, trim } from './databases';
import { search, show } from './finding';
import { complete, configure, pin, reindex, unpin } from './keeping';
import { leave } from './leaving';
import type { Outcome, Stream } from './output';
import { history, list, status } from './reading';
import { clean, prune, trash, undo } from './removing';
import { auto, sweep } from './sweeping';

type Handler<Scope> = (scope: Scope, flags: Flags, operands: string[]) => Promise<Outcome | Stream>;

const program = withCommonFlags(new Command('session-keeper'))
  .description('Looks after the history that coding agents leave on disk.')
  .version(version)
  .configureHelp({ showGlobalOptions: true })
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

command('list', 'list the sessions', (context, flags) =>
  flags.archived ? listArchived(context) : list(context),
).option('--archived', 'list the archive');
withPolicyFlags(command('status', 'show the size, the free disk and what a prune would free', status));
withApplyFlags(withPolicyFlags(command('prune', 'preview the sessions that the policy removes', prune)))
  .option('--keep <id...>', 'spare these sessions and their subagents')
  .option('--archive', 'with --apply: archive in place of the trash')
  .option('--backfill', 'with --apply: backfill each session first, and keep any for which that fails')
  .option('--only <part...>', 'tinyagents: any of sessions, run-events, telemetry and tool-calls')
  .addOption(
    new Option('--before <time>', 'tinyagents: an exact cutoff')
      .argParser(timeArgument)
      .conflicts(['maxSessions', 'maxAgeDays', 'maxSize']),
  );
withApplyFlags(
  withLeftoverFlags(withPolicyFlags(command('clean', 'preview the dead files outside the sessions', clean))),
);
withLeftoverFlags(
  withPolicyFlags(command('auto [answer]', 'auto-prune: on (approves the policy), off, later, or approve', auto)),
);
command('sweep', 'preview one scheduled pass: trash expiry, prune and clean', sweep)
  .option('--apply', 'run it')
  .option('--archive', 'archive the sessions that go')
  .option('--if-due', 'prune and clean only if the interval has passed');
command('configure [key=value...]', 'Agent Zero: show or change its own retention settings', configure);
command('history', 'show what was removed, restored or has vanished', history).option(
  '--limit <count>',
  'only the latest entries',
  countArgument,
);
command('undo', 'restore the last removal', (context) => undo(context));
command('trash', 'list the trash', trash)
  .option('--empty', 'delete all of it for good')
  .option('--restore <id...>', 'put these items back');
command('pin [id...]', 'protect sessions from every removal', pin)
  .option('--reason <text>', 'why')
  .option('--at-risk', 'all work that the agent would delete at its next start');
command('unpin <id...>', 'remove pins', unpin).option('--force', "remove the agent's own blocker pin too");
command('reindex [id...]', "rebuild the agent's own indexes, and our search index", reindex)
  .option('--metadata-only', 'leave our search index to the next search')
  .option('--snippet-bytes <count>', 'tinyagents: how much of each message is indexed (2000)', countArgument);
withApplyFlags(command('trim <id>', 'preview cutting a session down to its last messages', trim)).option(
  '--keep-last <count>',
  'how many messages stay',
  countArgument,
);
command('compact', "preview giving a database's unused space back to the disk", compact).option('--apply', 'do it');
command('complete [id...]', 'mark abandoned sessions as completed', complete);

freeCommand('search <text...>', 'search every known store and its archive', search).option(
  '--limit <count>',
  'the most hits to show (20)',
  countArgument,
);
freeCommand('show <id>', 'print a transcript', show)
  .option('--markdown', 'as Markdown')
  .option('--raw <byte>', "only the log's line at this offset", countArgument)
  .option('--generation <number>', 'this archived copy', countArgument);
command('archive <id...>', 'move sessions and their subagents into the archive', archive).option(
  '--include-tracked',
  'also take what git tracks',
);
command('restore <id...>', 'put archived sessions back', restore)
  .option('--with-resume', "also put back the agent's resume file")
  .option('--generation <number>', 'this archived copy', countArgument);
command('keep-everything <on|off>', 'keep an archived copy of every session that holds work', keepEverything);
command('forget <id...>', 'delete sessions with their copies and index entries', forget).option(
  '--apply',
  'do it; there is no undo',
);

command('backfill', 'preview the lines worth keeping from old sessions', backfill)
  .option('--from <day>', 'the first day, as YYYY-MM-DD')
  .option('--to <day>', 'the last day')
  .option('--limit-days <count>', 'the most days in a preview, a digest or one batch (92)', countArgument)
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
command('leave', 'preview removing our trash, pins and records of this store', leave)
  .option('--apply', 'do it')
  .option('--restore-archives', 'first put back the sessions that only the archive has');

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
  if (!fromCommander) process.stderr.write(`session-keeper: ${oneLine(message)}\n`);
  if (process.argv.includes('--json')) process.stdout.write(`${JSON.stringify({ error: { code, message } })}\n`);
  process.exitCode = code === 'usage' ? 2 : 1;
}

// Piping into `head` closes the pipe early, which is no failure.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') throw error;
});
program.parseAsync().catch(fail);
