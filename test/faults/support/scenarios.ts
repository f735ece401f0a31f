import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { AgentZeroHome } from '../../support/agent-zero-store';
import { asVersion1, filesHolding, filesIn } from '../../support/archive';
import { flipByte } from '../../support/damage';
import { readJson, writeFile } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';
import { DAY, eventLine, ownerAccepts, TestStore, writeResumeFile } from '../../support/vtcode-store';
import {
  archiveCensus,
  digestOfFolder,
  fileCensus,
  folderCensus,
  namesIn,
  recordsFolder,
  rowCensus,
  shapeOfArchive,
  wholeFolderCensus,
  type Sighting,
} from './census';
import { claudeCode, codex, OLD_SESSION, renamedProject } from './homes';
import { SECOND_PLACE } from './second-place';

type Keeper = (...args: string[]) => Promise<void>;

export interface Stage {
  command: string[];
  census: () => Sighting[] | Promise<Sighting[]>;
  /** Whatever else must end as it does without a fault. */
  outcome?: () => unknown;
}

/** Builds a store in `workspace`, and says which command is to be struck. */
export type Scenario = (workspace: string, keeper: Keeper) => Promise<Stage>;

const PRUNE = ['prune', '--apply'];

function vtcode(workspace: string) {
  const store = new TestStore(workspace);
  const turns = (n: number) => [
    { prompt: `Always run the linter before commit ${n}`, command: 'ls', output: 'cart.ts' },
    { prompt: `Fix the cart, part ${n}` },
  ];
  const old = [40, 41].map((daysOld) => store.add({ daysOld, turns: turns(daysOld) }));
  store.add({ daysOld: 40, parent: old[0] });
  const recent = store.add({ turns: turns(1) });
  store.pinAsBlocker(store.add({ daysOld: 50 }));
  writeFile(store.file(old[0], 'derived/memory.json'), '{"fact":"only here"}');
  writeResumeFile(old[0], [['Fix the cart', 'Done.']]);
  const census = () => folderCensus(store.root, 'sessions');
  const pinned = () => store.ids().filter((id) => store.has(id, 'retention-pin.json'));
  return { store, old, recent, census, outcome: pinned };
}

function tinyagents(workspace: string, unit: 'session' | 'message' = 'session') {
  const store = new TinyStore(workspace);
  const parent = store.add({ daysOld: 100 });
  store.add({ daysOld: 101, parent });
  store.add({ id: 'recent', daysOld: 5, messages: ['One', 'Two', 'Three', 'Four'], calls: 2 });
  return { store, census: () => rowCensus(store.root, unit), outcome: () => store.dump() };
}

function orphans(workspace: string) {
  const store = new TinyStore(workspace);
  store.add({ id: 'recent', daysOld: 5 });
  store.orphan(store.add({ daysOld: 100, calls: 2 }));
  return { census: () => rowCensus(store.root, 'set'), outcome: () => store.dump() };
}

function agentZero(workspace: string) {
  const home = new AgentZeroHome(workspace);
  home.attached('projects/anchor');
  for (const name of ['one', 'two']) home.orphan(`projects/${name}`, { hoursIdle: 48 });
  return { census: () => folderCensus(home.root, 'workspaces') };
}

const after =
  (build: (workspace: string) => Omit<Stage, 'command'>, ...commands: string[][]): Scenario =>
  async (workspace, keeper) => {
    const stage = build(workspace);
    for (const command of [['list'], ...commands.slice(0, -1)]) await keeper(...command);
    return { ...stage, command: commands.at(-1)! };
  };

/** The markers in the store, and our records of them. */
function pinsOf({ outcome }: ReturnType<typeof vtcode>) {
  const file = path.join(recordsFolder(), 'pins.json');
  return [outcome(), fs.existsSync(file) ? readJson(file).pins.map(({ id }) => id) : []];
}

/** Every file of ours that still holds these words. */
const tracesOf = (words: string): string[] => filesHolding(recordsFolder(), words).map((file) => path.basename(file));

const backfilled = () => digestOfFolder(path.join(recordsFolder(), 'backfill'), /state\.json$/);
const BACKFILL = ['backfill', '--timezone', 'UTC', '--limit-days', '2', '--apply'];
const TRIM = ['trim', 'recent', '--keep-last', '1', '--apply'];
const EMPTY_TRASH = ['trash', '--empty'];
const SWEEP = ['sweep', '--apply'];

