import { errorCode } from '../../core/errors';
import type { Reader } from '../../stores/abilities';
import { sourceOfCopy } from '../archive/contents';
import type { Copy } from '../archive/copies';
import { resumeFileStampOf } from '../archive/copying';
import type { Context } from '../records/context';
import { Library } from './library';
import { openLibrary } from './opening';

/** A transcript to read: a session in the store, or an archived copy that adds to it. */
export interface Document {
  id: string;
  generation: number | null;
  stamp: string;
  updatedAt: number | null;
  isLive: boolean;
  /** Only in a store that spans projects. */
  project?: string | null;
  /** Set for a copy whose label names a parent. */
  isSubagent?: boolean;
  /** If set, the document cannot be read at all. */
  problem: string | null;
  /** All copies of its session, the latest first. */
  copies: readonly Copy[];
  /** Whether the store has its session. */
  isInStore: boolean;
  open(): Reader;
}

export const keyOf = ({ id, generation }: Pick<Document, 'id' | 'generation'>): string => `${generation ?? ''}@${id}`;

/** A store that is not there still has its archive. */
async function readableLibrary(context: Context): Promise<Library> {
  try {
    const { library, unreadable } = await openLibrary(context);
    if (unreadable.archive) throw unreadable.archive;
    return library;
  } catch (error) {
    if (errorCode(error) === 'unavailable') return new Library(context);
    throw error;
  }
}

export async function documentsOf(context: Context): Promise<Document[]> {
  const { store, job } = context;
  const { transcripts, archiving } = store;
  if (!transcripts) return [];
  const library = await readableLibrary(context);
  const inStore = library.sessions.map(({ id, state, problem, contentStamp, updatedAt, project }): Document => ({
    id,
    project,
    generation: null,
    updatedAt,
    stamp: `${contentStamp}/${(archiving && resumeFileStampOf(archiving, id)) ?? ''}`,
    isLive: state === 'live',
    problem: contentStamp === '' ? (problem ?? '') : null,
    copies: library.copies.get(id) ?? [],
    isInStore: true,
    open: () => transcripts.open(id, job),
  }));
  if (!archiving) return inStore;

  const archived = [...library.copies.values()].flat().filter(({ id, label }) => {
    const hasOnlyResumeFile = Boolean(label?.companionStamp) && !archiving.findResumeFile?.(id);
    return (
      label?.contentStamp !== library.session(id)?.contentStamp ||
      !label ||
      label.cutFront !== undefined ||
      hasOnlyResumeFile
    );
  });
  return [
    ...inStore,
    ...archived.map((copy): Document => ({
      id: copy.id,
      generation: copy.generation,
      updatedAt: copy.label?.updatedAt ?? null,
      stamp: `${copy.label?.archivedAt ?? ''}/${copy.bytes}`,
      isLive: false,
      project: copy.label?.project,
      isSubagent: copy.label?.parentId !== undefined,
      problem: null,
      copies: library.copies.get(copy.id) ?? [],
      isInStore: library.session(copy.id) !== undefined,
      open: () => archiving.readerOf(sourceOfCopy(context, copy)),
    })),
  ];
}
