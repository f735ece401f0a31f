import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { earliest } from '../../core/times';
import type { MirrorStatus } from '../../core/wording/mirror';
import { stampOf, statOf } from '../../system/files';
import { archiveStampOf, copiesOf } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { deletionsOf } from '../archive/deletions';
import type { HomeContext } from '../records/context';
import { remotesOf } from '../records/remotes';
import { knownStores, type StoreRecords } from '../records/store-records';
import { placeOf } from './place';

// What we know of the second place without reading it, since it may be away.

const progressSchema = z.object({
  /** The `id` of the place that all else here is about. */
  place: z.string(),
  /** When it last had everything, and the stamp of our records if it still has. */
  at: z.number().nullable(),
  stamp: z.string(),
  /** The stamp of its folders after the last pass. */
  shelf: z.string().optional(),
  /** The ends of the names of the copies that it has. */
  copies: z.array(z.string()),
  /** The stamp of the deletions that have reached it. */
  deletions: z.string(),
  failure: z.string().nullable(),
});

export const progressOf = (records: StoreRecords) =>
  records.file('mirrored.json', progressSchema, { disposable: true });

export const shortNameOf = ({ file }: Copy): string => file.slice(-12);

/** What an import needs besides the archive. Approvals are not among them. */
export const mirroredRecords = (records: StoreRecords) => [
  records.identity,
  records.pinsFile,
  records.parents,
  remotesOf(records),
  deletionsOf(records),
];

export const deletionsStampOf = (records: StoreRecords): string => stampOf(statOf(deletionsOf(records).path));

/** Without a record of progress, as after a relink, the second place may hold anything. */
export const owesDeletions = (records: StoreRecords): boolean =>
  (progressOf(records).peek()?.deletions ?? stampOf(undefined)) !== deletionsStampOf(records);

export const mirroredStampOf = (records: StoreRecords): string =>
  [archiveStampOf(records), ...mirroredRecords(records).map(({ path }) => stampOf(statOf(path)))].join();

export function mirrorStatus({ dataFolder }: Pick<HomeContext, 'dataFolder'>): MirrorStatus {
  const place = placeOf(dataFolder);
  const stores = (place ? knownStores(dataFolder) : []).map(({ records }) => {
    const saved = progressOf(records).peek();
    const last = (place?.id ?? saved?.place) === saved?.place ? saved : undefined;
    const there = new Set(last?.copies);
    const copies = last?.stamp === mirroredStampOf(records) ? [] : [...copiesOf(records).values()].flat();
    const lacking = copies.filter((copy) => copy.problem === null && !there.has(shortNameOf(copy)));
    return {
      ...last,
      pending: lacking.length,
      lacksSince: earliest(lacking.map(({ label }) => label && Date.parse(label.archivedAt))) ?? Infinity,
      owesDeletions: owesDeletions(records),
    };
  });
  const behind = stores.filter(({ pending, owesDeletions }) => pending > 0 || owesDeletions);
  const latest = Math.max(0, ...stores.map(({ at }) => at ?? 0)) || null;
  // A store that never got there may have lacked copies at that time already.
  const lastWhole = earliest(behind.map(({ at }) => at ?? null)) ?? latest;
  const wasWhole = behind.every(({ at, lacksSince }) => at != null || lacksSince > (lastWhole ?? 0));
  return {
    folder: place?.folder ?? null,
    available: place?.id !== undefined,
    lastMirroredAt: wasWhole ? lastWhole : null,
    pending: behind.reduce((sum, { pending }) => sum + pending, 0),
    pendingSince: earliest(
      behind.map(({ pending, lacksSince }) => (pending > 0 && lacksSince < Infinity ? lacksSince : null)),
    ),
    pendingDeletions: behind.some(({ owesDeletions }) => owesDeletions),
    failure: place?.problem ? errorSentence(place.problem) : (stores.find(({ failure }) => failure)?.failure ?? null),
  };
}
