import { MAX_LINE_BYTES } from '../../system/lines';
import { isOpening } from '../reader';
import type { Placed } from './attribution';

/**
 * What is typed during a turn is logged as it enters a queue, and may or may not get a line of its own later. This holds
 * records back until that is known, so that each prompt is shown once. It goes by the text, since real logs take from
 * the queue what they never put there, and it looks only ahead, which gives the same result from any cursor.
 */
export class Queue {
  private held: Placed[] = [];
  private waiting: Placed[] = [];
  /** Those that were waiting when something left the queue to begin a turn. */
  private dequeued: Placed[] = [];
  /** The running turn has taken in what was waiting. */
  private isTakenIn = false;

  /** Returns the records that are now settled. */
  push(next: Placed): Placed[] {
    const { record, position } = next;
    const { queued, entries = [], model } = record ?? {};
    const isTyped = queued === 'enqueue' && entries.length > 0;
    if (this.waiting.length === 0 && !isTyped) return [next];

    for (const { kind, text } of queued ? [] : entries)
      if (kind === 'prompt')
        this.drop(this.waiting.filter((each) => `\n${text}\n`.includes(`\n${each.record?.entries[0]?.text ?? ''}\n`)));
    // What left the queue alone and got no line never reached the model. Programs send such things by the thousand.
    if (this.dequeued.length === 1 && (isTyped || (record && isOpening(record)))) this.drop(this.dequeued);
    if (queued === 'dequeue' && !this.isTakenIn) this.dequeued = [...this.waiting];
    if (queued === 'remove') [this.isTakenIn, this.dequeued] = [true, []];
    // The user took it back into the input box.
    if (queued === 'popAll' && !this.isTakenIn) this.drop(this.waiting);
    if (isTyped) this.waiting.push(next);

    this.held.push(next);
    const isOverdue = position - (this.held[0]?.position ?? position) > MAX_LINE_BYTES;
    return this.waiting.length === 0 || isOverdue || (this.isTakenIn && model !== undefined) ? this.finish() : [];
  }

  finish(): Placed[] {
    if (this.dequeued.length === 1) this.drop(this.dequeued);
    [this.waiting, this.dequeued, this.isTakenIn] = [[], [], false];
    return this.held.splice(0);
  }

  private drop(gone: readonly Placed[]): void {
    for (const { record } of gone) if (record) record.entries = [];
    this.waiting = this.waiting.filter(({ record }) => record?.entries.length);
    if (gone === this.dequeued) this.dequeued = [];
  }
}
