import * as path from 'node:path';
import * as z from 'zod';
import { totalBytes } from '../../core/items';
import type { Invocation } from '../../core/shell';
import { MIB } from '../../core/sizes';
import { isOlderThan, isoTime, parseTime } from '../../core/times';
import type { Facts } from '../../core/transcript/model';
import { decodeText, entriesOf, parseJson, statOf } from '../../system/files';
import type { ResumeFiles } from '../abilities';
import { resumePlaceFor } from './resume-archive';

/** VT Code refuses an id with any other character, such as a dot. None of these begins an option. */
export const resumeCommand = (id: string): Invocation | null =>
  /^\w[\w-]*$/.test(id) ? { env: {}, program: 'vtcode', args: ['--resume', id] } : null;

/** All workspaces share these. VT Code applies them whenever a session closes, to the files that were written first. */
export function resumeLimits(): { days: number; files: number; bytes: number } {
  const setting = (name: string, usual: number): number =>
    Number(/^\d+$/.exec(process.env[name]?.trim() ?? '') ?? usual);
  return {
    days: setting('VT_SESSION_MAX_AGE_DAYS', 14),
    files: setting('VT_SESSION_MAX_FILES', 100) || Infinity,
    bytes: setting('VT_SESSION_MAX_SIZE_MB', 100) * MIB || Infinity,
  };
}

export const resumeFilesOf = (root: string): ResumeFiles => ({
  pathOf: resumePlaceFor,

  hasRoomFor(bytes) {
    const [limits, folder] = [resumeLimits(), path.dirname(resumePlaceFor(''))];
    const counted = entriesOf(folder).flatMap(({ name }) => {
      const stats = /\.(jsonl?|log)$/i.test(name) ? statOf(path.join(folder, name)) : undefined;
      return stats && !isOlderThan(stats.mtimeMs, limits.days, Date.now()) ? { bytes: stats.size } : [];
    });
    // The next session needs a place too.
    return counted.length + 2 <= limits.files && totalBytes(counted) + bytes <= limits.bytes;
  },

  savedAt(file) {
    const saved = parseSaved(file);
    return saved ? (parseTime(saved.ended_at ?? '') ?? Infinity) : null;
  },

  withMessages(file, facts, added) {
    const saved = (file && parseSaved(file)) ?? emptyFile(path.dirname(root), facts);
    const messages = [
      ...saved.messages,
      ...added.map(({ kind, text }) => ({ role: kind === 'prompt' ? 'User' : 'Assistant', content: text })),
    ];
    const ended_at = isoTime(Date.now());
    return Buffer.from(JSON.stringify({ ...saved, ended_at, total_messages: messages.length, messages }, null, 2));
  },
});

const savedSchema = z.looseObject({
  metadata: z.unknown(),
  ended_at: z.string().optional(),
  messages: z.array(z.unknown()),
});
const parseSaved = (file: Buffer) => savedSchema.safeParse(parseJson(decodeText(file))).data;

/** With no model named, VT Code takes the one in the user's settings. */
const emptyFile = (workspace: string, { startedAt }: Facts) => ({
  metadata: {
    workspace_label: path.basename(workspace),
    workspace_path: workspace,
    model: '',
    provider: '',
    theme: '',
    reasoning_effort: '',
  },
  started_at: isoTime(startedAt ?? Date.now()),
  distinct_tools: [],
  transcript: [],
  messages: [],
});
