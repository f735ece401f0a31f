import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Session } from '../../core/items';
import type { Job } from '../../core/job';
import { isOlderThan } from '../../core/times';
import { realPathOf, stampOf, statOf } from '../../system/files';
import { isSamePath } from '../../system/probes';
import type { Memo } from '../store';
import { possibleParents } from './layout';
import { findResumeFile, parseConversation, readResumeFile, resumableIds } from './resume-archive';
import { resumeLimits } from './resuming';

/** What each resume file was found to hold. Those of all workspaces lie in one folder, and must be read to be told apart. */
const factsSchema = z.object({
  id: z.string(),
  stamp: z.string(),
  workspace: z.string().nullable(),
  turns: z.number(),
});
const memoSchema = z.object({ resumeFiles: z.array(factsSchema) });

/** The conversations of these projects that have a resume file, but no folder among `present`. */
export async function resumeOnlySessions(
  projects: readonly string[],
  present: ReadonlySet<string>,
  memo: Memo,
  { job, now }: { job: Job; now: number },
): Promise<Session[]> {
  const remembered = memo.read(memoSchema)?.resumeFiles ?? [];
  const known = new Map(remembered.map((facts) => [facts.id, facts]));
  const isOurs = (workspace: string | null): boolean =>
    workspace !== null &&
    [path.resolve(workspace), realPathOf(workspace)].some((each) =>
      projects.some((project) => isSamePath(each, project)),
    );
  const { days } = resumeLimits();
  const seen: typeof remembered = [];
  const sessions: Session[] = [];
  for (const id of new Set(resumableIds())) {
    const file = present.has(id) ? undefined : findResumeFile(id);
    const stats = file === undefined ? undefined : statOf(file);
    if (!stats) continue;
    let facts = known.get(id);
    // Another project's conversation stays its own, however it grows.
    if (!facts || (facts.stamp !== stampOf(stats) && (facts.workspace === null || isOurs(facts.workspace)))) {
      await job.pause();
      const { workspace, exchanges } = parseConversation(readResumeFile(id));
      facts = { id, stamp: stampOf(stats), workspace, turns: exchanges.length };
    }
    seen.push(facts);
    if (!isOurs(facts.workspace) || facts.turns === 0) continue;
    const updatedAt = Math.floor(stats.mtimeMs);
    sessions.push({
      id,
      state: 'completed',
      bytes: stats.size,
      turns: facts.turns,
      updatedAt,
      holdsWork: true,
      isResumeOnly: true,
      pin: null,
      problem: null,
      fingerprint: facts.stamp,
      parentId: possibleParents(id).find((parent) => present.has(parent)) ?? null,
      risk: isOlderThan(updatedAt, days, now) ? t`its resume file is older than ${days} days` : null,
      contentStamp: `resume ${stats.size}:${updatedAt}`,
    });
  }
  if (seen.length !== remembered.length || seen.some((facts) => known.get(facts.id) !== facts))
    memo.write(memoSchema, { resumeFiles: seen });
  return sessions;
}
