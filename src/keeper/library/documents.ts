import type { Distrust } from '../../core/backfill/outcomes';
import { errorCode, errorSentence } from '../../core/errors';
import { indexById } from '../../core/items';
import type { Reader } from '../../stores/abilities';
import type { PassedOver } from '../../stores/store';
import { sourceOfCopy } from '../archive/contents';
import type { Copy } from '../archive/copy';
import { resumeFileStampOf } from '../archive/copying';
import type { Context } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';
import type { Library } from './library';
import { archiveAloneAfter, isInStore, openLibrary } from './opening';
import { notedParents } from './parents';
import { remainsIn } from './remains';

/** A transcript to read: a session in the store, or an archived copy that adds to it. */
export interface Document {
  id: string;
  generation: number | null;
  stamp: string;
  /** Of a session in the store. Unlike `stamp`, it tells apart two writes within a second, and differs after a restore. */
  fingerprint?: string;
  updatedAt: number | null;
  isLive: boolean;
  /** Only in a store that spans projects. */
  project?: string | null;
  /** If set, the document cannot be read at all. */
  problem: string | null;
  /** All copies of its session, the latest first. */
  copies: readonly Copy[];
  /** Whether the store has its session. */
  isInStore: boolean;
  open(): Reader;
  /** Why its prompts are not the user's own words. */
  distrust(): Distrust | null | Promise<Distrust | null>;
}

export const keyOf = ({ id, generation }: Pick<Document, 'id' | 'generation'>): string => `${generation ?? ''}@${id}`;

async function libraryWithArchive(context: Context, passedOver: PassedOver[]): Promise<Library> {
  const { scan, library, unreadable } = await openLibrary(context);
  passedOver.push(...(scan.passedOver ?? []));
  if (unreadable.archive) throw unreadable.archive;
  return library;
}

/** Stands for all the sessions of a store that cannot be read, so that whoever reads its copies still names the cause. */
function documentOfFailure({ store }: Context, failure: unknown): Document {
  const [id, problem] = [store.ref.name, errorSentence(failure)];
  const open = (): never => {
    throw failure;
  };
  return {
    id,
    generation: null,
    stamp: problem,
    updatedAt: null,
    isLive: false,
    problem,
    copies: [],
    isInStore: true,
    open,
    distrust: () => null,
  };
}

/** The places that give no document are added to `passedOver`. */
export async function documentsOf(context: Context, passedOver: PassedOver[] = []): Promise<Document[]> {
  const { store, job } = context;
  const { transcripts, archiving } = store;
  if (!transcripts) return [];
  const failures: Document[] = [];
  const library = await libraryWithArchive(context, passedOver).catch((failure: unknown) => {
    if (errorCode(failure) !== 'unavailable') failures.push(documentOfFailure(context, failure));
    return archiveAloneAfter(context, failure);
  });
  const parentOf = notedParents(context.records);
  const asNoted = (id: string, startedAt?: number | null) =>
    parentOf(id, startedAt) === undefined ? null : 'subagent';
  const inStore = library.sessions.map(
    ({ id, state, problem, contentStamp, fingerprint, updatedAt, project }): Document => ({
      id,
      fingerprint,
      project,
      generation: null,
      updatedAt,
      stamp: `${contentStamp}/${(archiving && resumeFileStampOf(archiving, id)) ?? ''}${transcripts.stampBeside?.(id) ?? ''}`,
      isLive: state === 'live',
      problem: contentStamp === '' ? (problem ?? '') : null,
      copies: library.copies.get(id) ?? [],
      isInStore: true,
      open: () => transcripts.open(id, job),
      distrust: () => asNoted(id, library.session(id)?.startedAt) ?? transcripts.distrustOf(id),
    }),
  );
  if (!archiving) return inStore;

  const known = new Set([
    ...library.copies.keys(),
    ...library.sessions.flatMap(({ id, holdsWork }) => (holdsWork ? id : [])),
  ]);
  const remains = indexById(
    failures.length > 0 ? [] : remainsIn(context).filter(({ sessionId }) => !known.has(sessionId)),
  );
  const left = Array.from(remains.values(), ({ id, project, updatedAt, stamp }): Document => ({
    id,
    project,
    generation: null,
    updatedAt,
    stamp,
    isLive: false,
    problem: null,
    copies: [],
    isInStore: true,
    open: () => transcripts.open(id, job),
    distrust: () => null,
  }));

  const follow = follower(movesIn(context.dataFolder));
  const archived = [...library.copies.values()].flat().filter(({ id, label }) => {
    const other = archiving.otherHistory?.about(id);
    if (other) return other.sessionId !== undefined && !known.has(other.sessionId) && !isInStore(context, id);
    const hasOnlyResumeFile = Boolean(label?.companionStamp) && !archiving.findResumeFile?.(id);
    return (
      label?.contentStamp !== library.session(id)?.contentStamp ||
      !label ||
      label.cutFront !== undefined ||
      hasOnlyResumeFile
    );
  });
  return [
    ...failures,
    ...inStore,
    ...left,
    ...archived.map((copy): Document => ({
      id: copy.id,
      generation: copy.generation,
      updatedAt: copy.label?.updatedAt ?? null,
      stamp: `${copy.label?.archivedAt ?? ''}/${copy.bytes}`,
      isLive: false,
      project: (copy.label && follow(copy.label)) ?? undefined,
      problem: null,
      copies: library.copies.get(copy.id) ?? [],
      isInStore: library.session(copy.id) !== undefined || remains.has(copy.id),
      open: () => archiving.readerOf(sourceOfCopy(context, copy)),
      distrust: () =>
        asNoted(copy.id, copy.label?.startedAt) ??
        archiving.distrustOf?.(sourceOfCopy(context, copy)) ??
        transcripts.distrustOf(copy.id) ??
        (copy.label?.parentId === undefined ? null : 'subagent'),
    })),
  ];
}