function inHome(kind: string, build: Parameters<typeof after>[0]): Record<string, Scenario> {
  const [prune, archive] = [
    [...PRUNE, '--max-age-days', '10'],
    ['archive', OLD_SESSION],
  ];
  return {
    [`${kind} prune`]: after(build, prune),
    [`${kind} prune --permanent`]: after(build, [...prune, '--permanent']),
    [`${kind} undo`]: after(build, prune, ['undo']),
    [`${kind} archive`]: after(build, [...prune, '--archive']),
    [`${kind} restore`]: after(build, archive, ['restore', OLD_SESSION]),
  };
}

function checkpoints(workspace: string) {
  const { store } = vtcode(workspace);
  for (const n of [1, 2]) writeFile(path.join(store.root, `checkpoints/turn_${n}.json`), `${n}`, store.now - 90 * DAY);
  return { census: () => wholeFolderCensus(store.root, 'checkpoints') };
}
const CLEAN_CHECKPOINTS = ['clean', '--checkpoints', '--apply'];

const allRecords = (): string[] => {
  const stores = path.dirname(recordsFolder());
  return namesIn(stores).map((name) => path.join(stores, name));
};

/** The store had another path, where its records were made. With `split`, the new path has records of its own too. */
const afterMove =
  (how: 'followed' | 'split' | 'relinked'): Scenario =>
  async (workspace, keeper) => {
    const before = `${workspace}-before`;
    const { old, recent } = vtcode(before);
    const commands = [['pin', old[1]], ['archive', recent], BACKFILL, ['auto', 'on'], SWEEP];
    for (const command of commands) await keeper('--dir', before, ...command);
    const [first] = allRecords();
    if (how === 'relinked') fs.rmSync(before, { recursive: true });
    else fs.renameSync(before, workspace);
    const store = new TestStore(workspace, Date.now() + 60_000);
    if (how !== 'followed') {
      // Release 0.1.0 knew nothing of the first records at the new path, and wrote no signs.
      fs.renameSync(first, `${before}-records`);
      for (const command of [['pin', store.add()], BACKFILL]) await keeper(...command);
      fs.renameSync(`${before}-records`, first);
      for (const file of how === 'split' ? allRecords().map((folder) => path.join(folder, 'store.json')) : [])
        writeFile(file, JSON.stringify({ version: 1, store: readJson(file).store }));
    }
    const inRecords = (name: string) => path.join(recordsFolder(store.root), name);
    return {
      command: how === 'relinked' ? ['relink', before] : ['status'],
      census: async () => [
        ...(await folderCensus(store.root, 'sessions')).filter(({ place }) => place !== 'archive'),
        ...(await Promise.all(allRecords().map((folder) => archiveCensus(folder)))).flat(),
      ],
      outcome: () => [
        allRecords()
          .filter((folder) => namesIn(folder).length > 0)
          .map((folder) => readJson(path.join(folder, 'store.json')).store.root),
        readJson(inRecords('pins.json'))
          .pins.map(({ id }) => id)
          .sort(),
        readJson(inRecords('answers.json')).approved?.lapsed,
        shapeOfArchive(recordsFolder(store.root)),
        namesIn(inRecords('removals')),
        digestOfFolder(inRecords('backfill'), /state\.json$/),
      ],
    };
  };

/** A kept log of over 1 MB changes again. Whatever happens, the archive must still hold what it held. */
const afterGrowth =
  (cutsFront: boolean): Scenario =>
  async (workspace, keeper) => {
    const store = new TestStore(workspace);
    const id = store.add({ closed: false, turns: [{ prompt: 'Long', reply: 'x'.repeat(1_100_000) }] });
    const log = store.file(id, 'events.jsonl');
    const grow = (bytes: number) => fs.appendFileSync(log, eventLine({ type: 'interjected', text: 'y'.repeat(bytes) }));
    await keeper('keep-everything', 'on');
    for (const bytes of [9000, 1000]) await (grow(bytes), keeper(...SWEEP));
    const held = fs.readFileSync(log, 'utf8');
    const rest = held.slice(held.indexOf('\n') + 1);
    if (cutsFront) writeFile(log, rest);
    grow(5000);
    let logs: string[] = [];
    return {
      command: SWEEP,
      census: async () => {
        const copies = await archiveCensus(recordsFolder());
        logs = copies.map((copy) => copy.log!);
        return copies.map((copy) => ({ ...copy, digest: String(copy.log!.includes(rest)) }));
      },
      outcome: () => [logs.map((copied) => copied === fs.readFileSync(log, 'utf8')), shapeOfArchive()],
    };
  };

