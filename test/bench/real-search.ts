import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import which from 'which';
import { DAY } from '../../src/core/times';
import { indexBytes } from '../../src/keeper/records/index-files';
import { CLI } from '../support/cli';
import { targetOf } from '../support/keeper';
import { bytesUnder, scratchFolder, writeFile } from '../support/scratch';
import { compare, MB, ms, print, timed, timedCli, timedInShell, values, withWorker } from './measuring';
import { agentsviewIn, EVERY_KIND, realHome } from './real-logs';

const [COMMON, NOWHERE, RARE] = ['error', 'zzzzqqqq', 'quaggas'];
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const caller = { frontEnd: 'editor' } as const;

const freshData = (): void => void (process.env.SESSION_KEEPER_HOME = scratchFolder());
const scopeOf = (root: string) => ({ first: [targetOf({ kind: 'claude-code', root, workspace: root })] });
const command = (root: string, word: string) => timedInShell(process.execPath, CLI, '--dir', root, 'search', word);

/** A first search as a person runs it: when its first hit is printed, and when it ends. */
async function firstSearch(root: string): Promise<{ firstHit: number; whole: number }> {
  freshData();
  const started = performance.now();
  const child = spawn(process.execPath, [CLI, '--dir', root, 'search', COMMON]);
  let firstHit = NaN;
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text: Buffer) => {
      if (text.includes('session-keeper show')) firstHit ||= performance.now() - started;
    });
  assert.deepEqual([(await once(child, 'close'))[0], firstHit > 0], [0, true]);
  return { firstHit, whole: performance.now() - started };
}

function printIndexSize(root: string): void {
  const [index, logs] = [indexBytes(process.env.SESSION_KEEPER_HOME!), bytesUnder(path.join(root, 'projects'))];
  print(`the index of ${(logs / MB).toFixed(0)} MB of logs`, `${(index / MB).toFixed(1)} MB`);
}

export async function realSearch(): Promise<void> {
  const real = values.agentsview ? realHome() : void print('not run: give --agentsview with its command', '');
  if (!real) return;
  const { home, root } = real;
  let [agentsview, slowest] = [agentsviewIn(home), 0];
  await compare("the first search / agentsview's first sync", 'at most 0.25', 3, async () => {
    const { firstHit, whole } = await firstSearch(root);
    [agentsview, slowest] = [agentsviewIn(home), Math.max(slowest, firstHit)];
    // A sync starts the server too.
    const sync = await timedInShell(...agentsview, 'sync');
    await timedInShell(...agentsview, 'daemon', 'stop');
    return [whole, sync];
  });
  print('its first hit, at the latest', ms(slowest), 'under 2 s');
  printIndexSize(root);

  await timedInShell(...agentsview, 'daemon', 'start');
  const theirs = (word: string) => timedInShell(...agentsview, 'session', 'search', word, ...EVERY_KIND);
  await withWorker('searching', '', async (client) => {
    await client.call('prepareSearch', caller, scopeOf(root));
    for (const text of [COMMON, NOWHERE]) {
      await compare(`the command for "${text}" / agentsview's server`, 'at most 1', 15, async () => [
        await command(root, text),
        await theirs(text),
      ]);
      await compare(`the editor's query for "${text}" / agentsview's server`, 'at most 0.5', 15, async () => [
        await timed(() => client.call('search', caller, { ...scopeOf(root), text, limit: 20 })),
        await theirs(text),
      ]);
    }
  }).finally(() => timedInShell(...agentsview, 'daemon', 'stop'));
}

/** Adds the projects again and again, under new ids and each time a day older. */
function repeatProjects(projects: string, bytes: number): void {
  const copies = Math.ceil(bytes / bytesUnder(projects));
  for (const name of fs.readdirSync(projects, { recursive: true }) as string[]) {
    const stats = fs.statSync(path.join(projects, name));
    if (!stats.isFile()) continue;
    const content = fs.readFileSync(path.join(projects, name));
    const ids = Array.from(content.toString('latin1').matchAll(UUID), ({ index }) => index);
    for (let copy = 1; copy < copies; copy++) {
      const mark = copy.toString(16).padStart(4, '0');
      for (const at of ids) content.write(mark, at);
      const renamed = name.replace(UUID, (id) => mark + id.slice(4)).replace(path.sep, `-${mark}${path.sep}`);
      const time = new Date(stats.mtimeMs - copy * DAY);
      fs.utimesSync(writeFile(path.join(projects, renamed), content), time, time);
    }
  }
}

export async function largeSearch(): Promise<void> {
  const real = which.sync('rg', { nothrow: true }) ? realHome() : void print('not run: ripgrep is not installed', '');
  if (!real) return;
  const { root } = real;
  const projects = path.join(root, 'projects');
  repeatProjects(projects, Number(values.gigabytes) * 1024 * MB);
  const sessionId = '00000000-0000-4000-8000-000000000000';
  const prompt = { type: 'user', sessionId, cwd: '/rare', message: { role: 'user', content: RARE } };
  writeFile(path.join(projects, '-rare', `${sessionId}.jsonl`), `${JSON.stringify(prompt)}\n`);

  const { firstHit, whole } = await firstSearch(root);
  print('the first search: its first hit', ms(firstHit), 'under 2 s');
  print('the first search: its end', ms(whole));
  printIndexSize(root);
  const { json, peak } = await timedCli(root, 'search', RARE);
  assert.equal((json.hits as unknown[]).length, 1);
  print('peak memory of a later search', peak);

  const rg = () => timedInShell('rg', '--no-ignore', '-il', RARE, projects);
  await compare('the command for a rare word / rg -il', 'at most 0.5', 5, async () => [
    await command(root, RARE),
    await rg(),
  ]);
  await withWorker('searching', '', async (client) => {
    await client.call('prepareSearch', caller, scopeOf(root));
    await compare("the editor's query for it / rg -il", 'at most 0.5', 5, async () => [
      await timed(() => client.call('search', caller, { ...scopeOf(root), text: RARE, limit: 20 })),
      await rg(),
    ]);
  });
}
