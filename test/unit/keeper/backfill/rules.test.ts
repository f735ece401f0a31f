import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { asRule, ruleKey } from '../../../../src/core/backfill/rules';
import { cli, idsOf, runCli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

describe('the rules file', () => {
  let store: TestStore;
  beforeEach(() => (store = new TestStore()));
  const file = () => path.join(store.root, 'rules/session-keeper.md');
  const read = () => fs.readFileSync(file(), 'utf8');
  const stage = (...prompts: string[]) => {
    store.add({ turns: prompts.map((prompt) => ({ prompt, reply: '' })) });
    cli(store, 'backfill', '--apply');
  };
  const suggested = () => cli(store, 'memories').memories;
  const acceptAll = () => cli(store, 'memories', '--accept', ...idsOf(suggested()));

  it('holds code as it was typed, with no comment opener and no import', () => {
    const rules = {
      'Always use `Vec<u8>`, a[0] and /\\[x\\]/.': 'Always use `Vec<u8>`, a[0] and /\\[x\\]/.',
      'Mail me@x.test about `@scope/a`.': 'Mail me@x.test about `@scope/a`.',
      'Never start with `<!--` here.': 'Never start with `<! --` here.',
      '@~/notes.md is mine, as is @a.md.': '`@~/notes.md` is mine, as is `@a.md`.',
      'Run `npm i @types/node -D` first.': 'Run `npm i` `@types/node -D` first.',
    };
    stage(...Object.keys(rules));
    acceptAll();
    assert.deepEqual(
      read().split('\n').slice(2, -1).sort(),
      Object.values(rules)
        .map((rule) => `- ${rule}`)
        .sort(),
    );
    assert.deepEqual(suggested(), []);
  });

  it('has no line that VT Code would obey, whatever the text', () => {
    const parts = fc.array(fc.constantFrom('<', '!', '--', '<!--', '@', '`', '\\', ' ', '\u3000', '\n', 'a', '.'), {
      size: 'medium',
    });
    const property = fc.property(parts, (each) => {
      const rule = asRule(each.join(''));
      assert.doesNotMatch(rule, /<!--|\n|\s@[^\s.!]/);
      assert.equal(ruleKey(asRule(rule.slice(2))), ruleKey(rule));
    });
    fc.assert(property, { seed: 7, numRuns: 2000 });
  });

  it("knows the released version's escaped rules, and mends them but not the user's", () => {
    stage('Always use `Vec<u8>` and a[0].', 'Ask @ann about \\[x].', 'Never push to main.');
    const lines = (...rules: string[]) => rules.map((rule) => `- ${rule}\r\n`).join('');
    const mine = 'Mine: grep \\<word\\>';
    writeFile(
      file(),
      lines('No \\<!-- here', 'Always use `Vec\\<u8>` and a\\[0].', 'Ask \\@ann about \\\\\\[x].', mine),
    );
    assert.equal(acceptAll().added, 1);
    assert.equal(
      read(),
      lines('No <! -- here', 'Always use `Vec<u8>` and a[0].', 'Ask `@ann` about \\[x].', mine, 'Never push to main.'),
    );
  });

  it('gets no rule that an open comment of the user would hide', () => {
    stage('Never push to main.');
    writeFile(file(), '<!-- later\n');
    assert.deepEqual([acceptAll().exit, read()], [1, '<!-- later\n']);
    writeFile(file(), '<!-- done\n-->\n```\n<!--\n```\n');
    assert.equal(acceptAll().added, 1);
  });

  it('gets no password that the released version staged in clear', () => {
    stage('Immer so anmelden, PLACEHOLDER');
    const staged = contextOf(store).records.pathOf('backfill/staged.json');
    writeFile(staged, fs.readFileSync(staged, 'utf8').replace('PLACEHOLDER', 'Passwort: geheim'));
    acceptAll();
    assert.deepEqual([read().split('\n')[2], suggested()], ['- Immer so anmelden, Passwort: ***', []]);
  });

  describe('where VT Code would not look', () => {
    const IMPORT = '@.vtcode/rules/session-keeper.md';
    const agentsFile = () => path.join(store.workspace, 'AGENTS.md');
    const makeRepository = (folder: string) => writeFile(path.join(folder, '.git/HEAD'), 'ref: refs/heads/main\n');
    const places = {
      'outside a repository': () => {},
      'below the top of a repository': () => makeRepository(path.dirname(store.workspace)),
      'behind an ignore file': () => {
        makeRepository(store.workspace);
        writeFile(path.join(store.workspace, '.gitignore'), '\ufeff# mine\r\n.vtcode/**\r\n');
      },
    };
    beforeEach(() => stage('Never push to main.'));

    for (const [place, arrange] of Object.entries(places))
      it(`is imported by a new AGENTS.md ${place}`, () => {
        arrange();
        const { importedBy, warning } = acceptAll();
        assert.deepEqual(
          [importedBy, warning, fs.readFileSync(agentsFile(), 'utf8')],
          [agentsFile(), null, `${IMPORT}\n`],
        );
      });

    it("names the line that the user's own AGENTS.md needs, and leaves that file alone", () => {
      writeFile(agentsFile(), 'Mine.\n');
      assert.match(acceptAll().warning, /VT Code will not read these rules.*add the line @\.vtcode\S+ to .*AGENTS\.md/);
      assert.equal(fs.readFileSync(agentsFile(), 'utf8'), 'Mine.\n');
      fs.appendFileSync(agentsFile(), IMPORT);
      assert.equal(cli(store, 'memories').warning, null);
    });

    it('needs no import at the top of a repository, even one that ignores the folder', () => {
      makeRepository(store.workspace);
      writeFile(path.join(store.workspace, '.gitignore'), '.vtcode/\n');
      assert.deepEqual([acceptAll().warning, fs.existsSync(agentsFile())], [null, false]);
    });
  });

  it('warns as the instruction files near the size that VT Code reads, and once they pass it', () => {
    stage('Never push to main.');
    writeFile(path.join(store.workspace, '.git/HEAD'), '');
    const fill = (bytes: number, ...names: string[]) => writeFile(path.join(...names), 'x'.repeat(bytes));
    const warning = () => cli(store, 'memories').warning;
    fs.symlinkSync(fill(14_000, store.workspace, 'AGENTS.md'), path.join(store.workspace, 'CLAUDE.md'));
    fill(9000, store.root, 'rules/README.md');
    assert.equal(warning(), null);
    fill(2000, store.root, 'rules/team/style.md');
    fill(384, process.env.HOME!, '.config/vtcode/AGENTS.md');
    assert.match(warning(), /reads only 16,384 bytes.* come to 16,384 .* Little room/);
    const { stdout, stderr } = runCli(['--dir', store.workspace, 'memories', '--accept', suggested()[0].id]);
    for (const text of [stdout, stderr]) assert.match(text, /come to 16,439 .* will not see the last rules/);
    writeFile(path.join(store.workspace, 'vtcode.toml'), '[agent]\ninstruction_max_bytes = 32768\n');
    assert.equal(warning(), null);
  });
});
