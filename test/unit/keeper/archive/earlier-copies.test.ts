import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { filesHolding } from '../../../support/archive';
import { block, ClaudeHome, turn } from '../../../support/claude-code-store';
import { cli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';
import { TestStore, writeResumeFile } from '../../../support/vtcode-store';

const holding = (text: string): string[] => filesHolding(process.env.SESSION_KEEPER_HOME!, text);
const copiesOf = (store: { workspace: string }) => cli(store, 'list', '--archived').sessions;

describe('an earlier copy', () => {
  for (const [what, lose] of Object.entries({ emptied: fs.truncateSync, deleted: fs.rmSync }))
    it(`is the one that Restore takes, if the log was ${what}`, () => {
      const store = new TestStore();
      const id = store.add();
      const log = fs.readFileSync(store.file(id, 'events.jsonl'));
      cli(store, 'pin', id);
      lose(store.file(id, 'events.jsonl'));
      cli(store, 'sweep', '--apply');
      fs.rmSync(store.file(id), { recursive: true });
      cli(store, 'restore', id);
      assert.deepEqual(fs.readFileSync(store.file(id, 'events.jsonl')), log);
    });

  it('stays when a resume file loses a reply, though it has the same prompts', () => {
    const store = new TestStore();
    store.add();
    const say = (...exchanges: [string, string][]) => writeResumeFile('session-spoken', exchanges, store.workspace);
    say(['Go on', 'aardvark'], ['Go on', 'beaver']);
    cli(store, 'keep-everything', 'on');
    say(['Go on', 'beaver'], ['And then?', 'capybara']);
    cli(store, 'sweep', '--apply');
    assert.deepEqual([holding('aardvark').length, holding('capybara').length], [1, 1]);
  });

  it('counts again when it comes back from a backup', () => {
    const home = new ClaudeHome();
    const id = home.add(turn('Fix the cart'));
    const subagent = home.beside(id, 'subagents/agent-a.jsonl', 'okapi');
    cli(home, 'pin', id);
    const [{ path: file }] = copiesOf(home);
    const saved = fs.readFileSync(file);
    fs.rmSync(file);
    fs.truncateSync(subagent);
    fs.appendFileSync(home.logOf(id), home.textOf(id, turn('More')));
    cli(home, 'verify');
    writeFile(file, saved);
    assert.equal(copiesOf(home).length, 2);
  });

  it('goes with all that was taken from it, also for a subagent and a file that has gone', () => {
    const store = new TestStore();
    const turns = [{ prompt: 'Always log in with swordfish on staging', reply: 'It is swordfish.' }];
    const id = store.add({ turns });
    const child = store.add({ id: `${id}-agent-explorer00002-20261101T080000000Z`, turns });
    const resumeFile = writeResumeFile(id, [[turns[0].prompt, turns[0].reply]], store.workspace);
    for (const command of [
      ['keep-everything', 'on'],
      ['search', 'swordfish'],
      ['backfill', '--apply'],
    ])
      cli(store, ...command);
    fs.rmSync(resumeFile);
    for (const log of [id, child].map((each) => store.file(each, 'events.jsonl')))
      fs.writeFileSync(log, fs.readFileSync(log, 'utf8').replaceAll('swordfish', 'blanked'));
    const { exit, copies } = cli(store, 'forget', id, '--earlier-copies', '--apply');
    assert.deepEqual([exit, copies.length, holding('swordfish'), copiesOf(store).length], [0, 2, [], 2]);
  });

  it('is not deleted for a new copy that lacks a file', () => {
    const home = new ClaudeHome();
    const id = home.add(turn('Fix the cart'));
    const file = home.beside(id, 'subagents/agent-a.jsonl', 'okapi');
    cli(home, 'pin', id);
    fs.rmSync(file);
    fs.symlinkSync('elsewhere', file);
    assert.deepEqual([cli(home, 'forget', id, '--earlier-copies', '--apply').exit, holding('okapi').length], [1, 1]);
  });
});

describe('a part that an unreadable copy may share', () => {
  it('stays, and Forget says so, until that copy is mended', () => {
    const home = new ClaudeHome();
    const shot = block({ type: 'image', source: { data: randomBytes(100_000).toString('base64') } });
    const [forgotten, kept] = ['One', 'Two'].map((prompt) => home.add([...turn(prompt), shot]));
    const log = fs.readFileSync(home.logOf(kept));
    cli(home, 'archive', forgotten, kept);
    const file = copiesOf(home).find(({ id }) => id === kept).path;
    const saved = fs.readFileSync(file);
    fs.rmSync(contextOf(home).records.pathOf('inventory.jsonl'));
    fs.truncateSync(file, 10);
    assert.ok(cli(home, 'forget', forgotten, '--apply').failed[0].message.includes(path.basename(file)));
    writeFile(file, saved);
    cli(home, 'restore', kept);
    assert.ok(fs.readFileSync(home.logOf(kept)).equals(log));
  });
});
