import * as path from 'node:path';
import { totalBytes } from '../../core/items';
import type { Invocation } from '../../core/shell';
import { MIB } from '../../core/sizes';
import { isOlderThan, isoTime } from '../../core/times';
import { entriesOf, statOf } from '../../system/files';
import type { ResumeFiles } from '../abilities';
import { parseConversation, resumePlaceFor } from './resume-archive';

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

  holds: (file, prompt) => parseConversation(file).exchanges.some((each) => each.prompt.includes(prompt.trim())),

  rebuild({ startedAt, updatedAt }, messages) {
    const workspace = path.dirname(root);
    const file = {
      // With no model named, VT Code takes the one in the user's settings.
      metadata: {
        workspace_label: path.basename(workspace),
        workspace_path: workspace,
        model: '',
        provider: '',
        theme: '',
        reasoning_effort: '',
      },
      started_at: isoTime(startedAt ?? updatedAt ?? Date.now()),
      ended_at: isoTime(updatedAt ?? Date.now()),
      total_messages: messages.length,
      distinct_tools: [],
      transcript: [],
      messages: messages.map(({ kind, text }) => ({ role: kind === 'prompt' ? 'User' : 'Assistant', content: text })),
    };
    return Buffer.from(JSON.stringify(file, null, 2));
  },
});
