import { sessionOrder } from '../core/groups';
import { countKinds, isSession, totalBytes, type Session } from '../core/items';
import type { PolicyInput } from '../core/policy';
import { AGE_BOUNDS, type Storage } from '../core/storage-page';
import { DAY } from '../core/times';
import { errorSentence } from '../core/errors';
import { stampOf, statOf } from '../system/files';
import type { Context } from './context';
import { estimateOf } from './estimate';
import { featuresOf } from './features';
import { journalPath, readJournal, totalsFile } from './journal';
import { cautionsOf } from './proposals';
import type { StoreRecords } from './records';
import { survey } from './survey';

const LARGEST = 8;

const sweptByJournal = new Map<string, { stamp: string; bytes: number }>();

/** Asked for at each move of a slider, and the journal can be large. */
function sweptBytes(records: StoreRecords): number {
  const file = journalPath(records);
  const [known, stamp] = [sweptByJournal.get(file), stampOf(statOf(file))];
  if (known?.stamp === stamp) return known.bytes;
  const sweeps = readJournal(records).entries.filter(({ operation }) => operation === 'sweep');
  const bytes = totalBytes(sweeps.flatMap(({ items }) => items));
  sweptByJournal.set(file, { stamp, bytes });
  return bytes;
}

/** One store for the Storage Overview, under its policy or under limits that the user is only trying. */
export async function storage(given: Context, { trial }: { trial?: PolicyInput }): Promise<Storage> {
  const context = { ...given, target: { ...given.target, trial } };
  const { store, records, now } = context;
  // While a limit is being moved, the last scan serves.
  const surveyed = await survey(context, trial && []);
  const { sessions, plan, policy, categories, blocker } = surveyed;
  const going = blocker ? [] : plan.remove;
  const due = new Set(going.filter(isSession).map(({ id }) => id));
  const bandOf = ({ updatedAt }: Session): number =>
    updatedAt === null ? AGE_BOUNDS.length : AGE_BOUNDS.findIndex((days) => now - updatedAt < days * DAY);
  const { sessionKind, isDatabase, handsOver, reads } = featuresOf(store);
  return {
    ...{ sessionKind, isDatabase, handsOver, reads, policy },
    policyText: store.describePolicy(policy),
    cautions: blocker ? [errorSentence(blocker)] : cautionsOf(surveyed),
    sizeOutOfReach: plan.sizeOutOfReach,
    categories: categories.filter(({ bytes }) => bytes > 0).sort((a, b) => b.bytes - a.bytes),
    ages: [...AGE_BOUNDS, null].map((_, band) => {
      const members = sessions.filter((session) => bandOf(session) === band);
      const doomed = members.filter(({ id }) => due.has(id));
      return {
        count: members.length,
        bytes: totalBytes(members),
        dueCount: doomed.length,
        dueBytes: totalBytes(doomed),
      };
    }),
    largest: sessions
      .toSorted(sessionOrder('size'))
      .slice(0, LARGEST)
      .map(({ id, bytes, updatedAt, pin }) => ({
        id,
        bytes,
        updatedAt,
        title: store.titleOf(id),
        due: due.has(id),
        pinned: pin !== null,
      })),
    going: { counts: countKinds(going), bytes: blocker ? 0 : estimateOf(surveyed).reclaimBytes },
    reclaimed: {
      sweeps: totalsFile(records).peek()?.sweeps ?? 0,
      sweptBytes: sweptBytes(records),
      freedBytes: totalsFile(records).peek()?.freedBytes ?? 0,
    },
  };
}
