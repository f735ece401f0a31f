import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, turn as claudeTurn } from '../../support/claude-code-store';
import { CodexHome, idOf, turn as codexTurn } from '../../support/codex-store';
import { holdLock } from '../../support/locks';
import { execIn } from '../../support/sqlite';
import { TinyStore } from '../../support/tinyagents-store';
import { eventLine, TestStore, writeResumeFile } from '../../support/vtcode-store';
import { filesUnder, isNote, namesIn, rowsIn } from './census';

type Undo = () => unknown;

/** What an agent does to its store. Each turn holds one word that no other has. */
export interface Agent {
  store: { kind?: string; root: string; workspace: string };
  /** With `base`, an agent that can makes a fork which points into that session, and says so. */
  add(word: string, daysOld: number, base?: string): { id: string; needs?: string };
  append(id: string, word: string): void;
  /** As its own cleanup does. An agent that leaves remains puts `word` in them. */
  delete(id: string, word: string): void;
  use?(id: string): Promise<Undo>;
  pin?(id: string): void;
  /** Makes the place of its own pins unreadable. */
  spoilPins?(): Undo;
  /** Leaves the session's words where they are, but makes it one that we cannot read. */
  spoil?(id: string): void;
  text(place: 'store' | 'trash'): string;
}

const textOf = (root: string) => (place: 'store' | 'trash') =>
  filesUnder(root)
    .filter((name) => name.startsWith('.keeper/') === (place === 'trash') && !isNote(name))
    .map((name) => fs.readFileSync(path.join(root, name), 'latin1'))
    .join();

/** The session stays as old as it was, so that it is still due. */
function appendTo(file: string, text: string): void {
  const { atime, mtime } = fs.statSync(file);
  fs.appendFileSync(file, text);
  fs.utimesSync(file, atime, mtime);
}

function vtcode(): Agent {
  const store = new TestStore();
  return {
    store,
    text: textOf(store.root),
    add(word, daysOld) {
      const id = store.add({ daysOld, turns: [{ prompt: word }] });
      writeResumeFile(id, [[word, 'Done.']], store.workspace);
      return { id };
    },
    append(id, word) {
      const log = store.file(id, 'events.jsonl');
      appendTo(log, eventLine({ type: 'plan.delta', delta: word }));
      const event_count = fs.readFileSync(log, 'utf8').split('\n').length - 1;
      store.editManifest(id, { event_count, persisted_file_len: fs.statSync(log).size });
    },
    delete: (id) => fs.rmSync(store.file(id), { recursive: true }),
    use: (id) => holdLock(store.file(id, 'session.lock')),
    pin: (id) => store.pinAsBlocker(id),
    spoil: (id) => fs.writeFileSync(store.file(id, 'manifest.json'), '{"schema_version":'),
  };
}

function claudeCode(): Agent {
  const store = new ClaudeHome();
  let isOpen = false;
  return {
    store,
    text: textOf(store.root),
    add(word, daysOld) {
      const id = store.add(claudeTurn(word), { daysOld });
      store.file(`file-history/${id}/abc@v1`, 'before the edit', daysOld);
      return { id };
    },
    append: (id, word) => appendTo(store.logOf(id), store.textOf(id, claudeTurn(word), { daysOld: 40 })),
    delete(id, word) {
      store.beside(id, 'tool-results/long.txt', word, 40);
      fs.rmSync(store.logOf(id));
    },
    async use(id) {
      // A process has one session open, and the tests have two processes that are sure to live.
      const file = store.open(id, { pid: isOpen ? process.ppid : process.pid });
      isOpen = !isOpen;
      return () => fs.rmSync(file, { force: true });
    },
  };
}

function codex(): Agent {
  const store = new CodexHome();
  const logs = new Map<string, string>();
  const numberOf = (id: string): number => Number(id.slice(-12));
  return {
    store,
    text: textOf(store.root),
    add(word, ageDays, needs) {
      const number = logs.size + 1;
      const base = needs === undefined ? undefined : numberOf(needs);
      logs.set(idOf(number), store.add(number, { ageDays, records: codexTurn(word), base, forkOf: base }));
      return { id: idOf(number), needs };
    },
    append(id, word) {
      const { timestamp } = JSON.parse(fs.readFileSync(logs.get(id)!, 'utf8').split('\n')[0]);
      const lines = codexTurn(word).map((record) => `${JSON.stringify({ timestamp, ...record })}\n`);
      appendTo(logs.get(id)!, lines.join(''));
    },
    delete: (id) => fs.rmSync(logs.get(id)!),
    use: (id) => holdLock(store.lockOf(numberOf(id))),
    pin: (id) => store.label(numberOf(id), { section: 'Pinned' }),
    spoilPins() {
      const [file, sound] = [store.path('state_5.sqlite'), fs.readFileSync(store.path('state_5.sqlite'))];
      fs.writeFileSync(file, 'This is no database. '.repeat(300));
      return () => fs.writeFileSync(file, sound);
    },
  };
}

function tinyagents(): Agent {
  const store = new TinyStore();
  const [database, trash] = [path.join(store.root, 'sessions.db'), path.join(store.root, '.keeper/trash')];
  const append = (id: string, word: string): void =>
    execIn(
      database,
      `INSERT INTO session_messages (session_id, role, content, created_at)
       SELECT id, 'user', '${word}', ended_at FROM sessions WHERE id = '${id}'`,
    );
  return {
    store,
    append,
    text: (place) =>
      JSON.stringify(
        place === 'store'
          ? rowsIn(database, 'session_messages')
          : namesIn(trash).map(
              (name) => name.endsWith('.db') && rowsIn(path.join(trash, name), 'kept_session_messages'),
            ),
      ),
    add(word, daysOld) {
      const id = store.add({ daysOld });
      append(id, word);
      return { id };
    },
    delete: (id) =>
      store.exec(
        `DELETE FROM session_tool_calls WHERE session_id = '${id}'; DELETE FROM session_messages WHERE session_id = '${id}'; DELETE FROM sessions WHERE id = '${id}'`,
      ),
  };
}

export const AGENTS = { 'VT Code': vtcode, 'Claude Code': claudeCode, Codex: codex, tinyagents };
