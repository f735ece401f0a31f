import { t } from '@vscode/l10n';
import { lineRuns } from '../../system/lines';
import type { SessionSource } from '../files/layout';
import { linesOfFiles, tooLongAt, type FileLines, type PlacedRecord } from '../reader';
import { isSetAside } from './names';
import { asSubagents, parseRecord } from './records';

/** Those that compact a conversation or suggest a prompt are Claude Code's own. */
const SUBAGENT_LOG = /^projects\/.*\/agent-(?!acompact-|aprompt_suggestion-)([\w-]+)\.jsonl$/;
/** Earlier versions begin each session with such calls, which do no work. */
const WARM_UP = 'Warmup';

/**
 * The logs that have no place in a session's own: a subagent that was interrupted, is still running or belongs to a
 * workflow, and all that is left once that log is gone. They are read after it, and positions count on from its end.
 */
export async function* unplacedLines(
  source: SessionSource,
  from: number,
  maxBytes?: number,
): AsyncGenerator<FileLines> {
  const others = await source.others();
  const subagents = others.filter((name) => SUBAGENT_LOG.test(name));
  const placed = new Set<string | undefined>();
  if (subagents.length > 0)
    for await (const lines of lineRuns(source.log(0), 0))
      for (const line of lines) if (line.bytes.includes('"agentId"')) placed.add(parseRecord(line)?.agentId);
  const names = [
    ...(source.isRemains ? others.filter(isSetAside) : []),
    ...subagents.filter((name) => !placed.has(SUBAGENT_LOG.exec(name)?.[1])),
  ];
  yield* linesOfFiles(names, source.read, source.logBytes, from, maxBytes);
}

export async function* unplacedRecords(source: SessionSource, from: number): AsyncGenerator<PlacedRecord> {
  let skipped: string | undefined;
  for await (const lines of unplacedLines(source, from))
    for (const line of lines) {
      const { name, start } = lines;
      const { at = null, entries = line.cut ? [tooLongAt(line.start)] : [], unknownType } = parseRecord(line) ?? {};
      if (line.start === start && entries[0]?.text === WARM_UP) skipped = name;
      if (name === skipped) continue;
      const agent = SUBAGENT_LOG.exec(name)?.[1];
      const text =
        agent === undefined
          ? t`A log that Claude Code has set aside follows.`
          : t`The steps of subagent ${agent} follow. No turn above holds its report.`;
      const heading = line.start === start ? [{ kind: 'note', text } as const] : [];
      const steps = entries.map((entry) =>
        agent === undefined || entry.kind === 'tool' || entry.rawAt !== undefined ? entry : asSubagents(entry),
      );
      yield { position: line.start, record: { at, unknownType, entries: [...heading, ...steps] } };
    }
}
