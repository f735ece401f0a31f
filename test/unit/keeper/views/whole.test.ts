import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { abridged } from '../../../../src/core/transcript/abridging';
import { sidesOf } from '../../../../src/core/transcript/changes';
import { passageMarkdown } from '../../../../src/core/transcript/markdown';
import { patternsOf } from '../../../../src/core/transcript/marks';
import type { Entry } from '../../../../src/core/transcript/model';
import { cli, runCli } from '../../../support/cli';
import { CodexHome, event, idOf, legacyTurn, response } from '../../../support/codex-store';
import { ask } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { eventLine, TestStore } from '../../../support/vtcode-store';

describe('nothing is cut without a way to the rest', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const show = (...args: string[]) => runCli(['show', ...args, '--dir', store.workspace]);
  const output = `${'early\n'.repeat(5000)}the pelican\n${'late\n'.repeat(5000)}`;
  const addLong = () =>
    store.add({ turns: [{ prompt: 'One' }, { prompt: 'Two', command: 'cat', output }, { prompt: 'Three' }] });

  it('abridges long output only for a terminal, and says how to get the rest', () => {
    const id = addLong();
    assert.match(show(id).stdout, /\[… 51,012 characters …\][^]*Add --turn 2 --full/);
    const { stdout } = show(id, '--turn', '2', '--full');
    assert.deepEqual(
      [stdout.match(/Turn \d/g), stdout.match(/\| (early|the pelican|late)/g)?.length],
      [['Turn 2'], 10_001],
    );
    assert.ok(show(id, '--markdown').stdout.includes(output));
    assert.ok(cli(store, 'show', id).turns[1].entries[1].output === output);
  });

  it('names a turn that the session lacks', () => {
    const id = addLong();
    assert.match(show(id, '--turn', '4').stderr, /no turn 4\. Its turns are 1 to 3\./);
    assert.deepEqual([show(id, '--turn', '4').status, show(id, '--turn', '1', '--brief').status], [1, 2]);
  });

  it('finds and marks a word in the middle of long output, and opens that whole', async () => {
    const id = addLong();
    assert.doesNotMatch((await ask(store, 'transcriptPage', { id })).html, /pelican/);
    const { passages } = await ask(store, 'findInTranscript', { id, text: 'pelican' });
    const { html } = await ask(store, 'transcriptPage', { id, sought: { text: 'pelican' } });
    assert.deepEqual([passages.map(({ count }) => count), html.match(/>pelican<\/mark>/g)?.length], [[1], 1]);
    assert.ok(html.length < 10_000);
    assert.ok((await ask(store, 'wholeEntry', { id, cursor: passages[0].cursor, entry: 1 })).output === output);
    assert.equal((await ask(store, 'findInTranscript', { id, text: 'early' })).hidesSome, true);
  });

  it('accounts for every character that it leaves out, and splits none', () => {
    const piece = fc.tuple(fc.constantFrom('a', '😀', ' key '), fc.integer({ min: 1, max: 1500 }));
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
        const whole = pieces.map(([text, count]) => (text === ' key ' ? text : text.repeat(count))).join('');
        const shown = abridged({ kind: 'tool', text: '', output: whole }, patternsOf({ text: 'key' })).output ?? '';
        const filled = shown.replace(/\n\[… ([\d,]+) characters …\]\n/g, (_, count) =>
          '.'.repeat(Number(count.replaceAll(',', ''))),
        );
        assert.deepEqual([filled.length, shown.split('key').length], [whole.length, whole.split('key').length]);
        assert.doesNotMatch(shown, /\p{Surrogate}/u);
      }),
      { seed: 31, numRuns: 300 },
    );
  });

  it('exports all sessions, or those that a search finds, a file each, and replaces an earlier export', () => {
    const key = `ghp_${'a1B2'.repeat(9)}`;
    const [long, odd] = [addLong(), store.add({ daysOld: 9, turns: [{ prompt: `../Café: use ${key}` }] })];
    const folder = path.join(scratchFolder(), 'new/export');
    const exported = (...args: string[]): string[] => cli(store, 'export', folder, ...args).files;
    assert.equal(exported().length, 2);
    const [[whole], [old]] = [exported('pelican'), exported('--until', '5d', '--mask')];
    assert.deepEqual(
      fs.readdirSync(folder).sort(),
      [old, whole].map((file) => path.basename(file)),
    );
    assert.match(path.basename(old), new RegExp(`^\\d{4}-\\d\\d-\\d\\d-café-use-${odd}\\.md$`));
    assert.ok(
      fs.readFileSync(whole, 'utf8').replace(/<!-- session-keeper:export .* -->\n$/, '') ===
        show(long, '--markdown').stdout,
    );
    assert.doesNotMatch(fs.readFileSync(old, 'utf8'), /ghp_/);
    assert.match(
      runCli(['--dir', store.workspace, 'export', folder]).stdout,
      /replaced the earlier export of 2 sessions/,
    );
    assert.deepEqual(exported('heron'), []);
    assert.equal(cli(store, 'export', whole).exit, 1);
  });

  it('leaves an exported file that the user has written in, and exports beside it', () => {
    store.add({ turns: [{ prompt: 'Fix the cart' }] });
    const folder = scratchFolder();
    const exported = (): string[] => cli(store, 'export', folder).files;
    const [file] = exported();
    const original = fs.readFileSync(file, 'utf8');
    for (const edited of [original.replace('cart', 'CART'), `${original}My note\n`, '']) {
      fs.writeFileSync(file, edited);
      assert.deepEqual(exported(), [file.replace(/\.md$/, '-2.md')]);
      assert.deepEqual([fs.readFileSync(file, 'utf8'), fs.readdirSync(folder).length], [edited, 2]);
    }
  });

  it('leaves a prompt as typed in every format', () => {
    const prompt = String.raw`Run sed 's/\./,/g' on *.csv & <b>_x_</b>`;
    const id = store.add({ turns: [{ prompt }] });
    for (const format of [[], ['--markdown'], ['--brief']])
      assert.ok(
        show(id, ...format)
          .stdout.split('\n')
          .slice(1)
          .some((line) => line.trim() === prompt),
        format.join(),
      );
    assert.equal(cli(store, 'show', id).turns[0].entries[0].text, prompt);
  });

  it('exports any prompt so that it reads the same in the file and when rendered', () => {
    const renderer = new MarkdownIt({ html: true, linkify: true });
    renderer.linkify.set({ fuzzyLink: false });
    const piece = fc.constantFrom(
      ...'a|word| |  |\n|\n\n|\\|\\.|*|_|`|```|&amp;|# |- |1. |<b>|[a](b)|~~|http://a.test|==='.split('|'),
    );
    fc.assert(
      fc.property(fc.array(piece, { minLength: 1, maxLength: 8 }), (pieces) => {
        const text = `${pieces.join('')}z`;
        const markdown = passageMarkdown({
          ...{ cursor: { offset: 0, state: [] }, turn: 1, opensTurn: false, startedAt: null, badLines: 0 },
          entries: [{ kind: 'prompt', text }],
        });
        const shown = renderer
          .parse(markdown, {})
          .slice(3)
          .flatMap((token) => token.children ?? token)
          .filter(({ nesting }) => nesting === 0);
        assert.ok(markdown.includes(text));
        assert.equal(shown.map(({ content }) => content.replace(/\n$/, '')).join('\n\n'), text);
      }),
      { seed: 31, numRuns: 2000 },
    );
  });
});

