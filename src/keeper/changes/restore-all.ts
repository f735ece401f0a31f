import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { isCancelled, KeeperError } from '../../core/errors';
import { emptyReport, mergeReports, noteSetback, type Report, type Settled } from '../../core/job';
import type { Filters } from '../../core/search-filters';
import { formatSize } from '../../core/sizes';
import type { RestoredAll } from '../../core/wording/importing';
import { describeRestore } from '../../core/wording/summaries';
import { statOf } from '../../system/files';
import { isSamePath } from '../../system/probes';
import { openCopy } from '../archive/contents';
import { pickCopy } from '../archive/copies';
import { isSessionId } from '../archive/wanted';
import { roomForCopies } from '../archive/writer';
import { openContext } from '../identity/opening';
import { markStore } from '../identity/relink';
import { absentAmongCopies, listArchive, type ArchivedRow } from '../library/archived';
import { inProject } from '../library/projects';
import { survey } from '../library/survey';
import { listStores, type MachineScope } from '../machine/listing';
import type { Context, HomeContext } from '../records/context';
import { describeStore, isAgent } from '../records/features';
import { assertWritable } from '../records/locking';
import { restoreArchived } from './restoring';
import { isGone } from './settling';

export interface RestoreAllRequest extends MachineScope, Pick<Filters, 'agent' | 'since' | 'until'> {
  /** A project's folder, or an agent's home. */
  project?: string;
  evenIfCrowded?: boolean;
  apply: boolean;
}

/** What lies in the trash is left to Undo, which puts back the original. */
async function wantedIn(context: Context, { project, since, until }: RestoreAllRequest): Promise<ArchivedRow[]> {
  const { store, dataFolder } = context;
  const { root, formerRoot = root } = store.ref;
  const isWhole = project === undefined || isSamePath(root, project);
  const isInProject = inProject(dataFolder, project === undefined ? [] : [project]);
  if (!isWhole && !store.spansProjects && !isInProject(formerRoot)) return [];
  const { library } = await survey(context);
  const absent = new Set(absentAmongCopies(context, library));
  const rows = listArchive(context, library);
  for (const { id, project: now } of rows.filter(({ holds, isFullest }) => holds === 'memory' && isFullest)) {
    const copy = pickCopy(library.copies.get(id));
    const was = copy?.problem === null ? copy.label?.project : undefined;
    if (!copy || !absent.has(id) || was === undefined || now === null || was === now) continue;
    const names = (await openCopy(context, copy).names()).filter((name) => name.includes('/memory/'));
    // It is put back under its old project's name first, where a project that lies there now would get it.
    if (!isGone(was) || names.every((name) => statOf(store.relocating?.memoryPathOf?.(now, name) ?? '')))
      absent.delete(id);
  }
  return rows.filter(
    (row) =>
      row.isFullest &&
      absent.has(row.id) &&
      library.find(row.id).trashed.length === 0 &&
      (isWhole || !store.spansProjects || isInProject(row.project)) &&
      (row.updatedAt ?? 0) >= (since ?? 0) &&
      (row.updatedAt ?? 0) < (until ?? Infinity),
  );
}

/** Puts back every archived session that its store lacks, in all stores. Without `apply`, it counts them. */
export async function restoreAll(
  home: HomeContext,
  request: RestoreAllRequest,
): Promise<RestoredAll & Report & { pinned: string[]; settled: Settled }> {
  const result = {
    stores: [] as RestoredAll['stores'],
    sessions: 0,
    bytes: 0,
    homeless: 0,
    onlyReadable: 0,
    pinned: [] as string[],
  };
  const settled: Settled = { moved: [], left: [] };
  let report = emptyReport();
  for (const { target } of await listStores(home, request)) {
    const { root, formerRoot = root } = target.store;
    try {
      const context = openContext(target, home.job);
      const { store } = context;
      if (!store.archiving || !isAgent(store, request.agent)) continue;
      const rows = await wantedIn(context, request);
      const ids = new Set(rows.flatMap(({ id, holds }) => (holds === 'session' ? id : [])));
      const bytes = rows.reduce((sum, { originalBytes }) => sum + (originalBytes ?? 0), 0);
      if (!store.archiving.receive) {
        result.onlyReadable += ids.size;
        continue;
      }
      if (!statOf(path.dirname(root))) result.homeless += ids.size;
      if (rows.length === 0 || !statOf(path.dirname(root))) continue;
      assertWritable(context);
      if (bytes > roomForCopies({ dataFolder: statOf(root) ? root : path.dirname(root) }))
        throw new KeeperError(
          'low-disk',
          t`Its sessions take ${formatSize(bytes)}, which would leave too little space on the disk. Restore fewer.`,
        );
      const choice = {
        items: rows.map(({ id }) => ({ id })),
        withResumeFiles: true,
        evenIfCrowded: request.evenIfCrowded,
      };
      const restored = request.apply ? await restoreArchived(context, choice) : undefined;
      const done = restored?.done.filter((id) => isSessionId(context, id)) ?? [...ids];
      const summary = restored ? describeRestore(restored, describeStore(context)) : '';
      result.stores.push({ root, owner: store.owner, sessions: done.length, summary });
      result.sessions += done.length;
      result.bytes += bytes;
      if (!restored) continue;
      await markStore(context);
      result.pinned = result.pinned.concat(restored.pinned);
      settled.moved = settled.moved.concat(restored.settled?.moved ?? []);
      settled.left = settled.left.concat(restored.settled?.left ?? []);
      report = mergeReports(report, { ...restored, done });
    } catch (error) {
      if (isCancelled(error) && !request.apply) throw error;
      if (isCancelled(error)) report.cancelled = true;
      else noteSetback(report, formerRoot, error);
    }
    if (report.cancelled) break;
  }
  return { ...result, ...report, settled };
}
