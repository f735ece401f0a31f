import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import type { Subject } from '../../src/keeper/changes/previews';
import { flipByte } from '../support/damage';
import { ask } from '../support/keeper';
import { releaseLocks } from '../support/locks';
import { readJson, scratchEnvironment, scratchFolder, writeFile } from '../support/scratch';
import { AGENTS, type Agent } from './support/agents';
import { archivedText, filesUnder } from './support/census';
import { LONG, Runner } from './support/runner';

// Every route of deletion, with something thrown in between its preview and its change. This process stands for the
// editor, and the command line is the second process. The checks read the disk without any code from `src`.

// The short run's seed has Codex's session forgotten after its fork, which bore its title, has gone.
const SEED = Number(process.env.FAULTS_SEED ?? (LONG ? randomInt(2 ** 31) : 714731710));
const LIMITS = { limits: { maxSessions: 2 } };

interface Known {
  id: string;
  words: string[];
  /** The word in what is left of it once its log is gone. */
  remains?: string;
  needs?: string;
  isPinned?: boolean;
  hasAgentsPin?: boolean;
  isSpoilt?: boolean;
  isForgotten?: boolean;
  stopUsing?: () => unknown;
}

type Census = Record<'store' | 'trash' | 'archive', string>;

/** A route as far as its preview. `takes` are the sessions whose copies the user agrees to lose. */
type Previewed = { apply(): Promise<unknown>; takes?: string[] };

/** The errors with which a route may refuse to begin. */
const REFUSALS = ['missing-records', 'damaged-record', 'unknown-pins', 'changed', 'only-copy', 'depended-on', 'busy'];

class World {
  private readonly sessions: Known[] = [];
  private readonly data = process.env.SESSION_KEEPER_HOME!;
  private words = 0;
  private isKept = false;
  /** Set while something that holds pins or choices is missing or damaged. */
  private mend: (() => unknown) | undefined;
  private isUndisturbed = true;

  constructor(
    private readonly agent: Agent,
    private readonly runner: Runner,
    private readonly tally: Record<string, number>,
  ) {}

