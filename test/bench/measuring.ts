import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import which from 'which';
import { KeeperClient } from '../../src/worker/client';
import { PROJECT, scratchFolder } from '../support/scratch';

export const MB = 1024 * 1024;
export const { values } = parseArgs({
  options: {
    samples: { type: 'string' },
    only: { type: 'string' },
    'claude-home': { type: 'string' },
    gigabytes: { type: 'string', default: '5' },
    slow: { type: 'boolean' },
  },
});

export const freshData = (): string => (process.env.SESSION_KEEPER_HOME = scratchFolder());

export const print = (what: string, figure: string, target = ''): void =>
  console.log(`  ${what.padEnd(76)}${figure.padStart(12)}  ${target}`);

/** Another program's command, with an empty environment and this home. Nothing if it is not on the `PATH`. */
export function peer(name: string, home: string, ...variables: string[]): string[] | undefined {
  const program = which.sync(name, { nothrow: true });
  if (!program) return void print(`not run: ${name} is not on the PATH`, '');
  return ['env', '-i', `PATH=${process.env.PATH}`, `HOME=${home}`, ...variables, program];
}

export const median = (times: number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1];
export const ms = (time: number): string => (time < 2000 ? `${time.toFixed(0)} ms` : `${(time / 1000).toFixed(1)} s`);

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export async function medianOf(runs: number, work: (run: number) => Promise<number>): Promise<number> {
  const times = [];
  for (let run = 0; run < runs; run++) times.push(await work(run));
  return median(times);
}

export async function withWorker(
  name: string | undefined,
  target: string,
  work: (client: KeeperClient) => Promise<void>,
): Promise<void> {
  const client = new KeeperClient(path.join(PROJECT, 'dist/worker.js'), console.error);
  await client.keepAlive(() => work(client));
  const peak =
    process.platform === 'linux' && /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${client.pid}/status`, 'utf8'));
  if (name) print(`peak memory, ${name}`, peak ? `${(Number(peak[1]) / 1024).toFixed(0)} MB` : 'not measured', target);
  client.dispose();
}

/** Runs ours and the baseline in turn, so that both meet the same load, and prints the median of their ratios. */
export async function compare(
  what: string,
  target: string,
  runs: number,
  pair: (run: number) => Promise<[ours: number, baseline: number]>,
): Promise<void> {
  const pairs = [];
  for (let run = 0; run < runs; run++) pairs.push(await pair(run));
  const [ours, baseline] = [0, 1].map((side) => ms(median(pairs.map((times) => times[side]))));
  print(`${what} (${ours} / ${baseline})`, median(pairs.map(([a, b]) => a / b)).toFixed(2), target);
}

/** The command line's time and peak memory. */
export async function timedCli(
  workspace: string,
  ...args: string[]
): Promise<{ time: number; peak: string; json: Record<string, never> }> {
  const report = path.join(scratchFolder(), 'report.cjs');
  fs.writeFileSync(report, 'process.on("exit", () => console.error(process.resourceUsage().maxRSS))');
  const started = performance.now();
  const { stdout, stderr } = spawnSync(
    process.execPath,
    ['--require', report, path.join(PROJECT, 'dist/cli.js'), '--dir', workspace, '--json', ...args],
    { encoding: 'utf8', maxBuffer: 2 ** 30 },
  );
  return {
    time: performance.now() - started,
    peak: `${(Number(stderr) / 1024).toFixed(0)} MB`,
    json: JSON.parse(stdout),
  };
}

/** Timed by a shell, since starting a program from this large process would add to the baseline. */
export async function timedInShell(...command: string[]): Promise<number> {
  const script = 'TIMEFORMAT=%3R; time "$@" >/dev/null 2>&1';
  const { status, stderr } = spawnSync('bash', ['-c', script, '-', ...command], {
    env: { ...process.env, LC_NUMERIC: 'C' },
  });
  assert.equal(status, 0, `${command[0]} failed`);
  return Number(stderr) * 1000;
}
