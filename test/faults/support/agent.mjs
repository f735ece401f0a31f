// An agent at work, as VT Code does it: it takes a session's guard and lock with flock, appends, and sometimes
// pins. It tells what it wrote, and any session that moved while it held the lock.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import koffi from 'koffi';

const [root, guards, seed] = process.argv.slice(2);
const flock = koffi.load(null).func('int flock(int, int)');
const [SHARED, EXCLUSIVE, AT_ONCE] = [1, 2, 4];
// With every session pinned, there would be nothing left to race for.
const MAX_PINS = 6;

let state = Number(seed);
const random = (below) => (state = (state * 48271) % 2147483647) % below;
const told = { appended: [], pinned: [], moved: [] };
let ending = false;
process.once('message', () => (ending = true));

async function work(id) {
  const file = (name) => path.join(root, 'sessions', id, name);
  const guard = fs.openSync(path.join(guards, id), 'r');
  let lock;
  try {
    if (flock(guard, SHARED | AT_ONCE) !== 0 || !fs.existsSync(file('session.lock'))) return;
    lock = fs.openSync(file('session.lock'), 'r');
    if (flock(lock, EXCLUSIVE | AT_ONCE) !== 0) return;
    await setTimeout(random(40));
    const mark = `mark-${seed}-${told.appended.length};`;
    fs.appendFileSync(file('events.jsonl'), `${JSON.stringify({ event: { type: 'plan.delta', delta: mark } })}\n`);
    told.appended.push([id, mark]);
    // The manifest keeps its date, so that the session stays due for removal.
    const manifest = JSON.parse(fs.readFileSync(file('manifest.json'), 'utf8'));
    manifest.event_count++;
    manifest.persisted_file_len = fs.statSync(file('events.jsonl')).size;
    fs.writeFileSync(file('manifest.new'), JSON.stringify(manifest));
    fs.renameSync(file('manifest.new'), file('manifest.json'));
    if (told.pinned.length < MAX_PINS && random(40) === 0 && !fs.existsSync(file('retention-pin.json'))) {
      fs.writeFileSync(file('retention-pin.json'), '{"reason":"unresolved-blocker"}');
      told.pinned.push(id);
    }
  } catch (error) {
    told.moved.push(`${id}: ${error.message}`);
  } finally {
    if (lock !== undefined) fs.closeSync(lock);
    fs.closeSync(guard);
  }
}

async function keepWorking() {
  while (!ending) {
    const ids = fs.readdirSync(path.join(root, 'sessions'));
    if (ids.length > 0) await work(ids[random(ids.length)]);
    await setTimeout(random(20));
  }
}

process.send('ready');
await Promise.all(Array.from({ length: 6 }, keepWorking));
process.send(told, () => process.disconnect());