  readonly events = {
    nothing: () => undefined,
    add: (n: number) => {
      const [word, base] = [this.newWord(), n % 3 === 0 ? this.pick(n) : undefined];
      this.sessions.push({ ...this.agent.add(word, 35 + n + this.words / 100, base?.id), words: [word] });
    },
    append: (n: number) =>
      this.withOne(
        n,
        ({ id, words, isSpoilt }) => isSpoilt || this.agent.append(id, words[words.push(this.newWord()) - 1]),
      ),
    agentDeletes: (n: number) =>
      this.withOne(n, (session) => {
        const isNeeded = this.sessions.some(({ needs }) => needs === session.id);
        if (!isNeeded && !this.isProtected(session))
          this.agent.delete(session.id, (session.remains ??= this.newWord()));
      }),
    use: (n: number) =>
      this.withOne(n, async (session) => {
        for (const other of this.sessions) if (other !== session) other.stopUsing = void (await other.stopUsing?.());
        session.stopUsing = session.stopUsing ? void (await session.stopUsing()) : await this.agent.use?.(session.id);
      }),
    pin: (n: number) =>
      this.withOne(n, async (session) => {
        if (this.mend || session.hasAgentsPin || session.isSpoilt) return;
        const { pinned, unpinned } = await this.second(session.isPinned ? 'unpin' : 'pin', session.id);
        assert.deepEqual(pinned ?? unpinned, [session.id]);
        session.isPinned = !session.isPinned;
      }),
    agentPins: (n: number) =>
      this.withOne(n, (session) => {
        if (this.mend || !this.agent.pin) return;
        this.agent.pin(session.id);
        session.hasAgentsPin = true;
      }),
    spoil: (n: number) =>
      this.withOne(n, (session) => {
        this.agent.spoil?.(session.id);
        session.isSpoilt = this.agent.spoil !== undefined;
      }),
    keep: async (n: number) => {
      if (this.mend) return;
      this.isKept = n % 4 > 0;
      assert.equal((await this.second('keep-everything', this.isKept ? 'on' : 'off')).keepEverything, this.isKept);
    },
    damageCopy: (n: number) => {
      const files = this.recordsLike(/archive\/(copies|parts)\//);
      if (files.length > 0) [flipByte, fs.rmSync][n % 2](files[(n >> 1) % files.length]);
    },
    loseRecords: (n: number) => {
      if (this.mend) return;
      const hasPins = this.sessions.some(({ isPinned }) => isPinned);
      const [[pins], [answers]] = [this.recordsLike(/pins\.json$/), this.recordsLike(/answers\.json$/)];
      const lost = [hasPins && pins, hasPins && pins, this.isKept && answers, (hasPins || this.isKept) && this.data][
        n % 5
      ];
      if (n % 5 === 4) this.mend = this.agent.spoilPins?.();
      if (!lost) return;
      const away = path.join(lost === this.data ? path.dirname(lost) : scratchFolder(), 'away');
      fs.renameSync(lost, away);
      if (n % 5 === 1) writeFile(lost, '{"version":1,"pins":[');
      this.mend = () => {
        fs.rmSync(lost, { recursive: true, force: true });
        fs.renameSync(away, lost);
      };
    },
    mend: () => {
      this.mend?.();
      this.mend = undefined;
    },
    timePasses: () => {
      for (const file of this.recordsLike(/removals\/[^.].*json$/))
        writeFile(file, JSON.stringify({ ...readJson(file), expiresAt: new Date(Date.now() - 1000) }));
    },
  };

  readonly routes: Record<string, (n: number) => Promise<Previewed>> = {
    prune: (n) =>
      this.preview({ of: 'policy', sessions: true, leftovers: false }, { operation: 'prune', permanent: n % 3 === 0 }),
    archive: (n) =>
      this.preview({ of: 'delete', ids: this.idsFor(n) }, { operation: 'archive', permanent: true, archive: true }),
    delete: (n) => this.preview({ of: 'delete', ids: this.idsFor(n) }, { operation: 'delete', permanent: n % 4 === 0 }),
    clean: (n) =>
      this.preview({ of: 'policy', sessions: false, leftovers: true }, { operation: 'clean', permanent: n % 2 === 0 }),
    trim: (n) =>
      this.preview({ of: 'trim', id: this.idsFor(n)[0], keepLast: 0 }, { operation: 'trim', permanent: n % 2 === 0 }),
    emptyTrash: () => this.preview({ of: 'trash' }, { operation: 'delete', permanent: true }),
    deleteCopy: async (n) => {
      const takes = this.idsFor(n);
      const subject: Subject = { of: 'archive', items: takes.map((id) => ({ id })) };
      return { ...(await this.preview(subject, { operation: 'delete', permanent: true })), takes };
    },
    sweep: async (n) => {
      await this.ask('answer', { given: n % 2 === 0 ? 'on' : 'off' }).catch(this.allowRefusal);
      this.events.timePasses();
      return { apply: () => this.ask('upkeep', { prunes: 'now' }) };
    },
    free: async (n) => {
      const { offers } = await this.ask('spaceOn', { folder: this.agent.store.root, toTake: true });
      const offer = offers.filter(({ kind }) => kind !== 'index')[n % Math.max(1, offers.length)];
      const takes = offer?.kind === 'archives' ? this.sessions.map(({ id }) => id) : [];
      return { takes, apply: async () => offer && this.ask('takeOffer', { offer }) };
    },
    forget: async (n) => {
      const { token, sessions } = await this.ask('previewForgetting', { ids: this.idsFor(n) });
      const apply = async () => {
        const { done } = await this.ask('forget', { token });
        for (const session of this.sessions) session.isForgotten ||= done.includes(session.id);
      };
      return { apply, takes: sessions.map(({ id }) => id) };
    },
    leave: async () => {
      const { token } = await this.ask('previewLeaving', undefined);
      const apply = async () => {
        const { failed, skipped } = await this.ask('leave', { token, restore: [] });
        if (failed.length + skipped.length > 0) return;
        this.isKept = false;
        for (const session of this.sessions) session.isPinned = false;
      };
      return { apply };
    },
    undo: async () => ({ apply: () => this.ask('undo', undefined) }),
    restore: async (n) => ({
      apply: () => this.ask('restoreArchived', { items: this.idsFor(n).map((id) => ({ id })) }),
    }),
  };

  /** What the second process may run at the very same time. */
  private static readonly RIVALS = [
    ['sweep', '--apply'],
    ['prune', '--apply', '--max-sessions', '1'],
    ['prune', '--apply', '--permanent', '--max-sessions', '1'],
    ['trash', '--empty'],
    ['undo'],
  ];

  async step(route: string, n: number, event: keyof World['events'] | 'rival', m: number): Promise<void> {
    const previewed = await this.routes[route](n).catch(this.allowRefusal);
    this.isUndisturbed = event === 'nothing';
    if (event !== 'rival') await this.events[event](m);
    const before = await this.census();
    const [wasKept, guarded] = [this.isKept, this.sessions.filter((session) => this.isProtected(session))];
    // Stop Managing lifts the pins and ends the keeping, so a rival could rightly take anything after it.
    const rival = event === 'rival' && route !== 'leave' && this.second(...World.RIVALS[m % World.RIVALS.length]);
    await Promise.all([previewed?.apply().catch(this.allowRefusal), rival]);
    const after = await this.census();

    const anywhere = (census: Census, word: string) => Object.values(census).some((text) => text.includes(word));
    for (const session of this.sessions)
      for (const word of [...session.words, session.remains ?? []].flat()) {
        const left = (place: keyof Census): boolean => before[place].includes(word) && !after[place].includes(word);
        const isGivenUp = previewed?.takes?.includes(session.id);
        const check = (isBroken: unknown, promise: string) =>
          assert.ok(!isBroken, `${promise}: ${word} of ${session.id}`);
        check(guarded.includes(session) && left('store'), 'What is in use, pinned or unreadable has left the store');
        check(this.mend && left('store'), 'It has left the store while pins or choices could not be read');
        check(left('archive') && !isGivenUp, 'It has left the archive');
        check(wasKept && anywhere(before, word) && !anywhere(after, word) && !isGivenUp, 'A kept store has lost it');
        check(
          session.isForgotten && (anywhere(after, word) || this.isInRecords(word)),
          'It is still there after Forget',
        );
        if (left('store') || left('trash') || left('archive')) this.tally[route] = (this.tally[route] ?? 0) + 1;
      }
    const isIn = (census: Census, id?: string) =>
      this.sessions.some((each) => each.id === id && census.store.includes(each.words[0]));
    for (const { id, needs } of this.sessions)
      assert.ok(
        !isIn(before, id) || !isIn(after, id) || !isIn(before, needs) || isIn(after, needs),
        `${id} has lost ${needs}`,
      );
  }

  private async preview(subject: Subject, manner): Promise<Previewed> {
    const { token } = await this.ask('openPreview', { ...subject, manner });
    const shown = (await this.ask('previewPlan', { token })).remove.map(({ id }) => id);
    const apply = async () => {
      const { done, skipped, failed } = await this.ask('applyPreview', { token, ...manner });
      assert.deepEqual(
        done.filter((id) => !shown.includes(id)),
        [],
        'More went than the preview showed',
      );
      // Only reading a copy in full shows that it has rotted.
      const stayed = [...skipped, ...failed].filter(
        ({ id, reason }) =>
          shown.includes(id) && !['only-copy', 'depended-on'].includes(subject.of === 'trash' ? reason : ''),
      );
      if (this.isUndisturbed)
        assert.deepEqual(
          stayed.filter(({ reason }) => reason !== 'not-a-session'),
          [],
          'Less went than the preview showed',
        );
    };
    return { apply };
  }

  private readonly allowRefusal = (error): undefined => {
    const isExpected = this.mend || error.code === 'unsupported' || REFUSALS.includes(error.code);
    if (!isExpected || error instanceof assert.AssertionError || error instanceof TypeError) throw error;
  };

  private readonly ask = (name, request) => ask(this.agent.store, name, request, LIMITS);

  private async second(...args: string[]) {
    return (await this.runner.run(this.agent.store.root, args)).json;
  }

  private async census(): Promise<Census> {
    const archives = await Promise.all([this.data, path.join(this.data, '../away')].map(archivedText));
    return { store: this.agent.text('store'), trash: this.agent.text('trash'), archive: archives.join() };
  }

  private isInRecords(word: string): boolean {
    return this.recordsLike(/./).some((file) => fs.readFileSync(file).includes(word));
  }

  private recordsLike(name: RegExp): string[] {
    return filesUnder(this.data).flatMap((file) => (name.test(file) ? path.join(this.data, file) : []));
  }

  private isProtected({ isPinned, hasAgentsPin, isSpoilt, stopUsing }: Known): boolean {
    return Boolean(isPinned || hasAgentsPin || isSpoilt || stopUsing);
  }

  private newWord(): string {
    return `quokka${++this.words}z`;
  }

  private pick(n: number): Known | undefined {
    const text = this.agent.text('store');
    const present = this.sessions.filter(({ words }) => text.includes(words.at(-1)!));
    return present[n % present.length];
  }

  private async withOne(n: number, change: (session: Known) => unknown): Promise<void> {
    const session = this.pick(n);
    if (session) await change(session);
  }

  private idsFor(n: number): string[] {
    return [...new Set([n, n >> 3].map((each) => this.sessions[each % this.sessions.length].id))];
  }
}

const ROUTES = [
  'prune',
  'prune',
  'archive',
  'delete',
  'clean',
  'trim',
  'emptyTrash',
  'emptyTrash',
  'deleteCopy',
  'sweep',
  'sweep',
  'free',
  'free',
  'forget',
  'leave',
  'undo',
  'restore',
];
const EVENTS = [
  'nothing',
  'nothing',
  'add',
  'add',
  'add',
  'append',
  'append',
  'agentDeletes',
  'use',
  'pin',
  'pin',
  'agentPins',
  'spoil',
  'keep',
  'damageCopy',
  'damageCopy',
  'loseRecords',
  'mend',
  'mend',
  'mend',
  'timePasses',
  'rival',
  'rival',
] as const;

describe(`every route of deletion (FAULTS_SEED=${SEED})`, function () {
  if (LONG) this.timeout(3_600_000);
  const runner = new Runner();
  after(() => runner.stop());

  for (const [name, makeAgent] of Object.entries(AGENTS))
    it(`keeps what is in use, pinned, unreadable or kept in the store of ${name}`, async () => {
      const choice = fc.nat(63);
      const step = fc.tuple(fc.constantFrom(...ROUTES), choice, fc.constantFrom(...EVENTS), choice);
      const tally: Record<string, number> = { steps: 0 };
      const property = fc.asyncProperty(
        choice,
        fc.array(step, { minLength: 15, maxLength: 30 }),
        async (start, steps) => {
          Object.assign(process.env, scratchEnvironment(scratchFolder()));
          const world = new World(makeAgent(), runner, tally);
          try {
            for (let n = 0; n < 5; n++) world.events.add(start + n);
            await world.events.keep(start);
            for (const each of steps) {
              await world.step(...each).catch((cause) => {
                throw new Error(`Step ${steps.indexOf(each)} (${each}): ${cause.stack}`);
              });
              tally.steps++;
            }
          } finally {
            await releaseLocks();
          }
        },
      );
      await fc.assert(property, {
        seed: SEED,
        path: process.env.FAULTS_PATH,
        numRuns: LONG ? 150 : 6,
        unbiased: true,
        endOnFailure: true,
        includeErrorInReport: true,
      });
      assert.ok(Object.keys(tally).length > 1, 'No route took anything');
      if (LONG) console.log('     ', JSON.stringify(tally));
    });
});
