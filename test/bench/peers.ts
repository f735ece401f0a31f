import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { DAY } from '../../src/core/times';
import { indexBytes } from '../../src/keeper/records/index-files';
import { CLI } from '../support/cli';
import { targetOf } from '../support/keeper';
import { bytesUnder, scratchFolder, writeFile } from '../support/scratch';
import { againstRestic } from './archive';
import {
  compare,
  freshData,
  MB,
  ms,
  peer,
  print,
  timed,
  timedCli,
  timedInShell,
  values,
  withWorker,
} from './measuring';

// Each peer does what it is for, on the same real logs as we. A ratio is our time over its time.

const AIM = 'at most 0.5';
const [COMMON, RARE] = ['error', 'quaggas'];
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const EVERY_KIND = ['--include-automated', '--include-children', '--include-one-shot'];
const caller = { frontEnd: 'editor' } as const;

const scopeOf = (root: string) => ({ first: [targetOf({ kind: 'claude-code', root, workspace: root })] });
const command = (root: string, ...args: string[]) => timedInShell(process.execPath, CLI, '--dir', root, ...args);

/** A scratch copy of the Claude Code home that `--claude-home` names. */
function realHome(): string | undefined {
  const given = values['claude-home'];
  if (!given) return void print('not run: give --claude-home with a folder of real logs', '');
  const root = path.join(scratchFolder(), '.claude');
  execFileSync('cp', ['-a', `${path.resolve(process.env.INIT_CWD ?? '.', given)}/.`, root]);
  return root;
}

/** Adds the one session that has the rare word. */
function addRareWord(root: string): void {
  const sessionId = '00000000-0000-4000-8000-000000000000';
  const message = { role: 'user', content: RARE };
  const prompt = { type: 'user', uuid: sessionId, sessionId, cwd: '/rare', timestamp: new Date(), message };
  writeFile(path.join(root, 'projects/-rare', `${sessionId}.jsonl`), `${JSON.stringify(prompt)}\n`);
}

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

/** Our index is warm. The editor's query is what each keystroke costs once the search box is open. */
async function compareSearches(root: string, name: string, runs: number, theirs: (word: string) => string[]) {
  assert.equal(((await timedCli(root, 'search', RARE)).json.hits as unknown[]).length, 1);
  await withWorker(undefined, '', async (client) => {
    await client.call('prepareSearch', caller, scopeOf(root));
    for (const [kind, text] of Object.entries({ common: COMMON, rare: RARE })) {
      await compare(`search for a ${kind} word / ${name}`, AIM, runs, async () => [
        await command(root, 'search', text),
        await timedInShell(...theirs(text)),
      ]);
      await compare(`the editor's query for it / ${name}`, AIM, runs, async () => [
        await timed(() => client.call('search', caller, { ...scopeOf(root), text, limit: 20 })),
        await timedInShell(...theirs(text)),
      ]);
    }
  });
}

async function againstAgentsview(root: string): Promise<void> {
  const [home, data] = [path.dirname(root), path.join(scratchFolder(), 'data')];
  const offline = ['AGENTSVIEW_TELEMETRY_ENABLED=0', 'AGENTSVIEW_DISABLE_UPDATE_CHECK=1'];
  const agentsview = peer('agentsview', home, `AGENTSVIEW_DATA_DIR=${data}`, ...offline);
  if (!agentsview) return;
  const stop = () => timedInShell(...agentsview, 'daemon', 'stop');
  let slowest = 0;
  await compare('the first search / agentsview sync', AIM, 3, async () => {
    const { firstHit, whole } = await firstSearch(root);
    slowest = Math.max(slowest, firstHit);
    fs.rmSync(data, { recursive: true, force: true });
    // A sync starts the server too.
    return [whole, await timedInShell(...agentsview, 'sync').finally(stop)];
  });
  print('its first hit, at the latest', ms(slowest), 'under 2 s');
  printIndexSize(root);
  print("agentsview's database", `${(bytesUnder(data) / MB).toFixed(1)} MB`);

  try {
    await timedInShell(...agentsview, 'daemon', 'start');
    await compareSearches(root, "agentsview's server", 11, (word) => [
      ...agentsview,
      'session',
      'search',
      word,
      ...EVERY_KIND,
    ]);
    await compare("a second list / agentsview's server", AIM, 11, async () => [
      await command(root, 'list'),
      await timedInShell(...agentsview, 'session', 'list', ...EVERY_KIND),
    ]);
  } finally {
    await stop();
  }
}

async function againstRipgrep(root: string, runs: number): Promise<void> {
  const rg = peer('rg', path.dirname(root));
  if (rg)
    await compareSearches(root, 'rg -il', runs, (word) => [
      ...rg,
      '--no-ignore',
      '-il',
      word,
      path.join(root, 'projects'),
    ]);
}

/** With nothing learnt yet, and then again. */
async function compareTwice(root: string, ours: string, name: string, theirs: string[]): Promise<void> {
  for (const run of ['first', 'second'])
    await compare(`a ${run} ${ours} / ${name}`, AIM, 5, async () => {
      if (run === 'first') freshData();
      return [await command(root, ours), await timedInShell(...theirs)];
    });
}

export async function peers(): Promise<void> {
  const root = realHome();
  if (!root) return;
  addRareWord(root);
  await againstAgentsview(root);
  await againstRipgrep(root, 11);
  const ccusage = peer('ccusage', path.dirname(root));
  if (ccusage) await compareTwice(root, 'list', 'ccusage session', [...ccusage, 'claude', 'session', '--offline']);
  const du = peer('du', path.dirname(root));
  if (du) await compareTwice(root, 'status', 'du -s', [...du, '-s', root]);
  await againstRestic(root, { time: AIM, size: 'at most 0.9' });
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
  const root = realHome();
  if (!root) return;
  repeatProjects(path.join(root, 'projects'), Number(values.gigabytes) * 1024 * MB);
  addRareWord(root);
  const { firstHit, whole } = await firstSearch(root);
  print('the first search: its first hit', ms(firstHit), 'under 2 s');
  print('the first search: its end', ms(whole));
  printIndexSize(root);
  print('peak memory of a later search', (await timedCli(root, 'search', RARE)).peak);
  await againstRipgrep(root, 5);
}
