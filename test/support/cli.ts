import { spawnSync } from 'node:child_process';
import * as path from 'node:path';
import { PROJECT } from './scratch';

export const CLI = path.join(PROJECT, 'dist/cli.js');

export function runCli(args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  return { status, stdout, stderr };
}

/** Runs the built command line on a workspace, and returns its JSON with the exit code as `exit`. */
export function cli({ workspace }: { workspace: string }, ...args: string[]) {
  const { status, stdout, stderr } = runCli(['--dir', workspace, '--json', ...args]);
  if (!stdout) throw new Error(`No output, exit ${status}: ${stderr}`);
  return { ...JSON.parse(stdout), exit: status };
}

export const idsOf = (things: { id: string }[]): string[] => things.map(({ id }) => id).sort();
