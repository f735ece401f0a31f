import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { parse as parseYaml, stringify as toYaml } from 'yaml';
import { piecesOf, type Candidate } from '../../../src/core/backfill/candidates';
import * as diary from '../../../src/core/backfill/diary';
import { maskSecrets } from '../../../src/core/backfill/secrets';
import { indexable, matcherOf, parseQuery, snippetOf } from '../../../src/core/search-text';
import { commandLine } from '../../../src/core/shell';
import { formatSize, parseSize } from '../../../src/core/sizes';
import { parseTime } from '../../../src/core/times';
import type { Cursor } from '../../../src/core/transcript/model';
import { withAutoPrune } from '../../../src/stores/hermes/config-edit';
import { readCountedEvent, readEvent } from '../../../src/stores/vtcode/events';
import { readManifest } from '../../../src/stores/vtcode/manifest';
import { PassageBuilder } from '../../../src/stores/vtcode/passages';
import { parseEnvFile } from '../../../src/system/env-file';
import { parseJson } from '../../../src/system/files';
import { lineRuns, type Line } from '../../../src/system/lines';
import { isTooDeep, MAX_JSON_DEPTH } from '../../../src/system/nesting';
import { parsePythonYaml } from '../../../src/system/python-yaml';
import { scratchFolder, writeFile } from '../../support/scratch';
import { eventLine, turnEvents } from '../../support/vtcode-store';

// FUZZ_SEED and FUZZ_SCALE give another, or a longer, run.
const runs = (count = 200) => ({
  seed: Number(process.env.FUZZ_SEED ?? 8),
  numRuns: count * Number(process.env.FUZZ_SCALE ?? 1),
});
const madeOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 30, size: 'max' });
const anyText = fc.oneof(
  fc.string(),
  fc.string({ unit: 'binary' }),
  madeOf(...'ab \n\r\t"\'`\\$!*()[]{}<>#é日🦀', 'AND', 'NEAR', 'c++'),
);
const lineOf = (text: string, start = 0): Line => {
  const bytes = Buffer.from(text);
  return { bytes, start, end: start + bytes.length + 1, cut: false };
};
/** One cut, insertion or replacement. */
const damage = fc
  .tuple(fc.nat(), fc.nat(3), fc.constantFrom('', ...'{}[]",:\\ 1'))
  .map(([at, count, mark]) => (text: string) => {
    const place = at % text.length;
    return text.slice(0, place) + mark + text.slice(place + count);
  });

