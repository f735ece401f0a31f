import * as fs from 'node:fs';
import * as path from 'node:path';
import { filesHolding, filesIn, readCopy, sha256 } from '../../support/archive';
import { flipByte } from '../../support/damage';
import { archiveFiles, longTurn } from '../../support/mirror';
import { readJson } from '../../support/scratch';
import { eventLine, TestStore } from '../../support/vtcode-store';
import type { Sighting } from './census';
import type { Scenario } from './scenarios';

const data = (): string => process.env.SESSION_KEEPER_HOME!;
const namesUnder = (folder: string): string[] =>
  filesIn(folder)
    .map((file) => path.basename(file))
    .sort();

/** Reading a copy throws if it counts before all its parts are there. The digest is that of the log's start. */
const copiesIn = (folder: string, place: string): Sighting[] =>
  archiveFiles(folder, 'copies')
    .filter((file) => !file.endsWith('.tmp'))
    .map(readCopy)
    .map(({ label: { id }, files }) => ({
      id: `${place} ${id}`,
      place: 'archive',
      digest: sha256(files.get(`sessions/${id}/events.jsonl`)!.subarray(0, 100_000)),
    }));

async function kept(...[workspace, keeper]: Parameters<Scenario>) {
  const [store, disk] = [new TestStore(workspace), path.join(workspace, '../disk')];
  const ids = ['the walrus key', 'Fix the cart'].map((prompt) => store.add({ turns: [longTurn(prompt)] }));
  fs.mkdirSync(disk);
  await keeper('pin', ...ids);
  return { store, disk, ids, census: () => copiesIn(disk, 'there'), outcome: () => namesUnder(disk) };
}

export const SECOND_PLACE: Record<string, Scenario> = {
  'the first mirror': async (workspace, keeper) => {
    const stage = await kept(workspace, keeper);
    return { ...stage, command: ['mirror', stage.disk] };
  },
  'the mirror of a longer copy': async (workspace, keeper) => {
    const stage = await kept(workspace, keeper);
    await keeper('mirror', stage.disk);
    fs.appendFileSync(stage.store.file(stage.ids[0], 'events.jsonl'), eventLine({ type: 'interjected', text: 'more' }));
    await keeper('pin', stage.ids[0]);
    return { ...stage, command: ['mirror'] };
  },
  'forget with a mirror': async (workspace, keeper) => {
    const stage = await kept(workspace, keeper);
    for (const command of [
      ['unpin', stage.ids[0]],
      ['mirror', stage.disk],
    ])
      await keeper(...command);
    const census = (): Sighting[] => [
      ...stage.census(),
      ...stage.store.ids().map((id): Sighting => ({ id, place: 'store', digest: '' })),
    ];
    return { command: ['forget', stage.ids[0], '--apply'], census, outcome: () => filesHolding(stage.disk, 'walrus') };
  },
  'the repair from a mirror': async (workspace, keeper) => {
    const stage = await kept(workspace, keeper);
    for (const command of [
      ['unpin', ...stage.ids],
      ['archive', ...stage.ids],
      ['mirror', stage.disk],
    ])
      await keeper(...command);
    flipByte(archiveFiles(data(), 'parts')[0]);
    return { ...stage, command: ['verify'], outcome: () => copiesIn(data(), 'here') };
  },
  import: async (workspace, keeper) => {
    const stage = await kept(`${workspace}-before`, (...args) => keeper('--dir', `${workspace}-before`, ...args));
    await keeper('--dir', `${workspace}-before`, 'mirror', stage.disk);
    for (const folder of [process.env.HOME!, `${workspace}-before`]) fs.rmSync(folder, { recursive: true });
    for (const folder of [process.env.HOME!, workspace]) fs.mkdirSync(folder);
    return {
      command: ['import', stage.disk, '--apply', '--map', `${workspace}-before=${workspace}`],
      census: () => [...stage.census(), ...copiesIn(data(), 'here')],
      outcome: () => filesIn(data()).flatMap((file) => (file.endsWith('pins.json') ? readJson(file).pins : [])),
    };
  },
};
