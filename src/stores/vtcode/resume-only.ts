import { t } from '@vscode/l10n';
import * as z from 'zod';
import { indexById, type Session } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { readBytes, unlessMissing } from '../../system/files';
import { MAX_RESUME_BYTES, type Archiving } from '../abilities';
import type { Topic } from '../learning';
import { unreadableAt } from '../passed-over';
import { possibleParents } from './layout';
import { belongsTo, listResumeFiles, metadataOf, parseConversation, type ListedFile } from './resume-archive';
import { resumeFates } from './resuming';

/** What a resume file holds. Those of all workspaces lie in one folder, and must be read to be told apart. */
const factsSchema = z.object({
  fingerprint: z.string(),
  workspace: z.string().nullable(),
  turns: z.number(),
  /** Why it is passed over. */
  problem: z.string().optional(),
});
type Facts = z.infer<typeof factsSchema>;

const tooLarge = ({ file, stats }: ListedFile): string | undefined =>
  stats.size > MAX_RESUME_BYTES
    ? t`The resume file ${file} is over ${formatSize(MAX_RESUME_BYTES)}, so it is neither read nor copied. Move it to a safe place yourself.`
    : undefined;

function factsOf(listed: ListedFile): Facts {
  const { file, stamp: fingerprint } = listed;
  const unread = { fingerprint, workspace: metadataOf(file).workspace_path ?? null, turns: 0 };
  if (tooLarge(listed)) return { ...unread, problem: tooLarge(listed) };
  try {
    const bytes = unlessMissing(() => readBytes(file, MAX_RESUME_BYTES));
    const { workspace, exchanges } = parseConversation(bytes);
    if (!bytes || workspace !== null || unread.workspace === null)
      return { fingerprint, workspace, turns: exchanges.length };
    // Its top names a project, and yet the whole does not.
    const problem = t`The resume file ${file} is cut short or damaged, so it is neither read nor copied. Mend it, or move it away.`;
    return { ...unread, problem };
  } catch (error) {
    // It may be readable next time, so it gets no fingerprint.
    return { ...unread, fingerprint: '', problem: unreadableAt(file, error).message };
  }
}

/** The conversations of these projects that have a resume file, but are not among `inStore`. */
export const resumeOnlySessions: Archiving['resumeOnly'] = async (projects, inStore, { learn, now }) => {
  const [present, { files, passedOver }] = [indexById(inStore), listResumeFiles()];
  const things = Array.from(files, ([id, listed]) => ({ id, ...listed }));
  const topic: Topic<(typeof things)[number], Facts> = {
    name: 'resume files',
    schema: factsSchema,
    fingerprintOf: ({ stamp }) => stamp,
    // Another project's conversation stays its own, however it grows, until it is moved.
    describe: (listed, _job, earlier) =>
      earlier?.workspace &&
      !belongsTo(projects, listed.id, earlier.workspace) &&
      metadataOf(listed.file).workspace_path === earlier.workspace
        ? earlier
        : factsOf(listed),
  };
  for (const listed of things) {
    const message = present.has(listed.id) && tooLarge(listed);
    if (message) passedOver.push({ path: listed.file, message });
  }
  const absent = things.filter(({ id }) => !present.has(id));
  const learnt = await learn(topic, absent);
  let fateOf: ReturnType<typeof resumeFates> | undefined;
  const sessions = absent.flatMap(({ id, file, stats }, place): Session | [] => {
    const { fingerprint, workspace, turns, problem } = learnt[place] as Facts;
    const isOurs = belongsTo(projects, id, workspace);
    // One that does not say whose it is may be ours.
    if (problem !== undefined && (workspace === null || isOurs)) passedOver.push({ path: file, message: problem });
    if (turns === 0 || !isOurs) return [];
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
      ...(fateOf ??= resumeFates(now))(file, updatedAt),
      contentStamp: `resume ${stats.size}:${updatedAt}`,
    };
  });
  return { sessions, passedOver };
};
