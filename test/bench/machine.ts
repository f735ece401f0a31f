import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { SKIPPED_FOLDERS } from '../../src/system/folder-search';
import { onMachine } from '../support/machine';
import { scratchFolder } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { compare, medianOf, ms, print, timed, timedCli, withWorker } from './measuring';

const PROJECTS = 200;
const SESSIONS = 50;
const caller = { frontEnd: 'editor' } as const;

/** Each project has as many sessions as VT Code keeps. */
export function makeProjects(top: string): TestStore[] {
  return Array.from({ length: PROJECTS }, (_, n) => {
    const store = new TestStore(path.join(top, `group-${n % 10}`, `project-${n}`));
    for (let session = 0; session < SESSIONS; session++) store.add({ daysOld: 1 + session / 2 });
    return store;
  });
}

/** 5,000 files in folders of 20, a fifth of them among the dependencies. They are hard links, which are quick to make. */
function addSources(stores: readonly TestStore[]): void {
  const model = scratchFolder();
  for (let folder = 0; folder < 250; folder++) {
    const place = path.join(model, folder < 50 ? 'node_modules' : 'src', `${folder % 10}`, `${folder}`);
    fs.mkdirSync(place, { recursive: true });
    for (let file = 0; file < 20; file++) fs.writeFileSync(path.join(place, `file-${file}.ts`), '');
  }
  for (const { workspace } of stores) execFileSync('cp', ['-al', `${model}/.`, workspace]);
}

export async function machine(): Promise<void> {
  const top = scratchFolder();
  const stores = makeProjects(top);
  addSources(stores);
  const skipped = [...SKIPPED_FOLDERS].flatMap((name) => ['-o', '-name', name]).slice(1);
  const findArguments = [top, '-xdev', '(', ...skipped, ')', '-prune', '-o', '-name', '.vtcode', '-print', '-prune'];
  const find = () =>
    timed(() => assert.equal(execFileSync('find', findArguments).toString().split('\n').length, PROJECTS + 1));
  for (const isFirst of [true, false])
    await compare(
      `finding 200 ${isFirst ? 'new' : 'known'} projects among a million files, against find`,
      'at most 1.5',
      5,
      async () => {
        if (isFirst) process.env.SESSION_KEEPER_HOME = scratchFolder();
        let time = 0;
        await withWorker(undefined, '', async (client) => {
          time = await timed(async () =>
            assert.equal((await client.call('findProjects', caller, { folders: [top] })).count, PROJECTS),
          );
        });
        return [time, await find()];
      },
    );
  onMachine('stores', '--drop', top);

  const inNewWorker = (operation: 'measureMachine' | 'recallMachine') =>
    medianOf(5, async () => {
      let time = 0;
      await withWorker(undefined, '', async (client) => {
        time = await timed(async () => {
          const listed = (await client.call(operation, caller, {})).stores;
          assert.equal(listed.filter(({ figures }) => figures?.sessions === SESSIONS).length, PROJECTS);
        });
      });
      return time;
    });
  print('measuring 200 stores of 50 sessions anew', ms(await inNewWorker('measureMachine')));
  print("the overview's totals, with the worker's start", ms(await inNewWorker('recallMachine')), 'under 1 s');

  const du = () => timed(() => execFileSync('du', ['-s', ...stores.map(({ root }) => root)]));
  const sweep = () => timedCli(scratchFolder(), 'sweep', '--all', '--apply', '--if-due');
  for (const keeps of [false, true]) {
    if (keeps) assert.equal(onMachine('keep-everything', 'on', '--all').exit, 0);
    if (keeps) print('a whole pass, which verifies every copy', ms((await sweep()).time));
    await compare(
      `sweep --all with nothing to do, keeping ${keeps ? 'everything' : 'nothing'}, against du -s`,
      'at most 2',
      7,
      async () => {
        const { time, json } = await sweep();
        assert.equal((json.stores as { copied: [] }[]).filter(({ copied }) => copied.length === 0).length, PROJECTS);
        return [time, await du()];
      },
    );
  }
  await compare('check, against du -s', 'at most 1', 7, async () => {
    const { time, json } = await timedCli(scratchFolder(), 'check');
    assert.equal(json.kept, PROJECTS * SESSIONS);
    return [time, await du()];
  });
}
