import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { bytesUnder, scratchEnvironment, scratchFolder, writeFile } from '../support/scratch';
import { flipByte } from '../support/damage';
import { holdLock, releaseLocks } from '../support/locks';
import { eventLine, TestStore } from '../support/vtcode-store';
import { archiveCensus, digestOfFolder, folderCensus, namesIn, recordsFolder } from './support/census';
import { LONG, Runner, SEED } from './support/runner';

interface Known {
  id: string;
  daysOld: number;
  digest: string;
  inStore: boolean;
  pinned: boolean;
  /** The user has restored it, so sweeps leave it alone. */
  spared: boolean;
  /** The content of its latest archived copy. */
  copy?: string;
  unlock?: () => Promise<void>;
}

const AGE_LIMIT = 30;
const USERS_FILE = 'Written by the user';
const idsOf = (sessions: Known[]): string[] => sessions.map(({ id }) => id).sort();

/** The promises as a few lists. Each step says what a command must do, runs it, and compares. */
class Model {
  store = new TestStore();
  /** The path that commands are given, which may be a link. */
  private typedPath = this.store.workspace;
  private places = 0;
  private readonly sessions: Known[] = [];
  /** The latest last. */
  private removals: { to: 'trash' | 'archive'; items: { session: Known; digest: string }[] }[] = [];
  private approved = false;

  constructor(private readonly runner: Runner) {
    writeFile(path.join(this.store.root, 'README.md'), USERS_FILE);
  }

  add(n: number): void {
    // No two are of one age, so "oldest first" has one answer.
    const daysOld = [2, 10, 40, 50][n % 4] + this.sessions.length / 100;
    const id = this.store.add({ daysOld });
    const digest = digestOfFolder(this.store.file(id));
    this.sessions.push({ id, daysOld, digest, inStore: true, pinned: false, spared: false });
  }

  async toggleLock(n: number): Promise<void> {
    const session = this.pick(n);
    if (!session) return;
    if (session.unlock) session.unlock = void (await session.unlock());
    else session.unlock = await holdLock(this.store.file(session.id, 'session.lock'));
  }

  /** As VT Code appends: to the log, then the manifest. */
  append(n: number): void {
    const session = this.pick(n);
    if (!session) return;
    const log = this.store.file(session.id, 'events.jsonl');
    fs.appendFileSync(log, eventLine({ type: 'plan.delta', delta: `Step ${n}` }));
    const event_count = fs.readFileSync(log, 'utf8').split('\n').length - 1;
    this.store.editManifest(session.id, { event_count, persisted_file_len: fs.statSync(log).size });
    session.digest = digestOfFolder(this.store.file(session.id));
  }

  async togglePin(n: number): Promise<void> {
    const session = this.pick(n);
    if (!session) return;
    await this.run(session.pinned ? 'unpin' : 'pin', session.id);
    session.pinned = !session.pinned;
    if (session.pinned) this.copyPinned();
  }

  async look(n: number): Promise<void> {
    const backfill = ['backfill', '--apply'];
    const commands = [['list'], ['status'], ['prune', '--max-sessions', '1'], ['clean', '--apply'], backfill];
    await this.run(...[...commands, ['sweep'], ['backfill', '--rollback'], ['reindex']][n % 8]);
    if (n % 8 === 7) this.copyPinned();
  }

  async prune(n: number): Promise<void> {
    const [limit, manner] = [1 + (n % 4), [[], [], ['--permanent'], ['--archive']][(n >> 2) % 4]];
    const due = this.due(limit);
    const bytes = due.reduce((sum, { id }) => sum + bytesUnder(this.store.file(id)), 0);
    const said = await this.run('prune', '--apply', '--max-sessions', `${limit}`, ...manner);
    assert.deepEqual(said.removed.toSorted(), idsOf(due));
    assert.equal(said.trashedBytes, manner.length === 0 ? bytes : 0);
    if (manner[0] !== '--archive') assert.equal(said.freedBytes, manner.length === 0 ? 0 : bytes);
    if (manner.length === 0) return this.remove(due, 'trash');
    if (manner[0] === '--archive') return this.remove(due, 'archive');
    for (const session of due) session.inStore = false;
  }

  async sweep(n: number): Promise<void> {
    if (n % 2 === 0) {
      this.approved = !this.approved;
      await this.run('auto', this.approved ? 'on' : 'off');
    }
    const due = this.approved ? this.due(50).filter(({ spared }) => !spared) : [];
    const said = await this.run('sweep', '--apply');
    assert.deepEqual([said.removed.toSorted(), said.expired], [idsOf(due), []]);
    this.copyPinned();
    this.remove(due, 'trash');
  }

