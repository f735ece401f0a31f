import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { isCancelled, KeeperError } from '../../core/errors';
import { groupBy } from '../../core/items';
import { emptyReport, mergeReports, noteSetback, type Settled } from '../../core/job';
import type { Filters } from '../../core/search-filters';
import { formatSize } from '../../core/sizes';
import type { RestoredAll } from '../../core/wording/importing';
import { describeRestore } from '../../core/wording/summaries';
import { statOf } from '../../system/files';
import { isSamePath } from '../../system/probes';
import { pickCopy } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { unlessDamaged } from '../archive/label';
import { isSessionId } from '../archive/wanted';
import { roomForCopies } from '../archive/writer';
import { openContext } from '../identity/opening';
import { markStore } from '../identity/relink';
import { absentAmongCopies } from '../library/archived';
import { inProject } from '../library/projects';
import { survey } from '../library/survey';
import { listStores, type MachineScope } from '../machine/listing';
import type { Context, HomeContext } from '../records/context';
import { describeStore, isAgent } from '../records/features';
import { assertWritable } from '../records/locking';
import { follower, movesIn } from '../records/moved-projects';
import { displacement, lacksMemory, projectMissing } from './displaced';
import { restoreArchived } from './restoring';

export interface RestoreAllRequest extends MachineScope, Pick<Filters, 'agent' | 'since' | 'until'> {
  /** A project's folder, or an agent's home. */
  project?: string;
  evenIfCrowded?: boolean;
  apply: boolean;
}

/** The copies of what the store lacks, the latest first. What lies in the trash is left to Undo, which puts back the original. */
async function wantedIn(
  context: Context,
  { project, since = 0, until = Infinity }: RestoreAllRequest,
): Promise<Copy[]> {
  const { store, dataFolder } = context;
  const { root, formerRoot = root } = store.ref;
  const isWhole = project === undefined || isSamePath(root, project);
  const isInProject = inProject(dataFolder, project === undefined ? [] : [project]);
  if (!isWhole && !store.spansProjects && !isInProject(formerRoot)) return [];
  const { library } = await survey(context);
  const [follow, placeOf] = [follower(movesIn(dataFolder)), displacement(context)];
  const [absent, wanted] = [new Set(absentAmongCopies(context, library)), [] as Copy[]];
  for (const [id, copies] of library.copies)
    // A memory's id goes with its folder, so two projects that lay there in turn share it.
    for (const [place, own] of groupBy(copies, (copy) => (isSessionId(context, id) ? undefined : placeOf(copy)))) {
      const copy = pickCopy(own) as Copy;
      // A damaged copy is tried, so that the user hears of it.
      const isLacking = place
        ? ((await unlessDamaged(lacksMemory(context, copy, place))) ?? true)
        : place === null || absent.has(id);
      if (isLacking && library.find(id).trashed.length === 0) wanted.push(copy);
    }
  const timeOf = ({ label }: Copy): number => label?.updatedAt ?? 0;
  return wanted
    .filter(({ label }) => isWhole || !store.spansProjects || isInProject(label && follow(label)))
    .filter((copy) => timeOf(copy) >= since && timeOf(copy) < until)
    .sort((a, b) => timeOf(b) - timeOf(a));
}

/** Puts back every archived session that its store lacks, in all stores. Without `apply`, it counts them. */
export async function restoreAll(home: HomeContext, request: RestoreAllRequest) {
  const result: RestoredAll = { stores: [], sessions: 0, bytes: 0, homeless: 0, onlyReadable: 0 };
  let pinned: string[] = [];
  const settled: Settled = { moved: [], left: [] };
  let report = emptyReport();
  for (const { target } of await listStores(home, request)) {
    const { root, formerRoot = root } = target.store;
    try {
      const context = openContext(target, home.job);
      const { store } = context;
      if (!store.archiving || !isAgent(store, request.agent)) continue;
      const [all, placeOf] = [await wantedIn(context, request), displacement(context)];
      const sessionsAmong = (some: readonly Copy[]) => some.flatMap(({ id }) => (isSessionId(context, id) ? id : []));
      if (!store.archiving.receive) {
        result.onlyReadable += sessionsAmong(all).length;
        continue;
      }
      for (const copy of all) if (placeOf(copy) === null) noteSetback(report, copy.id, projectMissing(copy));
      const copies = all.filter((copy) => placeOf(copy) !== null);
      if (!statOf(path.dirname(root))) result.homeless += sessionsAmong(copies).length;
      if (copies.length === 0 || !statOf(path.dirname(root))) continue;
      const bytes = copies.reduce((sum, { label }) => sum + (label?.bytes ?? 0), 0);
      assertWritable(context);
      if (bytes > roomForCopies({ dataFolder: statOf(root) ? root : path.dirname(root) }))
        throw new KeeperError(
          'low-disk',
          t`Its sessions take ${formatSize(bytes)}, which would leave too little space on the disk. Restore fewer.`,
        );
      // A number would also choose the resume file, of which a later copy may hold more.
      const items = copies.map(({ id, generation }) => (isSessionId(context, id) ? { id } : { id, generation }));
      const choice = { items, withResumeFiles: true, evenIfCrowded: request.evenIfCrowded };
      const restored = request.apply ? await restoreArchived(context, choice) : undefined;
      const done = restored?.done.filter((id) => isSessionId(context, id)) ?? sessionsAmong(copies);
      const summary = restored ? describeRestore(restored, describeStore(context)) : '';
      result.stores.push({ root, owner: store.owner, sessions: done.length, summary });
      result.sessions += done.length;
      result.bytes += bytes;
      if (!restored) continue;
      await markStore(context);
      pinned = pinned.concat(restored.pinned);
      settled.moved = settled.moved.concat(restored.settled.moved);
      settled.left = settled.left.concat(restored.settled.left);
      report = mergeReports(report, { ...restored, done });
    } catch (error) {
      if (isCancelled(error) && !request.apply) throw error;
      if (isCancelled(error)) report.cancelled = true;
      else noteSetback(report, formerRoot, error);
    }
    if (report.cancelled) break;
  }
  return { ...result, ...report, pinned, settled };
}
