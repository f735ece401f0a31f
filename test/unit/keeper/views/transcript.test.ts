import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { passageHtml } from '../../../../src/core/transcript/html';
import { passageMarkdown } from '../../../../src/core/transcript/markdown';
import { passagePlain } from '../../../../src/core/transcript/plain';
import { exportMarkdown } from '../../../../src/keeper/transcripts/exporting';
import { rawLine, transcriptOutline, transcriptPage } from '../../../../src/keeper/transcripts/transcripts';
import { cli, runCli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { eventLine, TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('transcripts', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const item = (phase: string, fields: object) => eventLine({ type: `item.${phase}`, item: fields });
  const reply = (phase: string, id: string, text: string) => item(phase, { id, type: 'agent_message', text });
  const withLog = (...lines: string[]): string => {
    const id = store.add();
    writeFile(store.file(id, 'events.jsonl'), eventLine({ type: 'turn.started' }) + lines.join(''));
    return id;
  };
  const said = (id: string): string[] =>
    cli(store, 'show', id).turns.flatMap(({ turn, entries }) =>
      entries.map(({ kind, text }) => `${turn} ${kind} ${text}`),
    );

  it('has a header that counts tokens once, then prompts, tool calls, changes and replies', () => {
    const id = store.add({
      turns: [
        { prompt: 'Fix it', command: 'npm test', output: '3 passed', changedFile: 'a.ts', reply: 'Fixed.' },
        { prompt: 'Thanks' },
      ],
    });
    writeResumeFile(id, [
      ['Fix it', 'Fixed.'],
      ['Thanks', 'Done.'],
    ]);
    const { turnCount, inputTokens, outputTokens, costUsd, model, turns } = cli(store, 'show', id);
    assert.deepEqual([turnCount, inputTokens, outputTokens, costUsd, model], [2, 18_000, 700, 0.04, 'test-model']);
    assert.deepEqual(turns[0].entries[1], {
      kind: 'tool',
      label: 'exec_command',
      text: 'npm test',
      output: '3 passed',
    });
    assert.deepEqual(said(id), [
      '1 prompt Fix it',
      '1 tool npm test',
      '1 change a.ts +12 −3',
      '1 reply Fixed.',
      '2 prompt Thanks',
      '2 reply Done.',
    ]);
  });

  it('keeps the last snapshot, even unfinished, and takes a reused id for a new item', () => {
    const lines = [
      reply('started', 'a', 'O'),
      reply('updated', 'a', 'On'),
      reply('completed', 'a', 'One'),
      reply('completed', 'a', 'One'),
    ];
    lines.push(reply('completed', 'a', 'Two'), reply('started', 'b', 'T'), reply('updated', 'b', 'Thr'));
    assert.deepEqual(said(withLog(...lines)), ['1 reply One', '1 reply Two', '1 reply Thr']);
  });

  it('shows a call once where its arguments were first streamed under another id', () => {
    const call = (phase: string, id: string, cmd: string) =>
      item(phase, { id, type: 'tool_invocation', tool_name: 'run', arguments: { cmd } });
    const lines = [
      call('updated', 'draft', 'ls'),
      call('completed', 'a', 'ls'),
      call('completed', 'b', 'ls'),
      call('started', 'c', 'pwd'),
    ];
    assert.deepEqual(said(withLog(...lines)), ['1 tool ls', '1 tool ls', '1 tool pwd']);
  });

  it('passes over bad lines and counts them, and reads a byte order mark and CRLF alike', () => {
    const id = withLog('not json\n', '\n', reply('completed', 'a', 'Kept'), eventLine({ type: 'brand.new' }), '{"torn');
    const clean = cli(store, 'show', id);
    assert.deepEqual([clean.badLines, said(id)], [2, ['1 reply Kept']]);
    const log = store.file(id, 'events.jsonl');
    writeFile(log, `\ufeff${fs.readFileSync(log, 'utf8').replaceAll('\n', '\r\n')}`);
    assert.deepEqual([cli(store, 'show', id).badLines, cli(store, 'show', id).turns], [2, clean.turns]);
  });

  it('places the prompts of an older log from the resume file', () => {
    const id = store.add({
      old: true,
      turns: [
        { prompt: '', reply: 'First answer' },
        { prompt: '', reply: 'Second answer' },
      ],
    });
    writeResumeFile(id, [
      ['One?', 'First answer'],
      ['Two?', 'Second answer'],
      ['Three?', 'Never logged'],
    ]);
    assert.deepEqual(said(id), [
      '1 prompt One?',
      '1 reply First answer',
      '2 prompt Two?',
      '2 reply Second answer',
      '2 prompt Three?',
      '2 reply Never logged',
    ]);
  });

  it('gives long output whole, and the raw line of one past the longest line that it holds', async () => {
    const output = (id: string, text: string) => item('completed', { id, type: 'tool_output', output: text });
    const id = withLog(
      output('a', `${'€'.repeat(15_000)}END`),
      output('b', `HEAD${'x'.repeat(17_000_000)}`),
      reply('completed', 'c', 'After'),
    );
    const [long, huge, after] = cli(store, 'show', id).turns[0].entries;
    assert.deepEqual(
      [long.output, huge.output.slice(0, 5), long.rawAt, after.text],
      [`${'€'.repeat(15_000)}END`, 'HEADx', undefined, 'After'],
    );
    assert.match(
      await rawLine(contextOf(store), { id, at: huge.rawAt }),
      /^This line takes 16 MB.*--raw \d+" prints all/,
    );
    assert.equal(
      JSON.parse(cli(store, 'show', id, '--raw', String(huge.rawAt)).raw).event.item.output.length,
      17_000_004,
    );
  });

  it('pages a long turn and many turns, with nothing lost or doubled', async () => {
    const id = store.add({ turns: Array.from({ length: 200 }, (_, n) => ({ prompt: `mark${n}.` })) });
    const longTurn = Array.from(
      { length: 700 },
      (_, n) => reply('started', `r${n}`, 'm') + reply('completed', `r${n}`, `mark${200 + n}.`),
    );
    fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'turn.started' }) + longTurn.join(''));
    const starts = [];
    let html = '';
    for (let from; from !== null;) {
      const page = await transcriptPage(contextOf(store), { id, from });
      html += page.html;
      if ((from = page.next)) starts.push(from);
    }
    assert.deepEqual(
      html.match(/mark\d+/g),
      Array.from({ length: 900 }, (_, n) => `mark${n}`),
    );
    assert.equal(html.match(/<h2[^>]*>Turn/g)!.length, 201);
    assert.ok(starts.length >= 3);
    assert.deepEqual((await transcriptOutline(contextOf(store), { id })).pages, starts);
  });

  it('exports Markdown that keeps the formatting of replies', async () => {
    const id = store.add({ turns: [{ prompt: 'Why?', reply: '**Because** of `a[0]`:\n\n```ts\nlet a = [1];\n```' }] });
    const file = path.join(scratchFolder(), 'out.md');
    await exportMarkdown(contextOf(store), { id, file });
    const text = fs.readFileSync(file, 'utf8');
    assert.equal(text, runCli(['show', id, '--markdown', '--dir', store.workspace]).stdout);
    assert.match(
      new MarkdownIt().render(text),
      /<strong>Because<\/strong> of <code>a\[0\]<\/code>.*language-ts">let a = \[1\];/s,
    );
  });

  it('reads no session by a path', () => {
    assert.equal(cli(store, 'show', `../sessions/${store.add()}`).exit, 1);
  });

  it('lets no stored text become a link, an image, HTML or a terminal command', () => {
    const pieces = [
      '[a](command:b)',
      '![a](https://example.com/b.png)',
      '<img src=x onerror=a>',
      '<https://example.com>',
      'https://example.com',
      'a@example.com',
    ];
    pieces.push(
      '[a]: https://example.com',
      '[a]',
      '`',
      '``',
      '```',
      '~~~',
      '\\',
      '\n',
      '\n\n',
      '\r',
      '|',
      '-|-',
      '> ',
      '- ',
      '    ',
      '"',
      '</pre>',
      '\x1b]0;a\x07',
      'www.example.com',
    );
    const hostile = fc.array(fc.constantFrom(...pieces), { maxLength: 10 }).map((parts) => parts.join(''));
    const entry = fc.record({
      kind: fc.constantFrom('prompt', 'reply', 'reasoning', 'tool', 'note'),
      label: hostile,
      text: hostile,
      output: hostile,
    });
    const lenient = new MarkdownIt({ html: true, linkify: true });
    lenient.linkify.set({ fuzzyLink: false });
    fc.assert(
      fc.property(fc.array(entry, { maxLength: 3 }), (entries) => {
        const passage = {
          cursor: { offset: 0, state: [] },
          turn: 1,
          opensTurn: true,
          startedAt: null,
          badLines: 0,
          entries,
        };
        assert.doesNotMatch(passageHtml(passage), /<(a|img)\b/);
        assert.doesNotMatch(lenient.render(passageMarkdown(passage)), /<(a|img)\b/);
        assert.doesNotMatch(passagePlain(passage), /[^\P{Cc}\n\t]/u);
      }),
      { seed: 4, numRuns: 3000 },
    );
  });
});
