import { errorCode } from '../../core/errors';
import type { Session } from '../../core/items';
import type { Reader } from '../../stores/abilities';
import { sourceOfCopy } from '../archive/contents';
import { copiesOf } from '../archive/copies';
import { resumeFileStampOf } from '../archive/copying';
import { loadCatalog } from '../archive/saved-catalog';
import { momentOf, type Context } from '../records/context';
import { resumeOnlyIn } from './resume-only';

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
  title(): string;
  open(): Reader;
}

export const keyOf = ({ id, generation }: Pick<Document, 'id' | 'generation'>): string => `${generation ?? ''}@${id}`;

async function sessionsOf(context: Context): Promise<Session[]> {
  try {
    return (await context.store.scan(momentOf(context, context.store.parsePolicy({})))).sessions;
  } catch (error) {
    if (errorCode(error) === 'unavailable') return [];
    throw error;
  }
}

export async function documentsOf(context: Context): Promise<Document[]> {
  const { store, records, job } = context;
  const { transcripts, archiving } = store;
  if (!transcripts) return [];
  await loadCatalog(records);
  const [scanned, catalog] = [await sessionsOf(context), copiesOf(records)];
  const sessions = [...scanned, ...(await resumeOnlyIn(context, scanned, catalog))];
  const inStore = sessions.map(({ id, state, problem, contentStamp, updatedAt, project }): Document => ({
    id,
    project,
    generation: null,
    updatedAt,
    stamp: `${contentStamp}/${(archiving && resumeFileStampOf(archiving, id)) ?? ''}`,
    title: () => store.titleOf(id),
    isLive: state === 'live',
    problem: contentStamp === '' ? (problem ?? '') : null,
    open: () => transcripts.open(id, job),
  }));
  if (!archiving) return inStore;

  const stamps = new Map(sessions.map(({ id, contentStamp }) => [id, contentStamp]));
  const archived = [...catalog.values()].flat().filter(({ id, label, earlier }) => {
    const hasOnlyResumeFile = Boolean(label?.companionStamp) && !archiving.findResumeFile(id);
    return label?.contentStamp !== stamps.get(id) || !label || earlier.length > 0 || hasOnlyResumeFile;
  });
  return [
    ...inStore,
    ...archived.map((copy): Document => ({
      id: copy.id,
      generation: copy.generation,
      updatedAt: copy.label?.updatedAt ?? null,
      stamp: `${copy.label?.archivedAt ?? ''}/${copy.bytes}`,
      title: () => copy.label?.title ?? copy.id,
      isLive: false,
      project: copy.label?.project,
      isSubagent: copy.label?.parentId !== undefined,
      problem: null,
      open: () => archiving.readerOf(sourceOfCopy(archiving, copy, job)),
    })),
  ];
}
