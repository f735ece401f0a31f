import { spawnSync } from 'node:child_process';
import { Command } from '@commander-js/extra-typings';
import { describeResumption } from '../../core/wording/summaries';
import { agentShell } from '../../system/windows';
import { onSessions } from '../named-sessions';

export const resume = new Command('resume')
  .arguments('<id>')
  .description('go on with a session in its agent, after putting back whatever is missing')
  .option('--print', 'print the command instead of running it, as --json does too')
  .action(
    onSessions({ among: ['store', 'trash', 'archive'] }, async ({ call, owner, flags }, [id = ''], { print }) => {
      const { commandInFolder, ...json } = await call('prepareResume', { id });
      // Standard output holds the command alone, so that a shell can run it.
      const note = describeResumption(json, owner);
      if (note && !flags.json) process.stderr.write(`${note}\n`);
      if (print ?? flags.json) return { json, verbatim: commandInFolder };
      const { status, error } = spawnSync(commandInFolder, { shell: agentShell() ?? true, stdio: 'inherit' });
      if (error) throw error;
      return { json, troubled: status !== 0 };
    }),
  );
