import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { newDisk, switchMachine } from '../support/mirror';
import { scratchFolder } from '../support/scratch';
import { ms, print, timedCli, timedInShell } from './measuring';
import { storeOf } from './stores';

export async function secondPlace(): Promise<void> {
  for (const count of [500, 5000]) {
    switchMachine();
    const [store, disk, project] = [storeOf(count), newDisk(), scratchFolder()];
    const step = async (what: string, workspace: string, ...args: string[]) => {
      const { time, peak, json } = await timedCli(workspace, ...args);
      assert.deepEqual([json.error, json.failed ?? [], json.pending ?? 0], [undefined, [], 0]);
      print(`${count} sessions: ${what}`, ms(time), peak);
      return json;
    };
    await step('first copy', store.workspace, 'keep-everything', 'on');
    const archives = path.join(process.env.SESSION_KEEPER_HOME!, 'stores');
    const copying = await timedInShell('sh', '-c', 'cp -a "$0" "$1" && sync -f "$1"', archives, scratchFolder());
    print(`${count} sessions: cp -a and sync of the archive`, ms(copying));
    await step('first mirror', store.workspace, 'mirror', disk);
    await step('mirror with nothing new', store.workspace, 'mirror');
    await timedCli(store.workspace, 'pin', store.add());
    await step('mirror with one new', store.workspace, 'mirror');
    await step('verify of both', store.workspace, 'verify');
    switchMachine();
    await step('import', project, 'import', disk, '--apply', '--map', `${store.workspace}=${project}`);
    await step('the same import again', project, 'import', disk, '--apply');
    await step('restore --all', project, 'restore', '--all');
    assert.equal(fs.readdirSync(path.join(project, '.vtcode/sessions')).length, count + 1);
  }
}
