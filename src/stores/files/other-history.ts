import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { unlessItFails } from '../../core/errors';
import { groupBy, type Session } from '../../core/items';
import { stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { rememberBy } from '../../system/remember';
import type { OtherHistory } from '../abilities';
import type { OtherFiles } from './layout';
import type { Scanned } from './measuring';

// History that is no session: the prompt history, a project's memory, and the remains of a session whose log is gone.

export const PROMPTS = { id: 'prompt-history', name: 'history.jsonl' };
const MEMORY_ID = /^memory-[\da-f]{12}$/;
const REMAINS = 'remains-';

/** A project's folder can have a name that is too long for an id. */
export const memoryId = (folder: string): string =>
  `memory-${createHash('sha256').update(folder).digest('hex').slice(0, 12)}`;
export const remainsId = (sessionId: string): string => REMAINS + sessionId;
export const sessionOfRemains = (id: string): string | undefined =>
  id.startsWith(REMAINS) ? id.slice(REMAINS.length) : undefined;

/** The session that these remains are of. A session's own id stays as it is. */
export const sessionBehind = (id: string): string => sessionOfRemains(id) ?? id;

export function aboutOther(id: string, isSessionId: (id: string) => boolean): ReturnType<OtherHistory['about']> {
  const sessionId = sessionOfRemains(id);
  if (sessionId !== undefined) return isSessionId(sessionId) ? { kind: 'remains', sessionId } : undefined;
  return id === PROMPTS.id ? { kind: 'prompts' } : MEMORY_ID.test(id) ? { kind: 'memory' } : undefined;
}

export const otherSessionOf = ({ id, bytes, fingerprint, description }: Scanned): Session => ({
  id,
  bytes,
  fingerprint,
  contentStamp: createHash('sha1').update(fingerprint).digest('base64url'),
  project: description.project,
  updatedAt: description.updatedAt,
  state: 'completed',
  holdsWork: true,
  parentId: null,
  turns: null,
  pin: null,
  risk: null,
  problem: null,
});

/** Unrelated stores have these ids too. */
export const isCommonId = (id: string): boolean => id === PROMPTS.id || MEMORY_ID.test(id);

export const promptHistoryIn = (root: string): OtherFiles[] =>
  statOf(path.join(root, PROMPTS.name))?.isFile()
    ? [{ id: PROMPTS.id, others: [PROMPTS.name], title: t`Prompt history`, project: null }]
    : [];

/** The session of one line of a prompt history. Early versions left it out. */
export const sessionOfPrompt = (line: string): string | undefined => /"session(?:Id|_id)": ?"([^"]+)"/.exec(line)?.[1];

/** Gives the lines of the prompt history by their session, or nothing while it cannot be read. */
export function promptsReader(root: string): () => Map<string | undefined, string[]> | undefined {
  const file = path.join(root, PROMPTS.name);
  const lines = (): string[] => Array.from(statOf(file) ? readLines(file) : [], ({ bytes }) => bytes.toString().trim());
  return rememberBy(
    () => stampOf(statOf(file)),
    () => unlessItFails(() => groupBy(lines().filter(Boolean), sessionOfPrompt)),
  );
}
