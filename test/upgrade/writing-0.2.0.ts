import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as claude from '../support/claude-code-store';
import * as codex from '../support/codex-store';
import { flipByte } from '../support/damage';
import { OpenClawAgent, replied, said } from '../support/openclaw-store';
import { writeFile } from '../support/scratch';
import { DAY, eventLine, ownerTime, TestStore, turnEvents, writeResumeFile } from '../support/vtcode-store';
import { claudeId, filesIn, NOW, PLACES, recordsOf } from './fixture';
import { backdate, home, inEditor, originals, release, start } from './recorder';
import { LISTED, LISTINGS } from './stored-0.2.0';
import { cutFront } from './writing-0.1.0';

// Has a release store what 0.2.0 added. stored-0.2.0.ts tests it.

const at = (folder: string) => ({ workspace: path.join(home, folder) });

/** Since 0.2.0 a log of 1 MB or more is copied in pieces. This is one, and it compresses to almost nothing. */
const LARGE = 'All tests pass.\n'.repeat(75_000);

class Project extends TestStore {
  constructor(folder: string) {
    super(path.join(home, folder));
  }

  say(name: string, daysOld: number, ...prompts: string[]): string {
    return this.add({ id: `session-${name}`, daysOld, turns: prompts.map((prompt) => ({ prompt })) });
  }

  addLarge(name: string, ...prompts: string[]): string {
    const turns = prompts.map((prompt, n) => ({ prompt, ...(n === 1 && { command: 'npm test', output: LARGE }) }));
    return this.add({ id: `session-${name}`, daysOld: 3, turns, closed: false });
  }

  /** Appends in place, since a log counts as continued only while it is the same file. */
  grow(id: string, number: number, prompt: string, reply?: string): void {
    const [log, time] = [this.file(id, 'events.jsonl'), start - 3 * DAY + number * 60_000];
    const events = turnEvents({ prompt, reply }, number, ownerTime(time));
    fs.appendFileSync(log, events.map((event) => eventLine(event)).join(''));
    fs.utimesSync(log, time / 1000, time / 1000);
    this.editManifest(id, {
      turn_count: number,
      updated_at: ownerTime(time),
      persisted_file_len: fs.statSync(log).size,
    });
  }

  note(id: string, name = id): void {
    backdate(this.root);
    originals[name] = filesIn(this.file(id));
  }

  lose(...ids: string[]): void {
    for (const id of ids) fs.rmSync(this.file(id), { recursive: true });
  }
}

/** The files of a store's archive whose names match, which must be `count`. It shows that a scene came about. */
function inArchive({ root }: { root: string }, pattern: RegExp, count: number): string[] {
  const folder = path.join(recordsOf(home, root), 'archive');
  const names = fs.readdirSync(folder).filter((name) => pattern.test(name));
  assert.equal(names.length, count, `${pattern} in ${fs.readdirSync(folder)}`);
  return names.map((name) => path.join(folder, name));
}

function writeCopies(): void {
  const lab = new Project(PLACES.lab);
  const copy = () => release(lab, 'keep-everything', 'on');
  const grown = lab.addLarge('grown', 'alpaca', 'bison');
  const capped = lab.addLarge('capped', 'egret', 'ferret');
  writeFile(lab.file(grown, 'derived/dropped.txt'), 'Here at first');
  const spoken = writeResumeFile('session-spoken', [['Where is the numbat?', 'In the log.']], lab.workspace);
  const resumeFile = writeResumeFile(grown, [['alpaca', 'Done.']], lab.workspace);
  backdate(path.dirname(spoken));
  copy();

  cutFront(lab, capped);
  lab.grow(grown, 3, 'coyote', 'A long reply. '.repeat(2000));
  copy();

  // A piece absorbs those that are not over twice its length, so the second is the shorter.
  lab.grow(capped, 3, 'gecko');
  lab.grow(grown, 4, 'dingo');
  writeFile(lab.file(grown, 'derived/dropped.txt'), 'Changed with the last piece');
  fs.chmodSync(writeFile(lab.file(grown, 'derived/tool.bin'), Buffer.from([0, 255, 13, 10])), 0o750);
  const exchanges = ['alpaca', 'dingo'].map((prompt): [string, string] => [prompt, 'Done.']);
  writeResumeFile(grown, exchanges, lab.workspace);
  fs.utimesSync(resumeFile, start / 1000 - 1800, start / 1000 - 1800);
  copy();
  inArchive(lab, /grown@1\.later/, 2);
  inArchive(lab, /capped@1\.(earlier|later)/, 2);

  for (const id of [grown, capped]) lab.note(id);
  originals['resume file of session-grown'] = filesIn(resumeFile);
  originals['resume file of session-spoken'] = filesIn(spoken);
  lab.lose(grown, capped);
  for (const file of [spoken, resumeFile]) fs.rmSync(file);

  // This one stays in the store, for a later release to go on with its copy.
  const growing = lab.addLarge('growing', 'heron', 'ibis');
  lab.say('rule', 5, 'Always run the migrations before the tests.', 'Never push to the main branch directly.');
  copy();
  lab.grow(growing, 3, 'jackal');
  copy();
  inArchive(lab, /growing@1\.later/, 1);

  release(lab, 'backfill', '--apply', '--timezone', 'UTC');
  const { memories } = release(lab, 'memories');
  release(lab, 'memories', '--accept', memories.find(({ text }: { text: string }) => /migrations/.test(text)).id);
  release(lab, 'auto', 'later');
}

