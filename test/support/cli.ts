import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { PROJECT } from './scratch';

export const CLI = path.join(PROJECT, 'dist/cli.js');
/** What `CLI` loads for a real command. A process that runs many commands evaluates it afresh for each. */
export const CLI_MAIN = path.join(PROJECT, 'dist/cli-main.js');

/** Another user may not be able to read the checkout, so gets a copy of the build. */
function copyOfCli(): string {
  fs.cpSync(path.dirname(CLI), path.join(process.env.HOME!, 'dist'), { recursive: true });
  return path.join(process.env.HOME!, 'dist/cli.js');
}

type Printed = { status: number | null; stdout: string; stderr: string };

/** See `resident-cli.cjs`. */
function startResident(): (args: string[]) => Printed {
  const { port1: answers, port2: port } = new MessageChannel();
  const signal = new Int32Array(new SharedArrayBuffer(4));
  const options = {
    workerData: { cli: CLI_MAIN, port, signal },
    transferList: [port],
    execArgv: [],
  };
  const relay = new Worker(path.join(__dirname, 'resident-cli.cjs'), options);
  relay.unref();
  return (args) => {
    Atomics.store(signal, 0, 0);
    relay.postMessage({ args, env: { ...process.env }, cwd: process.cwd() });
    Atomics.wait(signal, 0, 0);
    const { status, stdout, stderr } = receiveMessageOnPort(answers)!.message;
    return { status, stdout, stderr };
  };
}

let resident: ReturnType<typeof startResident> | undefined;

/** A command gets a process of its own only where that is the point: as another user, or with something preloaded. */
export function runCli(args: string[], uid?: number): Printed {
  const { OWN_PROCESSES, LD_PRELOAD, NODE_OPTIONS } = process.env;
  if (uid === undefined && process.platform === 'linux' && !OWN_PROCESSES && !LD_PRELOAD && !NODE_OPTIONS)
    return (resident ??= startResident())(args);
  const { status, stdout, stderr } = spawnSync(process.execPath, [uid === undefined ? CLI : copyOfCli(), ...args], {
    uid,
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  return { status, stdout, stderr };
}

/** In a real terminal, which Linux's `script` provides. Types `keys` at the first question. */
export async function cliInTerminal(args: string[], keys: string) {
  const line = [process.execPath, CLI, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  const child = spawn('script', ['--quiet', '--return', '--command', `exec ${line}`, '/dev/null']);
  let shown = '';
  child.stdout.on('data', (text) => {
    const wasAsked = shown.includes('[y/N]');
    shown += text;
    if (!wasAsked && shown.includes('[y/N]')) child.stdin.write(keys);
  });
  const [status] = await once(child, 'close');
  return { status, shown };
}

/** Runs the built command line on a workspace, and returns its JSON with the exit code as `exit`. */
export function cli({ workspace, uid }: { workspace: string; uid?: number }, ...args: string[]) {
  const { status, stdout, stderr } = runCli(['--dir', workspace, '--json', ...args], uid);
  if (!stdout) throw new Error(`No output, exit ${status}: ${stderr}`);
  return { ...JSON.parse(stdout), exit: status };
}

export const idsOf = (things: { id: string }[]): string[] => things.map(({ id }) => id).sort();