  /** It passes over removals of which nothing can come back. */
  async undo(): Promise<void> {
    const restored: Known[] = [];
    for (const removal of this.removals.toReversed()) {
      const back = removal.items.filter(({ session }) => !session.inStore && (removal.to === 'trash' || session.copy));
      for (const { session } of removal.items) if (session.inStore) session.spared = true;
      removal.items = removal.items.filter((item) => !back.includes(item));
      for (const { session, digest } of back) this.comeBack(session, digest);
      if (restored.push(...back.map(({ session }) => session)) > 0) break;
    }
    assert.deepEqual((await this.run('undo')).restored.toSorted(), idsOf(restored));
    this.copyPinned();
  }

  async emptyTrash(): Promise<void> {
    const said = await this.run('trash', '--empty');
    assert.deepEqual(said.removed.toSorted(), idsOf(this.trash.map(({ session }) => session)));
    this.strike('trash', () => true);
  }

  async archive(n: number): Promise<void> {
    const session = this.pick(n);
    if (!session) return;
    const goes = !session.pinned && !session.unlock;
    const said = await this.run('archive', session.id);
    assert.deepEqual(said.archived, goes ? [session.id] : []);
    if (goes) this.remove([session], 'archive');
    else if (said.skipped[0].reason === 'pinned') this.copyPinned();
  }

  async restore(n: number): Promise<void> {
    const session = this.pick(n, ({ copy }) => copy !== undefined);
    if (!session) return;
    assert.deepEqual((await this.run('restore', session.id)).restored, session.inStore ? [] : [session.id]);
    if (session.inStore) session.spared = true;
    else {
      const copies = (await archiveCensus(recordsFolder(this.store.root))).filter(({ id }) => id === session.id);
      const longest = copies.filter(({ log }) => copies.every((other) => other.log!.length <= log!.length));
      this.comeBack(session, longest.find(({ digest }) => digest === session.copy)?.digest ?? longest[0].digest);
    }
    this.copyPinned();
  }

  async forget(n: number): Promise<void> {
    const session = this.pick(n, () => true);
    if (!session) return;
    await this.run('forget', session.id, '--apply');
    if (session.inStore && (session.pinned || session.unlock)) return;
    Object.assign(session, { inStore: false, copy: undefined });
    this.strike('trash', (each) => each === session);
  }

  /** A rename, a move to another disk, or a rename that leaves a link or a new clone at the old path. */
  async move(n: number): Promise<void> {
    const [from, to] = [this.store.workspace, this.nextPlace()];
    if (n % 4 === 1) {
      for (const session of this.sessions) session.unlock = void (await session.unlock?.());
      execFileSync('cp', ['-a', from, to]);
      fs.rmSync(from, { recursive: true });
    } else fs.renameSync(from, to);
    this.store = new TestStore(to, this.store.now);
    this.typedPath = n % 4 === 2 ? from : to;
    if (n % 4 === 2) fs.symlinkSync(to, from);
    if (n % 4 === 3) {
      new TestStore(from).add({ id: `session-clone-${this.places}`, daysOld: 90 });
      await this.assertStartsAfresh(from);
    }
    const { approved } = (await this.run('status')).autoPrune;
    // On another disk it is not the very same folder.
    assert.equal(approved, this.approved && n % 4 !== 1);
    if (this.approved && !approved) await this.run('auto', 'on');
  }

  async copy(): Promise<void> {
    const to = this.nextPlace();
    execFileSync('cp', ['-a', this.store.workspace, to]);
    await this.assertStartsAfresh(to);
  }

  async damage(n: number): Promise<void> {
    const session = this.pick(n, ({ copy }) => copy !== undefined);
    if (!session) return;
    const archive = path.join(recordsFolder(this.store.root), 'archive/copies');
    for (const name of namesIn(archive)) if (name.startsWith(session.id)) flipByte(path.join(archive, name));
    const { repaired, deleted } = await this.run('verify', '--delete-damaged');
    assert.deepEqual([...repaired, ...deleted], [session.id]);
    session.copy = session.inStore ? session.digest : undefined;
  }

  private nextPlace(): string {
    return path.join(path.dirname(this.store.workspace), `place-${++this.places}`);
  }

  private async assertStartsAfresh(workspace: string): Promise<void> {
    const { json: swept } = await this.runner.run(workspace, ['sweep', '--apply']);
    const { json: archive } = await this.runner.run(workspace, ['list', '--archived']);
    assert.deepEqual([swept.removed, idsOf(archive.sessions)], [[], swept.copied.toSorted()]);
  }

