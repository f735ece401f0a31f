import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import { CHECKPOINTS } from '../../core/items';
import type { Job } from '../../core/job';
import { chunksOf, readChunks } from '../../system/chunks';
import { childPath, entriesOf, isRealFolder, parseJson, peekJson, stampOf, statOf } from '../../system/files';
import { lineRuns } from '../../system/lines';
import { MAX_RESUME_BYTES, type LogSource } from '../abilities';
import { SHARED } from '../files/shared-files';
import { ID_PREFIX_LENGTH } from './layout';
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

/** Changes with each checkpoint of the session. */
export function checkpointStamp(root: string, id: string): string {
  let stamp = '';
  unlessDiskFails(() => {
    const stats = statOf(checkpointPath(root, 'branch', id));
    if (stats) stamp = stampOf(stats);
  });
  return stamp;
}

/** The conversations saved before compactions that may be this session's, under the names that a copy gives them. */
export function historyOf(root: string, id: string, job: Job): NonNullable<LogSource['others']> {
  const [folder, inCopy] = [childPath(root, HISTORY), `${SHARED}/${HISTORY}/`];
  const names = (): string[] =>
    (isRealFolder(root, [HISTORY]) ? entriesOf(folder) : []).flatMap((entry) =>
      entry.isFile() && entry.name.startsWith(id.slice(0, ID_PREFIX_LENGTH)) ? inCopy + entry.name : [],
    );
  return {
    id,
    job,
    isEmpty: false,
    bytes: 0,
    names: () => Promise.resolve(names()),
    read: (name) =>
      names().includes(name) ? readChunks(childPath(folder, name.slice(inCopy.length)), job) : chunksOf(),
  };
}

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
