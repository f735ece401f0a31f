import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { throwIfCancelled } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { bounded } from '../../core/transcript/bounds';
import { formatCount } from '../../core/wording/words';
import type { Chunks } from '../../system/chunks';
import { lineRuns } from '../../system/lines';
import type { SessionSource } from '../files/layout';
import { parseRecord, type ClaudeRecord, type Entries } from './records';

/** The path in the log is from where the store lay then, so only its last part is used. */
const PERSISTED = /^<persisted-output>[^]{0,2000}?[\\/]tool-results[\\/]([\w.-]+)/;
/** More than a transcript shows of either end of an output. */
const END_BYTES = 32 * KIB;
const [FIRST_STEPS, LAST_STEPS] = [160, 40];

/** Adds to a record what Claude Code keeps beside the log: the whole of a long output, and a subagent's steps. */
export class SideFiles {
  private names: Promise<Map<string, string>> | undefined;

  constructor(private readonly source: SessionSource) {}

  async complete(record: ClaudeRecord): Promise<ClaudeRecord> {
    if (!this.source.hasOthers) return record;
    const entries: Entries = [];
    for (const entry of record.entries) {
      const name = PERSISTED.exec(entry.output ?? '')?.[1];
      const output = name === undefined ? undefined : await this.read(name, endsOf);
      entries.push(output ? { ...entry, output } : entry);
    }
    const steps = record.agentId === undefined ? undefined : await this.read(`agent-${record.agentId}.jsonl`, stepsOf);
    return { ...record, entries: [...entries, ...(steps ?? [])] };
  }

  /** Claude Code deletes these files before their log, so a missing one is normal. */
  private async read<T>(baseName: string, take: (chunks: Chunks) => Promise<T>): Promise<T | undefined> {
    try {
      this.names ??= this.source
        .others()
        .then((names) => new Map(names.map((name) => [path.posix.basename(name), name])));
      const name = (await this.names).get(baseName);
      return name === undefined ? undefined : await take(this.source.read(name));
    } catch (error) {
      throwIfCancelled(error);
      return undefined;
    }
  }
}

async function endsOf(chunks: Chunks): Promise<string> {
  let kept = Buffer.alloc(0);
  for await (const chunk of chunks) {
    kept = Buffer.concat([kept, chunk]);
    if (kept.length > 2 * END_BYTES) kept = Buffer.concat([kept.subarray(0, END_BYTES), kept.subarray(-END_BYTES)]);
  }
  return kept.toString();
}

async function stepsOf(chunks: Chunks): Promise<Entries> {
  const steps: Entries = [];
  let omitted = 0;
  for await (const lines of lineRuns(chunks, 0)) {
    for (const line of lines) {
      for (const entry of parseRecord(line)?.entries ?? []) {
        // Each line of such a log is marked as a subagent's. One that is not must still not pass for the user's.
        if (entry.kind !== 'tool' && entry.kind !== 'change') continue;
        steps.push({ ...entry, ...bounded(entry, undefined), untrusted: true });
        omitted += steps.splice(FIRST_STEPS, Math.max(0, steps.length - FIRST_STEPS - LAST_STEPS)).length;
      }
    }
  }
  const gap = t`${formatCount(omitted)} of the subagent's steps are left out here.`;
  return omitted === 0 ? steps : steps.toSpliced(FIRST_STEPS, 0, { kind: 'note', text: gap });
}
