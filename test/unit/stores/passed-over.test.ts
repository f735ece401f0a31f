import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MIB } from '../../../src/core/sizes';
import { changeStampOfStore } from '../../../src/keeper/library/opening';
import { survey } from '../../../src/keeper/library/survey';
import { AgentZeroHome } from '../../support/agent-zero-store';
import { ClaudeHome, turn } from '../../support/claude-code-store';
import { cli, runCli } from '../../support/cli';
import { CodexHome } from '../../support/codex-store';
import { HermesHome } from '../../support/hermes-store';
import { contextOf } from '../../support/keeper';
import { OpenClawAgent, said, transcriptOf } from '../../support/openclaw-store';
import { scratchFolder, writeFile } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';
import { asOrdinaryUser } from '../../support/users';
import { TestStore, writeResumeFile } from '../../support/vtcode-store';

type Home = Parameters<typeof contextOf>[0];
/** Hides the history at a place, and returns what brings it back. */
type Fault = (place: string) => () => void;

const renamed =
  (to: (place: string) => string): Fault =>
  (place) => {
    fs.renameSync(to(place), place);
    return () => fs.renameSync(place, to(place));
  };
const linked: Fault = (place) => {
  const elsewhere = path.join(scratchFolder(), 'moved');
  fs.renameSync(place, elsewhere);
  fs.symlinkSync(elsewhere, place);
  return () => (fs.unlinkSync(place), fs.renameSync(elsewhere, place));
};
const closed: Fault = (place) => {
  fs.chmodSync(place, 0);
  return () => fs.chmodSync(place, 0o700);
};
const resized =
  (size: (now: number) => number): Fault =>
  (place) => {
    const bytes = fs.readFileSync(place);
    fs.truncateSync(place, size(bytes.length));
    return () => fs.writeFileSync(place, bytes);
  };
const bySql =
  (home: { exec(sql: string): void }, breaking: string, mending: string): Fault =>
  () => {
    home.exec(breaking);
    return () => home.exec(mending);
  };

function claude() {
  const home = new ClaudeHome();
  home.add(turn('Elsewhere'), { project: '/blog' });
  const log = home.logOf(home.add());
  return { home, log, folder: path.dirname(log) };
}
function codex() {
  const home = new CodexHome();
  home.add(2, { archived: true });
  return { home, log: home.add(1) };
}
function openClaw() {
  const home = new OpenClawAgent();
  home.add([said('In the database')]);
  return { home, file: home.addFile('old.jsonl', transcriptOf('old', [said('In a file')])) };
}
function vtcode({ hasFolder = false } = {}) {
  const home = new TestStore();
  const id = home.add();
  return { home, file: writeResumeFile(hasFolder ? id : 'alone', [['Tidy up', 'Done.']], home.workspace) };
}
const at = <T extends { home: Home }>(made: T, place: (made: T) => string, fault: Fault) => ({
  home: made.home,
  place: place(made),
  fault,
});
const [tooLarge, torn] = [resized(() => 129 * MIB), resized((size) => size - 5)];

const CASES: Record<string, () => { home: Home; place: string; fault: Fault }> = {
  'Claude Code: linked projects': () => at(claude(), ({ folder }) => path.dirname(folder), linked),
  'Claude Code: a linked project': () => at(claude(), ({ folder }) => folder, linked),
  'Claude Code: a project that cannot be listed': () => at(claude(), ({ folder }) => folder, closed),
  'Claude Code: a linked log': () => at(claude(), ({ log }) => log, linked),
  'Claude Code: a compressed log': () =>
    at(
      claude(),
      ({ log }) => `${log}.gz`,
      renamed((place) => place.slice(0, -3)),
    ),
  'Claude Code: a renamed log': () => {
    const made = claude();
    return at(
      made,
      ({ folder }) => path.join(folder, 'cart.jsonl'),
      renamed(() => made.log),
    );
  },
  'Claude Code: linked memory': () =>
    at(claude(), ({ home }) => path.dirname(home.file(`${home.folderOf()}/memory/M.md`)), linked),
  'Claude Code: linked plans': () => at(claude(), ({ home }) => path.dirname(home.file('plans/a.md')), linked),
  'Claude Code: a linked prompt history': () => at(claude(), ({ home }) => home.file('history.jsonl'), linked),
  'Codex: linked sessions': () => at(codex(), ({ home }) => home.path('sessions'), linked),
  'Codex: a linked year': () => at(codex(), ({ home }) => home.path('sessions/2026'), linked),
  'Codex: a day that cannot be listed': () => at(codex(), ({ log }) => path.dirname(log), closed),
  'Codex: a renamed log': () => {
    const made = codex();
    return at(
      made,
      ({ home }) => home.path('sessions/rollout-cart.jsonl'),
      renamed(() => made.log),
    );
  },
  'OpenClaw: linked sessions': () => at(openClaw(), ({ file }) => path.dirname(file), linked),
  'OpenClaw: sessions that cannot be listed': () => at(openClaw(), ({ file }) => path.dirname(file), closed),
  'OpenClaw: a linked transcript': () => at(openClaw(), ({ file }) => file, linked),
  'OpenClaw: a damaged database': () =>
    at(
      openClaw(),
      ({ home }) => home.file,
      resized(() => 200),
    ),
  'OpenClaw: cold storage without its database': () => {
    const { home } = openClaw();
    home.freeze(home.add([said('Frozen')]), [said('Frozen')], 'file');
    const fault = () => renamed(() => home.file)(`${home.file}.away`);
    return { home, place: path.join(home.root, 'sessions/cold'), fault };
  },
  'VT Code: a linked resume file': () => at(vtcode(), ({ file }) => file, linked),
  'VT Code: a resume file that cannot be read': () => at(vtcode(), ({ file }) => file, closed),
  'VT Code: resume files that cannot be listed': () => at(vtcode(), ({ file }) => path.dirname(file), closed),
  'VT Code: a torn resume file': () => at(vtcode(), ({ file }) => file, torn),
  'VT Code: a resume file over the limit': () => at(vtcode(), ({ file }) => file, tooLarge),
  'VT Code: such a file of a listed session': () => at(vtcode({ hasFolder: true }), ({ file }) => file, tooLarge),
  'VT Code: linked history': () =>
    at(vtcode(), ({ home }) => path.dirname(writeFile(path.join(home.root, 'history/a.jsonl'), '{}')), linked),
  'Hermes: messages without a session': () => {
    const home = new HermesHome();
    home.add();
    const rename = (id: string) => `PRAGMA foreign_keys = OFF; UPDATE sessions SET id = '${id}'`;
    return { home, place: home.file, fault: bySql(home, rename('lost'), rename('chat-1')) };
  },
  'tinyagents: messages in the table of a fork': () => {
    const home = new TinyStore();
    home.add();
    home.exec('CREATE TABLE entry_tree_entries (session_id TEXT, message TEXT)');
    const fault = bySql(home, "INSERT INTO entry_tree_entries VALUES ('a', 'Hi')", 'DELETE FROM entry_tree_entries');
    return { home, place: home.file, fault };
  },
  'Agent Zero: a renamed history': () => {
    const home = new AgentZeroHome();
    const folder = path.join(home.shadow, home.attached('projects/shop'));
    return { home, place: `${folder}-old`, fault: renamed(() => folder) };
  },
};

