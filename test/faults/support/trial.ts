import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readJson, scratchEnvironment, scratchFolder } from '../../support/scratch';
import { filesUnder, idsAt, recordsFolder, type Sighting } from './census';
import type { FaultKind, Run, Runner } from './runner';
import type { Scenario, Stage } from './scenarios';

const CAUSES = {
  ENOSPC: /disk is full|no room|filled up|free space/,
  EACCES: /Permission denied/,
  EIO: /disk reported an error/,
};
/** SQLite does not tell us which system error it met. */
const DATABASE_CAUSE = /SQLite failed on \/|Permission denied: \/.*\.db/;

const lines = (seen: Sighting[]): string[] => seen.map(({ id, place, digest }) => `${id} ${place} ${digest}`).sort();
const without = (ids: string[], others: string[]): string[] => ids.filter((id) => !others.includes(id));

function readBooks() {
  const [journal, totals] = ['journal.jsonl', 'totals.json'].map((name) => path.join(recordsFolder(), name));
  const entries = fs.existsSync(journal) ? fs.readFileSync(journal, 'utf8').split('\n').filter(Boolean) : [];
  const { removedSessions, removedRows, restored, vanished, trashedBytes } = fs.existsSync(totals)
    ? readJson(totals)
    : ({} as Record<string, number>);
  return {
    journal: entries
      .map((line) => JSON.parse(line))
      .flatMap(({ operation, to, items }) => items.map(({ id }) => `${operation} ${id} to ${to}`))
      .sort(),
    totals: [removedSessions, removedRows, restored, vanished, trashedBytes].map((count) => count ?? 0),
  };
}

/** With `--all`, each store has failures of its own. */
const failuresIn = (json): { id: string; message: string }[] =>
  [json, ...(json.stores ?? [])].flatMap(({ error = [], failed = [], failure, mirror }) => [
    ...[error, failed].flat(),
    ...[failure ?? mirror?.problem ?? []].flat().map((message) => ({ id: 'second place', message })),
  ]);

/** One scenario, set up once and put back before each fault. A run without a fault says how each must end. */
export class Trials {
  writes = 0;
  private readonly world = scratchFolder();
  private readonly saved = path.join(scratchFolder(), 'saved');
  private readonly workspace = path.join(this.world, 'project');
  private stage!: Stage;
  private before!: Sighting[];
  private expected!: { seen: Sighting[]; outcome: unknown; books: ReturnType<typeof readBooks> };

  constructor(private readonly runner: Runner) {}

  async prepare(scenario: Scenario): Promise<void> {
    Object.assign(process.env, scratchEnvironment(path.join(this.world, 'home')));
    this.stage = await scenario(this.workspace, async (...args) => {
      const { exit, json } = await this.runner.run(this.workspace, args);
      assert.equal(exit, 0, JSON.stringify(json));
    });
    this.before = await this.stage.census();
    execFileSync('cp', ['-a', this.world, this.saved]);
    const untouched = [lines(this.before), this.tryOutcome()];

    const { exit, json, writes } = await this.strike('EIO', 0);
    assert.equal(exit, 0, JSON.stringify(json));
    this.writes = writes;
    this.expected = { seen: await this.stage.census(), outcome: this.stage.outcome?.(), books: readBooks() };
    assert.notDeepEqual([lines(this.expected.seen), this.expected.outcome], untouched, 'The command did nothing');
  }

  /** Tells whether the fault landed: the number of writes can differ a little between runs. */
  async attempt(kind: FaultKind, at: number): Promise<boolean> {
    const run = await this.strike(kind, at);
    if (!run.hit) return false;
    try {
      const seen = await this.stage.census();
      this.assertNothingLost(seen, run);
      if (kind === 'SIGKILL') assert.equal(run.exit, 'killed');
      else this.assertHonest(kind, seen, run);
      await this.assertRecovers(kind, run);
    } catch (error) {
      const { message, actual, expected } = error;
      const details = JSON.stringify({ actual, expected, said: run.json.error ?? run.json.failed });
      throw new Error(`${kind} at write ${at} (${run.hit}): ${message.split('\n')[0]} ${details}`, { cause: error });
    }
    return true;
  }

  private tryOutcome(): unknown {
    try {
      return this.stage.outcome?.();
    } catch {
      return 'not yet readable';
    }
  }

  private strike(kind: FaultKind, at: number): Promise<Run> {
    fs.rmSync(this.world, { recursive: true });
    execFileSync('cp', ['-a', this.saved, this.world]);
    return this.runner.run(this.workspace, this.stage.command, { kind, at, under: this.world });
  }

