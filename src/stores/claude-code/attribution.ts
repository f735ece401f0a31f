import { MAX_LINE_BYTES } from '../../system/lines';
import { asInherited, type PlacedRecord } from '../reader';
import type { ClaudeRecord } from './records';

export type Placed = PlacedRecord<ClaudeRecord>;

/**
 * Holds records back until the next line of a reply, which tells two things about them: whether a fork inherited them,
 * since only replies are marked, and whether a reply goes on. Looking only ahead gives the same result from any cursor.
 */
export class Attribution {
  private held: Placed[] = [];
  /** The output tokens of each reply so far, since a log can repeat one much later. */
  private readonly counted = new Map<string, number>();

  /** Returns the records that are now settled. */
  push(next: Placed): Placed[] {
    const { record, position } = next;
    if (record?.entries.length === 0 && record.model === undefined && !record.unknownType) return [];
    // What has waited this long is taken as it is, so that memory stays bounded.
    const recent = this.held.findIndex((each) => position - each.position <= MAX_LINE_BYTES);
    const settled = this.held.splice(0, recent === -1 ? Infinity : recent);
    if (record?.model !== undefined) {
      for (const earlier of this.held) if (earlier.record) settle(earlier.record, record);
      for (const earlier of this.held.splice(0)) settled.push(earlier);
    }
    this.held.push(next);
    return settled.map((each) => this.countedOnce(marked(each)));
  }

  finish(): Placed[] {
    return this.held.splice(0).map((each) => this.countedOnce(marked(each)));
  }

  private countedOnce(placed: Placed): Placed {
    const { key, inputTokens = 0, outputTokens = 0 } = placed.record?.usage ?? {};
    if (!placed.record || key === undefined || inputTokens + outputTokens === 0) return placed;
    const before = this.counted.get(key);
    this.counted.set(key, Math.max(before ?? 0, outputTokens));
    if (before !== undefined)
      placed.record.usage = { inputTokens: 0, outputTokens: Math.max(0, outputTokens - before) };
    return placed;
  }
}

function settle(earlier: ClaudeRecord, reply: ClaudeRecord): void {
  earlier.isInherited ||= reply.isInherited;
  const { usage } = earlier;
  if (usage?.key === undefined || usage.key !== reply.usage?.key) return;
  // Each line of a reply repeats its usage. Only the last one keeps it, in case a passage ends between them.
  if (usage.outputTokens > reply.usage.outputTokens) reply.usage = usage;
  earlier.usage = { key: usage.key, inputTokens: 0, outputTokens: 0 };
}

/** The words and tokens of an inherited turn count in the session where it took place. */
function marked(placed: Placed): Placed {
  const { position, record } = placed;
  if (!record?.isInherited) return placed;
  return { position, record: { ...record, entries: record.entries.map(asInherited), usage: undefined } };
}
