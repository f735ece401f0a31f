import { basename } from 'node:path';
import { errorSentence } from '../../core/errors';
import { sessionOrder } from '../../core/groups';
import { countKinds, isSession, totalBytes, type Session } from '../../core/items';
import type { PolicyInput } from '../../core/policy';
import { largestFirst } from '../../core/space';
import { DAY } from '../../core/times';
import { AGE_BOUNDS, type Storage } from '../../core/wording/overview-page';
import { folderOfCategory } from '../../stores/store';
import { stampOf, statOf } from '../../system/files';
import { cautionsOf } from '../changes/proposals';
import { estimateOf } from '../library/estimate';
import { survey } from '../library/survey';
import { listTrash } from '../library/trash';
import type { Context } from '../records/context';
import { featuresOf } from '../records/features';
import { journalPath, readJournal, totalsFile } from '../records/journal';
import { cleanableIn, describeEntry, statusFacts } from './reports';
import { statusOf } from './status';

const LARGEST = 8;
const LATEST_ENTRIES = 20;

type JournalSummary = Pick<Storage, 'history'> & { sweptBytes: number };
/** Cached, since every move of a slider asks for this and the journal can be large. */
function summariseJournal({ records, store }: Context): JournalSummary {
  const stamp = stampOf(statOf(journalPath(records)));
  const known = records.catalog.recall<JournalSummary>('journal summary', stamp);
  if (known) return known;
  const { entries } = readJournal(records);
  const sweptBytes = totalBytes(entries.flatMap(({ operation, items }) => (operation === 'sweep' ? items : [])));
  const history = entries.slice(0, LATEST_ENTRIES).map((entry) => describeEntry(entry, store.owner));
  return records.catalog.remember('journal summary', stamp, { sweptBytes, history });
}

export async function storage(given: Context, { trial }: { trial?: PolicyInput }): Promise<Storage> {
  const context = { ...given, target: { ...given.target, trial } };
  const { store, records, now } = context;
  // While the user moves a slider, report no changed paths so that the last scan is reused.
  const surveyed = await survey(context, { changed: trial && [] });
  const { plan, policy, categories, blocker } = surveyed;
  const sessions = surveyed.library.inFolder;
  const going = blocker ? [] : plan.remove;
  const due = new Set(going.filter(isSession).map(({ id }) => id));
  const bandOf = ({ updatedAt }: Session): number =>
    updatedAt === null ? AGE_BOUNDS.length : AGE_BOUNDS.findIndex((days) => now - updatedAt < days * DAY);
  const { sessionKind, isDatabase, removes, reads } = featuresOf(store);
  const { history, sweptBytes } = summariseJournal(context);
  return {
    sessionKind,
    isDatabase,
    removes,
    reads,
    policy,
    history,
    prunesByOwnRules: store.prunesByOwnRules,
    facts: trial
      ? null
      : statusFacts(
          context,
          await statusOf(context, surveyed, await listTrash(context)),
          await cleanableIn(context, surveyed),
        ),
    policyText: store.describePolicy(policy),
    cautions: blocker ? [errorSentence(blocker)] : cautionsOf(surveyed),
    sizeOutOfReach: plan.sizeOutOfReach,
    categories: categories
      .filter(({ bytes }) => bytes > 0)
      .sort(largestFirst)
      .map((category) => ({
        ...category,
        path: folderOfCategory(category),
        items: category.itemised ? category.places.map((place) => ({ ...place, label: basename(place.path) })) : [],
      })),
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
        title: surveyed.library.titleOf(id),
        due: due.has(id),
        pinned: pin !== null,
      })),
    going: { counts: countKinds(going), bytes: blocker ? 0 : estimateOf(surveyed).reclaimBytes },
    reclaimed: {
      sweeps: totalsFile(records).peek()?.sweeps ?? 0,
      sweptBytes,
      freedBytes: totalsFile(records).peek()?.freedBytes ?? 0,
    },
  };
}
