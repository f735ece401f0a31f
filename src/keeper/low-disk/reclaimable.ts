import * as fs from 'node:fs';
import { errorCode, errorSentence } from '../../core/errors';
import { emptyReport, type Report } from '../../core/job';
import { isWorkWithoutCopy } from '../../core/plan';
import { MIB } from '../../core/sizes';
import { volumeOf } from '../../system/disk';
import { listArchive } from '../archive/listing';
import type { Context } from '../context';
import { featuresOf, type Features } from '../features';
import { readOnlyCause } from '../locking';
import { proposeFrom } from '../removal/proposals';
import { indexBytes, indexFolder } from '../search/shard-file';
import { tally, tallyTrash, type Status, type Tally } from '../views/status';
import { survey } from '../survey';
import { listTrash } from '../removal/trash';

export interface Reclaimable {
  index: Tally;
  trash: Status['trash'];
  leftovers: Tally;
  /** `withoutCopy` counts those that hold work and have no current archived copy. */
  sessions: Tally & { withoutCopy: number };
  archives: Tally;
  /** Space that only compacting frees. It is also offered if pruning is about to create some. */
  slack: Tally;
  policyText: string;
  features: Features;
  /** Why no session or leftover is offered, if so. */
  blocked: string | null;
}

export async function reclaimable(context: Context): Promise<Reclaimable | null> {
  if (readOnlyCause(context) !== null) return null;
  const surveyed = await survey(context).catch((error: unknown) => {
    if (errorCode(error) !== 'unavailable') throw error;
  });
  if (!surveyed) return null;
  const { sessions, catalog, policy, blocker } = surveyed;
  const proposal = blocker ? undefined : await proposeFrom(context, surveyed, { sessions: true, leftovers: true });
  const offered = [...(proposal?.plan.remove ?? []), ...(proposal?.tracked ?? [])];
  const planned = new Set([...surveyed.plan.remove, ...surveyed.tracked]);
  const due = offered.filter((item) => planned.has(item));
  const uncopied = new Set(sessions.filter(isWorkWithoutCopy).map(({ id }) => id));
  const slackBytes = context.store.compacting?.preview().slackBytes ?? 0;
  // Deleting the index or archives helps only if the data folder is on the store's volume.
  const [storeVolume, dataVolume] = await Promise.all([volumeOf(context.store.ref.root), volumeOf(context.dataFolder)]);
  const sharesVolume = storeVolume === null || storeVolume.id === dataVolume?.id;
  const bytes = sharesVolume ? indexBytes(context.records) : 0;
  return {
    index: { count: Math.sign(bytes), bytes },
    trash: tallyTrash(await listTrash(context)),
    leftovers: tally(offered.filter((item) => !planned.has(item))),
    sessions: { ...tally(due), withoutCopy: due.filter(({ id }) => uncopied.has(id)).length },
    slack: {
      count: Number(context.store.compacting !== undefined && (slackBytes >= MIB || offered.length > 0)),
      bytes: slackBytes,
    },
    archives: tally(listArchive(context, sessions, catalog).filter(({ deletable }) => deletable && sharesVolume)),
    policyText: context.store.describePolicy(policy),
    features: featuresOf(context.store),
    blocked: blocker && errorSentence(blocker),
  };
}

export function deleteIndex({ records }: Context): Report & { freedBytes: number } {
  const freedBytes = indexBytes(records);
  fs.rmSync(indexFolder(records), { recursive: true, force: true });
  return { ...emptyReport(), done: [indexFolder(records)], freedBytes };
}
