import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import { totalBytes, type Session } from '../../core/items';
import type { Invocation } from '../../core/shell';
import { formatSize, MIB } from '../../core/sizes';
import { daysAfter, isOlderThan, isoTime, parseTime } from '../../core/times';
import type { Facts } from '../../core/transcript/model';
import { decodeText, entriesOf, parseJson, statOf } from '../../system/files';
import type { ResumeFiles } from '../abilities';
import { resumePlaceFor } from './resume-archive';

/** VT Code refuses an id with any other character, such as a dot. None of these begins an option. */
export const resumeCommand = (id: string): Invocation | null =>
  /^\w[\w-]*$/.test(id) ? { env: {}, program: 'vtcode', args: ['--resume', id] } : null;

/** All workspaces share these. VT Code applies them whenever a session closes, to the files that were written first. */
function resumeLimits(): { days: number; files: number; bytes: number } {
  const setting = (name: string, usual: number): number =>
    Number(/^\d+$/.exec(process.env[name]?.trim() ?? '') ?? usual);
  return {
    days: setting('VT_SESSION_MAX_AGE_DAYS', 14),
    files: setting('VT_SESSION_MAX_FILES', 100) || Infinity,
    bytes: setting('VT_SESSION_MAX_SIZE_MB', 100) * MIB || Infinity,
  };
}

/** The files that count towards VT Code's limits on their number and size, the latest first. */
function countedFiles(now: number): { file: string; bytes: number; at: number }[] {
  const [{ days }, folder] = [resumeLimits(), path.dirname(resumePlaceFor(''))];
  const counted = entriesOf(folder).flatMap(({ name }) => {
    const file = path.join(folder, name);
    const stats = /\.(jsonl?|log)$/i.test(name) ? statOf(file) : undefined;
    return stats && !isOlderThan(stats.mtimeMs, days, now) ? { file, bytes: stats.size, at: stats.mtimeMs } : [];
  });
  return counted.sort((a, b) => b.at - a.at);
}

/** Tells what VT Code will do with a resume file when its next session closes. That session needs a place too. */
export function resumeFates(now: number): (file: string, writtenAt: number) => Pick<Session, 'risk' | 'deletesAt'> {
  const { days, files, bytes } = resumeLimits();
  const crowdedOut = new Map<string, string>();
  let total = 0;
  // The listing of the resume files names a folder that cannot be read.
  unlessDiskFails(() => {
    for (const [rank, each] of countedFiles(now).entries()) {
      total += each.bytes;
      if (rank + 1 >= files)
        crowdedOut.set(each.file, t`only the newest ${files} resume files of all projects are kept`);
      else if (total > bytes)
        crowdedOut.set(each.file, t`only the newest ${formatSize(bytes)} of all projects' resume files are kept`);
    }
  });
  return (file, writtenAt) => {
    const risk = crowdedOut.get(path.normalize(file));
    if (risk !== undefined) return { risk, deletesAt: null };
    const isExpired = isOlderThan(writtenAt, days, now);
    return {
      risk: isExpired ? t`its resume file is older than ${days} days` : null,
      deletesAt: daysAfter(writtenAt, days),
    };
  };
}

export const resumeFilesOf = (root: string): ResumeFiles => ({
  pathOf: resumePlaceFor,

  hasRoomFor(bytes) {
    const [limits, counted] = [resumeLimits(), countedFiles(Date.now())];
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
