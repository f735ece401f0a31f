import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder } from '../support/scratch';
import { eventLine, TestStore, turnEvents } from '../support/vtcode-store';
import { print, values } from './measuring';
import { proseWriter } from './text';

/** Closed sessions of three turns, as a current VT Code leaves them: five files and folders each, within 25 days. */
export function storeOf(sessions: number): TestStore {
  const store = new TestStore();
  const { text } = proseWriter(4, 5000);
  const turns = Array.from({ length: 60 }, () => ({
    prompt: text(100),
    reply: text(600),
    command: text(40),
    output: text(1000),
  }));
  for (let n = 0; n < sessions; n++)
    store.add({ daysOld: 1 + (24 * n) / sessions, turns: turns.slice(n % 58, (n % 58) + 3) });
  return store;
}

/** Appends turns until the log has this size. As in real logs, about three quarters of it is snapshots of streamed text. */
export function fillLog(log: string, bytes: number, text: (bytes: number) => string): void {
  for (let turn = 0; fs.statSync(log).size < bytes;) {
    const events = Array.from({ length: 10 }, () => {
      const reply = text(1500);
      const plain = turnEvents(
        { prompt: text(150), reply, command: text(60), output: text(3000) },
        ++turn,
        new Date(Date.UTC(2026, 5, 1, turn)).toISOString(),
      );
      const snapshots = Array.from({ length: 20 }, (_, n) => ({
        type: 'item.updated',
        item: { id: `reply_${turn}`, type: 'agent_message', text: reply.slice(0, 75 * n) },
      }));
      return [...plain.slice(0, -2), ...snapshots, ...plain.slice(-2)];
    });
    fs.appendFileSync(
      log,
      events
        .flat()
        .map((event) => eventLine(event))
        .join(''),
    );
  }
}

export function storeOfLogs(sessions: number, bytes: number, text: (bytes: number) => string): TestStore {
  const store = new TestStore();
  for (let n = 0; n < sessions; n++)
    fillLog(
      store.file(store.add({ daysOld: n / 100, turns: [], closed: false, old: true }), 'events.jsonl'),
      bytes / sessions,
      text,
    );
  return store;
}

/** A copy of the sample with real logs. */
export function realLogs(): { workspace: string; sessions: string } | undefined {
  if (!values.samples) return void print('real logs not run: give --samples <folder>', '');
  const workspace = scratchFolder();
  const samples = path.resolve(process.env.INIT_CWD ?? '.', values.samples);
  execFileSync('tar', ['-xzf', path.join(samples, 'vtcode-real-logs.tar.gz'), '-C', workspace]);
  return { workspace, sessions: path.join(workspace, '.vtcode/sessions') };
}

/** One session, whose log is all the logs of these sessions over and over. */
export function storeRepeating({ sessions }: { sessions: string }, bytes: number): TestStore {
  const store = new TestStore();
  const log = store.file(store.add({ turns: [], closed: false, old: true }), 'events.jsonl');
  const round = Buffer.concat(
    fs.readdirSync(sessions).map((id) => fs.readFileSync(path.join(sessions, id, 'events.jsonl'))),
  );
  while (fs.statSync(log).size < bytes) fs.appendFileSync(log, round);
  return store;
}
