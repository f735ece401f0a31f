import { t } from '@vscode/l10n';
import * as z from 'zod';
import { indexById, type Session } from '../../core/items';
import { isOlderThan } from '../../core/times';
import { statOf } from '../../system/files';
import type { Moment } from '../abilities';
import type { Topic } from '../learning';
import { possibleParents } from './layout';
import { findResumeFile, isInProjects, parseConversation, readResumeFile, resumeFileStamps } from './resume-archive';
import { resumeLimits } from './resuming';

/** What a resume file holds. Those of all workspaces lie in one folder, and must be read to be told apart. */
const factsSchema = z.object({ fingerprint: z.string(), workspace: z.string().nullable(), turns: z.number() });

/** The conversations of these projects that have a resume file, but are not among `inStore`. */
export async function resumeOnlySessions(
  projects: readonly string[],
  inStore: readonly Session[],
  { learn, now }: Omit<Moment, 'policy'>,
): Promise<Session[]> {
  const present = indexById(inStore);
  const isOurs = (workspace: string | null): boolean => isInProjects(workspace, projects);
  const files = [...resumeFileStamps()].flatMap(([id, fingerprint]) => (present.has(id) ? [] : { id, fingerprint }));
  const topic: Topic<(typeof files)[number], z.infer<typeof factsSchema>> = {
    name: 'resume files',
    schema: factsSchema,
    fingerprintOf: ({ fingerprint }) => fingerprint,
    describe({ id, fingerprint }, _job, earlier) {
      // Another project's conversation stays its own, however it grows.
      if (earlier?.workspace && !isOurs(earlier.workspace)) return earlier;
      const { workspace, exchanges } = parseConversation(readResumeFile(id));
      return { fingerprint, workspace, turns: exchanges.length };
    },
  };
  const { days } = resumeLimits();
  return (await learn(topic, files)).flatMap(({ fingerprint, workspace, turns }, place): Session | [] => {
    const { id = '' } = files[place] ?? {};
    const stats = turns > 0 && isOurs(workspace) && statOf(findResumeFile(id) ?? '');
    if (!stats) return [];
    const updatedAt = Math.floor(stats.mtimeMs);
    return {
      id,
      state: 'completed',
      bytes: stats.size,
      turns,
      updatedAt,
      holdsWork: true,
      isResumeOnly: true,
      pin: null,
      problem: null,
      fingerprint,
      titleStamp: fingerprint,
      parentId: possibleParents(id).find((parent) => present.has(parent)) ?? null,
      risk: isOlderThan(updatedAt, days, now) ? t`its resume file is older than ${days} days` : null,
      contentStamp: `resume ${stats.size}:${updatedAt}`,
    };
  });
}
