import assert from 'node:assert/strict';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { dayByDay, withBlocks, withoutBlocks } from '../../../src/core/backfill/diary';
import { inertMarkdown } from '../../../src/core/transcript/inert';
import { passageMarkdown } from '../../../src/core/transcript/markdown';
import { cli, runCli } from '../../support/cli';
import { TestStore } from '../../support/vtcode-store';

describe('exported Markdown', () => {
  const asShown = new MarkdownIt().disable(['link', 'image', 'autolink', 'reference']);
  const lenient = new MarkdownIt({ html: true, linkify: true });
  lenient.linkify.set({ fuzzyLink: false });

  const tokensOf = (parser: typeof lenient, text: string) =>
    parser.parse(text, {}).flatMap((token) => token.children ?? token);
  // An export sets addresses as code too.
  const codeIn = (parser: typeof lenient, text: string): string[] =>
    tokensOf(parser, text).flatMap(({ type, content }) => {
      if (type === 'code_inline') return content.includes('example.com') ? [] : `span ${content}`;
      return type === 'fence' || type === 'code_block' ? `block ${content.replace(/(?<=[^\n])$/, '\n')}` : [];
    });
  const exported = (...texts: string[]): string =>
    passageMarkdown({
      ...{ cursor: { offset: 0, state: [] }, turn: 1, opensTurn: false, startedAt: null, badLines: 0 },
      entries: texts.map((text) => ({ kind: 'reply', text })),
    });

  it('leaves ordinary replies as they were written', () => {
    for (const text of [
      '```c#\nvar a = b[0] < c;\n```',
      '```rust,ignore\nlet a: Vec<u8> = vec![1];\n```',
      '````md\n```js\na[0]\n```\n````',
      '1. Run **this**:\n\n   ```sh\n   a <b\n\n   \tc\n   ```\n2. Then\n   - ``a`[0]``',
      '> ```\n> <b>\n> ```',
      '| a | b |\n| :-- | --: |\n| `x \\| y` | _z_ |',
      'def snake_case(a):\n    return a * 2  # in C:\\Users',
    ])
      assert.equal(inertMarkdown(text), text);
  });

  it('fences indented code, closes an open fence, and loses nothing that the parser drops', () => {
    assert.equal(inertMarkdown('Try:\r\n\r\n    a[0] <b>\r\n'), 'Try:\n\n```\na[0] <b>\n```');
    assert.equal(inertMarkdown('~~~py\n```\na[0]'), '````py\n```\na[0]\n````');
    assert.equal(inertMarkdown('```mermaid\na\n```'), '```text\na\n```');
    for (const text of ['| a |\n| - |\n| `x || y` |', `${'>'.repeat(150)} deep`])
      assert.equal(inertMarkdown(text), `\`\`\`text\n${text}\n\`\`\``);
  });

  it('keeps all code unchanged, arms no link, image or HTML, and lets no entry swallow the next', () => {
    const start = fc.constantFrom(
      '',
      '',
      '',
      ' ',
      '  ',
      '   ',
      '    ',
      '\t',
      '> ',
      '>',
      '- ',
      '* ',
      '1. ',
      '12) ',
      '# ',
    );
    const piece = fc.constantFrom(
      ...['```', '````', '~~~', '```c#', '```rust,ignore', '~~~ a`b', '`', '``', '`a[0] <b>`', '`` ` ``', '`|`'],
      ...['[a](command:b)', '![a](b.png)', '[a]: b', '[a]', '<img src=x>', '<!--', '<pre>', '&lt;', '&#10;', '$$'],
      ...['<https://example.com>', 'https://example.com', 'www.example.com', 'a@example.com'],
      ...['a', ' ', '\t', '\\', '*', '**', '_', '~~', '---', '===', '-', '1.', '|', '-|-', ':-'],
    );
    const line = fc
      .tuple(
        fc.array(start, { maxLength: 2 }),
        fc.array(piece, { maxLength: 3 }),
        fc.constantFrom('\n', '\r\n', '\n\n'),
      )
      .map((parts) => parts.flat().join(''));
    const reply = fc.array(line, { maxLength: 8 }).map((lines) => lines.join('').trimEnd());
    fc.assert(
      fc.property(reply, (text) => {
        const markdown = exported(text, 'Next');
        assert.deepEqual(
          tokensOf(lenient, markdown).filter(({ type }) => /link|image|html/.test(type)),
          [],
        );
        assert.ok(lenient.render(markdown).endsWith('<p><strong>Agent</strong></p>\n<p>Next</p>\n'));
        // A table with too many cells comes out whole as a block of code, which the test above covers.
        const isFencedTable = markdown.includes('```text') && asShown.render(text).includes('<table>');
        if (!isFencedTable) assert.deepEqual(codeIn(lenient, markdown), codeIn(asShown, text));
      }),
      { seed: 16, numRuns: 2000 },
    );
  });
});

