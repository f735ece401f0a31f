import type { Job } from '../../core/job';
import { readLines } from '../../system/lines';
import { readCountedEvent, timeOfEvent, type LogEvent } from './events';
import type { TurnEntry } from './turn-index';

type ReplayedTurn = Omit<TurnEntry, 'ts'> & { startedAt: string | undefined };
export type Replay = Awaited<ReturnType<typeof replayLog>>;

const LINES_PER_PAUSE = 64;

/** Derives a session's metadata from its log, as VT Code's own scan does. `base` numbers the first turn. */
export async function replayLog(log: string, range: { from: number; to: number }, base: number, job: Job) {
  const replay = { turnCount: base - 1, eventCount: 0, closed: false, inTurn: false, turns: [] as ReplayedTurn[] };
  let lastEvent: LogEvent | undefined;
  let lines = 0;
  for (const line of readLines(log, range.from, range.to)) {
    if (++lines % LINES_PER_PAUSE === 0) await job.pause();
    const event = readCountedEvent(line);
    if (!event) continue;
    lastEvent = event;
    replay.eventCount += 1;

    if (event.type === 'thread.started' || event.type === 'thread.completed') {
      replay.closed = event.type === 'thread.completed';
      continue;
    }
    if (event.type === 'turn.started') {
      replay.closed = false;
      // After a turn that never closed, VT Code adds a second entry with the same number and then rejects its
      // own index at every open. One entry for both passes its check.
      if (!replay.inTurn) {
        replay.turns.push({
          turn_number: replay.turnCount + 1,
          start_offset: line.start,
          end_offset: line.end,
          event_count: 0,
          startedAt: timeOfEvent(event),
        });
      }
      replay.inTurn = true;
    }
    const turn = replay.turns.at(-1);
    if (!replay.inTurn || !turn) continue;
    turn.end_offset = line.end;
    turn.event_count += 1;
    if (event.type === 'turn.completed' || event.type === 'turn.failed') {
      replay.turnCount = turn.turn_number;
      replay.inTurn = false;
    }
  }
  return { ...replay, lastEventAt: timeOfEvent(lastEvent) };
}