describe('a place that may hold history, and gives no session', () => {
  const passedOverIn = async (home: Home) => (await survey(contextOf(home))).passedOver;
  const look = async (home: Home) => ({
    found: await passedOverIn(home),
    stamp: await changeStampOfStore(contextOf(home)),
  });

  for (const [name, make] of Object.entries(CASES))
    it(`is named until it is mended. ${name}`, async function () {
      if (process.platform === 'win32') this.skip();
      const { home, place, fault } = make();
      const owned = home instanceof OpenClawAgent ? home.state : home instanceof TestStore ? home.workspace : home.root;
      const lookAsUser = () => (fault === closed ? asOrdinaryUser([owned], () => look(home)) : look(home));
      const before = await look(home);
      const mend = fault(place);
      const during = await lookAsUser();
      mend();
      const after = await lookAsUser();
      assert.deepEqual([before.found, during.found?.map((each) => each.path), after.found], [[], [place], []]);
      assert.ok(during.found?.[0].message.includes(place));
      if (home.kind !== 'agent-zero') assert.ok(before.stamp !== during.stamp && during.stamp !== after.stamp);
    });

  it('is no harmless stray of Claude Code, nor a link to a project that is listed', async () => {
    const { home, log, folder } = claude();
    fs.copyFileSync(log, `${log}.bak`);
    for (const name of ['.DS_Store', `._${randomUUID()}.jsonl`, 'sessions-index.json', 'timings.jsonl'])
      writeFile(path.join(folder, name), '{}');
    fs.symlinkSync(folder, `${folder}-before-the-move`, 'junction');
    fs.symlinkSync(scratchFolder(), path.join(home.root, 'debug'), 'junction');
    assert.deepEqual(await passedOverIn(home), []);
  });

  it("is no session that shows as unreadable, nor another project's resume file", async () => {
    const { home } = vtcode();
    fs.symlinkSync(scratchFolder(), home.file('linked'), 'junction');
    tooLarge(writeResumeFile('other', [['Hello', 'Hi']], scratchFolder()));
    assert.deepEqual(await passedOverIn(home), []);
  });

  it('stops removal in Codex, since a log in it may continue another', async function () {
    if (process.platform === 'win32') this.skip();
    const { home, log } = codex();
    const mend = closed(path.dirname(log));
    const { sessions, blocker } = await asOrdinaryUser([home.root], () => survey(contextOf(home))).finally(mend);
    assert.equal(sessions.length, 1);
    assert.match(blocker?.message ?? '', /Nothing is removed while sessions.2026.03.02 cannot be read/);
  });

  it('is named by each list and each search, also once the index is up to date', () => {
    const { home, folder } = claude();
    cli(home, 'stores');
    const mend = linked(folder);
    const commands = [['list'], ['list', '--project', home.project], ['search', 'cart'], ['search', 'cart']];
    for (const command of commands) {
      assert.deepEqual(
        cli(home, ...command).passedOver.map((each: { path: string }) => each.path),
        [folder],
      );
      assert.ok(runCli(['--dir', home.workspace, ...command]).stdout.includes(`Passed over: ${folder} is a link`));
    }
    mend();
    for (const command of commands) assert.deepEqual(cli(home, ...command).passedOver, []);
  });

  it('can be a whole store, which a search and a project’s list name', () => {
    const [shop, hermes, { home }] = [new TestStore(), new HermesHome(), claude()];
    shop.add();
    hermes.add();
    for (const each of [hermes, home]) cli(each, 'keep-everything', 'on');
    writeFile(hermes.file, 'not a database'.repeat(100));
    fs.rmSync(home.root, { recursive: true });
    const problems = cli(shop, 'search', 'cart').problems.join();
    assert.ok(problems.includes(hermes.file) && problems.includes(home.root), problems);
    assert.equal(cli(shop, 'list', '--project').passedOver[0].path, home.root);
  });

  it('is no resume file of 34 MB, which is copied', () => {
    const home = new TestStore();
    home.add();
    writeResumeFile('large', [['Tidy up', 'x'.repeat(34 * MIB)]], home.workspace);
    assert.ok(cli(home, 'keep-everything', 'on').copied.includes('large'));
  });
});
