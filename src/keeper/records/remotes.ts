import { createHash } from 'node:crypto';
import * as z from 'zod';
import { unlessDiskFails } from '../../core/errors';
import { remoteOf, workTreeOf } from '../../system/git';
import { isLocal } from '../../system/probes';
import type { StoreRecords } from './store-records';

/** Hashed, since a remote's address can hold a password. */
export function remoteSignOf(folder: string): string | undefined {
  const remote = remoteOf(folder);
  return remote && createHash('sha256').update(remote).digest('hex').slice(0, 24);
}

const remotesSchema = z.object({ remotes: z.record(z.string(), z.string()) });

/** The git remote of each repository that a store's sessions worked in. Another machine finds the projects by it. */
export const remotesOf = (records: StoreRecords) => records.file('remotes.json', remotesSchema, { disposable: true });

/** A repository that has gone keeps its entry. */
export function noteRemotes(records: StoreRecords, projects: Iterable<string | null | undefined>): void {
  const known = remotesOf(records).peek()?.remotes ?? {};
  const news: Record<string, string> = {};
  for (const project of new Set(projects))
    unlessDiskFails(() => {
      const top = project && isLocal(project) ? workTreeOf(project) : undefined;
      const remote = top && remoteSignOf(top);
      if (top && remote && known[top] !== remote) news[top] = remote;
    });
  if (Object.keys(news).length > 0) unlessDiskFails(() => remotesOf(records).write({ remotes: { ...known, ...news } }));
}
