import { existsSync, type Stats } from 'node:fs';
import * as path from 'node:path';
import { parse as parseLeniently } from 'jsonc-parser';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import type { Job } from '../../core/job';
import { KIB } from '../../core/sizes';
import { parseTime } from '../../core/times';
import { childPath, decodeText, parseJson, readBytes, realPathOf, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { isSamePath } from '../../system/probes';
import { MAX_RESUME_BYTES } from '../abilities';
import { maybe, text } from '../fields';
import { pathsIn } from '../files/traces';
import { entriesOrPassOver, linkAt, unreadableAt, type PassedOver } from '../passed-over';
import { isCommand } from '../reader';
import { isSessionName, possibleParents, sessionPath } from './layout';
import { skillMarkedBy, typedText } from './typed-text';
import { earlierFolder, stateFolder } from './user-folders';

const textPart = z.object({ text: z.string() }).catch({ text: '' });
const content = z.union([z.string(), z.array(textPart).transform((parts) => parts.map(({ text }) => text).join('\n'))]);
const noteSchema = z.object({ source: text, intent_id: text, timestamp: maybe(z.number()) });
const message = z
  .object({ role: z.string().toLowerCase(), content, metadata: maybe(noteSchema) })
  .catch({ role: '', content: '' });
const metadataSchema = z.object({ model: text, workspace_path: text, parent_session_id: text, fork_mode: text });
const resumeSchema = z.object({
  metadata: maybe(metadataSchema),
  started_at: text,
  messages: z.array(message).catch([]),
});

export interface Exchange {
  /** What the user typed, or with `isAutomatic`, what VT Code said in the user's role, such as a command that it ran. */
  prompt: string;
  isAutomatic: boolean;
  /** It was typed into a running turn. */
  isSteered?: boolean;
  /** The prompt only marks that this skill ran. */
  skill?: string;
  at?: number;
  replies: string[];
}

export interface Conversation {
  model: string | null;
  workspace: string | null;
  exchanges: Exchange[];
  /** A subagent has it too. `inherited` is how many exchanges came from that session, if their times tell. */
  fork?: { of: string; inherited?: number };
}

const usualFolders = (): string[] => [stateFolder(), earlierFolder()].map((home) => path.join(home, 'sessions'));

/** Today's place first, then that of earlier builds. */
const resumeFolders = (): string[] => (process.env.VT_SESSION_DIR ? [process.env.VT_SESSION_DIR] : usualFolders());

/** Also those that VT Code has stopped reading. */
export const everyResumeFolder = (): string[] => [
  ...new Set([...resumeFolders(), ...usualFolders()].map((folder) => path.resolve(folder))),
];

/** In either place, even one that VT Code no longer reads. Logs before schema 0.17 have no other copy of the prompts. */
export function findResumeFile(id: string): string | undefined {
  const files = isSessionName(id) ? resumeFolders().map((folder) => path.join(folder, `${id}.json`)) : [];
  return files.find((file) => unlessItFails(() => statOf(file)?.isFile()));
}

export interface ListedFile {
  file: string;
  stats: Stats;
  /** Also differs once the file's permissions have changed. */
  stamp: string;
}

/** The resume files of all projects, by their sessions' ids, and what could not be listed among them. */
export function listResumeFiles(): { files: Map<string, ListedFile>; passedOver: PassedOver[] } {
  const [files, passedOver] = [new Map<string, ListedFile>(), new Array<PassedOver>()];
  for (const folder of resumeFolders().reverse())
    for (const { name } of entriesOrPassOver(folder, passedOver)) {
      const [id, file] = [path.basename(name, '.json'), childPath(folder, name)];
      try {
        const stats = id !== name && isSessionName(id) ? statOf(file) : undefined;
        if (stats?.isFile()) files.set(id, { file, stats, stamp: `${stampOf(stats)}:${stats.mode}:${stats.uid}` });
        else if (stats?.isSymbolicLink()) passedOver.push(...linkAt(file, folder));
      } catch (error) {
        passedOver.push(unreadableAt(file, error));
      }
    }
  return { files, passedOver };
}

/**
 * The one place where the VT Code on this machine looks for it. A current build makes its state folder at its first start,
 * copies the earlier files there, and never reads those again.
 */
export function resumePlaceFor(id: string): string {
  const [current = '', earlier] = resumeFolders();
  const isUnmigrated = earlier !== undefined && !existsSync(stateFolder()) && existsSync(earlier);
  return path.join(isUnmigrated ? earlier : current, `${id}.json`);
}

export function readResumeFile(id: string): Buffer | undefined {
  const file = findResumeFile(id);
  return file === undefined ? undefined : unlessItFails(() => readBytes(file, MAX_RESUME_BYTES));
}

/** It lies at the top of a resume file. */
export function metadataOf(file: string): z.infer<typeof metadataSchema> {
  const top = () => Array.from(readLines(file, 0, 4 * KIB), ({ bytes }) => bytes.toString()).join('\n');
  return unlessItFails(() => resumeSchema.parse(parseLeniently(top())).metadata) ?? {};
}

const WORKSPACE = /^([^]*?"workspace_path"\s*:\s*)"(?:[^"\\]|\\.)*"/;

