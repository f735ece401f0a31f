import { buffer } from 'node:stream/consumers';
import { sessionOfPrompt } from '../../stores/files/other-history';
import { readChunks, type Chunks } from '../../system/chunks';
import type { Context } from '../records/context';
import { readMachine } from '../records/machine-record';
import type { Member } from '../../stores/abilities';

// An agent's prompt history holds the prompts of all its sessions, and only the agent may change it.

export const isPromptHistory = ({ store }: Pick<Context, 'store'>, id: string): boolean =>
  store.archiving?.otherHistory?.about(id)?.kind === 'prompts';

/** Latin-1 gives every byte back as it was. */
const linesIn = async (body: Chunks): Promise<string[]> => (await buffer(body)).toString('latin1').split(/(?<=\n)/);

export const sessionsInPrompts = async (body: Chunks): Promise<Set<string | undefined>> =>
  new Set((await linesIn(body)).filter((line) => line.trim() !== '').map(sessionOfPrompt));

export async function withoutPromptsOf(ids: ReadonlySet<string | undefined>, body: Chunks): Promise<Buffer> {
  return Buffer.from((await linesIn(body)).filter((line) => !ids.has(sessionOfPrompt(line))).join(''), 'latin1');
}

/** A file of the prompt history as a copy may have it. */
export async function withoutForgotten(context: Context, id: string, member: Member): Promise<Member> {
  const forgotten = isPromptHistory(context, id) ? readMachine(context.dataFolder).forgotten : undefined;
  if (!forgotten || member.type !== 'file' || !('path' in member)) return member;
  const content = await withoutPromptsOf(new Set(forgotten), readChunks(member.path, context.job));
  return { name: member.name, type: 'file', content };
}