function writeDamage(): void {
  const attic = new Project(PLACES.attic);
  // Its label lies far before the damage, so only the mark tells of that until the copy is read in full.
  const rotten = attic.addLarge('rotten', 'koala', 'lemur');
  const torn = attic.addLarge('torn', 'marmot', 'newt');
  const sound = attic.say('sound', 5, 'Feed the otter');
  attic.note(sound);
  attic.note(torn, 'beginning of session-torn');
  release(attic, 'keep-everything', 'on');
  attic.grow(torn, 3, 'ocelot');
  release(attic, 'keep-everything', 'on');
  attic.lose(rotten, sound, torn);
  inArchive(attic, /rotten@1\.tar|torn@1\.later/, 2).forEach(flipByte);
  release({ ...attic, ending: 1 }, 'verify');
  inArchive(attic, /\.damaged$/, 2);
}

async function writeMoves(): Promise<void> {
  const draft = new Project('draft');
  const [pinned, shelved] = [draft.say('plot', 4, 'Outline the plot'), draft.say('cast', 5, 'Name the cast')];
  draft.note(shelved);
  release(draft, 'pin', pinned, '--reason', 'The whole story');
  release(draft, 'archive', shelved);
  release(draft, 'auto', 'on', '--max-age-days', '20');
  fs.renameSync(draft.workspace, at(PLACES.moved).workspace);
  release(at(PLACES.moved), 'list');

  const origin = new Project('origin');
  origin.say('cloned', 12, 'Clone the sheep');
  release(origin, 'auto', 'on', '--max-age-days', '10');
  fs.cpSync(origin.workspace, at(PLACES.lapsed).workspace, { recursive: true, preserveTimestamps: true });
  for (const folder of [origin.workspace, path.join(home, PLACES.lapsed, '.vtcode/.keeper')])
    fs.rmSync(folder, { recursive: true });
  assert.equal(release(at(PLACES.lapsed), 'sweep').hold, 'needs-approval');

  for (const [place, name] of [
    [PLACES.lost, 'relic'],
    [PLACES.dropped, 'shard'],
  ]) {
    const gone = new Project(place);
    gone.note(gone.say(name, 6, `Dig up the ${name}`));
    release(gone, 'pin', `session-${name}`);
    fs.rmSync(gone.workspace, { recursive: true });
  }
  release(at(PLACES.moved), 'stores', '--drop', at(PLACES.dropped).workspace);

  new Project(PLACES.namesake).say('namesake', 2, 'Start again');
  const stranger = new Project(PLACES.stranger);
  stranger.say('stranger', 2, 'Start something else');
  const { relinkOffer } = await inEditor(stranger, 'overview', {});
  await inEditor(stranger, 'declineRelink', { from: relinkOffer });
  await inEditor(stranger, 'setOwnerMayDelete', { accepted: true });
}

/** Notes the files of a session that has several, by their paths in the store. */
function noteBundle({ root }: { root: string }, id: string, files: string[]): void {
  originals[id] = Object.fromEntries(files.map((file) => [path.relative(root, file), filesIn(file)['']]));
}

