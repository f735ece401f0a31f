import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import { KeeperClient } from '../../src/worker/client';
import { PROJECT } from '../support/scratch';

export const MB = 1024 * 1024;
export const { values } = parseArgs({
  options: { samples: { type: 'string' }, only: { type: 'string' }, slow: { type: 'boolean' } },
});

export const print = (what: string, figure: string, target = ''): void =>
  console.log(`  ${what.padEnd(52)}${figure.padStart(12)}  ${target}`);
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
  name: string,
  target: string,
  work: (client: KeeperClient) => Promise<void>,
): Promise<void> {
  const client = new KeeperClient(path.join(PROJECT, 'dist/worker.js'), console.error);
  await client.keepAlive(() => work(client));
  const peak =
    process.platform === 'linux' && /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${client.pid}/status`, 'utf8'));
  print(`peak memory, ${name}`, peak ? `${(Number(peak[1]) / 1024).toFixed(0)} MB` : 'not measured', target);
  client.dispose();
}
