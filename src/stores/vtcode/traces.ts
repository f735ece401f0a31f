import * as path from 'node:path';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import { CHECKPOINTS, groupBy } from '../../core/items';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { childPath, isRealFolder, readTextOrNothing, statOf, subfoldersOf } from '../../system/files';
import {
  anyOf,
  descendantsOf,
  distinct,
  filesAt,
  mentioning,
  mentionsIn,
  named,
  pathsIn,
  sharedClaims,
  unlessMentioned,
  withTrashedLogs,
  type Claim,
} from '../files/traces';
import type { Trace, TraceSearch } from '../store';
import { DERIVED, ID_PREFIX_LENGTH, LOG, possibleParents, sessionPath, SESSIONS } from './layout';
import { leftoverPlaceOf, OUTPUT_FOLDERS, TEMPORARY } from './leftover-places';
import { allResumeFiles, belongsTo, everyResumeFolder, isInProjects, type ResumeFile } from './resume-archive';
import { ownerOf, sharingOf } from './sharing';
import { scheduledLogs } from './speakers';
import { cacheFolder, configured, stateFolder } from './user-folders';

const EXPORT = /^vtcode-session-(log|timeline)-/;
const eventLogSchema = z.object({ agent: z.object({ harness: z.object({ event_log_path: z.string() }) }) });
const BLOCKERS = 'tasks/blockers';
/** VT Code writes these, but people edit and commit them, or all sessions share them. */
const DOCUMENTS = ['logs', 'tasks', 'plans', 'state', 'traces', 'eval/traces'];

/** `file` is a path inside the store. */
export function isHistoryOf(file: string, id: string): boolean {
  const prefix = `history/${id.slice(0, ID_PREFIX_LENGTH)}`;
  return file.startsWith(prefix) && /^(\.|_\d+_\d{4}-?\d\d-?\d\d)/.test(file.slice(prefix.length));
}

export async function findTraces(root: string, ids: readonly string[], search: TraceSearch): Promise<Trace[]> {
  if (ids.length === 0) return [];
  const { job, staying, projects } = search;
  const inStore = isRealFolder(root, [SESSIONS]) ? subfoldersOf(childPath(root, SESSIONS)) : [];
  const logs = withTrashedLogs(root, new Map(inStore.map((id) => [id, [path.join(root, SESSIONS, id, LOG)]])));
  const resumeFiles = await allResumeFiles(job);
  const going = new Set(ids);
  const otherResumeFiles = resumeFiles.filter(({ id }) => !going.has(id));
  const others = [...staying, ...logs.keys(), ...otherResumeFiles.map(({ id }) => id)].filter(
    (id) => !going.has(id) && !id.endsWith('.memory'),
  );
  const spools = { ...sharingOf(root), folders: OUTPUT_FOLDERS };
  const claims = [...historyClaims(root, ids, others), ...(await sharedClaims(root, spools, ids, logs, job))];
  const claimed = new Set(claims.map((claim) => claim.path));
  // A fork's messages and its summary point the model to its parent's files.
  const pointers = (): string[] => [
    ...[...logs].flatMap(([id, files]) => (going.has(id) ? [] : files)),
    ...otherResumeFiles.map(({ file }) => file),
    ...pathsIn(root, 'history').filter((file) => file.endsWith('.json') && !claimed.has(file)),
  ];
  const forks = new Set(forksAmong(resumeFiles, ids));
  const ownLogs = ids.flatMap((id) => logs.get(id) ?? []);
  return distinct(root, [
    ...(await unlessMentioned(claims, pointers, job)),
    ...blockerTraces(root, ids),
    ...resumeTraces(ids, resumeFiles, projects, logs),
    ...named(resumeFiles.flatMap(({ id, file }) => (forks.has(id) ? file : []))),
    ...named([...(await namedInStore(root, ids, ownLogs, job)), ...(await namedOutside(root, ids, search))]),
  ]);
}

