import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../../../support/cli';
import { CodexHome, idOf } from '../../../support/codex-store';
import { reasonsOf } from '../../../support/keeper';
import { removeNow } from '../../../support/routes';
import { scratchFolder } from '../../../support/scratch';
import { execIn } from '../../../support/sqlite';

describe("the places of Codex's pins", () => {
  let home: CodexHome;
  beforeEach(() => {
    home = new CodexHome();
    for (const number of [1, 2]) home.add(number);
  });
  afterEach(() => delete process.env.CODEX_SQLITE_HOME);

  const prune = () => cli(home, 'prune', '--max-age-days', '30', '--apply');
  const listed = () => idsOf(cli(home, 'list').sessions);
  const configure = (folder: string) => home.write('config.toml', `sqlite_home = '${folder}'\n`);
  const pinIn = (folder: string): string => {
    fs.mkdirSync(folder, { recursive: true });
    const sql = `CREATE TABLE threads (id TEXT, is_pinned INTEGER); INSERT INTO threads VALUES ('${idOf(1)}', 1)`;
    execIn(path.join(folder, 'state_5.sqlite'), sql);
    return folder;
  };

  const pins = {
    'the desktop app': () => home.write('.codex-global-state.json', JSON.stringify({ 'pinned-thread-ids': [idOf(1)] })),
    sqlite_home: () => configure(pinIn(scratchFolder())),
    CODEX_SQLITE_HOME: () => (process.env.CODEX_SQLITE_HOME = pinIn(scratchFolder())),
    'the second set of databases': () => pinIn(home.path('sqlite')),
  };
  for (const [place, pin] of Object.entries(pins))
    it(`keeps a session that is pinned in ${place}, even after the preview`, async () => {
      const { skipped } = await removeNow(home, [idOf(1)], 'delete', () => void pin());
      assert.deepEqual(reasonsOf(skipped), { [idOf(1)]: 'pinned' });
      prune();
      assert.deepEqual(listed(), [idOf(1)]);
    });

  const faults: [string, () => unknown, RegExp][] = [
    ["the app's state is torn", () => home.write('.codex-global-state.json', '{"pinned'), /Repair it, or move it/],
    ['its list has another shape', () => home.write('.codex-global-state.json', '{"pinned-thread-ids":{}}'), /Repair/],
    ['the settings are not valid', () => home.write('config.toml', 'sqlite_home = narwhal'), /config\.toml cannot/],
    ['sqlite_home is away', () => configure(path.join(scratchFolder(), 'gone')), /Connect that drive/],
    ['CODEX_SQLITE_HOME is empty', () => (process.env.CODEX_SQLITE_HOME = scratchFolder()), /CODEX_SQLITE_HOME puts/],
    [
      'the database is gone',
      () => fs.renameSync(home.path('state_5.sqlite'), home.path('thread_history_1.sqlite')),
      /Put it back/,
    ],
  ];
  for (const [fault, cause, wayOut] of faults)
    it(`removes nothing while ${fault}`, () => {
      cause();
      const answer = JSON.stringify(prune());
      assert.match(answer, wayOut);
      assert.doesNotMatch(answer, /narwhal/);
      assert.deepEqual(listed(), [idOf(1), idOf(2)]);
    });
});
