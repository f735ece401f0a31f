import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { PROJECT } from './scratch';

export const CLI = path.join(PROJECT, 'dist/cli.js');

/** Another user may not be able to read the checkout, so gets a copy of the build. */
function copyOfCli(): string {
  fs.cpSync(path.dirname(CLI), path.join(process.env.HOME!, 'dist'), { recursive: true });
  return path.join(process.env.HOME!, 'dist/cli.js');
}

export function runCli(args: string[], uid?: number) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [uid === undefined ? CLI : copyOfCli(), ...args], {
    uid,
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  return { status, stdout, stderr };
}

/** Runs the built command line on a workspace, and returns its JSON with the exit code as `exit`. */
export function cli({ workspace, uid }: { workspace: string; uid?: number }, ...args: string[]) {
  const { status, stdout, stderr } = runCli(['--dir', workspace, '--json', ...args], uid);
  if (!stdout) throw new Error(`No output, exit ${status}: ${stderr}`);
  return { ...JSON.parse(stdout), exit: status };
}

export const idsOf = (things: { id: string }[]): string[] => things.map(({ id }) => id).sort();