  async assertMatchesDisk(): Promise<void> {
    const seen = await folderCensus(this.store.root, 'sessions');
    const present = this.sessions.filter(({ inStore }) => inStore);
    const at = (place: string) => seen.flatMap((each) => (each.place === place ? `${each.id} ${each.digest}` : []));
    assert.deepEqual(at('store').sort(), present.map(({ id, digest }) => `${id} ${digest}`).sort());
    const trashed = this.trash.map(({ session, digest }) => `${session.id} ${digest}`);
    assert.deepEqual(at('trash').sort(), trashed.sort());
    for (const { id, copy } of this.sessions) {
      if (copy) assert.ok(at('archive').includes(`${id} ${copy}`), `${id} lacks its copy`);
      else assert.ok(!at('archive').some((line) => line.startsWith(id)), `${id} has a copy`);
    }
    for (const { id, pinned } of present)
      assert.equal(this.store.has(id, 'retention-pin.json'), pinned, `Pin of ${id}`);
    assert.equal(fs.readFileSync(path.join(this.store.root, 'README.md'), 'utf8'), USERS_FILE);
  }

  private pick(n: number, fits = (session: Known) => session.inStore): Known | undefined {
    const fitting = this.sessions.filter(fits);
    return fitting[n % fitting.length];
  }

  private due(limit: number): Known[] {
    return this.sessions
      .filter(({ inStore, pinned, unlock }) => inStore && !pinned && !unlock)
      .sort((a, b) => a.daysOld - b.daysOld)
      .filter(({ daysOld }, rank) => rank >= limit || daysOld > AGE_LIMIT);
  }

  private get trash() {
    return this.removals.flatMap(({ to, items }) => (to === 'trash' ? items : []));
  }

  private remove(sessions: Known[], to: 'trash' | 'archive'): void {
    for (const session of sessions)
      Object.assign(session, { inStore: false }, to === 'archive' && { copy: session.digest });
    this.removals.push({ to, items: sessions.map((session) => ({ session, digest: session.digest })) });
  }

  private strike(place: 'trash' | 'archive', goes: (session: Known) => boolean): void {
    for (const removal of this.removals)
      if (removal.to === place) removal.items = removal.items.filter(({ session }) => !goes(session));
  }

  /** What VT Code would delete again comes back pinned. */
  private comeBack(session: Known, digest: string): void {
    Object.assign(session, { inStore: true, digest, spared: true, pinned: session.daysOld > AGE_LIMIT });
    this.strike('archive', (each) => each === session);
  }

  private copyPinned(): void {
    for (const session of this.sessions) if (session.inStore && session.pinned) session.copy = session.digest;
  }

  private async run(...args: string[]) {
    const { json } = await this.runner.run(this.typedPath, args);
    assert.deepEqual([json.error, json.failed ?? []], [undefined, []]);
    return json;
  }
}

const STEPS = [
  ...(['add', 'append', 'toggleLock', 'togglePin', 'look', 'prune', 'prune', 'sweep'] as const),
  ...(['undo', 'undo', 'emptyTrash', 'archive', 'restore', 'restore', 'forget'] as const),
  ...(['move', 'move', 'copy', 'damage'] as const),
];

describe(`random sequences of operations (seed ${SEED})`, function () {
  if (LONG) this.timeout(1_800_000);
  const runner = new Runner();
  after(() => runner.stop());

  it('leave the store, the trash and the archive as the promises say', async () => {
    const choice = fc.nat(63);
    const ages = fc.array(choice, { minLength: 4, maxLength: 7 });
    const steps = fc.array(fc.tuple(fc.constantFrom(...STEPS), choice), { maxLength: 30, size: 'max' });
    let taken = 0;
    const property = fc.asyncProperty(ages, steps, async (ages, steps) => {
      Object.assign(process.env, scratchEnvironment(scratchFolder()));
      const model = new Model(runner);
      for (const age of ages) model.add(age);
      try {
        for (const [step, n] of steps) {
          await model[step](n);
          await model.assertMatchesDisk();
          taken++;
        }
      } finally {
        await releaseLocks();
      }
    });
    await fc.assert(property, {
      seed: SEED,
      numRuns: LONG ? 50 : 8,
      unbiased: true,
      endOnFailure: !LONG,
      includeErrorInReport: true,
    });
    if (LONG) console.log(`      ${taken} steps`);
  });
});
