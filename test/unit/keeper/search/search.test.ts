import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { splitFilters } from '../../../../src/core/search-filters';
import { formatLocalTime } from '../../../../src/core/times';
import { indexFile } from '../../../../src/keeper/records/index-files';
import { search } from '../../../../src/keeper/search';
import { IndexDatabase } from '../../../../src/keeper/search/database';
import { prepareSearch } from '../../../../src/keeper/search/preparing';
import { createJob } from '../../../../src/system/jobs';
import { cli, CLI, idsOf, runCli } from '../../../support/cli';
import { contextOf, jobCancelledAfter, targetOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { TinyStore } from '../../../support/tinyagents-store';
import { DAY, eventLine, TestStore, turnEvents } from '../../../support/vtcode-store';

describe('search', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const prepare = () => prepareSearch(contextOf(store), { first: [targetOf(store)] });
  const query = async (typed: string) =>
    (await search(contextOf(store), { first: [targetOf(store)], limit: 50, ...splitFilters(typed) })).hits;
  const find = async (text: string) => (await prepare(), (await query(text)).map(({ id }) => id));
  const about = (prompt: string, more = {}) => store.add({ turns: [{ prompt }], ...more });
  const index = () => indexFile(process.env.SESSION_KEEPER_HOME!);
  const printed = (...words: string[]) => runCli(['--dir', store.workspace, 'search', ...words]).stdout;

  it('covers prompts, replies, tools, commands, paths and all of an output, and names the turn', async () => {
    const output = `early ${'x '.repeat(1000)} middle ${'x '.repeat(100_000)} late`;
    const id = store.add({
      turns: [
        { prompt: 'Hello' },
        {
          prompt: 'asked',
          reply: 'It was answered well',
          command: 'cargo clippy',
          output,
          changedFile: 'src/ledger.rs',
        },
      ],
    });
    for (const text of ['asked', 'answered', 'exec_command', 'clippy', 'ledger.rs', 'early', 'late', 'asked clippy'])
      assert.deepEqual(await find(text), [id], text);
    assert.deepEqual([await find('middle'), await find('hello clippy')], [[id], []]);
    const [{ turn, snippet, archived }] = cli(store, 'search', 'answered').hits;
    assert.deepEqual([turn, snippet, archived], [2, 'It was answered well', false]);
  });

  it('takes input as plain text', async () => {
    const texts = [
      'port it to C++',
      'use foo-bar here',
      'open file.rs',
      'say a"b',
      'do NOT merge',
      'Café in Đà Nẵng',
      '日本語のラベルを翻訳',
      '修复购物车的错误',
    ];
    const ids = texts.map((text) => about(text));
    about('bar then foo, in c');
    const queries = ['C++', 'foo-bar', 'file.rs', 'a"b', 'NOT', 'CAFE da nang', 'ラベル', '购物车'];
    for (const [position, text] of queries.entries()) assert.deepEqual(await find(text), [ids[position]], text);
    assert.deepEqual(
      [await find('cafe\u0301'), await find('not mer'), await find('mer not'), await find('*'), await find('')],
      [[ids[5]], [ids[4]], [], [], []],
    );

    assert.deepEqual(
      [await find('open f'), await find('open FI'), await find('open i'), await find('日')],
      [[ids[2]], [ids[2]], [], [ids[6]]],
    );

    const odd = fc.array(
      fc.oneof(
        fc.constantFrom(
          '"',
          '*',
          ' ',
          'OR',
          'NEAR/2',
          '(',
          '^',
          '-',
          ':',
          'reply:',
          'since:',
          'changed:',
          'project:',
          '\0',
          '\\',
        ),
        fc.string({ unit: 'binary', maxLength: 3 }),
      ),
    );
    const before = fs.statSync(index()).birthtimeMs;
    await fc.assert(
      fc.asyncProperty(odd, async (parts) => Array.isArray(await query(parts.join('')))),
      { seed: 3, numRuns: 500 },
    );
    assert.equal(
      fs.statSync(index()).birthtimeMs,
      before,
      'A query that SQLite refused would have discarded the index.',
    );
  });

  it('finds by one or two letters exactly what has a word beginning so, whether that is common or rare', async () => {
    const ids = Array.from({ length: 20 }, (_, n) =>
      about(['go kiwi', 'go akira', n === 2 ? 'go kumquat 7up' : 'stop'][Math.min(n % 10, 2)]),
    );
    const [kiwi, kumquat] = [[ids[0], ids[10]], [ids[2]]];
    const expected = {
      ki: kiwi,
      'go KI': kiwi,
      ku: kumquat,
      'go 7u': kumquat,
      'go k': [...kiwi, ...kumquat],
      kz: [],
      'stop k': [],
    };
    for (const [text, wanted] of Object.entries(expected))
      assert.deepEqual((await find(text)).sort(), wanted.toSorted(), text);
    assert.equal((await find('st')).length, 15);
  });

  it('ranks a prompt over output and a whole word over a prefix, and this workspace first', async () => {
    const elsewhere = new TestStore();
    const far = elsewhere.add({ turns: [{ prompt: 'ledger ledger ledger' }] });
    cli(elsewhere, 'list');
    const inOutput = store.add({ daysOld: 0.1, turns: [{ prompt: 'Other', command: 'ls', output: 'ledgers' }] });
    const [asPrefix, whole] = [about('The ledgers'), about('The ledger', { daysOld: 9 })];
    assert.deepEqual(await find('ledger'), [whole, asPrefix, inOutput, far]);
  });

  it('finds the other forms of a word, after the exact ones, and marks what it found', async () => {
    const [longer, form] = [about('A fixture'), about('We fixed the retries', { daysOld: 2 })];
    const exact = store.add({ daysOld: 9, turns: [{ prompt: 'Go', command: 'ls', output: 'fix and retry' }] });
    const tried = about('She tries, using generic code');
    const expected = {
      fix: [exact, form, longer],
      retry: [exact, form],
      retries: [form, exact],
      'retry fix': [exact, form],
      'try use': [tried],
      '"retry"': [exact],
      general: [],
    };
    for (const [text, ids] of Object.entries(expected)) assert.deepEqual(await find(text), ids, text);
    const [, { words, marks, snippet, isExact }] = await query('retry fix');
    assert.deepEqual(
      [words, marks.map((mark) => snippet.slice(...mark)), isExact],
      [['retries', 'fixed'], ['fixed', 'retries'], false],
    );
    assert.deepEqual(idsOf(cli(store, 'search', 'retry', '--limit', '1').hits), [exact]);
  });

  it("gives a hit its turn's date, and says how to get back to it", () => {
    const id = about('Begin');
    const at = new Date(store.now - 30 * DAY).toISOString();
    const events = turnEvents({ prompt: 'Find the walrus' }, 1, at);
    fs.appendFileSync(store.file(id, 'events.jsonl'), events.map((event) => eventLine(event)).join(''));
    assert.equal(cli(store, 'search', 'walrus').hits[0].at, at);
    const shown = printed('walrus');
    assert.ok(shown.includes(`${formatLocalTime(Date.parse(at)).slice(0, 10)}, turn 2)`), shown);
    assert.ok(shown.includes(`  session-keeper show ${id} --turn 2\n`), shown);
    assert.match(shown, /1 hit\. "session-keeper resume ID"/);
  });

  it('takes ages, yesterday and any case in a filter', async () => {
    const noon = new Date().setHours(12, 0, 0, 0);
    const [yesterday, earlier, old] = [1, 3, 20].map((days) =>
      about('plum', { daysOld: (store.now - noon) / DAY + days }),
    );
    const expected = {
      'since:7d': [yesterday, earlier],
      'SINCE:1W': [yesterday, earlier],
      'since:yesterday': [yesterday],
      'since:today': [],
      'Until:Yesterday': [yesterday, earlier, old],
      'until:7d': [old],
      'Agent:VTCode IS:MINE': [yesterday, earlier, old],
      'Agent:codex': [],
    };
    for (const [filter, ids] of Object.entries(expected)) {
      const { hits, unknownFilters } = cli(store, 'search', 'plum', filter);
      assert.deepEqual([await find(`plum ${filter}`), idsOf(hits), unknownFilters], [ids, ids.toSorted(), []], filter);
    }
    assert.deepEqual(idsOf(cli(store, 'search', 'plum', '--since', 'yesterday').hits), [yesterday]);
    assert.match(printed('plum', 'Agent:codx'), /No known store has the agent "codx"/);
  });

  it('names a filter that it does not understand, and still searches for text with a colon', async () => {
    const texts = [
      'https://example.com/a',
      'std::vec',
      'agent::new',
      'C:\\temp',
      'main.rs:42',
      'error: boom',
      'node:fs',
    ];
    const ids = texts.map((each) => about(`See ${each} now`));
    for (const [position, each] of texts.entries()) assert.deepEqual(await find(each), [ids[position]], each);
    const named = (typed: string) => splitFilters(typed).unknownFilters.map((filter) => filter.typed);
    assert.deepEqual(named(`${texts.join(' ')} "is:open"`), ['node:fs']);
    const wrong = ['author:me', 'since:someday', 'since:6m', 'until:2026-02-31', 'is:open', 'project:'];
    assert.deepEqual(named(`${wrong.join(' ')} plum`), wrong);
    assert.match(printed('since:someday'), /"since:someday" is not understood as a filter.*such as 7d/);
  });

  it("lists all of a session's hits when asked to", async () => {
    store.add({ turns: Array.from({ length: 9 }, (_, n) => ({ prompt: `plum ${n}` })) });
    await prepare();
    const request = { first: [targetOf(store)], text: 'plum', limit: 50, everyHit: true };
    assert.deepEqual([(await query('plum')).length, (await search(contextOf(store), request)).hits.length], [3, 9]);
  });

  it('lists every turn that changed a file', () => {
    store.add({
      turns: ['a.ts', 'b.ts', 'a.ts', 'a.ts', 'a.ts'].map((changedFile) => ({ prompt: 'Go', changedFile })),
    });
    assert.deepEqual(
      cli(store, 'search', 'changed:a.ts').hits.map(({ turn }) => turn),
      [5, 4, 3, 1],
    );
  });

  it('has the latest sessions of a large store searchable before it scans the rest', async () => {
    const ids = Array.from({ length: 100 }, (_, n) => about('plum', { daysOld: 1 + n }));
    for (const [n, id] of ids.entries()) fs.utimesSync(store.file(id), 1e9 - n, 1e9 - n);
    const cancel = new AbortController();
    const job = { ...createJob(cancel.signal), progress: (_: number, total: number) => total > 40 && cancel.abort() };
    await assert.rejects(prepareSearch(contextOf(store, {}, job), { first: [targetOf(store)] }), { code: 'cancelled' });
    const request = { first: [targetOf(store)], text: 'plum', limit: 50, onlyIfIndexing: true };
    const early = async () => idsOf((await search(contextOf(store), request)).hits);
    assert.deepEqual(await early(), ids.slice(0, 40).sort());
    assert.equal(cli(store, 'search', 'plum', '--limit', '999').hits.length, 100);
    await prepare();
    assert.deepEqual(await early(), []);
  });

  it('follows changes, even one that keeps a log’s size and time, and drops a removed session', async () => {
    const [growing, settled, removed, vanishing] = [
      about('alpha'),
      about('bravo'),
      about('qsecret', { daysOld: 90 }),
      about('zhidden'),
    ];
    const log = store.file(settled, 'events.jsonl');
    fs.utimesSync(log, 1e9, 1e9);
    await prepare();
    fs.writeFileSync(log, fs.readFileSync(log, 'utf8').replace('bravo', 'delta'));
    fs.utimesSync(log, 1e9, 1e9);
    assert.deepEqual([await find('delta'), await find('bravo')], [[settled], []]);
    fs.appendFileSync(store.file(growing, 'events.jsonl'), eventLine({ type: 'interjected', text: 'echo' }));
    assert.deepEqual([await find('echo'), await find('alpha')], [[growing], [growing]]);
    assert.deepEqual([cli(store, 'reindex').indexedRows, await find('delta')], [5, [settled]]);

    assert.deepEqual([cli(store, 'prune', '--apply').removed, await find('qsecret')], [[removed], []]);
    assert.deepEqual(await find('zhidden'), [vanishing]);
    fs.rmSync(store.file(vanishing), { recursive: true });
    assert.deepEqual([await query('zhidden'), await find('zhidden')], [[], []]);
  });

  it('finds the text that a person sees', async () => {
    const outputs = {
      koala: 'ok \x1b[1;31mkoala\x1b[0m',
      wombat: '\x1b]8;;http://x\x07wombat\x1b(B',
      ZebraError: JSON.stringify({ output: 'failed\nZebraError: bad' }),
      服务端: '{"output": "\\u670d\\u52a1\\u7aef"}',
      nested: JSON.stringify({ content: JSON.stringify({ log: 'a\nnested' }) }),
      lastword: JSON.stringify({ output: `${'line\n'.repeat(50_000)}lastword` }),
      embedded: String.raw`Result: [1,"x\nembedded"]`,
      returned: String.raw`{"o":"a\rreturned"}`,
      erased: 'foo\x1b[2K\x1b[1Gerased',
      report: JSON.stringify({ code: String.raw`x = {"a": 1}; open("C:\temp\report.txt")` }),
      Acme: 'Acme™ widget',
      newfolder: String.raw`C:\newfolder`,
      كتب: 'قد كَتَبَ الدرس',
      שלום: 'אמר שָׁלוֹם לך',
    };
    const ids = Object.values(outputs).map((output) =>
      store.add({ turns: [{ prompt: 'Go', command: 'make', output: `${'pad '.repeat(60)}\n${output}` }] }),
    );
    for (const [position, word] of Object.keys(outputs).entries()) {
      assert.deepEqual(await find(word), [ids[position]], word);
      assert.ok((await query(word))[0].snippet.replace(/\p{M}/gu, '').includes(word), word);
    }
    const database = new TinyStore();
    const id = database.add({ messages: ['Build it'], calls: 1 });
    database.exec(`UPDATE session_tool_calls SET tool_output = printf('%.*c', 900000, '.') || ' finalerror'`);
    assert.deepEqual(idsOf(cli(database, 'search', 'finalerror').hits), [id]);
  });

  it('shows a whole output as whole, and a file as it is', () => {
    const outputs = ['\x1b[31mred\x1b[0m', String.raw`  "test": "echo \"a\nb\"",`, String.raw`{"C:\temp\notes", 1},`];
    const id = store.add({ turns: outputs.map((output) => ({ prompt: 'Go', command: 'cat', output })) });
    const tools = cli(store, 'show', id).turns.map(({ entries }) => [entries[1].output, entries[1].rawAt ?? null]);
    assert.deepEqual(tools, [
      ['red', null],
      [outputs[1], null],
      [outputs[2], null],
    ]);
  });

  it('notices an index that was deleted between an update and a query', async () => {
    const id = about('walrus');
    await prepare();
    fs.rmSync(index());
    assert.deepEqual(idsOf(await query('walrus')), [id]);
  });

  it('leaves no word of a forgotten session after a merge was cancelled', async () => {
    const id = about('00qsecret');
    const noise = (seed: number) => Array.from({ length: 25_000 }, (_, n) => `w${seed}x${n}`).join(' ');
    for (let n = 0; n < 18; n++) about(noise(n));
    await prepare();
    about('one more piece');
    await prepare();
    const database = IndexDatabase.open(process.env.SESSION_KEEPER_HOME!)!;
    let steps = 0;
    const stopSoon = async () => assert.ok(steps++ < 1);
    await assert.rejects(database.merge(jobCancelledAfter(Infinity), stopSoon)).finally(() => database.close());
    assert.ok(fs.readFileSync(index()).includes('qsecret'));
    cli(store, 'forget', id, '--apply');
    assert.ok(!fs.readFileSync(index()).includes('qsecret'));
  });

  it('reaches every session although one has hundreds of hits, and says when the list is cut', () => {
    const others = Array.from({ length: 10 }, (_, n) => about('How do we deploy?', { daysOld: 2 + n }));
    const long = store.add({ turns: Array.from({ length: 600 }, (_, n) => ({ prompt: `deploy step ${n}` })) });
    const [all, cut] = ['11', '10'].map((limit) => cli(store, 'search', 'deploy', '--limit', limit));
    assert.deepEqual([idsOf(all.hits), all.hasMore, cut.hasMore], [[...others, long].sort(), false, true]);
  });

  it('filters by project, agent, day, speaker, phrase and changed file, on the command line and inline', async () => {
    const blog = new TestStore(path.join(store.workspace, '../my blog'));
    const far = blog.add({ turns: [{ prompt: 'green apple' }] });
    const database = new TinyStore();
    const row = database.add({ messages: ['green apple'], daysOld: 1 });
    for (const other of [blog, database]) cli(other, 'list');
    const old = store.add({ daysOld: 20, turns: [{ prompt: 'apple green', changedFile: 'docs/README.md' }] });
    const replied = store.add({
      turns: [{ prompt: 'Go', reply: 'A green\napple, see docs/README.md', changedFile: 'README.md' }],
    });
    const day = formatLocalTime(store.now - 20 * DAY).slice(0, 10);
    const readme = path.join(store.workspace, 'README.md');
    const cases: [flags: string[], inline: string, wanted: string[]][] = [
      [['apple', '--project', 'My Blog'], 'apple project:"My Blog"', [far]],
      [['apple', '--project', store.workspace], 'project:sho apple', [old, replied]],
      [['apple', '--agent', 'tinyagents'], 'agent:tiny apple', [row]],
      [['apple', '--since', day, '--until', day], `since:${day} until:${day} apple`, [old]],
      [
        ['apple', '--since', '10d'],
        `since:${formatLocalTime(store.now - 10 * DAY).slice(0, 10)} apple`,
        [far, row, replied],
      ],
      [['apple', '--mine'], 'is:mine apple', [far, row, old]],
      [['green', 'apple', '--phrase'], '"green apple"', [far, row, replied]],
      [['--changed', 'docs/README.md'], 'changed:docs/README.md', [old]],
      [['--changed', readme], `changed:${readme}`, [replied]],
      [['project:shop', 'apple'], 'Project:shop apple', [old, replied]],
    ];
    for (const [flags, inline, wanted] of cases)
      assert.deepEqual(
        [idsOf(cli(store, 'search', ...flags).hits), (await find(inline)).sort()],
        [wanted.sort(), wanted],
        inline,
      );
    assert.deepEqual([cli(store, 'search').exit, cli(store, 'search', 'a', '--since', 'someday').exit], [2, 2]);
  });

  it("rebuilds an index that is damaged or missing, and deletes release 0.1.0's", () => {
    const words = (turn: number) => Array.from({ length: 20_000 }, (_, n) => `w${turn}x${n}`).join(' ');
    const id = store.add({
      turns: Array.from({ length: 30 }, (_, turn) => ({ prompt: 'Go', reply: words(turn + 1) })),
    });
    const old = writeFile(path.join(path.dirname(cli(store, 'history').journal), 'index-1/a.shard'), 'old text');
    const spoilers = [
      () => undefined,
      () => fs.truncateSync(index(), 5000),
      () => fs.rmSync(index()),
      () => fs.writeFileSync(index(), 'not a database, and long enough to be read as one'.repeat(9)),
      () => fs.writeFileSync(index(), fs.readFileSync(index()).fill(7, 200_000)),
    ];
    for (const spoil of spoilers) {
      spoil();
      const results = ['w1x5', 'w30x19999'].map((word) => cli(store, 'search', `${word}.`));
      assert.deepEqual(
        results.map(({ hits, indexSaved }) => [idsOf(hits), hits[0].turn, indexSaved]),
        [
          [[id], 1, true],
          [[id], 30, true],
        ],
      );
    }
    assert.ok(!fs.existsSync(path.dirname(old)));
  });

  it('leaves no word of a forgotten session in the index, even while another process is indexing it', async () => {
    const indexHolds = (word: string) =>
      fs
        .readdirSync(path.dirname(index()))
        .some((name) => fs.readFileSync(path.join(path.dirname(index()), name)).includes(word));
    // The index writes a word without what it shares with the word before, so each of these has its own first letter.
    const [indexed, staying] = [about('qsecret'), about('vstays', { daysOld: 3 })];
    await prepare();
    assert.ok(indexHolds('qsecret'));
    cli(store, 'forget', indexed, '--apply');
    assert.deepEqual([indexHolds('qsecret'), indexHolds('vstays')], [false, true]);

    const [read, unread] = [about('zhidden'), about('xlater', { daysOld: 2 })];
    const job = {
      ...jobCancelledAfter(Infinity),
      progress: (done: number) => done === 1 && store.has(read) && cli(store, 'forget', read, '--apply'),
    };
    const { saved } = await prepareSearch(contextOf(store, {}, job), { first: [targetOf(store)] });
    assert.deepEqual([saved, store.has(read), indexHolds('zhidden')], [true, false, false]);
    assert.deepEqual([await find('xlater'), await find('vstays')], [[unread], [staying]]);
  });

  it('gives each hit once after two processes have built the index together', async () => {
    for (let n = 0; n < 150; n++) about(`common ${n}`);
    const run = () =>
      promisify(execFile)(process.execPath, [
        CLI,
        'search',
        'common',
        '--limit',
        '999',
        '--json',
        '--dir',
        store.workspace,
      ]);
    const results = [...(await Promise.all([run(), run()])), await run()];
    assert.deepEqual(
      results.map(({ stdout }) => JSON.parse(stdout).hits.length),
      [150, 150, 150],
    );
  });

  it('loses no hit when another process reindexes between an update and a query', async () => {
    const ids = [about('walrus'), about('walrus')];
    await prepare();
    cli(store, 'reindex');
    assert.deepEqual((await query('walrus')).map(({ id }) => id).sort(), ids);
  });

  it('stops indexing on a low disk, says so, and still finds everything', async function () {
    const disk = mountSmallDisk(this, '4m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const [indexed, growing] = [about('needle'), about('haystack')];
    await prepare();
    writeFile(path.join(disk, 'other'), Buffer.alloc(2_500_000));
    fs.appendFileSync(store.file(growing, 'events.jsonl'), eventLine({ type: 'interjected', text: 'needle' }));
    const before = fs.readFileSync(index());
    const { hits, indexSaved, whyUnsaved } = cli(store, 'search', 'needle');
    assert.deepEqual([idsOf(hits), indexSaved, fs.readFileSync(index())], [[indexed, growing], false, before]);
    assert.match(whyUnsaved, /Indexing has stopped.*The disk is low/);
  });

  it('works where the index cannot be saved', async function () {
    const disk = mountSmallDisk(this, '1m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    fillDisk(disk);
    const id = about('needle');
    assert.deepEqual(
      [(await prepare()).saved, await find('needle'), cli(store, 'search', 'needle').hits.length],
      [false, [id], 1],
    );
  });
});
