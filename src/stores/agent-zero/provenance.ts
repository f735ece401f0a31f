import * as path from 'node:path';
import { inflateSync } from 'node:zlib';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { entriesOf, parseJson, readBytes, unlessMissing } from '../../system/files';
import { readPackedMessages } from '../../system/git';
import { maybe } from '../fields';
import { idsOf, tidy, USR } from './container';
import { CHATS, PROJECTS } from './workspaces';

const BRANCH = 'refs/heads/current';
const MAX_COMMIT_BYTES = 4 * MIB;
/** A revert or a manual snapshot names no path, so earlier ones are read too. */
const MOST_SNAPSHOTS = 50;
const MOST_HINTS = 20;

const name = maybe(z.string().min(1));
const metadataSchema = z.object({
  project_name: name,
  context_id: name,
  changed_path_hints: z.array(z.string()).catch([]),
});

/** What the last snapshots say of their workspace. */
export interface Provenance {
  /** A container path, given only where the history's id proves it. */
  workspace?: string;
  label?: string;
  hasSnapshots?: boolean;
  /** Some files that they changed, by their paths inside `workspace`. */
  files?: string[];
}

export function labelOf(workspace: string): string {
  const [place, entry, below] = path.posix.relative(USR, workspace).split('/');
  if (place === 'projects' && entry !== undefined && below === undefined) return oneLine(entry, 100);
  if (place === 'chats' && entry !== undefined) return oneLine(t`Chat ${entry}`, 100);
  return oneLine(path.posix.relative(USR, workspace), 100) || workspace;
}

/** Gives what it has found so far on any error. */
export async function provenanceOf(id: string, repository: string, mayRunGit: boolean): Promise<Provenance> {
  // What cannot be listed may hold anything.
  const found: Provenance = { hasSnapshots: true };
  try {
    const objectsIn = (name: string) => entriesOf(path.join(repository, 'objects', name));
    found.hasSnapshots = objectsIn('').some(({ name }) => name !== 'info' && objectsIn(name).length > 0);
    for await (const commits of lastCommits(repository, mayRunGit)) {
      for (const [, encoded = ''] of commits.matchAll(/^A0-Time-Travel-Metadata: *(\S+)/gm)) {
        const metadata = metadataSchema.safeParse(parseJson(Buffer.from(encoded, 'base64').toString())).data;
        if (!metadata) continue;
        const workspace = (found.workspace ??= foldersIn(metadata).find((folder) => idsOf(folder).includes(id)));
        // A project can be a link to the workspace. A chat only caused the snapshot, and says nothing of the workspace.
        if (metadata.project_name) found.label ??= labelOf(`${PROJECTS}/${metadata.project_name}`);
        if (workspace === undefined) continue;
        found.label = labelOf(workspace);
        found.files = metadata.changed_path_hints
          .slice(0, MOST_HINTS)
          .flatMap((hint) => (tidy(hint).startsWith(`${workspace}/`) ? tidy(hint).slice(workspace.length) : []));
        if (found.files.length > 0) return found;
      }
    }
  } catch {
    // Its workspace is then unknown.
  }
  return found;
}

/** The folders that a snapshot could be of. */
function foldersIn({
  project_name: project,
  context_id: chat,
  changed_path_hints: hints,
}: z.infer<typeof metadataSchema>) {
  const above = hints.slice(0, MOST_HINTS).flatMap((hint) =>
    hint
      .split('/')
      .slice(0, 40)
      .map((_, depth, names) => names.slice(0, depth + 1).join('/')),
  );
  const named = [...(project ? [`${PROJECTS}/${project}`] : []), ...(chat ? [`${CHATS}/${chat}/workdir`] : [])];
  return [...named, ...above].filter((folder) => folder.startsWith(USR));
}

/** The latest first. Reads git's files directly while it can, since running git for hundreds of histories is slow. */
async function* lastCommits(repository: string, mayRunGit: boolean): AsyncGenerator<string> {
  const read = (file: string): Buffer | undefined =>
    unlessMissing(() => readBytes(path.join(repository, file), MAX_COMMIT_BYTES));
  const reference =
    read(BRANCH)?.toString() ??
    read('packed-refs')
      ?.toString()
      .split('\n')
      .find((line) => line.trim().endsWith(` ${BRANCH}`));
  let hash = /^[\da-f]{40,64}/.exec(reference ?? '')?.[0];
  for (let left = MOST_SNAPSHOTS; hash !== undefined && left > 0; left--) {
    const loose = read(`objects/${hash.slice(0, 2)}/${hash.slice(2)}`);
    if (!loose && mayRunGit) yield readPackedMessages(repository, hash, left);
    if (!loose) return;
    const commit = inflateSync(loose, { maxOutputLength: MAX_COMMIT_BYTES }).toString();
    yield commit;
    hash = /^parent ([\da-f]{40,64})$/m.exec(commit)?.[1];
  }
}
