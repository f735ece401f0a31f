import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { throwIfCancelled } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { MAX_END_BYTES, sizeOf } from '../../core/transcript/bounds';
import { formatCount } from '../../core/wording/words';
import type { Chunks } from '../../system/chunks';
import { lineRuns } from '../../system/lines';
import type { SessionSource } from '../files/layout';
import { parseRecord, type ClaudeRecord, type Entries } from './records';

/** The path in the log is from where the store lay then, so only its last part is used. */
const PERSISTED = /^<persisted-output>[^]{0,2000}?[\\/]tool-results[\\/]([\w.-]+)/;
/** A subagent's steps are held in memory together. */
const MAX_STEPS_CHARACTERS = 4 * MAX_END_BYTES;

/** Adds to a record what Claude Code keeps beside the log: the whole of a long output, and a subagent's steps. */
export function sideFilesAdder(source: SessionSource): (record: ClaudeRecord) => Promise<ClaudeRecord> {
  let names: Map<string, string> | undefined;
  /** Claude Code deletes these files before their log, so a missing one is normal. */
  async function read<T>(baseName: string, take: (chunks: Chunks) => Promise<T>): Promise<T | undefined> {
    try {
      names ??= new Map((await source.others()).map((name) => [path.posix.basename(name), name]));
      const name = names.get(baseName);
      return name === undefined ? undefined : await take(source.read(name));
    } catch (error) {
      throwIfCancelled(error);
      return undefined;
    }
  }
  return async (record) => {
    const entries: Entries = [];
    for (const entry of record.entries) {
      const name = PERSISTED.exec(entry.output ?? '')?.[1];
      const output = name === undefined ? undefined : await read(name, endsOf);
      entries.push(output ? { ...entry, output } : entry);
    }
    const steps = record.agentId === undefined ? undefined : await read(`agent-${record.agentId}.jsonl`, stepsOf);
    return { ...record, entries: [...entries, ...(steps ?? [])] };
  };
}

async function endsOf(chunks: Chunks): Promise<string> {
  const [head, tail]: [Buffer[], Buffer[]] = [[], []];
  let [headBytes, tailBytes, leftOut] = [0, 0, 0];
  for await (const chunk of chunks) {
    // Copied, since the source may reuse its chunk.
    (headBytes < MAX_END_BYTES ? head : tail).push(Buffer.from(chunk));
    if (headBytes < MAX_END_BYTES) headBytes += chunk.length;
    else tailBytes += chunk.length;
    while (tailBytes - leftOut > MAX_END_BYTES) leftOut += tail.shift()?.length ?? 0;
  }
  const gap = leftOut === 0 ? '' : `\n[… ${t`${formatSize(leftOut)} more in the session's folder tool-results`} …]\n`;
  return Buffer.concat([...head, Buffer.from(gap), ...tail]).toString();
}

async function stepsOf(chunks: Chunks): Promise<Entries> {
  const steps: Entries = [];
  let [characters, omitted] = [0, 0];
  for await (const lines of lineRuns(chunks, 0)) {
    for (const line of lines) {
      const record = parseRecord(line);
      if (!record && line.cut) omitted += 1;
      for (const entry of record?.entries ?? []) {
        // Each line of such a log is marked as a subagent's. One that is not must still not pass for the user's.
        if (entry.kind !== 'tool' && entry.kind !== 'change') continue;
        characters += sizeOf(entry);
        if (characters > MAX_STEPS_CHARACTERS) omitted += 1;
        else steps.push({ ...entry, untrusted: true });
      }
    }
  }
  const gap = t`${formatCount(omitted)} of the subagent's steps are left out here. Its log in the session's folder subagents has them.`;
  return omitted === 0 ? steps : [...steps, { kind: 'note', text: gap }];
}