/** Only a resume file shows a fork. A subagent has the same mark, and goes with its parent. */
export async function findForks(root: string, ids: readonly string[], { projects, job }: TraceSearch) {
  const resumeFiles = await allResumeFiles(job);
  const isHere = (id: string): boolean =>
    statOf(sessionPath(root, id)) !== undefined ||
    resumeFiles.some((each) => each.id === id && isInProjects(each.workspace, projects));
  return forksAmong(resumeFiles, ids).filter((id) => possibleParents(id).length === 0 && isHere(id));
}

const forksAmong = (resumeFiles: readonly ResumeFile[], ids: readonly string[]): string[] =>
  descendantsOf(
    ids,
    resumeFiles.flatMap(({ id, parentId }) => (parentId === undefined ? [] : { id, of: parentId })),
  );

/** All sessions of a project with a long name share the beginning of their ids, also those that we never knew. */
const isTelling = (id: string): boolean =>
  id.length <= ID_PREFIX_LENGTH || /\d{8}T\d{6}/.test(id.slice(0, ID_PREFIX_LENGTH));

/** The id inside a file, or inside its envelope, decides. Its name does only if no other session's id can begin the same. */
function historyClaims(root: string, ids: readonly string[], others: readonly string[]): Claim[] {
  return pathsIn(root, 'history').flatMap((file): Claim | [] => {
    const baseName = path.basename(file);
    const name = `history/${TEMPORARY.exec(baseName)?.[1] ?? baseName}`;
    const owner = ownerOf(file) ?? ownerOf(file.replace(/\.jsonl$/, '.memory.json'));
    const holder = ids.find((id) => (owner === undefined ? isHistoryOf(name, id) : id === owner));
    // A migrated session is named after the file that it was copied from.
    if (holder === undefined)
      return baseName === 'history' || ids.includes(path.basename(file, '.json')) ? { path: file, keys: [] } : [];
    const isAlone = owner !== undefined || (isTelling(holder) && !others.some((id) => isHistoryOf(name, id)));
    const isOwn = isAlone && leftoverPlaceOf(name) !== undefined && statOf(file)?.isFile();
    return { path: file, keys: [baseName], ...(isOwn && { holder }) };
  });
}

/** An open blocker is still somebody's task. The folder beside a blocker has the whole log. */
function blockerTraces(root: string, ids: readonly string[]): Trace[] {
  return pathsIn(root, BLOCKERS).flatMap((file): Trace | [] => {
    const note = file.replace(/-forensics$/, '.md');
    // If it cannot be read, its name tells whose it is, and it counts as open.
    const text = unlessItFails(() => readTextOrNothing(note, 16 * MIB)) ?? '';
    const owner = /^session_id: *"?([\w.-]+)/m.exec(text)?.[1];
    const holder = ids.find((id) => (owner === undefined ? isStamped(file, id.toLowerCase()) : id === owner));
    if (holder === undefined) return path.basename(file) === 'blockers' ? { path: file } : [];
    const isClosed = !statOf(note) || /^resolved_by_session:/m.test(text);
    const isUsual = file === note ? file.endsWith('.md') && statOf(file)?.isFile() : statOf(file)?.isDirectory();
    return isClosed && isUsual ? { path: file, holder } : { path: file };
  });
}

/** A time must follow, since a subagent's id begins with its parent's. */
function isStamped(file: string, beginning: string): boolean {
  const name = path.basename(file);
  return name.startsWith(beginning) && /^-\d{8}t\d+z-[\da-f]{8}-/i.test(name.slice(beginning.length));
}

/** Another workspace can have a session of the same id. The debug log comes first, since only the others show whose it is. */
function resumeTraces(
  ids: readonly string[],
  all: ResumeFile[],
  projects: readonly string[],
  logs: Map<string, unknown>,
) {
  const beside = everyResumeFolder().flatMap((folder) => pathsIn(folder));
  const [byId, byName] = [groupBy(all, ({ id }) => id), groupBy(beside, (file) => path.basename(file))];
  const isOurs = ({ id, workspace }: ResumeFile): boolean => belongsTo(projects, id, workspace);
  return ids.flatMap((id) => {
    const trace = (file: string, isOwn: boolean): Trace => {
      const isDirect = [path.dirname(file), path.join(file, '../..')].every((folder) => statOf(folder)?.isDirectory());
      return isOwn && isDirect && statOf(file)?.isFile() ? { path: file, holder: id } : { path: file };
    };
    const [files, ownLogs = []] = [byId.get(id), byName.get(`debug-${id.toLowerCase()}.log`)];
    return [
      ...ownLogs.map((file) => trace(file, files?.every(isOurs) ?? logs.has(id))),
      ...(files ?? []).map((each) => trace(each.file, isOurs(each))),
    ];
  });
}

