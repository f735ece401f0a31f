import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Job } from '../../core/job';
import { firstTitle, OPENING_PROMPTS } from '../../core/titles';
import { chunksOf } from '../../system/chunks';
import { parseJson } from '../../system/files';
import type { Archiving, LogSource, Remains } from '../abilities';
import { maybe, text } from '../fields';
import { othersToRead } from './members';
import { promptsReader, remainsId } from './other-history';
import type { Parts } from './parts';

const [milliseconds, seconds] = [maybe(z.number()), maybe(z.number().transform((value) => value * 1000))];
/** Claude Code's names, and then Codex's. */
const promptSchema = z
  .object({ display: text, timestamp: milliseconds, project: text, text, ts: seconds })
  .transform((line) => ({ text: line.display ?? line.text, at: line.timestamp ?? line.ts, project: line.project }));
const promptIn = (line = '') => promptSchema.safeParse(parseJson(line)).data;

/** A session whose log is gone can still be read: its lines of the prompt history stand in for the log. */
export function remainsOf({ root, scanner, aboutOther, toCopy }: Parts, archiving: Archiving) {
  // A history that cannot be read is named by the scan and by its copy.
  const prompts = promptsReader(root);
  function find(id: string): Remains | undefined {
    const sessionId = aboutOther(id)?.sessionId;
    // A log can also be there and have no message.
    if (sessionId === undefined || scanner.asLastSeen(sessionId)?.description.holdsWork) return undefined;
    const [lines = [], files] = [prompts()?.get(sessionId), toCopy(id)];
    const asked = lines.filter((line) => !/"display": ?"\//.test(line));
    if (asked.length === 0 && !files) return undefined;
    const title = firstTitle(...asked.slice(0, OPENING_PROMPTS).map((line) => promptIn(line)?.text));
    return {
      id,
      sessionId,
      title: title ? t`Left from a session: ${title}` : (files?.description.title ?? t`Prompts left from a session`),
      project: promptIn(lines[0])?.project ?? files?.description.project ?? null,
      updatedAt: promptIn(lines.at(-1))?.at ?? files?.description.updatedAt ?? null,
      stamp: [lines.join().length, files?.fingerprint].join(),
    };
  }

  function list(): Remains[] {
    const prompted = Array.from(prompts()?.keys() ?? [], (id = '') => remainsId(id));
    return [...new Set([...prompted, ...scanner.otherHistory().keys()])].flatMap((id) => find(id) ?? []);
  }

  function sourceOf({ id, sessionId, updatedAt }: Remains, job: Job): LogSource {
    const lines = prompts()?.get(sessionId) ?? [];
    const log = Buffer.from(lines.map((line) => `${line}\n`).join(''));
    return {
      logBytes: log.length,
      firstTurn: 1,
      startedAt: promptIn(lines[0])?.at ?? null,
      updatedAt,
      log: (from) => chunksOf(log.subarray(from)),
      resumeFile: () => Promise.resolve(undefined),
      others: scanner.otherHistory().has(id) ? archiving.sourceOf(id, job).others : othersToRead(id, job, () => []),
    };
  }
  return { find, list, sourceOf };
}
