import { t } from '@vscode/l10n';
import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import type { Job } from '../../core/job';
import { firstTitle, OPENING_PROMPTS } from '../../core/titles';
import { chunksOf } from '../../system/chunks';
import { parseJson, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import type { LogSource, Remains, RemainsOfSessions } from '../abilities';
import { maybe, text } from '../fields';
import type { BundleArchiving } from './archiving';
import { pathInStore } from './moving';
import { PROMPTS, remainsId, sessionOfPrompt, sessionOfRemains } from './other-history';
import type { Parts } from './parts';

const [milliseconds, seconds] = [maybe(z.number()), maybe(z.number().transform((value) => value * 1000))];
/** Claude Code's names, and then Codex's. */
const promptSchema = z
  .object({ display: text, timestamp: milliseconds, project: text, text, ts: seconds })
  .transform((line) => ({ text: line.display ?? line.text, at: line.timestamp ?? line.ts, project: line.project }));
const promptIn = (line = '') => promptSchema.safeParse(parseJson(line.trim())).data;

/** A session whose log is gone can still be read: its lines of the prompt history stand in for the log. */
export class SessionRemains implements RemainsOfSessions {
  private history: { stamp: string; linesById: Map<string, string[]> } | undefined;

  constructor(
    private readonly parts: Parts,
    private readonly archiving: BundleArchiving,
  ) {}

  list(): Remains[] {
    const ids = [...[...this.prompts().keys()].map(remainsId), ...this.parts.scanner.otherHistory().keys()];
    return [...new Set(ids)].flatMap((id) => this.find(id) ?? []);
  }

  find(id: string): Remains | undefined {
    const { scanner, aboutOther } = this.parts;
    const sessionId = aboutOther(id)?.sessionId;
    // A log can also be there and have no message.
    if (sessionId === undefined || scanner.asLastSeen(sessionId)?.description.holdsWork) return undefined;
    const [lines = [], files] = [this.prompts().get(sessionId), this.parts.toCopy(id)];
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

  sourceOf({ id, updatedAt }: Remains, job: Job): LogSource {
    const lines = this.prompts().get(sessionOfRemains(id) ?? id) ?? [];
    const log = Buffer.from(lines.map((line) => `${line}\n`).join(''));
    const none = { id, job, isEmpty: true, bytes: 0, names: () => Promise.resolve([]), read: () => chunksOf() };
    return {
      logBytes: log.length,
      firstTurn: 1,
      startedAt: promptIn(lines[0])?.at ?? null,
      updatedAt,
      log: (from) => chunksOf(log.subarray(from)),
      resumeFile: () => Promise.resolve(undefined),
      others: this.parts.scanner.otherHistory().has(id) ? this.archiving.sourceOf(id, job).others : none,
    };
  }

  /** One that cannot be read is named by the scan and by its copy. */
  private prompts(): Map<string, string[]> {
    const file = pathInStore(this.parts.root, PROMPTS.name);
    const stats = statOf(file);
    if (this.history?.stamp === stampOf(stats)) return this.history.linesById;
    const linesById = new Map<string, string[]>();
    unlessDiskFails(() => {
      for (const { bytes } of stats?.isFile() ? readLines(file) : []) {
        const line = bytes.toString();
        const id = sessionOfPrompt(line);
        if (id !== undefined && !linesById.get(id)?.push(line)) linesById.set(id, [line]);
      }
    });
    this.history = { stamp: stampOf(stats), linesById };
    return linesById;
  }
}