/** A session with a subagent, a long output and the files that Claude Code names after it. */
function addClaudeSession(store: claude.ClaudeHome, number: number, daysOld: number, lines: Record<string, unknown>[]) {
  const [id, place] = [claudeId(number), { daysOld, project: '/projects/shop' }];
  store.add(lines, { ...place, id });
  const files = [
    store.logOf(id),
    store.beside(id, 'subagents/agent-a1.jsonl', store.textOf(id, claude.turn('Look around'), place), daysOld),
    store.beside(id, 'tool-results/b1.txt', `Grüße, 世界 ${number}`, daysOld),
    store.file(`file-history/${id}/0a1b@v1`, Buffer.from([0, 255, 13, number]), daysOld),
    store.file(`todos/${id}-agent-${id}.json`, '[]', daysOld),
  ];
  fs.chmodSync(files[0], 0o600);
  noteBundle(store, id, files);
  return { id, files, place };
}

function writeClaudeCode(): void {
  const [store, run] = [new claude.ClaudeHome(home), (...args: string[]) => release(at(PLACES.claude), ...args)];
  const add = (number: number, daysOld: number, prompt: string, more: Record<string, unknown>[] = []) =>
    addClaudeSession(store, number, daysOld, [...claude.turn(prompt), ...more]);
  add(1, 25, 'Trash the quail');
  const shelved = add(2, 9, 'Shelve the raccoon');
  const grown = add(3, 8, 'Grow the salamander', claude.padding(1_200_000));
  const restored = add(4, 12, 'Bring back the tapir');
  add(5, 3, 'Always write the changelog by hand.');

  run('archive', shelved.id, restored.id);
  run('prune', '--max-age-days', '20', '--apply');
  run('restore', restored.id);
  assert.ok(fs.existsSync(path.join(store.root, `.keeper/restored/${restored.id}.json`)));
  run('unpin', restored.id);

  run('pin', grown.id, '--reason', 'Still growing');
  const time = (start - 7 * DAY) / 1000;
  fs.appendFileSync(
    grown.files[0],
    store.textOf(grown.id, claude.turn('Feed the urchin'), { ...grown.place, daysOld: 7 }),
  );
  fs.utimesSync(grown.files[0], time, time);
  grown.files.push(store.beside(grown.id, 'tool-results/b2.txt', 'Came with the last piece', 7));
  run('sweep', '--apply');
  inArchive(store, /\.later/, 1);
  noteBundle(store, grown.id, grown.files);
  // Claude Code deletes even a pinned session.
  for (const file of grown.files) fs.rmSync(file);
  for (const folder of [grown.files[0].replace('.jsonl', ''), path.dirname(grown.files[3])])
    fs.rmSync(folder, { recursive: true });

  add(6, 27, 'Save the vole');
  store.file(`todos/${claudeId(99)}-agent-${claudeId(99)}.json`, '[]', 40);
}

function writeCodex(): void {
  const [store, run] = [new codex.CodexHome(home), (...args: string[]) => release(at(PLACES.codex), ...args)];
  const add = (number: number, prompt: string, ...logs: codex.LogOptions[]): void => {
    const common = { project: '/projects/shop', records: codex.turn(prompt) };
    const files = logs.map((options) => store.add(number, { ...common, ...options }));
    noteBundle(store, codex.idOf(number), files);
  };
  add(1, 'Trash the walrus', { ageDays: 60 }, { ageDays: 59, revert: 21, base: 1 });
  add(2, 'Help with the walrus', { ageDays: 60, parent: 1 });
  add(3, 'Trash the packed xerus', { ageDays: 61, packed: true, archived: true });
  add(4, 'Shelve the yak', { ageDays: 20 });
  add(5, 'Fork the zebra', { ageDays: 19, base: 4, forkOf: 4 });
  add(6, 'Help with the zebra', { ageDays: 19, parent: 5 });
  add(7, 'Shelve the packed axolotl', { ageDays: 18, packed: true });
  add(8, 'Bring back the badger', { ageDays: 10 });
  add(9, 'Always squash before you merge.', { ageDays: 3 });
  store.label(7, { name: 'Named in Codex' });
  store.label(8, { name: 'Forgotten by Codex' });

  run('archive', ...[4, 5, 7, 8].map(codex.idOf));
  run('prune', '--max-age-days', '50', '--apply');
  for (const number of [7, 8]) store.label(number, {});
  run('restore', codex.idOf(8));
  assert.ok(fs.existsSync(store.path(`.keeper/restored/${codex.idOf(8)}.json`)));
  store.write('shell_snapshots/old.sh', 'export A=1\n', start - 40 * DAY);
}

