import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { ClaudeHome } from '../support/claude-code-store';
import { targetOf } from '../support/keeper';
import { bytesUnder, scratchFolder } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { compare, MB, print, timed, timedCli, timedInShell, values, withWorker } from './measuring';
import { realHome } from './real-logs';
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

async function againstRestic(name: string, root: string, sizeTarget: string): Promise<void> {
  const last = { ours: 0, restic: 0, peak: '' };
  await compare(`${name}: first copy / restic`, 'at most 1.2', 5, async () => {
    const [data, repository] = [(process.env.SESSION_KEEPER_HOME = scratchFolder()), scratchFolder()];
    const command = [values.restic!, '--insecure-no-password', '--no-cache', '--repo', repository];
    await timedInShell(...command, 'init');
    execFileSync('sync');
    const { time, peak, json } = await timedCli(root, 'keep-everything', 'on');
    assert.deepEqual(json.failed, []);
    const baseline = await timedInShell(...command, 'backup', root);
    Object.assign(last, { ours: bytesUnder(data), restic: bytesUnder(repository), peak });
    return [time, baseline];
  });
  const [all, ours, theirs] = [bytesUnder(root), last.ours, last.restic].map((bytes) => (bytes / MB).toFixed(1));
  print(
    `${name}: size for ${all} MB / restic (${ours} / ${theirs} MB)`,
    (last.ours / last.restic).toFixed(2),
    sizeTarget,
  );
  print(`${name}: peak memory`, last.peak, 'at most 250 MB');
}

/** Our size is the whole data folder, and restic's its whole repository. */
export async function restic(): Promise<void> {
  if (!values.restic) return print('not run: give --restic with its command', '');
  const real = realHome();
  if (real) await againstRestic('real logs', real.root, 'at most 0.9');
  await againstRestic('pictures', pictureHome(), 'at most 0.5');
}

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
