import { homedir } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { peekJson, statOf } from '../../system/files';
import { isSessionName } from './layout';

const MAX_RESUME_BYTES = 32 * MIB;

const textPart = z.object({ text: z.string() }).catch({ text: '' });
const content = z.union([z.string(), z.array(textPart).transform((parts) => parts.map(({ text }) => text).join('\n'))]);
const message = z.object({ role: z.string(), content }).catch({ role: '', content: '' });
const resumeSchema = z.object({ messages: z.array(message).catch([]) });

function stateFolder(): string {
  const { XDG_STATE_HOME, APPDATA } = process.env;
  if (process.platform === 'darwin') return path.join(homedir(), 'Library/Application Support/com.vinhnx.vtcode/state');
  if (process.platform === 'win32') return path.join(APPDATA ?? homedir(), 'vinhnx/vtcode/state');
  return path.join(XDG_STATE_HOME || path.join(homedir(), '.local/state'), 'vtcode');
}

/** VT Code resumes from this file, outside the workspace. Logs before schema 0.17 have no other copy of the prompts. */
export function findResumeFile(id: string): string | undefined {
  if (!isSessionName(id)) return undefined;
  const { VT_SESSION_DIR, VTCODE_HOME } = process.env;
  const folders = VT_SESSION_DIR
    ? [VT_SESSION_DIR]
    : [stateFolder(), VTCODE_HOME || path.join(homedir(), '.vtcode')].map((home) => path.join(home, 'sessions'));
  return folders.map((folder) => path.join(folder, `${id}.json`)).find((file) => statOf(file)?.isFile());
}

export function readResumeArchive(id: string): { prompts: string[] } | undefined {
  const file = findResumeFile(id);
  const archive = file === undefined ? undefined : resumeSchema.safeParse(peekJson(file, MAX_RESUME_BYTES)).data;
  const prompts = archive?.messages.filter(({ role, content }) => role.toLowerCase() === 'user' && content.trim());
  return prompts && { prompts: prompts.map(({ content }) => content) };
}