/** The same bytes, but for the project's path. */
export function withWorkspace(file: Buffer, workspace: string): Buffer {
  const [through, before] = WORKSPACE.exec(file.toString('latin1', 0, 4 * KIB)) ?? [];
  if (through === undefined || before === undefined) return file;
  return Buffer.concat([
    file.subarray(0, before.length),
    Buffer.from(JSON.stringify(workspace)),
    file.subarray(through.length),
  ]);
}

/** Only its resume file shows a fork. A subagent has the same mark. */
export function isFork(id: string): boolean {
  const file = possibleParents(id).length === 0 ? findResumeFile(id) : undefined;
  return file !== undefined && metadataOf(file).fork_mode !== undefined;
}

export type ResumeFile = { id: string; file: string; workspace: string | null; parentId: string | undefined };

/** Those of all workspaces, in every folder. */
export async function allResumeFiles(job: Job): Promise<ResumeFile[]> {
  const all: ResumeFile[] = [];
  for (const file of everyResumeFolder().flatMap((folder) => pathsIn(folder))) {
    await job.pause();
    if (!file.endsWith('.json')) continue;
    const { workspace_path: workspace = null, parent_session_id: parentId } = metadataOf(file);
    all.push({ id: path.basename(file, '.json'), file, workspace, parentId });
  }
  return all;
}

export const isInProjects = (workspace: string | null, projects: readonly string[]): boolean =>
  !!workspace &&
  [path.resolve(workspace), realPathOf(workspace)].some((each) =>
    projects.some((project) => isSamePath(each, project)),
  );

const IN_WORKTREE = /[\\/]\.vtcode[\\/]worktrees[\\/][^\\/]+$/;

/** A subagent in a worktree of its own passes to its parent's project, once VT Code has deleted that worktree and its log. */
export function belongsTo(projects: readonly string[], id: string, workspace: string | null): boolean {
  if (isInProjects(workspace, projects)) return true;
  if (!workspace || possibleParents(id).length === 0 || !isInProjects(workspace.replace(IN_WORKTREE, ''), projects))
    return false;
  return !existsSync(sessionPath(path.join(workspace, '.vtcode'), id));
}

export function parseConversation(bytes: Buffer | undefined): Conversation {
  const archive = bytes && resumeSchema.safeParse(parseJson(decodeText(bytes))).data;
  const exchanges: Conversation['exchanges'] = [];
  for (const { role, content, metadata } of archive?.messages ?? []) {
    if (content.trim() === '') continue;
    if (role === 'user') {
      const typed = typedText(content, metadata?.source);
      const isAutomatic = typed === null || isCommand(typed);
      exchanges.push({
        prompt: typed ?? content,
        isAutomatic,
        isSteered: !isAutomatic && metadata?.intent_id !== undefined,
        skill: skillMarkedBy(content),
        at: metadata?.timestamp && metadata.timestamp * 1000,
        replies: [],
      });
    }
    if (role === 'assistant') exchanges.at(-1)?.replies.push(content);
  }
  const { model, workspace_path: workspace, parent_session_id: of, fork_mode: mode } = archive?.metadata ?? {};
  const fork = of && mode ? { of, inherited: countBefore(exchanges, archive?.started_at) } : undefined;
  return { model: model || null, workspace: workspace || null, exchanges, fork };
}

/** Messages have whole seconds, and those of commands have no time. */
function countBefore(exchanges: readonly Exchange[], start = ''): number | undefined {
  const startedAt = parseTime(start);
  if (startedAt === null || exchanges.every(({ at }) => at === undefined)) return undefined;
  return exchanges.findLastIndex(({ at = Infinity }) => at + 1000 <= startedAt) + 1;
}
