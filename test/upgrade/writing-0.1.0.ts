import * as fs from 'node:fs';
import * as path from 'node:path';
import { AgentZeroHome } from '../support/agent-zero-store';
import { HermesHome } from '../support/hermes-store';
import { readJson, writeFile } from '../support/scratch';
import { daysAgo, TinyStore } from '../support/tinyagents-store';
import { DAY, TestStore, writeResumeFile } from '../support/vtcode-store';
import { filesIn, FOLDERS, sha256 } from './fixture';
import { backdate, home, inEditor, originals, release, start } from './recorder';

// Has a release store all that 0.1.0 could. Every fixture holds this, and stored.ts tests it.

const addLeftover = ({ root }: TestStore, day: string): string =>
  writeFile(path.join(root, `logs/trajectory-${day}T000000Z.jsonl`), '{"kind":"route"}\n', start - 50 * DAY);

/** Takes the first turn out of a log, as VT Code does once the log is too long. */
export function cutFront(store: TestStore, id: string): void {
  const log = fs.readFileSync(store.file(id, 'events.jsonl'));
  const rest = log.subarray(readJson(store.file(id, 'index/turns.json')).entries[1].start_offset);
  writeFile(store.file(id, 'events.jsonl'), rest);
  store.editManifest(id, { retained_turn_base: 2, persisted_file_len: rest.length });
}

async function writeVtCode(): Promise<void> {
  const store = new TestStore(path.join(home, FOLDERS.vtcode));
  const add = (name: string, daysOld: number, ...prompts: string[]): string =>
    store.add({ id: `session-${name}`, daysOld, turns: prompts.map((prompt) => ({ prompt })) });
  const note = (name: string, file: string): void => {
    backdate(store.root);
    originals[name] = filesIn(file);
  };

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
  note('leftover', addLeftover(store, '20250110'));

  await inEditor(
    store,
    'overview',
    {},
    { limits: { maxAgeDays: 10 }, schedule: { trashDays: 21, sweepIntervalHours: 12 } },
  );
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
  cutFront(store, cut);
  note('session-reused@2', store.file(reused));
  note(cut, store.file(cut));
  release(store, 'keep-everything', 'on');

  const { entries, totals } = release(store, 'history');
  originals.times = {
    removed: release(store, 'trash').items.map(({ removedAt }: { removedAt: string }) => removedAt),
    journal: entries.map(({ at }: { at: string }) => at),
    lastSweepAt: totals.lastSweepAt,
  };
  originals.freedBytes = totals.freedBytes;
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
}

function writeHermes(): void {
  const store = new HermesHome(path.join(home, FOLDERS.hermes));
  store.configure('sessions:\n  retention_days: 90\n');
  store.add({ daysOld: 120, messages: ['Always write tests first.', 'I will.'] });
  store.add({ daysOld: 2, pinned: 1 });
  release(store, 'list');
}

export async function writeFirstStores(): Promise<void> {
  await writeVtCode();
  writeTinyagents();
  writeAgentZero();
  writeHermes();
}

/** Gives a later sweep, clean and complete something to do. It comes last, so that no pass over the machine does it. */
export function leaveWork(): void {
  const shop = new TestStore(path.join(home, FOLDERS.vtcode));
  shop.add({ id: 'session-due', daysOld: 12, turns: [{ prompt: 'Never commit the lock file by hand.' }] });
  shop.add({ id: 'session-abandoned', daysOld: 2, closed: false });
  addLeftover(shop, '20250111');
  release(shop, 'list');

  const agentZero = new AgentZeroHome(path.join(home, FOLDERS['agent-zero']));
  agentZero.orphan('projects/due', { hoursIdle: 72 });
  agentZero.attached('projects/blocked', { hoursIdle: 72, lockHours: 72 });
  release(agentZero, 'list');
}