export const SCENARIOS: Record<string, Scenario> = {
  'vtcode prune': after(vtcode, PRUNE),
  'vtcode prune --permanent': after(vtcode, [...PRUNE, '--permanent']),
  'vtcode undo': after(vtcode, PRUNE, ['undo']),
  'vtcode archive': after(vtcode, [...PRUNE, '--archive']),
  'vtcode prune in a kept store': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    await keeper('keep-everything', 'on');
    stage.store.add({ daysOld: 60 });
    return { ...stage, command: [...PRUNE, '--permanent'], outcome: () => shapeOfArchive() };
  },
  'vtcode restore': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    await keeper('archive', ...stage.old);
    return { ...stage, command: ['restore', ...stage.old] };
  },
  'vtcode reindex': async (workspace, keeper) => {
    const { store, old, recent } = vtcode(workspace);
    fs.truncateSync(store.file(old[0], 'manifest.json'), 40);
    fs.rmSync(store.file(old[1], 'index'), { recursive: true });
    store.editManifest(recent, { event_count: 3 });
    await keeper('list');
    const state = (id: string) => [ownerAccepts(store.file(id)), readJson(store.file(id, 'manifest.json')).event_count];
    return {
      command: ['reindex'],
      census: () => folderCensus(store.root, 'sessions', /manifest\.json|turns\.json|retention-pin/),
      outcome: () => [store.has(old[0], 'retention-pin.json'), store.ids().map(state)],
    };
  },
  'vtcode sweep': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    await keeper(...PRUNE, '--keep', stage.old[0]);
    const removals = path.join(recordsFolder(), 'removals');
    for (const file of namesIn(removals).map((name) => path.join(removals, name)))
      writeFile(file, JSON.stringify({ ...readJson(file), expiresAt: new Date(Date.now() - DAY) }));
    stage.store.add({ daysOld: 60 });
    stage.store.add({ daysOld: 61 });
    await keeper('auto', 'on');
    return { ...stage, command: SWEEP };
  },
  'vtcode backfill': after((workspace) => ({ ...vtcode(workspace), outcome: backfilled }), BACKFILL),
  'vtcode backfill --rollback': after((workspace) => ({ ...vtcode(workspace), outcome: backfilled }), BACKFILL, [
    'backfill',
    '--rollback',
  ]),
  'vtcode trash --empty': after(vtcode, PRUNE, EMPTY_TRASH),
  'vtcode clean': after(
    (workspace) => {
      const { store } = vtcode(workspace);
      for (const n of [1, 2])
        writeFile(path.join(store.root, `logs/trajectory-2026010${n}T000000Z.jsonl`), `${n}`, store.now - 90 * DAY);
      return { census: () => fileCensus(store.root, 'logs') };
    },
    ['clean', '--apply'],
  ),
  'vtcode clean --checkpoints': after(checkpoints, CLEAN_CHECKPOINTS),
  'vtcode undo of checkpoints': after(checkpoints, CLEAN_CHECKPOINTS, ['undo']),
  'vtcode free': after(vtcode, ['free', '--apply', '--also', 'archive']),
  'vtcode keep-everything --all': after(
    (workspace) => ({ ...vtcode(workspace), outcome: () => shapeOfArchive() }),
    ['keep-everything', 'off'],
    ['keep-everything', 'on', '--all'],
  ),
  'vtcode pin': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    await keeper('list');
    return { ...stage, command: ['pin', stage.old[0]], outcome: () => pinsOf(stage) };
  },
  'vtcode unpin': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    await keeper('pin', stage.old[0]);
    return { ...stage, command: ['unpin', stage.old[0]], outcome: () => pinsOf(stage) };
  },
  'vtcode complete': async (workspace, keeper) => {
    const { store, outcome } = vtcode(workspace);
    const abandoned = [35, 36].map((daysOld) => store.add({ daysOld, closed: false }));
    await keeper('list');
    return {
      command: ['complete'],
      census: () => folderCensus(store.root, 'sessions', /manifest\.json|retention-pin/),
      outcome: () => [outcome(), abandoned.map((id) => readJson(store.file(id, 'manifest.json')).status)],
    };
  },
  'vtcode forget': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    stage.store.add({
      daysOld: 40,
      parent: stage.old[0],
      turns: [{ prompt: 'Always run the linter before commit 40, too' }],
    });
    for (const command of [BACKFILL, ['pin', stage.old[0]], ['unpin', stage.old[0]]]) await keeper(...command);
    return { ...stage, command: ['forget', stage.old[0], '--apply'], outcome: () => tracesOf('before commit 40') };
  },
  'vtcode leave': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    stage.store.add({ daysOld: 60 });
    for (const command of [['pin', stage.old[0]], ['archive', stage.recent], PRUNE]) await keeper(...command);
    return {
      ...stage,
      command: ['leave', '--apply', '--restore-archives'],
      outcome: () => [pinsOf(stage), namesIn(stage.store.root), namesIn(recordsFolder())],
    };
  },
  'vtcode move': afterMove('followed'),
  'vtcode move that split the records': afterMove('split'),
  'vtcode relink': afterMove('relinked'),
  'vtcode copy of a growing log': afterGrowth(false),
  'vtcode copy of a log cut at its front': afterGrowth(true),
  'vtcode verify': async (workspace, keeper) => {
    const store = new TestStore(workspace);
    const id = store.add({ turns: [{ prompt: 'Noise', reply: randomBytes(30_000).toString('hex') }] });
    await keeper('pin', id);
    flipByte(filesIn(path.join(recordsFolder(), 'archive/copies'))[0]);
    return {
      command: ['verify'],
      census: () => folderCensus(store.root, 'sessions'),
      outcome: () => shapeOfArchive(),
    };
  },
  'vtcode conversion of version 1': async (workspace, keeper) => {
    const stage = vtcode(workspace);
    await keeper(
      'archive',
      stage.old[0],
      stage.store.add({ turns: [{ prompt: 'Noise', reply: randomBytes(200_000).toString('hex') }] }),
    );
    await asVersion1(path.join(recordsFolder(), 'archive'));
    return { ...stage, command: ['verify'], outcome: () => shapeOfArchive() };
  },
  'vtcode forget --earlier-copies': async (workspace, keeper) => {
    const store = new TestStore(workspace);
    const id = store.add({ turns: [{ prompt: 'Long', reply: `hunter2 ${'x '.repeat(200_000)}` }] });
    await keeper('pin', id);
    const log = store.file(id, 'events.jsonl');
    writeFile(log, fs.readFileSync(log, 'utf8').replaceAll('hunter2', '*******'));
    return {
      command: ['forget', id, '--earlier-copies', '--apply'],
      census: async () => (await folderCensus(store.root, 'sessions')).filter(({ place }) => place === 'store'),
      outcome: () => [shapeOfArchive(), tracesOf('hunter2')],
    };
  },
  'tinyagents prune': after(tinyagents, PRUNE),
  'tinyagents prune --permanent': after(tinyagents, [...PRUNE, '--permanent']),
  'tinyagents undo': after(tinyagents, PRUNE, ['undo']),
  'tinyagents prune of rows without a session': after(orphans, PRUNE),
  'tinyagents undo of rows without a session': after(orphans, PRUNE, ['undo']),
  'tinyagents trim': after((workspace) => tinyagents(workspace, 'message'), TRIM),
  'tinyagents reindex': after(
    (workspace) => {
      const stage = tinyagents(workspace);
      stage.store.exec("DELETE FROM sessions_fts WHERE session_id = 'recent'");
      return stage;
    },
    ['reindex'],
  ),
  'tinyagents trash --empty': after(tinyagents, PRUNE, EMPTY_TRASH),
  'tinyagents compact': after(
    (workspace) => {
      const stage = tinyagents(workspace);
      stage.store.exec('CREATE TABLE filler AS SELECT zeroblob(200000); DROP TABLE filler');
      return {
        ...stage,
        outcome: () => [stage.outcome(), fs.statSync(path.join(stage.store.root, 'sessions.db')).size],
      };
    },
    ['compact', '--apply'],
  ),
  'tinyagents backfill': after((workspace) => ({ ...tinyagents(workspace), outcome: backfilled }), BACKFILL),
  ...inHome('claude-code', claudeCode),
  ...inHome('codex', codex),
  'sessions of a renamed project': renamedProject('--apply'),
  'undo of a renamed project': renamedProject('--apply', '--undo'),
  'agent-zero prune': after(agentZero, PRUNE),
  'agent-zero prune --permanent': after(agentZero, [...PRUNE, '--permanent']),
  'agent-zero undo': after(agentZero, PRUNE, ['undo']),
  'agent-zero sweep': after(agentZero, ['auto', 'on'], SWEEP),
  ...SECOND_PLACE,
};
