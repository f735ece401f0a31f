import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { filesIn, plainContentOf, readCopy, sha256 } from '../support/archive';
import { ClaudeHome, DAY, replied } from '../support/claude-code-store';
import { scratchEnvironment, scratchFolder, writeFile } from '../support/scratch';
import { recordsFolder } from './support/census';
import { buildShim, LONG, Runner, SEED } from './support/runner';

const linesIn = (contents: Iterable<Buffer>): Set<string> =>
  new Set([...contents].flatMap((content) => content.toString('latin1').match(/line-\d+\./g) ?? []));

/** An agent that changes its files in every way, and what the archive has ever held of each session. */
class Model {
  private readonly home = new ClaudeHome(process.env.HOME);
  private readonly copied = new Map<string, Set<string>>();
  private serial = 0;
  private clock = Date.now() - 5 * DAY;

  constructor(private readonly runner: Runner) {}

  async start(): Promise<void> {
    for (const n of [1, 40]) this.add(n);
    await this.run(['keep-everything', 'on']);
    this.check();
  }

  add(n: number): void {
    const id = this.home.add([], { id: randomUUID() });
    this.copied.set(id, new Set());
    this.write(this.home.logOf(id), this.lines(id, n));
    for (const name of ['subagents/agent-a.jsonl', 'tool-results/a.txt'])
      this.write(this.home.beside(id, name), this.lines(id, n % 7));
  }

  append = (n: number) => this.edit(n, (lines, id) => [...lines, ...this.lines(id, n)]);
  rewriteLine = (n: number) =>
    this.edit(n, (lines, id) => lines.toSpliced(n % (lines.length + 1), 1, ...this.lines(id, 0)));
  cutFront = (n: number) => this.edit(n, (lines) => lines.slice(Math.min(1 + (n % 5), lines.length - 1)));
  cutEnd = (n: number) => this.edit(n, (lines) => lines.slice(0, Math.max(1, lines.length - 1 - (n % 5))));
  beginAgain = (n: number) => this.edit(n, (_, id) => this.lines(id, 1));

  emptyOrDelete(n: number): void {
    const id = this.pick(n);
    const [file] = id === undefined ? [] : this.filesOf(id).slice(1 + (n % 2));
    if (file && n % 4 < 2) this.write(file, []);
    else if (file) fs.rmSync(file);
  }

  /** A fork is a whole copy, so the two share most of their parts. */
  fork(n: number): void {
    const parent = this.pick(n);
    if (parent === undefined) return;
    const id = this.home.add([], { id: randomUUID() });
    this.copied.set(id, new Set());
    this.write(this.home.logOf(id), [fs.readFileSync(this.home.logOf(parent), 'utf8'), ...this.lines(id, 0)]);
  }

  async sweep(): Promise<void> {
    await this.run(['sweep', '--apply']);
    const held = this.check();
    for (const id of this.copied.keys()) {
      const digests = new Set(held.get(id)?.flatMap((files) => [...files.values()].map(sha256)));
      for (const file of this.filesOf(id))
        assert.ok(digests.has(sha256(fs.readFileSync(file))), `No copy has ${file} as it is`);
    }
  }

  async killedSweep(n: number): Promise<void> {
    await this.run(['sweep', '--apply'], 2 + (n % 24));
  }

  /** Half the time it is killed, and run again. */
  async forget(n: number): Promise<void> {
    const id = this.pick(n);
    if (id === undefined) return;
    this.copied.delete(id);
    if (n % 2 === 0) await this.run(['forget', id, '--apply'], 2 + n);
    await this.runner.run(this.home.root, ['forget', id, '--apply']);
    const elsewhere = new Set(
      [...this.copied].flatMap(([other, lines]) => [
        ...lines,
        ...linesIn(this.filesOf(other).map((file) => fs.readFileSync(file))),
      ]),
    );
    const left = linesIn([process.env.SESSION_KEEPER_HOME!, this.home.root].flatMap(filesIn).map(plainContentOf));
    assert.deepEqual(
      [...left].filter((line) => !elsewhere.has(line)),
      [],
      'Lines outlive their session',
    );
  }

