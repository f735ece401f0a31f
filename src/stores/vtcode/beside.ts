import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { unlessDiskFails, unlessItFails } from '../../core/errors';
import { CHECKPOINTS } from '../../core/items';
import { chunksOf } from '../../system/chunks';
import { childPath, isRealFolder, parseJson, peekJson, readBytes, stampOf, statOf } from '../../system/files';
import { lineRuns, readLines } from '../../system/lines';
import { MAX_RESUME_BYTES, type LogSource, type Member } from '../abilities';
import { membersAt, namesIn, type OnDisk } from '../files/members';
import { SHARED } from '../files/shared-files';
import { checkpointIn, itemSchema } from './entries';
import { readEvent } from './events';
import { ID_PREFIX_LENGTH, LOG, sessionPath } from './layout';
import type { Exchange } from './resume-archive';
import { skillMarkedBy, typedInLog } from './typed-text';

// What a session said that is in neither its log nor its resume file.

const HISTORY = 'history';
const checkpointSchema = z.object({ metadata: z.object({ prompt_text: z.string() }) });
const savedSchema = z.object({
  _metadata: z.object({ session_id: z.string() }).optional(),
  role: z.string().optional(),
  content: z.string().catch(''),
});

const checkpointPath = (root: string, kind: 'turn' | 'branch', id: string, end = ''): string =>
  childPath(childPath(root, CHECKPOINTS), `${kind}_${Buffer.from(id).toString('hex')}${end}.json`);

export function promptInCheckpoint(root: string, id: string, number: number): string | undefined {
  if (!isRealFolder(root, [CHECKPOINTS])) return undefined;
  const saved = checkpointSchema.safeParse(peekJson(checkpointPath(root, 'turn', id, `_${number}`), MAX_RESUME_BYTES));
  return typedInLog(saved.data?.metadata.prompt_text ?? '') ?? undefined;
}

/** The folder of a copy, and so of a restored session, that holds the prompts of killed turns. */
export const UNFINISHED = 'unfinished-turns';
const unfinishedName = (checkpoint: number): string => `${UNFINISHED}/${checkpoint}.txt`;

/** A copy holds no checkpoint. So it gets the prompt of each one that the log does not name. */
export function* unfinishedTurnsOf(root: string, id: string): Generator<Member> {
  const folder = sessionPath(root, id);
  if (checkpointStamp(root, id) === '') return;
  const named = new Set([0]);
  // Copying the log names the cause.
  unlessDiskFails(() => {
    for (const line of statOf(childPath(folder, LOG))?.isFile() ? readLines(childPath(folder, LOG)) : []) {
      const item = line.bytes.includes('"snapshot_created"') ? readEvent(line)?.fields?.item : undefined;
      if (item) named.add(checkpointIn(itemSchema.safeParse(item).data, 'snapshot_created') ?? 0);
    }
  });
  for (const before of named)
    for (let number = before + 1, text; !named.has(number) && (text = promptInCheckpoint(root, id, number)); number++)
      if (!promptInFolder(folder, number))
        yield { name: unfinishedName(number), type: 'file', content: Buffer.from(text) };
}

export function promptInFolder(folder: string, checkpoint: number): string | undefined {
  const file = childPath(childPath(folder, UNFINISHED), `${checkpoint}.txt`);
  const isThere = isRealFolder(folder, [UNFINISHED]) && statOf(file)?.isFile();
  return isThere ? readBytes(file, MAX_RESUME_BYTES).toString() : undefined;
}

export async function promptsInCopy({ others }: LogSource): Promise<(checkpoint: number) => string | undefined> {
  const prompts = new Map<string, string>();
  for (const name of others?.isEmpty === false ? await others.names() : [])
    if (others && name.startsWith(`${UNFINISHED}/`)) prompts.set(name, (await buffer(others.read(name))).toString());
  return (checkpoint) => prompts.get(unfinishedName(checkpoint));
}

/** Changes with each checkpoint of the session. */
export function checkpointStamp(root: string, id: string): string {
  const stats = unlessItFails(() => statOf(checkpointPath(root, 'branch', id)));
  return stats ? stampOf(stats) : '';
}

/** The conversations saved before compactions that may be this session's, under the names that a copy gives them. */
export const historyOf = (root: string, id: string): OnDisk[] =>
  namesIn(root, HISTORY)
    .filter((name) => name.startsWith(`${HISTORY}/${id.slice(0, ID_PREFIX_LENGTH)}`))
    .flatMap((name) => [...membersAt(childPath(root, name), `${SHARED}/${name}`)]);

/** The answers to skills in those conversations, which repeat each other and may repeat the resume file's. */
export async function compactedAnswers({ others }: LogSource, current: readonly Exchange[]): Promise<Exchange[]> {
  const stampIn = (name: string): string => name.slice(name.lastIndexOf('_'));
  const names = ((await others?.names()) ?? []).filter(
    (name) => name.startsWith(`${SHARED}/${HISTORY}/`) && name.endsWith('.jsonl'),
  );
  const answers = new Map<string, Exchange>();
  for (const name of names.sort((a, b) => (stampIn(a) < stampIn(b) ? -1 : 1))) {
    let [isOwn, skill]: [boolean, string | undefined] = [false, undefined];
    for await (const lines of lineRuns(others?.read(name) ?? chunksOf(), 0))
      for (const { bytes } of lines) {
        const { _metadata: about, role, content = '' } = savedSchema.safeParse(parseJson(bytes.toString())).data ?? {};
        if (about) isOwn = about.session_id === others?.id;
        if (isOwn && skill && role === 'assistant')
          answers.set(content, { prompt: '', isAutomatic: true, skill, replies: [content] });
        skill = role === 'user' ? skillMarkedBy(content) : undefined;
      }
  }
  for (const { skill, replies } of current) if (skill) answers.delete(replies[0] ?? '');
  return [...answers.values()];
}