describe('fuzzing', () => {
  describe('times', () => {
    it('reads every spelling of an instant as that instant', () => {
      const instant = fc.integer({ min: 0, max: 2 ** 32 }).map((seconds) => seconds * 1000);
      const property = fc.property(instant, fc.integer({ min: -840, max: 840 }), (time, minutes) => {
        const local = new Date(time + minutes * 60_000);
        const clock = local.toISOString().slice(0, 19);
        const offset = (minutes < 0 ? '-' : '+') + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
        const bare = offset.replace(':', '');
        const spellings = [
          clock + offset,
          `${clock.replace('T', ' ')},000000000 ${bare}`,
          clock.replace(/[-:]/g, '') + bare,
          local.toUTCString().replace('GMT', bare),
        ];
        for (const text of spellings) assert.equal(parseTime(text), time, text);
      });
      fc.assert(property, { ...runs(), examples: [[0, 0]] });
    });

    it('accepts a day exactly when the calendar has it', () => {
      const property = fc.property(fc.integer({ min: 1900, max: 2400 }), fc.nat(11), fc.nat(33), (year, month, day) => {
        const date = new Date(Date.UTC(year, month, day));
        const first = new Date(Date.UTC(year, month));
        const digits = String(day).padStart(2, '0');
        for (const text of [
          first.toISOString().replace('01T', `${digits}T`),
          first.toUTCString().replace('01', digits),
        ])
          assert.equal(parseTime(text), date.getUTCMonth() === month ? date.getTime() : null, text);
      });
      fc.assert(property, runs());
    });
  });

  it('reads a size that it has printed to within the rounding, and anything else as whole bytes or not at all', () => {
    const bytes = fc.tuple(fc.nat(2048), fc.nat(40)).map(([count, power]) => count * 2 ** power);
    const property = fc.property(bytes, madeOf(...'019.,-e kMiB'), (size, text) => {
      const printed = formatSize(size);
      const step = { KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 / 10 }[printed.slice(-2)] ?? 0;
      assert.ok(Math.abs(parseSize(printed)! - size) <= step / 2 + 1, printed);
      const read = parseSize(text);
      assert.ok(read === null || (Number.isSafeInteger(read) && read >= 0 && !/[-,e]/.test(text)), text);
    });
    fc.assert(property, runs());
  });

  it('splits a stream into the same lines and offsets wherever its chunks end', async () => {
    const chunk = fc.array(fc.constantFrom(10, 13, 0, 97, 0xc3, 0xa9)).map((bytes) => Buffer.from(bytes));
    const property = fc.asyncProperty(fc.array(chunk), fc.nat(), async (chunks, from) => {
      const found: unknown[] = [];
      for await (const lines of lineRuns(Readable.from(chunks), from))
        for (const { bytes, start, end } of lines) found.push([bytes.toString('latin1'), start - from, end - from]);
      const rows = Buffer.concat(chunks)
        .toString('latin1')
        .matchAll(/([^\n]*)\n|([^\n]+)/g);
      assert.deepEqual(
        found,
        Array.from(rows, (row) => [row[1] ?? row[2], row.index, row.index + row[0].length]),
      );
    });
    await fc.assert(property, runs());
  });

  it('measures the nesting of JSON, whatever its strings hold', () => {
    const property = fc.property(anyText, fc.integer({ min: -2, max: 2 }), (text, beyond) => {
      const depth = MAX_JSON_DEPTH + beyond;
      assert.equal(isTooDeep(`${`[${JSON.stringify(text)},`.repeat(depth)}0${']'.repeat(depth)}`), beyond > 0);
    });
    fc.assert(property, runs());
  });

  describe('logs', () => {
    it('reads from a line, whole or damaged, what JSON.parse does, and leaves its bytes alone', () => {
      const fields = fc.dictionary(fc.constantFrom('a', 'text', 'event', 'type'), fc.jsonValue({ maxDepth: 2 }));
      const property = fc.property(fields, fc.option(damage, { freq: 3 }), (more, spoil) => {
        const whole = eventLine({ type: 'item.completed', ...more }).trimEnd();
        const line = lineOf(spoil?.(whole) ?? whole);
        const text = line.bytes.toString();
        const data = parseJson(text) as { schema_version?: unknown; event?: { type?: unknown } } | undefined;
        const isEvent = typeof data?.schema_version === 'string' && typeof data.event?.type === 'string';
        const [event, counted] = [readEvent(line), readCountedEvent(line)];
        assert.deepEqual(event && { ...event.fields, type: event.type }, isEvent ? data.event : null);
        if (counted || (!spoil && !('type' in more))) assert.deepEqual(counted, event);
        assert.equal(line.bytes.toString(), text);
      });
      fc.assert(property, runs(500));
    });

    it('keeps each prompt and reply once and in order, counts bad lines, and resumes at any passage', () => {
      const words = anyText.map((text) => `a${text}`);
      const turn = fc.record({ prompt: words, reply: words, command: fc.constantFrom('', 'ls'), open: fc.boolean() });
      const property = fc.property(fc.array(turn), fc.array(fc.nat(), { maxLength: 3 }), (turns, torn) => {
        const rows = turns
          .flatMap((each, n) => turnEvents(each, n, '2026-03-01T10:00:00Z'))
          .map((event) => eventLine(event).trimEnd());
        for (const at of torn) rows.splice(at % (rows.length + 1), 0, '{"schema_version":"0.22.0","ev');
        let end = 0;
        const lines = rows.map((row) => lineOf(row, (end += Buffer.byteLength(row) + 1) - Buffer.byteLength(row) - 1));
        const read = (from: Cursor) => {
          const builder = new PassageBuilder(from, { exchanges: [], compacted: [], promptOf: () => undefined });
          const rest = lines.filter(({ start }) => start >= from.offset);
          return [...rest.flatMap((line) => builder.add(line) ?? []), ...builder.finish(end)];
        };
        const passages = read({ offset: 0, state: [0] });
        assert.deepEqual(
          passages.flatMap(({ entries }) => entries.flatMap(({ kind, text }) => (kind === 'tool' ? [] : text))),
          turns.flatMap(({ prompt, reply }) => [prompt, reply]),
        );
        assert.equal(
          passages.reduce((sum, { badLines }) => sum + badLines, 0),
          torn.length,
        );
        for (const [n, { cursor }] of passages.entries()) assert.deepEqual(read(cursor), passages.slice(n));
      });
      fc.assert(property, runs(50));
    });
  });

  it('takes a manifest for sound only with sound fields, and never a newer one for damaged', () => {
    const folder = scratchFolder();
    const time = '2026-03-01T10:00:00+00:00';
    const sound = { session_id: 'a', schema_version: 1, status: 'completed', turn_count: 1, event_count: 2 };
    const whole = { ...sound, created_at: time, updated_at: time };
    const property = fc.property(fc.constantFrom(...Object.keys(whole)), fc.jsonValue(), fc.nat(), (key, value, at) => {
      const read = (text: string) => readManifest(path.dirname(writeFile(path.join(folder, 'manifest.json'), text)));
      const text = JSON.stringify({ ...whole, [key]: value });
      const isText = typeof value === 'string';
      const expected = {
        schema_version: value === 1 ? 'ok' : 'foreign',
        status: isText ? 'foreign' : 'damaged',
        updated_at: isText && parseTime(value) !== null ? 'ok' : 'damaged',
      }[key];
      const fits = key.endsWith('count') ? Number.isSafeInteger(value) && Number(value) >= 0 : isText;
      assert.equal(read(text).kind, expected ?? (fits ? 'ok' : 'damaged'));
      assert.equal(read(text.slice(0, at % text.length)).kind, 'damaged');
    });
    fc.assert(property, runs());
  });

  it('turns any query into words and pairs that its own text holds, and a short snippet of one line', () => {
    const property = fc.property(anyText, anyText, (input, other) => {
      const query = parseQuery(input);
      const words = query.flatMap((term) => term.words);
      for (const word of words) assert.match(word, /^[a-z\d\u0080-\uffff]+$/);
      const match = matcherOf(query)([other, input]);
      assert.ok(match);
      const indexed = indexable(input)
        .toLowerCase()
        .split(/[^a-z\d\u0080-\uffff]+/);
      for (const word of words) assert.ok(indexed.includes(word), word);
      const { snippet } = snippetOf([other, input][match.position], match.terms);
      assert.ok(snippet.length <= 140 && snippet.isWellFormed() && !/\p{Cc}/u.test(snippet));
    });
    fc.assert(property, runs());
  });

  describe('secrets', () => {
    it('leaves no part of one, whatever stands around it', () => {
      const form = fc.constantFrom(
        ...['ghp_%', 'sk-%', 'API_KEY=%', 'password: "% %"', '**Token:** `%`', '--secret %', 'Bearer %'],
        ...['https://me:%@x.test', '{"apiKey":"%"}', 'mysql -p%'],
      );
      const secret = fc.string({ unit: fc.constantFrom(...'ZQ79'), minLength: 20, maxLength: 400, size: 'max' });
      const around = fc.oneof(
        anyText.map((text) => text.replace(/[ZQ79]/g, '')),
        madeOf('token', 'password', ':', '=', ' ', '\n', '"', 'Bearer', 'word '.repeat(20)),
      );
      const property = fc.property(around, form, secret, around, (before, shape, body, after) => {
        const text = `${before} ${shape.replaceAll('%', body)} ${after}`;
        assert.doesNotMatch(piecesOf({ role: 'user', text }).join(''), /[ZQ79]/);
      });
      fc.assert(property, runs(1000));
    });

    it('changes nothing in talk about them', () => {
      const talk = madeOf(
        'rotate ',
        'the ',
        'token ',
        'secret ',
        'key ',
        'weekly, ',
        'pass ',
        'src/a.ts ',
        '42 ',
        '\n',
      );
      fc.assert(
        fc.property(talk, (text) => assert.equal(maskSecrets(text), text)),
        runs(),
      );
    });
  });

  it('writes diary blocks that no quote breaks out of, that come once, name their source and go without a trace', () => {
    const marks = ['<!-- session-keeper:backfill end -->', '<!-- session-keeper:backfill 2 x -->'];
    const quote = madeOf(...marks, '`', '\n', ' ', '$&', '](session-keeper:x#1))', 'Always ');
    const property = fc.property(madeOf('mine', '\n', '\r\n', '# A'), quote, anyText, (own, said, name) => {
      const [before, source] = [`Mine${own}`, `s${name}`];
      const lines = piecesOf({ role: 'user', text: `Quoted: ${said}` }).map((text): Candidate => ({
        source,
        text,
        role: 'user',
        place: 1,
        day: '2026-03-01',
        hash: 'a',
      }));
      const blocks = [diary.summaryBlock('2026-03-01', lines), diary.digestBlock('2026-03-01', lines)];
      const { text } = diary.withBlocks(before, blocks);
      assert.doesNotMatch(text, diary.NEWER_MARK);
      assert.deepEqual(diary.withBlocks(text, blocks), { text, written: 0 });
      assert.deepEqual(diary.quotedSources(text), [source]);
      assert.doesNotMatch(diary.withoutSources(text, new Set([source])), /Quoted/);
      assert.deepEqual(diary.withoutBlocks(text), { text: before, removed: 2 });
    });
    fc.assert(property, runs());
  });

  it("changes one value of Hermes' config, and keeps every other and every comment", () => {
    const value = fc.oneof(
      fc.integer(),
      fc.boolean(),
      fc.constant(null),
      fc.constantFrom('', 'a #b', '${DAYS}', 'one\nsessions: two\n', '"é'),
    );
    const answer = fc.constantFrom(true, false, null, 0, '${PRUNE}', 'a #b');
    const section = fc.record({ note: value, auto_prune: answer, retention_days: value }, { requiredKeys: [] });
    const config = fc.dictionary(fc.constantFrom('model', 'sessions', 'tools'), fc.option(section));
    const style = fc.record({
      indent: fc.integer({ min: 1, max: 4 }),
      collectionStyle: fc.constantFrom('block' as const, 'flow' as const),
      nullStr: fc.constantFrom('', '~', 'null'),
    });
    const property = fc.property(config, style, fc.boolean(), fc.boolean(), (data, options, crlf, on) => {
      const text = `# mine\n${toYaml(data, options)}# last\n`.replaceAll('\n', crlf ? '\r\n' : '\n');
      const read = (yaml: string) => parseYaml(yaml, { version: '1.1' });
      const [before, edited] = [read(text), withAutoPrune(text, on, 'config.yaml')];
      assert.deepEqual(read(edited), { ...before, sessions: { ...before.sessions, auto_prune: on } });
      assert.match(edited, /^# mine\r?\n[^]*# last/);
      assert.doesNotMatch(edited, crlf ? /(?<!\r)\n/ : /\r/);
      assert.equal(withAutoPrune(edited, on, 'config.yaml'), edited);
    });
    fc.assert(property, runs());
  });

  it('reads a .env value in any quoting, after any line that opens no quote', () => {
    const quotings = [
      (value: string) => `'${value}'`,
      (value: string) => `"${value.replaceAll('\n', '\\n')}"`,
      (value: string) => (/^\S+$/.test(value) ? value : `"${value}"`),
    ];
    const [values, junk] = [madeOf(...'a/#= \n`é'), madeOf(...'aK#= :`\\', 'export ')];
    fc.assert(
      fc.property(
        values,
        junk,
        fc.constantFrom(...quotings),
        fc.constantFrom('', ' # why', '\r\n'),
        (value, line, quote, end) => {
          assert.equal(parseEnvFile(`${line}\nK=${quote(value)}${end}`).get('K'), value);
        },
      ),
      runs(),
    );
  });

  it('reads quotes and brackets in YAML alike, however their later lines are indented', () => {
    const indents = fc.array(fc.constantFrom('', ' ', '  ', '      '), { minLength: 4, maxLength: 4 });
    fc.assert(
      fc.property(indents, fc.constantFrom('\n', '\r\n'), ([a, b, c, d], newline) => {
        const text =
          `top:\n  said: "one\n${a}two"\n  list: [\n${b}1, # first\n${c}'x', y\n${a}z\n${d}]\nlast: on\n`.replaceAll(
            '\n',
            newline,
          );
        const { data } = parsePythonYaml(text, 'config.yaml');
        assert.deepEqual(data, { top: { said: 'one two', list: [1, 'x', 'y z'] }, last: true });
        assert.equal(
          withAutoPrune(text, true, 'config.yaml'),
          `${text}sessions:${newline}  auto_prune: true${newline}`,
        );
      }),
      runs(50),
    );
  });

  it('quotes words so that a real shell gives them back, or refuses a control character', function () {
    if (process.platform === 'win32') this.skip();
    const word = fc.oneof(
      madeOf(...'a \'"\\$!*?~#&;|()<>{}=é日'),
      fc.constantFrom('', '$HOME', '`echo`', '-n', 'a\nb'),
    );
    const property = fc.property(fc.array(word, { minLength: 1 }), (words) => {
      const line = () => commandLine({ env: { A: words[0] }, program: 'printf', args: ['%s\\n', ...words] }, 'posix');
      if (words.includes('a\nb')) return assert.throws(line, /cannot be typed safely/);
      const printed = execFileSync('sh', ['-c', line()], { encoding: 'utf8', cwd: process.env.HOME });
      assert.equal(printed, `${words.join('\n')}\n`);
    });
    fc.assert(property, runs(60));
  });
});
