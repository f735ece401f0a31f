import * as fs from 'node:fs';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { holdLock } from './locks';
import { eventLine, TestStore } from './vtcode-store';

// A stand-in for an agent at work, run as a process of its own: `busy-agent.ts <workspace> <name> <seconds>`. It starts
// a session, locks it, appends five lines a second, and after that many seconds lets go and starts the next.

async function work(workspace: string, name: string, seconds: number): Promise<void> {
  for (let serial = 1; ; serial++) {
    const store = new TestStore(workspace);
    const id = `session-${name}-${String(serial).padStart(3, '0')}`;
    store.add({ id, daysOld: 0, closed: false, turns: [{ prompt: `Work of ${name}, part ${serial}.`, open: true }] });
    const release = await holdLock(store.file(id, 'session.lock'));
    for (let line = 0; line < seconds * 5; line++) {
      const item = { id: `reply_${line}`, type: 'agent_message', text: `Step ${line} is done.` };
      fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'item.completed', item }));
      fs.appendFileSync(path.join(store.root, 'trajectory.jsonl'), '{"kind":"tool"}\n');
      await setTimeout(200);
    }
    await release();
  }
}

// It ends with the test that started it.
process.stdin.on('end', () => process.exit()).resume();
void work(process.argv[2], process.argv[3], Number(process.argv[4]));
