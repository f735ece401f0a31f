import * as path from 'node:path';
import { inflateSync } from 'node:zlib';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { parseJson, readBytes, unlessMissing } from '../../system/files';
import { readPackedCommit } from '../../system/git';
import { maybe } from '../fields';
import { idsOf, USR } from './container';
import { CHATS, PROJECTS } from './workspaces';

const BRANCH = 'refs/heads/current';
const MAX_COMMIT_BYTES = 4 * MIB;

const name = maybe(z.string().min(1));
const metadataSchema = z.object({
  project_name: name,
  context_id: name,
  changed_path_hints: z.array(z.string()).catch([]),
});

/** What the last snapshot says of its workspace. */
export interface Provenance {
  /** A container path, given only where the history's id proves it. */
  workspace?: string;
  label?: string;
}

export function labelOf(workspace: string): string {
  const [place, entry, below] = path.posix.relative(USR, workspace).split('/');
  if (place === 'projects' && entry !== undefined && below === undefined) return oneLine(entry, 100);
  if (place === 'chats' && entry !== undefined) return oneLine(t`Chat ${entry}`, 100);
  return oneLine(path.posix.relative(USR, workspace), 100) || workspace;
}

/** Returns no label on any error, since a label is optional. */
export async function provenanceOf(id: string, repository: string, mayRunGit: boolean): Promise<Provenance> {
  try {
    const encoded = /^A0-Time-Travel-Metadata: *(\S+)/m.exec(await lastCommit(repository, mayRunGit))?.[1] ?? '';
    const {
      project_name: project,
      context_id: chat,
      changed_path_hints: hints,
    } = metadataSchema.parse(parseJson(Buffer.from(encoded, 'base64').toString()));
    const folders = hints.slice(0, 20).flatMap((hint) =>
      hint
        .split('/')
        .slice(0, 40)
        .map((_, depth, names) => names.slice(0, depth + 1).join('/')),
    );
    const named = [...(project ? [`${PROJECTS}/${project}`] : []), ...(chat ? [`${CHATS}/${chat}/workdir`] : [])];
    const workspace = [...named, ...folders].find((folder) => folder.startsWith(USR) && idsOf(folder).includes(id));
    const likeliest = workspace ?? named[0];
    return { workspace, label: likeliest && labelOf(likeliest) };
  } catch {
    return {};
  }
}

/** Reads git's files directly if it can, since running git for hundreds of histories is slow. */
async function lastCommit(repository: string, mayRunGit: boolean): Promise<string> {
  const read = (file: string): Buffer | undefined =>
    unlessMissing(() => readBytes(path.join(repository, file), MAX_COMMIT_BYTES));
  const reference =
    read(BRANCH)?.toString() ??
    read('packed-refs')
      ?.toString()
      .split('\n')
      .find((line) => line.trim().endsWith(` ${BRANCH}`));
  const hash = /^[\da-f]{40,64}/.exec(reference ?? '')?.[0];
  if (hash === undefined) return '';
  const loose = read(`objects/${hash.slice(0, 2)}/${hash.slice(2)}`);
  if (loose) return inflateSync(loose, { maxOutputLength: MAX_COMMIT_BYTES }).toString();
  return mayRunGit ? readPackedCommit(repository, hash) : '';
}