export const foldersInWorktrees = (root: string): string[] =>
  pathsIn(root, 'worktrees').flatMap((tree) => pathsIn(tree, `${path.basename(root)}/${SESSIONS}`));

async function namedInStore(root: string, ids: readonly string[], logs: string[], job: Job): Promise<string[]> {
  const hasName = (file: string, id: string): boolean =>
    path.basename(file).split(/[_.]/).includes(Buffer.from(id).toString('hex')) ||
    isStamped(file, `current_task-${id}`) ||
    path.basename(file) === `${id.replace(/^traj-/, 'trajectory-')}.jsonl`;
  const checkpoints = pathsIn(root, CHECKPOINTS).filter((file) => !/\.lock$|filesnap$/.test(file));
  const documents = DOCUMENTS.flatMap((folder) => pathsIn(root, folder))
    .filter((place) => place !== path.join(root, BLOCKERS))
    .flatMap(filesAt);
  const migrated = ids.map((id) => sessionPath(root, `${id.slice(0, ID_PREFIX_LENGTH)}.memory`));
  const plans = pathsIn(root, 'plans');
  const stemOf = (plan: string): string => path.basename(plan).replace(/(\.tasks)?\.md$/, '');
  const planNames = anyOf(plans.map((plan) => `${stemOf(plan)}.md`));
  const { found } = await mentionsIn(plans.length > 0 ? logs : [], planNames, job);
  const unnamed = [
    ...checkpoints.filter((file) => !/^(turn|branch)_[\da-f]{12,}[_.]/.test(path.basename(file))),
    ...documents,
    ...pathsIn(root, SESSIONS).flatMap((folder) =>
      ids.includes(path.basename(folder)) ? [] : filesAt(childPath(folder, 'mailbox')),
    ),
    ...migrated.map((folder) => path.join(folder, DERIVED, 'memory.json')),
  ];
  return [
    ...[...checkpoints, ...documents].filter((file) => ids.some((id) => hasName(file, id))),
    // A `sessions` folder stands for what it holds, if it cannot be listed.
    ...foldersInWorktrees(root).filter(
      (folder) =>
        path.basename(folder) === SESSIONS || possibleParents(path.basename(folder)).some((id) => ids.includes(id)),
    ),
    ...plans.filter((plan) => found.has(`${stemOf(plan)}.md`)),
    ...(await mentioning(unnamed, ids, job)),
  ];
}

/** Second logs, and what need not name its session: the cache of long outputs and web pages, long-term memory, and exports. */
async function namedOutside(root: string, ids: readonly string[], { projects, job }: TraceSearch): Promise<string[]> {
  const eventLogs = configured(root, eventLogSchema)?.agent.harness.event_log_path;
  const folders = [
    ...['large-output', 'web_fetch'].map((name) => path.join(cacheFolder(), name)),
    ...projects.map((project) => path.join(stateFolder(), 'projects', path.basename(project), 'memory')),
  ];
  return [
    ...(await mentioning(scheduledLogs(), ids, job)).flatMap((log) => filesAt(path.dirname(log))),
    ...(await mentioning(eventLogs ? eventLogsAt(path.resolve(root, '..', eventLogs)) : [], ids, job)),
    ...folders.filter((folder) => filesAt(folder).length > 0),
    ...projects.flatMap((project) => pathsIn(project)).filter((file) => EXPORT.test(path.basename(file))),
  ];
}

/** The setting names one file, or without an extension a folder. */
const eventLogsAt = (place: string): string[] =>
  path.extname(place) ? [place] : pathsIn(place).filter((file) => path.basename(file).startsWith('harness-'));
