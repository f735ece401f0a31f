import { indexById } from '../../core/items';
import type { OtherKind } from '../../stores/abilities';
import { copiesBefore, firstTurnOf } from '../archive/contents';
import { isDamaged, isEarlierCopy, pickCopy } from '../archive/copies';
import { isKeptCopied, isSessionId, keepsEverything } from '../archive/wanted';
import type { Context } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';
import { Library } from './library';
import { countedTurns } from './turns';

export interface ArchivedRow {
  id: string;
  generation: number;
  title: string;
  /** What it is a copy of. Only sessions count in totals and have a row in the timeline. */
  holds: 'session' | OtherKind;
  /** Only a store that spans projects records it. */
  project: string | null;
  state: string;
  isFork: boolean;
  isSubagent: boolean;
  turns: number | null;
  updatedAt: number | null;
  archivedAt: number | null;
  /** On disk, compressed, with the parts that it shares. */
  bytes: number;
  originalBytes: number | null;
  /** How often the agent has cut the front of this log, where a copy has the turns that were cut. */
  earlierParts: number;
  hasResumeFile: boolean;
  pinned: boolean;
  inStore: boolean;
  /** False if the copy is pinned, is from a newer release, or would only be made again. */
  deletable: boolean;
  path: string;
  problem: string | null;
  isDamaged: boolean;
  /** Why it does not hold all that the session had. */
  lacks: string | null;
  /** A restore takes this copy, unless it is told another. */
  isFullest: boolean;
}

/** Lists sessions that exist only in the archive first, then sorts by newest. */
export function listArchive(context: Context, library: Library): ArchivedRow[] {
  const { sessions, copies: copiesById } = library;
  if (copiesById.size === 0) return [];
  const present = indexById(sessions);
  const pins = context.records.pinsForDisplay();
  const { store } = context;
  const [isCopied, everything] = [isKeptCopied(context), keepsEverything(context)];
  const follow = follower(movesIn(context.dataFolder));
  const rows = [...copiesById.values()].flatMap((copies) =>
    copies.map((copy, position): ArchivedRow => {
      const { id, generation, label, path, problem, bytes } = copy;
      const cutCopies = label
        ? copiesBefore({ ...label, firstTurn: firstTurnOf(copy) }, copies.slice(position + 1))
        : [];
      const found = position === 0 ? present.get(id) : undefined;
      // A copy with a log holds more than a resume file does.
      const session = found?.isResumeOnly && label && !label.isResumeOnly ? undefined : found;
      const other = store.archiving?.otherHistory?.about(id);
      const isOtherInStore = other !== undefined && position === 0 && store.has({ id, kind: 'session' });
      const isMadeAgain = session ? isCopied(session) : isOtherInStore && everything;
      return {
        id,
        holds: other?.kind ?? 'session',
        generation,
        path,
        problem,
        isDamaged: isDamaged(copy),
        lacks: label?.lacks ?? null,
        isFullest: copies.length === 1 || copy === pickCopy(copies),
        title: label?.title ?? id,
        project: label && follow(label),
        state: label?.state ?? 'unreadable',
        isFork: label?.isFork ?? false,
        isSubagent: library.parentsOf(id).length > 0,
        turns: label && (label.turns ?? countedTurns(context.records, id, label.updatedAt)),
        updatedAt: label?.updatedAt ?? null,
        archivedAt: label && Date.parse(label.archivedAt),
        bytes,
        originalBytes: label?.bytes ?? null,
        earlierParts: cutCopies.length + (label?.cutFront?.cuts ?? 0),
        hasResumeFile: Boolean(label?.companionStamp),
        pinned: pins.has(id),
        inStore: session !== undefined || isOtherInStore,
        deletable: !copy.isNewer && (problem !== null || isEarlierCopy(copy, copies) || !(pins.has(id) || isMadeAgain)),
      };
    }),
  );
  return rows.sort((a, b) => Number(a.inStore) - Number(b.inStore) || (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
}

/** The ids that the archive has and the store lacks. */
export const absentAmongCopies = (context: Context, library: Library): string[] =>
  [...library.copies.keys()].filter((id) =>
    isSessionId(context, id) ? !library.session(id) : !context.store.has({ id, kind: 'session' }),
  );

/** The fullest copy of each session that is in neither the store nor the trash. */
export const onlyArchived = (library: Library, rows: readonly ArchivedRow[]): ArchivedRow[] =>
  rows.filter(
    ({ id, holds, isFullest }) =>
      holds === 'session' && isFullest && !library.session(id) && library.find(id).trashed.length === 0,
  );
