import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import { CLI } from '../support/cli';
import { scratchFolder } from '../support/scratch';
import { compare, print, timedCli, timedInShell, values } from './measuring';

/** A scratch copy of the Claude Code home that `--claude-home` names, and the user's home around it. */
export function realHome(): { home: string; root: string } | undefined {
  const given = values['claude-home'];
  if (!given) return void print('not run: give --claude-home with a folder of real logs', '');
  const home = scratchFolder();
  execFileSync('cp', ['-a', path.resolve(process.env.INIT_CWD ?? '.', given), path.join(home, '.claude')]);
  return { home, root: path.join(home, '.claude') };
}

/** agentsview's command, with a data folder of its own. */
export const agentsviewIn = (home: string): string[] => [
  ...['env', '-i', `PATH=${process.env.PATH}`, `HOME=${home}`, `AGENTSVIEW_DATA_DIR=${scratchFolder()}`],
  ...['AGENTSVIEW_TELEMETRY_ENABLED=0', 'AGENTSVIEW_DISABLE_UPDATE_CHECK=1', values.agentsview!],
];
export const EVERY_KIND = ['--include-automated', '--include-children', '--include-one-shot'];

export async function realList(): Promise<void> {
  const real = values.agentsview ? realHome() : void print('not run: give --agentsview with its command', '');
  if (!real) return;
  const agentsview = agentsviewIn(real.home);
  await timedInShell(...agentsview, 'sync');
  await timedInShell(...agentsview, 'daemon', 'start');
  try {
    const { length } = (await timedCli(real.root, 'list')).json.sessions as unknown[];
    assert.ok(length > 0);
    await compare(
      `a second list of ${length} sessions, start included / agentsview's server`,
      'at most 1',
      15,
      async () => [
        await timedInShell(process.execPath, CLI, '--dir', real.root, 'list'),
        await timedInShell(...agentsview, 'session', 'list', ...EVERY_KIND),
      ],
    );
  } finally {
    await timedInShell(...agentsview, 'daemon', 'stop');
  }
}
