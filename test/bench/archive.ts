import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { ClaudeHome } from '../support/claude-code-store';
import { targetOf } from '../support/keeper';
import { bytesUnder, scratchFolder } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { compare, freshData, MB, peer, print, timed, timedCli, timedInShell, withWorker } from './measuring';
import { fillLog } from './stores';
import { proseWriter } from './text';

const LONG_AGO = new Date(Date.now() - 86_400_000);

/** Ten logs that show each of their pictures ten times, between text, as an agent does that resends its context. */
function pictureHome(): string {
  const [home, { text }] = [new ClaudeHome(), proseWriter(5)];
  for (let session = 0; session < 10; session++) {
    const log = home.logOf(home.add([]));
    const pictures = [100, 200, 300, 500, 900].map((kilobytes) =>
      createHash('shake256', { outputLength: kilobytes * 1024 })
        .update(`${session} ${kilobytes}`)
        .digest('base64'),
    );
    for (let turn = 0; turn < 50; turn++) {
      const source = { type: 'base64', media_type: 'image/png', data: pictures[turn % pictures.length] };
      const content = [
        { type: 'text', text: text(20_000) },
        { type: 'image', source },
      ];
      fs.appendFileSync(
        log,
        `${JSON.stringify({ type: 'user', uuid: randomUUID(), message: { role: 'user', content } })}\n`,
      );
    }
    fs.utimesSync(log, LONG_AGO, LONG_AGO);
  }
  return home.root;
}

/** Our size is the whole data folder, and restic's its whole repository. */
export async function againstRestic(root: string, targets: { time: string; size: string }): Promise<void> {
  const restic = peer('restic', scratchFolder());
  if (!restic) return;
  let [data, repository, peak] = ['', '', ''];
  const theirs = (...args: string[]) =>
    timedInShell(...restic, '--insecure-no-password', '--repo', repository, ...args);
  await compare('the first copy / restic backup', targets.time, 3, async () => {
    [data, repository] = [freshData(), scratchFolder()];
    await theirs('init');
    execFileSync('sync');
    const ours = await timedCli(root, 'keep-everything', 'on');
    assert.deepEqual(ours.json.failed, []);
    ({ peak } = ours);
    return [ours.time, await theirs('backup', root)];
  });
  const sizes = [root, data, repository].map((folder) => bytesUnder(folder) / MB);
  const [all, ours, repositorys] = sizes.map((size) => size.toFixed(1));
  print(
    `its size for ${all} MB / restic's (${ours} / ${repositorys} MB)`,
    (sizes[1] / sizes[2]).toFixed(2),
    targets.size,
  );
  print('its peak memory', peak, 'at most 250 MB');
  await compare('a second copy, with nothing new / restic backup', targets.time, 5, async () => [
    (await timedCli(root, 'keep-everything', 'on')).time,
    await theirs('backup', root),
  ]);
}

export const pictures = (): Promise<void> => againstRestic(pictureHome(), { time: 'at most 1.2', size: 'at most 0.5' });

export async function archivedPage(): Promise<void> {
  const store = new TestStore();
  const id = store.add({ turns: [], old: true });
  fillLog(store.file(id, 'events.jsonl'), 1024 * MB, proseWriter(4).text);
  fs.utimesSync(store.file(id, 'events.jsonl'), LONG_AGO, LONG_AGO);
  const { time, peak, json } = await timedCli(store.workspace, 'pin', id);
  assert.deepEqual(json.copied, [id]);
  print(`a 1 GB log: peak memory of its first copy, which takes ${(time / 1000).toFixed(1)} s`, peak, 'at most 250 MB');
  await withWorker(undefined, '', async (client) => {
    const { pages } = await client.call('transcriptOutline', targetOf(store), { id });
    const page = (share: number, generation?: number) =>
      timed(() =>
        client.call('transcriptPage', targetOf(store), {
          id,
          generation,
          from: pages[Math.floor(share * pages.length)],
        }),
      );
    await compare('a page of it, archived / in the store', 'at most 2', 19, async (run) => [
      await page(run / 19, 1),
      await page(run / 19),
    ]);
  });
}
