import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { passageHtml } from '../../../../src/core/transcript/html';
import { markWords, patternsOf, type Sought } from '../../../../src/core/transcript/marks';
import type { Entry } from '../../../../src/core/transcript/model';
import { pageColourer } from '../../../../src/keeper/transcripts/colouring';
import { findInTranscript } from '../../../../src/keeper/transcripts/finding';
import { createJob } from '../../../../src/system/jobs';
import { cli } from '../../../support/cli';
import { ask, contextOf } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { eventLine, TestStore, turnEvents } from '../../../support/vtcode-store';

describe('the page of a transcript', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const htmlOf = (...entries: Entry[]): string =>
    passageHtml(
      { cursor: { offset: 0, state: [] }, turn: 1, opensTurn: true, startedAt: null, badLines: 0, entries },
      { colour: pageColourer(), opens: () => true },
    );
  const textOf = (html: string): string => html.replace(/<[^>]*>/g, '');
  const marked = (text: string, sought: Sought): string[] =>
    markWords(htmlOf({ kind: 'reply', text }), patternsOf(sought)).html.match(/(?<=<mark[^>]*>)[^<]*/g) ?? [];
  const steps = (count: number) => Array.from({ length: count }, (_, n) => ({ prompt: `Step ${n + 1}` }));

  it('folds a run of calls with the reasoning between them, but not a single call', () => {
    const call = (failed?: boolean): Entry => ({ kind: 'tool', label: 'run', text: 'ls', failed });
    const html = htmlOf(
      call(),
      { kind: 'reasoning', text: 'Hm' },
      call(true),
      call(),
      { kind: 'reply', text: 'A' },
      call(),
    );
    assert.deepEqual(
      html.match(/class="run".*?<\/summary>/g)?.map((run) => textOf(`<${run}`)),
      ['3 tool calls, 1 failed run'],
    );
  });

  it('marks words whatever their case and accents, and through formatting', () => {
    assert.deepEqual(marked('Café cafe\u0301 decafe cafeteria', { words: ['CAFE', 'none'] }), ['Café', 'cafe\u0301']);
    assert.deepEqual(marked('reconcile', { words: ['rec'] }), ['rec']);
    assert.deepEqual(marked('the **red** fox, a red hen', { words: ['red fox'] }), ['red', ' fox']);
    assert.deepEqual(marked('退款流程 in c++ or c', { words: ['流程', 'c++'] }), ['流程', 'c++']);
    assert.deepEqual(marked('```js\nif (a < b) go()\n```', { text: 'if (a <' }), ['if', ' (a &#60;']);
    assert.deepEqual(marked('one\n\ntwo\n\n    code', { text: 'one two' }), []);
    assert.deepEqual(marked('    code', { text: 'copy' }), []);
  });

  it('changes no text and adds no markup but its own by colouring and marking', () => {
    const pieces = [
      '```html\n',
      '```',
      '\n',
      '<img src=x>',
      '<a href="b">',
      '&amp;',
      '&#60;',
      "'",
      '"',
      '**',
      'a',
      ' ',
      '😀',
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(''));
    const names: Record<string, string> = {
      '&amp;': '&#38;',
      '&lt;': '&#60;',
      '&gt;': '&#62;',
      '&quot;': '&#34;',
      '&#x27;': '&#39;',
    };
    const alike = (html: string) =>
      html
        .replace(/<\/?mark[^>]*>/g, '')
        .replace(/&#?\w+;|'/g, (name) => names[name] ?? (name === "'" ? '&#39;' : name));
    fc.assert(
      fc.property(fc.constantFrom('reply', 'tool', 'change'), text, text, (kind, stored, sought) => {
        const html = htmlOf({ kind, text: stored, output: stored });
        const result = markWords(html, patternsOf({ text: sought }));
        assert.equal(alike(result.html), alike(html));
        assert.doesNotMatch(result.html, /<(a|img)\b/);
        assert.equal(new Set(result.html.match(/data-match="\d+"/g)).size, result.count);
      }),
      { seed: 4, numRuns: 2000 },
    );
  });

  it('colours code of a known language, and leaves a huge block plain', () => {
    const isColoured = (info: string, code: string) =>
      htmlOf({ kind: 'reply', text: `~~~${info}\n${code}\n~~~` }).includes('hljs-');
    const blocks = [
      ['rust,ignore', 'fn a() {}'],
      ['c#', 'class A {}'],
      ['constructor', 'a'],
      ['js', 'let a;'.repeat(9000)],
    ];
    assert.deepEqual(
      blocks.map(([info, code]) => isColoured(info, code)),
      [true, true, false, false],
    );
  });

  it('stops colouring a page once a slow block has used up its time', () => {
    const colour = pageColourer();
    // The grammar backtracks over this for far longer than a page may take.
    while (colour('a '.repeat(16_000), 'c#') !== undefined);
    assert.equal(colour('let a;', 'js'), undefined);
    assert.match(pageColourer()('class A {}', 'c#') ?? '', /hljs-keyword/);
  });

  it('offers only changed files that really lie in the workspace', async () => {
    const outside = writeFile(path.join(scratchFolder(), 'outside.ts'), '');
    const inside = writeFile(path.join(store.workspace, 'src/a.ts'), '');
    fs.symlinkSync(outside, path.join(store.workspace, 'link.ts'));
    const files = [
      'src/a.ts',
      inside,
      'gone.ts',
      'src',
      'link.ts',
      outside,
      path.relative(store.workspace, outside),
      'a\0',
    ];
    const id = store.add({ turns: files.map((changedFile) => ({ prompt: 'Edit', changedFile })) });
    const offered = async (...folders: string[]) =>
      (await ask(store, 'transcriptPage', { id, folders })).html.match(/(?<=data-file=")[^"]*/g);
    assert.deepEqual(await offered(store.workspace), ['src/a.ts', inside]);
    assert.equal(await offered(scratchFolder()), null);
  });

  it('finds text on every page and in output, as often as the pages mark it, and can be cancelled', async () => {
    const id = store.add({ turns: [...steps(400), { prompt: 'Last', command: 'echo stép 40', output: 'STEP\n40' }] });
    const { passages } = await ask(store, 'findInTranscript', { id, text: 'step 40' });
    assert.deepEqual(
      passages.map(({ count }) => count),
      [1, 1, 2],
    );
    const { html } = await ask(store, 'transcriptPage', { id, from: passages[1].cursor, sought: { text: 'step 40' } });
    assert.equal(html.match(/<mark/g)?.length, 3);
    const cancelled = contextOf(store, {}, createJob(AbortSignal.abort()));
    await assert.rejects(findInTranscript(cancelled, { id, text: 'step' }), { code: 'cancelled' });
  });

  it('counts on from the last page of a log that has grown, and afresh when its front is cut', async () => {
    const id = store.add({ turns: steps(400), closed: false });
    const log = store.file(id, 'events.jsonl');
    const earlier = await ask(store, 'transcriptOutline', { id });
    const more = steps(200).flatMap((turn, n) => turnEvents(turn, 401 + n, new Date().toISOString()));
    fs.appendFileSync(log, more.map((event) => eventLine(event)).join(''));
    const whole = await ask(store, 'transcriptOutline', { id });
    // Damage to an early page would be counted if that page were read again.
    const text = fs.readFileSync(log, 'utf8');
    fs.writeFileSync(log, text.replace('"Step 2"', '\nStep 2\n'));
    const grown = await ask(store, 'transcriptOutline', { id, earlier });
    assert.deepEqual([grown.isRewritten, grown.pages, grown.counts], [false, whole.pages, whole.counts]);
    assert.match(grown.headerHtml, /^(?!.*unreadable).*600 turns/);

    fs.writeFileSync(log, text.slice(earlier.pages[0].offset));
    const cut = await ask(store, 'transcriptOutline', { id, earlier });
    assert.deepEqual([cut.isRewritten, cut.pages.length], [true, 2]);
  });

  it('knows which actions apply as a session is pinned, archived and removed', async () => {
    const [id, other] = [store.add(), store.add()];
    const stateOf = async (id: string, trusted = true) => {
      await ask(store, 'overview', { fresh: true });
      const { place, pinning, restores, stamp } = await ask(store, 'transcriptState', { id }, { trusted });
      return [place, pinning, restores && Object.keys(restores)[0], stamp !== null];
    };
    assert.deepEqual(await stateOf(id), ['store', 'pin', null, true]);
    assert.deepEqual(await stateOf(id, false), ['store', null, null, true]);
    cli(store, 'pin', id);
    assert.deepEqual(await stateOf(id), ['store', 'unpin', null, true]);
    for (const each of [id, other]) fs.rmSync(store.file(each), { recursive: true });
    assert.deepEqual(await stateOf(id), ['archive', 'unpin', 'generation', true]);
    assert.deepEqual(await stateOf(other), ['nowhere', null, null, false]);
  });
});
