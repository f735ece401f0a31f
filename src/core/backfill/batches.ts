import { t } from '@vscode/l10n';
import TinyQueue from 'tinyqueue';
import { KeeperError } from '../errors';
import { oldestLineFirst, type Pending } from './candidates';

const BATCH_SIZE = 240;
const PER_SOURCE = { least: 12, most: 80 };

interface Queue {
  /** The oldest last, so that taking it is cheap. */
  lines: Pending[];
  head: Pending;
}

/** Hands out the candidates of all sources, oldest first, in logarithmic time each. */
export class Backlog {
  remaining = 0;
  private readonly queues = new TinyQueue<Queue>([], (a, b) => oldestLineFirst(a.head, b.head));
  private readonly cap: number;

  constructor(
    sources: readonly (readonly Pending[])[],
    private readonly limitDays: number,
  ) {
    this.cap = Math.min(PER_SOURCE.most, Math.max(PER_SOURCE.least, Math.ceil(BATCH_SIZE / sources.length)));
    for (const lines of sources) {
      this.remaining += lines.length;
      this.enqueue(lines.toSorted((a, b) => oldestLineFirst(b, a)));
    }
  }

  next(): Pending[] {
    const batch: Pending[] = [];
    const days = new Set<string>();
    const taken = new Map<Pending[], number>();
    for (let queue; batch.length < BATCH_SIZE && (queue = this.queues.peek());) {
      if (days.add(queue.head.day).size > this.limitDays) break;
      this.queues.pop();
      batch.push(queue.head);
      queue.lines.pop();
      const count = (taken.get(queue.lines) ?? 0) + 1;
      taken.set(queue.lines, count);
      if (count < this.cap) this.enqueue(queue.lines);
    }
    for (const [lines, count] of taken) if (count === this.cap) this.enqueue(lines);
    this.remaining -= batch.length;
    return batch;
  }

  private enqueue(lines: Pending[]): void {
    const head = lines.at(-1);
    if (head) this.queues.push({ lines, head });
  }
}

/** `store` returns the number of batches saved so far. Stops if that does not rise, as lines would be lost. */
export async function drain(
  backlog: Backlog,
  mostBatches: number,
  store: (batch: Pending[]) => Promise<number>,
): Promise<void> {
  for (let batches = 0, stored = 0; backlog.remaining > 0 && batches < mostBatches; batches++) {
    const before = stored;
    stored = await store(backlog.next());
    if (stored <= before)
      throw new KeeperError(
        'no-progress',
        t`Backfill stopped because it made no progress. The lines saved so far are kept.`,
      );
  }
}
