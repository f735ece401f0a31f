import type { Cursor, Passage } from '../../core/transcript/model';
import type { LogSource } from '../../stores/abilities';
import type { PassedOver } from '../../stores/store';
import { statOf } from '../../system/files';
import { copiesBefore, firstTurnOf } from '../archive/contents';
import { copiesOf } from '../archive/copies';
import { resumeFileStampOf } from '../archive/copying';
import { documentsOf } from '../library/documents';
import { isInStore as storeHas } from '../library/opening';
import type { Context } from '../records/context';
import { isResumeOnly } from '../transcripts/transcripts';
import { unlessItFails } from '../../core/errors';

/** A store with fewer sessions is scanned in a moment. */
const QUICKLY_SCANNED = 100;
const LATEST = 40;

/** A conversation to search. A session and the copy that it continues are one. */
export interface Searchable {
  /** It stays the same when the session moves between the store and the archive. */
  key: string;
  id: string;
  /** `null` for the session in the store. */
  generation: number | null;
  updatedAt: number | null;
  /** Only in a store that spans projects. */
  project?: string | null;
  stamp: string;
  /** The stamp of the agent's resume file, or of the one in the archive. */
  resumeFile: string | null;
}

export const logInStore = ({ store, job }: Context, id: string): LogSource | undefined =>
  unlessItFails(() => store.archiving?.sourceOf(id, job));

export async function searchablesOf(context: Context, passedOver: PassedOver[]): Promise<Searchable[]> {
  const { archiving, transcripts } = context.store;
  // Reading the session names the cause of a failure.
  const changedAt = (id: string): number | undefined => unlessItFails(() => transcripts?.changedAt?.(id));
  return (await documentsOf(context, passedOver)).flatMap(
    ({ id, generation, stamp, fingerprint, updatedAt, project, copies, isInStore }): Searchable | [] => {
      const [copy, [latest]] = [copies.find((each) => each.generation === generation), copies];
      const saved = (copy ?? latest)?.label?.companionStamp ?? null;
      // The turns that the agent has cut are read with the rest, so the copies that hold them are not searched apart.
      const isPlain =
        !copy && !copies.some((each) => each !== latest || !each.label || each.label.cutFront !== undefined);
      const source = isInStore && !isPlain ? logInStore(context, id) : undefined;
      const log = source ?? (latest?.label && { ...latest.label, firstTurn: firstTurnOf(latest) });
      const before = log ? copiesBefore(log, copies) : [];
      const own = {
        key: id,
        id,
        generation,
        updatedAt,
        project,
        stamp: [stamp, fingerprint, fingerprint && changedAt(id), project, ...before.map(({ file }) => file)].join(),
        resumeFile: saved,
      };
      if (!copy) return { ...own, resumeFile: (archiving && resumeFileStampOf(archiving, id)) ?? saved };
      if (copy === latest && !isInStore) return own;
      const { label } = copy;
      const isSameLog = source && label && (label.startedAt === source.startedAt || label.isResumeOnly);
      if (before.includes(copy) || (copy === latest && isSameLog && label.logBytes <= source.logBytes)) return [];
      return { ...own, key: `${id}/${copy.generation}` };
    },
  );
}

/**
 * The latest sessions by their files' times, which is known long before a large store has been scanned.
 * They have no stamp, so they are checked again after the scan.
 */
export function latestOf({ store }: Context): Searchable[] {
  const files = [...(store.sessionIds?.() ?? [])].map((id) => {
    const { mtimeMs = 0 } = statOf(store.pathOf({ id, kind: 'session' })) ?? {};
    return { id, updatedAt: Math.floor(mtimeMs) };
  });
  if (files.length < QUICKLY_SCANNED) return [];
  return files
    .sort((a, b) => b.updatedAt - a.updatedAt)
    .slice(0, LATEST)
    .map(({ id, updatedAt }) => {
      const project = store.placeOf?.(id)?.project;
      return { key: id, id, generation: null, updatedAt, project, stamp: '', resumeFile: null };
    });
}

export async function* passagesOf(
  reader: { read(from?: Cursor): AsyncIterable<Passage> },
  from?: Cursor,
): AsyncGenerator<Passage> {
  let startedAt: number | null = null;
  for await (const passage of reader.read(from)) {
    // The later parts of a long turn have no time of their own.
    startedAt = passage.startedAt ?? (passage.opensTurn ? null : startedAt);
    yield { ...passage, startedAt };
  }
}

/** Those of these sessions that can no longer be read, so that their hits must not stay on the screen. */
export async function goneAmong(context: Context, { ids }: { ids: string[] }): Promise<string[]> {
  const absent = ids.filter((id) => !storeHas(context, id));
  if (absent.length === 0) return [];
  const copies = copiesOf(context.records);
  const gone: string[] = [];
  for (const id of absent) if (!copies.has(id) && !(await isResumeOnly(context, id))) gone.push(id);
  return gone;
}
