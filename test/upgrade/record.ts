import assert from 'node:assert/strict';
import { execFileSync, fork } from 'node:child_process';
import { on, once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { AgentZeroHome, idOf } from '../support/agent-zero-store';
import { HermesHome } from '../support/hermes-store';
import { readJson, removeScratchFolders, scratchEnvironment, scratchFolder, writeFile } from '../support/scratch';
import { daysAgo, TinyStore } from '../support/tinyagents-store';
import { DAY, TestStore, writeResumeFile } from '../support/vtcode-store';
import {
  commandsOf,
  filesIn,
  FIXTURE,
  flagsOf,
  FOLDERS,
  ORIGINALS,
  play,
  RELEASED,
  settingsOf,
  sha256,
  WRITTEN_AT,
  type Kind,
} from './fixture';

// Records what a release stores and prints: tsx test/upgrade/record.ts <the release's dist folder>
// It needs GNU tar. What it wrote stands for a release that people have, so it is never run to make a test pass.

if (!process.argv[2]) throw new Error("Give the path of a release's dist folder.");
const dist = path.resolve(process.argv[2]);
const cli = path.join(dist, 'cli.js');
const home = scratchFolder();
Object.assign(process.env, scratchEnvironment(home));

// A date in the past makes the fixture old from its first day, so a test that leans on the present fails at once.
const start = Date.parse(WRITTEN_AT);
const behind = Date.now() - start;
const setClock = [
  '--require',
  writeFile(path.join(home, 'clock.cjs'), `const { now } = Date; Date.now = () => now() - ${behind};`),
];
Date.now = () => start;

const originals: Record<string, unknown> = {};

/** The writers leave some files with the real time. */
function backdate(folder: string): void {
  for (const name of fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    const file = path.join(folder, name);
    if (fs.statSync(file).mtimeMs > start + DAY) fs.utimesSync(file, start / 1000 - 3600, start / 1000 - 3600);
  }
}

function release({ workspace }: { workspace: string }, ...args: string[]): void {
  backdate(workspace);
  execFileSync(process.execPath, [...setClock, cli, '--dir', workspace, ...args], { stdio: 'inherit' });
}

/** Only the editor records its settings, which it does through the worker. */
async function openInEditor({ root }: TestStore, settings: object): Promise<void> {
  const worker = fork(path.join(dist, 'worker.js'), { execArgv: setClock, serialization: 'advanced' });
  const target = { store: { kind: 'vtcode', root, name: 'shop' }, frontEnd: 'editor', trusted: true, ...settings };
  worker.send({ type: 'call', id: 1, operation: 'overview', target, request: {} });
  for await (const [{ type, message }] of on(worker, 'message')) {
    assert.notEqual(type, 'error', message);
    if (type === 'result') break;
  }
  worker.disconnect();
  await once(worker, 'exit');
}

async function writeVtCode(): Promise<void> {
  const store = new TestStore(path.join(home, FOLDERS.vtcode));
  const add = (name: string, daysOld: number, ...prompts: string[]): string =>
    store.add({ id: `session-${name}`, daysOld, turns: prompts.map((prompt) => ({ prompt })) });
  const note = (name: string, file: string): void => {
    backdate(store.root);
    originals[name] = filesIn(file);
  };
  const addLeftover = (day: string): string =>
    writeFile(path.join(store.root, `logs/trajectory-${day}T000000Z.jsonl`), '{"kind":"route"}\n', start - 50 * DAY);

  const turn = {
    prompt: 'Always use pnpm in this repository, never npm.',
    command: 'ls',
    output: 'cart.ts',
    changedFile: 'cart.ts',
  };
  const pinned = store.add({ id: 'session-pinned', daysOld: 14, turns: [turn] });
  store.add({ parent: pinned, daysOld: 14, turns: [{ prompt: 'Explore the cart' }] });
  const shelved = add('shelved', 3, 'Remember that we deploy from the quokka branch.', 'Grüße, 世界');
  fs.chmodSync(writeFile(store.file(shelved, 'derived/tool.bin'), Buffer.from([0, 255, 13, 10])), 0o750);
  const resumable = add('resumable', 4, 'Rename the basket');
  const resumeFile = writeResumeFile(resumable, [['Rename the basket', 'Done.']]);
  backdate(path.dirname(resumeFile));
  const trashed = add('trashed', 20, 'Tidy the checkout');
  add('spared', 15, 'Draft the invoice');
  for (const id of [shelved, resumable, trashed]) note(id, store.file(id));
  note('resume file', resumeFile);
  note('leftover', addLeftover('20250110'));

  await openInEditor(store, { limits: { maxAgeDays: 10 }, schedule: { trashDays: 21, sweepIntervalHours: 12 } });
  release(store, 'backfill', '--apply', '--timezone', 'UTC');
  release(store, 'pin', pinned, '--reason', 'The design we agreed on');
  release(store, 'archive', shelved, resumable);
  fs.rmSync(resumeFile);
  release(store, 'clean', '--apply');
  release(store, 'auto', 'on', '--max-age-days', '10', '--max-sessions', '40');
  release(store, 'sweep', '--apply');
  release(store, 'trash', '--restore', 'session-spared');

  const reused = add('reused', 6, 'First life');
  const cut = add('cut', 5, 'aardvark', 'beaver', 'camel');
  note('session-reused@1', store.file(reused));
  release(store, 'keep-everything', 'on');
  fs.rmSync(store.file(reused), { recursive: true });
  add('reused', 2, 'Second life');
  const log = fs.readFileSync(store.file(cut, 'events.jsonl'));
  const rest = log.subarray(readJson(store.file(cut, 'index/turns.json')).entries[1].start_offset);
  writeFile(store.file(cut, 'events.jsonl'), rest);
  store.editManifest(cut, { retained_turn_base: 2, persisted_file_len: rest.length });
  note('session-reused@2', store.file(reused));
  note(cut, store.file(cut));
  release(store, 'keep-everything', 'on');

  // These give a later sweep, clean and complete something to do.
  add('due', 12, 'Never commit the lock file by hand.');
  store.add({ id: 'session-abandoned', daysOld: 2, closed: false });
  addLeftover('20250111');
  release(store, 'list');
}

function writeTinyagents(): void {
  const store = new TinyStore(path.join(home, FOLDERS.tinyagents));
  store.add({ id: 'old', daysOld: 120, messages: ['Where is the wombat?', 'Grüße, 世界'], calls: 2 });
  store.add({ id: 'old-child', daysOld: 119, parent: 'old' });
  store.add({ id: 'pinned', daysOld: 130 });
  store.add({ id: 'recent', daysOld: 20, messages: ['Always answer in French.', 'Oui', 'Thanks', 'De rien'] });
  store.addRun('run', 'completed', [daysAgo(121), daysAgo(120)]);
  store.exec("UPDATE sessions SET source_channel = 'cli'");
  originals.rows = sha256(JSON.stringify(store.dump()));
  release(store, 'pin', 'pinned', '--reason', 'For the audit');
  release(store, 'prune', '--apply');
}

function writeAgentZero(): void {
  const store = new AgentZeroHome(path.join(home, FOLDERS['agent-zero']));
  const kept = store.attached('projects/kept', { hoursIdle: 72, setAsideHours: [100] });
  const gone = store.orphan('projects/gone', { hoursIdle: 72 });
  const pinned = store.orphan('projects/pinned', { hoursIdle: 72 });
  backdate(store.workspace);
  for (const id of [kept, gone]) originals[id] = filesIn(path.join(store.shadow, id));
  release(store, 'pin', pinned, '--reason', 'May come back');
  release(store, 'prune', '--apply');
  release(store, 'clean', '--apply');
  store.orphan('projects/due', { hoursIdle: 72 });
  store.attached('projects/blocked', { hoursIdle: 72, lockHours: 72 });
  release(store, 'list');
}

function writeHermes(): void {
  const store = new HermesHome(path.join(home, FOLDERS.hermes));
  store.configure('sessions:\n  retention_days: 90\n');
  store.add({ daysOld: 120, messages: ['Always write tests first.', 'I will.'] });
  store.add({ daysOld: 2, pinned: 1 });
  release(store, 'list');
}

const LOOKING = ['list', 'status', 'history', 'prune', 'leave'];
const SWEEPING = ['trash', 'auto on', 'sweep', 'sweep --apply'];
const pinning = (id: string): string[] => [`pin ${id} --reason why`, `unpin ${id}`];
const reading = (id: string, word: string): string[] => [
  `show ${id}`,
  `search ${word}`,
  'backfill',
  'backfill --apply',
  'memories',
];

/** Each list runs in order on one copy of the fixture. */
const linesFor = (memory: string): Record<Kind, string[]> => ({
  vtcode: [
    ...LOOKING,
    'list --archived',
    ...reading('session-pinned', 'quokka'),
    'show session-pinned --raw 0',
    `memories --accept ${memory}`,
    'backfill --rollback',
    'clean',
    'trash',
    'sweep',
    'sweep --apply',
    'undo',
    'prune --apply --backfill',
    'clean --apply',
    'trash --empty',
    'auto later',
    ...pinning('session-cut'),
    'reindex',
    'complete',
    'archive session-cut session-pinned',
    'restore session-resumable --with-resume',
    'keep-everything off',
    'forget session-shelved',
    'forget session-shelved --apply',
    'leave --apply --restore-archives',
    'show absent',
    'list --no-such-flag',
  ],
  tinyagents: [
    ...LOOKING.filter((line) => line !== 'prune'),
    ...reading('recent', 'French'),
    'trash',
    'trash --restore old',
    'prune --max-age-days 10',
    'trim recent --keep-last 2',
    'trim recent --keep-last 2 --apply',
    'prune --max-age-days 10 --apply',
    'undo',
    ...SWEEPING.slice(1),
    'pin recent absent',
    'reindex',
    'compact',
    'compact --apply',
    'forget old --apply',
  ],
  'agent-zero': [
    ...LOOKING,
    'clean',
    'clean --apply',
    'prune --apply',
    'undo',
    ...SWEEPING,
    ...pinning(idOf('/a0/usr/projects/kept')),
    'configure retention_max_age_days=400',
  ],
  hermes: [
    ...LOOKING,
    ...reading('chat-1', 'tests'),
    'prune --apply',
    ...pinning('chat-1'),
    'reindex',
    'compact',
    'compact --apply',
    'auto on',
    'sweep --apply',
  ],
});

const save = (file: string, value: object): void => fs.writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`);

async function record(): Promise<void> {
  await writeVtCode();
  writeTinyagents();
  writeAgentZero();
  writeHermes();
  const anonymous = ['--owner=0', '--group=0', '--numeric-owner', `--mtime=@${start / 1000 + 60}`, '--clamp-mtime'];
  execFileSync('tar', [
    '-czf',
    FIXTURE,
    '--format=posix',
    '--pax-option=delete=atime,delete=ctime',
    '--sort=name',
    ...anonymous,
    '-C',
    home,
    'data',
    ...Object.values(FOLDERS),
  ]);
  save(ORIGINALS, originals);

  const ask = (...args: string[]): string => execFileSync(process.execPath, [cli, ...args], { encoding: 'utf8' });
  const flags: Record<string, string[]> = {};
  for (const [, command] of ask('--help').matchAll(/^ {2}(?!help)([a-z][\w-]*)/gm))
    flags[command] = await flagsOf(cli, command);
  const [memory] = JSON.parse(ask('--dir', path.join(home, FOLDERS.vtcode), '--json', 'memories')).memories;
  const json: Record<string, unknown> = {};
  for (const [kind, lines] of Object.entries(linesFor(memory.id))) json[kind] = await play(cli, kind as Kind, lines);
  const manifest = readJson(path.join(dist, '../package.json'));
  // The tree's "Show more" row runs a command that the manifest does not declare.
  const undeclared = ['sessionKeeper.showMore'];
  const commands = [...commandsOf(manifest), ...undeclared];
  save(RELEASED, { version: manifest.version, commands, undeclared, settings: settingsOf(manifest), flags, json });
}

void record().finally(removeScratchFolders);