  private assertNothingLost(seen: Sighting[], { json }: Run): void {
    const failed = failuresIn(json).map(({ id }) => id);
    for (const { id, digest } of this.before) {
      const copies = seen.filter((each) => each.id === id);
      const ends = this.expected.seen.filter((each) => each.id === id);
      assert.ok(ends.length === 0 || copies.some((copy) => copy.digest === digest), `${id} is whole nowhere`);
      // A deletion that the disk refuses halfway leaves the rest in sight, and says so.
      const mayBeTorn = failed.includes(id) && ends.every(({ place }) => place === 'archive');
      assert.ok(mayBeTorn || copies.every((copy) => copy.digest === digest), `${id} is torn`);
    }
  }

  private assertHonest(kind: keyof typeof CAUSES, seen: Sighting[], { json, exit }: Run): void {
    const problems: string[] = failuresIn(json).map(({ message }) => message);
    assert.equal(exit, problems.length > 0 ? 1 : 0, 'The exit code is wrong');
    // Damage that a scenario began with is told beside the fault that kept it from being repaired.
    const causes = problems.filter((message, n) => n === 0 || !message.includes('has a damaged copy'));
    for (const message of [...causes, json.unrecorded ?? []].flat())
      assert.ok(CAUSES[kind].test(message) || DATABASE_CAUSE.test(message), `Unclear: ${message}`);

    const [was, is] = [idsAt(this.before, 'store'), idsAt(seen, 'store')];
    const [left, came] = [without(was, is), without(is, was)];
    if (exit === 0) assert.deepEqual(is, idsAt(this.expected.seen, 'store'), 'It claims success');
    if (this.stage.command[0] === 'trim') return assert.equal(json.removedMessages ?? 0, left.length, 'Miscounted');
    const said = (json.removed ?? []).toSorted();
    if (this.stage.command[0] === 'trash') {
      const gone = without(idsAt(this.before, 'trash'), idsAt(seen, 'trash'));
      return assert.deepEqual(said, gone, 'It misreports what left the trash');
    }
    if (this.stage.command[0] === 'forget')
      assert.deepEqual(
        without(left, [...(json.forgotten ?? []), ...(json.partlyForgotten ?? [])]),
        [],
        'It hides what left',
      );
    // Forgotten is what has left every place.
    if (this.stage.command[0] === 'forget')
      return assert.deepEqual(
        seen.filter(({ id }) => json.forgotten?.includes(id)),
        [],
        'It misreports what is forgotten',
      );
    assert.deepEqual(said, left, 'It misreports what left');
    assert.deepEqual((json.restored ?? []).toSorted(), came, 'It misreports what came back');
    if (!json.remove) return;
    const bytes = json.remove.reduce((sum, item) => sum + (left.includes(item.id) ? item.bytes : 0), 0);
    const toTrash = left.some((id) => idsAt(seen, 'trash').includes(id));
    assert.equal(json.trashedBytes, toTrash ? bytes : 0, 'trashedBytes is wrong');
    if (this.stage.command[0] === 'prune') assert.ok(json.freedBytes <= (toTrash ? 0 : bytes), 'freedBytes is wrong');
  }

  private async assertRecovers(kind: FaultKind, struck: Run): Promise<void> {
    const { json } = await this.runner.run(this.workspace, this.stage.command);
    assert.deepEqual(
      [json.error, json.failed ?? [], json.unrecorded ?? null],
      [undefined, [], null],
      'Next run failed',
    );
    const seen = await this.stage.census();
    // What is left of a half-deleted session may no longer be readable, and is then kept.
    const torn = kind === 'EACCES' && /^(unlink|rmdir) .*keeper-deleting/.test(struck.hit);
    if (torn) return this.assertNothingLost(seen, struck);

    assert.deepEqual(lines(seen), lines(this.expected.seen), 'The next run ended elsewhere');
    assert.deepEqual(this.stage.outcome?.(), this.expected.outcome, 'The next run has another outcome');
    // Another program may be writing a temporary file in a session, so those are left for `clean`.
    // The archive's empty marker waits for the next change or pass.
    const litter = filesUnder(this.world).filter((name) =>
      /keeper-deleting|^home\/(?!.*\/\.unfinished\.).*\.tmp$/.test(name),
    );
    assert.deepEqual(litter, [], 'Litter is left');
    // A lasting fault can keep an operation out of the books, if the command has told of it.
    const isLasting = kind === 'ENOSPC' || (kind === 'EACCES' && struck.hit.endsWith('journal.jsonl'));
    const isTold = struck.json.unrecorded || struck.json.error?.message.startsWith('Some trash had expired');
    if (!isLasting || !isTold) assert.deepEqual(readBooks(), this.expected.books, 'Books differ');
  }
}
