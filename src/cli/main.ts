import { Command, CommanderError } from '@commander-js/extra-typings';
import { version } from '../../package.json';
import { errorCode, errorSentence } from '../core/errors';
import { AmbiguousId } from '../core/id-matching';
import { oneLine } from '../core/text';
import { archive, keepEverything } from './commands/archive';
import { auto, configure } from './commands/auto-prune';
import { backfill, memories } from './commands/backfill';
import { check, setup } from './commands/check';
import { compact, trim } from './commands/database';
import { exportSessions } from './commands/export';
import { forget } from './commands/forget';
import { free } from './commands/free';
import { importFolder } from './commands/import';
import { leave } from './commands/leave';
import { list } from './commands/list';
import { mirror } from './commands/mirror';
import { pin, unpin } from './commands/pin';
import { clean, prune } from './commands/prune';
import { relink } from './commands/relink';
import { complete, reindex } from './commands/repair';
import { restore } from './commands/restore';
import { resume } from './commands/resume';
import { search } from './commands/search';
import { show } from './commands/show';
import { history, status } from './commands/status';
import { stores } from './commands/stores';
import { sweep } from './commands/sweep';
import { timer, unlessLocked } from './commands/timer';
import { trash, undo } from './commands/trash';
import { verify } from './commands/verify';
import { timeArgument } from './flags';
import { complain } from './output';

const COMMANDS = {
  'Everyday:': [setup, check, list, search, show, resume, pin, restore, status, free, prune, undo],
  'More on history:': [stores, exportSessions, history],
  'More on keeping:': [unpin, keepEverything, archive, verify, mirror, importFolder, relink],
  'More on removing:': [clean, trim, compact, trash, forget],
  'Copy and prune on a schedule:': [auto, sweep, timer, configure],
  'Repair:': [reindex, complete],
  'Turn history into memories:': [backfill, memories],
  'Other:': [leave],
};
const MATCHES_SHOWN = 10;

const program = new Command('session-keeper');
program
  .description('Looks after the history that coding agents leave on disk.')
  .option('--dir <folder>', 'the folder that holds the store (default: the nearest, from here upwards)')
  .option('--kind <kind>', 'which store, where the folder holds several')
  .option('--now <time>', 'act as if it were this time', timeArgument)
  .option('--json', 'print one JSON object')
  .addOption(unlessLocked)
  .version(version)
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', '\nAn id can be a unique beginning or end of one, or "latest".')
  .exitOverride();
for (const [heading, commands] of Object.entries(COMMANDS)) {
  program.commandsGroup(heading);
  for (const command of commands) program.addCommand(command.copyInheritedSettings(program));
}
program.helpCommand('help [command]', 'show the flags of a command');

function fail(error: unknown): void {
  const fromCommander = error instanceof CommanderError;
  if ((fromCommander && error.exitCode === 0) || errorCode(error) === 'EPIPE') return;
  const code = fromCommander ? 'usage' : errorCode(error);
  const message = errorSentence(error);
  const matches = error instanceof AmbiguousId ? error.matches : undefined;
  const shown = (matches ?? []).slice(0, MATCHES_SHOWN);
  const lines = shown.map(({ id, title }) => `  ${oneLine(id)}\n    ${oneLine(title() ?? '', 56)}`.trimEnd());
  if (matches && matches.length > shown.length) lines.push(`  …and ${matches.length - shown.length} more`);
  if (!fromCommander) complain([oneLine(message), ...lines].join('\n'));
  if (process.argv.includes('--json'))
    process.stdout.write(`${JSON.stringify({ error: { code, message, matches: matches?.map(({ id }) => id) } })}\n`);
  process.exitCode = code === 'usage' ? 2 : 1;
}

// Piping into `head` closes the pipe early, which is no failure.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') throw error;
});
program.parseAsync().catch(fail);