function writeOpenClaw(): void {
  const agent = new OpenClawAgent(path.join(home, '.openclaw'));
  agent.add([said('Always answer in one paragraph.'), replied('I will.')], { id: 'chat-1' });
  release(agent, 'list');
}

/** Its program, and the lines that it keeps, are both in the fixture. */
const CRONTAB = `#!/bin/sh
if [ "$1" = -l ]; then exec /bin/cat "$HOME/crontab.txt"; fi
exec /bin/cat > "$HOME/crontab.txt"
`;

/** Only a search that takes over a second is noted, so this one is given a slow disk. */
const slowSearchOf = (folder: string): string => `const fs = require('fs'), { readdirSync } = fs;
  fs.readdirSync = (name, ...rest) => {
    if (name === ${JSON.stringify(folder)}) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
    return readdirSync(name, ...rest);
  };`;

function writeMachine(): void {
  const [anywhere, code] = [at('bin'), path.join(home, 'code')];
  writeFile(path.join(home, 'crontab.txt'), '0 3 * * * backup\n');
  fs.chmodSync(writeFile(path.join(anywhere.workspace, 'crontab'), CRONTAB), 0o755);

  const left = new Project(PLACES.left);
  release(left, 'pin', left.say('left', 2, 'Leave the cheetah'));
  release(left, 'leave', '--apply');
  new Project(PLACES.found).say('found', 2, 'Find the dormouse');
  backdate(code);
  release(anywhere, 'stores', '--scan', code);
  // This and the timer's run both report the store that is gone.
  release({ ...anywhere, ending: 1 }, 'keep-everything', 'on', '--all');
  release(at(PLACES.codex), 'keep-everything', 'off');

  // The timer's scripts hold PATH and the path of Node, so both are given scratch ones.
  const node = path.join(home, 'node');
  fs.copyFileSync(process.execPath, node);
  release({ ...anywhere, node, env: { PATH: anywhere.workspace } }, 'timer', 'on');
  release({ ...anywhere, first: slowSearchOf(code), ending: 1 }, 'sweep', '--all', '--apply', '--if-due');
  const { lastRunAt, lastResult } = release(anywhere, 'timer');
  originals.timer = { lastRunAt, lastResult: lastResult.replaceAll(home, '~') };
  release(anywhere, 'search', 'quokka');
  release(anywhere, 'stores');
  for (const name of ['machine.json', 'sizes.json', 'searched.json', 'search-2/index.db'])
    assert.ok(fs.existsSync(path.join(home, 'data', name)), name);
}

function noteListings(): void {
  for (const [place, lines] of Object.entries(LISTED))
    for (const line of lines)
      originals[`${place}: ${line}`] = LISTINGS[line](release(at(place), '--now', NOW, ...line.split(' ')));
}

/** Kills the release just after its first rename to a path that matches. */
const killAfterMoveTo = (pattern: RegExp) => ({
  ending: 'SIGKILL',
  first: `const fs = require('fs'), { renameSync } = fs;
    fs.renameSync = (from, to) => {
      renameSync(from, to);
      if (${pattern}.test(to)) process.kill(process.pid, 'SIGKILL');
    };`,
});

/** Any command in these stores would put things right, so none may follow. */
function writeKills(): void {
  const halted = new Project(PLACES.killed);
  for (const id of [halted.say('first', 12, 'Move the emu'), halted.say('second', 11, 'Move the finch')])
    halted.note(id);
  release({ ...halted, ...killAfterMoveTo(/trash.*sessions/) }, 'prune', '--max-age-days', '10', '--apply');
  assert.equal(halted.ids().length, 1);
  assert.ok(fs.existsSync(path.join(recordsOf(home, halted.root), 'intent.json')));

  const laptop = new claude.ClaudeHome(path.dirname(at(PLACES.killedClaude).workspace));
  addClaudeSession(laptop, 7, 12, claude.turn('Move the gibbon'));
  const kill = killAfterMoveTo(/keeper-moving.*log\.jsonl$/);
  release({ ...at(PLACES.killedClaude), ...kill }, 'prune', '--max-age-days', '10', '--apply');
  assert.ok(fs.readdirSync(laptop.root).some((name) => name.startsWith('.keeper-moving-')));
}

export async function writeFurtherStores(): Promise<void> {
  writeCopies();
  writeDamage();
  await writeMoves();
  writeClaudeCode();
  writeCodex();
  writeOpenClaw();
  writeMachine();
  noteListings();
  writeKills();
}
