import { createHash } from 'node:crypto';
import { sliceChunks } from '../../system/chunks';
import { lineRuns } from '../../system/lines';
import type { SessionSource } from '../files/layout';
import { parseRecord, type ClaudeRecord } from './records';

/** The same for a line and its repetition, which can be split into a line for each block. */
const signOf = (at: number | null, { text, callId }: { text: string; callId?: string }): string =>
  createHash('sha1')
    .update([at, callId ?? text].join())
    .digest('base64');

/** On a resume, some versions write the whole conversation again, from a new root, with new ids and the old times. */
export class Replays {
  private latest = -Infinity;
  private readonly known = { signs: new Set<string>(), end: 0, latest: -Infinity };

  /** It must be asked about each record, in order. */
  beginAt({ parent, at, queued, entries }: ClaudeRecord): boolean {
    // A fork's own queue comes before the lines that it has copied.
    if (!queued && entries.length > 0) this.latest = Math.max(this.latest, at ?? -Infinity);
    return parent === null && at !== null && at < this.latest;
  }

  /** Reads what the log has said before this position. */
  async learn(source: SessionSource, to: number): Promise<void> {
    const { signs, end: from } = this.known;
    for await (const lines of lineRuns(sliceChunks(source.log(from), 0, to - from), from))
      for (const line of lines) {
        const { at = null, entries = [] } = parseRecord(line) ?? {};
        // A picture on a line of its own makes a prompt without text.
        for (const entry of [...entries, { text: '' }]) signs.add(signOf(at, entry));
      }
    Object.assign(this.known, { end: to, latest: this.latest });
  }

  repeats({ at, entries, unknownType }: ClaudeRecord): boolean {
    const { signs, latest } = this.known;
    return at !== null && at <= latest && !unknownType && entries.every((entry) => signs.has(signOf(at, entry)));
  }
}