describe('changes, file by file', () => {
  const changesIn = (store: { workspace: string }, id: string) =>
    cli(store, 'show', id).turns.flatMap(({ entries }: { entries: Entry[] }) =>
      entries.flatMap(({ kind, text, output }) => (kind === 'change' ? [[text, output]] : [])),
    );

  it("parts VT Code's one diff for several files", () => {
    const store = new TestStore();
    const id = store.add();
    const unified_diff =
      '--- a/a.sql\n+++ b/a.sql\n@@ -1 +1 @@\n--- old\n+-- new\n\n--- a/b.ts\n+++ b/b.ts\n@@ -0,0 +1 @@\n+b\n';
    const changes = [
      { path: 'a.sql', kind: 'update' },
      { path: 'logo.png', kind: 'delete' },
      { path: 'b.ts', kind: 'add' },
    ];
    const item = { id: 'c', type: 'file_change', changes, unified_diff, additions: 2, deletions: 1 };
    writeFile(
      store.file(id, 'events.jsonl'),
      eventLine({ type: 'turn.started' }) + eventLine({ type: 'item.completed', item }),
    );
    assert.deepEqual(changesIn(store, id), [
      ['a.sql +1 −1', '@@ -1 +1 @@\n--- old\n+-- new'],
      ['logo.png (delete)', undefined],
      ['b.ts (add) +1 −0', '@@ -0,0 +1 @@\n+b'],
    ]);
  });

  it("reads Codex's patches once each, and none that failed", () => {
    const home = new CodexHome();
    const patch = (call_id: string, body: string, output: string, ...between: object[]) => [
      response('custom_tool_call', { name: 'apply_patch', call_id, input: `*** Begin Patch\n${body}*** End Patch\n` }),
      ...between,
      response('custom_tool_call_output', { call_id, output }),
    ];
    const applied = event('patch_apply_end', {
      success: true,
      changes: { '/shop/e.py': { type: 'add', content: 'e\n' } },
    });
    const steps = [
      ...patch('1', '*** Add File: a.py\n+a\n*** Update File: b.py\n*** Move to: c.py\n@@\n-b\n+c\n', 'Success.'),
      ...patch('2', '*** Update File: d.py\n@@\n-x\n', 'apply_patch verification failed: no such line'),
      ...patch('3', '*** Add File: e.py\n+e\n', 'Success.', applied),
    ];
    home.add(1, { legacy: true, records: legacyTurn('Edit', 'Done.', ...steps) });
    assert.deepEqual(changesIn(home, idOf(1)), [
      ['a.py (add) +1 −0', '+a'],
      ['b.py (delete)', undefined],
      ['c.py (add) +1 −1', '@@\n-b\n+c'],
      ['/shop/e.py (add) +1 −0', '+e'],
    ]);
  });

  it('gives the two sides of a diff', () => {
    assert.deepEqual(sidesOf('@@ -1 +1 @@\n same\n--- old\n\\ No newline at end of file\n+new\n'), {
      before: '@@ -1 +1 @@\nsame\n-- old\n',
      after: '@@ -1 +1 @@\nsame\nnew\n',
    });
  });
});