  /** Every line that a copy has ever held is still in a sound copy of its session. */
  check(): Map<string, Map<string, Buffer>[]> {
    const held = new Map<string, Map<string, Buffer>[]>();
    for (const { label, files } of filesIn(path.join(recordsFolder(), 'archive/copies')).map(readCopy))
      held.set(label.id, [...(held.get(label.id) ?? []), files]);
    for (const [id, before] of this.copied) {
      const now = linesIn(held.get(id)?.flatMap((files) => [...files.values()]) ?? []);
      assert.deepEqual(
        [...before].filter((line) => !now.has(line)),
        [],
        `Lines of ${id} are lost`,
      );
      this.copied.set(id, now);
    }
    return held;
  }

  private pick(n: number): string | undefined {
    return [...this.copied.keys()][n % this.copied.size];
  }

  private filesOf(id: string): string[] {
    return [this.home.logOf(id), ...filesIn(this.home.logOf(id).replace(/\.jsonl$/, ''))];
  }

  private edit(n: number, change: (lines: string[], id: string) => string[]): void {
    const id = this.pick(n);
    if (id !== undefined)
      this.write(this.home.logOf(id), change(fs.readFileSync(this.home.logOf(id), 'utf8').split(/(?<=\n)/), id));
  }

  /** Lines of 30 KB, so that a log of 40 has several parts. Some hold a picture that others have too. */
  private lines(id: string, more: number): string[] {
    return Array.from({ length: 1 + more }, () => {
      const name = `line-${++this.serial}.`;
      const filling =
        this.serial % 9 === 0
          ? `"${'picture'.repeat(5000 + (this.serial % 2))}"`
          : `${sha256(Buffer.from(name))} `.repeat(460);
      return this.home.textOf(id, [replied(`${filling} ${name}`)], { daysOld: 5 });
    });
  }

  private write(file: string, lines: string[]): void {
    writeFile(file, lines.join(''), (this.clock += 5000));
  }

  private async run(args: string[], killAt?: number): Promise<void> {
    const fault =
      killAt === undefined ? undefined : ({ kind: 'SIGKILL', at: killAt, under: process.env.HOME! } as const);
    const { json, exit } = await this.runner.run(this.home.root, args, fault);
    if (exit !== 'killed') assert.deepEqual([json.error, json.failed], [undefined, []]);
  }
}

const CHANGES = [
  'append',
  'append',
  'rewriteLine',
  'cutFront',
  'cutEnd',
  'beginAgain',
  'emptyOrDelete',
  'fork',
  'add',
] as const;
const COMMANDS = ['sweep', 'sweep', 'killedSweep', 'killedSweep', 'forget'] as const;

describe(`an agent that changes its files at random, with kills and Forget (seed ${SEED})`, function () {
  if (LONG) this.timeout(1_800_000);
  let runner: Runner;
  before(function () {
    runner = new Runner(buildShim(this));
  });
  after(() => runner?.stop());

  it('loses no line that was ever copied until it is forgotten, and leaves it nowhere afterwards', async () => {
    const round = fc.tuple(fc.constantFrom(...CHANGES), fc.nat(40), fc.constantFrom(...COMMANDS), fc.nat(63));
    const property = fc.asyncProperty(fc.array(round, { minLength: 8, maxLength: 12 }), async (rounds) => {
      Object.assign(process.env, scratchEnvironment(scratchFolder()));
      const model = new Model(runner);
      await model.start();
      for (const [change, n, command, m] of rounds) {
        model[change](n);
        await model[command](m);
        model.check();
      }
      await model.sweep();
    });
    await fc.assert(property, {
      seed: SEED,
      numRuns: LONG ? 40 : 3,
      unbiased: true,
      endOnFailure: true,
      includeErrorInReport: true,
    });
  });
});
