import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, turn as claudeTurn } from '../support/claude-code-store';
import { CodexHome, idOf, turn as codexTurn } from '../support/codex-store';
import { snapshot, writeFile } from '../support/scratch';
import { DAY, TestStore } from '../support/vtcode-store';
import { inHome, withSmallDrive } from './wine';

export const RULE = 'Always use pnpm for the quokka, never npm.';
export const PROMPTS = [RULE, 'Почини корзину', 'Tidy the checkout'];
export const PRUNE = ['prune', '--max-age-days', '30'];

/** A store of files with an old session for each of the prompts. The first session has several files. */
export interface FileStore {
  folder: string;
  root: string;
  ids: string[];
  /** The first session's log, and another of its files. */
  log: string;
  other: string;
}

export const FILE_STORES: Record<string, () => FileStore> = {
  vtcode() {
    const store = new TestStore(inHome('Мой shop 店'));
    const ids = PROMPTS.map((prompt) => store.add({ daysOld: 40, turns: [{ prompt }] }));
    const other = writeFile(store.file(ids[0], 'derived', 'вывод 1.txt'), 'one\r\ntwo\n', store.now - 40 * DAY);
    return { folder: store.workspace, root: store.root, ids, log: store.file(ids[0], 'events.jsonl'), other };
  },
  'claude-code'() {
    const home = new ClaudeHome(inHome());
    const project = withSmallDrive(home.project);
    const ids = PROMPTS.map((prompt) => home.add(claudeTurn(prompt), { daysOld: 40, project }));
    home.limit(3650);
    home.beside(ids[0], 'tool-results/вывод 1.txt', 'one\r\ntwo\n', 40);
    const other = home.file(`file-history/${ids[0]}/0123456789abcdef@v1`, 'before', 40);
    return { folder: home.root, root: home.root, ids, log: home.logOf(ids[0]), other };
  },
  codex() {
    const home = new CodexHome(inHome());
    const project = withSmallDrive(inHome('Мой shop 店'));
    const [other] = PROMPTS.map((prompt, n) =>
      home.add(n + 1, { project, records: codexTurn(prompt), packed: n === 1 }),
    );
    const log = home.add(1, { project, revert: 9, base: 1, records: codexTurn('Go on') });
    return { folder: home.root, root: home.root, ids: [1, 2, 3].map(idOf), log, other };
  },
};

/** The content of each of the agent's files. Pins come and go, and SQLite leaves its side files after a reading. */
export const contentOf = (root: string): Record<string, string> =>
  Object.fromEntries(
    Object.entries(snapshot(root, /^\.keeper$|retention-pin\.json$|-(wal|shm)$/))
      .filter(([name]) => fs.statSync(path.join(root, name)).isFile())
      .map(([name, facts]) => [name, facts.split(' ').at(-1)!]),
  );