describe('a session for use elsewhere', () => {
  const KEY = `ghp_${'a1B2'.repeat(9)}`;
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const show = (...args: string[]) => runCli(['show', ...args, '--dir', store.workspace]);

  it('gives the conversation alone, with its code, and masks secrets in the title too', () => {
    const reply = 'Like this:\n\n```c#\nvar a = b[0] < c;\n```';
    const id = store.add({ turns: [{ prompt: `Push with ${KEY}`, command: 'git push', output: 'rejected', reply }] });
    const { stdout, stderr } = show(id, '--brief');
    assert.match(stdout, /^# Push with \*\*\*\n\nThis is an earlier conversation .* shown as \*\*\*\.\n/);
    assert.ok(stdout.endsWith(`\n## User\n\nPush with ***\n\n## Agent\n\n${reply}\n`));
    assert.equal(stderr, '');
    assert.ok(show(id, '--brief', '--no-mask').stdout.includes(`\n## User\n\nPush with ${KEY}\n`));
    const messages = [
      { turn: 1, kind: 'prompt', text: 'Push with ***' },
      { turn: 1, kind: 'reply', text: reply },
    ];
    assert.deepEqual(cli(store, 'show', id, '--brief'), {
      ...{ id, title: 'Push with ***', messages },
      ...{ leftOut: 0, isCut: false, hasMasked: true, exit: 0 },
    });
  });

  it('keeps the first prompt and the end of a huge conversation, and says what it left out', () => {
    const turns = Array.from({ length: 300 }, (_, n) => ({
      prompt: `Step ${n}.`,
      reply: `${'word '.repeat(400)}${n}`,
    }));
    const id = store.add({ turns });
    const { stdout, stderr } = show(id, '--brief');
    const { messages, leftOut } = cli(store, 'show', id, '--brief');
    assert.match(stdout, new RegExp(`## User\n\nStep 0\\.\n\n\\[.*leaves out ${leftOut} of its messages\\.\\]\n\n## `));
    assert.ok(stdout.endsWith('word 299\n') && stdout.length < 201_000);
    assert.equal(messages.length + leftOut, 600);
    assert.match(stderr, /middle is left out/);

    const long = store.add({ turns: [{ prompt: `Begin ${'word '.repeat(40_000)}end`, reply: 'Read.' }] });
    assert.match(show(long, '--brief').stdout, /\nBegin word.*\n\n\[The middle of this message.*\n\n.*end\n\n## Agent/);
  });

  it('says when an export shows a secret, and masks it in every format on request', () => {
    const clean = { prompt: 'Look around', reply: 'Done.' };
    const id = store.add({ turns: [clean, { prompt: 'And now?', command: 'env', output: `A=\x1b[1m${KEY}` }] });
    const { stdout, stderr, status } = show(id, '--markdown');
    assert.deepEqual([stdout.includes(KEY), status], [true, 0]);
    assert.match(stderr, /looks like a secret, first in turn 2\. Add --mask/);
    assert.equal(show(store.add({ turns: [clean] }), '--markdown').stderr, '');

    const titled = store.add({ turns: [{ prompt: `Use ${KEY}`, command: `login ${KEY}`, reply: `Used ${KEY}` }] });
    for (const session of [id, titled])
      for (const format of [['--markdown'], ['--json'], []]) {
        const masked = show(session, '--mask', ...format);
        assert.deepEqual(
          [masked.stdout.includes('ghp_'), masked.stdout.includes('***'), masked.stderr],
          [false, true, ''],
        );
      }
  });
});

describe("the diary's days", () => {
  const outline = (diary: string) => diary.split(/\r?\n/).filter((line) => line !== '' && !line.startsWith('<!--'));
  const add = (diary: string, ...ids: string[]) =>
    withBlocks(
      diary,
      ids.map((id) => ({ id, text: `- ${id}` })),
    ).text;

  it('writes one heading a day, whatever order the blocks come in, and gives the notes back', () => {
    const diary = add(`${add('', 'A/digest', 'B/1')}My note\n`, 'A/1', 'B/digest', 'A/2', 'B/2');
    assert.deepEqual(outline(diary), [
      ...['# Diary', '## A', '- A/1', '- A/2', '- A/digest'],
      ...['## B', '- B/1', 'My note', '- B/2', '- B/digest'],
    ]);
    assert.equal(add(diary, 'A/digest', 'B/1'), diary);
    assert.deepEqual(withoutBlocks(diary), { text: '# Diary\nMy note\n', removed: 6 });
  });

  it('shows one heading a day where the file has one for each block', () => {
    const block = (id: string, heading: string) =>
      `\n<!-- session-keeper:backfill 1 ${id} -->\n## ${heading}\n\n- ${id}\n<!-- session-keeper:backfill end -->\n`;
    const diary = `# Diary\n${block('B/1', 'B')}${block('A/digest', 'A: digest')}On A\n${block('A/1', 'A')}${block('B/2', 'B')}`;
    assert.deepEqual(outline(dayByDay(diary)), [
      '# Diary',
      '## A',
      '- A/1',
      '- A/digest',
      'On A',
      '## B',
      '- B/1',
      '- B/2',
    ]);
  });
});
