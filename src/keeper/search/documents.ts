import { errorCode } from '../../core/errors';
import type { Session } from '../../core/items';
import type { Passage } from '../../core/transcript/model';
import { readCatalog } from '../archive/catalog';
import { sourceOfCopy } from '../archive/contents';
import { companionStampOf } from '../archive/copying';
import { momentOf, type Context } from '../context';
import type { IndexRow } from './shard';

/** A transcript to index: a session in the store, or an archived copy that adds to it. */
export interface Document {
  id: string;
  generation: number | null;
  stamp: string;
  updatedAt: number | null;
  title(): string;
  read(): AsyncIterable<Passage>;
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
  const sessions = await sessionsOf(context);
  const inStore = sessions
    .filter(({ contentStamp }) => contentStamp !== '')
    .map(({ id, contentStamp, updatedAt }): Document => ({
      id,
      generation: null,
      updatedAt,
      stamp: `${contentStamp}/${(archiving && companionStampOf(archiving, id)) ?? ''}`,
      title: () => store.titleOf(id),
      read: () => transcripts.open(id, job).read(),
    }));
  if (!archiving) return inStore;

  const stamps = new Map(sessions.map(({ id, contentStamp }) => [id, contentStamp]));
  const archived = [...readCatalog(records).values()].flat().filter(({ id, label, earlier }) => {
    const hasOnlyResumeFile = Boolean(label?.companionStamp) && !archiving.findCompanion(id);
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
      read: () => archiving.readerOf(sourceOfCopy(archiving, copy, job)).read(),
    })),
  ];
}

/** Reasoning is left out: it is long, and mostly restates the rest. */
export async function* rowsOf(document: Document): AsyncGenerator<IndexRow> {
  for await (const { turn, cursor, entries } of document.read()) {
    const columns: [string[], string[], string[]] = [[], [], []];
    for (const { kind, label, text, output } of entries) {
      if (kind === 'prompt') columns[0].push(text);
      else if (kind === 'reply') columns[1].push(text);
      else if (kind !== 'reasoning')
        columns[2].push([kind === 'tool' && label, text, output].filter(Boolean).join(' '));
    }
    const texts = columns.map((parts) => parts.join('\n')) as IndexRow['texts'];
    if (texts.some(Boolean)) yield { turn, cursor, texts };
  }
}
